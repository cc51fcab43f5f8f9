//! The Episodes tab: what happened?

use episcope_core::space::Space;
use episcope_figures::{Colour, Figure, episode};
use leptos::prelude::*;

use super::chart::{Chart, Zoom};
use super::episode_list::EpisodeList;
use super::player::Player;
use super::results::NoResults;
use super::workspace;
use crate::model::Replay;

#[component]
pub fn Episodes() -> impl IntoView {
    let runs = workspace().shown_runs;
    view! {
        <Show when=move || !runs.read().is_empty() fallback=|| view! { <NoResults /> }>
            <div class="episodes">
                <EpisodeList />
                <div class="stack"><Player /> <Plots /></div>
            </div>
        </Show>
    }
}

fn figures(replay: &Replay) -> Vec<Figure> {
    let (run, trace) = (&replay.selection.run, &replay.trace);
    let (env, colour) = (run.env, Colour::Source(run.colour));
    let is_continuous = !matches!(env.action_space, Space::Discrete { .. });
    let actions = trace.actions.iter().zip(env.action_space.bounds()).map(|(channel, (low, high))| {
        episode::action(
            channel,
            env.action_labels,
            is_continuous.then_some((low.into(), high.into())),
            colour,
        )
    });
    let states = trace.states.iter().map(|channel| episode::state(channel, colour));
    std::iter::once(episode::cumulative_reward(trace, colour)).chain(actions).chain(states).collect()
}

#[component]
fn Plots() -> impl IntoView {
    let playback = workspace().playback;
    let zoom = Zoom::default();
    let all = Memo::new(move |_| playback.current().map(|replay| figures(&replay)).unwrap_or_default());
    Effect::new(move || {
        all.track();
        zoom.set(None);
    });
    let cursor = Signal::derive(move || playback.step.get() as f64);
    let on_pick = Callback::new(move |(x, _): (f64, f64)| playback.seek(x.round() as usize));
    let plot = move |index: usize| {
        let figure = Memo::new(move |_| all.read().get(index).cloned().unwrap_or_default());
        view! { <Chart figure zoom cursor on_pick /> }
    };
    view! { <section class="card plots"><For each=move || 0..all.read().len() key=|index| *index children=plot /></section> }
}
