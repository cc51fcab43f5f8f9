//! The rollout loop: a batch of lanes, each taking the next episode as soon as its own ends.

mod study;

use std::rc::Rc;

use episcope_core::episode::{Channel, End, EpisodeTable, Trace};
use episcope_core::protocol::Progress;
use episcope_core::request::{Job, Probe, ProbeReply};
use episcope_envs::Environment;
use episcope_policy::head::{BadOutput, Draws};
use episcope_policy::model::Inference;
use episcope_policy::noise::Noise;
use episcope_policy::{Result, refusal};

use crate::Agent;

const STEPS_BETWEEN_REPORTS: u64 = 1 << 15;

#[derive(Clone, Default)]
struct Lane {
    episode: usize,
    seed: u64,
    step: u32,
    episode_noise: Vec<f32>,
}

pub struct Simulator {
    agent: Rc<Agent>,
    inference: Box<dyn Inference>,
    env: Box<dyn Environment>,
    lanes: Vec<Lane>,
    active: Vec<bool>,
    observations: Vec<f32>,
    outputs: Vec<f32>,
    actions: Vec<f32>,
}

impl Simulator {
    /// The number of lanes changes the speed, never a result.
    pub fn new(agent: Rc<Agent>, lanes: usize) -> Result<Self> {
        Ok(Self {
            inference: agent.inference(lanes)?,
            env: agent.env.lanes(lanes),
            lanes: vec![Lane::default(); lanes],
            active: vec![false; lanes],
            observations: vec![0.0; lanes * agent.env.observation_space.flat_len()],
            outputs: vec![0.0; lanes * agent.head.width],
            actions: vec![0.0; lanes * agent.head.bounds.len()],
            agent,
        })
    }

    /// `env` must have as many lanes.
    pub(crate) fn in_environment(self, env: Box<dyn Environment>) -> Self {
        Self { env, ..self }
    }

    pub fn run(&mut self, job: &Job, on_progress: &mut dyn FnMut(Progress)) -> Result<EpisodeTable> {
        self.play(job, on_progress, None)
    }

    /// Every step of the job's first episode.
    pub fn replay(&mut self, job: &Job) -> Result<Trace> {
        let mut trace = self.agent.env.empty_trace();
        let table = self.play(&job.part(0, 1), &mut drop, Some(&mut trace))?;
        Ok(Trace { total_return: table.returns[0], end: table.ends[0], ..trace })
    }

    /// `trace` records lane 0.
    fn play(
        &mut self,
        job: &Job,
        on_progress: &mut dyn FnMut(Progress),
        mut trace: Option<&mut Trace>,
    ) -> Result<EpisodeTable> {
        let (action_len, reward_len) = (self.agent.head.bounds.len(), self.agent.env.rewards.len());
        let mut table = EpisodeTable::blank(job.episodes as usize, reward_len);
        let mut waiting = 0..job.episodes as usize;
        let (mut rewards, mut terminated) =
            (vec![0.0; self.lanes.len() * reward_len], vec![false; self.lanes.len()]);
        let (mut progress, mut reported_steps) = (Progress::default(), 0);
        (0..self.lanes.len()).for_each(|lane| self.start(lane, waiting.next(), job));

        while progress.episodes < job.episodes {
            self.env.observe(&self.active, &mut self.observations);
            self.decide(job.stochastic)?;
            if let Some(trace) = &mut trace {
                append(&mut trace.states, self.env.state(0));
                append(&mut trace.actions, &self.actions);
            }
            self.actions.chunks_exact_mut(action_len).for_each(|action| self.agent.head.clip(action));
            self.env.step(&self.active, &self.actions, &mut rewards, &mut terminated);

            for (lane, reward) in rewards.chunks_exact(reward_len).enumerate() {
                if !self.active[lane] {
                    continue;
                }
                let Lane { episode, step, .. } = &mut self.lanes[lane];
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
                    table.ends[*episode] = if terminated[lane] { End::Terminated } else { End::Truncated };
                    progress.episodes += 1;
                    self.start(lane, waiting.next(), job);
                }
            }
            if let Some(trace) = &mut trace {
                append(&mut trace.rewards, &rewards);
            }
            if progress.steps - reported_steps >= STEPS_BETWEEN_REPORTS {
                reported_steps = progress.steps;
                on_progress(progress);
            }
        }
        if let Some(trace) = trace {
            append(&mut trace.states, self.env.state(0));
        }
        Ok(table)
    }

    /// Puts an episode in a lane, or leaves the lane idle.
    fn start(&mut self, lane: usize, episode: Option<usize>, job: &Job) {
        self.active[lane] = episode.is_some();
        let Some(episode) = episode else { return };
        let seed = job.first_seed + episode as u64;
        let episode_noise = if job.stochastic { self.agent.head.episode_noise(seed) } else { Vec::new() };
        self.lanes[lane] = Lane { episode, seed, step: 0, episode_noise };
        self.env.reset(lane, seed);
        self.inference.reset(lane);
    }

    /// From `observations` to unclipped `actions`.
    fn decide(&mut self, stochastic: bool) -> Result<()> {
        self.infer()?;
        for lane in 0..self.lanes.len() {
            if self.active[lane]
                && let Err(why) = self.act(lane, stochastic)
            {
                return Err(refusal!(
                    "{why} (seed {}, step {})",
                    self.lanes[lane].seed,
                    self.lanes[lane].step
                ));
            }
        }
        Ok(())
    }

    fn infer(&mut self) -> Result<()> {
        if let Some(normalizer) = &self.agent.normalizer {
            normalizer.apply(&mut self.observations);
        }
        self.inference.run(&self.active, &self.observations, &mut self.outputs)
    }

    #[inline(always)]
    fn act(&mut self, lane: usize, stochastic: bool) -> std::result::Result<(), BadOutput> {
        let (head, Lane { seed, step, episode_noise, .. }) = (&self.agent.head, &self.lanes[lane]);
        let draws = stochastic.then(|| Draws { noise: Noise::new(*seed, *step), episode: episode_noise });
        let action = &mut self.actions[lane * head.bounds.len()..][..head.bounds.len()];
        head.act(&self.outputs[lane * head.width..][..head.width], draws, action)
            .map_err(|why| if self.inference.is_unsolved(lane) { BadOutput::Unsolved } else { why })
    }

    pub fn probe(&mut self, probe: &Probe) -> Result<ProbeReply> {
        let (input_len, head) = (self.agent.env.observation_space.flat_len(), self.agent.head.clone());
        probe.validate(input_len).map_err(|why| refusal!("{why}"))?;
        let job = Job { first_seed: probe.seed, episodes: 1, horizon: 1, stochastic: probe.stochastic };
        let mut reply = ProbeReply::default();
        self.active.fill(false);
        for (index, observation) in probe.observations.iter().enumerate() {
            if index == 0 || !probe.sequential {
                self.start(0, Some(index), &job);
            }
            self.observations[..input_len].copy_from_slice(observation);
            self.decide(probe.stochastic)?;
            self.lanes[0].step += 1;
            head.clip(&mut self.actions);
            reply.outputs.push(self.outputs[..head.width].to_vec());
            reply.actions.push(self.actions[..head.bounds.len()].to_vec());
        }
        Ok(reply)
    }
}

fn append<T: Copy + Into<f64>>(channels: &mut [Channel], values: &[T]) {
    channels.iter_mut().zip(values).for_each(|(channel, value)| channel.values.push((*value).into()));
}
