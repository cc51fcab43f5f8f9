//! Rewards, actions, states and other values along the selected episode, tied to the player's cursor.

use std::sync::Arc;

use episcope_core::episode::Channel;
use episcope_core::text::counted;
use episcope_figures::episode::{self, Action, InView, MOST_PLAIN_STEPS};
use episcope_figures::{Colour, Figure, Panel, Pick};
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::chart::{Chart, Zoom};
use super::controls::NumberInput;
use super::dialogs::{Dialog, dialogs};
use super::workspace;
use crate::latest::latest;
use crate::viewing::Viewing;
use episcope_workspace::Replay;

/// Plots of one kind that are shown until more are asked for.
const PAGE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Plot {
    Rewards,
    Action(usize),
    /// The kind among [`other_channels`], and the channel.
    Value(usize, usize),
    Histogram(usize),
}

/// The selected episode, with its colour.
fn current() -> Option<(Arc<Replay>, usize)> {
    let playback = workspace().playback;
    playback.compared.get().into_iter().find(|(replay, _)| Some(replay) == playback.current().as_ref())
}

impl Plot {
    fn figure(self, view: InView) -> Option<Figure> {
        let (viewing, compared) = (workspace().viewing, workspace().playback.compared.get());
        let of_action = |component: usize, draw: &dyn Fn(Action) -> Option<Figure>| {
            let (replay, colour) = current().filter(|(replay, _)| component < replay.trace.actions.len())?;
            draw(action(&replay, component, colour, viewing))
        };
        match self {
            Self::Rewards => {
                let scored = compared.iter().filter(|(replay, _)| !replay.trace.total_return.is_nan());
                let lines: Vec<_> = scored
                    .map(|(replay, colour)| {
                        (
                            line_name(replay, &compared),
                            Colour::Source(*colour),
                            &replay.cumulative_rewards[..],
                        )
                    })
                    .collect();
                Some(episode::cumulative_rewards(&lines, viewing.threshold.get(), view))
            }
            Self::Action(component) => of_action(component, &|action| Some(action.trace(view))),
            Self::Histogram(component) => of_action(component, &|action| action.histogram()),
            Self::Value(kind, index) => {
                let (replay, colour) = current()?;
                Some(episode::channel(
                    other_channels(&replay)[kind].get(index)?,
                    Colour::Source(colour),
                    view,
                ))
            }
        }
    }

    fn chart(self, zoom: Zoom) -> AnyView {
        let (playback, dialogs) = (workspace().playback, dialogs());
        let is_histogram = matches!(self, Self::Histogram(_));
        let figure = drawn_in_view((!is_histogram).then_some(zoom), || (), move |view| self.figure(view));
        let figure = Memo::new(move |_| figure.get().unwrap_or_default());
        if is_histogram {
            return view! { <Chart figure /> }.into_any();
        }
        let cursor = Signal::derive(move || playback.step.get() as f64);
        let on_pick = Callback::new(move |Pick { x, .. }| playback.seek(x.round() as usize));
        let on_export = Callback::new(move |()| {
            let mut whole = self.figure(InView::EveryStep).unwrap_or_default();
            whole.x.range = zoom.get();
            dialogs.show(Dialog::Figure(vec![Panel::new("", whole)], 1));
        });
        view! { <Chart figure zoom cursor on_pick on_export /> }.into_any()
    }
}

/// What `draw` makes of the steps in view. It follows the episodes, their threshold and bounds, and whatever `track` reads.
pub fn drawn_in_view<T: Send + Sync + 'static>(
    zoom: Option<Zoom>,
    track: impl Fn() + 'static,
    draw: impl Fn(InView) -> Option<T> + Copy + 'static,
) -> ReadSignal<Option<T>> {
    let (playback, viewing) = (workspace().playback, workspace().viewing);
    let alive = StoredValue::new(());
    latest(move || {
        track();
        playback.replay.with(|_| ());
        [viewing.threshold, viewing.action_bounds[0], viewing.action_bounds[1]].iter().for_each(Track::track);
        let is_long = playback.last_step() > MOST_PLAIN_STEPS;
        let view = InView::Screen(zoom.filter(|_| is_long).and_then(|zoom| zoom.get()));
        async move {
            // Each plot of a long episode takes a task of its own.
            if is_long {
                TimeoutFuture::new(0).await;
            }
            // The view may have closed meanwhile, and with it the signals that `draw` reads.
            alive.try_get_value()?;
            untrack(|| draw(view))
        }
    })
}

#[component]
pub fn EpisodePlots() -> impl IntoView {
    let (playback, viewing) = (workspace().playback, workspace().viewing);
    let (zoom, search, limit) = (Zoom::default(), RwSignal::new(String::new()), RwSignal::new(PAGE));
    Effect::new(move || {
        playback.replay.track();
        zoom.set(None);
    });
    let current = Memo::new(|_| current());
    let matching = move |channels: &[Channel]| {
        let wanted = search.read().to_lowercase();
        Vec::from_iter(
            (0..channels.len()).filter(|&index| channels[index].name.to_lowercase().contains(&wanted)),
        )
    };
    let plots = Memo::new(move |_| {
        let is_scored =
            playback.compared.read().iter().any(|(replay, _)| !replay.trace.total_return.is_nan());
        let mut plots = Vec::from_iter(is_scored.then_some(Plot::Rewards));
        let Some((replay, _)) = current.get() else { return plots };
        let shown = |channels: &[Channel]| matching(channels).into_iter().take(limit.get());
        let actions = &replay.trace.actions;
        plots.extend(shown(actions).map(Plot::Action));
        for (kind, channels) in other_channels(&replay).into_iter().enumerate() {
            plots.extend(shown(channels).map(|index| Plot::Value(kind, index)));
        }
        let has_values = |&component: &usize| actions[component].values.iter().any(|value| value.is_finite());
        plots.extend(shown(actions).filter(has_values).map(Plot::Histogram));
        plots
    });
    let hidden_count = move || {
        let (replay, _) = current.get()?;
        let kinds = other_channels(&replay).into_iter().chain([&replay.trace.actions[..]]);
        Some(kinds.map(|channels| matching(channels).len().saturating_sub(limit.get())).sum::<usize>())
            .filter(|count| *count > 0)
    };
    let is_imported = move || playback.current().is_some_and(|replay| replay.selection.run.job().is_none());

    view! {
        <section class="card" hidden=move || current.read().is_none()>
            <div class="plots"><For each=move || plots.get() key=|plot| *plot children=move |plot| plot.chart(zoom) /></div>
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

pub fn line_name(replay: &Replay, compared: &[(Arc<Replay>, usize)]) -> String {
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
