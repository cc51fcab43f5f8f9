//! What a Stable-Baselines3 zip says of the training that it came from.

use std::collections::HashMap;

use episcope_containers::unpack::Entry;
use episcope_core::policy::{PolicyFiles, PolicyFormat};
use serde_json::Value;

use super::settings::Settings;
use crate::sb3;

/// Of the attributes, those that a user chooses. The rest change as training goes on.
const HYPERPARAMETERS: &str = "seed learning_rate gamma n_envs n_steps batch_size n_epochs gae_lambda clip_range \
    clip_range_vf ent_coef vf_coef max_grad_norm normalize_advantage target_kl use_sde sde_sample_freq buffer_size \
    learning_starts tau gradient_steps target_update_interval target_entropy policy_delay target_policy_noise \
    target_noise_clip exploration_fraction exploration_initial_eps exploration_final_eps top_quantiles_to_drop_per_net \
    cg_max_steps cg_damping n_critic_updates n_delta n_top delta_std";

pub(super) struct Training {
    pub settings: Settings,
    /// When `learn` was called, which tells one training from any other.
    pub started: Option<String>,
    pub steps: Option<u64>,
}

pub(super) fn of_each(entries: &[Entry], policies: &[PolicyFiles]) -> Vec<Option<Training>> {
    let contents: HashMap<_, _> = entries.iter().map(|entry| (&entry.file.path, &entry.file.data)).collect();
    let training = |policy: &PolicyFiles| {
        let data = contents.get(&policy.model).filter(|_| policy.format == PolicyFormat::Sb3Zip)?;
        let attributes = sb3::attributes_of(data);
        data.release();
        attributes.map(|(algorithm, attributes)| Training::of(algorithm, &attributes))
    };
    policies.iter().map(training).collect()
}

impl Training {
    fn of(algorithm: &str, attributes: &Value) -> Self {
        let mut settings = Settings::default();
        settings.add("algorithm", &algorithm.replace(' ', "-").into());
        for name in HYPERPARAMETERS.split(' ') {
            match attributes.get(name) {
                // A schedule is code, but a constant one prints its value.
                Some(Value::Object(schedule)) => {
                    let printed = schedule.get("value_schedule").and_then(Value::as_str).unwrap_or_default();
                    let constant =
                        printed.strip_prefix("ConstantSchedule(val=").and_then(|rest| rest.strip_suffix(')'));
                    let value = constant.or((name == "learning_rate").then_some("schedule"));
                    value.into_iter().for_each(|value| settings.add(name, &value.into()));
                }
                Some(value) => settings.add(name, value),
                None => {}
            }
        }
        // An object's address differs between any two runs.
        let arguments = attributes["policy_kwargs"].as_object().into_iter().flatten();
        for (name, value) in
            arguments.filter(|(name, value)| !name.starts_with(':') && !value.to_string().contains(" at 0x"))
        {
            settings.add(&format!("policy.{name}"), value);
        }
        settings.add("observation_shape", &attributes["observation_space"]["_shape"]);
        Self {
            settings,
            started: attributes["start_time"].as_number().map(ToString::to_string),
            steps: attributes["num_timesteps"].as_u64(),
        }
    }
}
