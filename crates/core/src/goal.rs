//! Goal tasks: where an observation holds the goals, and how an episode approached its own.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::space::Space;

pub const OBSERVATION: &str = "observation";
pub const ACHIEVED: &str = "achieved_goal";
pub const DESIRED: &str = "desired_goal";

/// The places of a goal task's entries in the flat row of an observation.
#[derive(Clone, Debug, PartialEq)]
pub struct GoalLayout {
    pub observation: Range<usize>,
    pub achieved: Range<usize>,
    pub desired: Range<usize>,
}

impl GoalLayout {
    /// A goal task is one that observes a dictionary with the three entries, in any order and among any others.
    pub fn of(space: &Space) -> Option<Self> {
        let [observation, achieved, desired] = [OBSERVATION, ACHIEVED, DESIRED].map(|key| space.entry(key));
        Some(Self { observation: observation?, achieved: achieved?, desired: desired? })
            .filter(|layout| layout.achieved.len() == layout.desired.len())
    }

    /// Unbounded entries in Gymnasium's order: achieved goal, desired goal, observation.
    pub fn space(observation_len: usize, goal_len: usize) -> Space {
        let entries = [(ACHIEVED, goal_len), (DESIRED, goal_len), (OBSERVATION, observation_len)];
        Space::Dict(
            entries.map(|(key, len)| (key.into(), Space::symmetric(&vec![f32::INFINITY; len]))).into(),
        )
    }
}

/// A step's success from its `info`, where `score/success` overrides `is_success`.
pub fn reported_success(is_success: Option<f64>, score_success: Option<f64>) -> Option<bool> {
    score_success
        .filter(|value| !value.is_nan())
        .or(is_success)
        .filter(|value| !value.is_nan())
        .map(|value| value > 0.5)
}

/// The first episodes of a run keep their [`Approach`]; a plot could not show more.
pub const MOST_APPROACHES: usize = 2_000;
const MOST_DISTANCES: usize = 128;

/// An episode's goal, and its distance from it over time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Approach {
    /// The first three components at most, as they were at the end.
    pub goal: Vec<f32>,
    /// A long episode keeps only every `2^thinning`-th distance.
    pub thinning: u8,
    /// From the start state on.
    pub distances: Vec<f32>,
}

impl Approach {
    pub fn stride(&self) -> u32 {
        1 << self.thinning.min(31)
    }

    /// Takes the distance after each number of steps, in order from 0.
    pub fn record(&mut self, steps: u32, distance: f64) {
        if !steps.is_multiple_of(self.stride()) {
            return;
        }
        if self.distances.len() == MOST_DISTANCES {
            self.distances = self.distances.iter().copied().step_by(2).collect();
            self.thinning += 1;
        }
        self.distances.push(distance as f32);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_approach_keeps_evenly_spaced_distances() {
        let mut approach = Approach::default();
        (0..=1001).for_each(|steps| approach.record(steps, steps.into()));
        assert_eq!(approach.stride(), 8);
        assert!(approach.distances.iter().copied().eq((0..=1000).step_by(8).map(|steps| steps as f32)));
    }

    #[test]
    fn a_score_overrides_the_flag() {
        assert_eq!(reported_success(Some(1.0), Some(0.0)), Some(false));
        assert_eq!(reported_success(Some(1.0), None), Some(true));
        assert_eq!(reported_success(None, None), None);
    }
}
