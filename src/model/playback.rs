//! The one selection of run, episode and step that links the views, and the player's clock.

use std::sync::Arc;

use episcope_core::episode::{Channel, Trace};
use episcope_core::rollout::Frame;
use episcope_core::text::sentence;
use leptos::prelude::*;

use super::{Policy, RunResult};
use crate::latest::latest;

#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub run: Arc<RunResult>,
    pub episode: u32,
}

#[derive(Debug)]
pub struct Replay {
    pub selection: Selection,
    pub trace: Trace,
    /// The other values that a rollout has for each step.
    pub extras: Vec<Channel>,
    pub cumulative_rewards: Vec<f64>,
}

impl PartialEq for Replay {
    fn eq(&self, other: &Self) -> bool {
        self.selection == other.selection
    }
}

impl Replay {
    /// `policy` is the run's source, which saved results need to play an episode again.
    pub async fn of(selection: Selection, policy: Option<Policy>) -> Result<Arc<Self>, String> {
        let (trace, extras) =
            selection.run.trace(selection.episode, policy).await.map_err(|error| sentence(&error))?;
        Ok(Arc::new(Self { cumulative_rewards: trace.cumulative_rewards(), trace, extras, selection }))
    }

    /// `source` is a position in [`RunResult::pictures`].
    pub async fn frame(&self, source: usize, step: usize) -> Result<Frame, String> {
        let Selection { run, episode } = &self.selection;
        match run.bridged() {
            Some(env) => crate::bridge::frame(&env, run.number(*episode), &self.trace, step).await,
            None => run.frame(source, *episode, step).await,
        }
    }

    /// Absent for a new episode, which is not part of the run.
    pub fn stored_return(&self) -> Option<f64> {
        let Selection { run, episode } = &self.selection;
        let is_in_run = run.job().is_none_or(|(job, _)| *episode < job.episodes);
        run.table().returns.get(*episode as usize).copied().or(is_in_run.then_some(self.trace.total_return))
    }
}

#[derive(Clone, Copy)]
pub struct Playback {
    /// The run and episode asked for; `selection` falls back from it to what is shown.
    wanted: RwSignal<Option<(u32, u32)>>,
    /// An episode that belongs to no run of the workspace, such as a pixel of a map.
    pub guest: RwSignal<Option<Arc<RunResult>>>,
    pub selection: Memo<Option<Selection>>,
    pub replay: Memo<Option<Result<Arc<Replay>, String>>>,
    pinned: RwSignal<Vec<Arc<Replay>>>,
    /// The pinned episodes and the selected one, each with a colour of its own.
    pub compared: Memo<Vec<(Arc<Replay>, usize)>>,
    pub step: RwSignal<usize>,
    pub playing: RwSignal<bool>,
    pub speed: RwSignal<f64>,
    /// Whether the end of an episode starts a new one.
    pub endless: RwSignal<bool>,
    /// Steps that are due but not yet taken.
    lag: StoredValue<f64>,
    /// Where the next episode that loads starts.
    resumed_step: StoredValue<usize>,
}

impl Playback {
    /// The pause on an episode's last frame before a new one starts.
    const SECONDS_BETWEEN_EPISODES: f64 = 0.4;
    const MOST_PINNED: usize = 5;

    pub(super) fn new(shown_runs: Memo<Vec<Arc<RunResult>>>, policies: RwSignal<Vec<Policy>>) -> Self {
        let (wanted, guest) = (RwSignal::new(None), RwSignal::new(None::<Arc<RunResult>>));
        let selection = Memo::new(move |_| {
            let (runs, guest) = (shown_runs.read(), guest.read());
            let chosen = wanted.get().and_then(|(id, episode)| {
                Some((runs.iter().chain(&*guest).find(|run| run.id == id)?, episode))
            });
            chosen
                .or_else(|| runs.first().map(|run| (run, run.worst_episode(None))))
                .map(|(run, episode)| Selection { run: run.clone(), episode })
        });
        let loaded = latest(move || {
            let selection = selection.get();
            let source = selection.as_ref().map(|selection| selection.run.source);
            let policy = policies.read_untracked().iter().find(|policy| Some(policy.id) == source).cloned();
            async move { Some(Replay::of(selection?, policy).await) }
        });
        let replay = Memo::new(move |_| loaded.get().filter(|_| selection.read().is_some()));
        let pinned = RwSignal::new(Vec::<Arc<Replay>>::new());
        Effect::new(move || {
            let runs = shown_runs.get();
            pinned.write().retain(|replay| runs.contains(&replay.selection.run));
            if guest.read_untracked().as_ref().is_some_and(|guest| {
                !policies.read_untracked().iter().any(|policy| policy.selected && policy.id == guest.source)
            }) {
                guest.set(None);
            }
        });
        let compared = Memo::new(move |_| {
            let mut replays = pinned.get();
            replays
                .extend(replay.get().and_then(Result::ok).filter(|current| !pinned.read().contains(current)));
            with_colours(replays)
        });
        let (step, resumed_step) = (RwSignal::new(0), StoredValue::new(0));
        Effect::new(move || {
            // An episode that was asked for earlier may arrive first.
            if let Some(Ok(replay)) = replay.get()
                && selection.read_untracked().as_ref() == Some(&replay.selection)
            {
                step.set(std::mem::take(&mut *resumed_step.write_value()).min(replay.trace.steps()));
            }
        });
        Self {
            wanted,
            guest,
            selection,
            replay,
            pinned,
            compared,
            step,
            playing: RwSignal::new(false),
            speed: RwSignal::new(1.0),
            endless: RwSignal::new(false),
            lag: StoredValue::new(0.0),
            resumed_step,
        }
    }

    /// Shows an episode, and plays it unless the user has asked their system for less motion.
    pub fn select(self, run: &RunResult, episode: u32) {
        let stillness = gloo::utils::window().match_media("(prefers-reduced-motion: reduce)").ok().flatten();
        self.wanted.set(Some((run.id, episode)));
        self.step.set(0);
        self.playing.set(self.playing.get_untracked() || !stillness.is_some_and(|query| query.matches()));
    }

    /// Goes back to a saved place, without playing.
    pub(super) fn resume(self, run: &RunResult, episode: u32, step: usize) {
        if run.evaluated().is_some() || run.saved().is_some() || (episode as usize) < run.table().len() {
            self.wanted.set(Some((run.id, episode)));
            self.resumed_step.set_value(step);
        }
    }

    /// Goes to a step of the episode with this seed or number, without playing.
    pub fn show(self, run: &Arc<RunResult>, number: u64, step: usize) -> Result<(), String> {
        let count = if run.job().is_some() { u32::MAX } else { run.table().len() as u32 };
        let episode = number.checked_sub(run.number(0)).filter(|episode| *episode < count.into());
        let episode = episode
            .ok_or_else(|| format!("{} has no such episode; its first is {}.", run.name, run.label(0)))?
            as u32;
        self.playing.set(false);
        let wanted = Selection { run: run.clone(), episode };
        let is_loaded = untrack(|| self.current()).is_some_and(|replay| replay.selection == wanted);
        if is_loaded {
            self.seek(step);
        }
        // If another was selected meanwhile, this one will be loaded again.
        let is_settled = is_loaded && self.selection.get_untracked() == Some(wanted);
        self.resume(run, episode, if is_settled { 0 } else { step });
        Ok(())
    }

    pub fn current(self) -> Option<Arc<Replay>> {
        self.replay.get()?.ok()
    }

    pub fn last_step(self) -> usize {
        self.compared.read().iter().map(|(replay, _)| replay.trace.steps()).max().unwrap_or(0)
    }

    pub fn is_pinned(self, replay: &Arc<Replay>) -> bool {
        self.pinned.read().contains(replay)
    }

    pub fn can_pin(self) -> bool {
        self.pinned.read().len() < Self::MOST_PINNED
    }

    pub(super) fn pin_alone(self, replay: Arc<Replay>) {
        self.pinned.set(vec![replay]);
    }

    pub fn toggle_pin(self, replay: &Arc<Replay>) {
        self.pinned.update(|pinned| match pinned.iter().position(|other| other == replay) {
            Some(position) => drop(pinned.remove(position)),
            None => pinned.push(replay.clone()),
        });
    }

    pub fn seek(self, step: usize) {
        self.playing.set(false);
        self.step.set(step.min(untrack(|| self.last_step())));
    }

    pub fn toggle(self) {
        if untrack(|| !self.playing.get() && !self.endless.get() && self.step.get() >= self.last_step()) {
            self.step.set(0);
        }
        self.playing.update(|playing| *playing = !*playing);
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
            self.step.set((step + due as usize).min(last));
        } else if step >= last && !self.endless.get_untracked() {
            self.playing.set(false);
        } else if step >= last && due * step_seconds >= Self::SECONDS_BETWEEN_EPISODES {
            self.lag.set_value(0.0);
            self.wanted.set(Some((run.id, run.episode_after(*episode))));
        }
    }
}

/// An episode has its source's colour, unless an earlier one has taken it.
fn with_colours(replays: Vec<Arc<Replay>>) -> Vec<(Arc<Replay>, usize)> {
    let own: Vec<_> = replays.iter().map(|replay| replay.selection.run.colour).collect();
    let mut spare = (0..).filter(|colour| !own.contains(colour));
    let colour = |(index, &colour): (usize, &usize)| {
        if own[..index].contains(&colour) { spare.next().unwrap_or(colour) } else { colour }
    };
    replays.into_iter().zip(own.iter().enumerate().map(colour)).collect()
}
