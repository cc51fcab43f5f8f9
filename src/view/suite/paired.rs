//! Two policies on the same seeds, and the episodes in which they differ most.

use episcope_core::suite::Paired;
use episcope_core::text::{decimals_for, fixed, grouped};
use leptos::prelude::*;

use super::{Analysed, Statistics};
use crate::view::controls::minus;
use crate::view::workspace;

#[component]
pub fn PairedDifference(statistics: Statistics) -> impl IntoView {
    let rows = move || {
        let analysed = statistics.get();
        analysed.analysis.paired.iter().map(|pair| row(&analysed, pair)).collect_view()
    };
    let is_absent =
        move || statistics.get().analysis.settings.iter().all(|setting| setting.name != "compare");
    view! {
        <section class="card paired" hidden=is_absent>
            <div class="card-head"><h2>"Paired difference"</h2></div>
            {statistics.fields(&["compare", "against"])}
            {rows}
            <p class="note">"The first's return less the second's on the same seeds, with a 95% interval over episodes. Click a seed to watch both."</p>
        </section>
    }
}

fn row(Analysed { runs, .. }: &Analysed, pair: &Paired) -> AnyView {
    let (workspace, difference) = (workspace(), pair.difference);
    let margin = difference.ci95.map_or(0.0, |(_, high)| high - difference.value);
    let number = |value: f64| {
        minus(fixed(value, decimals_for(margin, 2).max(decimals_for(difference.value, 2)).clamp(1, 4)))
    };
    let interval = difference.ci95.map(|(low, high)| format!(" ({}, {})", number(low), number(high)));
    let [higher, lower, equal] = [pair.higher, pair.lower, pair.episodes - pair.higher - pair.lower]
        .map(|count| grouped(count as u64));
    let episode = |&(seed, first, second): &(u64, f64, f64)| {
        let both = pair.scores.map(|score| runs[score].clone());
        view! {
            <button class="small" on:click=move |_| workspace.compare_episodes(both.clone(), seed)>
                {format!("seed {seed}")} <span class="muted">{format!(" {} vs {}", number(first), number(second))}</span>
            </button>
        }
    };
    view! {
        <div class="pair">
            <p>
                {episcope_envs::label(&pair.env)} ": " <b>{number(difference.value)}</b>
                <span class="muted">{interval} {format!(" · higher in {higher}, lower in {lower}, equal in {equal}")}</span>
            </p>
            {pair.largest.iter().take(5).map(episode).collect_view()}
        </div>
    }
    .into_any()
}
