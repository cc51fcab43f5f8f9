//! The trials of a study. Unlike a scored episode, one that breaks down is a finding and not an error.

use std::collections::VecDeque;

use episcope_core::episode::{End, Trace};
use episcope_core::noise::{Noise, Stream};
use episcope_core::request::Job;
use episcope_core::study::{Breakdown, Detail, Disturbance, Fate, Study};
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
    /// Gives the fates in the order of `trials`.
    pub fn study(&mut self, study: &Study, trials: &[u32]) -> Result<Vec<Fate>> {
        if self.agent.setup.preprocessing.skip > 1 {
            return Err(refusal!(
                "a policy with a frame skip can be scored, but not studied from chosen states"
            ));
        }
        let (action_len, reward_len) = (self.agent.head.bounds.len(), self.agent.env.rewards.len());
        let (count, keeps_steps) = (self.lanes.len(), study.detail == Detail::Steps);
        let (mut fates, mut waiting) = (vec![None; trials.len()], trials.iter().copied().enumerate());
        let mut running: Vec<_> =
            (0..count).map(|lane| self.begin(lane, waiting.next(), study)).collect::<Result<_>>()?;
        let (mut rewards, mut terminated) = (vec![0.0; count * reward_len], vec![false; count]);
        let mut moving = self.active.clone();

        while self.active.contains(&true) {
            self.env.observe(&self.active, &mut self.observations);
            self.add_noise(&running);
            self.prepare();
            self.infer()?;
            for (lane, trial) in running.iter_mut().enumerate() {
                moving[lane] = self.active[lane] && self.choose(lane, trial, study)?;
            }
            self.env.step(&moving, &self.actions[..count * action_len], &mut rewards, &mut terminated);

            for (lane, (trial, reward)) in
                running.iter_mut().zip(rewards.chunks_exact(reward_len)).enumerate()
            {
                if moving[lane] {
                    self.lanes[lane].step += 1;
                    self.feed_reward(lane, reward[0]);
                    trial.trace.total_return += reward[0];
                    if keeps_steps {
                        append(&mut trial.trace.rewards, reward);
                        append(&mut trial.trace.states, self.env.state(lane));
                    }
                }
                let steps = self.lanes[lane].step;
                let end = match trial.breakdown {
                    _ if !self.active[lane] => continue,
                    Some(breakdown) => Err(breakdown),
                    None if terminated[lane] && study.stops => Ok(End::Terminated),
                    None if steps >= study.job.horizon => Ok(End::Truncated),
                    None => continue,
                };
                let (position, state) = (self.lanes[lane].episode, self.env.state(lane).to_vec());
                let done = std::mem::replace(trial, self.begin(lane, waiting.next(), study)?);
                fates[position] = Some(study.fate(done.trace, end, [steps, done.last_away], &state));
            }
        }
        Ok(fates.into_iter().flatten().collect())
    }

    /// `next` is a position in the list of trials, and the trial there.
    fn begin(&mut self, lane: usize, next: Option<(usize, u32)>, study: &Study) -> Result<Trial> {
        let first_seed = next.map_or(0, |(_, trial)| study.seed(trial));
        self.start(lane, next.map(|_| 0), &Job { first_seed, ..study.job });
        let mut disturbance = Disturbance::default();
        if let Some((position, trial)) = next {
            let (state, parameters) =
                self.env.adjust(lane).ok_or_else(|| refusal!("its environment is not analytic"))?;
            disturbance = study.prepare(trial, state, parameters);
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

    /// Leaves the action that the environment gets in `actions`. False if the trial has broken down.
    #[inline]
    fn choose(&mut self, lane: usize, trial: &mut Trial, study: &Study) -> Result<bool> {
        let step = self.lanes[lane].step;
        if study.goal.distance(self.env.state(lane)) > study.goal.tolerance {
            trial.last_away = step + 1;
        }
        match self.act(lane, study.job.stochastic) {
            Ok(()) => {}
            Err(BadOutput::NotFinite) => trial.breakdown = Some(Breakdown::Overflow),
            Err(BadOutput::Unsolved) => trial.breakdown = Some(Breakdown::Unsolved),
            Err(why) => return Err(refusal!("{why} (seed {}, step {step})", self.lanes[lane].seed)),
        }
        if trial.breakdown.is_some() {
            return Ok(false);
        }
        let head = &self.agent.head;
        let action = &mut self.actions[lane * head.bounds.len()..][..head.bounds.len()];
        if trial.disturbance.delay > 0 {
            // Until the first action arrives there is no input; a discrete one has no such value, and starts at once.
            if step == 0 {
                let idle = if head.choices.is_some() { action[0] } else { 0.0 };
                trial.queue.resize(trial.disturbance.delay as usize * action.len(), idle);
            }
            trial.queue.extend(action.iter());
            action.fill_with(|| trial.queue.pop_front().unwrap_or_default());
        }
        append(&mut trial.trace.actions, action);
        head.clip(action);
        Ok(true)
    }
}
