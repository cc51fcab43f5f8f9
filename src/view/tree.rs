//! The tree of methods, runs, checkpoints and logs. Its code is fetched when there is one to show.

mod comparison;
mod editing;
mod rows;

use leptos::prelude::*;

use super::parts::{Builders, once_loaded};

#[derive(Clone, Copy)]
pub enum TreePart {
    Methods,
    /// For the method that holds the source with this id.
    MethodEditor(u32),
    RunEditor(u32),
    Question,
    Differences,
}

pub type BuildTree = fn(TreePart) -> AnyView;

pub fn build_tree(part: TreePart) -> AnyView {
    match part {
        TreePart::Methods => rows::methods(),
        TreePart::MethodEditor(id) => editing::method_editor(id),
        TreePart::RunEditor(id) => editing::run_editor(id),
        TreePart::Question => comparison::question(),
        TreePart::Differences => comparison::differences(),
    }
}

pub fn tree_part(part: TreePart) -> AnyView {
    once_loaded(expect_context::<Builders>().tree, crate::on_demand::load_tree(), part)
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
