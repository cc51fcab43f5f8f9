//! The overlaid histograms of the returns on one environment.

use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_figures::{Axis, Colour, Figure, returns};
use leptos::prelude::*;

use super::chart::Chart;
use super::workspace;
use crate::latest::latest;
use crate::workers::{ask_reader, expect_reply};

const BINS: usize = 50;

#[component]
pub fn ReturnHistogram(env: String) -> impl IntoView {
    let workspace = workspace();
    let title = if env.is_empty() { "Returns of saved rollouts".into() } else { format!("Returns on {env}") };
    let runs = Memo::new(move |_| {
        workspace
            .shown_runs
            .get()
            .into_iter()
            .filter(|run| run.env_id() == env && run.summary().is_some())
            .collect::<Vec<_>>()
    });
    let binned = latest(move || {
        let runs = runs.get();
        async move {
            let samples = runs.iter().map(|run| run.scored_returns()).collect();
            let answer = ask_reader(ReaderRequest::Bin(samples, BINS)).await;
            let histogram = expect_reply!(answer, ReaderReply::Binned(histogram) => histogram);
            Some((
                histogram
                    .inspect_err(|error| workspace.notify(episcope_core::text::sentence(error)))
                    .ok()??,
                runs,
            ))
        }
    });
    let figure = Memo::new(move |_| {
        binned.get().map_or_else(Figure::default, |(histogram, runs)| {
            let names: Vec<_> =
                runs.iter().map(|run| (run.name.clone(), Colour::Source(run.colour))).collect();
            returns::histogram(&histogram, &names, Axis::new("return", ""), "episodes")
        })
    });
    let open_bar = move |(x, y): (f64, f64)| {
        let mut bars = figure.read_untracked().read(x);
        bars.retain(|bar| bar.value > 0.0);
        bars.sort_by(|a, b| a.value.total_cmp(&b.value));
        // Of overlaid bars, the shortest that reaches the pointer.
        if let (Some(bar), Some((_, runs))) =
            (bars.iter().find(|bar| bar.value >= y).or(bars.last()), binned.get_untracked())
        {
            workspace.open_episodes(&runs[bar.series], Some(bar.span));
        }
    };
    view! {
        <section class="card histogram">
            <div class="card-head"><h2>{title}</h2> <span class="muted end">"Click a bar for its episodes"</span></div>
            <Chart figure on_pick=Callback::new(open_bar) />
        </section>
    }
}
