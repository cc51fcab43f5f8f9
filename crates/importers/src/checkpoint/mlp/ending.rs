//! What follows the last dense layer of a network whose trainer is not known.

use episcope_core::policy::{HeadKind, Scaling};
use episcope_core::question::Question;
use episcope_core::setting::Form;

use super::gaps::{Gap, belongs_elsewhere, sequence_of};
use super::layers::{Layer, Layers, ancestors, is_aside, is_spread};
use super::steps::{Step, vector};
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::contents::{child, has_text, last_part, parent};
use crate::checkpoint::modules::Function;
use episcope_policy::Result;
use episcope_policy::model::{Declared, Ending};
use episcope_policy::network::{Binary, Id, Unary};

const SCALES: [&str; 6] =
    ["action_scale", "max_action", "act_limit", "action_bound", "action_limit", "max_act"];

episcope_core::choice! {
    Last {
        Linear = "none", "Nothing";
        Tanh = "tanh", "tanh";
    }
}

pub struct Ends<'a, 'b> {
    pub layers: &'b Layers<'a>,
    pub dense: &'b [&'a str],
    /// What follows the last of them.
    pub gap: &'b Gap<'a>,
    pub has_statistics: bool,
    /// It was stored without its modules, and ran with nothing after its last layer unless the user said so.
    pub is_settled: bool,
}

/// Whether the file lists a sequence's modules, and its activations are among them.
fn shows_its_end(layers: &Layers, sequence: &str) -> bool {
    let mut members = layers.all.iter().filter(|layer| sequence_of(layer.name) == Some(sequence));
    layers.module(sequence).is_some_and(|module| {
        module.class() == "Sequential" || members.any(|layer| layer.is_blank() || layer.is_activation())
    })
}

impl<'a> Ends<'a, '_> {
    fn last_layer(&self) -> &'a str {
        self.dense[self.dense.len() - 1]
    }

    /// A Gaussian's own parameter, if there is just one.
    fn log_std(&self) -> Option<&'a str> {
        let actions = self.layers.sizes(self.last_layer()).outputs as u64;
        let is_it = |key: &&str| {
            let name = last_part(key).replace('_', "");
            (name.ends_with("logstd")
                || ["logstdparameter", "logstdparam", "sigmaparam"].contains(&name.as_str()))
                && self.layers.tensor(key).is_some_and(|array| array.count() == actions)
                && !belongs_elsewhere(self.layers, self.dense, &child(parent(key), "own"))
        };
        let mut found = self.layers.keys().filter(is_it).take(2);
        found.next().filter(|_| found.next().is_none())
    }

    /// The buffer that maps a squashed action to its bounds.
    fn scale(&self) -> Option<String> {
        let keys = ancestors(self.last_layer()).flat_map(|owner| SCALES.map(|name| child(owner, name)));
        { keys }.find(|key| self.layers.tensor(key).is_some())
    }

    fn is_tianshou(&self) -> bool {
        self.dense[0].contains("preprocess.model.")
            && self.log_std().is_some_and(|key| key.ends_with("sigma_param"))
    }

    /// Why nothing is taken to follow the last layer, if there is a reason.
    fn reason_for_nothing(&self) -> Option<&'static str> {
        let Self { layers, dense, .. } = self;
        let (inputs, outputs) = (layers.sizes(dense[0]).inputs, layers.sizes(self.last_layer()).outputs);
        let has_critic_of = |width: usize| {
            layers.dense().any(|(name, sizes)| {
                is_aside(name)
                    && sizes.inputs == width
                    && has_text(name, &["critic", "q", "v"])
                    && !has_text(name, &["actor_targ", "target_actor"])
            })
        };
        // Off-policy actors, which these mark, nearly always end in a tanh.
        let is_off_policy = has_critic_of(inputs + outputs)
            || layers.dense().any(|(name, _)| is_spread(name) || has_text(name, &["targ"]))
            || self.scale().is_some();
        let sequence = sequence_of(self.last_layer()).filter(|sequence| shows_its_end(layers, sequence));
        match sequence {
            _ if self.gap.layers.iter().any(Layer::is_blank) => None,
            _ if self.is_settled => Some("the file does not say"),
            _ if self.is_tianshou() => {
                self.has_statistics.then_some("as in Tianshou's examples that save statistics")
            }
            _ if is_off_policy => None,
            Some(sequence) if ancestors(sequence).all(|owner| layers.module(owner).is_none()) => {
                Some("the network ends there")
            }
            Some(_) if self.log_std().is_some() => {
                Some("the mean ends there, and has a fixed spread as in PPO")
            }
            Some(_) if has_critic_of(inputs) => Some("the actor ends there, beside a critic of states"),
            _ => None,
        }
    }

    /// Whether a tanh is applied. Without an answer none is, which leaves a choice among discrete actions as it is.
    fn squashes(&self, named: &[Step], form: &mut Form, declared: &mut Declared) -> bool {
        let ending = named.last().and_then(|step| step.function()).map(Function::ending);
        let known = match ending {
            Some(Ending::Tanh) => Some((Last::Tanh, "stated in the file")),
            Some(_) => Some((Last::Linear, "the file states how it ends")),
            None => self.reason_for_nothing().map(|reason| (Last::Linear, reason)),
        };
        let is_blank = self.gap.layers.iter().any(Layer::is_blank);
        let last = form.choice("last", "After the last layer", known.map_or(Last::Linear, |(last, _)| last));
        form.because(known.map_or("the file does not say", |(_, reason)| reason));
        let text = if is_blank {
            "A module follows its last layer, but the file does not say which. Does the action pass through a tanh?"
        } else {
            "The file does not say what follows its last layer. Does the action pass through a tanh?"
        };
        if known.is_none() && form.question(text).is_some() {
            form.if_blank("asked if the action is continuous");
            for mut question in form.questions.drain(form.questions.len() - 1..) {
                question.choices.reverse();
                declared.doubts.push(Question { is_worth_trying: true, ..question });
            }
        }
        last == Last::Tanh
    }

    /// Exposes the outputs, the first by `name` if nothing bounds it, and gives the steps that it added.
    pub fn finish(
        &self,
        assembly: &mut Assembly,
        name: &str,
        mut x: Id,
        form: &mut Form,
    ) -> Result<(Declared, Vec<Step<'a>>)> {
        let shown = self.gap.layers.iter().chain(&self.gap.loose_norms).filter(|layer| !layer.is_blank());
        let mut steps: Vec<_> = shown
            .copied()
            .map(Step::Layer)
            .filter(|step| step.function() != Some(Function::Nothing))
            .collect();
        let mut declared = Declared::default();
        let squashes = self.squashes(&steps, form, &mut declared);
        let ending_of = |step: &Step| step.function().map_or(Ending::Unbounded, Function::ending);
        steps.pop_if(|step| ending_of(step) == Ending::Tanh);
        let mut ending = steps.last().map_or(Ending::Unbounded, ending_of);
        for step in &steps {
            x = step.run(assembly, x)?;
        }
        if squashes {
            (x, ending) = (assembly.builder.unary(Unary::Tanh, x), Ending::Tanh);
        }
        if let Some(key) = self.scale().filter(|_| !self.is_settled) {
            for (op, key) in [(Binary::Mul, key.clone()), (Binary::Add, child(parent(&key), "action_bias"))] {
                x = vector(assembly, &key, x)?.map_or(x, |values| assembly.builder.binary(op, x, values));
            }
            ending = Ending::Bounded;
        }
        assembly.expose(if ending == Ending::Unbounded { name } else { "output" }, x, ending);
        if let Some(key) = self.log_std() {
            let values = assembly.weights.take(key)?;
            let values = assembly.builder.constant(values);
            assembly.expose("log_std", values, Ending::Unbounded);
        }
        // Both libraries clip an action to ±1, and map that to the bounds.
        if !self.is_settled && (self.is_tianshou() || self.dense[0].contains("a2c_network.")) {
            declared.head = self.is_tianshou().then_some(HeadKind::Gaussian);
            declared.scaling = Some(Scaling::Rescale);
        }
        Ok((declared, steps))
    }
}
