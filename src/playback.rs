//! The steps of the selected and the pinned episodes, and the player's clock.

use std::sync::Arc;

use episcope_core::rollout::Frame;
use episcope_workspace::{Replay, Result, Selection};
use leptos::prelude::*;

use crate::latest::latest;
use crate::page::Page;

/// The pause on an episode's last frame before a new one starts.
const SECONDS_BETWEEN_EPISODES: f64 = 0.4;

#[derive(Clone, Copy)]
pub struct Playback {
    pub selection: Memo<Option<Selection>>,
    /// While an episode loads, one of the same result stands in, and none of another.
    pub replay: Memo<Option<Result<Arc<Replay>>>>,
    /// The pinned episodes and the selected one, each with a colour of its own.
    pub compared: Memo<Vec<(Arc<Replay>, usize)>>,
    pub step: Signal<usize>,
    pub playing: Memo<bool>,
    pub speed: RwSignal<f64>,
    /// Whether the end of an episode starts a new one.
    pub endless: RwSignal<bool>,
    /// Steps that are due but not yet taken.
    lag: StoredValue<f64>,
}

impl Playback {
    pub fn new() -> Self {
        let selection = Memo::new(|_| Page.selection());
        let loaded = latest(move || {
            let selection = selection.get();
            async move {
                let selection = selection?;
                Some((selection.run.id, Page.replay(selection).await))
            }
        });
        let replay = Memo::new(move |_| {
            let (id, replay) = loaded.get()?;
            (selection.read().as_ref()?.run.id == id).then_some(replay)
        });
        let current = move || replay.get().and_then(Result::ok);
        let (wanted, pinned) = (Memo::new(|_| Page.pinned()), RwSignal::new(Vec::<Arc<Replay>>::new()));
        latest(move || {
            let (wanted, known) =
                (wanted.get(), untrack(|| [pinned.get(), Vec::from_iter(current())].concat()));
            async move {
                let mut replays = Vec::new();
                for selection in wanted {
                    match known.iter().find(|replay| replay.selection == selection) {
                        Some(replay) => replays.push(replay.clone()),
                        None => replays.extend(Page.replay(selection).await),
                    }
                }
                pinned.set(replays);
                Some(())
            }
        });
        let compared = Memo::new(move |_| {
            let mut replays = pinned.get();
            replays.retain(|replay| wanted.read().contains(&replay.selection));
            replays.extend(current().filter(|current| !replays.contains(current)));
            if current().is_some_and(|current| current.selection.run.twin.is_some()) {
                replays.reverse();
            }
            with_colours(replays)
        });
        let step = Memo::new(move |_| {
            let last = compared.read().iter().map(|(replay, _)| replay.trace.steps()).max();
            let is_loaded =
                current().is_some_and(|replay| Some(&replay.selection) == selection.read().as_ref());
            // The episode that stands in for the next of an endless run stays at its end.
            if !is_loaded && Page.playback.endless.get() {
                last.unwrap_or(0)
            } else {
                Page.player.step.get().min(last.unwrap_or(usize::MAX))
            }
        });
        let (speed, endless, lag) = (RwSignal::new(1.0), RwSignal::new(false), StoredValue::new(0.0));
        Self {
            selection,
            replay,
            compared,
            step: step.into(),
            playing: Memo::new(|_| Page.player.playing.get()),
            speed,
            endless,
            lag,
        }
    }

    pub fn current(self) -> Option<Arc<Replay>> {
        self.replay.get()?.ok()
    }

    pub fn last_step(self) -> usize {
        self.compared.read().iter().map(|(replay, _)| replay.trace.steps()).max().unwrap_or(0)
    }

    pub fn seek(self, step: usize) {
        Page.player.playing.set(false);
        Page.player.step.set(step.min(untrack(|| self.last_step())));
    }

    pub fn toggle(self) {
        let is_playing = self.playing.get_untracked();
        if untrack(|| !is_playing && !self.endless.get() && self.step.get() >= self.last_step()) {
            Page.player.step.set(0);
        }
        Page.player.playing.set(!is_playing);
    }

    pub fn advance(self, seconds: f64) {
        let Some(replay) = untrack(|| self.current()) else { return };
        let Selection { run, episode } = &replay.selection;
        if self.selection.get_untracked().as_ref() != Some(&replay.selection) {
            return;
        }
        let (step, last, step_seconds) =
            (self.step.get_untracked(), untrack(|| self.last_step()), run.step_seconds());
        let due = self.lag.get_value() + seconds * self.speed.get_untracked() / step_seconds;
        self.lag.set_value(if step < last { due.fract() } else { due });
        if step < last && due >= 1.0 {
            Page.player.step.set((step + due as usize).min(last));
        } else if step >= last && !self.endless.get_untracked() {
            Page.player.playing.set(false);
        } else if step >= last && due * step_seconds >= SECONDS_BETWEEN_EPISODES {
            self.lag.set_value(0.0);
            Page.go_to(run, run.episode_after(*episode), 0);
        }
    }
}

/// `source` is a position among the result's pictures. Those of a Python environment come from the bridge.
pub async fn frame(replay: &Replay, source: usize, step: usize) -> Result<Frame> {
    let Selection { run, episode } = &replay.selection;
    match run.remote_env() {
        Some(env) => crate::bridge::frame(env, run.number(*episode), &replay.trace, step).await,
        None => Page.frame(replay, source, step).await,
    }
}

/// An episode has its source's colour, unless an earlier one has taken it. A failure and its twin share theirs.
fn with_colours(replays: Vec<Arc<Replay>>) -> Vec<(Arc<Replay>, usize)> {
    let own: Vec<_> = replays.iter().map(|replay| replay.selection.run.colour).collect();
    let are_twins = replays.iter().all(|replay| replay.selection.run.heading.is_some());
    let mut spare = (0..).filter(|colour| !own.contains(colour));
    let colour = |(index, &colour): (usize, &usize)| {
        if !are_twins && own[..index].contains(&colour) { spare.next().unwrap_or(colour) } else { colour }
    };
    replays.into_iter().zip(own.iter().enumerate().map(colour)).collect()
}
