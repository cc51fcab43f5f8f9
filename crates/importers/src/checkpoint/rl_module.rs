//! An RLModule of RLlib's current API, in the folder of a checkpoint: PPO and its kin, DQN and SAC.

mod folder;

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;

use self::folder::{
    CHOICES, CLIP, CUSTOM_CLASS, FILTER, FUSION_ACTIVATION, HEAD_ACTIVATION, HIGH, IS_FILTERED, IS_SCALED,
    LOW,
};
use super::assembly::Assembly;
use super::modules::Nonlinearity;
use super::trainer::{self, Scaler};
use super::{Checkpoint, Layout, q_values};
use crate::sequence::{self, Sequence};
use episcope_policy::critic::Critic;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Builder, Id};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

const NORM_EPSILON: f32 = 1e-3;
/// The actor's, by whether it is shared and by the algorithm.
const ENCODERS: [&str; 4] = ["encoder.actor_encoder", "encoder.encoder", "pi_encoder", "encoder"];
/// Encoders and heads. The first two are alternatives.
const CRITICS: [(&str, &str); 4] = [
    ("encoder.critic_encoder", "vf"),
    ("encoder.encoder", "vf"),
    ("qf_encoder", "qf"),
    ("qf_twin_encoder", "qf_twin"),
];

pub(super) const LAYOUT: Layout =
    Layout { is_pickled: true, companions: folder::companions, ..Layout::single(recognises) };

/// Only a pickle has NumPy's arrays. A `torch.save` of the same module has none of the files that describe it.
fn recognises(root: &Value) -> bool {
    let is_layer = |key: &str| key.contains(".net.mlp.");
    root.get(episcope_containers::torch::MODULES).is_none()
        && root.pairs().any(|(key, _)| key.as_str().is_some_and(is_layer))
}

pub fn extract(root: &Value, companions: &[InputFile]) -> Result<(SettingValues, Value)> {
    let mut tensors = trainer::tensors(Some(root), "");
    tensors.retain(|(key, _)| {
        !key.starts_with("_target_") && !key.starts_with("target_") && !key.starts_with("_old_")
    });
    let facts = folder::read(companions, &mut tensors)?;
    Ok((facts, trainer::state_dict(tensors)?))
}

fn layers_of(module: &str) -> String {
    format!("{module}.net.mlp")
}

#[derive(Clone)]
struct Layers {
    encoder: Sequence,
    head: Sequence,
    fusion: Activation,
}

impl Layers {
    fn encode(&self, assembly: &mut Assembly, module: &str) -> Result<Id> {
        self.encoder.hidden(&mut assembly.builder, &mut assembly.weights, &layers_of(module), Builder::INPUT)
    }

    /// SAC's critics encode action and observation apart, and give both encodings to every further layer.
    fn fuse(&self, assembly: &mut Assembly, module: &str, observations: usize) -> Result<Id> {
        let actions = assembly.builder.width(Builder::INPUT) - observations;
        let mut encodings = Vec::new();
        for (name, start, len) in [("actions", observations, actions), ("obs", 0, observations)] {
            let own = assembly.builder.slice(Builder::INPUT, start, len);
            let layers = layers_of(&format!("{module}.base_encoders.{name}"));
            encodings.push(self.encoder.hidden(
                &mut assembly.builder,
                &mut assembly.weights,
                &layers,
                own,
            )?);
        }
        let both = assembly.builder.concat(&encodings);
        let mut x = both;
        for index in 0..sequence::widths(&assembly.weights, &format!("{module}.fusion_layers")).len() {
            let sums = assembly.dense(&format!("{module}.fusion_layers.{index}"), x)?;
            let activated = assembly.builder.activate(self.fusion, sums);
            x = assembly.builder.concat(&[activated, both]);
        }
        let sums = assembly.dense(&format!("{module}.output_layer"), x)?;
        Ok(assembly.builder.activate(self.fusion, sums))
    }

    fn head(&self, assembly: &mut Assembly, module: &str, features: Id) -> Result<Id> {
        self.head.output(&mut assembly.builder, &mut assembly.weights, &layers_of(module), features)
    }
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the module"));
    let is_aside = |key: &str| {
        ["encoder.critic_encoder.", "vf.", "qf", "action_space."].iter().any(|owner| key.starts_with(owner))
            || key.ends_with(".log_std_clip_param_const")
    };
    let encoder =
        ENCODERS.into_iter().find(|module| weights.has_under(&layers_of(module))).unwrap_or(ENCODERS[0]);
    let (is_dqn, is_sac) = (weights.has_under("af."), encoder == "pi_encoder");
    let head = if is_dqn { "af" } else { "pi" };
    let known = [layers_of(encoder), layers_of(head), "pi.log_std".into(), FILTER.into()];
    let is_foreign = |key: &&str| !is_aside(key) && !known.iter().any(|owner| key.starts_with(owner));
    trainer::refuse(weights.unused().filter(is_foreign), "RLlib")?;
    let inputs = sequence::inputs(&weights, &layers_of(encoder))?;
    let activation = trainer::activation(facts, Nonlinearity::Tanh, form);
    let sequence =
        |kind: Nonlinearity| Sequence { norm_epsilon: NORM_EPSILON, ..Sequence::of(kind.activation()) };
    let in_head = trainer::named(facts.get(HEAD_ACTIVATION).unwrap_or("relu"))?;
    let fusion = trainer::named(facts.get(FUSION_ACTIVATION).unwrap_or("tanh"))?.activation();
    let layers = Layers { encoder: sequence(activation), head: sequence(in_head), fusion };

    let mut assembly = Assembly::new(checkpoint, inputs, 0);
    let actions = action_space(&checkpoint.state_dict)?;
    let mut declared = Declared {
        custom_class: facts.get(CUSTOM_CLASS).map(Into::into),
        discount: facts.get("gamma").and_then(|text| text.parse().ok()),
        ..Declared::default()
    };
    trainer::declare_env(facts, &mut declared);
    declare_statistics(&mut assembly, facts, form, &mut declared)?;
    let features = layers.encode(&mut assembly, encoder)?;
    let output = layers.head(&mut assembly, head, features)?;
    if is_dqn {
        let values = q_network(&mut assembly, facts, &layers, features, output)?;
        assembly.expose("q_values", values, Ending::Unbounded);
        declared.head = Some(HeadKind::QValues);
    } else if actions.options().is_empty() {
        gaussian(&mut assembly, output, is_sac, &mut declared)?;
        // An action without bounds is left as it is.
        let has_bounds = actions.bounds().iter().all(|(low, high)| (high - low).is_finite());
        let is_scaled = has_bounds && facts.get(IS_SCALED) != Some("false");
        declared.scaling = Some(if is_scaled { Scaling::Rescale } else { Scaling::Clip });
        let is_open = has_bounds && facts.get(IS_SCALED).is_none();
        declared.doubts.extend(is_open.then(|| trainer::scaling_doubt(facts, "normalize_actions")));
    } else {
        assembly.expose("logits", output, Ending::Unbounded);
        declared.head = Some(HeadKind::Logits);
    }
    trainer::refuse(assembly.weights.unused().filter(|key| !is_aside(key)), "RLlib")?;

    let (components, has_critic) =
        (actions.flat_len(), !is_dqn && (weights.has_under("vf.net") || weights.has_under("qf.net")));
    if has_critic {
        assembly.critic = Some(Box::new(move |checkpoint| {
            Ok(Critic { is_soft: is_sac, ..critic(checkpoint, &layers, inputs, components)? })
        }));
    }
    declared.action_space = Some(actions);
    let widths = [encoder, head].map(|module| sequence::widths(&weights, &layers_of(module)));
    let origin = facts.get("algorithm").map_or("RLlib".into(), |algorithm| format!("{algorithm}, RLlib"));
    Ok(assembly.finish(origin, trainer::architecture(inputs.to_string(), &widths, activation), declared))
}

fn action_space(state_dict: &Value) -> Result<Space> {
    let values =
        |key: &str| state_dict.get(key)?.as_array()?.to_f32().ok().filter(|values| !values.is_empty());
    let is_count = |count: &f32| (1.0..1e6).contains(count);
    match (values(CHOICES).filter(|counts| counts.iter().all(is_count)).as_deref(), values(LOW), values(HIGH))
    {
        (Some([count]), ..) => Ok(Space::Discrete { n: *count as usize }),
        (Some(counts), ..) => Ok(Space::MultiDiscrete(counts.iter().map(|count| *count as usize).collect())),
        (_, Some(low), Some(high))
            if low.len() == high.len() && low.iter().zip(&high).all(|(low, high)| low <= high) =>
        {
            Ok(Space::vector(&low, &high))
        }
        _ => Err(refusal!("its action space cannot be read")),
    }
}

fn declare_statistics(
    assembly: &mut Assembly,
    facts: &SettingValues,
    form: &mut Form,
    declared: &mut Declared,
) -> Result<()> {
    let clip = trainer::number(facts, CLIP).map_or(f64::INFINITY, Into::into);
    let scaler = Scaler { mean: "mean", spread: "deviation", deviation: |deviation| deviation, clip };
    let statistics = scaler.take(&mut assembly.weights, FILTER, assembly.builder.width(Builder::INPUT))?;
    trainer::declare_statistics(statistics, form, declared);
    if declared.statistics.is_none() {
        declared.trained_with_statistics = facts.get(IS_FILTERED).map(|is_filtered| is_filtered == "true");
        declared.statistics_doubt = Some(
            "RLlib keeps observation statistics outside the module, in the checkpoint's env_runner folder, which is missing or does not show them.",
        );
    }
    Ok(())
}

fn q_network(
    assembly: &mut Assembly,
    facts: &SettingValues,
    layers: &Layers,
    features: Id,
    output: Id,
) -> Result<Id> {
    match ["num_atoms", "v_min", "v_max"].map(|fact| trainer::number(facts, fact)) {
        // The value stream has one output even then, which a softmax takes no notice of.
        [Some(atoms), Some(low), Some(high)] if atoms > 1.0 => {
            let count = (atoms as usize).min(assembly.builder.width(output));
            q_values::expectation(&mut assembly.builder, output, &q_values::evenly(low, high, count))
        }
        _ if assembly.weights.has_under("vf.net") => {
            let value = layers.head(assembly, "vf", features)?;
            q_values::dueling(&mut assembly.builder, output, value, 1)
        }
        _ => Ok(output),
    }
}

fn gaussian(assembly: &mut Assembly, output: Id, is_sac: bool, declared: &mut Declared) -> Result<()> {
    let (mean, raw) = match assembly.parameter("pi.log_std")? {
        Some(free) => (output, free),
        None => assembly.halves(output)?,
    };
    let limit =
        assembly.weights.take("pi.log_std_clip_param_const").ok().and_then(|own| own.first().copied());
    let limit = limit.unwrap_or(f32::MAX);
    let clamp = if is_sac { Activation::Clamp(-5.0, 2.0) } else { Activation::Clamp(-limit, limit) };
    let log_std = assembly.builder.activate(clamp, raw);
    declared.head = Some(assembly.gaussian(mean, Some(("log_std", log_std)))?);
    if is_sac {
        let text = "RLlib's SAC passes sampled actions through a tanh, though not its greedy ones. Shall this policy do so?";
        declared
            .sampling_doubts
            .push(Question::new("head", text).or("squashed-gaussian", "Pass them through tanh"));
        declared.head = Some(HeadKind::Action);
    }
    Ok(())
}

fn critic(
    checkpoint: &Rc<Checkpoint>,
    layers: &Layers,
    observations: usize,
    actions: usize,
) -> Result<Critic> {
    let weights = Weights::new(&checkpoint.state_dict, "the module");
    let has = |module: &str| weights.has_under(&format!("{module}."));
    let parts: Vec<_> = CRITICS.into_iter().filter(|(encoder, head)| has(encoder) && has(head)).collect();
    let (first, _) = parts.first().ok_or_else(|| refusal!("its critic is not laid out as RLlib's own"))?;
    let is_fused = has(&format!("{first}.base_encoders"));
    let inputs =
        if is_fused { observations + actions } else { sequence::inputs(&weights, &layers_of(first))? };
    let reads = trainer::reads(inputs, observations, actions)?;
    let (mut assembly, mut heads) = (Assembly::new(checkpoint, inputs, 0), Vec::new());
    for &(encoder, head) in &parts {
        let features = match is_fused {
            true => layers.fuse(&mut assembly, encoder, observations)?,
            false => layers.encode(&mut assembly, encoder)?,
        };
        heads.push((head, layers.head(&mut assembly, head, features)?));
    }
    assembly.into_critic(&heads, reads, &["encoder.critic_encoder.", "vf.net", "qf.net", "qf_encoder."])
}
