//! The rollout loop. Each of its stages returns to the caller, so that an environment in another process can
//! be waited for between them.

use std::ops::Range;

use episcope_core::episode::{End, EpisodeTable, Trace};
use episcope_core::protocol::Progress;
use episcope_core::request::Job;
use episcope_policy::Result;
use episcope_policy::model::LANES;

use super::{Simulator, append};

const STEPS_BETWEEN_REPORTS: u64 = 1 << 15;
const PIXEL_STEPS_BETWEEN_REPORTS: u64 = 1 << 7;

/// A job in progress.
pub(super) struct Play {
    pub job: Job,
    pub table: EpisodeTable,
    pub progress: Progress,
    /// The episodes that have not started.
    pub waiting: Range<usize>,
    /// The lanes that are free for them.
    pub ended: Vec<usize>,
    /// The steps for which the actions have been held. Episodes start only when it is 0, so that under frame
    /// skip all lanes act together.
    pub held: u32,
    /// Of lane 0.
    trace: Option<Trace>,
    rewards: Vec<f64>,
    terminated: Vec<bool>,
}

impl Play {
    pub fn is_over(&self) -> bool {
        self.progress.episodes == self.job.episodes
    }

    pub fn into_trace(self) -> Trace {
        let (total_return, end) = (self.table.returns[0], self.table.ends[0]);
        Trace { total_return, end, ..self.trace.unwrap_or_else(Trace::blank) }
    }
}

impl Simulator {
    pub(super) fn play(
        &mut self,
        job: &Job,
        on_progress: &mut dyn FnMut(Progress),
        is_traced: bool,
    ) -> Result<Play> {
        crate::bridged::refuse(&self.agent.env)?;
        let report_every = self.steps_between_reports();
        let (mut play, mut reported_steps) = (self.new_play(job, is_traced), 0);
        while !play.is_over() {
            if play.held == 0 {
                self.refill(play.ended.len(), &mut play);
            }
            self.choose_actions(&mut play)?;
            self.advance(&mut play);
            if play.progress.steps - reported_steps >= report_every {
                reported_steps = play.progress.steps;
                on_progress(play.progress);
            }
        }
        Ok(play)
    }

    pub(super) fn steps_between_reports(&self) -> u64 {
        if self.agent.setup.lanes < LANES { PIXEL_STEPS_BETWEEN_REPORTS } else { STEPS_BETWEEN_REPORTS }
    }

    pub(super) fn new_play(&mut self, job: &Job, is_traced: bool) -> Play {
        let (lanes, reward_len) = (self.lanes.len(), self.agent.env.rewards.len());
        self.active.fill(false);
        self.disturber.clear();
        Play {
            job: *job,
            table: EpisodeTable::blank(job.episodes as usize, reward_len),
            progress: Progress::default(),
            waiting: 0..job.episodes as usize,
            ended: (0..lanes).collect(),
            held: 0,
            trace: is_traced.then(|| self.agent.env.empty_trace()),
            rewards: vec![0.0; lanes * reward_len],
            terminated: vec![false; lanes],
        }
    }

    /// Gives the next episodes to the first `count` free lanes.
    #[inline]
    pub(super) fn refill(&mut self, count: usize, play: &mut Play) {
        play.ended.drain(..count).for_each(|lane| self.start(lane, play.waiting.next(), &play.job));
    }

    /// Leaves in `actions` exactly what the environment is to take.
    #[inline]
    pub(super) fn choose_actions(&mut self, play: &mut Play) -> Result<()> {
        if play.held == 0 {
            self.env.observe(&self.active, &mut self.observations);
            self.disturber.add_observation_noise(&self.lanes, &self.active, &mut self.observations);
            self.prepare();
            self.decide(play.job.stochastic)?;
            self.env.decided(&self.actions);
            if let Some(recorder) = &mut self.recorder {
                recorder.after_decision(&*self.env, &self.active);
            }
            self.disturber.add_action_noise(&self.lanes, &self.active, &mut self.chosen, &mut self.actions);
        }
        let is_delayed = self.disturber.delay(&self.active, &self.chosen, &mut self.actions);
        if let Some(trace) = play.trace.as_mut().filter(|_| self.active[0]) {
            append(&mut trace.states, self.env.state(0));
            let taken = if is_delayed { &self.actions } else { &self.chosen };
            append(&mut trace.actions, taken);
        }
        if is_delayed {
            self.clip_actions();
        }
        Ok(())
    }

    /// Steps the environment, and scores the step.
    #[inline]
    pub(super) fn advance(&mut self, play: &mut Play) {
        let Play { job, table, progress, ended, held, trace, rewards, terminated, .. } = play;
        let trace = trace.as_mut().filter(|_| self.active[0]);
        self.disturber.push(&self.lanes, &self.active, &mut *self.env);
        self.env.step(&self.active, &self.actions, rewards, terminated);
        if let Some(recorder) = &mut self.recorder {
            recorder.after_step(&*self.env, &self.active, rewards, terminated);
        }

        for (lane, reward) in rewards.chunks_exact(self.agent.env.rewards.len()).enumerate() {
            if !self.active[lane] {
                continue;
            }
            self.feed_reward(lane, reward[0]);
            let super::Lane { episode, step, .. } = &mut self.lanes[lane];
            *step += 1;
            progress.steps += 1;
            table.returns[*episode] += reward[0];
            table
                .component_returns
                .iter_mut()
                .zip(&reward[1..])
                .for_each(|(sums, part)| sums[*episode] += part);
            if terminated[lane] || *step >= job.horizon {
                table.lengths[*episode] = *step;
                table.ends[*episode] = if terminated[lane] { self.env.end(lane) } else { End::Truncated };
                if table.ends[*episode] == End::Terminated {
                    table.set_cause(*episode, self.agent.env.terminations, self.env.cause(lane));
                }
                self.recorder.iter_mut().for_each(|recorder| recorder.finish(lane, table, *episode));
                for (name, value) in self.env.measures(lane) {
                    table.set_measure(*episode, name, value);
                }
                progress.episodes += 1;
                self.active[lane] = false;
                ended.push(lane);
            }
        }
        if let Some(trace) = trace {
            append(&mut trace.rewards, rewards);
            if !self.active[0] {
                append(&mut trace.states, self.env.state(0));
            }
        }
        *held = if *held + 1 < self.agent.setup.preprocessing.skip { *held + 1 } else { 0 };
    }
}
