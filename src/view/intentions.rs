//! The per-intention panels of HIU-SAC logs. A point with a saved iteration can be clicked to evaluate it.

use std::sync::Arc;

use episcope_core::curves::ChartRequest;
use episcope_core::suite::CheckpointId;
use episcope_core::text::folder;
use episcope_figures::intentions::{self, ITERATION, LOG_WRITER};
use episcope_figures::{Panel, Pick};
use leptos::prelude::*;

use super::board::Board;
use super::chart::Zoom;
use super::workspace;
use crate::latest::latest;
use crate::page::Log;
use crate::page::Page;
use episcope_workspace::PolicyStatus;

/// So wide that no row of a log is left out.
const WIDTH_PIXELS: usize = 20_000;

/// A policy that lies in a log's directory.
#[derive(Clone, PartialEq)]
struct Saved {
    policy: u32,
    /// The log's position.
    run: u32,
    /// Absent for the last.
    iteration: Option<u32>,
}

#[derive(Default)]
struct Drawn {
    /// Each with its title, and the task of each panel.
    boards: Vec<(String, Vec<String>, Vec<Panel>)>,
    /// The policy behind each marked point.
    policies: Vec<u32>,
}

fn saved_iterations(workspace: Page, logs: &[Log]) -> Vec<Saved> {
    let saved = |policy: &PolicyStatus| {
        // A saved workspace has the names of runs, but no paths.
        let (CheckpointId { run, checkpoint, .. }, home) =
            (&policy.place, folder(folder(folder(&policy.files.model))));
        let is_beside = |log: &Log| {
            policy.files.model.contains("models/") && log.info.files.iter().any(|path| folder(path) == home)
        };
        let is_namesake = |log: &Log| log.info.name == *run || log.info.name.ends_with(&format!("/{run}"));
        let position = logs.iter().position(is_beside).or_else(|| {
            logs.iter().position(is_namesake).filter(|_| !policy.files.model.contains("models/"))
        })?;
        let iteration = match checkpoint.as_str() {
            "last_itr" => None,
            name => Some(name.strip_prefix("itr_")?.parse().ok()?),
        };
        Some(Saved { policy: policy.id, run: position as u32, iteration })
    };
    workspace.statuses.read().iter().filter_map(saved).collect()
}

async fn draw(logs: Vec<Log>, saved: Vec<Saved>) -> Option<Drawn> {
    logs.first()?;
    let request = |series: &str| ChartRequest {
        series: Some(series.into()),
        grouped: false,
        width_pixels: WIDTH_PIXELS,
        ..ChartRequest::default()
    };
    let (iterations, mut drawn) = (Page.chart(&logs, request(ITERATION)).await.ok()?, Drawn::default());
    let mut rows = Vec::new();
    for Saved { policy, run, iteration } in saved {
        if let Some(row) = intentions::row_of(&iterations, run, iteration) {
            rows.push((run, row));
            drawn.policies.push(policy);
        }
    }
    let names: Vec<_> = logs.iter().flat_map(|log| &log.info.series).map(String::as_str).collect();
    let colours: Vec<_> = logs.iter().map(|log| log.colour).collect();
    for stack in intentions::stacks(&names) {
        let mut panels = Vec::new();
        for (position, (_, column)) in stack.columns.iter().enumerate() {
            let chart = Page.chart(&logs, request(column)).await.ok()?;
            panels.push(intentions::panel(&stack, position, &chart, &colours, &rows));
        }
        drawn.boards.push((stack.title, stack.columns.into_iter().map(|(task, _)| task).collect(), panels));
    }
    Some(drawn)
}

#[component]
pub fn Intentions(logs: Memo<Vec<Log>>) -> impl IntoView {
    let (workspace, zoom) = (workspace(), Zoom::default());
    let wanted = Memo::new(move |_| {
        let logs: Vec<_> = logs.get().into_iter().filter(|log| log.info.writer == LOG_WRITER).collect();
        (saved_iterations(workspace, &logs), logs)
    });
    let drawn = latest(move || {
        let (saved, logs) = wanted.get();
        async move { draw(logs, saved).await.map(Arc::new) }
    });
    let boards = move |drawn: Arc<Drawn>| {
        let board = |(title, tasks, panels): (String, Vec<String>, Vec<Panel>)| {
            let (policies, last_series) = (
                drawn.policies.clone(),
                Vec::from_iter(panels.iter().map(|panel| panel.figure.series.len())),
            );
            let on_pick = Callback::new(move |(panel, pick): (usize, Pick)| {
                let point = pick.point.filter(|(series, _)| series + 1 == last_series[panel]);
                match point.and_then(|(_, point)| policies.get(point)) {
                    Some(&policy) => {
 workspace.choose_checkpoint(policy, &tasks[panel]);
 workspace.run_in_background();
 }
                    None => workspace.notify("No iteration was saved there, or its policy.pt was not opened. Saved ones are ringed.".into()),
                }
            });
            view! { <Board title panels=Signal::stored(panels) columns=1 height=135 zoom on_pick /> }
        };
        let hint = (!drawn.policies.is_empty())
            .then_some("Click a ringed point to evaluate that iteration's policy for that task.");
        view! { <p class="note">{hint}</p> <div class="intentions">{drawn.boards.iter().cloned().map(board).collect_view()}</div> }
    };
    move || drawn.get().map(boards)
}
