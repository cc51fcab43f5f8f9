//! `episcope.examine` and `episcope.tasks`.

use episcope_core::examination::{EXAMINATION_FLAGS, ExaminationReport, LOOK_FLAGS, TasksReport};
use episcope_core::report::about;
use episcope_core::setting::SettingValues;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::{Options, Reply, to_js};
use crate::model::{Replay, Tab, Workspace};

/// What is left out takes its default; the source, episode and step stay as they are.
pub async fn examine(workspace: Workspace, options: JsValue) -> Reply {
    let flags = || EXAMINATION_FLAGS.iter().chain(LOOK_FLAGS).map(|flag| flag.name);
    let options = Options::among(options, &flags().chain(["source", "episode", "step"]).collect::<Vec<_>>())?;
    let (playback, mut answers): (_, SettingValues) =
        (workspace.playback, workspace.viewing.answers.get_untracked());
    flags().for_each(|name| answers.set(name, None));
    options.answer(EXAMINATION_FLAGS, &mut answers);
    options.answer(LOOK_FLAGS, &mut answers);

    let (selection, runs) = (playback.selection.get_untracked(), workspace.shown_runs.get_untracked());
    let run = match options.names("source")?.map(|parts| parts.join(",")) {
        Some(name) => Some(
            runs.iter()
                .find(|run| run.name == name)
                .ok_or(format!("No selected source with episodes is called '{name}'."))?,
        ),
        None => selection.as_ref().map(|selection| &selection.run),
    };
    let step = options.count("step")?.map_or(playback.step.get_untracked(), |step| step as usize);
    if let Some(run) = run {
        let current =
            selection.as_ref().filter(|selection| selection.run == *run).map(|selection| selection.episode);
        let usual = run.number(current.unwrap_or_else(|| run.worst_episode(None)));
        playback.show(run, options.count("episode")?.map_or(usual, |number| number as u64), step)?;
    }
    let replay = match playback.selection.get_untracked() {
        Some(selection) => Some(Replay::of(selection.clone(), workspace.policy(selection.run.source)).await?),
        None => None,
    };
    let (mut report, settings) = (ExaminationReport::default(), workspace.settings.get_untracked());
    for policy in untrack(|| workspace.examined_policies()) {
        let found = async {
            let finding = policy.examine(replay.as_deref(), step, &answers).await?;
            Ok((finding, policy.map_states(replay.as_deref(), step, &answers, &settings).await?))
        };
        report.add(&policy.files.model, found.await);
    }
    report.check()?;
    workspace.viewing.answers.set(answers);
    workspace.tab.set(Tab::Policy);
    to_js(&report)
}

pub async fn tasks(workspace: Workspace, options: JsValue) -> Reply {
    let outcome = super::run(workspace, options).await?;
    let mut report =
        TasksReport { warnings: [outcome.warnings, outcome.errors].concat(), results: Vec::new() };
    for (run, evaluated) in outcome.runs.iter().filter_map(|run| Some((run, run.evaluated()?))) {
        let policy = evaluated.evaluation.policy.clone();
        match run.task_matrix().await {
            Ok(matrix) => report.results.push(episcope_core::examination::TaskMatrix { policy, ..matrix }),
            Err(error) => report.warnings.push(about(&policy, &error)),
        }
    }
    if report.results.is_empty() { Err(report.warnings.join("\n")) } else { to_js(&report) }
}
