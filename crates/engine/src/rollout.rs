//! A policy at work in an environment: a batch of lanes, each taking the next episode as soon as its own ends.

mod by_hand;
mod disturb;
mod metrics;
#[cfg(test)]
mod metrics_tests;
mod play;
mod remote;
mod search;
mod study;

use std::rc::Rc;

use episcope_core::episode::{Channel, EpisodeTable, Trace};
use episcope_core::noise::{Noise, Stream};
use episcope_core::protocol::Progress;
use episcope_core::request::{Job, Probe, ProbeReply};
use episcope_envs::Environment;
use episcope_policy::feed::Feedback;
use episcope_policy::head::{BadOutput, Draws};

use episcope_policy::model::Inference;
use episcope_policy::{Result, refusal};

use self::disturb::Disturber;
pub(crate) use self::disturb::add_pushes;
use self::metrics::MetricRecorder;
pub(crate) use self::remote::is_recorded;
pub use self::remote::{Interrupted, Link, Remote, fetch_observations};
use self::search::Point;
use crate::{Agent, InputPipeline};

#[derive(Clone, Default)]
struct Lane {
    episode: usize,
    seed: u64,
    step: u32,
    episode_noise: Vec<f32>,
    /// In a search, this and not the seed decides what is drawn.
    point: Option<Rc<Point>>,
}

impl Lane {
    /// For its present step.
    #[inline]
    fn noise(&self, stream: Stream) -> Noise<'_> {
        let normals = self.point.as_ref().map_or(&[][..], |point| point.normals(stream, self.step));
        Noise::of(stream, self.seed, self.step).guided(normals)
    }
}

pub struct Simulator {
    agent: Rc<Agent>,
    inference: Box<dyn Inference>,
    env: Box<dyn Environment>,
    lanes: Vec<Lane>,
    active: Vec<bool>,
    observations: Vec<f32>,
    /// Absent if observations reach the network as they are.
    pipeline: Option<InputPipeline>,
    recorder: Option<MetricRecorder>,
    disturber: Disturber,
    /// The episodes of a search, while it plays them.
    points: Vec<Rc<Point>>,
    outputs: Vec<f32>,
    /// In the policy's own terms.
    own_action: Vec<f32>,
    /// For the environment, before and after clipping.
    chosen: Vec<f32>,
    actions: Vec<f32>,
    bounds: Vec<(f32, f32)>,
}

impl Simulator {
    /// The number of lanes changes the speed, never a result.
    pub fn new(agent: Rc<Agent>, lanes: usize) -> Result<Self> {
        Ok(Self {
            env: agent.env.lanes(lanes)?,
            inference: agent.inference(lanes)?,
            lanes: vec![Lane::default(); lanes],
            active: vec![false; lanes],
            observations: vec![0.0; lanes * agent.env.observation_space.flat_len()],
            outputs: vec![0.0; lanes * agent.head.width],
            pipeline: (!agent.setup.preprocessing.keeps_observations() || agent.arrangement.is_some())
                .then(|| InputPipeline::new(&agent, lanes)),
            recorder: MetricRecorder::new(&agent, lanes),
            disturber: Disturber::new(&agent, lanes),
            points: Vec::new(),
            own_action: vec![0.0; agent.head.bounds.len()],
            chosen: vec![0.0; lanes * agent.env.actions.len()],
            actions: vec![0.0; lanes * agent.env.actions.len()],
            bounds: agent.env.action_space.bounds(),
            agent,
        })
    }

    /// With the number of lanes that suits the agent.
    pub fn of(agent: Rc<Agent>) -> Result<Self> {
        Self::new(agent.clone(), agent.setup.lanes)
    }

    /// `env` must have as many lanes.
    pub(crate) fn in_environment(self, env: Box<dyn Environment>) -> Self {
        Self { env, ..self }
    }

    pub fn run(&mut self, job: &Job, on_progress: &mut dyn FnMut(Progress)) -> Result<EpisodeTable> {
        Ok(self.play(job, on_progress, false)?.table)
    }

    /// Every step of the job's first episode.
    pub fn replay(&mut self, job: &Job) -> Result<Trace> {
        Ok(self.play(&job.part(0, 1), &mut drop, true)?.into_trace())
    }

    /// Puts an episode in a lane, or leaves the lane idle.
    fn start(&mut self, lane: usize, episode: Option<usize>, job: &Job) {
        self.active[lane] = episode.is_some();
        let Some(episode) = episode else { return };
        let point = self.points.get(episode).cloned();
        let seed = point.as_ref().map_or(job.first_seed + episode as u64, |point| point.seed);
        let episode_noise = if job.stochastic { self.agent.head.episode_noise(seed) } else { Vec::new() };
        self.lanes[lane] = Lane { episode, seed, step: 0, episode_noise, point };
        self.reset_env(lane);
        self.inference.reset(lane);
        self.recorder.iter_mut().for_each(|recorder| recorder.start(lane));
    }

    /// From the inputs to `chosen` and `actions`.
    fn decide(&mut self, stochastic: bool) -> Result<()> {
        self.infer()?;
        let is_plain = !stochastic && self.agent.feeds.is_empty() && self.bounds.len() == 1;
        if is_plain && self.agent.head.choose_best(&self.outputs, &mut self.actions) {
            self.chosen.copy_from_slice(&self.actions);
            return Ok(());
        }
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
        self.chosen.copy_from_slice(&self.actions);
        self.clip_actions();
        Ok(())
    }

    #[inline]
    fn clip_actions(&mut self) {
        for (action, (low, high)) in self.actions.iter_mut().zip(self.bounds.iter().cycle()) {
            *action = action.clamp(*low, *high);
        }
    }

    fn infer(&mut self) -> Result<()> {
        let inputs = self.pipeline.as_mut().map_or(&self.observations[..], InputPipeline::inputs);
        self.inference.run(&self.active, inputs, &mut self.outputs)
    }

    #[inline(always)]
    fn act(&mut self, lane: usize, stochastic: bool) -> std::result::Result<(), BadOutput> {
        let (head, own) = (&self.agent.head, &self.lanes[lane]);
        let draws = (stochastic || head.always_draws()).then(|| Draws {
            noise: own.noise(Stream::Action),
            episode: &own.episode_noise,
            is_greedy: !stochastic,
        });
        head.act(&self.outputs[lane * head.width..][..head.width], draws, &mut self.own_action)
            .map_err(|why| if self.inference.is_unsolved(lane) { BadOutput::Unsolved } else { why })?;
        self.agent
            .act_on_env(&self.own_action, &mut self.actions[lane * self.bounds.len()..][..self.bounds.len()]);
        for (place, feedback) in &self.agent.feeds {
            self.inference.feed(lane, *place, feedback.of_action(&self.own_action).unwrap_or(0.0));
        }
        Ok(())
    }

    #[inline(always)]
    fn feed_reward(&mut self, lane: usize, reward: f64) {
        for (place, _) in self.agent.feeds.iter().filter(|(_, feedback)| *feedback == Feedback::Reward) {
            self.inference.feed(lane, *place, reward as f32);
        }
    }

    /// From `observations` to the network's inputs.
    fn prepare(&mut self) {
        let Some(pipeline) = &mut self.pipeline else {
            return self
                .agent
                .normalizer
                .iter()
                .for_each(|normalizer| normalizer.apply(&mut self.observations));
        };
        let rows = self.observations.chunks_exact(self.observations.len() / self.lanes.len());
        for (lane, observation) in rows.enumerate().filter(|(lane, _)| self.active[*lane]) {
            pipeline.push(lane, observation, self.lanes[lane].step == 0);
        }
    }

    /// For every observation of a space of choices, with the last choice counting fastest.
    pub(crate) fn list_outputs(&mut self) -> Result<Vec<f32>> {
        let (options, mut listed) = (self.agent.env.observation_space.options().to_vec(), Vec::new());
        let (count, lanes) = (options.iter().product(), self.lanes.len());
        for first in (0..count).step_by(lanes) {
            for (lane, observation) in self.observations.chunks_exact_mut(options.len()).enumerate() {
                let mut rest = first + lane;
                self.active[lane] = rest < count;
                for (value, choices) in observation.iter_mut().zip(&options).rev() {
                    (*value, rest) = ((rest % choices) as f32, rest / choices);
                }
            }
            self.prepare();
            self.infer()?;
            listed.extend(&self.outputs[..lanes.min(count - first) * self.agent.head.width]);
        }
        Ok(listed)
    }

    pub fn probe(&mut self, probe: &Probe) -> Result<ProbeReply> {
        let observation_len = self.agent.env.observation_space.flat_len();
        let is_prepared =
            |row: &Vec<f32>| row.len() != observation_len && row.len() == self.agent.input_len();
        let is_prepared = probe.observations.first().is_some_and(is_prepared);
        let input_len = if is_prepared { self.agent.input_len() } else { observation_len };
        probe.validate(input_len).map_err(|why| refusal!("{why}"))?;
        let job = Job { first_seed: probe.seed, episodes: 1, horizon: 1, stochastic: probe.stochastic };
        let mut reply = ProbeReply::default();
        self.active.fill(false);
        for (index, observation) in probe.observations.iter().enumerate() {
            if index == 0 || !probe.sequential {
                self.start(0, Some(index), &job);
            }
            if let Some(pipeline) = self.pipeline.as_mut().filter(|_| is_prepared) {
                pipeline.set(0, observation);
            } else {
                self.observations[..input_len].copy_from_slice(observation);
                self.prepare();
            }
            self.decide(probe.stochastic)?;
            self.lanes[0].step += 1;

            reply.outputs.push(self.outputs[..self.agent.head.width].to_vec());
            reply.actions.push(self.actions[..self.bounds.len()].to_vec());
        }
        Ok(reply)
    }
}

fn append<T: Copy + Into<f64>>(channels: &mut [Channel], values: &[T]) {
    channels.iter_mut().zip(values).for_each(|(channel, value)| channel.values.push((*value).into()));
}
