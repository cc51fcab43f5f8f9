//! HIU-SAC (Esteban, Rozo and Caldwell, 2019): pickled modules with several intentions, in a log directory.

mod arguments;
mod composition;
mod networks;
mod variant;

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_core::text::{counted, file_name, folder};

use self::composition::Combination;
use self::networks::CRITIC;
use super::contents::flatten;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use episcope_policy::model::{Declared, Model};
use episcope_policy::{Result, refusal};

const NETWORK_FILES: [&str; 7] =
    ["policy.pt", "qf1.pt", "qf2.pt", "target_qf1.pt", "target_qf2.pt", "vf.pt", "target_vf.pt"];

fn has_modules(root: &Value, names: [&str; 2]) -> bool {
    root.get("_modules").is_some_and(|modules| names.iter().all(|name| modules.get(name).is_some()))
}

pub(super) const LAYOUT: Layout =
    Layout { companions, is_companion: |_, root| is_critic(root), ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    has_modules(root, ["unintention0", "weights_net"])
}

/// A Q or V function, which is of use only beside its policy.
fn is_critic(root: &Value) -> bool {
    has_modules(root, ["slayer0", "intention0"])
}

/// The other networks of its iteration, the nearest `variant.json`, and the loose copies in `models/`.
fn companions(model: &str, tree: &Tree) -> Vec<String> {
    let beside = NETWORK_FILES
        .iter()
        .filter(|name| **name != "policy.pt")
        .filter_map(|name| tree.find(model, 0, name));
    let has_copies = file_name(folder(model)) == "last_itr" && file_name(folder(folder(model))) == "models";
    let copies =
        NETWORK_FILES.iter().filter(|_| has_copies).filter_map(|name| tree.find_given(model, 1, name));
    let variant = (0..=2).find_map(|up| tree.find(model, up, variant::FILE));
    beside.chain(copies).chain(variant).filter(|path| path != model).collect()
}

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let named = |name: &str| companions.iter().find(|file| file_name(&file.path) == name);
    let mut facts = named(variant::FILE).map(variant::read).transpose()?.unwrap_or_default();
    let mut tensors = module(root, "", &mut facts);
    // A loose copy belongs to another iteration.
    let critic =
        named("qf1.pt").filter(|file| file_name(folder(&file.path)) != "models" || !has_copies(companions));
    match critic.map(|file| super::load(&file.data)) {
        Some(Ok(critic)) if is_critic(&critic) => tensors.extend(module(&critic, CRITIC, &mut facts)),
        Some(Ok(_)) => facts.set("no-critic", Some("qf1.pt holds no Q function".into())),
        Some(Err(error)) => facts.set("no-critic", Some(format!("qf1.pt cannot be read: {error}"))),
        None => facts.set("no-critic", Some("there is no qf1.pt beside this policy.pt".into())),
    }
    Ok((facts, Value::dict(tensors)))
}

fn has_copies(companions: &[InputFile]) -> bool {
    companions.iter().any(|file| file_name(&file.path) == "policy.pt")
}

/// A module's tensors under a prefix. The settings of it and of its heads go into `facts`.
fn module(root: &Value, prefix: &str, facts: &mut SettingValues) -> Vec<(String, Value)> {
    let heads = root.get("_modules").map(Value::entries).unwrap_or_default();
    let heads = heads.into_iter().map(|(name, head)| (format!("{prefix}{name}."), head));
    for (owner, module) in heads.chain([(prefix.into(), root)]) {
        for key in
            ["combination_method", "shared_non_linear_name", "non_linear_name", "output_non_linear_name"]
        {
            let value = module.get(key).and_then(Value::as_str);
            facts.set(&format!("{owner}{key}"), value.map(|value| format!("{:.20}", value.to_lowercase())));
        }
    }
    let is_weight = |(name, _): &(String, Value)| name != "_pols_idxs";
    flatten(root)
        .into_iter()
        .filter(is_weight)
        .map(|(name, tensor)| (format!("{prefix}{name}"), tensor))
        .collect()
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let facts = &checkpoint.facts;
    let method = facts.get("combination_method").unwrap_or("convex");
    let method: Combination = method.parse().map_err(|why| refusal!("its combination method {why}"))?;
    let (mut assembly, shape) = networks::policy(checkpoint, method)?;
    assembly.critic = Some(Box::new(networks::critic));

    let mut declared = Declared {
        action_space: Some(Space::symmetric(&vec![1.0; shape.actions])),
        head: Some(HeadKind::SquashedGaussian),
        scaling: Some(Scaling::Rescale),
        trained_with_statistics: Some(false),
        usual_observation: vec![-6.0, -6.0],
        tasks: shape.tasks,
        discount: Some(facts.get("discount").and_then(|text| text.parse().ok()).unwrap_or(0.99)),
        ..Declared::default()
    };
    variant::declare(facts, (shape.observations, shape.actions), form, &mut declared);
    let origin = match shape.intentions {
        1 => "SAC, from an HIU-SAC log".into(),
        count => format!("HIU-SAC, {method} of {}", counted(count, "intention"), method = method.phrase()),
    };
    let mut model = assembly.finish(origin, shape.architecture, declared);
    let run = facts.get("env-name").zip(facts.get("seed").and_then(|seed| seed.parse().ok()));
    model.info.training_run = run.map(|(env, seed)| (env.into(), seed));
    Ok(model)
}
