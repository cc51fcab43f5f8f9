//! The sources, each with its problems beside it.

use episcope_core::text::counted;
use leptos::prelude::*;

use super::controls::Swatch;
use super::keeping::KeptLine;
use super::log_groups::LogGroups;
use super::parts::{Part, on_demand};
use super::workspace;

#[component]
pub fn Sidebar() -> impl IntoView {
    let workspace = workspace();
    let shows_spares = RwSignal::new(false);
    let policies = move || {
        let all = workspace.policies.read();
        all.iter()
            .filter(|policy| !policy.is_spare || shows_spares.get())
            .map(|policy| policy.id)
            .collect::<Vec<_>>()
    };
    let spares = move || workspace.policies.read().iter().filter(|policy| policy.is_spare).count();
    let spares_label = move || {
        format!(
            "{} {}",
            if shows_spares.get() { "Hide" } else { "Show" },
            counted(spares(), "other checkpoint")
        )
    };
    let shared_title = move || {
        if workspace.shared.read().iter().all(|shared| shared.table().is_some()) {
            "Score tables"
        } else {
            "Shared results"
        }
    };
    let rollouts = move || workspace.rollouts.read().iter().map(|rollout| rollout.id).collect::<Vec<_>>();
    let waiting = move || workspace.waiting.read().iter().map(|waiting| waiting.id).collect::<Vec<_>>();
    let shared = move || workspace.shared.read().iter().map(|shared| shared.id).collect::<Vec<_>>();
    let skipped = move || {
        let reasons = Some(workspace.skipped.get()).filter(|reasons| !reasons.is_empty())?;
        let items = reasons.iter().take(200).map(|reason| view! { <p>{reason.clone()}</p> }).collect_view();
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
            <ul><For each=waiting key=|id| *id children=waiting_row /></ul>
            <h2 hidden=move || rollouts().is_empty()>"Rollouts"</h2>
            <ul><For each=rollouts key=|id| *id children=rollout_row /></ul>
            <h2 hidden=move || workspace.logs.read().is_empty()>"Logs"</h2>
            <ul><LogGroups /></ul>
            <h2 hidden=move || shared().is_empty()>{shared_title}</h2>
            <ul><For each=shared key=|id| *id children=shared_row /></ul>
            {skipped}
            <KeptLine />
        </aside>
    }
}

/// One item of a list, which keeps its last value while its row is being removed.
fn follow<T: Clone + PartialEq + Send + Sync + 'static>(
    list: RwSignal<Vec<T>>,
    is_it: impl Fn(&T) -> bool + Send + Sync + 'static,
) -> Option<Memo<T>> {
    let first = list.read_untracked().iter().find(|item| is_it(item))?.clone();
    Some(Memo::new(move |previous| {
        list.read().iter().find(|item| is_it(item)).or(previous).unwrap_or(&first).clone()
    }))
}

fn policy_row(id: u32) -> Option<impl IntoView> {
    let policies = workspace().policies;
    let policy = follow(policies, move |policy| policy.id == id)?;
    let row = Signal::derive(move || {
        let policy = policy.get();
        let is_alone = policies.read().iter().all(|other| other.selected == (other.id == id));
        let (name, path, errors, warnings) =
            (policy.name, policy.files.model, policy.errors, policy.warnings);
        Row {
            ids: vec![id],
            name,
            path,
            colour: policy.colour,
            selected: policy.selected,
            is_alone,
            has_question: !policy.questions.is_empty(),
            errors,
            warnings,
        }
    });
    let is_read = Memo::new(move |_| policy.read().info.is_some());
    // A saved policy is read only when asked, so that its results need no engine.
    let workspace = workspace();
    let unread = move || {
        let read = move |_| leptos::task::spawn_local(workspace.refresh(id));
        view! { <div class="details" hidden=move || !policy.read().errors.is_empty()><button class="small" on:click=read>"Show how it is run"</button></div> }
    };
    Some(
        view! { <SourceRow row><Show when=move || is_read.get() fallback=unread>{on_demand(Part::PolicyDetails(policy))}</Show></SourceRow> },
    )
}

fn shared_row(id: u32) -> Option<impl IntoView> {
    let shared = follow(workspace().shared, move |shared| shared.id == id)?;
    let row = Signal::derive(move || {
        let episcope_saved::Source { name, colour, selected, warnings, .. } = shared.get().source;
        Row { ids: vec![id], path: name.clone(), name, colour, selected, warnings, ..Row::default() }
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

fn waiting_row(id: u32) -> Option<impl IntoView> {
    let file = follow(workspace().waiting, move |file| file.id == id)?;
    let row = Signal::derive(move || {
        let crate::model::Waiting { path, selected, .. } = file.get();
        let name = episcope_core::text::file_name(&path).into();
        Row { ids: vec![id], name, path, selected, has_question: true, ..Row::default() }
    });
    Some(
        view! { <SourceRow row><p class="details">{move || file.read().question.text.clone()}</p></SourceRow> },
    )
}

fn rollout_row(id: u32) -> Option<impl IntoView> {
    let rollouts = workspace().rollouts;
    let rollout = follow(rollouts, move |rollout| rollout.id == id)?;
    let row = Signal::derive(move || {
        let rollout = rollout.get();
        let is_alone = rollouts.read().iter().all(|other| other.selected == (other.id == id));
        let (path, errors, warnings) =
            (rollout.info.path.clone(), Vec::from_iter(rollout.error), rollout.info.warnings.clone());
        Row {
            ids: vec![id],
            name: rollout.name,
            path,
            colour: rollout.colour,
            selected: rollout.selected,
            is_alone,
            has_question: false,
            errors,
            warnings,
        }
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
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

#[component]
pub fn SourceRow(row: Signal<Row>, children: ChildrenFn) -> impl IntoView {
    let (workspace, row) = (workspace(), Memo::new(move |_| row.get()));
    let (toggled, has_room) = (RwSignal::new(None), is_wide());
    let is_open = Memo::new(move |_| toggled.get().unwrap_or_else(|| has_room && row.read().is_alone));
    let name = move || row.read().name.clone();
    let errors = move || row.get().errors.into_iter().map(super::controls::error_message).collect_view();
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
                    on:click=move |_| row.get().ids.into_iter().for_each(|id| workspace.remove(id))>"×"</button>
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
