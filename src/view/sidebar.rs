//! The sources, each with its problems beside it.

use std::collections::HashSet;
use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::text::counted;
use episcope_workspace::{Shared, Source, Waiting};
use leptos::ev::DragEvent;
use leptos::prelude::*;

use super::controls::Swatch;
use super::keeping::KeptLine;
use super::parts::{Part, on_demand};
use super::tree::{TreePart, tree_part};
use super::workspace;
use crate::page::Rollout;
use crate::work::Work;

/// What a dragged row carries: the ids of its sources.
const DRAGGED: &str = "application/x-episcope-sources";

#[component]
pub fn Sidebar() -> impl IntoView {
    let workspace = workspace();
    let (all_rollouts, all_waiting, all_shared) = (
        Memo::new(move |_| workspace.rollouts()),
        Memo::new(move |_| workspace.waiting()),
        Memo::new(move |_| workspace.shared()),
    );
    let in_tree = Memo::new(move |_| {
        let methods = workspace.methods.read();
        methods
            .iter()
            .filter(|method| !method.is_one_source())
            .flat_map(|method| method.sources())
            .collect::<HashSet<_>>()
    });
    let has_tree = Memo::new(move |_| !in_tree.read().is_empty());
    let outside = move |mut ids: Vec<u32>| {
        ids.retain(|id| !in_tree.read().contains(id));
        ids
    };
    let policies = move || outside(workspace.statuses.read().iter().map(|policy| policy.id).collect());
    let shared_title = move || {
        if workspace.shared().iter().all(|shared| shared.table().is_some()) {
            "Score tables"
        } else {
            "Shared results"
        }
    };
    let rollouts = move || all_rollouts.read().iter().map(|rollout| rollout.id).collect::<Vec<_>>();
    let waiting = move || all_waiting.read().iter().map(|waiting| waiting.id).collect::<Vec<_>>();
    let shared = move || outside(all_shared.read().iter().map(|shared| shared.id).collect());
    let skipped = move || {
        let reasons = Some(workspace.notices().1).filter(|reasons| !reasons.is_empty())?;
        let items =
            reasons.iter().take(200).map(|reason| view! { <p>{reason.sentence()}</p> }).collect_view();
        Some(
            view! { <details class="skipped"><summary>{counted(reasons.len(), "file")} " skipped"</summary> {items}</details> },
        )
    };
    view! {
        <aside aria-label="Sources">
            <h2 hidden=move || !has_tree.get()>"Methods"</h2>
            <ul>{move || has_tree.get().then(|| tree_part(TreePart::Methods))}</ul>
            <h2 hidden=move || policies().is_empty()>"Policies"</h2>
            <ul><For each=policies key=|id| *id children=|id| policy_row(id, false, true) /></ul>
            <h2 hidden=move || waiting().is_empty()>"Awaiting an answer"</h2>
            <ul><For each=waiting key=|id| *id children=move |id| waiting_row(all_waiting, id) /></ul>
            <h2 hidden=move || rollouts().is_empty()>"Rollouts"</h2>
            <ul><For each=rollouts key=|id| *id children=move |id| rollout_row(all_rollouts, id) /></ul>
            <h2 hidden=move || shared().is_empty()>{shared_title}</h2>
            <ul><For each=shared key=|id| *id children=move |id| shared_row(all_shared, id, true) /></ul>
            {skipped}
            <KeptLine />
        </aside>
    }
}

/// One item of a list, which keeps its last value while its row is being removed.
pub fn follow<T: Clone + PartialEq + Send + Sync + 'static>(
    list: Memo<Vec<T>>,
    is_it: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Option<Memo<T>> {
    let first = list.read_untracked().iter().find(|item| is_it(item))?.clone();
    Some(Memo::new(move |previous| {
        list.read().iter().find(|item| is_it(item)).or(previous).unwrap_or(&first).clone()
    }))
}

/// For a source that is a method of its own. Most never need it, so it waits to be asked for.
fn method_editor(id: u32, is_method: bool) -> AnyView {
    let is_open = RwSignal::new(false);
    let content = move || match is_open.get() {
        true => tree_part(TreePart::Editor(id)),
        false => {
            view! { <button class="small" on:click=move |_| is_open.set(true)>"Name and colour…"</button> }
                .into_any()
        }
    };
    is_method.then(|| view! { <div class="details">{content}</div> }).into_any()
}

/// Among the rows of a run, it is enough to name the checkpoint.
pub fn policy_row(id: u32, is_brief: bool, is_method: bool) -> Option<AnyView> {
    let policies = workspace().statuses;
    let policy = follow(policies, move |policy| policy.id == id)?;
    let row = Signal::derive(move || {
        let policy = policy.get();
        let is_alone = policies.read().iter().all(|other| other.selected == (other.id == id));
        let (path, has_question) = (policy.files.model.clone(), !policy.questions.is_empty());
        Row {
            name: if is_brief { policy.place.checkpoint.clone() } else { policy.name.clone() },
            is_movable: is_method,
            path,
            is_alone,
            has_question,
            errors: policy.errors.clone(),
            warnings: policy.warnings.clone(),
            ..Row::of(&policy.source)
        }
    });
    let is_read = Memo::new(move |_| policy.read().info.is_some());
    // A saved policy is read only when asked, so that its results need no engine.
    let workspace = workspace();
    let unread = move || {
        let read = move |_| workspace.attempt(crate::work::Work::Describe(id).done());
        view! { <div class="details" hidden=move || !policy.read().errors.is_empty()><button class="small" on:click=read>"Show how it is run"</button></div> }
    };
    Some(
        view! { <SourceRow row><Show when=move || is_read.get() fallback=unread>{on_demand(Part::PolicyDetails(policy))}</Show> {method_editor(id, is_method)}</SourceRow> }.into_any(),
    )
}

pub fn shared_row(all: Memo<Vec<Source<Arc<Shared>>>>, id: u32, is_method: bool) -> Option<AnyView> {
    let shared = follow(all, move |shared| shared.id == id)?;
    let row = Signal::derive(move || {
        let shared = shared.get();
        Row { warnings: shared.stored.warnings.clone(), ..Row::of(&shared) }
    });
    let about = move || match (shared.read().hash(), shared.read().table()) {
        (Some(hash), _) => {
            format!("SHA-256 {hash}… Drop this policy to rerun it, and see whether the numbers reproduce.")
        }
        (_, Some(table)) => {
            let runs = if table.is_of_episodes() {
                "Single episodes".into()
            } else {
                counted(table.runs.len(), "run")
            };
            format!("{runs} on {}, from {}.", counted(table.tasks.len(), "task"), table.file)
        }
        _ => "A rollout, reduced for a link.".into(),
    };
    let is_method = is_method && shared.with_untracked(|own| own.hash().is_some() || own.table().is_some());
    Some(
        view! { <SourceRow row><p class="details">{about}</p> {method_editor(id, is_method)}</SourceRow> }
            .into_any(),
    )
}

fn waiting_row(all: Memo<Vec<Source<Arc<Waiting>>>>, id: u32) -> Option<impl IntoView> {
    let file = follow(all, move |file| file.id == id)?;
    let row = Signal::derive(move || {
        let file = file.get();
        Row { name: episcope_core::text::file_name(&file.name).into(), has_question: true, ..Row::of(&file) }
    });
    Some(
        view! { <SourceRow row><p class="details">{move || file.read().question.text.clone()}</p></SourceRow> },
    )
}

fn rollout_row(rollouts: Memo<Vec<Rollout>>, id: u32) -> Option<impl IntoView> {
    let rollout = follow(rollouts, move |rollout| rollout.id == id)?;
    let row = Signal::derive(move || {
        let rollout = rollout.get();
        let is_alone = rollouts.read().iter().all(|other| other.selected == (other.id == id));
        let (path, errors, warnings) =
            (rollout.info.path.clone(), Vec::from_iter(rollout.error.clone()), rollout.info.warnings.clone());
        Row { path, is_alone, errors, warnings, ..Row::of(&rollout) }
    });
    Some(view! { <SourceRow row>{on_demand(Part::RolloutDetails(rollout))}</SourceRow> })
}

#[derive(Clone, Default, PartialEq)]
pub struct Row {
    /// The sources that the row stands for.
    pub ids: Vec<u32>,
    pub name: String,
    pub path: String,
    /// A word or two after the name.
    pub note: String,
    pub colour: usize,
    pub selected: bool,
    /// Until they are toggled, the details of the only selected source show, if there is room.
    pub is_alone: bool,
    /// Whether it opens to other rows, which then show its errors.
    pub is_folder: bool,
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

#[component]
pub fn SourceRow(
    row: Signal<Row>,
    /// In place of ticking all its sources.
    #[prop(optional)]
    on_select: Option<Callback<bool>>,
    children: ChildrenFn,
) -> impl IntoView {
    let (workspace, row) = (workspace(), Memo::new(move |_| row.get()));
    let (toggled, has_room) = (RwSignal::new(None), is_wide());
    let is_open = Memo::new(move |_| toggled.get().unwrap_or_else(|| has_room && row.read().is_alone));
    let name = move || row.read().name.clone();
    let errors = move || {
        let errors = if row.read().is_folder && is_open.get() { Vec::new() } else { row.get().errors };
        errors.iter().map(Problem::sentence).map(super::controls::error_message).collect_view()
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
            <div class="row" class:target=move || is_target.get() draggable=move || row.read().is_movable.to_string()
                on:dragstart=pick_up on:dragover=hover on:dragleave=move |_| is_target.set(false) on:drop=put_down>
                <label title=move || row.read().path.clone()>
                    <input type="checkbox" prop:checked=move || row.read().selected
                        on:change=move |event| select(event_target_checked(&event)) />
                    {move || view! { <Swatch colour=row.read().colour /> }}
                    <span class="name">{name}</span>
                    <small>{move || row.read().note.clone()}</small>
                </label>
                <span class="warning-sign asks" role="img" aria-label="Needs an answer" title="Needs an answer" hidden=move || !row.read().has_question>"?"</span>
                <span class="warning-sign" role="img" aria-label="Has warnings" hidden=move || row.read().warnings.is_empty()
                    title=move || row.read().warnings.join("\n")>"!"</span>
                <button class="icon chevron" aria-label=move || format!("Details of {}", name()) aria-expanded=move || is_open.get().to_string()
                    on:click=move |_| toggled.set(Some(!is_open.get()))></button>
                <button class="icon" aria-label=move || format!("Remove {}", name())
                    on:click=move |_| workspace.remove(&row.get().ids)>"×"</button>
            </div>
            {errors}
            <Show when=move || is_open.get()>{children()}</Show>
        </li>
    }
}

/// Asks the style sheet's own question, which needs no layout.
fn is_wide() -> bool {
    gloo::utils::window()
        .match_media("(max-width: 760px)")
        .ok()
        .flatten()
        .is_some_and(|query| !query.matches())
}
