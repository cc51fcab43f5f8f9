//! Brax's agents: statistics, a policy and perhaps a value network, in a pickle or an Orbax folder.

mod ocdbt;
mod orbax;

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_containers::{Value, json, pickle};
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, NORMALIZE, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::file_name;
use serde_json::Value as Json;

use super::assembly::Assembly;
use super::chain::{self, Chain};
use super::flax::dense;
use super::layout::mentions;
use super::modules::Nonlinearity;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use crate::importer::Candidate;
use episcope_policy::critic::Critic;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};
use episcope_policy::normalizer::Normalizer;
use episcope_policy::{Result, refusal};

const MANIFEST: &str = "manifest.ocdbt";
const LARGEST_CONFIG_BYTES: usize = 1 << 20;
/// The arguments of the network's factory that are kept as facts.
const ARGUMENTS: [&str; 3] = ["activation", "noise_std_type", "mean_clip_scale"];
/// A fact, which is there if the configuration was.
const NORMALISES: &str = "normalize_observations";

pub(super) const LAYOUT: Layout = Layout { owns, companions, ..Layout::single(|_| false) };

fn owns(file: &Candidate) -> bool {
    file.name == MANIFEST
        || (file.kind == Some(Kind::Pickle) && mentions(file, 256, &["RunningStatisticsState"]))
}

fn companions(model: &str, tree: &Tree) -> Vec<String> {
    let starts = ["d/", "ocdbt.process_", "array_metadatas/", "_", "commit_success", "config.json"];
    let is_orbax = file_name(model) == MANIFEST;
    let own = tree.given_below(model, &|rest| is_orbax && starts.iter().any(|start| rest.starts_with(start)));
    let configs =
        ["ppo_network_config.json", "sac_network_config.json"].map(|name| tree.find(model, 0, name));
    own.into_iter().chain(configs.into_iter().flatten()).collect()
}

pub fn extract(file: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let Value::Bytes(file) = file else { return Err(refusal!("this is no checkpoint of Brax")) };
    let all = if file.head(1)? == [0x80] {
        chain::flatten(&pickle::load(file)?)?
    } else {
        orbax::arrays(file, companions)?
    };
    let config = match companions.iter().rfind(|file| file.path.ends_with("config.json")) {
        Some(file) => json::parse(&String::from_utf8_lossy(&file.data.head(LARGEST_CONFIG_BYTES)?))
            .map_err(|why| refusal!("{}: {why}", file_name(&file.path)))?,
        None => Json::Null,
    };
    let (arguments, mut facts) = (&config["network_factory_kwargs"], SettingValues::default());
    facts.set(NORMALISES, config[NORMALISES].as_bool().map(|flag| flag.to_string()));
    for name in ARGUMENTS {
        // Old versions print a function with its address.
        let word = arguments[name].as_str().filter(|word| word.len() < 20 && !word.contains([' ', '/']));
        facts.set(name, word.map(Into::into).or(arguments[name].as_f64().map(|number| number.to_string())));
    }

    let part = |prefixes: &[&str], new: &str| -> Vec<_> {
        prefixes.iter().flat_map(|old| chain::moved(&all, old, new)).collect()
    };
    let mut tensors = part(&["1/params/", "1/policy/params/", "policy_params/params/"], "policy/");
    let values = part(&["2/params/", "1/value/params/", "value_params/params/"], "value/");
    let statistics = part(&["0/", "normalizer_params/"], "");
    let policy = layers(&Value::dict(tensors.clone()), "policy")?;
    let key = observation_key(&statistics, arguments["policy_obs_key"].as_str(), policy.sizes[0])?;
    for moment in ["mean", "std"] {
        let own = statistics.iter().find(|(name, _)| *name == format!("{moment}{key}"));
        tensors.push((
            moment.into(),
            own.ok_or_else(|| refusal!("its statistics have no '{moment}'"))?.1.clone(),
        ));
    }
    facts.set("has_value", (!values.is_empty()).then(|| "true".into()));
    // A value network that sees more than the policy is of no use here.
    if let Ok(value) = layers(&Value::dict(values.clone()), "value")
        && observation_key(&statistics, arguments["value_obs_key"].as_str(), value.sizes[0])
            .is_ok_and(|own| own == key)
    {
        tensors.extend(values);
    }
    Ok((facts, Value::dict(tensors)))
}

/// With a plain Gaussian or a distributional critic, the layers lie in a module of their own.
fn layers(state_dict: &Value, owner: &str) -> Result<Chain> {
    let find = |within: &str| Chain::find(state_dict, &format!("{owner}/{within}hidden_"));
    find("").or_else(|_| find("MLP_0/")).map_err(|_| {
        refusal!("its {owner} is not one of Brax's plain networks, and may take pictures; export it to ONNX")
    })
}

/// What follows `mean` and `std` in the names of a network's statistics: nothing, or `/` and the key of its observation.
fn observation_key<'a>(
    statistics: &'a [(String, Value)],
    stated: Option<&str>,
    len: usize,
) -> Result<&'a str> {
    let fits = |(name, value): &'a (String, Value)| {
        let key =
            name.strip_prefix("mean").filter(|_| value.as_array().is_some_and(|own| own.shape() == [len]))?;
        (key.is_empty() || stated.is_none_or(|stated| key.strip_prefix('/') == Some(stated))).then_some(key)
    };
    match statistics.iter().filter_map(fits).collect::<Vec<_>>()[..] {
        [key] => Ok(key),
        [] => Err(refusal!("it has no statistics for the {len} numbers that its network takes")),
        _ => Err(refusal!(
            "several of its observations have {len} numbers; add ppo_network_config.json, which says which it takes"
        )),
    }
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, policy) = (&checkpoint.facts, layers(&checkpoint.state_dict, "policy")?);
    let stated = |name: &str| {
        chain::jax_nonlinearity(name)
            .ok_or_else(|| refusal!("its activation, {name}, is not read; export the policy to ONNX"))
    };
    let stated = facts.get("activation").map(stated).transpose()?;
    let (usual, algorithm) = match policy.sizes[1..] {
        [256, 256, _] if facts.get("has_value").is_none() => {
            (Nonlinearity::Relu, "the default of Brax's SAC")
        }
        _ => (Nonlinearity::Silu, "the default of Brax's PPO, as swish"),
    };
    let reason = stated.map(|_| "stated in its configuration");
    let nonlinearity = chain::ask_activation(form, stated.unwrap_or(usual), reason, algorithm);
    let activation = chain::jax_activation(nonlinearity);

    let mut assembly = Assembly::new(checkpoint, policy.sizes[0], 0);
    let is_squashed = !assembly.weights.has_under("policy/MLP_0/");
    // APG, which alone has layer norms by default, scales its deviations by a number that no file holds.
    let knows_spread = facts.get(NORMALISES).is_some() || !assembly.weights.has_under("policy/LayerNorm_");
    let x = policy.run(&mut assembly, Builder::INPUT, activation, is_squashed)?;
    let (mean, deviation) =
        if is_squashed { squashed(&mut assembly.builder, x)? } else { plain(&mut assembly, facts, x)? };
    chain::refuse_unused(&assembly, "policy/")?;
    assembly.expose("mean", mean, Ending::Unbounded);
    if knows_spread {
        assembly.expose("std", deviation, Ending::Positive);
    }
    if facts.get("has_value").is_some() {
        assembly.critic = Some(Box::new(move |checkpoint| critic(checkpoint, activation)));
    }
    let mut declared = Declared {
        head: Some(if is_squashed { HeadKind::SquashedGaussian } else { HeadKind::Gaussian }),
        // Brax's environments take actions from −1 to 1, and it maps them to no others.
        scaling: Some(Scaling::Clip),
        ..Declared::default()
    };
    declare_statistics(&mut assembly, facts.get(NORMALISES), &mut declared)?;
    Ok(assembly.finish(
        "Brax policy".into(),
        format!("{}, {}", policy.describe(), nonlinearity.label()),
        declared,
    ))
}

fn squashed(builder: &mut Builder, x: Id) -> Result<(Id, Id)> {
    const LEAST_DEVIATION: f32 = 0.001;
    let width = builder.width(x);
    if !width.is_multiple_of(2) {
        return Err(refusal!("its {width} outputs are not a mean and a deviation for each action"));
    }
    let (mean, raw) = (builder.slice(x, 0, width / 2), builder.slice(x, width / 2, width / 2));
    let positive = builder.unary(Unary::Softplus, raw);
    Ok((mean, builder.with_scalar(Binary::Add, positive, LEAST_DEVIATION)))
}

/// The distribution `normal`.
fn plain(assembly: &mut Assembly, facts: &SettingValues, features: Id) -> Result<(Id, Id)> {
    let is_log = facts.get("noise_std_type").ok_or_else(|| {
        refusal!("its distribution is 'normal', whose settings the parameters do not show; add ppo_network_config.json")
    })? == "log";
    let mut mean = dense(assembly, "policy/Dense_0", features)?;
    if let Some(limit) = facts.get("mean_clip_scale").and_then(|limit| limit.parse().ok()) {
        let bounded = assembly.builder.activate(Activation::Softsign, mean);
        mean = assembly.builder.with_scalar(Binary::Mul, bounded, limit);
    }
    let spread = if assembly.weights.has_under("policy/Dense_1/") {
        dense(assembly, "policy/Dense_1", features)?
    } else {
        let values = assembly.weights.take(if is_log {
            "policy/std_logparam/log_value"
        } else {
            "policy/std_param/value"
        })?;
        assembly.builder.constant(values)
    };
    if assembly.builder.width(spread) != assembly.builder.width(mean) {
        return Err(refusal!("it does not have one deviation for each action"));
    }
    // Nothing keeps a scalar deviation positive, and its sign does not change the noise.
    Ok((mean, assembly.builder.unary(if is_log { Unary::Exp } else { Unary::Abs }, spread)))
}

fn declare_statistics(
    assembly: &mut Assembly,
    normalises: Option<&str>,
    declared: &mut Declared,
) -> Result<()> {
    let (mean, deviation) = (assembly.weights.take("mean")?, assembly.weights.take("std")?);
    let is_blank =
        mean.iter().all(|mean| *mean == 0.0) && deviation.iter().all(|deviation| *deviation == 1.0);
    if is_blank || normalises == Some("false") {
        declared.trained_with_statistics = Some(false);
        return Ok(());
    }
    if mean.len() != assembly.builder.width(Builder::INPUT) {
        return Err(refusal!("its statistics do not fit its network"));
    }
    let wide = |values: Vec<f32>| values.into_iter().map(f64::from).collect();
    declared.statistics = Some(Normalizer::checked(wide(mean), wide(deviation), f64::INFINITY)?);
    let text = "Brax saves observation statistics even if training did not use them; most of its configurations do. Was 'normalize_observations' set?";
    let question =
        Question::new(NORMALIZE, text).or("true", "Use the statistics").or("false", "Run without them");
    declared.doubts.extend(normalises.is_none().then_some(Question { is_worth_trying: true, ..question }));
    Ok(())
}

fn critic(checkpoint: &Rc<Checkpoint>, activation: Activation) -> Result<Critic> {
    let value = layers(&checkpoint.state_dict, "value")
        .map_err(|_| refusal!("its value network takes other observations than its policy"))?;
    let mut assembly = Assembly::new(checkpoint, value.sizes[0], 0);
    let quantiles = value.run(&mut assembly, Builder::INPUT, activation, true)?;
    chain::refuse_unused(&assembly, "value/")?;
    let estimate = assembly.builder.mean(quantiles);
    Ok(Critic::of_value(assembly.builder.finish(&[estimate], &[])))
}
