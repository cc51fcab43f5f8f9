//! The agents of skrl whose models its runner or its instantiators made, with the run's YAML. Hand-written models
//! choose their own names, and are read as any other state dict.

mod settings;

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::file_name;

use self::settings::{CLASS, CRITIC_ACTIVATIONS, EACH_ACTIVATION, HAS_STATE, IS_NORMALISED, TANH_FACTOR};
use super::assembly::Assembly;
use super::modules::Nonlinearity;
use super::trainer::{self, Scaler, UNSTATED};
use super::{Checkpoint, Layout, agent_yaml};
use crate::discover::Tree;
use crate::importer::Candidate;
use crate::sequence::{self, Sequence};
use episcope_policy::critic::{Critic, Reads};
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const SCALER: Scaler = Scaler {
    mean: "running_mean",
    spread: "running_variance",
    deviation: |variance| variance.sqrt() + 1e-8,
    clip: 5.0,
};
const ACTORS: [&str; 2] = ["policy", "q_network"];
const CRITICS: [&str; 4] = ["value", "critic", "critic_1", "critic_2"];
/// Version 1 has only the second, and means the first by it.
const PREPROCESSORS: [&str; 2] = ["observation_preprocessor", "state_preprocessor"];
/// The fact that the policy was stored separately, without the rest of its agent.
const IS_ALONE: &str = "alone";

fn is_model(state_dict: &Value) -> bool {
    let first = |key: &str| key.split_once("_container.").is_some_and(|(name, _)| !name.contains('.'));
    state_dict.pairs().any(|(key, _)| key.as_str().is_some_and(first))
}

pub(super) const LAYOUT: Layout = Layout { companions, is_companion, ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    ACTORS.iter().filter_map(|role| root.get(role)).any(is_model)
        || root.get("net_container.0.weight").is_some()
}

/// With `store_separately`, each part of an agent has a file, named as `policy_100.pt` or `best_policy.pt`.
fn companions(model: &str, tree: &Tree) -> Vec<String> {
    let name = file_name(model);
    let role = ACTORS.iter().find(|role| name.contains(**role));
    let part = |part: &&str| tree.find(model, 0, &name.replace(role?, part));
    let parts = PREPROCESSORS.iter().chain(&CRITICS).chain(&["value_preprocessor"]).filter_map(part);
    parts.chain(agent_yaml::in_run_or_given(model, tree)).collect()
}

fn is_companion(file: &Candidate, root: &Value) -> bool {
    ["value", "critic", "target_"].iter().any(|role| file.name.contains(role)) && is_model(root)
}

/// The module of a model's layers.
fn container(weights: &Weights, role: &str) -> Result<String> {
    let prefix = format!("{role}.");
    let found = weights.unused().find_map(|key| key.strip_prefix(&prefix)?.split_once("_container."));
    found
        .map(|(name, _)| format!("{role}.{name}_container"))
        .ok_or_else(|| refusal!("its {role} has no layers"))
}

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let role = ACTORS.into_iter().find(|role| root.get(role).is_some());
    let mut tensors = trainer::tensors(role.map_or(Some(root), |role| root.get(role)), "policy.");
    for part in PREPROCESSORS.iter().chain(&CRITICS).chain(&["value_preprocessor"]) {
        let is_its = |file: &&InputFile| {
            let name = file_name(&file.path).trim_start_matches("best_").trim_end_matches(".pt");
            role.is_none()
                && (name == *part
                    || name
                        .rsplit_once('_')
                        .is_some_and(|(own, step)| own == *part && step.parse::<u64>().is_ok()))
        };
        let apart = companions.iter().find(is_its).map(|file| super::load(&file.data)).transpose()?;
        tensors.extend(trainer::tensors(root.get(part).or(apart.as_ref()), &format!("{part}.")));
    }
    let state_dict = trainer::state_dict(tensors)?;
    let weights = Weights::new(&state_dict, "the checkpoint");
    let mut widths = sequence::widths(&weights, &container(&weights, "policy")?);
    if !weights.has_under("policy.policy_layer.") {
        widths.pop();
    }
    let mut facts = agent_yaml::facts(companions, &|all| settings::read(all, &widths))?;
    facts.set(IS_ALONE, role.is_none().then(|| "true".into()));
    if role == Some("q_network") {
        facts.set(CLASS, Some(settings::Q_NETWORK.into()));
    }
    Ok((facts, state_dict))
}

fn listed(names: &str) -> Result<Sequence> {
    let activations = names.split(',').map(|name| Ok(trainer::named(name)?.activation()));
    Ok(Sequence { activations: activations.collect::<Result<_>>()?, ..Sequence::of(Activation::Identity) })
}

/// The layers of a model, whose last lies outside the container if the trunk is shared.
fn run(assembly: &mut Assembly, layers: &Sequence, role: &str) -> Result<Id> {
    let (module, last) = (container(&assembly.weights, role)?, format!("{role}.{role}_layer"));
    let Assembly { builder, weights, .. } = assembly;
    if !weights.has_under(&last) {
        return layers.output(builder, weights, &module, Builder::INPUT);
    }
    let features = layers.hidden(builder, weights, &module, Builder::INPUT)?;
    assembly.dense(&last, features)
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the checkpoint"));
    let module = container(&weights, "policy")?;
    let is_own = |key: &&str| key.starts_with("policy.") && !key.starts_with("policy.value_layer.");
    let is_foreign = |key: &&str| {
        ![&*module, "policy.policy_layer.", "policy.log_std_parameter"]
            .iter()
            .any(|known| key.starts_with(known))
            || weights.shape(key).is_some_and(|shape| shape.len() > 2)
    };
    trainer::refuse(weights.unused().filter(is_own).filter(is_foreign), "skrl")?;
    let inputs = sequence::inputs(&weights, &module)?;
    let activation = trainer::activation(facts, Nonlinearity::Elu, form);
    let each = facts.get(EACH_ACTIVATION).filter(|_| !form.is_answered("activation"));
    let layers = each.map_or(Ok(Sequence::of(activation.activation())), listed)?;

    let (mut assembly, mut declared) = (Assembly::new(checkpoint, inputs, 0), Declared::default());
    let has_state = facts.get(HAS_STATE).is_some() || weights.has_under(PREPROCESSORS[0]);
    let statistics = SCALER.take(&mut assembly.weights, PREPROCESSORS[usize::from(!has_state)], inputs)?;
    trainer::declare_statistics(statistics, form, &mut declared);
    if declared.statistics.is_none() && facts.get(IS_NORMALISED).is_some() {
        declared.trained_with_statistics = Some(true);
    } else if declared.statistics.is_none() && facts.get(IS_ALONE).and(facts.get(UNSTATED)).is_some() {
        declared.trained_with_statistics = None;
        declared.statistics_doubt =
            Some("skrl saved it apart from its preprocessors, and none came with it.");
    }
    let output = run(&mut assembly, &layers, "policy")?;
    let actions = assembly.builder.width(output);
    head(&mut assembly, facts, output, form, &mut declared)?;
    trainer::refuse(assembly.weights.unused().filter(is_own), "skrl")?;

    if CRITICS.iter().any(|role| weights.has_under(&format!("{role}."))) {
        assembly.critic = Some(Box::new(move |checkpoint| critic(checkpoint, &layers, inputs, actions)));
    }
    let last = Vec::from_iter(weights.has_under("policy.policy_layer.").then_some(actions));
    let mut architecture =
        trainer::architecture(inputs.to_string(), &[sequence::widths(&weights, &module), last], activation);
    architecture.extend(each.map(|_| " and others"));
    Ok(assembly.finish("skrl".into(), architecture, declared))
}

fn head(
    assembly: &mut Assembly,
    facts: &SettingValues,
    mut x: Id,
    form: &mut Form,
    declared: &mut Declared,
) -> Result<()> {
    let scores = match facts.get(CLASS) {
        Some(settings::Q_NETWORK) => Some(("q_values", HeadKind::QValues)),
        Some("categoricalmixin" | "multicategoricalmixin") => Some(("logits", HeadKind::Logits)),
        _ => None,
    };
    let (factor, is_stated) = (trainer::number(facts, TANH_FACTOR), facts.get(UNSTATED).is_none());
    if scores.is_none() || factor.is_some() {
        let reason = if is_stated { "stated in its settings" } else { "the file does not say" };
        if trainer::ends_in_tanh(factor.is_some(), reason, form) {
            let squashed = assembly.builder.unary(Unary::Tanh, x);
            x = assembly.builder.with_scalar(Binary::Mul, squashed, factor.unwrap_or(1.0));
        }
        let text = "The checkpoint does not say what its model's output is. Is that ACTIONS, with nothing after the last layer, or tanh(ACTIONS)?";
        declared.doubts.extend((!is_stated).then(|| trainer::doubt(text, form)).flatten());
    }
    declared.scaling = Some(Scaling::Clip);
    if let Some((name, kind)) = scores {
        assembly.expose(name, x, Ending::Unbounded);
        declared.head = Some(kind);
        return Ok(());
    }
    let Some(log_std) = assembly.parameter("policy.log_std_parameter")? else {
        // Without the settings, only the environment tells a deterministic policy from a categorical one.
        assembly.expose(if is_stated { "action" } else { "output" }, x, Ending::Unbounded);
        return Ok(());
    };
    let [least, most] = [("min_log_std", -20.0), ("max_log_std", 2.0)]
        .map(|(fact, usual)| trainer::number(facts, fact).unwrap_or(usual));
    let log_std = assembly.builder.activate(Activation::Clamp(least, most), log_std);
    // Such a mean is clipped to the bounds before the noise is added, which no head here does.
    let spread = facts.get(settings::CLIPS_MEAN).is_none().then_some(("log_std", log_std));
    declared.head = Some(assembly.gaussian(x, spread)?);
    Ok(())
}

/// Without the settings, it is taken to have the policy's activation.
fn critic(
    checkpoint: &Rc<Checkpoint>,
    policys: &Sequence,
    observations: usize,
    actions: usize,
) -> Result<Critic> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the checkpoint"));
    let layers = match facts.get(CRITIC_ACTIVATIONS) {
        _ if weights.has_under("value.value_layer.") => policys.clone(),
        Some(names) => listed(names)?,
        None if facts.get(UNSTATED).is_some() => policys.clone(),
        None => return Err(refusal!("its critic is no plain network of the policy's observations")),
    };
    let roles: Vec<_> = CRITICS.into_iter().filter(|role| weights.has_under(&format!("{role}."))).collect();
    let inputs = sequence::inputs(&weights, &container(&weights, roles[0])?)?;
    let reads = trainer::reads(inputs, observations, actions)?;
    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let statistics = SCALER.take(&mut assembly.weights, "value_preprocessor", 1)?;
    let mut heads = Vec::new();
    for role in roles {
        let standard = run(&mut assembly, &layers, role)?;
        let value = trainer::denormalise(&mut assembly.builder, statistics.as_ref(), standard);
        heads.push((role, trainer::unscaled(&mut assembly, checkpoint, value)));
    }
    // A shared model holds the policy's head too.
    ["value.policy_layer.", "value.log_std_parameter"].iter().for_each(|key| assembly.weights.discard(key));
    let critic = assembly.into_critic(&heads, reads, &["value.", "critic"])?;
    Ok(Critic { is_soft: reads != Reads::Nothing && weights.has_under("policy.log_std_parameter"), ..critic })
}
