//! What a policy is worth in a task whose transitions are known, without sampling.

use serde::{Deserialize, Serialize};

/// Undiscounted, and under a run's step limit and way of choosing actions. Fields may be added, never renamed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exact {
    pub env: String,
    pub horizon: u32,
    pub stochastic: bool,
    pub expected_return: f64,
    pub success_rate: f64,
    /// Of the policy with the highest expected return, which may act on the steps that are left.
    pub optimal_return: f64,
    pub optimal_success_rate: f64,
    /// The states that any policy can act in.
    pub state_count: usize,
    /// The costliest first.
    pub worse: Vec<WorseChoice>,
}

/// A state in which one action would do better than the policy, if optimal play followed both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorseChoice {
    /// In words.
    pub state: String,
    pub observation: Vec<f32>,
    /// The greedy one.
    pub action: String,
    pub better: String,
    /// The return that is lost at each visit.
    pub loss: f64,
    /// In an episode, on average.
    pub visits: f64,
}

impl WorseChoice {
    /// The return that is lost in an episode, on average.
    pub fn cost(&self) -> f64 {
        self.loss * self.visits
    }
}

/// A policy in one state. Returns are those of an episode that starts there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StateValue {
    pub observation: Vec<f32>,
    pub greedy: usize,
    /// The action that would do better, if any.
    pub better: Option<usize>,
    /// The policy's own: its highest Q-value, or its critic's value.
    pub estimate: Option<f64>,
    pub expected_return: f64,
    pub optimal_return: f64,
}
