//! Where the selected run's episodes spend their time on a floor plan.

use episcope_core::text::counted;
use episcope_envs::FloorPlan;
use episcope_figures::{Figure, Panel, Symbol, suite};
use leptos::prelude::*;

use super::board::Board;
use super::workspace;
use crate::latest::latest;

/// They are played again to be counted.
const MOST_EPISODES: u32 = 200;

#[component]
pub fn Visits() -> impl IntoView {
    let workspace = workspace();
    let run = Memo::new(move |_| workspace.playback.selection.get().map(|selection| selection.run));
    let panel = latest(move || {
        let run = run.get();
        async move {
            let run = run?;
            let (plan, job) = (run.env()?.family.floor_plan()?, run.job()?.0);
            let episodes = job.episodes.min(MOST_EPISODES);
            let counts = run.has_policy().then(|| workspace.visits(&run, job.part(0, episodes)))?.await;
            let counts = counts.map_err(|error| workspace.notify(error.clone())).ok()?;
            let walls = if plan.is_fixed { "Walls are blank." } else { "Each episode has other walls." };
            let note = format!(
                "Steps per episode in each cell, over the first {}. {walls}",
                counted(episodes as usize, "episode")
            );
            Some(Panel::new(run.title(), figure(plan, &counts, episodes)).noted(note))
        }
    });
    let panels = Signal::derive(move || Vec::from_iter(panel.get()));
    view! { <div hidden=move || panel.read().is_none()><Board title="Where its time goes" panels height=340 /></div> }
}

fn figure(plan: FloorPlan, counts: &[u32], episodes: u32) -> Figure {
    let value =
        |(&is_wall, &count): (&bool, &u32)| if is_wall { f32::NAN } else { count as f32 / episodes as f32 };
    let marks = plan.marks.into_iter().zip([Symbol::Ring, Symbol::Star, Symbol::Cross]);
    let marks =
        marks.filter_map(|((name, cells), symbol)| (!cells.is_empty()).then_some((name, symbol, cells)));
    suite::visits(plan.columns, plan.walls.iter().zip(counts).map(value).collect(), marks.collect())
}
