//! The answer first: what the episodes show, in sentences that open the episodes behind them.

use std::sync::Arc;

use episcope_core::findings::{Diagnosis, Filter, Finding, StartPlot};
use episcope_core::text::grouped;
use episcope_figures::starts::outcome_by_start;
use episcope_figures::{Colour, Pick};
use episcope_workspace::{Comparison, RunResult, Tab};
use leptos::prelude::*;

use super::chart::Chart;
use super::controls::{Select, Swatch};
use super::workspace;
use crate::latest::latest;
use crate::work::Work;

pub type BuildFindings = fn() -> AnyView;

pub fn findings() -> AnyView {
    let workspace = workspace();
    let runs = Memo::new(move |_| {
        workspace.shown_runs.get().into_iter().filter(|run| run.summary().is_some()).collect::<Vec<_>>()
    });
    let run = Memo::new(move |_| {
        let (selected, runs) =
            (workspace.playback.selection.get().map(|selection| selection.run), runs.get());
        selected.filter(|run| runs.contains(run)).or_else(|| runs.first().cloned())
    });
    let is_evaluating = Memo::new(move |_| workspace.is_evaluating());
    let comparisons = latest(move || {
        let runs = runs.get();
        async move { workspace.comparisons(&runs).await.ok() }
    });
    let diagnosed = latest(move || {
        let (run, is_evaluating) = (run.get(), is_evaluating.get());
        async move {
            let run = run?;
            // The engines belong to the run while it lasts.
            let diagnosis = match is_evaluating {
                true => Some(run.known_diagnosis()?),
                false => workspace.diagnosis(&run).await.ok().flatten(),
            };
            Some((run, diagnosis))
        }
    });
    let current = Memo::new(move |_| diagnosed.get().filter(|(own, _)| run.read().as_ref() == Some(own)));
    let has_nothing = move || {
        let is_blank = current.read().as_ref().is_some_and(|(_, diagnosis)| diagnosis.is_none());
        runs.read().is_empty() || (is_blank && runs.read().len() == 1)
    };
    let lead = move || comparisons.get().unwrap_or_default().into_iter().map(comparison).collect_view();
    let body = move || match current.get() {
        Some((run, Some(diagnosis))) => of_result(run, diagnosis, is_evaluating),
        Some(_) => view! { <p class="muted">"The link holds no findings on this result."</p> }.into_any(),
        None => view! { <p class="muted" role="status">"Looking for patterns…"</p> }.into_any(),
    };
    view! {
        <section class="card diagnosis" aria-label="Findings" hidden=has_nothing>
            {lead}
            {move || (runs.read().len() > 1).then(|| picker(runs, run))}
            {body}
        </section>
    }
    .into_any()
}

fn comparison(Comparison { finding, result }: Comparison) -> AnyView {
    let hint =
        "The interval is 95% and over episodes: it compares two checkpoints, not their training algorithms.";
    view! { <p class="comparison" title=hint>{link(&result, finding.text, finding.episodes)}</p> }.into_any()
}

fn picker(runs: Memo<Vec<Arc<RunResult>>>, run: Memo<Option<Arc<RunResult>>>) -> AnyView {
    let options = Signal::derive(move || {
        let runs = runs.read();
        let has_one_env = runs.iter().all(|run| run.env_id() == runs[0].env_id());
        let name = |run: &RunResult| if has_one_env { run.name.clone() } else { run.title() };
        runs.iter().map(|run| (run.id.to_string(), name(run))).collect::<Vec<_>>()
    });
    let value = Signal::derive(move || run.get().map(|run| run.id.to_string()).unwrap_or_default());
    let on_change = move |id: String| {
        if let Some(run) = runs.get().iter().find(|run| run.id.to_string() == id) {
            workspace().select(run, run.worst_episode(None));
        }
    };
    let swatch = move || run.get().map(|run| view! { <Swatch colour=run.colour /> });
    view! { <div class="subject">{swatch} <Select label="Findings on" options value on_change /></div> }
        .into_any()
}

/// Plain text if the episodes are not here.
fn link(run: &Arc<RunResult>, text: String, filter: Filter) -> AnyView {
    if run.table().is_empty() {
        return view! { <span>{text}</span> }.into_any();
    }
    let run = run.clone();
    view! { <button role="link" on:click=move |_| workspace().open_filtered(&run, &filter)>{text}</button> }
        .into_any()
}

fn of_result(
    run: Arc<RunResult>,
    Diagnosis { findings, endings, plot }: Diagnosis,
    is_evaluating: Memo<bool>,
) -> AnyView {
    let finding = |Finding { text, episodes, .. }| view! { <li>{link(&run, text, episodes)}</li> };
    let findings = findings.into_iter().map(finding).collect_view();
    let ending = |(name, count): &(String, u32)| {
        view! { <li>{link(&run, format!("{name}: {}", grouped((*count).into())), Filter::of_ending(name))}</li> }
    };
    let endings = (endings.len() > 1).then(|| {
        view! { <ul class="endings" aria-label="How the episodes ended">{endings.iter().map(ending).collect_view()}</ul> }
    });
    let (own, is_sampled) = (run.clone(), run.job().is_some_and(|(job, _)| job.stochastic));
    let can_compare = Memo::new(move |_| !is_evaluating.get() && workspace().can_compare_actions(&own));
    let own = run.clone();
    let compare = move |_| workspace().attempt(Work::CompareActions(own.clone()).done());
    view! {
        <div class="of-result">
            <div>
                <ul class="sentences">{findings}</ul>
                {endings}
                {search_offer(&run)}
                <button class="small" hidden=move || !can_compare.get() on:click=compare>
                    {if is_sampled { "Compare with greedy actions" } else { "Compare with sampled actions" }}
                </button>
            </div>
            {plot.map(|plot| start_plot(run, plot))}
        </div>
    }
    .into_any()
}

/// Where every episode succeeded.
fn search_offer(run: &RunResult) -> Option<AnyView> {
    let env = run.played_env()?;
    let text = episcope_studies::search::all_succeeded(env, run.summary()?, &run.table().ends)?;
    let start = |_| {
        workspace().set_tab(Tab::Dynamics);
        workspace().attempt(async { crate::on_demand::load_search().await.map(|part| (part.start)()) });
    };
    let can_search = run.has_policy() && !env.is_remote();
    let offer = view! {
        <p class="offer"><span>{text}</span> <button class="small" hidden=!can_search on:click=start>"Find failures"</button></p>
    };
    Some(offer.into_any())
}

fn start_plot(run: Arc<RunResult>, plot: StartPlot) -> AnyView {
    let figure = Signal::stored(outcome_by_start(&plot, Colour::Source(run.colour)));
    let open_bar = move |Pick { x, .. }| {
        let bin = plot.edges.partition_point(|edge| *edge <= x).checked_sub(1);
        let filter =
            bin.and_then(|bin| plot.episodes(bin)).filter(|filter| !run.episodes_in(filter).is_empty());
        filter.iter().for_each(|filter| workspace().open_filtered(&run, filter));
    };
    view! { <div class="start-plot"><Chart figure on_pick=Callback::new(open_bar) /></div> }.into_any()
}
