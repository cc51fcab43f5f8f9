//! Tasks whose transitions are known: exact values beside the sampled ones, and a policy drawn on the map.

use std::sync::Arc;

use episcope_core::exact::{Exact, StateValue};
use episcope_core::examination::StateMaps;
use episcope_core::text::{counted, fixed, percent};
use episcope_workspace::{EXACT_COLUMNS, RunResult, WORSE_COLUMNS, exact_cells, worse_cells};
use leptos::prelude::*;

use super::controls::minus;
use super::scene::SceneView;
use super::workspace;
use crate::latest::latest;

const MOST_STATES: usize = 100;

/// The first cell of a row is its heading.
fn table(header: &[&'static str], rows: Vec<Vec<String>>) -> AnyView {
    let labels = &header[1..];
    let header = header.iter().map(|&title| view! { <th scope="col">{title}</th> }).collect_view();
    let row = |mut cells: Vec<String>| {
        let heading = cells.remove(0);
        let cells = cells
            .into_iter()
            .zip(labels)
            .map(|(cell, &label)| view! { <td data-label=label>{minus(cell)}</td> })
            .collect_view();
        view! { <tr><th scope="row">{heading}</th> {cells}</tr> }
    };
    let rows = rows.into_iter().map(row).collect_view();
    view! { <div class="scroller" tabindex="0"><table><thead><tr>{header}</tr></thead> <tbody>{rows}</tbody></table></div> }
        .into_any()
}

/// A card of the Results tab.
pub fn exact_values() -> AnyView {
    let workspace = workspace();
    let runs = Memo::new(move |_| workspace.tabular_results());
    let rows = latest(move || {
        let runs: Vec<Arc<RunResult>> = runs.get();
        async move {
            let mut rows = Vec::new();
            for run in runs {
                let exact = workspace.exact_of(&run).await.map_err(|error| workspace.notify(error)).ok()?;
                if let (Some(exact), Some(summary)) = (exact, run.summary()) {
                    rows.push([vec![run.title()], exact_cells(&exact, summary)].concat());
                }
            }
            Some(rows).filter(|rows| !rows.is_empty())
        }
    });
    let card = |rows| {
        view! {
            <section class="card exact">
                <h2>"Exact values"</h2>
                {table(&[&["Source"][..], &EXACT_COLUMNS].concat(), rows)}
                <p class="note">
                    "Worked out from the task's transitions, under each run's step limit. The Policy tab shows the states with worse choices."
                </p>
            </section>
        }
    };
    (move || rows.get().map(card)).into_any()
}

fn in_words(exact: &Exact) -> String {
    format!(
        "Within {} and with {} actions, its expected return is {} and it succeeds in {} of episodes. The optimal policy has {} and {}. {}",
        counted(exact.horizon as usize, "step"),
        if exact.stochastic { "sampled" } else { "greedy" },
        minus(fixed(exact.expected_return, 4)),
        percent(exact.success_rate),
        minus(fixed(exact.optimal_return, 4)),
        percent(exact.optimal_success_rate),
        match exact.worse.len() {
            0 => "No state has a better action.".into(),
            count =>
                format!("Another action is better in {}, framed and listed below.", counted(count, "state")),
        }
    )
}

/// A card of the Policy tab. `start` is the first state of the selected episode.
pub fn policy_map(name: &str, maps: &StateMaps, start: Option<f64>) -> Option<AnyView> {
    let exact = maps.exact.as_ref()?;
    let env = episcope_envs::find(&exact.env).ok()?;
    let figure = |caption: &'static str, value: fn(&StateValue) -> Option<f64>| {
        let scene = Some((env.policy_map(&maps.values, value, start)?, 0));
        let (scene, label) = (Signal::stored(scene), format!("{name}: {caption}"));
        Some(view! { <figure><SceneView scene label /> <figcaption>{caption}</figcaption></figure> })
    };
    let own = figure("Greedy actions, and its own value estimates", |state| state.estimate);
    let true_values =
        figure("Greedy actions, and its exact return from each state", |state| Some(state.expected_return));
    let worse = (!exact.worse.is_empty())
        .then(|| table(&WORSE_COLUMNS, exact.worse.iter().take(MOST_STATES).map(worse_cells).collect()));
    let rest = (exact.worse.len() > MOST_STATES).then(|| format!("The {MOST_STATES} costliest are listed."));
    let (title, words) = (format!("{name} on {}", episcope_envs::label(&exact.env)), in_words(exact));
    let card = view! {
        <section class="card exact">
            <h2>{title}</h2>
            <p>{words}</p>
            <div class="maps">{own} {true_values}</div>
            {worse}
            <p class="note">{rest}</p>
        </section>
    };
    Some(card.into_any())
}
