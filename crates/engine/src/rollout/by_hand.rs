//! A policy that acts in an episode which someone else steps.

use episcope_core::request::Job;
use episcope_policy::Result;

use super::Simulator;

impl Simulator {
    /// With the policy's memory cleared, in the first lane.
    pub(crate) fn begun(mut self) -> Self {
        self.start(0, Some(0), &Job { first_seed: 0, episodes: 1, horizon: 1, stochastic: false });
        self
    }

    /// The greedy one.
    pub(crate) fn next_action(&mut self, observation: &[f32]) -> Result<&[f32]> {
        self.observations[..observation.len()].copy_from_slice(observation);
        self.prepare();
        self.decide(false)?;
        self.lanes[0].step += 1;
        Ok(&self.actions[..self.bounds.len()])
    }
}
