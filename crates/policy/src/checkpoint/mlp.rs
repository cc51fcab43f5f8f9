//! A plain MLP in a state dict: one of CleanRL's agents, or layers that the user picks.

mod critic;
mod layers;

use std::rc::Rc;

use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Answers, Form};
use episcope_formats::Value;
use episcope_formats::blob::InputFile;

use self::layers::Layers;
pub(super) use self::layers::flatten;
use super::Checkpoint;
use super::assembly::Assembly;
use crate::model::{Declared, Ending, Model};
use crate::network::{Activation, Binary, Builder, Id, Unary};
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

/// CleanRL's agents, each known by the names of its tensors.
#[derive(Clone, Copy, PartialEq)]
enum Agent {
    Ppo,
    ContinuousPpo,
    Dqn,
    Sac,
    Td3,
}

impl Agent {
    /// With the layers that give the action or its mean.
    fn recognise(layers: &Layers) -> Option<(Self, Vec<String>)> {
        let kinds: [(Self, [&str; 3], &[&str]); 5] = [
            (Self::ContinuousPpo, ["actor_mean.0", "actor_mean.2", "actor_mean.4"], &["actor_logstd"]),
            (Self::Ppo, ["actor.0", "actor.2", "actor.4"], &["critic.0.weight"]),
            (Self::Dqn, ["network.0", "network.2", "network.4"], &[]),
            (Self::Sac, ["fc1", "fc2", "fc_mean"], &["fc_logstd.weight", "action_scale", "action_bias"]),
            (Self::Td3, ["fc1", "fc2", "fc_mu"], &["action_scale", "action_bias"]),
        ];
        layers.owners().into_iter().find_map(|owner| {
            kinds.iter().find_map(|(agent, path, others)| {
                let path: Vec<_> = path.iter().map(|layer| format!("{owner}{layer}")).collect();
                let is_explained = |key: &str| {
                    path.iter().any(|layer| key.rsplit_once('.').is_some_and(|(own, _)| own == layer))
                        || key.strip_prefix(owner).is_none_or(|key| {
                            others.contains(&key) || key.starts_with("critic.") || key == "fc_logstd.bias"
                        })
                };
                let is_whole = path.iter().all(|layer| layers.has(&format!("{layer}.weight")))
                    && others.iter().all(|key| layers.has(&format!("{owner}{key}")));
                (is_whole && layers.keys().all(is_explained)).then_some((*agent, path))
            })
        })
    }

    fn name(self) -> &'static str {
        match self {
            Self::Ppo | Self::ContinuousPpo => "PPO",
            Self::Dqn => "DQN",
            Self::Sac => "SAC",
            Self::Td3 => "TD3 or DDPG",
        }
    }

    /// Those of its hidden layers, as its script has them.
    fn widths(self) -> [usize; 2] {
        match self {
            Self::Ppo | Self::ContinuousPpo => [64, 64],
            Self::Dqn => [120, 84],
            Self::Sac | Self::Td3 => [256, 256],
        }
    }

    fn activation(self) -> Nonlinearity {
        if matches!(self, Self::Ppo | Self::ContinuousPpo) { Nonlinearity::Tanh } else { Nonlinearity::Relu }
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
            let owner = cleanrl_owner(agent, &path[0]);
            if matches!(agent, Agent::Ppo | Agent::ContinuousPpo)
                && activation == Activation::Plain(Unary::Tanh)
            {
                assembly.critic = Some(critic::cleanrl_value);
            }
            let mut declared = cleanrl_head(&mut assembly, agent, &owner, features, x)?;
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

/// What precedes the agent's own names, given its first layer.
fn cleanrl_owner(agent: Agent, first_layer: &str) -> String {
    let own_parts = if matches!(agent, Agent::Sac | Agent::Td3) { 1 } else { 2 };
    let parts: Vec<_> = first_layer.split_inclusive('.').collect();
    parts[..parts.len() - own_parts].concat()
}

fn cleanrl_head(assembly: &mut Assembly, agent: Agent, owner: &str, features: Id, x: Id) -> Result<Declared> {
    let width = assembly.builder.width(x);
    let mut vector = |name: &str| match assembly.weights.take(&format!("{owner}{name}"))? {
        values if values.len() == width || values.len() == 1 => Ok(values.repeat(width / values.len())),
        _ => Err(refusal!("'{name}' does not have one value for each of the {width} actions")),
    };
    let mut declared = Declared { trained_with_statistics: Some(false), ..Declared::default() };
    let (head, scaling) = match agent {
        Agent::Ppo | Agent::Dqn => {
            let (name, head) = if agent == Agent::Ppo {
                ("logits", HeadKind::Logits)
            } else {
                ("q_values", HeadKind::QValues)
            };
            assembly.expose(name, x, Ending::Unbounded);
            (head, Scaling::Clip)
        }
        Agent::ContinuousPpo => {
            let log_std = vector("actor_logstd")?;
            let log_std = assembly.builder.constant(log_std);
            assembly.expose("mean", x, Ending::Unbounded);
            assembly.expose("log_std", log_std, Ending::Unbounded);
            declared.trained_with_statistics = None;
            declared.statistics_warning = Some(
                "CleanRL's continuous PPO normalises observations but does not save the statistics, so the score is probably wrong. Add them as JSON, or say that it needs none.",
            );
            (HeadKind::Gaussian, Scaling::Clip)
        }
        Agent::Sac | Agent::Td3 => {
            let (scale, bias) = (vector("action_scale")?, vector("action_bias")?);
            let bound =
                |side: f32| bias.iter().zip(&scale).map(|(bias, scale)| bias + side * scale).collect();
            let (low, high): (Vec<_>, Vec<_>) = (bound(-1.0), bound(1.0));
            declared.action_space = Some(episcope_core::space::Space::vector(&low, &high));
            if agent == Agent::Td3 {
                let action = assembly.builder.unary(Unary::Tanh, x);
                assembly.expose("action", action, Ending::Tanh);
                (HeadKind::Action, Scaling::Rescale)
            } else {
                // CleanRL maps a tanh to the range from −5 to 2.
                let raw = assembly.dense(&format!("{owner}fc_logstd"), features)?;
                let squashed = assembly.builder.unary(Unary::Tanh, raw);
                let scaled = assembly.builder.with_scalar(Binary::Mul, squashed, 3.5);
                let log_std = assembly.builder.with_scalar(Binary::Sub, scaled, 1.5);
                assembly.expose("mean", x, Ending::Unbounded);
                assembly.expose("log_std", log_std, Ending::Bounded);
                (HeadKind::SquashedGaussian, Scaling::Rescale)
            }
        }
    };
    Ok(Declared { head: Some(head), scaling: Some(scaling), ..declared })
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
    Ok(Declared {
        warnings: Vec::from_iter((!skipped.is_empty()).then_some(warning)),
        statistics_warning: Some(
            "A state dict does not say whether observations were normalised; they are not. Add their statistics, or say that it needs none.",
        ),
        ..Declared::default()
    })
}
