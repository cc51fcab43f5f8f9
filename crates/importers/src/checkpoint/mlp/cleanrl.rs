//! CleanRL's agents, each known by the names of its tensors.

use episcope_core::policy::{HeadKind, Scaling};

use super::gaps::Gap;
use super::layers::{Kind, Layer, Layers, is_aside};
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::modules::Nonlinearity;
use episcope_policy::model::{Declared, Ending};
use episcope_policy::network::{Binary, Id, Unary};
use episcope_policy::{Result, refusal};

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
    pub fn recognise<'a>(layers: &Layers<'a>) -> Option<(Self, Vec<&'a str>)> {
        let kinds: [(Self, [&str; 3], &[&str]); 5] = [
            (Self::ContinuousPpo, ["actor_mean.0", "actor_mean.2", "actor_mean.4"], &["actor_logstd"]),
            (Self::Ppo, ["actor.0", "actor.2", "actor.4"], &["critic.0.weight"]),
            (Self::Dqn, ["network.0", "network.2", "network.4"], &[]),
            (Self::Sac, ["fc1", "fc2", "fc_mean"], &["fc_logstd.weight", "action_scale", "action_bias"]),
            (Self::Td3, ["fc1", "fc2", "fc_mu"], &["action_scale", "action_bias"]),
        ];
        let mut found = layers.dense().filter(|(name, _)| !is_aside(name)).flat_map(|(first, _)| {
            kinds.iter().filter_map(move |(agent, path, others)| {
                let owner =
                    first.strip_suffix(path[0]).filter(|owner| owner.is_empty() || owner.ends_with('.'))?;
                let dense = |name: &&str| layers.get(&format!("{owner}{name}")).filter(Layer::is_dense);
                let path: Vec<_> = path.iter().map(|name| Some(dense(name)?.name)).collect::<Option<_>>()?;
                let is_explained = |(name, _): (&str, _)| {
                    path.contains(&name)
                        || name
                            .strip_prefix(owner)
                            .is_none_or(|name| name.starts_with("critic.") || name == "fc_logstd")
                };
                let is_whole = others.iter().all(|key| layers.tensor(&format!("{owner}{key}")).is_some());
                (is_whole && layers.dense().all(is_explained)).then_some((*agent, path))
            })
        });
        // A second one may be its target network.
        found.next().filter(|_| found.next().is_none())
    }

    /// Whether nothing suggests that the script was edited, or that it is another with the same names.
    pub fn is_unchanged(self, layers: &Layers, path: &[&str], is_cleanrl_file: bool) -> bool {
        let (hidden, last) = (layers.sizes(path[1]), layers.sizes(path[2]));
        [hidden.inputs, hidden.outputs] == self.widths()
            && match self {
                // Countless networks have an `actor` and a `critic` of 64 units.
                Self::Ppo => is_cleanrl_file && last.outputs > 1,
                Self::Dqn => last.outputs > 1,
                _ => true,
            }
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
    fn widths(self) -> [usize; 2] {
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

/// Whether only activations lie between the layers, and nothing follows them.
pub fn is_plain(gaps: &[Gap]) -> bool {
    gaps.iter()
        .all(|gap| gap.loose_norms.is_empty() && gap.layers.iter().all(|layer| layer.kind == Kind::Bare))
        && gaps.last().is_some_and(|gap| gap.layers.is_empty())
}

/// For the continuous PPO and its descendants, which also gives the limit of their normalised observations.
pub fn doubt_statistics(layers: &Layers, declared: &mut Declared) -> Option<f64> {
    layers.keys().find(|key| key.ends_with("actor_logstd"))?;
    declared.trained_with_statistics = None;
    declared.statistics_doubt =
        Some("CleanRL's continuous PPO normalises observations, but does not save the statistics.");
    Some(10.0)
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
