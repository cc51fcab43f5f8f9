//! The sources, each with its problems beside it.

use std::collections::HashSet;
use std::sync::Arc;

use episcope_core::text::{counted, file_name};
use episcope_workspace::{PolicyStatus, Shared, Source, Waiting};
use leptos::prelude::*;

use super::keeping::KeptLine;
use super::source_row::{Row, follow, source_row};
use super::tree::{TreePart, tree_part};
use super::workspace;
use crate::page::{Rollout, Subject};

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
        <aside class="sources" aria-label="Sources">
            <h2 hidden=move || !has_tree.get()>"Methods"</h2>
            <ul>{move || has_tree.get().then(|| tree_part(TreePart::Methods))}</ul>
            <h2 hidden=move || policies().is_empty()>"Policies"</h2>
            <ul><For each=policies key=|id| *id children=|id| policy_row(id, false, true) /></ul>
            <h2 hidden=move || waiting().is_empty()>"Awaiting an answer"</h2>
            <ul><For each=waiting key=|id| *id children=move |id| waiting_row(all_waiting, id) /></ul>
            <h2 hidden=move || rollouts().is_empty()>"Rollouts"</h2>
            <ul><For each=rollouts key=|id| *id children=move |id| rollout_row(all_rollouts, id) /></ul>
            <h2 hidden=move || shared().is_empty()>{shared_title}</h2>
            <ul><For each=shared key=|id| *id children=move |id| shared_row(all_shared, id) /></ul>
            {skipped}
            <KeptLine />
        </aside>
    }
}

/// Such as "PPO · CartPole-v1". A saved policy is not read for this, so that its results need no engine.
fn understood(policy: &PolicyStatus) -> String {
    let kind = policy.info.as_ref().and_then(|info| info.origin.split([',', '(']).next()).unwrap_or("Policy");
    let env = policy.setup.as_ref().map(|setup| episcope_envs::label(&setup.env.value)).or_else(|| {
        let results = workspace().shown_runs.read();
        results
            .iter()
            .find(|result| result.source == policy.id)
            .map(|result| episcope_envs::label(result.env_id()))
    });
    match env {
        _ if !policy.errors.is_empty() => "Cannot run".into(),
        Some(env) => format!("{} · {env}", kind.trim()),
        None => kind.trim().into(),
    }
}

/// Among the rows of a run, it is enough to name the checkpoint.
pub fn policy_row(id: u32, is_brief: bool, is_method: bool) -> Option<AnyView> {
    let policy = follow(workspace().statuses, move |policy| policy.id == id)?;
    let row = Signal::derive(move || {
        let policy = policy.get();
        Row {
            name: if is_brief { policy.place.checkpoint.clone() } else { policy.name.clone() },
            path: policy.files.model.clone(),
            about: if policy.is_spare { String::new() } else { understood(&policy) },
            is_movable: is_method,
            has_question: !policy.questions.is_empty(),
            errors: policy.errors.clone(),
            warnings: policy.warnings.clone(),
            ..Row::of(&policy.source)
        }
    });
    Some(source_row(row, Subject::Source(id), None))
}

pub fn shared_row(all: Memo<Vec<Source<Arc<Shared>>>>, id: u32) -> Option<AnyView> {
    let shared = follow(all, move |shared| shared.id == id)?;
    let row = Signal::derive(move || {
        let shared = shared.get();
        let about = match (shared.hash(), shared.table()) {
            (Some(_), _) => "Results, without their policy".into(),
            (_, Some(table)) if table.is_of_episodes() => {
                format!("Episodes on {}", counted(table.tasks.len(), "task"))
            }
            (_, Some(table)) => {
                format!("{} on {}", counted(table.runs.len(), "run"), counted(table.tasks.len(), "task"))
            }
            _ => "Part of a rollout".into(),
        };
        Row { about, warnings: shared.stored.warnings.clone(), ..Row::of(&shared) }
    });
    Some(source_row(row, Subject::Source(id), None))
}

fn waiting_row(all: Memo<Vec<Source<Arc<Waiting>>>>, id: u32) -> Option<AnyView> {
    let file = follow(all, move |file| file.id == id)?;
    let row = Signal::derive(move || {
        let file = file.get();
        Row { name: file_name(&file.name).into(), has_question: true, ..Row::of(&file) }
    });
    Some(source_row(row, Subject::Source(id), None))
}

fn rollout_row(rollouts: Memo<Vec<Rollout>>, id: u32) -> Option<AnyView> {
    let rollout = follow(rollouts, move |rollout| rollout.id == id)?;
    let row = Signal::derive(move || {
        let rollout = rollout.get();
        let info = &rollout.info;
        Row {
            path: info.path.clone(),
            about: format!(
                "{} · {}",
                counted(info.episodes, "episode"),
                counted(info.steps as usize, "step")
            ),
            errors: Vec::from_iter(rollout.error.clone()),
            warnings: info.warnings.clone(),
            ..Row::of(&rollout)
        }
    });
    Some(source_row(row, Subject::Source(id), None))
}
