//! The answer first: for each environment, whether one method is better than another.

use episcope_core::suite::Difference;
use episcope_figures::suite::notes;
use leptos::prelude::*;

use super::Statistics;

/// The command line and the JSON have any more.
const MOST_FINDINGS: usize = 500;

#[component]
pub fn Findings(statistics: Statistics) -> impl IntoView {
    move || {
        let analysis = &statistics.get().analysis;
        let shown = &analysis.differences[..analysis.differences.len().min(MOST_FINDINGS)];
        let task = |own: &[Difference]| {
            view! { <h3>{episcope_envs::label(&own[0].task)}</h3> <div>{own.iter().map(finding).collect_view()}</div> }
        };
        let rest = (shown.len() < analysis.differences.len()).then_some(" The first 500 are listed.");
        (!shown.is_empty()).then(|| {
            view! {
                <section class="card findings">
                    <div class="card-head"><h2>"Differences between methods"</h2> <span>{notes::headline(analysis)}</span></div>
                    <div class="verdicts" tabindex="0">{shown.chunk_by(|a, b| a.task == b.task).map(task).collect_view()}</div>
                    <p class="note">{notes::differences(analysis)} {rest}</p>
                </section>
            }
            .into_any()
        })
    }
}

fn finding(one: &Difference) -> impl IntoView + use<> {
    let verdict = if one.established { "Established" } else { "Not established" };
    view! { <p><b class:established=one.established>{verdict}</b> <span>{one.sentence.clone()}</span></p> }
}
