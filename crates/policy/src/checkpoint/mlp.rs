//! A plain MLP in a state dict: one of CleanRL's agents, or layers that the user picks.

mod cleanrl;
mod critic;
mod layers;

use std::rc::Rc;

use episcope_core::setting::{Answers, Form};
use episcope_formats::Value;
use episcope_formats::blob::InputFile;

use self::cleanrl::Agent;
use self::layers::Layers;
pub(super) use self::layers::flatten;
use super::Checkpoint;
use super::assembly::Assembly;
use crate::model::{Declared, Ending, Model};
use crate::network::{Activation, Builder, Id, Unary};
use crate::{Result, refusal};

episcope_core::choice! {
    Nonlinearity {
        Tanh = "tanh", "Tanh";
        Relu = "relu", "ReLU";
        LeakyRelu = "leaky-relu", "LeakyReLU";
        Elu = "elu", "ELU";
        Selu = "selu", "SELU";
        Gelu = "gelu", "GELU";
        Silu = "silu", "SiLU";
        Mish = "mish", "Mish";
        Sigmoid = "sigmoid", "Sigmoid";
        Softplus = "softplus", "Softplus";
        Identity = "none", "Identity";
    }
}

episcope_core::choice! {
    /// What follows the last layer.
    Last {
        Linear = "none", "Nothing";
        Tanh = "tanh", "tanh";
    }
}

pub fn recognises(root: &Value) -> bool {
    layers::flatten(root).iter().any(|(key, value)| layers::is_dense_weight(key, value))
}

pub fn companions(_: &str, _: &[&str]) -> Vec<String> {
    Vec::new()
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(Answers, Value)> {
    Ok((Answers::default(), Value::dict(layers::flatten(root))))
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let layers = Layers::new(&checkpoint.state_dict);
    let known = Agent::recognise(&layers);
    let proposed = known.as_ref().map(|(_, path)| path.clone()).or_else(|| layers.likely_actor());
    let picked = form.text("layers", "Layers", proposed.as_ref().map(|path| path.join(", ")).as_deref());
    form.because(&format!("in order, from {}", layers.describe()));
    let path = picked.map(|text| layers.pick(&text)).transpose();
    let agent = known.filter(|(_, own)| path.as_ref().is_ok_and(|path| path.as_ref() == Some(own)));
    let agent = agent.map(|(agent, _)| agent);

    let is_linear = path.as_ref().is_ok_and(|path| path.as_ref().is_some_and(|path| path.len() == 1));
    let usual = agent.map(Agent::activation).or(is_linear.then_some(Nonlinearity::Identity));
    let activation = form.ask("activation", "Activation", usual);
    form.because(if agent.is_some() {
        "as in CleanRL; the file does not say"
    } else {
        "the file does not say"
    });
    let last = if agent.is_some() {
        Last::Linear
    } else {
        form.choice("last", "After the last layer", Last::Linear)
    };

    let path = path?.ok_or_else(|| {
        refusal!("it is not clear which layers give the action; set 'layers' from {}", layers.describe())
    })?;
    let activation = activation.ok_or_else(|| {
        refusal!(
            "a state dict does not say which activation its layers use; set 'activation' (tanh, relu, …)"
        )
    })?;
    let label = episcope_core::choice::Choice::label(activation);
    let activation = Activation::from_torch(label).unwrap_or(Activation::Identity);

    let mut assembly = Assembly::new(checkpoint, layers.inputs(&path[0]), 0);
    let (mut features, mut x) = (Builder::INPUT, Builder::INPUT);
    let mut architecture = assembly.builder.width(x).to_string();
    for (index, layer) in path.iter().enumerate() {
        features = if index == 0 { x } else { assembly.builder.activate(activation, x) };
        x = assembly.dense(layer, features)?;
        architecture += &format!(" → {}", assembly.builder.width(x));
    }
    let (origin, declared) = match agent {
        Some(agent) => {
            let owner = cleanrl::owner(agent, &path[0]);
            if matches!(agent, Agent::Ppo | Agent::ContinuousPpo)
                && activation == Activation::Plain(Unary::Tanh)
            {
                assembly.critic = Some(critic::cleanrl_value);
            }
            let mut declared = cleanrl::head(&mut assembly, agent, &owner, features, x)?;
            if [&path[1], &path[2]].map(|layer| layers.inputs(layer)) != agent.widths()
                && !form.is_answered("activation")
            {
                declared.warnings.push(format!("Its layers have CleanRL's names but other sizes. The activation is taken to be {label}, as there; set 'activation' if it was changed too."));
            }
            (format!("{}, laid out as CleanRL's", agent.name()), declared)
        }
        None => ("MLP from a state dict".into(), plain_head(&mut assembly, &layers, &path, last, x)?),
    };
    Ok(assembly.finish(origin, format!("{architecture}, {label}"), declared))
}

fn plain_head(
    assembly: &mut Assembly,
    layers: &Layers,
    path: &[String],
    last: Last,
    x: Id,
) -> Result<Declared> {
    match last {
        Last::Linear => assembly.expose("output", x, Ending::Unbounded),
        Last::Tanh => {
            let squashed = assembly.builder.unary(Unary::Tanh, x);
            assembly.expose("output", squashed, Ending::Tanh);
        }
    }
    let log_std = layers.log_std(assembly.builder.width(x));
    if let Some(key) = log_std {
        let values = assembly.weights.take(key)?;
        let values = assembly.builder.constant(values);
        assembly.expose("log_std", values, Ending::Unbounded);
    }
    let skipped = layers.skipped_by(path).into_iter().filter(|key| Some(*key) != log_std).take(6);
    let skipped = skipped.collect::<Vec<_>>().join(", ");
    let warning = format!(
        "These tensors are not used, and may belong to the action's path: {skipped}. If they do, export the policy to ONNX."
    );
    Ok(Declared { warnings: Vec::from_iter((!skipped.is_empty()).then_some(warning)), ..Declared::default() })
}
