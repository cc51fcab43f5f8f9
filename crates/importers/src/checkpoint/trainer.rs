//! What the checkpoints of the torch libraries have in common: their facts, questions, statistics and critics.

use std::rc::Rc;

use episcope_containers::blob::Blob;
use episcope_containers::{Array, ByteOrder, Element, Value};
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};

use super::Checkpoint;
use super::assembly::Assembly;
use super::contents::{ACTIVATION, ENV, is_env_id};
use super::modules::Nonlinearity;
use super::statistics::read_clip;
use crate::sequence::with_each;
use episcope_policy::critic::{Critic, Pooling, Reads};
use episcope_policy::model::{Declared, Ending};
use episcope_policy::network::{Activation, Binary, Builder, Id};
use episcope_policy::normalizer::Normalizer;
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

/// The fact that says, in a sentence, why the run's settings are not known.
pub const UNSTATED: &str = "unstated";
/// The limit to which Isaac Lab's wrappers clip actions.
pub const ACTION_LIMIT: &str = "action-limit";
/// The factor by which training multiplied the rewards.
pub const REWARD_SCALE: &str = "reward-scale";
const ENV_ARGUMENTS: &str = "env-arguments";

const MOST_TENSORS: usize = 2_000;
const MOST_WEIGHTS: u64 = 1 << 27;

/// The tensors of a dict, each with `prefix` before its name.
pub fn tensors(state_dict: Option<&Value>, prefix: &str) -> Vec<(String, Value)> {
    let entries = state_dict.map(Value::entries).unwrap_or_default();
    let own = entries.into_iter().filter(|(_, value)| value.as_array().is_some()).take(MOST_TENSORS + 1);
    // `torch.compile` wraps a module in another.
    own.map(|(key, value)| (format!("{prefix}{key:.200}").replace("_orig_mod.", ""), value.clone())).collect()
}

pub fn state_dict(tensors: Vec<(String, Value)>) -> Result<Value> {
    let counts = tensors.iter().filter_map(|(_, tensor)| tensor.as_array()).map(Array::count);
    if tensors.len() > MOST_TENSORS || counts.fold(0, u64::saturating_add) > MOST_WEIGHTS {
        return Err(refusal!("a policy may have at most {MOST_TENSORS} tensors and {MOST_WEIGHTS} weights"));
    }
    Ok(Value::dict(tensors))
}

pub fn vector(values: impl IntoIterator<Item = f32>) -> Result<Value> {
    let bytes: Vec<u8> = values.into_iter().flat_map(f32::to_le_bytes).collect();
    let shape = [bytes.len() as u64 / 4];
    Ok(Array::packed(Blob::from_bytes(bytes), Element::F32, ByteOrder::Little, &shape)?.into())
}

/// Refuses the first of the tensors, which are on the action's path and not known.
pub fn refuse<'a>(mut unknown: impl Iterator<Item = &'a str>, library: &str) -> Result<()> {
    unknown.next().map_or(Ok(()), |key| {
        Err(refusal!(
            "'{key}' belongs to a layer of {library} that cannot be run here; export the policy to ONNX"
        ))
    })
}

pub fn number(facts: &SettingValues, name: &str) -> Option<f32> {
    facts.get(name)?.parse().ok()
}

/// An activation by the name that a library's settings give it.
pub fn named(name: &str) -> Result<Nonlinearity> {
    Ok(match name.to_lowercase().as_str() {
        "swish" => Nonlinearity::Silu,
        "lrelu" => Nonlinearity::LeakyRelu,
        "celu" | "crelu" => Nonlinearity::Elu,
        "identity" | "linear" | "" => Nonlinearity::Identity,
        other => Nonlinearity::parse(other).map_err(|_| {
            refusal!("its activation, {name:.40}, is not supported; export the policy to ONNX")
        })?,
    })
}

fn asking(facts: &SettingValues, question: &str) -> String {
    facts.get(UNSTATED).map_or(question.into(), |why| format!("{why} {question}"))
}

/// `usual` is offered first.
pub fn activation(facts: &SettingValues, usual: Nonlinearity, form: &mut Form) -> Nonlinearity {
    let stated = facts.get(ACTIVATION).and_then(|name| Nonlinearity::parse(name).ok());
    let chosen = form.choice("activation", "Activation", stated.unwrap_or(usual));
    form.because(if stated.is_some() { "stated in its settings" } else { "the file does not say" });
    let text = "The checkpoint does not say which activation lies between its layers. Which one was it trained with?";
    if let Some(question) = stated.is_none().then(|| form.question(&asking(facts, text))).flatten() {
        question.is_worth_trying = true;
    }
    chosen
}

/// Reads the setting `last`, and tells whether a tanh follows the last layer.
pub fn ends_in_tanh(default: bool, reason: &str, form: &mut Form) -> bool {
    let choices = vec![("none".into(), "Nothing".into()), ("tanh".into(), "tanh".into())];
    let last =
        form.among("last", "After the last layer", choices, Some(if default { "tanh" } else { "none" }));
    form.because(reason);
    last.as_deref() == Some("tanh")
}

/// A question about the setting that was read last, for the caller to put where it arises. `None` once it is answered.
pub fn doubt(text: &str, form: &mut Form) -> Option<Question> {
    form.question(text)?;
    form.questions.pop()
}

/// Both libraries that ask this rescale by default.
pub fn scaling_doubt(facts: &SettingValues, setting: &str) -> Question {
    let text = format!(
        "Were its actions cut off at ±1 and then rescaled to the bounds, as they are unless {setting} is false?"
    );
    Question::new("scaling", asking(facts, &text)).or("rescale", "Rescaled").or("clip", "Used as they are")
}

/// Keeps an environment's id, and the names of the arguments that it was made with.
pub fn state_env(facts: &mut SettingValues, id: Option<&str>, arguments: &[&str]) {
    let id = id.filter(|id| is_env_id(id));
    let matters = |name: &&str| !["seed", "render_mode", "disable_env_checker"].contains(name);
    let names: Vec<_> =
        arguments.iter().copied().filter(matters).take(8).map(episcope_saved::scrub).collect();
    facts.set(ENV, id.map(Into::into));
    facts.set(ENV_ARGUMENTS, id.filter(|_| !names.is_empty()).map(|_| format!("{:.200}", names.join(", "))));
}

pub fn declare_env(facts: &SettingValues, declared: &mut Declared) {
    declared.env = facts.get(ENV).map(Into::into);
    if let (Some(id), Some(names)) = (facts.get(ENV), facts.get(ENV_ARGUMENTS)) {
        let text = format!(
            "It was trained on {id} with an env_config ({names}), which is not applied here. Which environment shall it run on?"
        );
        declared.doubts.push(Question::new("env", text).or(id, format!("{id}, as it is by default")));
    }
}

/// How a library keeps and applies a running mean.
pub struct Scaler {
    pub mean: &'static str,
    pub spread: &'static str,
    pub deviation: fn(f64) -> f64,
    pub clip: f64,
}

impl Scaler {
    /// Takes all the tensors of `module`, which has statistics for `len` numbers if it is there.
    pub fn take(&self, weights: &mut Weights, module: &str, len: usize) -> Result<Option<Normalizer>> {
        if !weights.has_under(&format!("{module}.")) {
            return Ok(None);
        }
        let mean = weights.take(&format!("{module}.{}", self.mean))?;
        let spread = weights.take(&format!("{module}.{}", self.spread))?;
        weights.discard(&format!("{module}."));
        if mean.len() != len {
            return Err(refusal!("'{module}' has statistics for {} numbers, not {len}", mean.len()));
        }
        let deviation = spread.into_iter().map(|spread| (self.deviation)(spread.into())).collect();
        Normalizer::checked(mean.into_iter().map(Into::into).collect(), deviation, self.clip).map(Some)
    }
}

/// Without statistics, the policy is known to need none.
pub fn declare_statistics(statistics: Option<Normalizer>, form: &mut Form, declared: &mut Declared) {
    declared.trained_with_statistics = Some(statistics.is_some());
    declared.statistics =
        statistics.map(|own| Normalizer { clip: read_clip(None, Some(own.clip), form), ..own });
}

fn singles(values: &[f64]) -> Vec<f32> {
    values.iter().map(|value| *value as f32).collect()
}

pub fn normalise(builder: &mut Builder, statistics: Option<&Normalizer>, x: Id) -> Id {
    let Some(Normalizer { mean, deviation, .. }) = statistics else { return x };
    with_each(builder, x, vec![(Binary::Sub, singles(mean)), (Binary::Div, singles(deviation))])
}

pub fn denormalise(builder: &mut Builder, statistics: Option<&Normalizer>, x: Id) -> Id {
    let Some(Normalizer { mean, deviation, clip, .. }) = statistics else { return x };
    let limit = *clip as f32;
    let x = if limit.is_finite() { builder.activate(Activation::Clamp(-limit, limit), x) } else { x };
    with_each(builder, x, vec![(Binary::Mul, singles(deviation)), (Binary::Add, singles(mean))])
}

impl Assembly<'_> {
    /// `name` is `std` or `log_std`. A mean alone is the action.
    pub fn gaussian(&mut self, mean: Id, spread: Option<(&str, Id)>) -> Result<HeadKind> {
        self.expose("mean", mean, Ending::Unbounded);
        let Some((name, spread)) = spread else { return Ok(HeadKind::Action) };
        let (actions, spreads) = (self.builder.width(mean), self.builder.width(spread));
        if spreads != actions {
            return Err(refusal!("it has {actions} actions, but {spreads} deviations"));
        }
        self.expose(name, spread, if name == "log_std" { Ending::Unbounded } else { Ending::Positive });
        Ok(HeadKind::Gaussian)
    }

    /// For a wrapper that clips actions to a limit of its own. Noise would have to come before that, so there is none.
    pub fn limited(&mut self, mean: Id, limit: f32, declared: &mut Declared) {
        let action = self.builder.activate(Activation::Clamp(-limit, limit), mean);
        self.expose("action", action, Ending::Bounded);
        (declared.head, declared.scaling) = (Some(HeadKind::Action), Some(Scaling::Clip));
    }

    /// A tensor, as a node.
    pub fn parameter(&mut self, key: &str) -> Result<Option<Id>> {
        let values = self.weights.shape(key).map(|_| self.weights.take(key)).transpose()?;
        Ok(values.map(|values| self.builder.constant(values)))
    }

    pub fn halves(&mut self, x: Id) -> Result<(Id, Id)> {
        let width = self.builder.width(x);
        if !width.is_multiple_of(2) {
            return Err(refusal!("its {width} outputs are not a mean and a deviation for each action"));
        }
        Ok((self.builder.slice(x, 0, width / 2), self.builder.slice(x, width / 2, width / 2)))
    }

    /// Ends the assembly of a critic. `owners` start the names of its tensors, which must all have been used.
    pub fn into_critic(mut self, heads: &[(&str, Id)], reads: Reads, owners: &[&str]) -> Result<Critic> {
        if let Some(key) = self.weights.unused().find(|key| owners.iter().any(|owner| key.starts_with(owner)))
        {
            return Err(refusal!("'{key}' is not part of a standard critic"));
        }
        let mut values = Vec::new();
        for &(_, value) in heads {
            match self.builder.width(value) {
                1 => values.push(value),
                width => return Err(refusal!("its critic gives {width} values, not one")),
            }
        }
        let names = heads.iter().map(|(name, _)| (*name).into()).collect();
        let next_state = std::mem::take(&mut self.next_state);
        Ok(Critic::new(self.builder.finish(&values, &next_state), reads, names, Pooling::Least))
    }
}

/// What a critic with this many inputs reads besides the observation.
pub fn reads(critic_inputs: usize, observations: usize, actions: usize) -> Result<Reads> {
    match critic_inputs {
        inputs if inputs == observations => Ok(Reads::Nothing),
        inputs if inputs == observations + actions => Ok(Reads::SomeAction),
        inputs => Err(refusal!("its critic takes {inputs} numbers, and so sees more than the policy does")),
    }
}

/// A value in the units of the environment's rewards.
pub fn unscaled(assembly: &mut Assembly, checkpoint: &Rc<Checkpoint>, value: Id) -> Id {
    let scale = number(&checkpoint.facts, REWARD_SCALE);
    scale.map_or(value, |scale| assembly.builder.with_scalar(Binary::Div, value, scale))
}

/// `first` is the input, with any memory.
pub fn architecture(first: String, widths: &[Vec<usize>], activation: Nonlinearity) -> String {
    let layers: String = widths.iter().flatten().map(|width| format!(" → {width}")).collect();
    format!("{first}{layers}, {}", activation.label())
}
