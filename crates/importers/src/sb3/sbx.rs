//! SBX's zips. Their policy is pickled within `data`, and has the layers of Stable-Baselines3's under Flax's names.

use episcope_containers::{Array, Value};
use episcope_core::choice::Choice;
use episcope_saved::packed::Tensor;

use super::data::Data;
use crate::checkpoint::chain::{flatten, jax_activation, jax_nonlinearity};
use episcope_policy::network::Activation;
use episcope_policy::{Result, refusal, weights};

const MOST_CRITICS: usize = 64;

type Arrays = Vec<(String, Array)>;

/// The policy's state dict as Stable-Baselines3 would name it. Its activation is put in `data`.
pub fn state_dict(data: &mut Data) -> Result<Value> {
    let policy = data
        .unpickled("policy")
        .ok_or_else(|| refusal!("it has no policy.pth, and no policy of SBX that can be read"))?;
    let actor = policy.get("actor").or(policy.get("qf")).unwrap_or(&Value::None);
    let class = data.policy_class();
    let is_other = ["crossq", "simba", "cnn"].iter().any(|kind| class.to_lowercase().contains(kind));
    let network = actor.class_name().unwrap_or_default();
    if is_other || !network.starts_with("sbx.") || network.contains("Simba") {
        let name = if is_other { class.as_str() } else { network }.rsplit('.').next().unwrap_or_default();
        return Err(refusal!(
            "its class, {name:.60}, is not one of SBX's plain MLPs; export the policy to ONNX"
        ));
    }
    data.set_activation(activation(actor)?);

    let mut tensors = Vec::new();
    let own = parameters(&policy, if policy.get("actor").is_some() { "actor_state" } else { "qf_state" })?;
    match network {
        _ if policy.get("vf_state").is_some() => {
            rename(&own, "mlp_extractor.policy_net", &["action_net"], &mut tensors)?;
            rename(
                &parameters(&policy, "vf_state")?,
                "mlp_extractor.value_net",
                &["value_net"],
                &mut tensors,
            )?;
        }
        _ if policy.get("actor").is_none() => rename(&own, "q_net.q_net", &[], &mut tensors)?,
        _ => {
            match network.starts_with("sbx.td3.") {
                true => rename(&own, "actor.mu", &[], &mut tensors)?,
                false => rename(&own, "actor.latent_pi", &["actor.mu", "actor.log_std"], &mut tensors)?,
            }
            for (index, critic) in critics(&policy)?.iter().enumerate() {
                rename(critic, &format!("critic.qf{index}"), &[], &mut tensors)?;
            }
        }
    }
    weights::state_dict(tensors)
}

/// By the name that [`Activation::from_torch`] takes. The first versions had no choice.
fn activation(actor: &Value) -> Result<&'static str> {
    let Some(function) = actor.get("activation_fn") else { return Ok("ReLU") };
    let stated = ["__name__", "function_name"].iter().find_map(|key| function.get(key)?.as_str());
    let name = match function {
        Value::Global(name) if ["jax.", "flax."].iter().any(|module| name.starts_with(module)) => {
            name.rsplit('.').next()
        }
        _ => stated,
    };
    match name.and_then(jax_nonlinearity) {
        Some(own) if jax_activation(own) == Activation::TanhGelu => Ok(Activation::TANH_GELU),
        Some(own) => Ok(own.label()),
        None => Err(refusal!(
            "its activation, {:.60}, is not read; export the policy to ONNX",
            name.unwrap_or("a function of its own")
        )),
    }
}

fn parameters(policy: &Value, state: &str) -> Result<Arrays> {
    let tree = policy.get(state).and_then(|state| state.get("params")).unwrap_or(&Value::None);
    let array = |(name, value): (String, Value)| {
        Some((name.strip_prefix("params/")?.into(), value.as_array()?.clone()))
    };
    Ok(flatten(tree)?.into_iter().filter_map(array).collect())
}

/// TQC has a state for each. The others stack theirs along a first axis, in one module.
fn critics(policy: &Value) -> Result<Vec<Arrays>> {
    if policy.get("qf1_state").is_some() {
        return ["qf1_state", "qf2_state"].iter().map(|state| parameters(policy, state)).collect();
    }
    let stacked = parameters(policy, "qf_state")?;
    let count = stacked
        .first()
        .and_then(|(_, array)| array.shape().first().copied())
        .filter(|count| *count <= MOST_CRITICS);
    let one = |index: usize| -> Result<Arrays> {
        let part = |(name, array): &(String, Array)| {
            Ok((name.split_once('/').unwrap_or_default().1.into(), array.select(0, index)?))
        };
        stacked.iter().map(part).collect()
    };
    (0..count.unwrap_or(0)).map(one).collect()
}

/// The last dense layers become `heads`, and the others members of `sequence`. Any other tensor is later refused by name.
fn rename(arrays: &Arrays, sequence: &str, heads: &[&str], tensors: &mut Vec<Tensor>) -> Result<()> {
    let dense =
        |name: &str| name.strip_prefix("Dense_")?.split_once('/')?.0.parse::<u16>().ok().map(usize::from);
    let layers = arrays.iter().filter_map(|(name, _)| dense(name)).max().map_or(0, |last| last + 1);
    for (name, array) in arrays {
        let (mut shape, mut values) = (array.shape().to_vec(), array.to_f32()?);
        let layer = dense(name).map(|index| match (index + heads.len()).checked_sub(layers) {
            Some(head) => heads[head].into(),
            None => format!("{sequence}.{}", 2 * index),
        });
        let name = match (layer, array.shape()) {
            (Some(layer), &[inputs, outputs]) => {
                values = (0..values.len())
                    .map(|index| values[index % inputs * outputs + index / inputs])
                    .collect();
                shape.reverse();
                format!("{layer}.weight")
            }
            (Some(layer), _) => format!("{layer}.bias"),
            (None, _) if name == "log_std" => name.clone(),
            (None, _) => format!("{sequence}.{name}"),
        };
        tensors.push(Tensor { name, shape: shape.into_iter().map(|size| size as u64).collect(), values });
    }
    Ok(())
}
