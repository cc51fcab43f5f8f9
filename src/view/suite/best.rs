//! Each run's best checkpoint, and its retest on fresh seeds.

use episcope_core::suite::{Best, BestCheckpoint, Estimate};
use episcope_core::text::{counted, fixed};
use episcope_figures::suite::{decimals_of_means, notes};
use leptos::prelude::*;

use super::{Analysed, Statistics};
use crate::view::controls::{Swatch, minus};
use crate::view::workspace;
use crate::work::Work;

pub fn best_checkpoints(statistics: Statistics) -> AnyView {
    let workspace = workspace();
    let can_retest = move || {
        let Analysed { analysis, runs } = &*statistics.get();
        let mut all = analysis.best.iter().flat_map(|best| &best.runs);
        all.any(|own| own.retest.is_none() && runs[own.score].has_policy())
    };
    let methods = move || {
        let analysed = statistics.get();
        analysed.analysis.best.iter().map(|best| method(&analysed, best)).collect_view()
    };
    view! {
        <section class="card best">
            <div class="card-head">
                <h2>"Best checkpoints"</h2>
                <button class="small end" hidden=move || !can_retest() disabled=move || workspace.is_evaluating()
                    on:click=move |_| workspace.attempt(Work::Retest.done())>"Retest on fresh seeds"</button>
            </div>
            <div class="scroller" tabindex="0">
                <table>
                    <thead><tr><th>"Run"</th> <th>"Best checkpoint"</th> <th>"When picked"</th> <th>"Retest (95% CI)"</th></tr></thead>
                    {methods}
                </table>
            </div>
            <p class="note">{move || notes::best(&statistics.get().analysis)}</p>
        </section>
    }
    .into_any()
}

fn method(analysed: &Analysed, best: &Best) -> AnyView {
    let workspace = workspace();
    let number = |value: f64| minus(fixed(value, decimals_of_means(best.picked_at)));
    let scores = |picked_at: f64, retest: Option<Estimate>| {
        let interval = retest
            .and_then(|own| own.ci95)
            .map(|(low, high)| format!(" ({}, {})", number(low), number(high)));
        let retest = retest.map_or("–".into(), |own| number(own.value));
        view! { <td>{number(picked_at)}</td> <td>{retest} <span class="muted">{interval}</span></td> }
    };
    let run = |own: &BestCheckpoint| {
        let result = analysed.runs[own.score].clone();
        view! {
            <tr>
                <td>{own.run.clone()}</td>
                <td>
                    <button class="link" title="Open its episodes" on:click=move |_| workspace.open_episodes(&result, None)>{own.checkpoint.clone()}</button>
                    <span class="muted">{format!(" of {}", own.among)}</span>
                </td>
                {scores(own.picked_at, own.retested())}
            </tr>
        }
    };
    let place =
        (analysed.analysis.tasks.len() > 1).then(|| format!(" on {}", episcope_envs::label(&best.task)));
    let colour = analysed.method_colour(&best.method);
    let mean = (best.runs.len() > 1).then(|| {
        view! {
            <tr class="mean">
                <th scope="rowgroup"><Swatch colour /> {best.method.clone()} {place.clone()}</th>
                <td class="muted">"mean of " {counted(best.runs.len(), "run")}</td>
                {scores(best.picked_at, best.retest)}
            </tr>
        }
    });
    let title = place
        .filter(|_| mean.is_none())
        .map(|place| view! { <tr><th colspan="4">{best.method.clone()} {place}</th></tr> });
    view! { <tbody>{mean} {title} {best.runs.iter().map(run).collect_view()}</tbody> }.into_any()
}
