//! A policy in every state of a task whose transitions are known.

use episcope_core::examination::StateMaps;
use episcope_core::request::RunSettings;
use episcope_core::scoring::Protocol;
use episcope_core::setting::{Form, SettingValues};
use episcope_policy::Result;

use super::rows::Order;
use super::settings::Settings;
use super::{Examiner, bad_output};
use crate::Agent;
use crate::arrange::Arrangement;

impl Examiner {
    pub(super) fn solve(
        &mut self,
        agent: &Agent,
        answers: &SettingValues,
        run: &RunSettings,
    ) -> Result<StateMaps> {
        let without = |why: &str| {
            let notes = vec![format!("There are no exact values, since {why}.")];
            Ok(StateMaps { notes, ..StateMaps::default() })
        };
        let Some(states) = agent.env.states() else {
            return without("the observation hides part of the state");
        };
        let counts_steps = agent.setup.preprocessing.skip > 1
            || agent.arrangement.as_ref().is_some_and(Arrangement::has_time);
        if self.has_memory() || counts_steps || !agent.feeds.is_empty() {
            return without("its action depends on more than the state");
        }
        if agent.setup.scoring.protocol != Protocol::Plain {
            return without("it is scored on a goal");
        }
        if !agent.setup.scoring.disturbances.is_none() {
            return without("its episodes are disturbed");
        }
        let job = run.job(agent.env.horizon, &agent.setup);
        let observations: Vec<f32> = states.iter().flat_map(|state| state.observation.clone()).collect();
        let inputs = self.prepared(&observations);
        let outputs = self.actor.run(&inputs, Order::Apart)?;
        let mut policy = Vec::new();
        for output in outputs.chunks_exact(self.actor.width) {
            let chances = if job.stochastic {
                self.head.probabilities(&output[..self.head.width]).map_err(bad_output)
            } else {
                let actions = 0..agent.env.action_labels.len();
                self.greedy(output).map(|best| actions.map(|own| f64::from(own as f32 == best[0])).collect())
            };
            let Ok(chances) = chances else { return without("it gives no action in some state") };
            policy.push(chances);
        }
        let Some((exact, mut values)) = agent.env.solve(&states, &policy, &job) else {
            return without("states × steps exceed two million");
        };
        let settings = Settings::for_critic(self, &mut Form::new(answers));
        let estimates = self.estimates(&inputs, &outputs, Order::Apart, &settings)?;
        values.iter_mut().zip(estimates).for_each(|(state, estimate)| state.estimate = Some(estimate));
        Ok(StateMaps { exact: Some(exact), values, ..StateMaps::default() })
    }
}
