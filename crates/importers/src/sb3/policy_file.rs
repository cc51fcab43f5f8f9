//! The `data` of a zip, made for a policy that was saved without one.

use episcope_containers::{Element, Value};
use episcope_core::space::Space;
use serde_json::{Value as Json, json};

use super::data::IS_PICTURE;
use super::dictionary;
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const USUAL_QUANTILES: usize = 200;

/// The standard class with these tensors.
fn standard_class(weights: &Weights) -> &'static str {
    let classes = [
        ("lstm_actor.", "sb3_contrib.common.recurrent.policies.RecurrentActorCriticPolicy"),
        ("value_net.", "stable_baselines3.common.policies.ActorCriticPolicy"),
        ("q_net.", "stable_baselines3.dqn.policies.DQNPolicy"),
        ("quantile_net.", "sb3_contrib.qrdqn.policies.QRDQNPolicy"),
        ("actor.log_std", "stable_baselines3.sac.policies.SACPolicy"),
        ("actor.mu.", "stable_baselines3.td3.policies.TD3Policy"),
    ];
    classes
        .iter()
        .find(|(sign, _)| weights.has_under(sign))
        .map_or("sb3_contrib.ars.policies.ARSPolicy", |(_, class)| class)
}

fn printed_class(class: &str) -> String {
    format!("<class '{class:.100}'>")
}

/// `settings` is a policy saved whole, or the arguments of its constructor.
pub fn data(settings: &Value, state_dict: &Value) -> Result<String> {
    let weights = Weights::new(state_dict, "the policy");
    let class = match settings.class_name() {
        Some(class) => format!("{class:.200}"),
        // Only MaskablePPO's policy has no such argument.
        None if weights.has_under("value_net.") && settings.get("use_sde").is_none() => {
            "sb3_contrib.common.maskable.policies.MaskableActorCriticPolicy".into()
        }
        None => standard_class(&weights).into(),
    };
    let holders =
        ["dist_kwargs", "actor_kwargs"].iter().filter_map(|name| settings.get(name)).chain([settings]);
    let mut arguments = json!({});
    for key in [
        "activation_fn",
        "features_extractor_class",
        "squash_output",
        "use_expln",
        "clip_mean",
        "normalize_images",
        "share_features_extractor",
    ] {
        let stated = holders.clone().find_map(|holder| holder.get(key)).or(settings.get(&format!("_{key}")));
        arguments[key] = match stated {
            None | Some(Value::None) => Json::Null,
            Some(Value::Bool(flag)) => json!(flag),
            Some(other) => {
                other.class_name().map_or(json!(other.as_f64()), |class| json!(printed_class(class)))
            }
        };
    }
    // An actor or Q-network holds its extractor itself, whatever the class's default is.
    let extractor = settings.get("_modules").unwrap_or(settings).get("features_extractor");
    if let Some(class) = extractor.and_then(Value::class_name) {
        arguments["features_extractor_class"] = json!(printed_class(class));
    }
    let space = |key: &str| space(settings.get(key).unwrap_or(&Value::None), key);
    let data = json!({
        "policy_class": { "__module__": class },
        "policy_kwargs": arguments,
        "observation_space": space("observation_space")?,
        "action_space": space("action_space")?,
    });
    Ok(data.to_string())
}

/// A pickled space, as `data` prints it.
fn space(pickled: &Value, key: &str) -> Result<Json> {
    let what = key.replace('_', " ");
    let class = pickled.class_name().ok_or_else(|| refusal!("its {what} cannot be read"))?;
    if !dictionary::starts_at_zero(pickled) {
        return Err(refusal!("its {what} does not start at 0; export the policy to ONNX"));
    }
    if class.ends_with(".Dict")
        && let Space::Dict(entries) = dictionary::read(&Json::Null, pickled)?
    {
        return Ok(dictionary::packed(&entries));
    }
    let array = |name: &str| pickled.get(name)?.as_array();
    let printed = |name: &str| {
        let values =
            array(name).filter(|array| array.count() <= dictionary::MOST_VALUES as u64)?.to_f32().ok()?;
        Some(format!("{values:?}").replace(',', ""))
    };
    let is_everywhere = |name: &str, level: f32| {
        let bounds = array(name).and_then(|array| array.to_f32().ok());
        bounds.is_some_and(|bounds| bounds.iter().all(|bound| *bound == level))
    };
    let count =
        pickled.get("n").and_then(Value::as_f64).or(dictionary::switches(pickled).map(|len| len as f64));
    Ok(json!({
        ":type:": printed_class(class),
        "n": count,
        "nvec": printed("nvec"),
        "low": printed("low"),
        "high": printed("high"),
        "_shape": array("low").map(|low| low.shape()),
        "dtype": array("low").map(|low| match low.element() {
            Element::U8 => "uint8",
            Element::F64 => "float64",
            _ => "float32",
        }),
        IS_PICTURE: is_everywhere("low", 0.0) && is_everywhere("high", 255.0),
    }))
}

/// What the tensors of a bare state dict show.
pub struct Bare {
    pub is_actor_critic: bool,
    /// Whether it is a gSDE actor-critic, whose tanh leaves no trace.
    pub may_squash: bool,
    class: &'static str,
    inputs: usize,
    outputs: usize,
    is_discrete: bool,
}

impl Bare {
    pub fn of(state_dict: &Value) -> Result<Self> {
        let weights = Weights::new(state_dict, "the policy");
        if weights.unused().any(|key| key.contains("features_extractor.")) {
            return Err(refusal!(
                "it has a feature extractor, which a state dict does not describe; open the model's zip, or export the policy to ONNX"
            ));
        }
        let size = |key: &str, axis: usize| {
            weights.shape(key)?.get(axis).copied().filter(|size| *size <= dictionary::MOST_VALUES)
        };
        let modules = |names: &[&str]| -> Vec<String> {
            names.iter().flat_map(|name| weights.layers(name).unwrap_or_default()).collect()
        };
        let path = modules(&[
            "mlp_extractor.shared_net",
            "mlp_extractor.policy_net",
            "action_net",
            "actor.latent_pi",
            "actor.mu",
            "q_net.q_net",
            "quantile_net.quantile_net",
        ]);
        let first =
            size("lstm_actor.weight_ih_l0", 1).or_else(|| size(&format!("{}.weight", path.first()?), 1));
        let last = path.last().and_then(|layer| size(&format!("{layer}.weight"), 0));
        let (inputs, outputs) = first
            .zip(last)
            .ok_or_else(|| refusal!("its layers are not a plain MLP's; export the policy to ONNX"))?;
        let quantiles = if weights.has_under("quantile_net.") { USUAL_QUANTILES } else { 1 };
        if !outputs.is_multiple_of(quantiles) {
            return Err(refusal!(
                "a state dict does not say how many quantiles each action has; open the model's zip"
            ));
        }
        Ok(Self {
            is_actor_critic: weights.has_under("value_net."),
            may_squash: weights.shape("log_std").is_some_and(|shape| shape.len() == 2),
            class: standard_class(&weights),
            inputs,
            outputs: outputs / quantiles,
            is_discrete: !weights.has_under("actor.") && weights.shape("log_std").is_none(),
        })
    }

    /// Its spaces have the right sizes, and stand in for those of the environment.
    pub fn data(&self, activation: &str, squashes: bool) -> String {
        let vector = |len: usize| json!({ ":type:": "<class 'Box'>", "low": "-1 ".repeat(len), "high": "1 ".repeat(len) });
        let choices = json!({ ":type:": "<class 'Discrete'>", "n": self.outputs });
        let data = json!({
            "policy_class": { "__module__": self.class },
            "policy_kwargs": { "activation_fn": printed_class(&format!("torch.nn.{activation}")), "squash_output": squashes },
            "observation_space": vector(self.inputs),
            "action_space": if self.is_discrete { choices } else { vector(self.outputs) },
        });
        data.to_string()
    }
}
