//! What the YAML of skrl's runner says about the models.

use episcope_core::choice::Choice;
use episcope_core::setting::SettingValues;
use yaml_rust2::Yaml;

use crate::checkpoint::agent_yaml;
use crate::checkpoint::contents::ACTIVATION;
use crate::checkpoint::trainer::{self, REWARD_SCALE};
use episcope_policy::{Result, refusal};

/// The policy's mixin in lower case, or [`Q_NETWORK`].
pub const CLASS: &str = "class";
pub const Q_NETWORK: &str = "q-network";
/// Names, parted by commas. The policy's are listed only if they differ.
pub const EACH_ACTIVATION: &str = "activations";
pub const CRITIC_ACTIVATIONS: &str = "critic-activations";
/// The output is this number times a tanh.
pub const TANH_FACTOR: &str = "tanh-factor";
pub const CLIPS_MEAN: &str = "clips-mean";
pub const IS_NORMALISED: &str = "normalised";
/// As in version 2, a state is something other than the observation.
pub const HAS_STATE: &str = "has-state";

const CLASSES: [&str; 5] = [
    "gaussianmixin",
    "multivariategaussianmixin",
    "deterministicmixin",
    "categoricalmixin",
    "multicategoricalmixin",
];

fn expression(value: &Yaml) -> String {
    value.as_str().unwrap_or_default().replace(' ', "").replace("Shape.", "")
}

/// A model's only network, if it is one of dense layers alone, with their widths.
fn network(model: &Yaml) -> Option<(&Yaml, Yaml)> {
    let [network] = &model["network"].as_vec()?[..] else { return None };
    let width = |layer: &Yaml| {
        let linear = &layer["linear"];
        [layer, linear, &linear[0], &linear["out_features"], &linear["features"]]
            .into_iter()
            .find_map(Yaml::as_i64)
    };
    let widths = network["layers"].as_vec()?.iter().map(|layer| width(layer).map(Yaml::Integer));
    Some((network, Yaml::Array(widths.collect::<Option<_>>()?)))
}

fn activations(network: &Yaml) -> Result<Vec<&'static str>> {
    let stated = &network["activations"];
    let names =
        stated.as_vec().filter(|names| !names.is_empty()).map_or(std::slice::from_ref(stated), Vec::as_slice);
    // skrl passes over the names that it does not know, so of those that are known here it ignores these.
    let name = |value: &Yaml| match value.as_str().unwrap_or_default().to_lowercase().as_str() {
        "gelu" | "silu" | "swish" | "mish" | "lrelu" | "leakyrelu" | "celu" | "crelu" => Ok("none"),
        other => Ok(trainer::named(other)?.name()),
    };
    names.iter().map(name).collect()
}

/// `ACTIONS` gives `None`, and `2 * tanh(ACTIONS)` gives 2.
fn tanh_factor(output: &str) -> Result<Option<f64>> {
    let factor = match output.split_once("tanh(ACTIONS)") {
        None if output == "ACTIONS" => return Ok(None),
        Some(("", "")) => Some(1.0),
        Some((before, "")) => before.strip_suffix('*').and_then(|factor| factor.parse().ok()),
        Some(("", after)) => after.strip_prefix('*').and_then(|factor| factor.parse().ok()),
        _ => None,
    };
    let factor = factor.filter(|factor: &f64| factor.is_finite());
    factor.map(Some).ok_or_else(|| {
        refusal!("its output, {output:.60}, cannot be computed here; export the policy to ONNX")
    })
}

pub fn read(settings: &Yaml, hidden: &[usize]) -> Result<Option<SettingValues>> {
    let (models, agent) = (&settings["models"], &settings["agent"]);
    let is_q_network = models["q_network"].is_hash();
    let model = &models[if is_q_network { "q_network" } else { "policy" }];
    let described = network(model).filter(|(_, widths)| agent_yaml::lists(widths, hidden) && agent.is_hash());
    let Some((own, _)) = described else { return Ok(None) };
    let has_state = !agent["observation_preprocessor"].is_badvalue();
    let is_observed = |input: &str| input == "OBSERVATIONS" || (input == "STATES" && !has_state);
    let input = expression(&own["input"]);
    if !is_observed(&input) {
        return Err(refusal!(
            "its input, {input:.60}, is not the plain observation; export the policy to ONNX"
        ));
    }
    let class = model["class"].as_str().unwrap_or_default().to_lowercase();
    if !CLASSES.contains(&&*class) || model["unnormalized_log_prob"].as_bool() == Some(false) {
        return Err(refusal!(
            "its {class:.40} cannot be run here with these settings; export the policy to ONNX"
        ));
    }

    let names = activations(own)?;
    let mut facts = SettingValues::default()
        .with(ACTIVATION, names[0])
        .with(CLASS, if is_q_network { Q_NETWORK } else { &class });
    facts.set(EACH_ACTIVATION, names.iter().any(|name| *name != names[0]).then(|| names.join(",")));
    facts.set(TANH_FACTOR, tanh_factor(&expression(&model["output"]))?.map(|factor| factor.to_string()));
    let is_clipped = model["clip_log_std"].as_bool() != Some(false);
    for (key, widest) in [("min_log_std", -1e3), ("max_log_std", 1e3)] {
        let limit = if is_clipped { agent_yaml::number(&model[key]) } else { Some(widest) };
        facts.set(key, limit.filter(|limit| limit.is_finite()).map(|limit| limit.to_string()));
    }
    let preprocessor = &agent[if has_state { "observation_preprocessor" } else { "state_preprocessor" }];
    let truths = [
        (HAS_STATE, has_state),
        (IS_NORMALISED, preprocessor.as_str().is_some_and(|name| name != "None")),
        (CLIPS_MEAN, model["clip_mean_actions"].as_bool() == Some(true)),
    ];
    truths.into_iter().for_each(|(fact, holds)| facts.set(fact, holds.then(|| "true".into())));
    facts.set(REWARD_SCALE, agent_yaml::positive(&agent["rewards_shaper_scale"]));

    let is_plain = |critic: &&Yaml| {
        let input = expression(&critic["network"][0]["input"]);
        let joined = input.strip_prefix("concatenate([").and_then(|rest| rest.strip_suffix(",ACTIONS])"));
        is_observed(joined.or(input.strip_suffix("_ACTIONS")).unwrap_or(&input))
            && expression(&critic["output"]) == "ONE"
    };
    let critic = ["value", "critic", "critic_1"].map(|role| &models[role]).into_iter().find(is_plain);
    let names = critic.and_then(network).and_then(|(own, _)| activations(own).ok());
    facts.set(CRITIC_ACTIVATIONS, names.map(|names| names.join(",")));
    Ok(Some(facts))
}
