//! Rewards, actions, states and other values along the selected episode, tied to the player's cursor.

use episcope_core::episode::Channel;
use episcope_core::text::counted;
use episcope_figures::episode::{self, Action};
use episcope_figures::{Colour, Figure, Pick};
use leptos::prelude::*;

use super::chart::{Chart, Zoom};
use super::controls::NumberInput;
use super::workspace;
use crate::viewing::Viewing;
use episcope_workspace::Replay;

/// Plots of one kind that are shown until more are asked for.
const PAGE: usize = 8;

#[component]
pub fn EpisodePlots() -> impl IntoView {
    let (playback, viewing) = (workspace().playback, workspace().viewing);
    let (zoom, search, limit) = (Zoom::default(), RwSignal::new(String::new()), RwSignal::new(PAGE));
    Effect::new(move || {
        playback.replay.track();
        zoom.set(None);
    });
    let rewards = Memo::new(move |_| {
        let compared = playback.compared.get();
        let scored = compared.iter().filter(|(replay, _)| !replay.trace.total_return.is_nan());
        let lines: Vec<_> = scored
            .map(|(replay, colour)| {
                (line_name(replay, &compared), Colour::Source(*colour), &replay.cumulative_rewards[..])
            })
            .collect();
        Vec::from_iter(
            (!lines.is_empty()).then(|| episode::cumulative_rewards(&lines, viewing.threshold.get())),
        )
    });
    let current = Memo::new(move |_| {
        playback.compared.get().into_iter().find(|(replay, _)| Some(replay) == playback.current().as_ref())
    });
    let matches =
        move |channel: &&Channel| channel.name.to_lowercase().contains(&search.read().to_lowercase());
    let of_actions = move |draw: fn(&Action) -> Option<Figure>| {
        Memo::new(move |_| {
            let Some((replay, colour)) = current.get() else { return Vec::new() };
            let chosen = replay
                .trace
                .actions
                .iter()
                .enumerate()
                .filter(|(_, channel)| matches(channel))
                .take(limit.get());
            chosen.filter_map(|(component, _)| draw(&action(&replay, component, colour, viewing))).collect()
        })
    };
    let (traces, histograms) =
        (of_actions(|action| Some(action.trace())), of_actions(|action| action.histogram()));
    let values = Memo::new(move |_| {
        let Some((replay, colour)) = current.get() else { return Vec::new() };
        let channels = other_channels(&replay)
            .into_iter()
            .flat_map(|channels| channels.iter().filter(matches).take(limit.get()));
        channels.map(|channel| episode::channel(channel, Colour::Source(colour))).collect()
    });
    let hidden_count = move || {
        let (replay, _) = current.get()?;
        let kinds = other_channels(&replay).into_iter().chain([&replay.trace.actions[..]]);
        Some(
            kinds
                .map(|channels| channels.iter().filter(matches).count().saturating_sub(limit.get()))
                .sum::<usize>(),
        )
        .filter(|count| *count > 0)
    };
    let is_imported = move || playback.current().is_some_and(|replay| replay.selection.run.job().is_none());
    let (cursor, on_pick) = (
        Signal::derive(move || playback.step.get() as f64),
        Callback::new(move |Pick { x, .. }| playback.seek(x.round() as usize)),
    );
    let charts = move |figures: Memo<Vec<Figure>>, along_steps: bool| {
        let chart = move |index: usize| {
            let figure = Memo::new(move |_| figures.read().get(index).cloned().unwrap_or_default());
            if along_steps {
                view! { <Chart figure zoom cursor on_pick /> }.into_any()
            } else {
                view! { <Chart figure /> }.into_any()
            }
        };
        view! { <For each=move || 0..figures.read().len() key=|index| *index children=chart /> }
    };

    view! {
        <section class="card" hidden=move || current.read().is_none()>
            <div class="plots">{charts(rewards, true)} {charts(traces, true)} {charts(values, true)} {charts(histograms, false)}</div>
            <div class="options">
                <NumberInput label="Reward threshold" value=viewing.threshold placeholder="none" />
                <Show when=is_imported>
                    <NumberInput label="Action from" value={viewing.action_bounds[0]} placeholder="bound" />
                    <NumberInput label="Action to" value={viewing.action_bounds[1]} placeholder="bound" />
                </Show>
                <label class="field">
                    <span>"Find a value"</span>
                    <input type="search" on:input=move |event| search.set(event_target_value(&event)) />
                </label>
                {move || hidden_count().map(|count| view! { <button on:click=move |_| *limit.write() += PAGE>"More (" {counted(count, "value")} " hidden)"</button> })}
            </div>
        </section>
    }
}

/// A rollout's own rewards are plotted step by step too, as are the further components of a vector reward.
fn other_channels(replay: &Replay) -> [&[Channel]; 3] {
    let is_plain = replay.selection.run.job().is_some() || replay.trace.total_return.is_nan();
    [
        replay.trace.rewards.get(usize::from(is_plain)..).unwrap_or_default(),
        &replay.extras,
        &replay.trace.states,
    ]
}

pub fn line_name(replay: &Replay, compared: &[(std::sync::Arc<Replay>, usize)]) -> String {
    let (run, episode) = (&replay.selection.run, replay.selection.episode);
    let has_one_source = compared.iter().all(|(other, _)| other.selection.run == *run);
    if has_one_source { run.label(episode) } else { format!("{}, {}", run.name, run.label(episode)) }
}

pub fn action(replay: &Replay, component: usize, colour: usize, viewing: Viewing) -> Action<'_> {
    let run = &replay.selection.run;
    let known = run.action_bounds(component);
    let bounds = match viewing.action_bounds.map(|bound| bound.get().filter(|_| run.job().is_none())) {
        [None, None] => known,
        [low, high] => {
            let (usual_low, usual_high) = known.unwrap_or((f64::NEG_INFINITY, f64::INFINITY));
            Some((low.unwrap_or(usual_low), high.unwrap_or(usual_high)))
        }
    };
    let labels = run
        .env()
        .filter(|_| replay.trace.actions.len() == 1)
        .map_or(Vec::new(), |env| env.action_labels.clone());
    Action { channel: &replay.trace.actions[component], labels, bounds, colour: Colour::Source(colour) }
}
