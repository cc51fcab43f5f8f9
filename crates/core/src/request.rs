//! What to run.

use serde::{Deserialize, Serialize};

use crate::choice;
use crate::policy::Setup;
use crate::problem::Problem;
use crate::protocol::GpuInfo;
use crate::setting::SettingValues;
use crate::text::grouped;

pub const DEFAULT_EPISODES: u32 = 1_000;
/// What the page starts with for a policy that sees pictures, whose episodes take a second or so each.
pub const DEFAULT_PIXEL_EPISODES: u32 = 8;
pub const MAX_EPISODES: u32 = 10_000_000;
pub const MAX_HORIZON: u32 = 1_000_000;
/// JavaScript numbers, and most JSON readers, are exact up to here.
pub const MAX_SEED: u64 = (1 << 53) - 1;

choice! {
    #[derive(Default)]
    BackendChoice {
        #[default]
        Auto = "auto", "Auto";
        Cpu = "cpu", "CPU";
        Gpu = "gpu", "GPU";
    }
}

choice! {
    Backend {
        Cpu = "cpu", "CPU";
        Gpu = "gpu", "GPU";
    }
}

impl BackendChoice {
    /// Whether it is worth looking for an adapter.
    pub fn may_use_gpu(self, setup: &Setup, job: &Job) -> bool {
        let suits = setup.gpu_obstacle.is_none() && job.suits_gpu(setup.multiplications_per_step);
        self == Self::Gpu || (self == Self::Auto && suits)
    }

    /// `gpu` is the adapter that was found, if [`Self::may_use_gpu`].
    pub fn resolve(self, setup: &Setup, gpu: Option<&GpuInfo>) -> Result<Backend, Problem> {
        match (self, &setup.gpu_obstacle, gpu) {
            (Self::Gpu, Some(obstacle), _) => {
                Err(format!("the GPU cannot run it, because {obstacle}; use the CPU backend").into())
            }
            (Self::Gpu, None, None) => Err("there is no WebGPU adapter here; use the CPU backend".into()),
            (Self::Gpu, None, Some(_)) | (Self::Auto, None, Some(GpuInfo { software: false, .. })) => {
                Ok(Backend::Gpu)
            }
            _ => Ok(Backend::Cpu),
        }
    }
}

/// What a short trial of both backends showed. Auto goes by it, once [`BackendChoice::resolve`] allows the GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BackendTest {
    /// Why the GPU is not to be trusted with this policy.
    pub fault: Option<String>,
    /// Of one worker.
    pub cpu_steps_per_second: f64,
    pub gpu_steps_per_second: f64,
}

impl BackendTest {
    pub fn failed(why: String) -> Self {
        Self { fault: Some(why), ..Self::default() }
    }

    /// With a warning if the GPU failed. The CPU is the reference, so it also takes a close race.
    pub fn verdict(&self, workers: usize) -> (Backend, Option<String>) {
        const MARGIN: f64 = 1.25;
        let is_faster = self.gpu_steps_per_second > MARGIN * self.cpu_steps_per_second * workers as f64;
        let warning = self
            .fault
            .as_ref()
            .map(|why| format!("The GPU failed its self-test, so the CPU ran this: {why}."));
        (if is_faster && warning.is_none() { Backend::Gpu } else { Backend::Cpu }, warning)
    }
}

/// Whether actions are sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Actions {
    Greedy,
    Sampled,
    /// As the environment's own evaluator does.
    #[default]
    Usual,
}

impl Actions {
    pub fn of(stochastic: Option<bool>) -> Self {
        stochastic.map_or(Self::Usual, |stochastic| if stochastic { Self::Sampled } else { Self::Greedy })
    }

    pub fn are_sampled(self, setup: &Setup) -> bool {
        self == Self::Sampled || (self == Self::Usual && setup.usually_sampled)
    }
}

/// The settings of a run, the same on the screen, in flags and in the page API.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSettings {
    /// Every policy runs on each of these. When empty, each runs on its own environment.
    pub env: Vec<String>,
    pub episodes: u32,
    /// Episode `i` is `reset(seed = seed + i)`.
    pub seed: u64,
    pub actions: Actions,
    /// The step limit, if not the environment's own.
    pub horizon: Option<u32>,
    pub backend: BackendChoice,
    /// Named as in [`crate::scoring::SCORING_FLAGS`].
    pub scoring: SettingValues,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self {
            env: Vec::new(),
            episodes: DEFAULT_EPISODES,
            seed: 0,
            actions: Actions::Usual,
            horizon: None,
            backend: BackendChoice::Auto,
            scoring: SettingValues::default(),
        }
    }
}

impl RunSettings {
    pub fn validate(&self) -> Result<(), Problem> {
        if !(1..=MAX_EPISODES).contains(&self.episodes) {
            return Err(format!(
                "The number of episodes must be from 1 to {}.",
                grouped(MAX_EPISODES.into())
            )
            .into());
        }
        if self.horizon.is_some_and(|horizon| !(1..=MAX_HORIZON).contains(&horizon)) {
            return Err(
                format!("The horizon must be from 1 to {} steps.", grouped(MAX_HORIZON.into())).into()
            );
        }
        if self.seed.saturating_add(u64::from(self.episodes) - 1) > MAX_SEED {
            return Err(format!("Seeds must be from 0 to {}.", grouped(MAX_SEED)).into());
        }
        Ok(())
    }

    /// The environments to ask of each policy; `None` stands for its own.
    pub fn environments(&self) -> Vec<Option<String>> {
        if self.env.is_empty() { vec![None] } else { self.env.iter().cloned().map(Some).collect() }
    }

    pub fn job(&self, env_horizon: u32, setup: &Setup) -> Job {
        Job {
            first_seed: self.seed,
            episodes: self.episodes,
            horizon: self.horizon.or(setup.scoring.horizon()).unwrap_or(env_horizon),
            stochastic: self.actions.are_sampled(setup) && setup.sampling.is_some(),
        }
    }
}

/// A range of episodes for one policy on one environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub first_seed: u64,
    pub episodes: u32,
    pub horizon: u32,
    pub stochastic: bool,
}

impl Job {
    pub fn part(&self, first_episode: u32, episodes: u32) -> Self {
        Self { first_seed: self.first_seed + u64::from(first_episode), episodes, ..*self }
    }

    /// Whether the job outweighs the time it takes to set up a GPU and compile a shader.
    fn suits_gpu(&self, multiplications_per_step: u64) -> bool {
        const FEWEST_EPISODES: u32 = 4_096;
        const FEWEST_MULTIPLICATIONS: f64 = 1e10;
        let steps = f64::from(self.episodes) * f64::from(self.horizon);
        self.episodes >= FEWEST_EPISODES && steps * multiplications_per_step as f64 >= FEWEST_MULTIPLICATIONS
    }
}

/// Hands out the episodes of a job in chunks, sized by how long the earlier ones took.
#[derive(Debug)]
pub struct Chunker {
    total: u32,
    next: u32,
    size: u32,
    workers: u32,
    /// A smaller chunk would leave lanes of the engine idle.
    lanes: u32,
}

impl Chunker {
    /// Long enough to hide messaging, and the idle lanes at the end of each chunk.
    const TARGET_SECONDS: f64 = 0.3;

    pub fn new(episodes: u32, most_workers: usize, lanes: usize) -> Self {
        let (lanes, most_workers) = (lanes as u32, most_workers as u32);
        Self {
            total: episodes,
            next: 0,
            size: lanes,
            workers: most_workers.min(episodes.div_ceil(lanes)).max(1),
            lanes,
        }
    }

    /// Those that the job can keep busy.
    pub fn workers(&self) -> usize {
        self.workers as usize
    }

    /// The first episode and the size of the next chunk.
    pub fn take(&mut self) -> Option<(u32, u32)> {
        let left = self.total - self.next;
        // Towards the end chunks shrink, so that the workers finish together.
        let fair_share = left.div_ceil(self.workers).next_multiple_of(self.lanes);
        let size = self.size.min(fair_share).min(left);
        self.next += size;
        (size > 0).then_some((self.next - size, size))
    }

    pub fn record(&mut self, episodes: u32, seconds: f64) {
        let growth = (Self::TARGET_SECONDS / seconds.max(1e-6)).min(8.0);
        let size = (f64::from(episodes) * growth).min(f64::from(MAX_EPISODES)) as u32;
        self.size = size.max(1).next_multiple_of(self.lanes);
    }
}

/// Observations to show to a policy, outside any episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// As the environment gives them, or as the network takes them if that is another length.
    pub observations: Vec<Vec<f32>>,
    /// The observations are consecutive steps of one episode, rather than first steps of separate ones.
    pub sequential: bool,
    pub stochastic: bool,
    pub seed: u64,
}

impl Probe {
    pub fn validate(&self, observation_len: usize) -> Result<(), Problem> {
        const MOST_OBSERVATIONS: usize = 100_000;
        if !(1..=MOST_OBSERVATIONS).contains(&self.observations.len()) || self.seed > MAX_SEED {
            return Err("a probe takes from 1 to 100,000 observations, and a seed below 2^53".into());
        }
        match self.observations.iter().find(|row| row.len() != observation_len) {
            Some(row) => {
                Err(format!("an observation has {} numbers, not {observation_len}", row.len()).into())
            }
            None => Ok(()),
        }
    }
}

/// For each observation of a [`Probe`], what the network gave and the action that the environment would get.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProbeReply {
    pub outputs: Vec<Vec<f32>>,
    pub actions: Vec<Vec<f32>>,
}

/// An episode played with given actions. There is one more observation and state than rewards.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Played {
    pub observations: Vec<Vec<f32>>,
    pub states: Vec<Vec<f64>>,
    pub rewards: Vec<f64>,
    /// Of each step, in a task that reports them.
    pub successes: Vec<bool>,
    pub terminated: bool,
    pub truncated: bool,
}
