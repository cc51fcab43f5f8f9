//! The tree of methods, runs, checkpoints and logs. Its code is fetched when there is one to show.

mod comparison;
mod editing;
mod rows;

use leptos::prelude::*;

#[derive(Clone, Copy)]
pub enum TreePart {
    Methods,
    /// For the method that is only the source with this id.
    Editor(u32),
    Question,
    Differences,
}

pub type BuildTree = fn(TreePart) -> AnyView;

pub fn build_tree(part: TreePart) -> AnyView {
    match part {
        TreePart::Methods => rows::methods(),
        TreePart::Editor(id) => editing::lone_source(id),
        TreePart::Question => comparison::question(),
        TreePart::Differences => comparison::differences(),
    }
}

pub fn tree_part(part: TreePart) -> AnyView {
    let builder = RwSignal::new(None::<BuildTree>);
    leptos::task::spawn_local(async move {
        match crate::on_demand::load_tree().await {
            Ok(build) => drop(builder.try_set(Some(build))),
            Err(problem) => super::workspace().notify(problem),
        }
    });
    (move || builder.get().map(|build| untrack(|| build(part)))).into_any()
}

/// Shows a part while some run's files say what it is about.
pub fn tree_part_if(part: TreePart, applies: fn(&episcope_workspace::Run) -> bool) -> AnyView {
    let methods = super::workspace().methods;
    let is_needed = Memo::new(move |_| {
        methods
            .read()
            .iter()
            .flat_map(|method| &method.runs)
            .filter(|run| run.selected && applies(run))
            .count()
            > 1
    });
    (move || is_needed.get().then(|| tree_part(part))).into_any()
}
