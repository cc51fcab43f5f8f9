//! The sidebar's rows for methods and their runs.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::text::{counted, file_name};
use episcope_workspace::{Method, Run};
use leptos::prelude::*;

use crate::page::{Log, Subject};
use crate::view::sidebar::{policy_row, shared_row};
use crate::view::source_row::{Branch, Row, follow, source_row};
use crate::view::workspace;

/// What needs attention in a source, which shows on the folded rows above it.
#[derive(Default, PartialEq)]
struct Signs {
    has_question: bool,
    errors: Vec<Problem>,
    warnings: Vec<String>,
}

type AllSigns = Memo<HashMap<u32, Signs>>;

fn signs() -> HashMap<u32, Signs> {
    let (workspace, mut all) = (workspace(), HashMap::new());
    for policy in workspace.statuses.read().iter().filter(|policy| policy.selected) {
        let errors = policy.errors.iter().map(|problem| problem.clone().about(&policy.name)).collect();
        all.insert(
            policy.id,
            Signs { has_question: !policy.questions.is_empty(), errors, warnings: policy.warnings.clone() },
        );
    }
    for log in workspace.selected_logs() {
        all.insert(log.id, Signs { warnings: log.info.warnings.clone(), ..Signs::default() });
    }
    all
}

fn folded(runs: &[Run], signs: AllSigns) -> Row {
    const MOST_ERRORS: usize = 3;
    const MOST_WARNINGS: usize = 10;
    let ids: Vec<_> = runs.iter().flat_map(Run::sources).collect();
    let signs = signs.read();
    let own = || ids.iter().filter_map(|id| signs.get(id));
    Row {
        selected: runs.iter().any(|run| run.selected),
        has_question: own().any(|signs| signs.has_question)
            || runs.iter().any(|run| run.facts.doubt.is_some()),
        errors: own().flat_map(|signs| &signs.errors).take(MOST_ERRORS).cloned().collect(),
        warnings: own().flat_map(|signs| &signs.warnings).take(MOST_WARNINGS).cloned().collect(),
        is_movable: true,
        about: holdings(runs),
        ids,
        ..Row::default()
    }
}

/// Such as "3 runs · 12 checkpoints · 3 logs".
fn holdings(runs: &[Run]) -> String {
    let counts = [
        (if runs.len() > 1 { runs.len() } else { 0 }, "run"),
        (runs.iter().map(|run| run.checkpoints.len()).sum(), "checkpoint"),
        (runs.iter().map(|run| run.logs.len()).sum(), "log"),
    ];
    let present = counts.into_iter().filter(|(count, _)| *count > 0);
    present.map(|(count, noun)| counted(count, noun)).collect::<Vec<_>>().join(" · ")
}

pub fn methods() -> AnyView {
    let (methods, signs) = (workspace().methods, Memo::new(|_| signs()));
    // A method is known by a source, so that its row stays open when it is renamed.
    let keys = move || {
        let all = methods.read();
        all.iter()
            .filter(|method| !method.is_one_source())
            .filter_map(|method| method.sources().next())
            .collect::<Vec<_>>()
    };
    view! { <For each=keys key=|id| *id children=move |id| method_row(id, signs) /> }.into_any()
}

fn method_row(first: u32, signs: AllSigns) -> Option<AnyView> {
    let methods = workspace().methods;
    let method = follow(methods, move |method| method.sources().next() == Some(first))?;
    let row = Signal::derive(move || {
        let Method { name, colour, runs } = &*method.read();
        Row { name: name.clone(), path: name.clone(), colour: *colour, ..folded(runs, signs) }
    });
    let on_select = Callback::new(move |selected| workspace().select_runs(&method.get().runs, selected));
    let names = Memo::new(move |_| method.read().runs.iter().map(|run| run.name.clone()).collect::<Vec<_>>());
    let runs = Memo::new(move |_| method.read().runs.clone());
    let within = move || {
        match names.read().len() {
        1 => follow(runs, |_| true).map(|run| contents(run, true)).into_any(),
        _ => view! { <ul class="runs"><For each=move || names.get() key=String::clone children=move |name| run_row(method, runs, name, signs) /></ul> }.into_any(),
    }
    };
    let has_runs = Memo::new(move |_| names.read().len() > 1);
    let within = move || {
        has_runs.track();
        untrack(within)
    };
    let is_open = Signal::derive(move || {
        let Method { name, runs, .. } = &*method.read();
        let is_only = || methods.read().iter().all(|other| other.is_selected() == (other.name == *name));
        matches!(&runs[..], [run] if !run.checkpoints.is_empty()) && is_only()
    });
    let contents = Arc::new(move || within.into_any());
    Some(source_row(row, Subject::Method(first), Some(Branch { on_select, is_open, contents })))
}

fn run_row(method: Memo<Method>, runs: Memo<Vec<Run>>, name: String, signs: AllSigns) -> Option<AnyView> {
    let run = follow(runs, move |run| run.name == name)?;
    let row = Signal::derive(move || {
        let run = run.get();
        Row {
            name: run.label.clone(),
            path: run.name.clone(),
            colour: method.read().colour,
            ..folded(&[run], signs)
        }
    });
    let on_select = Callback::new(move |selected| workspace().select_runs(&[run.get()], selected));
    let subject = Subject::Run(run.read_untracked().sources().next()?);
    let contents = Arc::new(move || contents(run, false));
    Some(source_row(row, subject, Some(Branch { on_select, is_open: false.into(), contents })))
}

/// The checkpoints of a method's only run go by their own names, as its results do.
fn contents(run: Memo<Run>, is_only_run: bool) -> AnyView {
    let (workspace, shows_spares) = (workspace(), RwSignal::new(!is_only_run));
    let spares = Memo::new(move |_| {
        let (run, statuses) = (run.read(), workspace.statuses.read());
        statuses
            .iter()
            .filter(|policy| policy.is_spare && run.checkpoints.contains(&policy.id))
            .map(|policy| policy.id)
            .collect::<Vec<_>>()
    });
    let checkpoints = move || {
        let mut ids = run.get().checkpoints;
        ids.retain(|id| shows_spares.get() || !spares.read().contains(id));
        ids
    };
    let spares_label = move || {
        format!(
            "{} {}",
            if shows_spares.get() { "Hide" } else { "Show" },
            counted(spares.read().len(), "other checkpoint")
        )
    };
    let shared = Memo::new(move |_| workspace.shared());
    let checkpoint = move |id| policy_row(id, !is_only_run, false).or_else(|| shared_row(shared, id));
    let logs = Memo::new(move |_| {
        let mut logs = workspace.logs();
        logs.retain(|log| run.read().logs.contains(&log.id));
        logs
    });
    view! {
        <ul><For each=checkpoints key=|id| *id children=checkpoint /></ul>
        <button class="small spares" hidden=move || !is_only_run || spares.read().is_empty() on:click=move |_| shows_spares.set(!shows_spares.get())>{spares_label}</button>
        <ul><For each=move || run.get().logs key=|id| *id children=move |id| log_row(logs, id) /></ul>
    }
    .into_any()
}

fn log_row(logs: Memo<Vec<Log>>, id: u32) -> Option<AnyView> {
    let log = follow(logs, move |log| log.id == id)?;
    let row = Signal::derive(move || {
        let log = log.read();
        // The name of an event file holds a host's.
        let own = |path: &String| {
            if path.contains("tfevents") { "events".to_owned() } else { file_name(path).into() }
        };
        Row {
            name: log.info.files.iter().take(3).map(own).collect::<Vec<_>>().join(", "),
            path: log.info.name.clone(),
            about: format!("{} · {} series", log.info.writer, log.info.series.len()),
            warnings: log.info.warnings.clone(),
            ..Row::of(&log)
        }
    });
    Some(source_row(row, Subject::Source(id), None))
}
