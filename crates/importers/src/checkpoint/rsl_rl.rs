//! rsl_rl's `model_N.pt`. The tensors of every version are kept under the names of version 6.

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_containers::{Value, torch};
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use yaml_rust2::Yaml;

use super::assembly::Assembly;
use super::contents::{ACTIVATION, parent};
use super::memory::Memory;
use super::modules::Nonlinearity;
use super::trainer::{self, ACTION_LIMIT, Scaler};
use super::{Checkpoint, Layout, agent_yaml, ask_to_ignore};
use crate::sequence::{self, Sequence};
use episcope_policy::critic::{Critic, Reads};
use episcope_policy::model::{Declared, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const SCALER: Scaler =
    Scaler { mean: "_mean", spread: "_std", deviation: |std| std + 0.01, clip: f64::INFINITY };
/// The modules without weights that follow the last layer, if the file lists its modules.
const TRAILING: &str = "trailing-modules";
/// `std` or `log_std`, if the settings say which a network gives.
const SPREAD: &str = "spread";
/// A limit of this size or more only guards against overflow.
const IDLE_LIMIT: f32 = 100.0;

/// Until version 4, actor and critic lay in one dict.
const OLD_NAMES: [(&str, &str); 9] = [
    ("actor.", "mlp."),
    ("student.", "mlp."),
    ("memory_a.", "rnn."),
    ("memory_s.", "rnn."),
    ("actor_obs_normalizer.", "obs_normalizer."),
    ("student_obs_normalizer.", "obs_normalizer."),
    ("critic.", "critic.mlp."),
    ("memory_c.", "critic.rnn."),
    ("critic_obs_normalizer.", "critic.obs_normalizer."),
];

/// The actor's dict, and the module of its layers. Hand-written trainers use these names too, but none of the marks.
fn actor(root: &Value) -> Option<(&Value, &'static str)> {
    const MARKS: [&str; 4] = [
        "distribution.std_param",
        "obs_normalizer._std",
        "actor_obs_normalizer._std",
        "memory_a.rnn.bias_ih_l0",
    ];
    let own = ["actor_state_dict", "student_state_dict", "model_state_dict"]
        .iter()
        .find_map(|key| root.get(key))?;
    let is_marked =
        root.get("infos").and(root.get("iter")).is_some() || MARKS.iter().any(|key| own.get(key).is_some());
    let has = |module: &&str| {
        own.pairs().any(|(key, _)| key.as_str().and_then(|key| key.split('.').next()) == Some(*module))
    };
    Some((own, ["actor", "student", "mlp"].into_iter().find(has).filter(|_| is_marked)?))
}

pub(super) const LAYOUT: Layout =
    Layout { companions: agent_yaml::in_run, ..Layout::single(|root| actor(root).is_some()) };

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let (own, module) = actor(root).ok_or_else(|| refusal!("it holds no actor"))?;
    let mut tensors = trainer::tensors(Some(own), "");
    tensors.retain(|(key, _)| !key.starts_with("teacher") && !key.starts_with("memory_t."));
    for (key, _) in &mut tensors {
        if let Some((old, new)) = OLD_NAMES.iter().find(|(old, _)| key.starts_with(old)) {
            *key = key.replacen(old, new, 1);
        }
    }
    tensors.extend(trainer::tensors(root.get("critic_state_dict"), "critic."));
    // Version 2 has its normalisers apart. The critic's stays as it was made unless there are privileged observations.
    let is_used = |scaler: &&Value| {
        let means = scaler.get("_mean").and_then(|mean| mean.as_array()?.to_f32().ok());
        means.is_some_and(|means| means.iter().any(|mean| *mean != 0.0))
    };
    let actors = root.get("obs_norm_state_dict");
    let critics = root.get("privileged_obs_norm_state_dict").or(root.get("critic_obs_norm_state_dict"));
    tensors.extend(trainer::tensors(actors, "obs_normalizer."));
    tensors.extend(trainer::tensors(critics.filter(is_used).or(actors), "critic.obs_normalizer."));

    let state_dict = trainer::state_dict(tensors)?;
    let widths = sequence::widths(&Weights::new(&state_dict, "the checkpoint"), "mlp");
    let hidden = &widths[..widths.len().saturating_sub(1)];
    let mut facts = agent_yaml::facts(companions, &|settings| read_settings(settings, hidden))?;
    let is_trailing = |name: &&str| {
        parent(name) == module
            && name[module.len() + 1..].parse().is_ok_and(|number: usize| number > 2 * hidden.len())
    };
    let modules = own.get(torch::MODULES).map(Value::entries);
    facts.set(
        TRAILING,
        modules.map(|all| all.iter().map(|(name, _)| *name).filter(is_trailing).count().to_string()),
    );
    facts.set("iteration", root.get("iter").and_then(Value::as_u64).map(|count| count.to_string()));
    Ok((facts, state_dict))
}

fn read_settings(settings: &Yaml, hidden: &[usize]) -> Result<Option<SettingValues>> {
    let describes = |section: &&Yaml| {
        ["hidden_dims", "actor_hidden_dims", "student_hidden_dims"]
            .iter()
            .any(|key| agent_yaml::lists(&section[*key], hidden))
    };
    let section = ["student", "actor", "policy"].map(|key| &settings[key]).into_iter().find(describes);
    let Some((section, name)) = section.and_then(|own| Some((own, own["activation"].as_str()?))) else {
        return Ok(None);
    };
    let distribution = &section["distribution_cfg"];
    let class = distribution["class_name"].as_str().unwrap_or("Gaussian");
    if !class.contains("Gaussian") {
        let class = class.rsplit(['.', ':']).next().unwrap_or_default();
        return Err(refusal!("its head, {class:.60}, cannot be run here; export the policy to ONNX"));
    }
    let is_log = [&distribution["std_type"], &section["noise_std_type"]]
        .iter()
        .any(|kind| kind.as_str() == Some("log"));
    let mut facts = SettingValues::default().with(ACTIVATION, trainer::named(name)?.name());
    facts.set(SPREAD, Some(if is_log { "log_std" } else { "std" }.into()));
    facts.set(ACTION_LIMIT, agent_yaml::positive(&settings["clip_actions"]));
    for (fact, end) in [("least-std", 0), ("most-std", 1)] {
        facts.set(fact, agent_yaml::positive(&distribution["std_range"][end]));
    }
    Ok(Some(facts))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the checkpoint"));
    let is_foreign = |key: &&str| match key.strip_prefix("mlp.") {
        Some(own) => !own.starts_with(|letter: char| letter.is_ascii_digit()),
        None => !key.starts_with("critic.") && weights.shape(key).is_some_and(|shape| shape.len() > 2),
    };
    trainer::refuse(weights.unused().filter(is_foreign), "rsl_rl")?;
    let memory = Memory::find(&weights, "rnn.rnn")?;
    let inputs = memory.inputs(&weights).map_or_else(|| sequence::inputs(&weights, "mlp"), Ok)?;
    let activation = trainer::activation(facts, Nonlinearity::Elu, form);
    let layers = Sequence::of(activation.activation());

    let (mut assembly, mut declared) =
        (Assembly::new(checkpoint, inputs, memory.state_len()), Declared::default());
    trainer::declare_statistics(
        SCALER.take(&mut assembly.weights, "obs_normalizer", inputs)?,
        form,
        &mut declared,
    );
    let remembered = memory.run(&mut assembly, Builder::INPUT)?;
    let output = layers.output(&mut assembly.builder, &mut assembly.weights, "mlp", remembered)?;
    head(&mut assembly, facts, output, form, &mut declared)?;

    let unused: Vec<_> = assembly.weights.unused().filter(|key| !key.starts_with("critic.")).collect();
    let is_on_path =
        |key: &&str| ["mlp.", "rnn.", "distribution."].iter().any(|owner| key.starts_with(owner));
    trainer::refuse(unused.iter().copied().filter(is_on_path), "rsl_rl")?;
    if let Some(key) = unused.first() {
        let text = format!(
            "'{key}' is not part of rsl_rl's usual policy. If it affects the action, export the policy to ONNX. Should it run without such parts?"
        );
        ask_to_ignore(form, key, &text);
    }
    if weights.has_under("critic.mlp.") {
        assembly.critic = Some(Box::new(move |checkpoint| critic(checkpoint, &layers, inputs)));
    }
    let first = format!("{inputs}{}", memory.in_words());
    let architecture = trainer::architecture(first, &[sequence::widths(&weights, "mlp")], activation);
    let mut model = assembly.finish("rsl_rl".into(), architecture, declared);
    model.info.step = facts.get("iteration").and_then(|count| count.parse().ok());
    Ok(model)
}

fn head(
    assembly: &mut Assembly,
    facts: &SettingValues,
    output: Id,
    form: &mut Form,
    declared: &mut Declared,
) -> Result<()> {
    let mut fixed = None;
    for name in ["std", "log_std"] {
        for key in [name.into(), format!("distribution.{name}_param")] {
            fixed = fixed.or(assembly.parameter(&key)?.map(|spread| (name, spread)));
        }
    }
    // A network that gives two numbers for each action ends in an `Unflatten`.
    let trailing = trainer::number(facts, TRAILING);
    let is_doubled = fixed.is_none() && trailing != Some(0.0);
    let (mut mean, spread) = match is_doubled {
        true => assembly
            .halves(output)
            .map(|(mean, own)| (mean, Some((facts.get(SPREAD).unwrap_or("spread"), own))))?,
        false => (output, fixed),
    };
    if trailing.is_some_and(|count| count > f32::from(is_doubled)) {
        if trainer::ends_in_tanh(true, "the file does not say", form) {
            mean = assembly.builder.unary(Unary::Tanh, mean);
        }
        form.question("A module follows its last layer, but the file does not say which. Does the mean pass through a tanh?");
    }
    let range = |least: f32, most: f32| {
        [("least-std", least), ("most-std", most)]
            .map(|(fact, usual)| trainer::number(facts, fact).unwrap_or(usual).max(1e-6))
    };
    let limit = trainer::number(facts, ACTION_LIMIT).filter(|limit| *limit < IDLE_LIMIT);
    declared.scaling = Some(Scaling::Clip);
    if let Some((_, raw)) = spread.filter(|_| assembly.weights.has_under("distribution.range_")) {
        let bounds = range(libm::expf(-5.0), libm::expf(2.0)).map(libm::logf);
        return squashed(assembly, mean, raw, bounds, limit, declared);
    }
    if is_doubled && facts.get(SPREAD).is_none() {
        let text = "Its network gives two numbers for each action. If they describe a Beta distribution, export the policy to ONNX. Are they a Gaussian's mean and deviation?";
        declared
            .doubts
            .push(Question::new("head", text).or(HeadKind::Gaussian.name(), HeadKind::Gaussian.label()));
    }
    if let Some(limit) = limit {
        assembly.limited(mean, limit, declared);
        return Ok(());
    }
    let [least, most] = range(1e-6, 1e6);
    let spread = spread.map(|(name, raw)| match name {
        "std" => (name, assembly.builder.activate(Activation::Clamp(least, most), raw)),
        "log_std" => {
            (name, assembly.builder.activate(Activation::Clamp(libm::logf(least), libm::logf(most)), raw))
        }
        _ => (name, raw),
    });
    declared.head = Some(assembly.gaussian(mean, spread)?);
    Ok(())
}

/// The log deviation is a tanh mapped to `[least, most]`, and the action one mapped to a range that is saved.
fn squashed(
    assembly: &mut Assembly,
    mean: Id,
    raw: Id,
    [least, most]: [f32; 2],
    limit: Option<f32>,
    declared: &mut Declared,
) -> Result<()> {
    let (weights, actions) = (&mut assembly.weights, assembly.builder.width(mean));
    let (scale, offset) =
        (weights.take("distribution.range_scale")?, weights.take("distribution.range_offset")?);
    let end = |side: f32| -> Vec<f32> {
        offset.iter().zip(&scale).map(|(offset, scale)| offset + side * scale).cycle().take(actions).collect()
    };
    let (low, high) = (end(-1.0), end(1.0));
    let is_cut = limit.is_some_and(|limit| low.iter().chain(&high).any(|end| end.abs() > limit));
    if is_cut || low.len() != actions {
        return Err(refusal!(
            "'distribution.range_scale' does not fit its actions and their limit; export the policy to ONNX"
        ));
    }
    if low.iter().any(|end| *end != -1.0) || high.iter().any(|end| *end != 1.0) {
        (declared.action_space, declared.scaling) =
            (Some(Space::vector(&low, &high)), Some(Scaling::Rescale));
    }
    let builder = &mut assembly.builder;
    let unit = builder.unary(Unary::Tanh, raw);
    let stretched = builder.with_scalar(Binary::Mul, unit, 0.5 * (most - least));
    let log_std = builder.with_scalar(Binary::Add, stretched, 0.5 * (most + least));
    assembly.gaussian(mean, Some(("log_std", log_std)))?;
    declared.head = Some(HeadKind::SquashedGaussian);
    Ok(())
}

fn critic(checkpoint: &Rc<Checkpoint>, layers: &Sequence, observations: usize) -> Result<Critic> {
    let mut weights = Weights::new(&checkpoint.state_dict, "the checkpoint");
    let memory = Memory::find(&weights, "critic.rnn.rnn")?;
    let inputs = memory.inputs(&weights).map_or_else(|| sequence::inputs(&weights, "critic.mlp"), Ok)?;
    trainer::reads(inputs, observations, 0)?;
    let mut assembly = Assembly::new(checkpoint, inputs, memory.state_len());
    // It is given what the actor is, and has statistics of its own.
    let actors = SCALER.take(&mut weights, "obs_normalizer", inputs)?;
    let own = SCALER.take(&mut assembly.weights, "critic.obs_normalizer", inputs)?;
    let raw = trainer::denormalise(&mut assembly.builder, actors.as_ref(), Builder::INPUT);
    let seen = trainer::normalise(&mut assembly.builder, own.as_ref(), raw);
    let remembered = memory.run(&mut assembly, seen)?;
    let value = layers.output(&mut assembly.builder, &mut assembly.weights, "critic.mlp", remembered)?;
    assembly.into_critic(&[("value", value)], Reads::Nothing, &["critic."])
}
