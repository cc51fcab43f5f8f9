//! The overview of the selected episode's seed, once for each policy that played it.

use std::sync::Arc;

use episcope_core::scene::Ink;
use episcope_core::text::brief;
use episcope_envs::{Overview, Paths};
use episcope_figures::picture::ColourMap;
use futures::future::join_all;
use leptos::prelude::*;

use super::controls::{Swatch, minus};
use super::scene::SceneView;
use super::workspace;
use crate::latest::latest;
use episcope_workspace::Replay;
use episcope_workspace::RunResult;
use episcope_workspace::Selection;

const MOST_MAPS: usize = 6;

/// A run's episode on an environment and seed.
fn on_track(run: &Arc<RunResult>, env: &str, seed: u64) -> Option<Selection> {
    let (job, _) = run.job().filter(|_| run.env_id().split(':').next() == Some(env))?;
    Some(Selection { run: run.clone(), episode: seed.checked_sub(job.first_seed)?.try_into().ok()? })
}

fn shade(share: f64) -> Ink {
    Ink::Rgba(ColourMap::Viridis.colour((255.0 * share) as u8))
}

#[component]
pub fn TrackMaps() -> impl IntoView {
    let (workspace, playback) = (workspace(), workspace().playback);
    let replays = latest(move || {
        let current = playback.current().filter(|replay| replay.selection.run.job().is_some());
        let runs = workspace.shown_runs.get();
        async move {
            let current = current?;
            let env = current.selection.run.env()?;
            let overview = env.overview()?;
            let seed = current.selection.run.number(current.selection.episode);
            let mut selections: Vec<_> =
                runs.iter().filter_map(|run| on_track(run, env.base_id(), seed)).take(MOST_MAPS).collect();
            if !selections.contains(&current.selection) {
                selections.pop();
                selections.push(current.selection.clone());
            }
            let replays = join_all(selections.into_iter().map(|selection| workspace.replay(selection)));
            Some((overview, seed, Arc::new(replays.await.into_iter().flatten().collect::<Vec<_>>())))
        }
    });
    let map = move |overview: Overview, seed: u64, replays: &Arc<Vec<Arc<Replay>>>, own: usize| {
        let (replays, replay) = (replays.clone(), replays[own].clone());
        let Selection { run, episode } = replay.selection.clone();
        let (name, colour) = (run.name.clone(), run.colour);
        let scene = Signal::derive(move || {
            let traces: Vec<_> = replays.iter().map(|replay| &replay.trace).collect();
            Some((
                (overview.draw)(&Paths { seed, traces: &traces, own, step: playback.step.get(), shade }),
                colour,
            ))
        });
        let facts =
            format!("return {} · {} steps", minus(brief(replay.trace.total_return)), replay.trace.steps());
        view! {
            <button title="Watch this policy on this track" on:click=move |_| crate::page::Page.select(&run, episode)>
                <SceneView scene label=overview.description />
                <span><Swatch colour /> {name}</span>
                <small>{facts}</small>
            </button>
        }
    };
    move || {
        let (overview, seed, replays) = replays.get()?;
        let maps: Vec<_> = (0..replays.len()).map(|own| map(overview, seed, &replays, own)).collect();
        Some(view! {
            <section class="card">
                <div class="card-head">
                    <h2>{format!("{} {seed}", overview.title)}</h2>
                    <span class="muted end">{format!("{} 0", overview.quantity)} <i class="speed-scale"></i> {overview.greatest.to_string()}</span>
                </div>
                <div class="track-maps">{maps}</div>
            </section>
        })
    }
}
