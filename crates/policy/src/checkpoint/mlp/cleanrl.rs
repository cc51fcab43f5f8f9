//! CleanRL's agents, each known by the names of its tensors.

use episcope_core::policy::{HeadKind, Scaling};

use super::Nonlinearity;
use super::layers::Layers;
use crate::checkpoint::assembly::Assembly;
use crate::model::{Declared, Ending};
use crate::network::{Binary, Id, Unary};
use crate::{Result, refusal};

#[derive(Clone, Copy, PartialEq)]
pub enum Agent {
    Ppo,
    ContinuousPpo,
    Dqn,
    Sac,
    Td3,
}

impl Agent {
    /// With the layers that give the action or its mean.
    pub fn recognise(layers: &Layers) -> Option<(Self, Vec<String>)> {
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

    pub fn name(self) -> &'static str {
        match self {
            Self::Ppo | Self::ContinuousPpo => "PPO",
            Self::Dqn => "DQN",
            Self::Sac => "SAC",
            Self::Td3 => "TD3 or DDPG",
        }
    }

    /// Those of its hidden layers, as its script has them.
    pub fn widths(self) -> [usize; 2] {
        match self {
            Self::Ppo | Self::ContinuousPpo => [64, 64],
            Self::Dqn => [120, 84],
            Self::Sac | Self::Td3 => [256, 256],
        }
    }

    pub fn activation(self) -> Nonlinearity {
        if matches!(self, Self::Ppo | Self::ContinuousPpo) { Nonlinearity::Tanh } else { Nonlinearity::Relu }
    }
}

/// What precedes the agent's own names, given its first layer.
pub fn owner(agent: Agent, first_layer: &str) -> String {
    let own_parts = if matches!(agent, Agent::Sac | Agent::Td3) { 1 } else { 2 };
    let parts: Vec<_> = first_layer.split_inclusive('.').collect();
    parts[..parts.len() - own_parts].concat()
}

pub fn head(assembly: &mut Assembly, agent: Agent, owner: &str, features: Id, x: Id) -> Result<Declared> {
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
            declared.statistics_doubt =
                Some("CleanRL's continuous PPO normalises observations, but does not save the statistics.");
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
