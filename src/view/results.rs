//! The Results tab: how good is it?

use std::collections::BTreeMap;
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::statistics::Summary;
use episcope_core::text::{abbreviated, counted, fixed, grouped, percent, sentence};
use leptos::prelude::*;

use super::controls::{Swatch, minus};
use super::dialogs::{Dialog, dialogs};
use super::own_robot::{RobotPart, robot_part, shows_robot};
use super::parts::{Comparison, Evidence, OwnWork, Part, comparison, evidence, on_demand, own_work};
use super::sorting::sort_header;
use super::suite::Statistics;
use super::workspace;
use crate::latest::latest;
use episcope_workspace::Origin;
use episcope_workspace::{RunResult, SUMMARY_TABLE, summary_table};

/// With more environments, only that of the selected episode has one.
const MOST_HISTOGRAMS: usize = 3;
/// The column of the summary table by which each sorts, its label, and what that means.
const COLUMNS: [(&str, &str, &str); 7] = [
    ("Source", "Source", ""),
    ("Mean", "Mean (95% CI)", ""),
    ("Std", "Std", "Standard deviation, dividing by the number of episodes"),
    ("Median", "Quartiles", "25th, 50th and 75th percentiles"),
    ("IQM", "IQM", "Interquartile mean: the mean of the middle half"),
    ("Worst 5%", "Worst 5%", "The mean of the lowest 5% of returns"),
    ("Length", "Length", "Mean episode length, in steps"),
];

#[component]
pub fn Results() -> impl IntoView {
    let (workspace, statistics) = (workspace(), Statistics::follow());
    let runs = workspace.shown_runs;
    let environments = Memo::new(move |_| {
        let scored = runs.get().into_iter().filter(|run| run.summary().is_some());
        let mut ids: Vec<_> = scored.map(|run| run.env_id().to_owned()).collect();
        ids.sort_unstable();
        ids.dedup();
        if ids.len() > MOST_HISTOGRAMS {
            ids.retain(|id| {
                workspace
                    .playback
                    .selection
                    .read()
                    .as_ref()
                    .is_some_and(|selection| selection.run.env_id() == id)
            });
        }
        ids
    });
    let has_tasks = Memo::new(move |_| !workspace.results_with_tasks().is_empty());
    let is_tabular = Memo::new(move |_| !workspace.tabular_results().is_empty());
    let has_measures = Memo::new(move |_| {
        runs.read().iter().any(|run| run.summary().is_some_and(|summary| !summary.measures.is_empty()))
    });
    let summary = || view! { <SummaryTable /> }.into_any();
    // A robot's metrics say more than its return, so they come first.
    let has_robot = Memo::new(move |_| shows_robot());
    let is_running = Memo::new(move |_| workspace.activity.read().is_some());
    let is_compared = Memo::new(move |_| statistics.is_there());
    view! {
        {move || is_running.get().then(|| own_work(OwnWork::CellProgress))}
        <Warnings />
        {move || is_compared.get().then(|| comparison(Comparison::Suite(statistics)))}
        <Show when=move || !runs.read().is_empty() fallback=move || workspace.score_tables().is_empty().then(|| view! { <NoResults /> })>
            <Findings />
            {move || (!has_robot.get()).then(summary)}
            {move || is_tabular.get().then(|| on_demand(Part::ExactValues))}
            {move || has_tasks.get().then(|| on_demand(Part::TaskMatrices))}
            <div class="split">
                <div class="stack">
                    {move || (has_measures.get() && has_robot.get()).then(|| on_demand(Part::Measures))}
                    <For each=move || environments.get() key=String::clone children=|env| evidence(Evidence::Histogram(env)) />
                </div>
                {evidence(Evidence::Player)}
            </div>
            {move || has_robot.get().then(summary)}
            {move || has_robot.get().then(|| robot_part(RobotPart::Tracking))}
            {move || (has_measures.get() && !has_robot.get()).then(|| on_demand(Part::Measures))}
            {move || is_compared.get().then(|| comparison(Comparison::Paired(statistics)))}
        </Show>
    }
}

#[component]
fn Findings() -> impl IntoView {
    let build = latest(|| async {
        Some(crate::on_demand::load_findings().await.map_err(|problem| workspace().notify(problem)).ok()?.0)
    });
    move || build.get().map(untrack)
}

#[component]
pub fn NoResults() -> impl IntoView {
    let workspace = workspace();
    let text = move || match () {
        () if workspace.activity.read().is_some() => "Running…",
        () if workspace.is_opening() => "Reading…",
        () if workspace.waiting().iter().any(|file| file.selected) => {
            "There is no score until this is answered."
        }
        () if !workspace.has_selected_policy() => "Open or tick a policy or a rollout to see its episodes.",
        () if workspace
            .statuses
            .read()
            .iter()
            .any(|policy| policy.selected && !policy.questions.is_empty()) =>
        {
            "There is no score until this is answered."
        }
        () if workspace.statuses.read().iter().any(|policy| policy.selected && policy.errors.is_empty()) => {
            "Press Run to evaluate the selected policies."
        }
        () => "Nothing could be run. The cause is shown beside the policy.",
    };
    view! { <p class="empty">{text}</p> }
}

#[component]
fn Warnings() -> impl IntoView {
    let workspace = workspace();
    let messages = move || {
        let (policies, rollouts) = (workspace.statuses.read(), workspace.rollouts());
        let of_policies =
            policies.iter().filter(|policy| policy.selected).map(|policy| (&policy.name, &policy.warnings));
        let of_rollouts = rollouts
            .iter()
            .filter(|rollout| rollout.selected)
            .map(|rollout| (&rollout.name, &rollout.info.warnings));
        let shared = workspace.shared();
        let of_shared = shared
            .iter()
            .filter(|source| source.selected)
            .map(|source| (&source.name, &source.stored.warnings));
        warning_list(of_policies.chain(of_rollouts).chain(of_shared))
    };
    let verdict = |run: Arc<RunResult>| {
        let (is_same, text) = run.evaluated()?.reproduction.clone()?;
        Some(
            view! { <p class="message" class:good=is_same class:warning=!is_same><span><b>{run.name.clone()} ":"</b> " " {text}</span></p> },
        )
    };
    view! { <div class="warnings">{move || workspace.shown_runs.get().into_iter().filter_map(verdict).collect_view()} {messages}</div> }
}

pub fn who(names: &[&str]) -> String {
    if names.len() > 2 { format!("{} and {} others", names[0], names.len() - 1) } else { names.join(", ") }
}

/// A warning that several sources share is shown once.
pub fn warning_list<'a>(sources: impl Iterator<Item = (&'a String, &'a Vec<String>)>) -> AnyView {
    let mut concerned: BTreeMap<&String, Vec<&str>> = BTreeMap::new();
    for (name, texts) in sources {
        texts.iter().for_each(|text| concerned.entry(text).or_default().push(name));
    }
    let message = |(text, names): (&String, Vec<&str>)| {
        view! { <p class="message warning"><span><b title=names.join("\n")>{who(&names)} ":"</b> " " {sentence(text)}</span></p> }
    };
    concerned.into_iter().take(200).map(message).collect_view().into_any()
}

/// The settings that a run was made with, which the toolbar may no longer show.
fn conditions(run: &RunResult) -> String {
    let Some((job, backend)) = run.job() else {
        let scored = run.summary().map_or(0, |summary| summary.episodes);
        let rest = match &run.origin {
            Origin::Imported(imported) if imported.info.episodes > scored => {
                let reason =
                    if imported.info.has_rewards { "unfinished, left out" } else { "without rewards" };
                format!(" · {} {reason}", grouped((imported.info.episodes - scored) as u64))
            }
            Origin::Stored(_) => " · reduced for a link".into(),
            _ => String::new(),
        };
        return format!("{}{rest}", counted(scored, "saved episode"));
    };
    let actions = if job.stochastic { "sampled" } else { "greedy" };
    let seeds = format!("seeds {}–{}", job.first_seed, run.number(job.episodes - 1));
    let is_usual = run.env().is_some_and(|env| env.horizon == job.horizon);
    let horizon =
        if is_usual { String::new() } else { format!(" · horizon {}", grouped(job.horizon.into())) };
    // The rounding, which moves only the last bits, is in the inspector and the exports.
    let facts = run.made_with().into_iter().filter(|(name, _)| name != episcope_core::policy::ARITHMETIC);
    let facts: String = facts.map(|(name, value)| format!(" · {name} {value}")).collect();
    format!(
        "{} · {seeds} · {actions}{horizon} · {}{facts}",
        counted(job.episodes as usize, "episode"),
        backend.label()
    )
}

#[component]
fn SummaryTable() -> impl IntoView {
    let workspace = workspace();
    let runs = workspace.shown_runs;
    let shared_conditions = move || {
        runs.with(|runs| {
            runs.first()
                .map(|first| conditions(first))
                .filter(|first| runs.iter().all(|run| conditions(run) == *first))
        })
    };
    let has_success = Memo::new(move |_| {
        runs.read().iter().any(|run| run.summary().is_some_and(|summary| summary.success.is_some()))
    });
    let speed = move || {
        let runs = runs.read();
        let evaluations = runs.iter().filter_map(|run| Some(&run.evaluated()?.evaluation));
        let (steps, seconds) = evaluations
            .fold((0, 0.0), |(steps, seconds), run| (steps + run.table.steps(), seconds + run.seconds));
        (steps > 0).then(|| format!("{} steps in {} s", abbreviated(steps as f64), fixed(seconds, 1)))
    };
    let is_outdated =
        move || !workspace.is_evaluating() && runs.read().iter().any(|run| workspace.is_outdated(run));
    let (sort, dialogs) = (Memo::new(move |_| workspace.table_sort(SUMMARY_TABLE)), dialogs());
    let header = |(column, label, hint)| sort_header(SUMMARY_TABLE, column, label, hint, column != "Source");
    let shows_all = RwSignal::new(false);
    let export = move |_| dialogs.show(Dialog::Table(SUMMARY_TABLE, summary_table(&runs.read())));
    let rows = move || {
        let (shows_conditions, shows_success) = (shared_conditions().is_none(), has_success.get());
        let runs = runs.get();
        let order = match &*sort.read() {
            Some(sort) => summary_table(&runs).order(Some(sort)),
            None => (0..runs.len()).collect(),
        };
        order
            .into_iter()
            .map(|index| runs[index].clone())
            .map(|run| view! { <SummaryRow run shows_conditions shows_success /> })
            .collect_view()
    };
    view! {
        <section class="card">
            <div class="card-head">
                <h2>"Return"</h2>
                <span class="muted conditions">{shared_conditions}</span>
                <span class="buttons">
                    <span class="muted">{speed}</span>
                    <button class="small" on:click=move |_| shows_all.update(|all| *all = !*all)>
                        {move || if shows_all.get() { "Fewer columns" } else { "More columns" }}
                    </button>
                    <button class="small" on:click=export>"Export summary"</button>
                </span>
            </div>
            <div class="scroller summaries">
                <table class="summary" class:brief=move || !shows_all.get()>
                    <thead>
                        <tr>
                            {COLUMNS.map(header).into_iter().collect_view()}
                            {move || has_success.get().then(|| header(("Success", "Success", "")))}
                        </tr>
                    </thead>
                    <tbody>{rows}</tbody>
                </table>
            </div>
            <p class="note">
                {move || shows_robot().then_some("A robot's return is its seconds of good tracking, and its success that it did not fall. ")}
                "Intervals are over episodes: they measure one checkpoint, not its training algorithm. "
                <b hidden=move || !is_outdated()>"The settings have changed since; press Run to apply them."</b>
            </p>
        </section>
    }
}

#[component]
fn SummaryRow(run: Arc<RunResult>, shows_conditions: bool, shows_success: bool) -> impl IntoView {
    let (workspace, name, colour) = (workspace(), run.name.clone(), run.colour);
    let parts =
        [episcope_envs::label(run.env_id()), if shows_conditions { conditions(&run) } else { String::new() }];
    let subtitle = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ");
    let failed = run
        .summary()
        .filter(|summary| summary.failed > 0)
        .map(|summary| format!("⚠ {} failed", grouped(summary.failed as u64)));
    let own = run.clone();
    let is_current = move || workspace.is_evaluating() || !workspace.is_outdated(&own);
    let figures = match run.summary() {
        Some(summary) => summary_cells(summary, shows_success).into_any(),
        None => view! { <td colspan="7" class="muted">"No finished episode has a return"</td> }.into_any(),
    };
    view! {
        <tr>
            <th scope="row">
                <button class="link" title="Open its episodes" on:click=move |_| workspace.open_episodes(&run, None)><Swatch colour /> {name}</button>
                <small>{subtitle} " " <b title="The simulation diverged">{failed}</b> <b class="outdated" hidden=is_current>"other settings"</b></small>
            </th>
            {figures}
        </tr>
    }
}

fn summary_cells(summary: &Summary, shows_success: bool) -> impl IntoView + use<> {
    let number = |value: f64| minus(fixed(value, summary.decimals()));
    let interval = summary.ci95.map(|(low, high)| format!(" ({}, {})", number(low), number(high)));
    let success_interval = summary
        .success
        .map(|rate| format!("95% interval: {} to {}", percent(rate.ci95.0), percent(rate.ci95.1)));
    view! {
            <td data-label="Mean (95% CI)"><b>{number(summary.mean)}</b> <span class="muted">{interval}</span></td>
            <td data-label="Std">{number(summary.std)}</td>
            <td data-label="Quartiles">{[summary.q1, summary.median, summary.q3].map(number).join(" / ")}</td>
            <td data-label="IQM">{number(summary.iqm)}</td>
            <td data-label="Worst 5%">{number(summary.worst_5_percent)}</td>
            <td data-label="Length">{fixed(summary.mean_length, 1)}</td>
            <td data-label="Success" hidden=!shows_success title=success_interval>{summary.success.map_or("–".into(), |success| percent(success.rate))}</td>
    }
}
