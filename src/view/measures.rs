//! The measures beside the return: their table, and the plots of goals.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::measure::{MeasureSummary, Metric};
use episcope_core::text::{counted, decimals_for, fixed, percent};
use episcope_figures::goals::GoalPlots;
use episcope_figures::{Colour, Pick};
use leptos::prelude::*;

use super::board::Board;
use super::controls::{Swatch, minus};
use super::workspace;
use episcope_workspace::RunResult;
use episcope_workspace::Tab;

/// The columns of the table; the export has every run.
const MOST_RUNS: usize = 12;

pub fn measures() -> AnyView {
    let workspace = workspace();
    let has_plots = |run: &Arc<RunResult>| !run.table().approaches.is_empty();
    let plotted = Memo::new(move |_| {
        let selected = workspace.playback.selection.get().map(|selection| selection.run);
        selected.into_iter().chain(workspace.shown_runs.get()).find(has_plots)
    });
    let panels = Signal::derive(move || {
        let panels = |run: Arc<RunResult>| Some(GoalPlots::of(run.table())?.panels(Colour::Text));
        plotted.get().and_then(panels).unwrap_or_default()
    });
    let title = Signal::derive(move || {
        plotted.get().map(|run| format!("Goals of {}", run.title())).unwrap_or_default()
    });
    let open = move |(panel, pick): (usize, Pick)| {
        let Some(run) = plotted.get_untracked() else { return };
        let Some((episode, step)) = GoalPlots::of(run.table()).and_then(|plots| plots.episode(panel, pick))
        else {
            return;
        };
        workspace.list_all_episodes();
        match step {
            Some(step) => drop(crate::page::Page.show(&run, run.number(episode), step)),
            None => crate::page::Page.select(&run, episode),
        }
        workspace.set_tab(Tab::Episodes);
    };
    let shows_all = RwSignal::new(false);
    view! {
        {move || table(workspace.shown_runs.get(), shows_all)}
        <div class="goal-plots" hidden=move || plotted.read().is_none()>
            <Board title panels columns=3 on_pick=Callback::new(open)><p class="note">"Click a curve or a point for its episode."</p></Board>
        </div>
    }
    .into_any()
}

fn find(run: &RunResult, metric: Metric) -> Option<&MeasureSummary> {
    run.summary()?.measure(metric)
}

/// A mean, and what qualifies it.
fn cell(run: &RunResult, metric: Metric) -> (String, String) {
    let Some(measure) = find(run, metric) else { return ("–".into(), String::new()) };
    let margin = measure.ci95.map_or(0.0, |(_, high)| f64::from(high) - measure.mean);
    let decimals = decimals_for(margin, 1).max(decimals_for(measure.mean, 3)).clamp(1, 6);
    let is_share = metric.is_rate() || matches!(metric, Metric::ShareAtGoal | Metric::Saturation);
    let is_signed = metric.name().ends_with("return") || metric == Metric::ForwardSpeed;
    let number = |value: f64| match is_share {
        true => percent(value.clamp(0.0, 1.0)),
        // Student's interval can reach below zero, where no distance or time lies.
        false => minus(fixed(if is_signed { value } else { value.max(0.0) }, decimals)),
    };
    let interval =
        measure.ci95.map(|(low, high)| format!(" ({}, {})", number(low.into()), number(high.into())));
    let is_partial = run.summary().is_some_and(|summary| summary.episodes > measure.episodes);
    let count = is_partial.then(|| format!(" in {}", counted(measure.episodes, "episode")));
    (number(measure.mean), interval.into_iter().chain(count).collect())
}

/// One paper's own measures show under its protocol, and otherwise on request.
fn table(mut runs: Vec<Arc<RunResult>>, shows_all: RwSignal<bool>) -> AnyView {
    runs.retain(|run| run.summary().is_some_and(|summary| !summary.measures.is_empty()));
    let left_out = (runs.len() > MOST_RUNS)
        .then(|| format!("The first {MOST_RUNS} runs; the exported summary has all."));
    runs.truncate(MOST_RUNS);
    let follows_paper = runs.iter().any(|run| run.scoring().get("compatible") == Some("true"));
    let is_folded = move || !follows_paper && !shows_all.get();
    let has_more = runs.iter().any(|run| find(run, Metric::TestSuccess).is_some());
    let all_have_fixed_goals =
        follows_paper && runs.iter().all(|run| find(run, Metric::LeastDistance).is_some());
    let is_compatible = |metric: Metric| {
        metric.name().starts_with("Test/")
            || (all_have_fixed_goals && matches!(metric, Metric::Discounted | Metric::Undiscounted))
    };
    let row = |&metric: &Metric| {
        let figures = |run: &Arc<RunResult>| {
            let (mean, rest) = cell(run, metric);
            view! { <td><b>{mean}</b> <span class="muted">{rest}</span></td> }
        };
        view! { <tr><th scope="row">{metric.label()} <code>{metric.name()}</code></th> {runs.iter().map(figures).collect_view()}</tr> }
    };
    let group = |wanted: bool| {
        let is_shown = |metric: &&Metric| {
            is_compatible(**metric) == wanted && runs.iter().any(|run| find(run, **metric).is_some())
        };
        let rows: Vec<_> = Metric::ALL.iter().filter(is_shown).map(row).collect();
        let is_headed = wanted && !rows.is_empty();
        view! { <tbody hidden=move || wanted && is_folded()><tr hidden=!is_headed><th class="group" colspan=runs.len() + 1>"SMORe-compatible"</th></tr> {rows}</tbody> }
    };
    let heading = |run: &Arc<RunResult>| {
        let settings =
            run.scoring().0.iter().map(|(name, value)| format!("{name} {value}")).collect::<Vec<_>>();
        let subtitle = std::iter::once(episcope_envs::label(run.env_id()))
            .chain(settings)
            .filter(|part| !part.is_empty());
        view! { <th scope="col"><Swatch colour=run.colour /> {run.name.clone()} <small>{subtitle.collect::<Vec<_>>().join(" · ")}</small></th> }
    };
    view! {
        <section class="card measures">
            <div class="card-head"><h2>"Metrics"</h2> <span class="muted">"Mean (95% CI over episodes)"</span> <span class="muted end">{left_out}</span></div>
            <div class="scroller" tabindex="0">
                <table><thead><tr><td></td> {runs.iter().map(heading).collect_view()}</tr></thead> {[false, true].map(group)}</table>
            </div>
            <button class="small" hidden=move || !has_more || !is_folded() on:click=move |_| shows_all.set(true)>"More metrics"</button>
        </section>
    }
    .into_any()
}
