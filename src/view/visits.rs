//! Where the selected run's episodes spend their time in a maze.

use episcope_core::text::{counted, sentence};
use episcope_envs::maze::{Maze, Tile};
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
            let (maze, job) = (run.env()?.maze()?, run.job()?.0);
            let episodes = job.episodes.min(MOST_EPISODES);
            let counts = run.visits(job.part(0, episodes), workspace.policy(run.source)?).await;
            let counts = counts.map_err(|error| workspace.notify(sentence(&error))).ok()?;
            let walls = if maze.is_fixed() { "Walls are blank." } else { "Each episode has other walls." };
            let note = format!(
                "Steps per episode in each cell, over the first {}. {walls}",
                counted(episodes as usize, "episode")
            );
            Some(Panel::new(run.title(), figure(maze, &counts, episodes)).noted(note))
        }
    });
    let panels = Signal::derive(move || Vec::from_iter(panel.get()));
    view! { <div hidden=move || panel.read().is_none()><Board title="Where its time goes" panels height=340 /></div> }
}

fn figure(maze: &Maze, counts: &[u32], episodes: u32) -> Figure {
    let map = maze.outline();
    let value = |(tile, &count): (&Tile, &u32)| {
        if *tile == Tile::Wall { f32::NAN } else { count as f32 / episodes as f32 }
    };
    let point = |(x, y): (i32, i32)| [x.into(), y.into()];
    let marks = [
        ("start", Symbol::Ring, map.find(Tile::Start).map(point).collect::<Vec<_>>()),
        ("goal", Symbol::Star, map.goals().map(point).collect()),
        ("lava", Symbol::Cross, map.find(Tile::Lava).map(point).collect()),
    ];
    let marks = marks.into_iter().filter(|(.., cells)| !cells.is_empty()).collect();
    suite::visits(map.width, map.tiles.iter().zip(counts).map(value).collect(), marks)
}
