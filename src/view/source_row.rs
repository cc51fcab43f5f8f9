//! One row of the sidebar: a name, a line of what was understood, and any errors.

use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_workspace::Source;
use leptos::ev::DragEvent;
use leptos::prelude::*;

use super::controls::{Swatch, error_message};
use super::workspace;
use crate::page::Subject;
use crate::work::Work;

/// What a dragged row carries: the ids of its sources.
const DRAGGED: &str = "application/x-episcope-sources";

#[derive(Clone, Default, PartialEq)]
pub struct Row {
    /// The sources that the row stands for.
    pub ids: Vec<u32>,
    pub name: String,
    pub path: String,
    /// What it was understood to be.
    pub about: String,
    pub colour: usize,
    pub selected: bool,
    /// Whether it stands for runs, which can be dragged to another such row.
    pub is_movable: bool,
    pub has_question: bool,
    pub errors: Vec<Problem>,
    pub warnings: Vec<String>,
}

impl Row {
    pub fn of<T>(source: &Source<T>) -> Self {
        let Source { id, colour, selected, .. } = *source;
        Self {
            ids: vec![id],
            name: source.name.clone(),
            path: source.name.clone(),
            colour,
            selected,
            ..Self::default()
        }
    }
}

/// The rows that a row unfolds to, which then show its errors.
pub struct Branch {
    /// In place of ticking all its sources.
    pub on_select: Callback<bool>,
    /// Holds until the user folds or unfolds it, where there is room.
    pub is_open: Signal<bool>,
    pub contents: Arc<dyn Fn() -> AnyView + Send + Sync>,
}

/// One item of a list, which keeps its last value while its row is being removed.
pub fn follow<T: Clone + PartialEq + Send + Sync + 'static>(
    list: Memo<Vec<T>>,
    is_it: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Option<Memo<T>> {
    let (place, first) = list
        .with_untracked(|items| items.iter().position(&is_it).map(|place| (place, items[place].clone())))?;
    Some(Memo::new(move |previous| {
        // Mostly it is still where it was, and thousands of rows need not each search the list.
        let items = list.read();
        let found =
            items.get(place).filter(|item| is_it(item)).or_else(|| items.iter().find(|item| is_it(item)));
        found.or(previous).unwrap_or(&first).clone()
    }))
}

pub fn source_row(row: Signal<Row>, subject: Subject, branch: Option<Branch>) -> AnyView {
    let (workspace, row) = (workspace(), Memo::new(move |_| row.get()));
    let (toggled, on_select) = (RwSignal::new(None), branch.as_ref().map(|branch| branch.on_select));
    let usual = branch.as_ref().filter(|_| is_wide()).map(|branch| branch.is_open);
    let is_open = Memo::new(move |_| toggled.get().or_else(|| Some(usual?.get())).unwrap_or(false));
    let is_inspected = Memo::new(move |_| workspace.inspected.get() == Some(subject));
    let name = move || row.read().name.clone();
    let about = move || if row.read().has_question { "Needs an answer".into() } else { row.get().about };
    let errors = move || {
        let errors = if is_open.get() { Vec::new() } else { row.get().errors };
        errors.iter().map(Problem::sentence).map(error_message).collect_view()
    };
    let select = move |selected| match on_select {
        Some(on_select) => on_select.run(selected),
        None => workspace.set_selected(&row.get().ids, selected),
    };
    let is_target = RwSignal::new(false);
    let pick_up = move |event: DragEvent| {
        let ids: Vec<_> = row.read().ids.iter().map(u32::to_string).collect();
        event.data_transfer().and_then(|data| data.set_data(DRAGGED, &ids.join(" ")).ok());
    };
    let hover = move |event: DragEvent| {
        if row.read().is_movable
            && event.data_transfer().is_some_and(|data| data.types().includes(&DRAGGED.into(), 0))
        {
            event.prevent_default();
            is_target.set(true);
        }
    };
    let put_down = move |event: DragEvent| {
        let text = event.data_transfer().and_then(|data| data.get_data(DRAGGED).ok()).unwrap_or_default();
        let ids: Vec<_> = text.split(' ').filter_map(|id| id.parse().ok()).collect();
        is_target.set(false);
        if !ids.is_empty() {
            workspace.attempt(Work::MoveRuns(ids, row.read().ids[0]).done());
        }
    };
    view! {
        <li class="source">
            <div class="row" class:target=move || is_target.get() class:asks=move || row.read().has_question
                draggable=move || row.read().is_movable.to_string()
                on:dragstart=pick_up on:dragover=hover on:dragleave=move |_| is_target.set(false) on:drop=put_down>
                <input type="checkbox" aria-label=move || format!("Show {}", name()) prop:checked=move || row.read().selected
                    on:change=move |event| select(event_target_checked(&event)) />
                <div class="what">
                    <button class="name" title=move || row.read().path.clone() aria-label=move || format!("Details of {}", name())
                        aria-expanded=move || is_inspected.get().to_string()
                        on:click=move |_| workspace.inspected.set((!is_inspected.get()).then_some(subject))>
                        {move || view! { <Swatch colour=row.read().colour /> }} {name}
                    </button>
                    <small>{about}</small>
                </div>
                <span class="warning-sign asks" role="img" aria-label="Needs an answer" hidden=move || !row.read().has_question>"?"</span>
                <span class="warning-sign" role="img" aria-label="Has warnings" hidden=move || row.read().warnings.is_empty()
                    title=move || row.read().warnings.join("\n")>"!"</span>
                <button class="icon remove" aria-label=move || format!("Remove {}", name())
                    on:click=move |_| workspace.remove(&row.get().ids)>"×"</button>
                <button class="icon chevron" hidden=on_select.is_none() aria-label=move || format!("Contents of {}", name())
                    aria-expanded=move || is_open.get().to_string() on:click=move |_| toggled.set(Some(!is_open.get()))></button>
            </div>
            {errors}
            {move || branch.as_ref().filter(|_| is_open.get()).map(|branch| view! { <div class="branch">{untrack(|| (branch.contents)())}</div> })}
        </li>
    }
    .into_any()
}

/// Asks the style sheet's own question, which needs no layout.
fn is_wide() -> bool {
    gloo::utils::window()
        .match_media("(max-width: 760px)")
        .ok()
        .flatten()
        .is_some_and(|query| !query.matches())
}
