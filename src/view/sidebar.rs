//! The sources, each with its problems beside it.

use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::text::counted;
use episcope_workspace::{Shared, Source, Waiting};
use leptos::prelude::*;

use super::controls::Swatch;
use super::keeping::KeptLine;
use super::log_groups::LogGroups;
use super::parts::{Part, on_demand};
use super::workspace;
use crate::page::Rollout;

#[component]
pub fn Sidebar() -> impl IntoView {
    let workspace = workspace();
    let shows_spares = RwSignal::new(false);
    let (all_rollouts, all_waiting, all_shared) = (
        Memo::new(move |_| workspace.rollouts()),
        Memo::new(move |_| workspace.waiting()),
        Memo::new(move |_| workspace.shared()),
    );
    let policies = move || {
        let all = workspace.statuses.read();
        all.iter()
            .filter(|policy| !policy.is_spare || shows_spares.get())
            .map(|policy| policy.id)
            .collect::<Vec<_>>()
    };
    let spares = move || workspace.statuses.read().iter().filter(|policy| policy.is_spare).count();
    let spares_label = move || {
        format!(
            "{} {}",
            if shows_spares.get() { "Hide" } else { "Show" },
            counted(spares(), "other checkpoint")
        )
    };
    let shared_title = move || {
        if workspace.shared().iter().all(|shared| shared.table().is_some()) {
            "Score tables"
        } else {
            "Shared results"
        }
    };
    let rollouts = move || all_rollouts.read().iter().map(|rollout| rollout.id).collect::<Vec<_>>();
    let waiting = move || all_waiting.read().iter().map(|waiting| waiting.id).collect::<Vec<_>>();
    let shared = move || all_shared.read().iter().map(|shared| shared.id).collect::<Vec<_>>();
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
            <h2 hidden=move || policies().is_empty()>"Policies"</h2>
            <ul><For each=policies key=|id| *id children=policy_row /></ul>
            <button class="small spares" hidden=move || spares() == 0 on:click=move |_| shows_spares.set(!shows_spares.get())>{spares_label}</button>
            <h2 hidden=move || waiting().is_empty()>"Awaiting an answer"</h2>
            <ul><For each=waiting key=|id| *id children=move |id| waiting_row(all_waiting, id) /></ul>
            <h2 hidden=move || rollouts().is_empty()>"Rollouts"</h2>
            <ul><For each=rollouts key=|id| *id children=move |id| rollout_row(all_rollouts, id) /></ul>
            <h2 hidden=move || workspace.logs().is_empty()>"Logs"</h2>
            <ul><LogGroups /></ul>
            <h2 hidden=move || shared().is_empty()>{shared_title}</h2>
            <ul><For each=shared key=|id| *id children=move |id| shared_row(all_shared, id) /></ul>
            {skipped}
            <KeptLine />
        </aside>
    }
}

/// One item of a list, which keeps its last value while its row is being removed.
fn follow<T: Clone + PartialEq + Send + Sync + 'static>(
    list: Memo<Vec<T>>,
    is_it: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Option<Memo<T>> {
    let first = list.read_untracked().iter().find(|item| is_it(item))?.clone();
    Some(Memo::new(move |previous| {
        list.read().iter().find(|item| is_it(item)).or(previous).unwrap_or(&first).clone()
    }))
}

fn policy_row(id: u32) -> Option<impl IntoView> {
    let policies = workspace().statuses;
    let policy = follow(policies, move |policy| policy.id == id)?;
    let row = Signal::derive(move || {
        let policy = policy.get();
        let is_alone = policies.read().iter().all(|other| other.selected == (other.id == id));
        let (path, has_question) = (policy.files.model.clone(), !policy.questions.is_empty());
        Row {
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
        view! { <SourceRow row><Show when=move || is_read.get() fallback=unread>{on_demand(Part::PolicyDetails(policy))}</Show></SourceRow> },
    )
}

fn shared_row(all: Memo<Vec<Source<Arc<Shared>>>>, id: u32) -> Option<impl IntoView> {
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
    Some(view! { <SourceRow row><p class="details">{about}</p></SourceRow> })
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
    pub colour: usize,
    pub selected: bool,
    /// Until they are toggled, the details of the only selected source show, if there is room.
    pub is_alone: bool,
    pub has_question: bool,
    pub errors: Vec<Problem>,
    pub warnings: Vec<String>,
}

impl Row {
    fn of<T>(source: &Source<T>) -> Self {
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
pub fn SourceRow(row: Signal<Row>, children: ChildrenFn) -> impl IntoView {
    let (workspace, row) = (workspace(), Memo::new(move |_| row.get()));
    let (toggled, has_room) = (RwSignal::new(None), is_wide());
    let is_open = Memo::new(move |_| toggled.get().unwrap_or_else(|| has_room && row.read().is_alone));
    let name = move || row.read().name.clone();
    let errors = move || {
        row.get().errors.iter().map(Problem::sentence).map(super::controls::error_message).collect_view()
    };
    view! {
        <li class="source">
            <div class="row">
                <label title=move || row.read().path.clone()>
                    <input type="checkbox" prop:checked=move || row.read().selected
                        on:change=move |event| workspace.set_selected(&row.get().ids, event_target_checked(&event)) />
                    {move || view! { <Swatch colour=row.read().colour /> }}
                    <span class="name">{name}</span>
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
