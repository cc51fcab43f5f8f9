//! The Flax actors of SMORe, and of the other descendants of jaxrl: `MLP_0`, then an output layer.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;

use super::assembly::Assembly;
use super::modules::Nonlinearity;
use super::{Checkpoint, Layout};
use crate::discover::Tree;
use crate::importer::Candidate;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Linear, Unary};
use episcope_policy::{Result, refusal};

const HIDDEN: &str = "MLP_0/Dense_";

/// Without the wrappers of `Module.init` and `TrainState`.
fn parameters(root: &Value) -> &Value {
    root.get("params").map_or(root, parameters)
}

/// They are not read, but are no rollouts either.
const CRITIC_FILES: [&str; 2] = ["critic", "value"];

pub(super) const LAYOUT: Layout = Layout { companions, is_companion, ..Layout::single(recognises) };

fn recognises(root: &Value) -> bool {
    let layers = parameters(root);
    layers.get("MLP_0").is_some() && layers.get("Dense_0").and_then(|layer| layer.get("kernel")).is_some()
}

/// They are not read, but belong to it.
fn companions(model: &str, tree: &Tree) -> Vec<String> {
    CRITIC_FILES
        .iter()
        .filter_map(|name| tree.find_given(model, 0, name))
        .filter(|path| path != model)
        .collect()
}

fn is_companion(file: &Candidate, root: &Value) -> bool {
    let is_named_so = CRITIC_FILES.iter().any(|name| file.name.starts_with(name));
    file.kind == Some(Kind::Flax) && is_named_so && !recognises(root)
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    fn flatten(value: &Value, prefix: &str, tensors: &mut Vec<(String, Value)>) {
        for (key, child) in value.entries() {
            tensors.extend(child.as_array().map(|_| (format!("{prefix}{key}"), child.clone())));
            flatten(child, &format!("{prefix}{key:.100}/"), tensors);
        }
    }
    let mut tensors = Vec::new();
    flatten(parameters(root), "", &mut tensors);
    Ok((SettingValues::default(), Value::dict(tensors)))
}

/// A kernel is `[inputs, outputs]`.
pub(super) fn dense(assembly: &mut Assembly, layer: &str, input: Id) -> Result<Id> {
    let (name, inputs) = (format!("{layer}/kernel"), assembly.builder.width(input));
    let outputs = match assembly.weights.shape(&name) {
        Some(&[rows, columns @ (1..)]) if rows == inputs => columns,
        shape => {
            let shape = shape.unwrap_or_default();
            return Err(refusal!(
                "'{name}' has shape {shape:?}, but the layer before it gives {inputs} values"
            ));
        }
    };
    let (kernel, bias) = (assembly.weights.take(&name)?, assembly.weights.take(&format!("{layer}/bias"))?);
    if bias.len() != outputs {
        return Err(refusal!("'{layer}' has {} biases, but {outputs} outputs", bias.len()));
    }
    let weights = (0..kernel.len()).map(|index| kernel[index % inputs * outputs + index / inputs]).collect();
    Ok(assembly.builder.dense(input, Linear { weights, bias }))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let nonlinearity = form.choice("activation", "Activation", Nonlinearity::Relu);
    form.because("as in SMORe; the file does not say");
    let temperature = form.number("temperature", "Temperature", 1.0, 1e-6..=1e3);
    form.because("it scales the noise of sampled actions");
    let activation = nonlinearity.activation();

    let first = checkpoint.state_dict.get(&format!("{HIDDEN}0/kernel")).and_then(Value::as_array);
    let Some(&[input_len @ (1..), (1..)]) = first.map(|kernel| kernel.shape()) else {
        return Err(refusal!("it has no layer '{HIDDEN}0'"));
    };
    let (mut assembly, mut features) = (Assembly::new(checkpoint, input_len, 0), Builder::INPUT);
    let mut architecture = input_len.to_string();
    for layer in (0..).map(|index| format!("{HIDDEN}{index}")) {
        if !assembly.weights.has_under(&format!("{layer}/")) {
            break;
        }
        let sums = dense(&mut assembly, &layer, features)?;
        features = assembly.builder.activate(activation, sums);
        architecture += &format!(" → {}", assembly.builder.width(features));
    }
    let (head, actions) = head(&mut assembly, features, temperature as f32)?;
    if let Some(key) = assembly.weights.unused().next() {
        return Err(refusal!(
            "'{key}' is not part of a standard actor, and may change its actions; export the policy to ONNX"
        ));
    }
    let declared = Declared {
        head: Some(head),
        scaling: Some(Scaling::Rescale),
        action_space: Some(Space::symmetric(&vec![1.0; actions])),
        takes_goal_last: true,
        statistics_doubt: Some("A Flax file does not say whether observations and goals were normalised."),
        ..Declared::default()
    };
    let architecture = format!("{architecture} → {actions}, {}", nonlinearity.label());
    Ok(assembly.finish("Flax actor, laid out as SMORe's".into(), architecture, declared))
}

/// With fixed deviations the noise is added after the tanh; with a layer for them, before it.
fn head(assembly: &mut Assembly, features: Id, temperature: f32) -> Result<(HeadKind, usize)> {
    let output = dense(assembly, "Dense_0", features)?;
    let (kind, mean, log_std) = if assembly.weights.has_under("Dense_1/") {
        (HeadKind::SquashedGaussian, output, dense(assembly, "Dense_1", features)?)
    } else {
        let values = assembly.weights.take("log_stds")?;
        (HeadKind::Gaussian, assembly.builder.unary(Unary::Tanh, output), assembly.builder.constant(values))
    };
    let actions = assembly.builder.width(mean);
    if assembly.builder.width(log_std) != actions {
        return Err(refusal!("it has {actions} actions, but {} deviations", assembly.builder.width(log_std)));
    }
    let log_std = assembly.builder.activate(Activation::Clamp(-5.0, 2.0), log_std);
    let log_std = assembly.builder.with_scalar(Binary::Add, log_std, libm::logf(temperature));
    assembly.expose("mean", mean, Ending::Unbounded);
    assembly.expose("log_std", log_std, Ending::Bounded);
    Ok((kind, actions))
}
