//! The trials of a study. Unlike a scored episode, one that breaks down is a result and not an error.
//!
//! A small controller's step takes a few dozen nanoseconds, so each stage is one tight loop over the lanes.

use episcope_core::episode::{End, Trace};
use episcope_core::request::Job;
use episcope_core::study::{Breakdown, Detail, EpisodeOutcome, Study};
use episcope_policy::head::BadOutput;
use episcope_policy::{Result, refusal};

use super::{Simulator, append};

struct Trial {
    last_away: u32,
    breakdown: Option<Breakdown>,
    trace: Trace,
}

impl Simulator {
    /// Gives the outcomes in the order of `trials`.
    pub fn study(&mut self, study: &Study, trials: &[u32]) -> Result<Vec<EpisodeOutcome>> {
        let (count, reward_len) = (self.lanes.len(), self.agent.env.rewards.len());
        self.disturber.clear();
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
                self.disturber.add_observation_noise(&self.lanes, &self.active, &mut self.observations);
                self.prepare();
                self.infer()?;
                moving.copy_from_slice(&self.active);
                self.choose(&mut running, &mut moving, &mut ended, study.job.stochastic)?;
                self.env.decided(&self.actions);
                self.disturber.add_action_noise(&self.lanes, &moving, &mut self.chosen, &mut self.actions);
            } else {
                self.actions.copy_from_slice(&self.chosen);
            }
            self.disturber.delay(&moving, &self.chosen, &mut self.actions);
            if study.detail == Detail::Steps {
                for (lane, trial) in running.iter_mut().enumerate().filter(|(lane, _)| moving[*lane]) {
                    append(&mut trial.trace.actions, &self.actions[lane * self.bounds.len()..]);
                }
            }
            for (component, &(low, high)) in self.bounds.iter().enumerate() {
                let column = self.actions[component..].iter_mut().step_by(self.bounds.len());
                column.for_each(|action| *action = action.clamp(low, high));
            }
            study.goal.mark_away(self.env.states(), &mut away);
            self.disturber.push(&self.lanes, &moving, &mut *self.env);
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
        if let Some((position, trial)) = next {
            let usual = &self.agent.setup.scoring.disturbances;
            let mut disturbance = usual.each_step;
            let mut change = |state: &mut [f64], parameters: &mut [f64]| {
                usual.draw_parameters(first_seed, &[], parameters);
                disturbance = study.prepare(trial, disturbance, state, parameters);
            };
            if !self.env.vary(lane, &mut change) {
                return Err(refusal!("its environment has nothing to vary"));
            }
            self.disturber.start(lane, disturbance);
            self.lanes[lane].episode = position;
        }
        let mut trace =
            if study.detail == Detail::Steps { self.agent.env.empty_trace() } else { Trace::blank() };
        append(&mut trace.states, self.env.state(lane));
        Ok(Trial { last_away: 0, breakdown: None, trace })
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
}
