//! `episcope.portrait`.

use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::report::about;

use episcope_core::setting::{Flag, SettingValues};
use episcope_core::suite::CHOICE_FLAGS;
use episcope_studies::{FLAGS, Plan, report};
use leptos::prelude::*;
use wasm_bindgen::JsValue;

use super::options::Options;
use super::{Reply, apply, to_js};
use crate::model::{Tab, Workspace};
use crate::workers::{ask_engine, expect_reply};

pub async fn portrait(workspace: Workspace, options: JsValue) -> Reply {
    let names: Vec<_> = FLAGS.iter().chain(CHOICE_FLAGS).map(|flag| flag.name).chain(["probes"]).collect();
    let (options, mut answers) = (Options::new(options, &names)?, SettingValues::default());
    options.answer(FLAGS, &mut answers);
    options.answer(&[Flag::new("probes", "", "")], &mut answers);
    let probes = report::probes(answers.get("probes").unwrap_or_default())?;
    answers.set("probes", None);
    if options.settings()?.horizon.is_some() {
        return Err("These views take the option 'length', not 'horizon'.".into());
    }
    if workspace.selected_policies().is_empty() {
        return Err("Open or select a policy first.".into());
    }
    // The episodes and seed of the other tabs are not this one's.
    let before = workspace.settings.get_untracked();
    apply(workspace, &options)?;
    workspace
        .settings
        .update(|now| (now.episodes, now.seed, now.horizon) = (before.episodes, before.seed, before.horizon));
    let lacking = super::suite::choose(workspace, &options).await?;
    workspace.playback.guest.set(None);
    workspace.set_study_answers(&answers);
    workspace.tab.set(Tab::Dynamics);
    if !untrack(|| workspace.study()).await {
        return Err("The run was cancelled.".into());
    }

    let board = workspace.dynamics.board;
    let (mut subjects, sources) =
        board.with_untracked(|board| (board.subjects.clone(), board.sources.clone()));
    for (subject, source) in subjects.iter_mut().zip(sources) {
        Plan::strictly(subject.plan.env.clone(), &answers, subject.plan.study.job.stochastic)?;
        if !probes.is_empty() {
            let answer = ask_engine(
                EngineRequest::Controller(source.reference, probes.clone()),
                &source.contents,
                &drop,
            )
            .await;
            let report = expect_reply!(answer, EngineReply::Controller(report) => report);
            subject.controller = report.map_err(|why| about(&subject.policy, &why))?;
        }
    }
    let board = board.read_untracked();
    let warnings: Vec<_> = board.warnings.iter().cloned().chain(lacking).collect();
    if subjects.is_empty() {
        Err(board.errors.join("\n"))
    } else {
        to_js(&report::json(&subjects, &warnings, &board.errors))
    }
}
