//! A Stable-Baselines3 policy outside its zip: from `policy.save`, saved whole, or as a bare state dict.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::choice::Choice;
use episcope_core::setting::{Form, SettingValues};
use episcope_saved::packed;

use super::contents::{self, Contents, child, has_text, is_within, last_part, parent};
use super::modules::{self, Function, Module, Nonlinearity};
use super::statistics::{Statistics, is_moment, speaks_of_statistics};
use super::{Checkpoint, Layout};
use crate::sb3;
use crate::sb3::policy_file::{self, Bare};
use episcope_policy::convolution::Trunk;
use episcope_policy::critic::Critic;
use episcope_policy::model::{Graph, Model};
use episcope_policy::network::{Activation, Network};
use episcope_policy::{Result, refusal, weights};

/// The fact that holds what a zip's `data` would, if the file describes its policy.
const DATA: &str = "data";
/// Starts the names of the tensors that were saved beside the policy.
const BESIDE: &str = "beside.";

/// Tensors that only these policies have together, and the part of a whole policy that they make up.
const SIGNS: [(&[&str], &str); 7] = [
    (&["action_net.weight", "value_net.weight", "mlp_extractor.policy_net.0.weight"], ""),
    (&["actor.latent_pi.0.weight"], ""),
    (&["actor.mu.0.weight", "actor_target.mu.0.weight", "critic.qf0.0.weight"], ""),
    (&["q_net.q_net.0.weight", "q_net_target.q_net.0.weight"], ""),
    (&["quantile_net.quantile_net.0.weight"], ""),
    (&["action_net.weight", "value_net.weight", "mlp_extractor.shared_net.0.weight"], ""),
    (&["latent_pi.0.weight"], "actor"),
];

/// The policy that describes itself, with the name under which its tensors lie.
fn described(root: &Value) -> Option<(String, &Value)> {
    std::iter::once(("", root)).chain(root.entries()).find_map(|(name, value)| {
        let is_policy = |settings: &Value| {
            ["observation_space", "action_space", "normalize_images"]
                .iter()
                .all(|key| settings.get(key).is_some())
        };
        match value.get("data").filter(|_| value.get("state_dict").is_some()) {
            Some(data) => is_policy(data).then(|| (child(name, "state_dict"), data)),
            None => (is_policy(value) && value.get("_modules").is_some()).then(|| (name.into(), value)),
        }
    })
}

/// The name under which the tensors of the only policy lie, and the part of a policy that they are.
fn known_by_names(tensors: &[(String, Value)]) -> Option<(String, &'static str)> {
    let has = |key: String| tensors.iter().any(|(name, _)| *name == key);
    SIGNS.iter().find_map(|(signs, part)| {
        let owners = tensors.iter().filter_map(|(name, _)| name.strip_suffix(signs[0]));
        let mut owners = owners
            .filter(|owner| owner.is_empty() || owner.ends_with('.'))
            .map(|owner| owner.trim_end_matches('.'));
        let owner = owners.next().filter(|_| owners.next().is_none())?;
        signs.iter().all(|sign| has(child(owner, sign))).then(|| (owner.into(), *part))
    })
}

pub(super) const LAYOUT: Layout = Layout::single(recognises);

fn recognises(root: &Value) -> bool {
    described(root).is_some() || known_by_names(&contents::flatten(root)).is_some()
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let contents = Contents::complete(root)?;
    let (mut facts, saved) = (contents.facts(), described(root));
    let has = |owner: &str, module: &str| {
        contents.tensors.iter().any(|(name, _)| is_within(name, &child(owner, module)))
    };
    let (owner, part) = match &saved {
        Some((owner, _)) if has(owner, "mu") => (owner.clone(), "actor"),
        Some((owner, _)) if has(owner, "q_net.0") => (owner.clone(), "q_net"),
        Some((owner, _)) if has(owner, "quantile_net.0") => (owner.clone(), "quantile_net"),
        Some((owner, _)) => (owner.clone(), ""),
        None => known_by_names(&contents.tensors).unwrap_or_default(),
    };
    let own_name = |name: &str| {
        is_within(name, &owner).then(|| child(part, name[owner.len()..].trim_start_matches('.')))
    };
    let (mut own, mut beside) = (Vec::new(), Vec::new());
    for (name, tensor) in &contents.tensors {
        match own_name(name).filter(|name| is_parameter(name)) {
            Some(name) => own.push((name, tensor.clone())),
            None if is_moment(name) || speaks_of_statistics(name) => {
                beside.push((format!("{BESIDE}{name}"), tensor.clone()))
            }
            None => {}
        }
    }
    if let Some((_, settings)) = saved {
        let modules = contents.modules.iter().filter(|module| is_within(&module.name, &owner));
        check_modules(modules.collect(), settings)?;
        facts.set(DATA, Some(policy_file::data(settings, &Value::dict(own.clone()))?));
    }
    modules::store(&[], &mut facts);
    // The numbers of a normaliser keep their place beside its tensors.
    let moved = |(name, value): (String, String)| (name.replacen(':', &format!(":{BESIDE}"), 1), value);
    Ok((SettingValues(facts.0.into_iter().map(moved).collect()), Value::dict(own.into_iter().chain(beside))))
}

/// A policy saved whole also holds its spaces and its last distribution, and a trainer may add statistics to a state dict.
fn is_parameter(name: &str) -> bool {
    !has_text(
        name,
        &["_space.", "action_dist.", "_kwargs.", "net_args.", "_rms.", "obs_mean", "obs_var", "obs_std"],
    )
}

/// The layers of a policy saved whole may have been replaced since `activation_fn` made them.
fn check_modules(modules: Vec<&Module>, settings: &Value) -> Result<()> {
    const SEQUENCES: [&str; 6] = ["policy_net", "latent_pi", "q_net", "quantile_net", "mu", "action_net"];
    let class = settings.get("activation_fn").and_then(Value::class_name).map_or("", last_part);
    let usual = Activation::from_torch(class).map(Function::Activate);
    let is_usual = |module: &Module, number: u64| {
        let owner = parent(&module.name);
        let is_last = modules.iter().all(|other| other.name != child(owner, &(number + 1).to_string()));
        let squashes = is_last && ["mu", "action_net"].contains(&last_part(owner));
        match module.function() {
            None => module.is_torchs() && module.class() == "Linear",
            Some(_) if squashes => ["Tanh", "Hardtanh"].contains(&module.class()),
            Some(Function::Stretched(activation, 1.0)) => Some(Function::Activate(activation)) == usual,
            function => function == usual,
        }
    };
    let is_replaced = |module: &&&Module| {
        SEQUENCES.contains(&last_part(parent(&module.name)))
            && !module.class().is_empty()
            && last_part(&module.name).parse::<u32>().is_ok_and(|number| !is_usual(module, number.into()))
    };
    match modules.iter().find(is_replaced) {
        Some(module) => Err(refusal!(
            "its layer '{}' ({}) is not the one that Stable-Baselines3 puts there; export the policy to ONNX",
            module.name,
            module.class()
        )),
        None => Ok(()),
    }
}

/// What `data` would say, from the names and shapes of a bare state dict and the user's answers.
fn asked_data(checkpoint: &Checkpoint, form: &mut Form) -> Result<String> {
    let bare = Bare::of(&checkpoint.state_dict)?;
    let usual = if bare.is_actor_critic { Nonlinearity::Tanh } else { Nonlinearity::Relu };
    let activation = form.choice("activation", "Activation", usual);
    form.because("the file does not say");
    let text = format!(
        "A state dict does not say which activation lies between its layers; Stable-Baselines3 uses {} unless 'activation_fn' is given. Which one was it trained with?",
        usual.label()
    );
    form.question(&text).into_iter().for_each(|question| question.is_worth_trying = true);
    let squashes = bare.may_squash
        && {
            let choices = vec![("none".into(), "Nothing".into()), ("tanh".into(), "tanh".into())];
            let last = form.among("last", "After the last layer", choices, Some("none"));
            form.question("With gSDE, 'squash_output' adds a tanh, which a state dict does not show. Does the action pass through one?");
            last.is_some_and(|last| last == "tanh")
        };
    Ok(bare.data(activation.label(), squashes))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let saved = checkpoint.facts.get(DATA);
    let data = saved.map_or_else(|| asked_data(checkpoint, form), |data| Ok(data.into()))?;
    let tensors = weights::tensors(&checkpoint.state_dict, |name| !name.starts_with(BESIDE))?;
    let mut model = sb3::from_tensors(&data, tensors, "").inspect_err(|_| form.questions.clear())?;
    if saved.is_none() {
        (model.declared.observation_space, model.declared.action_space) = (None, None);
    }
    model.info.origin = "Stable-Baselines3 policy".into();
    model.declared.env = checkpoint.facts.get(contents::ENV).map(Into::into);
    Statistics::find(checkpoint, "", model.input_len).declare(Some(10.0), form, &mut model.declared)?;
    Ok(Model { graph: Box::new(Kept { graph: model.graph, checkpoint: checkpoint.clone() }), ..model })
}

/// Packs as the checkpoint that it came from, so that its questions and statistics stay with it.
struct Kept {
    graph: Box<dyn Graph>,
    checkpoint: Rc<Checkpoint>,
}

impl Graph for Kept {
    fn network(&self, outputs: &[usize]) -> Result<Network> {
        self.graph.network(outputs)
    }

    fn convolutional(&self) -> Option<(&Trunk, &dyn Graph)> {
        self.graph.convolutional()
    }

    fn critic(&self) -> Result<Option<Critic>> {
        self.graph.critic()
    }

    fn packed(&self) -> Result<packed::Weights> {
        self.checkpoint.packed()
    }
}
