//! The actor-critics of rl_games, with the run's YAML.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};
use yaml_rust2::Yaml;

use super::assembly::Assembly;
use super::contents::ACTIVATION;
use super::modules::Nonlinearity;
use super::trainer::{self, ACTION_LIMIT, REWARD_SCALE, Scaler, UNSTATED};
use super::{Checkpoint, Layout, agent_yaml};
use crate::sequence::{self, Sequence, with_each};
use episcope_policy::critic::{Critic, Reads};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Binary, Builder, Id, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const SCALER: Scaler = Scaler {
    mean: "running_mean",
    spread: "running_var",
    deviation: |variance| (variance + 1e-5).sqrt(),
    clip: 5.0,
};
const ACTOR: &str = "a2c_network.actor_mlp";
const CRITIC: &str = "a2c_network.critic_mlp";
const CRITICS: [&str; 3] = [CRITIC, "a2c_network.value.", "value_mean_std."];
const MODELS: [&str; 3] = ["continuous_a2c_logstd", "discrete_a2c", "multi_discrete_a2c"];
/// Facts of the settings.
const ENDS_IN_TANH: &str = "ends-in-tanh";
const IS_UNSCALED: &str = "unscaled";
const OBSERVATION_LIMIT: &str = "observation-limit";

pub(super) const LAYOUT: Layout =
    Layout { companions: agent_yaml::in_run_or_given, ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    let mut keys = root.get("model").into_iter().flat_map(Value::pairs).filter_map(|(key, _)| key.as_str());
    keys.any(|key| key.contains("a2c_network."))
}

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let mut tensors = trainer::tensors(root.get("model"), "");
    // Old versions kept the statistics beside the model, and the player still prefers those.
    for (key, module) in [("running_mean_std", "running_mean_std."), ("reward_mean_std", "value_mean_std.")] {
        tensors.retain(|(name, _)| root.get(key).is_none() || !name.starts_with(module));
        tensors.extend(trainer::tensors(root.get(key), module));
    }
    let state_dict = trainer::state_dict(tensors)?;
    let widths = sequence::widths(&Weights::new(&state_dict, "the checkpoint"), ACTOR);
    let mut facts = agent_yaml::facts(companions, &|settings| read_settings(settings, &widths))?;
    facts.set("frames", root.get("frame").and_then(Value::as_u64).map(|count| count.to_string()));
    Ok((facts, state_dict))
}

fn read_settings(settings: &Yaml, widths: &[usize]) -> Result<Option<SettingValues>> {
    let params =
        if settings["params"].is_hash() { &settings["params"] } else { &settings["train"]["params"] };
    let (mlp, config, wrapper) = (&params["network"]["mlp"], &params["config"], &params["env"]);
    let (Some(activation), Some(model)) = (mlp["activation"].as_str(), params["model"]["name"].as_str())
    else {
        return Ok(None);
    };
    if !agent_yaml::lists(&mlp["units"], widths) || !config.is_hash() {
        return Ok(None);
    }
    let unsupported = |setting: &str, value: &str| {
        refusal!("its {setting}, {value:.40}, cannot be run here; export the policy to ONNX")
    };
    if !MODELS.contains(&model) {
        return Err(unsupported("model", model));
    }
    let mut facts = SettingValues::default().with(ACTIVATION, trainer::named(activation)?.name());
    for setting in ["mu_activation", "sigma_activation"] {
        match (setting, params["network"]["space"]["continuous"][setting].as_str().unwrap_or("None")) {
            (_, "None") => {}
            ("mu_activation", "tanh") => facts.set(ENDS_IN_TANH, Some("true".into())),
            (_, other) => return Err(unsupported(setting, other)),
        }
    }
    facts.set(IS_UNSCALED, (config["clip_actions"].as_bool() == Some(false)).then(|| "true".into()));
    facts.set(REWARD_SCALE, agent_yaml::positive(&config["reward_shaper"]["scale_value"]));
    facts.set(ACTION_LIMIT, agent_yaml::positive(&wrapper["clip_actions"]));
    let observation_limit = agent_yaml::positive(&wrapper["clip_observations"]);
    facts.set(
        OBSERVATION_LIMIT,
        observation_limit.or(agent_yaml::positive(&settings["task"]["env"]["clipObservations"])),
    );
    facts.set("discount", agent_yaml::positive(&config["gamma"]));
    // The environment is named by its id, or among the arguments of a general maker.
    let (arguments, names) = (&config["env_config"], ["env_name", "name"]);
    let id = names.iter().find_map(|key| arguments[*key].as_str()).or(config["env_name"].as_str());
    let keys = arguments.as_hash().into_iter().flatten().filter_map(|(key, _)| key.as_str());
    trainer::state_env(&mut facts, id, &keys.filter(|key| !names.contains(key)).collect::<Vec<_>>());
    Ok(Some(facts))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the checkpoint"));
    let is_critics = |key: &str| CRITICS.iter().any(|owner| key.starts_with(owner));
    let is_known = |key: &str| match key.strip_prefix("a2c_network.") {
        Some(own) => {
            ["mu.", "sigma", "logits."].iter().any(|head| own.starts_with(head))
                || own
                    .strip_prefix("actor_mlp.")
                    .is_some_and(|rest| rest.starts_with(|letter: char| letter.is_ascii_digit()))
        }
        None => key.starts_with("running_mean_std.") && key.matches('.').count() == 1,
    };
    trainer::refuse(weights.unused().filter(|key| !is_known(key) && !is_critics(key)), "rl_games")?;
    let inputs = sequence::inputs(&weights, ACTOR)?;
    let activation = trainer::activation(facts, Nonlinearity::Elu, form);
    let layers = Sequence::of(activation.activation());

    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let mut declared = Declared {
        discount: facts.get("discount").and_then(|text| text.parse().ok()),
        ..Declared::default()
    };
    let input = limited_input(&mut assembly, checkpoint)?;
    trainer::declare_statistics(
        SCALER.take(&mut assembly.weights, "running_mean_std", inputs)?,
        form,
        &mut declared,
    );
    trainer::declare_env(facts, &mut declared);
    let features = layers.hidden(&mut assembly.builder, &mut assembly.weights, ACTOR, input)?;
    let output = match weights.has_under("a2c_network.logits.") {
        true => logits(&mut assembly, features, &mut declared)?,
        false => gaussian(&mut assembly, facts, features, form, &mut declared)?,
    };
    trainer::refuse(assembly.weights.unused().filter(|key| !is_critics(key)), "rl_games")?;
    assembly.critic = Some(Box::new(move |checkpoint| critic(checkpoint, &layers, inputs)));
    let widths = [sequence::widths(&weights, ACTOR), vec![assembly.builder.width(output)]];
    let mut model = assembly.finish(
        "rl_games".into(),
        trainer::architecture(inputs.to_string(), &widths, activation),
        declared,
    );
    model.info.step = facts.get("frames").and_then(|count| count.parse().ok());
    Ok(model)
}

/// Isaac's wrappers clip observations before they are normalised, which is to clip them to other limits after it.
fn limited_input(assembly: &mut Assembly, checkpoint: &Checkpoint) -> Result<Id> {
    let Some(limit) = trainer::number(&checkpoint.facts, OBSERVATION_LIMIT) else {
        return Ok(Builder::INPUT);
    };
    let inputs = assembly.builder.width(Builder::INPUT);
    let statistics = SCALER.take(
        &mut Weights::new(&checkpoint.state_dict, "the checkpoint"),
        "running_mean_std",
        inputs,
    )?;
    let limits = [(Binary::Max, -limit), (Binary::Min, limit)].map(|(operation, end)| {
        let mut ends = vec![end; inputs];
        statistics.iter().for_each(|statistics| statistics.apply(&mut ends));
        (operation, ends)
    });
    Ok(with_each(&mut assembly.builder, Builder::INPUT, limits.into()))
}

/// A multi-discrete action has a layer for each choice.
fn logits(assembly: &mut Assembly, features: Id, declared: &mut Declared) -> Result<Id> {
    let mut parts = Vec::new();
    while assembly.weights.has_under(&format!("a2c_network.logits.{}.weight", parts.len())) {
        parts.push(assembly.dense(&format!("a2c_network.logits.{}", parts.len()), features)?);
    }
    let logits = if parts.is_empty() {
        assembly.dense("a2c_network.logits", features)?
    } else {
        assembly.builder.concat(&parts)
    };
    assembly.expose("logits", logits, Ending::Unbounded);
    declared.head = Some(HeadKind::Logits);
    Ok(logits)
}

fn gaussian(
    assembly: &mut Assembly,
    facts: &SettingValues,
    features: Id,
    form: &mut Form,
    declared: &mut Declared,
) -> Result<Id> {
    let (is_stated, is_unscaled) = (facts.get(UNSTATED).is_none(), facts.get(IS_UNSCALED).is_some());
    let mut mean = assembly.dense("a2c_network.mu", features)?;
    let reason =
        if is_stated { "stated in its settings" } else { "assumed, as in nearly all settings of rl_games" };
    if trainer::ends_in_tanh(facts.get(ENDS_IN_TANH).is_some(), reason, form) {
        mean = assembly.builder.unary(Unary::Tanh, mean);
    }
    let log_std = match assembly.parameter("a2c_network.sigma")? {
        Some(fixed) => fixed,
        None => assembly.dense("a2c_network.sigma", features)?,
    };
    // Isaac Lab's wrapper shows the player bounds of its own.
    if let Some(limit) = trainer::number(facts, ACTION_LIMIT) {
        let scaled = assembly.builder.with_scalar(Binary::Mul, mean, if is_unscaled { 1.0 } else { limit });
        assembly.limited(scaled, limit, declared);
        return Ok(mean);
    }
    declared.head = Some(assembly.gaussian(mean, Some(("log_std", log_std)))?);
    declared.scaling = Some(if is_unscaled { Scaling::Clip } else { Scaling::Rescale });
    declared.doubts.extend((!is_stated).then(|| trainer::scaling_doubt(facts, "clip_actions")));
    Ok(mean)
}

fn critic(checkpoint: &Rc<Checkpoint>, layers: &Sequence, inputs: usize) -> Result<Critic> {
    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let input = limited_input(&mut assembly, checkpoint)?;
    let trunk = if assembly.weights.has_under(CRITIC) { CRITIC } else { ACTOR };
    let features = layers.hidden(&mut assembly.builder, &mut assembly.weights, trunk, input)?;
    let standard = assembly.dense("a2c_network.value", features)?;
    let statistics =
        SCALER.take(&mut assembly.weights, "value_mean_std", assembly.builder.width(standard))?;
    let value = trainer::denormalise(&mut assembly.builder, statistics.as_ref(), standard);
    let value = trainer::unscaled(&mut assembly, checkpoint, value);
    assembly.into_critic(&[("value", value)], Reads::Nothing, &CRITICS)
}
