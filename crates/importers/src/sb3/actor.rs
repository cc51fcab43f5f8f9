//! The action path of each family of policies.

use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::space::Space;

use super::data::{Data, class_in, number};
use super::{BuiltGraph, crossq, lstm};
use episcope_policy::convolution::Trunk;
use episcope_policy::model::{Declared, Ending, Output};
use episcope_policy::network::{Activation, Builder, Id, Linear, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

pub struct Actor {
    pub graph: BuiltGraph,
    pub outputs: Vec<Output>,
    pub declared: Declared,
    pub architecture: String,
}

struct Assembly<'a> {
    data: &'a Data,
    weights: Weights<'a>,
    activation: Activation,
    actions: Space,
    input: Id,
    /// What an actor-critic's two branches both read.
    shared: Id,
    actor: Actor,
}

pub fn build<'a>(data: &'a Data, weights: Weights<'a>, trunk: Option<&Trunk>) -> Result<Actor> {
    let (observations, actions) = (data.space("observation_space")?, data.space("action_space")?);
    refuse_feature_extractor(data, &weights, trunk.is_some())?;
    let is_actor_critic = weights.has_under("value_net.");
    let (activation_name, activation) = activation(data, if is_actor_critic { "Tanh" } else { "ReLU" })?;
    let state_len = lstm::state_len(&weights, "lstm_actor");

    let input_len = trunk.map_or(super::dictionary::features_len(&observations), Trunk::features);

    let mut builder = Builder::new(input_len, state_len);
    let input = super::pixels::scaled_input(data, trunk.is_some(), &mut builder);
    let actor = Actor {
        graph: BuiltGraph { builder, outputs: Vec::new(), next_state: Vec::new() },
        outputs: Vec::new(),
        declared: declarations(data, observations, actions.clone()),
        architecture: trunk.map_or(input_len.to_string(), Trunk::to_string),
    };
    let mut assembly = Assembly { data, weights, activation, actions, input, shared: input, actor };
    match &assembly.weights {
        _ if is_actor_critic => assembly.actor_critic(),
        weights if weights.has_under("q_net.") => assembly.q_network("q_net.q_net"),
        weights if weights.has_under("quantile_net.") => assembly.q_network("quantile_net.quantile_net"),
        weights if weights.has_under("actor.log_std") => assembly.soft_actor(),
        weights if weights.has_under("actor.mu.") => assembly.deterministic("actor.mu", true),
        weights if weights.has_under("action_net.") => {
            let squashes = assembly.flag("squash_output", !data.policy_class().contains("Linear"));
            assembly.deterministic("action_net", squashes)
        }
        _ => Err(refusal!("policy.pth holds no network of a known layout; export the policy to ONNX")),
    }?;
    if is_actor_critic && trunk.is_some() && state_len == 0 {
        assembly.value();
    }
    if let Some(key) = super::unread::first_unexplained(&assembly.weights) {
        return Err(refusal!(
            "'{key}' is not part of a standard policy, and may change its actions; export the policy to ONNX"
        ));
    }
    assembly.actor.architecture += &format!(", {activation_name}");
    Ok(assembly.actor)
}

fn refuse_feature_extractor(data: &Data, weights: &Weights, has_trunk: bool) -> Result<()> {
    let class = class_in(data.policy_argument("features_extractor_class"))
        .filter(|class| !["FlattenExtractor", "CombinedExtractor"].contains(class) && !has_trunk);
    let owners = ["", "pi_", "actor.", "q_net.", "quantile_net."];
    if class.is_some() || owners.iter().any(|owner| weights.has_under(&format!("{owner}features_extractor.")))
    {
        let class = class.map(|class| format!(" ({class})")).unwrap_or_default();
        return Err(refusal!(
            "it has a feature extractor{class}, whose code is not in the file; export the policy to ONNX"
        ));
    }
    Ok(())
}

pub fn activation<'a>(data: &'a Data, default: &'a str) -> Result<(&'a str, Activation)> {
    let printed = data.policy_argument("activation_fn");
    let from_torch = printed.as_str().is_some_and(|text| text.starts_with("<class 'torch."));
    let name = if printed.is_null() { Some(default) } else { class_in(printed).filter(|_| from_torch) };
    name.and_then(|name| Some((name, Activation::from_torch(name)?)))
        .ok_or_else(|| refusal!("its activation, {printed}, is not supported; export the policy to ONNX"))
}

fn declarations(data: &Data, observations: Space, actions: Space) -> Declared {
    let class = data.policy_class();
    let is_standard =
        ["stable_baselines3.", "sb3_contrib.", "sbx."].iter().any(|start| class.starts_with(start));
    Declared {
        observation_space: Some(observations),
        action_space: Some(actions),
        trained_with_statistics: (data.observes_bytes()
            || (data.was_trained() && !data.saved_original_observations()))
        .then_some(false),
        observes_doubles: data.observation_type().map(|name| name == "float64"),
        discount: data.number("gamma"),
        last_observations: data.last_observations(),
        custom_class: (!is_standard).then(|| class.rsplit('.').next().unwrap_or_default().into()),
        ..Declared::default()
    }
}

impl Assembly<'_> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.actor.graph.builder
    }

    fn flag(&self, argument: &str, default: bool) -> bool {
        self.data.policy_argument(argument).as_bool().unwrap_or(default)
    }

    /// The outputs that describe one action: a score for each choice, or a value for each component.
    fn action_width(&self) -> usize {
        super::dictionary::features_len(&self.actions)
    }

    fn dense(&mut self, weight: &str, bias: &str, input: Id) -> Result<Id> {
        let inputs = self.builder().width(input);
        let layer = self.weights.linear(weight, bias, inputs)?;
        Ok(self.builder().dense(input, layer))
    }

    /// With `ends_linear`, the last layer has no activation.
    fn mlp(&mut self, module: &str, mut x: Id, ends_linear: bool) -> Result<Id> {
        let layers = self.weights.layers(module)?;
        if ends_linear && layers.is_empty() {
            return Err(refusal!("policy.pth has no layer '{module}'"));
        }
        for (index, layer) in layers.iter().enumerate() {
            x = self.dense(&format!("{layer}.weight"), &format!("{layer}.bias"), x)?;
            self.actor.architecture += &format!(" → {}", self.actor.graph.builder.width(x));
            if !(ends_linear && index + 1 == layers.len()) {
                x = self.actor.graph.builder.activate(self.activation, x);
            }
        }
        Ok(x)
    }

    fn expose(&mut self, name: &str, id: Id, ending: Ending) {
        let width = self.builder().width(id);
        self.actor.outputs.push(Output { name: name.into(), width, ending });
        self.actor.graph.outputs.push(id);
    }

    fn expose_action_part(&mut self, name: &str, id: Id, ending: Ending) -> Result<()> {
        let width = self.builder().width(id);
        if width != self.action_width() {
            return Err(refusal!(
                "its network gives {width} values for '{name}', but its action is {}",
                self.actions
            ));
        }
        self.expose(name, id, ending);
        Ok(())
    }

    fn declare(&mut self, head: HeadKind, squashes: bool) {
        self.actor.declared.head = Some(head);
        self.actor.declared.scaling = Some(if squashes { Scaling::Rescale } else { Scaling::Clip });
    }

    /// PPO, A2C, TRPO and RecurrentPPO.
    fn actor_critic(&mut self) -> Result<()> {
        let remembered = self.lstm()?;
        let shared = self.mlp("mlp_extractor.shared_net", remembered, false)?;
        self.shared = shared;
        let features = self.mlp("mlp_extractor.policy_net", shared, false)?;
        let output = self.mlp("action_net", features, true)?;
        if !self.actions.options().is_empty() {
            self.declare(HeadKind::Logits, false);
            let logits = self.with_switches_as_choices(output);
            return self.expose_action_part("logits", logits, Ending::Unbounded);
        }
        let squashes = self.flag("squash_output", false);
        self.expose_action_part("mean", output, Ending::Unbounded)?;
        if self.weights.shape("log_std").is_some_and(|shape| shape.len() == 2) {
            self.declare(if squashes { HeadKind::SquashedGaussian } else { HeadKind::Gaussian }, squashes);
            return self.state_dependent_noise("", features);
        }
        // Without gSDE, `squash_output` rescales the action but applies no tanh.
        self.declare(HeadKind::Gaussian, squashes);
        let log_std = self.weights.take("log_std")?;
        let log_std = self.builder().constant(log_std);
        self.expose_action_part("log_std", log_std, Ending::Unbounded)
    }

    /// A multi-binary action has one logit for each switch: that of "on", against 0 for "off".
    fn with_switches_as_choices(&mut self, logits: Id) -> Id {
        let width = self.builder().width(logits);
        if !matches!(&self.actions, Space::MultiDiscrete(counts) if *counts == vec![2; width]) {
            return logits;
        }
        let row = |option: usize| (0..width).map(move |switch| f32::from(option == 2 * switch + 1));
        let spread = Linear { weights: (0..2 * width).flat_map(row).collect(), bias: vec![0.0; 2 * width] };
        self.builder().dense(logits, spread)
    }

    fn lstm(&mut self) -> Result<Id> {
        let Actor { graph, architecture, .. } = &mut self.actor;
        architecture
            .extend(lstm::sizes(&self.weights, "lstm_actor").iter().map(|size| format!(" → LSTM {size}")));
        let (x, next_state) = lstm::build(&mut graph.builder, &mut self.weights, "lstm_actor", self.input)?;
        graph.next_state = next_state;
        Ok(x)
    }

    fn state_dependent_noise(&mut self, owner: &str, features: Id) -> Result<()> {
        // Old versions could give the noise a network of its own, which is not read: nothing is sampled.
        if self.weights.has_under(&format!("{owner}sde_features_extractor.")) {
            return Ok(());
        }
        let (key, rows, actions) =
            (format!("{owner}log_std"), self.builder().width(features), self.action_width());
        let repeats = match self.weights.shape(&key) {
            Some(shape) if shape == [rows, actions] => 1,
            Some(shape) if shape == [rows, 1] => actions,
            _ => return Err(refusal!("'{key}' does not have the shape of a gSDE matrix")),
        };
        let grows_slowly = self.flag("use_expln", false);
        let deviation = |log: f32| {
            if grows_slowly && log > 0.0 { libm::log1pf(log + 1e-6) + 1.0 } else { libm::expf(log) }
        };
        let deviations =
            self.weights.take(&key)?.into_iter().flat_map(|log| std::iter::repeat_n(deviation(log), repeats));
        self.actor.declared.sde_deviations = Some(deviations.collect());
        self.expose("sde_features", features, Ending::Unbounded);
        Ok(())
    }

    /// The value estimate of a convolutional actor-critic, which then costs no second pass through the trunk.
    /// A critic with a trunk of its own, or odd layers, is left out.
    fn value(&mut self) {
        let architecture = self.actor.architecture.clone();
        let value = self
            .mlp("mlp_extractor.value_net", self.shared, false)
            .and_then(|x| self.mlp("value_net", x, true));
        if let Some(value) = value.ok().filter(|_| self.flag("share_features_extractor", true)) {
            self.expose("value", value, Ending::Unbounded);
        }
        self.actor.architecture = architecture;
    }

    /// DQN, and QR-DQN, whose quantiles are averaged.
    fn q_network(&mut self, module: &str) -> Result<()> {
        let mut values = self.mlp(module, self.input, true)?;
        let (width, actions) = (self.builder().width(values), self.action_width());
        if module.starts_with("quantile") && width.is_multiple_of(actions) {
            let share = actions as f32 / width as f32;
            let row = |action: usize| {
                (0..width).map(move |column| if column % actions == action { share } else { 0.0 })
            };
            let average = Linear { weights: (0..actions).flat_map(row).collect(), bias: vec![0.0; actions] };
            values = self.builder().dense(values, average);
        }
        self.declare(HeadKind::QValues, false);
        self.actor.declared.exploration_rate = self.data.number("exploration_rate").map(|rate| rate as f32);
        self.expose_action_part("q_values", values, Ending::Unbounded)
    }

    /// SAC, TQC and CrossQ.
    fn soft_actor(&mut self) -> Result<()> {
        const TRUNK: &str = "actor.latent_pi";
        let features = match crossq::layers(self.data, &self.weights, TRUNK, self.activation) {
            Some(layers) => {
                let widths = crate::sequence::widths(&self.weights, TRUNK);
                self.actor.architecture.extend(widths.iter().map(|width| format!(" → {width}")));
                layers.hidden(&mut self.actor.graph.builder, &mut self.weights, TRUNK, self.input)?
            }
            None => self.mlp(TRUNK, self.input, false)?,
        };
        let is_clamped = self.weights.has_under("actor.mu.0.");
        let mut mean = self.mlp("actor.mu", features, true)?;
        if is_clamped {
            let limit = number(self.data.policy_argument("clip_mean")).unwrap_or(2.0) as f32;
            mean = self.builder().activate(Activation::Clamp(-limit, limit), mean);
        }
        self.declare(HeadKind::SquashedGaussian, true);
        self.expose_action_part("mean", mean, Ending::Unbounded)?;
        if self.weights.shape("actor.log_std").is_some() {
            return self.state_dependent_noise("actor.", features);
        }
        let log_std = self.dense("actor.log_std.weight", "actor.log_std.bias", features)?;
        let log_std = self.builder().activate(Activation::Clamp(-20.0, 2.0), log_std);
        self.expose_action_part("log_std", log_std, Ending::Bounded)
    }

    /// DDPG, TD3 and ARS.
    fn deterministic(&mut self, module: &str, squashes: bool) -> Result<()> {
        let output = self.mlp(module, self.input, true)?;
        if matches!(self.actions, Space::Discrete { .. }) {
            self.declare(HeadKind::QValues, false);
            return self.expose_action_part("scores", output, Ending::Unbounded);
        }
        self.declare(HeadKind::Action, squashes);
        if squashes {
            let squashed = self.builder().unary(Unary::Tanh, output);
            return self.expose_action_part("action", squashed, Ending::Tanh);
        }
        self.expose_action_part("action", output, Ending::Unbounded)
    }
}
