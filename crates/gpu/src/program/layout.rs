//! The `Episode` structure of `rollout.wgsl`, as words.

use episcope_core::disturbance::Disturbance;
use episcope_core::episode::End;
use episcope_envs::EnvSpec;
use episcope_policy::head::BadOutput;

use crate::GpuError;

/// The words before the arrays.
const HEADER: usize = 10;

/// The lengths of the arrays. WGSL has no empty ones.
pub(crate) struct Layout {
    /// The components of the return, and the discounted return.
    rewards: usize,
    state: usize,
    parameters: usize,
    memory: usize,
}

impl Layout {
    pub fn new(env: &EnvSpec, memory: usize) -> Self {
        let parameters = env.dynamics.as_ref().map_or(0, |dynamics| dynamics.parameters.len());
        Self {
            rewards: env.rewards.len() + 1,
            state: env.state.len(),
            parameters: parameters.max(1),
            memory: memory.max(1),
        }
    }

    pub fn len(&self) -> usize {
        HEADER + 2 * self.rewards + self.state + self.parameters + self.memory
    }

    pub fn write(
        &self,
        words: &mut Vec<u32>,
        seed: u64,
        disturbance: Disturbance,
        state: &[f64],
        parameters: &[f64],
    ) {
        let start = words.len();
        words.extend([
            seed as u32,
            (seed >> 32) as u32,
            0,
            0,
            0,
            disturbance.delay,
            disturbance.observation_noise.to_bits(),
            disturbance.action_noise.to_bits(),
            disturbance.push.to_bits(),
        ]);
        words.resize(start + HEADER + 2 * self.rewards, 0);
        words.extend(state.iter().chain(parameters).map(|&value| (value as f32).to_bits()));
        words.resize(start + self.len(), 0);
    }

    pub fn read<'a>(&'a self, words: &'a [u32]) -> impl Iterator<Item = Finished<'a>> {
        words.chunks_exact(self.len()).map(|words| Finished { layout: self, words })
    }
}

pub(crate) struct Finished<'a> {
    layout: &'a Layout,
    words: &'a [u32],
}

pub(super) fn unfinished() -> GpuError {
    GpuError::Device("the GPU left an episode unfinished".into())
}

impl Finished<'_> {
    fn number(&self, index: usize) -> f64 {
        f32::from_bits(self.words[HEADER + index]).into()
    }

    pub fn length(&self) -> u32 {
        self.words[2]
    }

    pub fn last_away(&self) -> u32 {
        self.words[4]
    }

    pub fn cause(&self) -> u8 {
        self.words[9] as u8
    }

    pub fn total(&self, component: usize) -> f64 {
        self.number(component) + self.number(self.layout.rewards + component)
    }

    pub fn discounted(&self) -> f64 {
        self.total(self.layout.rewards - 1)
    }

    pub fn state(&self) -> Vec<f64> {
        (0..self.layout.state).map(|index| self.number(2 * self.layout.rewards + index)).collect()
    }

    pub fn end(&self) -> Result<Result<End, BadOutput>, GpuError> {
        Ok(match self.words[3] {
            1 => Err(BadOutput::NotFinite),
            2 => Err(BadOutput::NoSuchAction),
            3 => Err(BadOutput::Negative),
            // The CPU has Newton's method to fall back on, so it has the last word.
            4 => return Err(GpuError::Device("the GPU's solver found no root of the implicit layer".into())),
            5 => Ok(End::Terminated),
            6 => Ok(End::Truncated),
            _ => return Err(unfinished()),
        })
    }

    /// An episode that gave no action is an error.
    pub fn scored_end(&self) -> Result<End, GpuError> {
        let seed = u64::from(self.words[0]) | u64::from(self.words[1]) << 32;
        self.end()?.map_err(|why| GpuError::Policy(format!("{why} (seed {seed}, step {})", self.length())))
    }
}
