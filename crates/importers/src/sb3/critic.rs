//! The value network of an actor-critic, and the Q networks of SAC, TQC, CrossQ, TD3 and DDPG.

use super::actor::activation;
use super::data::Data;
use super::{crossq, lstm};
use episcope_policy::critic::{Critic, Pooling, Reads};
use episcope_policy::network::{Activation, Builder, Id};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

struct Stack<'a> {
    builder: Builder,
    weights: Weights<'a>,
    activation: Activation,
}

pub fn build(data: &Data, weights: Weights) -> Result<Option<Critic>> {
    let is_actor_critic = weights.has_under("value_net.");
    if !is_actor_critic && !weights.has_under("actor.") {
        return Ok(None);
    }
    // Every original has a discount. It has been packed for as long as critics have.
    if data.number("gamma").is_none() {
        return Err(refusal!(
            "an earlier version of Episcope saved it without its critic; open the original zip"
        ));
    }
    if data.picture_shape().is_some() {
        return Err(refusal!("a critic for pictures is not read"));
    }
    let activation = activation(data, if is_actor_critic { "Tanh" } else { "ReLU" })?.1;
    let observation_len = super::dictionary::features_len(&data.space("observation_space")?);
    if is_actor_critic {
        // RecurrentPPO's critic has an LSTM of its own, a dense layer in its place, or the actor's.
        let memory = if weights.has_under("lstm_critic.") { "lstm_critic" } else { "lstm_actor" };
        let builder = Builder::new(observation_len, lstm::state_len(&weights, memory));
        Stack { builder, weights, activation }.value(memory).map(Some)
    } else {
        let builder = Builder::new(observation_len + data.space("action_space")?.flat_len(), 0);
        Stack { builder, weights, activation }.q_networks(data).map(Some)
    }
}

impl Stack<'_> {
    fn mlp(&mut self, module: &str, mut x: Id, ends_linear: bool) -> Result<Id> {
        let layers = self.weights.layers(module)?;
        for (index, layer) in layers.iter().enumerate() {
            let inputs = self.builder.width(x);
            let dense = self.weights.linear(&format!("{layer}.weight"), &format!("{layer}.bias"), inputs)?;
            x = self.builder.dense(x, dense);
            if !ends_linear || index + 1 < layers.len() {
                x = self.builder.activate(self.activation, x);
            }
        }
        Ok(x)
    }

    fn refuse_unread(&self) -> Result<()> {
        let owners =
            ["critic.", "value_net.", "mlp_extractor.value_net.", "vf_features_extractor.", "lstm_critic."];
        match self.weights.unused().find(|key| owners.iter().any(|owner| key.starts_with(owner))) {
            Some(key) => Err(refusal!("'{key}' is not part of a standard critic; export the critic to ONNX")),
            None => Ok(()),
        }
    }

    fn value(mut self, memory: &str) -> Result<Critic> {
        let (remembered, next_state) = match self.weights.has_under("critic.") {
            true => (self.mlp("critic", Builder::INPUT, true)?, Vec::new()),
            false => lstm::build(&mut self.builder, &mut self.weights, memory, Builder::INPUT)?,
        };
        let shared = self.mlp("mlp_extractor.shared_net", remembered, false)?;
        let features = self.mlp("mlp_extractor.value_net", shared, false)?;
        let value = self.mlp("value_net", features, true)?;
        self.refuse_unread()?;
        if self.builder.width(value) != 1 {
            return Err(refusal!("its value network gives {} values, not one", self.builder.width(value)));
        }
        Ok(Critic::of_value(self.builder.finish(&[value], &next_state)))
    }

    /// TQC's quantiles are averaged.
    fn q_networks(mut self, data: &Data) -> Result<Critic> {
        let (algorithm, mut names, mut heads) = (data.algorithm(), Vec::new(), Vec::new());
        while self.weights.has_under(&format!("critic.qf{}.", heads.len())) {
            let name = format!("qf{}", heads.len());
            let module = format!("critic.{name}");
            let quantiles = match crossq::layers(data, &self.weights, &module, self.activation) {
                Some(layers) => {
                    layers.output(&mut self.builder, &mut self.weights, &module, Builder::INPUT)?
                }
                None => self.mlp(&module, Builder::INPUT, true)?,
            };
            if quantiles == Builder::INPUT {
                break;
            }
            heads.push(self.builder.mean(quantiles));
            names.push(name);
        }
        self.refuse_unread()?;
        if heads.is_empty() {
            return Err(refusal!("its critic was not saved"));
        }
        let pooling = if algorithm == "TQC" { Pooling::Mean } else { Pooling::Least };
        let critic = Critic::new(self.builder.finish(&heads, &[]), Reads::UnitAction, names, pooling);
        Ok(Critic { is_soft: matches!(algorithm, "SAC" | "TQC" | "CrossQ"), ..critic })
    }
}
