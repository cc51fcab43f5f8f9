//! Exact values beside the sampled ones, in tasks whose transitions are known.

use std::sync::Arc;

use episcope_core::exact::{Exact, WorseChoice};
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::request::RunSettings;
use episcope_core::statistics::Summary;
use episcope_core::text::{counted, decimals_for, fixed, grouped, percent};
use episcope_envs::EnvSpec;

use crate::trial::Runnable;
use crate::{Result, RunResult, Workspace, expect_reply};

/// The columns of [`exact_cells`].
pub const EXACT_COLUMNS: [&str; 7] = [
    "Sampled mean",
    "Exact mean",
    "Optimal mean",
    "Sampled success",
    "Exact success",
    "Optimal success",
    "Worse choices",
];
/// The columns of [`worse_cells`].
pub const WORSE_COLUMNS: [&str; 6] =
    ["State", "Chooses", "Better", "Loss a visit", "Visits", "Loss an episode"];

fn number(value: f64) -> String {
    fixed(value, decimals_for(value.abs().max(0.1), 4))
}

pub fn exact_cells(exact: &Exact, sampled: &Summary) -> Vec<String> {
    vec![
        number(sampled.mean),
        number(exact.expected_return),
        number(exact.optimal_return),
        sampled.success.map_or("–".into(), |success| percent(success.rate)),
        percent(exact.success_rate),
        percent(exact.optimal_success_rate),
        format!("{} of {}", grouped(exact.worse.len() as u64), counted(exact.state_count, "state")),
    ]
}

pub fn worse_cells(choice: &WorseChoice) -> Vec<String> {
    // A policy that samples may choose worse although its likeliest action is the best.
    let chosen = if choice.action == choice.better { "others too" } else { &choice.action };
    let small = |value: f64| if value > 0.0 && value < 0.0001 { "< 0.0001".into() } else { number(value) };
    let numbers = [choice.loss, choice.visits, choice.cost()].map(small);
    [choice.state.clone(), chosen.into(), choice.better.clone()].into_iter().chain(numbers).collect()
}

impl Workspace {
    pub(crate) async fn solve(
        &self,
        policy: &Runnable,
        env: &EnvSpec,
        settings: &RunSettings,
    ) -> Result<Option<Exact>> {
        if !env.is_tabular() {
            return Ok(None);
        }
        let request = |policy| EngineRequest::MapStates(policy, Default::default(), None, settings.clone());
        expect_reply!(self.ask(policy, request).await, EngineReply::StatesMapped(maps) => maps.exact)
    }

    /// The shown results that may have exact values.
    pub fn tabular_results(&self) -> Vec<Arc<RunResult>> {
        let mut results = self.shown_results();
        results.retain(|result| result.has_policy() && result.env().is_some_and(|env| env.is_tabular()));
        results
    }

    /// They are not stored, but worked out again from the policy and the trial.
    pub async fn exact_of(&self, result: &RunResult) -> Result<Option<Exact>> {
        match (result.evaluated(), &result.policy, result.env(), &result.trial) {
            (Some(evaluated), ..) => Ok(evaluated.evaluation.exact.clone()),
            (_, Some(policy), Some(env), Some(trial)) => self.solve(policy, env, &trial.settings).await,
            _ => Ok(None),
        }
    }
}
