//! Chains of dense layers as Flax and Keras save them, and what such files do not say.

use episcope_containers::Value;
use episcope_core::choice::Choice;
use episcope_core::question::Question;
use episcope_core::setting::Form;

use super::assembly::Assembly;
use super::flax::dense;
use super::modules::Nonlinearity;
use episcope_policy::model::{Declared, Ending};
use episcope_policy::network::{Activation, Binary, Id, Unary};
use episcope_policy::{Result, refusal};

const MOST_VALUES: usize = 10_000;

/// The arrays in a tree, under their paths.
pub fn flatten(root: &Value) -> Result<Vec<(String, Value)>> {
    let (mut waiting, mut found, mut seen) = (vec![(String::new(), root)], Vec::new(), 0);
    while let Some((path, value)) = waiting.pop() {
        let below =
            |key: &str| if path.is_empty() { format!("{key:.100}") } else { format!("{path}/{key:.100}") };
        match value {
            Value::Array(_) => found.push((path.clone(), value.clone())),
            Value::List(items) => waiting.extend(
                items
                    .iter()
                    .take(MOST_VALUES)
                    .enumerate()
                    .map(|(index, item)| (below(&index.to_string()), item)),
            ),
            Value::Object(frozen)
                if frozen.class.ends_with(".FrozenDict") && !frozen.arguments.is_empty() =>
            {
                waiting.push((path.clone(), &frozen.arguments[0]))
            }
            _ => waiting
                .extend(value.entries().into_iter().take(MOST_VALUES).map(|(key, item)| (below(key), item))),
        }
        seen += 1;
        if seen + waiting.len() > MOST_VALUES {
            return Err(refusal!("its tree of parameters exceeds the limit of {MOST_VALUES} entries"));
        }
    }
    Ok(found)
}

/// Those below `prefix`, which gives way to `new`.
pub fn moved(tensors: &[(String, Value)], prefix: &str, new: &str) -> Vec<(String, Value)> {
    let moved = |(name, value): &(String, Value)| {
        Some((format!("{new}{}", name.strip_prefix(prefix)?), value.clone()))
    };
    tensors.iter().filter_map(moved).collect()
}

/// By its name in `jax.nn`.
pub fn jax_nonlinearity(name: &str) -> Option<Nonlinearity> {
    match name {
        "swish" => Some(Nonlinearity::Silu),
        "celu" => Some(Nonlinearity::Elu),
        "linear" | "identity" => Some(Nonlinearity::Identity),
        _ => Nonlinearity::parse(&name.replace('_', "-")).ok(),
    }
}

/// JAX's GELU is the approximate one.
pub fn jax_activation(nonlinearity: Nonlinearity) -> Activation {
    if nonlinearity == Nonlinearity::Gelu { Activation::TanhGelu } else { nonlinearity.activation() }
}

/// Asks unless there is a reason to know. `usual` ends a sentence on who uses the default.
pub fn ask_activation(
    form: &mut Form,
    default: Nonlinearity,
    reason: Option<&str>,
    usual: &str,
) -> Nonlinearity {
    let nonlinearity = form.choice("activation", "Activation", default);
    form.because(reason.unwrap_or("the file does not say"));
    let text = format!(
        "The file does not say which activation lies between its layers; {} is {usual}. Which one was it trained with?",
        default.label()
    );
    if reason.is_none() {
        form.question(&text).into_iter().for_each(|question| question.is_worth_trying = true);
    }
    nonlinearity
}

/// Applies a tanh if the user says so. That is asked only if the action is continuous.
pub fn ask_last(assembly: &mut Assembly, x: Id, form: &mut Form, declared: &mut Declared) -> (Id, Ending) {
    let choices = vec![("none".into(), "Nothing".into()), ("tanh".into(), "tanh".into())];
    let last = form.among("last", "After the last layer", choices, Some("none"));
    form.because("the file does not say");
    if form
        .question("The file does not say what follows its last layer. Does the action pass through a tanh?")
        .is_some()
    {
        form.if_blank("asked if the action is continuous");
        declared
            .doubts
            .extend(form.questions.pop().map(|question| Question { is_worth_trying: true, ..question }));
    }
    declared.asks_about_tanh = true;
    match last.as_deref() {
        Some("tanh") => (assembly.builder.unary(Unary::Tanh, x), Ending::Tanh),
        _ => (x, Ending::Unbounded),
    }
}

/// The layers whose names are a stem and a number from 0.
pub struct Chain {
    stem: String,
    /// The inputs, and then the outputs of each layer.
    pub sizes: Vec<usize>,
}

impl Chain {
    pub fn find(state_dict: &Value, stem: &str) -> Result<Self> {
        let mut sizes = Vec::new();
        let shape =
            |index: usize| Some(state_dict.get(&format!("{stem}{index}/kernel"))?.as_array()?.shape());
        for shape in (0..).map_while(shape) {
            let &[inputs @ (1..), outputs] = shape else {
                return Err(refusal!("a layer has the shape {shape:?}"));
            };
            sizes.extend(sizes.is_empty().then_some(inputs));
            sizes.push(outputs);
        }
        if sizes.is_empty() {
            Err(refusal!("it has no layer '{stem}0'"))
        } else {
            Ok(Self { stem: stem.into(), sizes })
        }
    }

    /// A `LayerNorm` beside the layers follows each activation, as in Brax.
    pub fn run(
        &self,
        assembly: &mut Assembly,
        mut x: Id,
        activation: Activation,
        ends_linear: bool,
    ) -> Result<Id> {
        let (layers, owner) = (self.sizes.len() - 1, self.stem.rsplit_once('/').unwrap_or_default().0);
        for index in 0..layers {
            x = dense(assembly, &format!("{}{index}", self.stem), x)?;
            if index + 1 < layers || !ends_linear {
                x = assembly.builder.activate(activation, x);
                x = layer_norm(
                    assembly,
                    &format!("{owner}/LayerNorm_{index}"),
                    x,
                    self.stem.ends_with("hidden_"),
                )?;
            }
        }
        Ok(x)
    }

    pub fn describe(&self) -> String {
        self.sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(" → ")
    }
}

/// Flax's, with its default epsilon. One whose place is not known stays unused.
fn layer_norm(assembly: &mut Assembly, name: &str, x: Id, is_placed: bool) -> Result<Id> {
    let width = assembly.builder.width(x);
    let parts = [(Binary::Mul, format!("{name}/scale")), (Binary::Add, format!("{name}/bias"))];
    if !is_placed || parts.iter().any(|(_, key)| assembly.weights.shape(key) != Some(&[width][..])) {
        return Ok(x);
    }
    let mut x = assembly.builder.standardise(x, 1e-6);
    for (op, key) in parts {
        let values = assembly.builder.constant(assembly.weights.take(&key)?);
        x = assembly.builder.binary(op, x, values);
    }
    Ok(x)
}

/// Fails on a tensor of this owner that nothing has used.
pub fn refuse_unused(assembly: &Assembly, owner: &str) -> Result<()> {
    match assembly.weights.unused().find_map(|key| key.strip_prefix(owner)) {
        Some(key) => Err(refusal!(
            "'{key}' is not part of a standard network, and may change what it gives; export it to ONNX"
        )),
        None => Ok(()),
    }
}
