//! The trials of a study. Unlike a scored episode, one that breaks down is a result and not an error.
//!
//! A small controller's step takes a few dozen nanoseconds, so each stage is one tight loop over the lanes.

use std::collections::VecDeque;

use episcope_core::episode::{End, Trace};
use episcope_core::noise::{Noise, Stream};
use episcope_core::request::Job;
use episcope_core::study::{Breakdown, Detail, Disturbance, EpisodeOutcome, Study, Varied};
use episcope_policy::head::BadOutput;
use episcope_policy::{Result, refusal};

use super::{Simulator, append};

struct Trial {
    disturbance: Disturbance,
    /// Actions that have been decided but have yet to arrive, one after another.
    queue: VecDeque<f32>,
    last_away: u32,
    breakdown: Option<Breakdown>,
    trace: Trace,
}

impl Simulator {
    /// Gives the outcomes in the order of `trials`.
    pub fn study(&mut self, study: &Study, trials: &[u32]) -> Result<Vec<EpisodeOutcome>> {
        let (count, reward_len) = (self.lanes.len(), self.agent.env.rewards.len());
        let varies = |varied: Varied| study.spans.iter().any(|span| span.varied == varied);
        let (mut outcomes, mut waiting) = (vec![None; trials.len()], trials.iter().copied().enumerate());
        let mut running: Vec<_> =
            (0..count).map(|lane| self.begin(lane, waiting.next(), study)).collect::<Result<_>>()?;
        let (mut rewards, mut terminated) = (vec![0.0; count * reward_len], vec![false; count]);
        let (mut moving, mut away, mut ended) = (vec![false; count], vec![false; count], Vec::new());

        // Under frame skip, a trial waits until the policy next acts.
        for held in (0..self.agent.setup.preprocessing.skip).cycle() {
            if !self.active.contains(&true) {
                break;
            }
            if held == 0 {
                self.env.observe(&self.active, &mut self.observations);
                if varies(Varied::Noise) {
                    self.add_noise(&running);
                }
                self.prepare();
                self.infer()?;
                moving.copy_from_slice(&self.active);
                self.choose(&mut running, &mut moving, &mut ended, study.job.stochastic)?;
            } else {
                self.actions.copy_from_slice(&self.chosen);
            }
            if varies(Varied::Delay) || study.detail == Detail::Steps {
                self.delay_and_record(&mut running, &moving);
            }
            for (component, &(low, high)) in self.bounds.iter().enumerate() {
                let column = self.actions[component..].iter_mut().step_by(self.bounds.len());
                column.for_each(|action| *action = action.clamp(low, high));
            }
            study.goal.mark_away(self.env.states(), &mut away);
            self.env.step(&moving, &self.actions, &mut rewards, &mut terminated);

            for (lane, (trial, own)) in running.iter_mut().zip(&mut self.lanes).enumerate() {
                if moving[lane] {
                    own.step += 1;
                    trial.trace.total_return += rewards[lane * reward_len];
                    trial.last_away = if away[lane] { own.step } else { trial.last_away };
                    if own.step >= study.job.horizon || (terminated[lane] && study.stops) {
                        ended.push(lane);
                    }
                }
            }
            if study.detail == Detail::Steps || !self.agent.feeds.is_empty() {
                for (lane, trial) in running.iter_mut().enumerate().filter(|(lane, _)| moving[*lane]) {
                    self.feed_reward(lane, rewards[lane * reward_len]);
                    append(&mut trial.trace.rewards, &rewards[lane * reward_len..]);
                    append(&mut trial.trace.states, self.env.state(lane));
                }
            }
            for lane in ended.drain(..) {
                let (position, steps, state) =
                    (self.lanes[lane].episode, self.lanes[lane].step, self.env.state(lane).to_vec());
                let done = std::mem::replace(&mut running[lane], self.begin(lane, waiting.next(), study)?);
                let end = if terminated[lane] && study.stops { End::Terminated } else { End::Truncated };
                let end = done.breakdown.map_or(Ok(end), Err);
                outcomes[position] = Some(study.outcome(done.trace, end, [steps, done.last_away], &state));
                moving[lane] = false;
            }
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    /// `next` is a position in the list of trials, and the trial there.
    fn begin(&mut self, lane: usize, next: Option<(usize, u32)>, study: &Study) -> Result<Trial> {
        let first_seed = next.map_or(0, |(_, trial)| study.seed(trial));
        self.start(lane, next.map(|_| 0), &Job { first_seed, ..study.job });
        let mut disturbance = Disturbance::default();
        if let Some((position, trial)) = next {
            if !self
                .env
                .vary(lane, &mut |state, parameters| disturbance = study.prepare(trial, state, parameters))
            {
                return Err(refusal!("its environment has nothing to vary"));
            }
            self.lanes[lane].episode = position;
        }
        let mut trace =
            if study.detail == Detail::Steps { self.agent.env.empty_trace() } else { Trace::blank() };
        append(&mut trace.states, self.env.state(lane));
        Ok(Trial { disturbance, queue: VecDeque::new(), last_away: 0, breakdown: None, trace })
    }

    fn add_noise(&mut self, running: &[Trial]) {
        let len = self.observations.len() / running.len();
        for (lane, trial) in running.iter().enumerate().filter(|(_, trial)| trial.disturbance.noise > 0.0) {
            let mut stream = Noise::of(Stream::Observation, self.lanes[lane].seed, self.lanes[lane].step);
            for (index, value) in self.observations[lane * len..][..len].iter_mut().enumerate() {
                let noise = trial.disturbance.noise * stream.normal();
                *value += if self.agent.env.hidden.contains(&index) { 0.0 } else { noise };
            }
        }
    }

    /// From `outputs` to `chosen` and `actions`. A trial that breaks down stops moving, and has ended.
    fn choose(
        &mut self,
        running: &mut [Trial],
        moving: &mut [bool],
        ended: &mut Vec<usize>,
        stochastic: bool,
    ) -> Result<()> {
        let (head, len) = (&self.agent.head, self.bounds.len());
        let is_plain = !stochastic
            && head.passes_outputs_on()
            && head.bounds.len() == len
            && self.agent.feeds.is_empty();
        let (is_done, count) = (is_plain && self.pass_outputs_on(moving), moving.len());
        for lane in 0..if is_done { 0 } else { count } {
            running[lane].breakdown = match moving[lane].then(|| self.act(lane, stochastic)) {
                None | Some(Ok(())) => continue,
                Some(Err(BadOutput::NotFinite)) => Some(Breakdown::Overflow),
                Some(Err(BadOutput::Unsolved)) => Some(Breakdown::Unsolved),
                Some(Err(why)) => {
                    return Err(refusal!(
                        "{why} (seed {}, step {})",
                        self.lanes[lane].seed,
                        self.lanes[lane].step
                    ));
                }
            };
            moving[lane] = false;
            ended.push(lane);
        }
        self.chosen.copy_from_slice(&self.actions);
        Ok(())
    }

    /// Tells whether all that matter are finite.
    fn pass_outputs_on(&mut self, moving: &[bool]) -> bool {
        let (width, len, mut are_finite) = (self.agent.head.width, self.bounds.len(), true);
        for component in 0..len {
            for (lane, is_moving) in moving.iter().enumerate() {
                let value = self.outputs[lane * width + component];
                self.actions[lane * len + component] = value;
                are_finite &= value.is_finite() | !is_moving;
            }
        }
        are_finite
    }

    fn delay_and_record(&mut self, running: &mut [Trial], moving: &[bool]) {
        let rows = running.iter_mut().zip(self.actions.chunks_exact_mut(self.bounds.len()));
        for ((trial, action), _) in rows.zip(moving).filter(|(_, is_moving)| **is_moving) {
            if trial.disturbance.delay > 0 {
                // Until the first action arrives there is no input; a discrete one has no such value, and starts at once.
                if trial.queue.is_empty() {
                    let idle = if self.agent.head.choices.is_some() { action[0] } else { 0.0 };
                    trial.queue.resize(trial.disturbance.delay as usize * action.len(), idle);
                }
                trial.queue.extend(action.iter());
                action.fill_with(|| trial.queue.pop_front().unwrap_or_default());
            }
            append(&mut trial.trace.actions, action);
        }
    }
}
