//! What a critic expects at the start, where that can be set against the return that follows.

use std::rc::Rc;

use episcope_core::findings::Expectations;
use episcope_core::policy::{PolicyOptions, WITHOUT};
use episcope_core::setting::{Form, SettingValues};
use episcope_policy::Result;
use episcope_policy::critic::Reads;
use episcope_policy::normalizer::evidence::Learner;

use super::Examiner;
use super::rows::Order;
use super::settings::Settings;
use crate::{Agent, Loaded};

/// Any sign of `VecNormalize`, which usually scales the rewards too, or of a wrapper that may have.
fn may_have_scaled_rewards(loaded: &Loaded, agent: &Agent) -> bool {
    let last_steps = loaded.model.declared.last_steps.as_ref();
    agent.normalizer.is_some()
        || loaded.statistics.is_some()
        || loaded.training.normalizes_observations == Some(true)
        || last_steps.is_some_and(|last| last.learner != Learner::OffPolicy)
        || agent.setup.made_with.iter().any(|(name, _)| name == WITHOUT)
}

impl Examiner {
    /// Absent if the discount is a guess, or if the critic counts anything but this environment's rewards.
    pub fn expectations(
        loaded: &Rc<Loaded>,
        options: &PolicyOptions,
        seeds: &[u64],
    ) -> Result<Option<Expectations>> {
        let Some(discount) = loaded.model.declared.discount else { return Ok(None) };
        let mut examiner = Self::new(loaded, options)?;
        let Some(agent) = examiner.agent.clone() else { return Ok(None) };
        let is_plain =
            examiner.critic.as_ref().is_none_or(|own| !own.is_soft && own.reads != Reads::SomeAction);
        let has_one_task = agent.env.rewards.len() == 1 && agent.setup.scoring.goal.is_empty();
        let is_comparable = is_plain && has_one_task && !may_have_scaled_rewards(loaded, &agent);
        if !is_comparable || !examiner.has_estimate() || examiner.takes_pictures() || agent.env.is_remote() {
            return Ok(None);
        }
        let (mut lane, len) = (agent.env.lanes(1)?, examiner.observation_len());
        let mut observations = vec![0.0; seeds.len() * len];
        for (seed, row) in seeds.iter().zip(observations.chunks_exact_mut(len)) {
            lane.reset(0, *seed);
            lane.observe(&[true], row);
        }
        let settings = Settings::for_critic(&examiner, &mut Form::new(&SettingValues::default()));
        let inputs = examiner.prepared(&observations);
        let outputs = examiner.actor.run(&inputs, Order::Apart)?;
        let values = examiner.estimates(&inputs, &outputs, Order::Apart, &settings)?;
        Ok(Some(Expectations { discount, skip: agent.setup.preprocessing.skip, values }))
    }
}
