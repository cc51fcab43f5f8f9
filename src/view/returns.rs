//! The overlaid histograms of the returns on one environment.

use episcope_figures::Pick;
use episcope_workspace::returns_figure;
use leptos::prelude::*;

use super::chart::Chart;
use super::workspace;
use crate::latest::latest;

#[component]
pub fn ReturnHistogram(env: String) -> impl IntoView {
    let workspace = workspace();
    let title = if env.is_empty() {
        "Returns of saved rollouts".into()
    } else {
        format!("Returns on {}", episcope_envs::label(&env))
    };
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
        async move { workspace.bin_returns(runs).await.map_err(|problem| workspace.notify(problem)).ok() }
    });
    let figure = Memo::new(move |_| returns_figure(&binned.get().unwrap_or_default()));
    let has_episodes = move || runs.read().iter().any(|run| !run.table().is_empty());
    let open_bar = move |Pick { x, y, .. }| {
        let mut bars = figure.read_untracked().read(x);
        bars.retain(|bar| bar.value > 0.0);
        bars.sort_by(|a, b| a.value.total_cmp(&b.value).then(b.series.cmp(&a.series)));
        // Of overlaid bars, the shortest that reaches the pointer; of equal ones, that which is drawn on top.
        let height = bars.last().map_or(y, |tallest| y.min(tallest.value));
        let Some(bar) = bars.iter().find(|bar| bar.value >= height) else { return };
        let run = binned.get_untracked().into_iter().flatten().flat_map(|(_, runs)| runs).nth(bar.series);
        run.iter()
            .filter(|run| !run.table().is_empty())
            .for_each(|run| workspace.open_episodes(run, Some(bar.span)));
    };
    view! {
        <section class="card histogram">
            <div class="card-head"><h2>{title}</h2> <span class="muted end" hidden=move || !has_episodes()>"Click a bar for its episodes"</span></div>
            <Chart figure on_pick=Callback::new(open_bar) />
        </section>
    }
}
