//! The state dict of a Tianshou algorithm or policy that is built from the library's own `Net`, actors and critics.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::setting::{Form, SettingValues};

use super::assembly::Assembly;
use super::contents::{Contents, ENV, child, has_word, last_part, parent};
use super::modules::{self, Nonlinearity};
use super::statistics::{Statistics, is_moment, speaks_of_statistics};
use super::{Checkpoint, Layout, noisy, q_values, trainer};
use crate::sequence::{self, Sequence};
use episcope_policy::critic::Critic;
use episcope_policy::interpret::question_among;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

/// Before version 2, an algorithm and its policy were one.
const SIGNS: [&str; 4] = [
    "policy.actor.preprocess.model.model.",
    "actor.preprocess.model.model.",
    "policy.model.model.model.",
    "model_old.model.model.",
];
const CRITICS: [&str; 3] = ["critic", "critic1", "critic2"];

pub(super) const LAYOUT: Layout = Layout::single(recognises);

fn recognises(root: &Value) -> bool {
    let dicts = std::iter::once(root).chain(root.pairs().map(|(_, value)| value).take(16));
    let mut keys = dicts.flat_map(Value::pairs).filter_map(|(key, _)| key.as_str());
    keys.any(|key| SIGNS.iter().any(|sign| key.starts_with(sign)))
}

pub fn extract(root: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let mut contents = Contents::complete(root)?;
    noisy::take_means(&mut contents);
    let mut facts = contents.facts();
    modules::store(&[], &mut facts);
    let is_kept = |key: &str| {
        key.contains(".model.")
            || is_moment(key)
            || speaks_of_statistics(key)
            || has_word(key, &["actor", "support", "tau"])
    };
    // Target networks and the optimiser's view of actor and critic are copies.
    contents
        .tensors
        .retain(|(key, _)| is_kept(key) && !key.contains("_old.") && !key.contains("_actor_critic."));
    Ok((facts, trainer::state_dict(contents.tensors)?))
}

/// The parts of an agent, by the names of their modules.
struct Agent {
    /// The actor or the Q-network.
    own: String,
    trunk: String,
    /// What holds the critics.
    algorithm: String,
}

impl Agent {
    fn find(weights: &Weights) -> Result<Self> {
        let ending_in = |end: &str| weights.unused().find_map(|key| key.strip_suffix(end));
        let (own, trunk) = match (
            ending_in("actor.preprocess.model.model.0.weight"),
            ending_in("model.model.model.0.weight"),
        ) {
            (Some(before), _) => (format!("{before}actor"), "preprocess.model.model"),
            (_, Some(before)) => (format!("{before}model"), "model.model"),
            _ => {
                return Err(refusal!(
                    "its first layer is no dense layer of Tianshou's Net; export the policy to ONNX"
                ));
            }
        };
        let holder = parent(&own);
        let algorithm = if last_part(holder) == "policy" { parent(holder) } else { holder }.into();
        Ok(Self { trunk: child(&own, trunk), algorithm, own })
    }

    fn part(&self, name: &str) -> String {
        format!("{}.{name}.model", self.own)
    }

    fn critics(&self, weights: &Weights) -> Vec<(&'static str, String)> {
        let all = CRITICS.into_iter().map(|name| (name, child(&self.algorithm, name)));
        all.filter(|(_, module)| weights.has_under(&format!("{module}."))).collect()
    }
}

/// The layers of a head have a ReLU between them, whatever the trunk has.
fn head(assembly: &mut Assembly, module: &str, x: Id) -> Result<Id> {
    Sequence::of(Activation::Plain(Unary::Relu)).output(
        &mut assembly.builder,
        &mut assembly.weights,
        module,
        x,
    )
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    assemble(checkpoint, form).inspect_err(|_| form.questions.clear())
}

fn assemble(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, weights) = (&checkpoint.facts, Weights::new(&checkpoint.state_dict, "the checkpoint"));
    let agent = Agent::find(&weights)?;
    let inputs = sequence::inputs(&weights, &agent.trunk)?;
    let activation = trainer::activation(facts, Nonlinearity::Relu, form);
    let layers = Sequence::of(activation.activation());

    let (mut assembly, mut declared) = (Assembly::new(checkpoint, inputs, 0), Declared::default());
    Statistics::find(checkpoint, &agent.trunk, inputs).declare(None, form, &mut declared)?;
    declared.env = facts.get(ENV).map(Into::into);
    let critics = agent.critics(&weights);
    let critic_inputs = critics
        .first()
        .and_then(|(_, module)| sequence::inputs(&weights, &format!("{module}.preprocess.model.model")).ok());
    // A critic that takes the action marks an off-policy algorithm for continuous actions.
    let is_off_policy =
        critic_inputs.map(|own| own > inputs || critics.len() > 1 && weights.has_under(&agent.part("mu")));
    if last_part(&agent.own) == "model" {
        q_network(&mut assembly, &agent, &layers)?;
        declared.head = Some(HeadKind::QValues);
    } else {
        let features =
            layers.hidden(&mut assembly.builder, &mut assembly.weights, &agent.trunk, Builder::INPUT)?;
        let mut actor =
            Actor { assembly: &mut assembly, agent: &agent, facts, is_off_policy, declared: &mut declared };
        if weights.has_under(&agent.part("mu")) {
            actor.gaussian(features, form)?
        } else {
            actor.plain(features, form)?
        }
    }
    trainer::refuse(
        assembly.weights.unused().filter(|key| key.starts_with(&format!("{}.", agent.own))),
        "Tianshou",
    )?;

    let heads = ["mu", "last", "Q"].map(|name| sequence::widths(&weights, &agent.part(name))).concat();
    let actions = heads.last().copied().unwrap_or_default();
    if !critics.is_empty() {
        let is_soft = declared.head == Some(HeadKind::SquashedGaussian);
        assembly.critic = Some(Box::new(move |checkpoint| {
            Ok(Critic { is_soft, ..critic(checkpoint, &critics, &layers, inputs, actions)? })
        }));
    }
    let architecture = trainer::architecture(
        inputs.to_string(),
        &[sequence::widths(&weights, &agent.trunk), heads],
        activation,
    );
    Ok(assembly.finish("Tianshou".into(), architecture, declared))
}

/// DQN, C51, Rainbow and QR-DQN.
fn q_network(assembly: &mut Assembly, agent: &Agent, layers: &Sequence) -> Result<()> {
    let mut take =
        |key: String| assembly.weights.shape(&key).map(|_| assembly.weights.take(&key)).transpose();
    let (atoms, quantiles) =
        (take(child(parent(&agent.own), "support"))?, take(child(&agent.algorithm, "tau_hat"))?);
    let each = atoms.as_ref().or(quantiles.as_ref()).map_or(1, Vec::len);
    let mut x = if assembly.weights.has_under(&agent.part("Q")) {
        let features =
            layers.hidden(&mut assembly.builder, &mut assembly.weights, &agent.trunk, Builder::INPUT)?;
        let (advantage, value) =
            (head(assembly, &agent.part("Q"), features)?, head(assembly, &agent.part("V"), features)?);
        q_values::dueling(&mut assembly.builder, advantage, value, each)?
    } else {
        layers.output(&mut assembly.builder, &mut assembly.weights, &agent.trunk, Builder::INPUT)?
    };
    if let Some(atoms) = atoms {
        x = q_values::expectation(&mut assembly.builder, x, &atoms)?;
    } else if quantiles.is_some() {
        x = q_values::average(&mut assembly.builder, x, each)?;
    }
    assembly.expose("q_values", x, Ending::Unbounded);
    Ok(())
}

struct Actor<'a, 'b> {
    assembly: &'a mut Assembly<'b>,
    agent: &'a Agent,
    facts: &'a SettingValues,
    /// Not known without a critic.
    is_off_policy: Option<bool>,
    declared: &'a mut Declared,
}

impl Actor<'_, '_> {
    /// `max_action` times a tanh, which is then clipped and rescaled like any action.
    fn bounded(&mut self, x: Id, form: &mut Form) -> Id {
        let factor = form.number("max-action", "Factor of the tanh", 1.0, 1e-6..=1e6);
        form.because("max_action, which the file does not record");
        let text = "Its actor gives max_action times a tanh, and the file does not record that number. Which was it?";
        self.declared.doubts.extend(trainer::doubt(text, form));
        let squashed = self.assembly.builder.unary(Unary::Tanh, x);
        self.assembly.builder.with_scalar(Binary::Mul, squashed, factor as f32)
    }

    fn ask_about_scaling(&mut self) {
        self.declared.doubts.push(trainer::scaling_doubt(self.facts, "action_scaling"));
    }

    /// PPO, A2C, TRPO, NPG and SAC.
    fn gaussian(&mut self, features: Id, form: &mut Form) -> Result<()> {
        let mut mean = head(self.assembly, &self.agent.part("mu"), features)?;
        let log_std = match self.assembly.parameter(&child(&self.agent.own, "sigma_param"))? {
            Some(fixed) => fixed,
            None => {
                let raw = head(self.assembly, &self.agent.part("sigma"), features)?;
                self.assembly.builder.activate(Activation::Clamp(-20.0, 2.0), raw)
            }
        };
        // The examples that save statistics all rescale the mean of an unbounded actor.
        let is_as_examples = self.declared.statistics.is_some();
        self.declared.rescaling_implies_no_tanh = is_as_examples;
        let is_bounded = trainer::ends_in_tanh(false, "the file does not say", form);
        let text = "Tianshou's actor passes its mean through a tanh unless it is made with unbounded=True, and the file does not say which. Was there a tanh?";
        if let Some(mut question) = trainer::doubt(text, form) {
            question.choices.reverse();
            question.is_worth_trying = true;
            self.declared.doubts.push(question);
            form.if_blank(if is_as_examples { "nothing, if you choose to rescale" } else { "not known" });
        }
        if is_bounded {
            mean = self.bounded(mean, form);
        }
        if is_bounded || !is_as_examples {
            self.ask_about_scaling();
        }
        self.assembly.gaussian(mean, Some(("log_std", log_std)))?;
        let kinds = [HeadKind::Gaussian, HeadKind::SquashedGaussian];
        let text = "No critic was saved with it, so nothing shows whether tanh follows its Gaussian, as in SAC, or not, as in PPO. Which is it?";
        self.declared
            .doubts
            .extend(self.is_off_policy.is_none().then(|| question_among("head", text, &kinds)));
        self.declared.head = Some(kinds[usize::from(self.is_off_policy == Some(true))]);
        self.declared.scaling = Some(Scaling::Rescale);
        Ok(())
    }

    /// The deterministic and the discrete actor have the same tensors. Without a critic, the environment decides.
    fn plain(&mut self, features: Id, form: &mut Form) -> Result<()> {
        let output = head(self.assembly, &self.agent.part("last"), features)?;
        if self.is_off_policy != Some(true) {
            let logits = self.logits(output, form);
            self.assembly.expose("logits", logits, Ending::Unbounded);
            self.declared.head = self.is_off_policy.map(|_| HeadKind::Logits);
        }
        if self.is_off_policy != Some(false) {
            let action = self.bounded(output, form);
            self.assembly.expose("action", action, Ending::Bounded);
            self.declared.scaling = Some(Scaling::Rescale);
            self.ask_about_scaling();
        }
        Ok(())
    }

    /// By default the actor ends in a softmax, and version 2 then takes that for logits.
    fn logits(&mut self, output: Id, form: &mut Form) -> Id {
        let choices =
            [("none", "One softmax gives the probabilities"), ("softmax", "A softmax gives the logits")];
        let usual = if last_part(parent(&self.agent.own)) == "policy" { "softmax" } else { "none" };
        let choices = choices.map(|(name, label)| (name.into(), label.into())).into();
        let last = form.among("last", "After the last layer", choices, Some(usual));
        form.because("it matters only when discrete actions are sampled");
        let text = "With softmax_output=True and a dist_fn that takes logits, as Tianshou 2 has by default, its scores pass through softmax twice. Which was it here?";
        self.declared.sampling_doubts.extend(trainer::doubt(text, form));
        if last.as_deref() == Some("softmax") { self.assembly.builder.softmax(output) } else { output }
    }
}

/// Its trunk is taken to have the actor's activation.
fn critic(
    checkpoint: &Rc<Checkpoint>,
    critics: &[(&str, String)],
    layers: &Sequence,
    observations: usize,
    actions: usize,
) -> Result<Critic> {
    let trunk = |module: &str| format!("{module}.preprocess.model.model");
    let inputs =
        sequence::inputs(&Weights::new(&checkpoint.state_dict, "the checkpoint"), &trunk(&critics[0].1))?;
    let reads = trainer::reads(inputs, observations, actions)?;
    let (mut assembly, mut heads) = (Assembly::new(checkpoint, inputs, 0), Vec::new());
    for (name, module) in critics {
        let features =
            layers.hidden(&mut assembly.builder, &mut assembly.weights, &trunk(module), Builder::INPUT)?;
        heads.push((*name, head(&mut assembly, &format!("{module}.last.model"), features)?));
    }
    assembly.into_critic(&heads, reads, &[&critics[0].1])
}
