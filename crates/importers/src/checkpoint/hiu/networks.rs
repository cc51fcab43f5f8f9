//! The policy's intentions and their composition, and the Q function's heads.

use std::rc::Rc;

use episcope_core::task;

use super::composition::{Combination, LOG_STD_RANGE, compose, mixing_weights};
use crate::checkpoint::Checkpoint;
use crate::checkpoint::assembly::Assembly;
use episcope_policy::critic::{Critic, Pooling, Reads};
use episcope_policy::interpret::MIXTURE_OUTPUTS;
use episcope_policy::model::Ending;
use episcope_policy::network::{Activation, Binary, Builder, Id, Unary};
use episcope_policy::tasks::Tasks;
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

/// What precedes the names of the Q function's tensors and settings.
pub const CRITIC: &str = "qf1.";

pub struct Shape {
    pub observations: usize,
    pub actions: usize,
    pub intentions: usize,
    pub architecture: String,
    pub tasks: Tasks,
}

/// One pickled module, whose names all start with `prefix`.
struct Module<'a> {
    assembly: Assembly<'a>,
    checkpoint: &'a Checkpoint,
    prefix: &'static str,
}

impl<'a> Module<'a> {
    fn new(checkpoint: &'a Rc<Checkpoint>, prefix: &'static str) -> Result<Self> {
        match Weights::new(&checkpoint.state_dict, "").shape(&format!("{prefix}slayer0.weight")) {
            Some(&[_, inputs]) if inputs > 0 => {
                Ok(Self { assembly: Assembly::new(checkpoint, inputs, 0), checkpoint, prefix })
            }
            _ => Err(refusal!("it has no dense layer 'slayer0'")),
        }
    }

    fn count(&self, name: &str, suffix: &str) -> usize {
        let exists = |index: &usize| {
            self.assembly.weights.has_under(&format!("{}{name}{index}.{suffix}", self.prefix))
        };
        (0..).take_while(exists).count()
    }

    fn activation(&self, setting: &str, default: &str) -> Result<Activation> {
        let class = match self.checkpoint.facts.get(&format!("{}{setting}", self.prefix)).unwrap_or(default) {
            "relu" => "ReLU",
            "elu" => "ELU",
            "selu" => "SELU",
            "leaky_relu" => "LeakyReLU",
            "tanh" => "Tanh",
            "sigmoid" => "Sigmoid",
            "linear" | "identity" => "Identity",
            other => other,
        };
        Activation::from_torch(class).ok_or_else(|| refusal!("its activation, '{class}', is not supported"))
    }

    /// The numbered layers that start with `name`, each followed by the activation that `setting` names.
    fn stack(&mut self, name: &str, setting: &str, mut x: Id) -> Result<Id> {
        let activation = self.activation(setting, "relu")?;
        for index in 0..self.count(name, "weight") {
            x = self.assembly.dense(&format!("{}{name}{index}", self.prefix), x)?;
            x = self.assembly.builder.activate(activation, x);
        }
        Ok(x)
    }

    fn trunk(&mut self) -> Result<Id> {
        let (mut x, owner) = (Builder::INPUT, format!("{}input_normalization.", self.prefix));
        if self.assembly.weights.has_under(&owner) {
            for (name, operation) in [("mean", Binary::Sub), ("std", Binary::Div)] {
                let values = self.assembly.weights.take(&format!("{owner}{name}"))?;
                if values.len() != self.assembly.builder.width(x) {
                    return Err(refusal!("'{owner}{name}' does not have one value for each input"));
                }
                let values = self.assembly.builder.constant(values);
                x = self.assembly.builder.binary(operation, x, values);
            }
        }
        self.stack("slayer", "shared_non_linear_name", x)
    }

    /// A head's hidden layers, then each of its output layers, which must have `width` outputs if that is known.
    fn head<const N: usize>(
        &mut self,
        name: &str,
        layers: [&str; N],
        trunk: Id,
        width: Option<usize>,
    ) -> Result<[Id; N]> {
        let hidden = self.stack(&format!("{name}.layer"), &format!("{name}.non_linear_name"), trunk)?;
        let last = self.activation(&format!("{name}.output_non_linear_name"), "linear")?;
        let mut outputs = [hidden; N];
        for (output, layer) in outputs.iter_mut().zip(layers) {
            let raw = self.assembly.dense(&format!("{}{name}.{layer}", self.prefix), hidden)?;
            if let Some(width) = width.filter(|width| *width != self.assembly.builder.width(raw)) {
                return Err(refusal!("'{name}.{layer}' does not give {width} values"));
            }
            *output = self.assembly.builder.activate(last, raw);
        }
        Ok(outputs)
    }

    fn refuse_unread(&self) -> Result<()> {
        let is_own = |key: &&str| {
            key.starts_with(CRITIC) == (self.prefix == CRITIC) && !key.contains("input_normalization.")
        };
        match self.assembly.weights.unused().find(is_own) {
            Some(key) => {
                Err(refusal!("'{key}' is not part of a standard HIU-SAC network; export it to ONNX"))
            }
            None => Ok(()),
        }
    }
}

pub fn policy(checkpoint: &Rc<Checkpoint>, method: Combination) -> Result<(Assembly<'_>, Shape)> {
    let mut module = Module::new(checkpoint, "")?;
    let (trunk, intentions) = (module.trunk()?, module.count("unintention", ""));
    let actions =
        module.assembly.weights.shape("unintention0.mean_layer.weight").and_then(|shape| shape.first());
    let actions = *actions.ok_or_else(|| refusal!("it has no layer 'unintention0.mean_layer'"))?;
    let (mut means, mut deviations) = (Vec::new(), Vec::new());
    for index in 0..intentions {
        let name = format!("unintention{index}");
        let [mean, log_std] = module.head(&name, ["mean_layer", "log_std_layer"], trunk, Some(actions))?;
        let builder = &mut module.assembly.builder;
        let log_std = builder.activate(Activation::Clamp(LOG_STD_RANGE.0, LOG_STD_RANGE.1), log_std);
        means.push(mean);
        deviations.push(builder.unary(Unary::Exp, log_std));
    }
    let [scores] = module.head("weights_net", ["olayer"], trunk, Some(intentions * actions))?;
    module.refuse_unread()?;

    let mut assembly = module.assembly;
    let (mut tasks, builder) = (Tasks::default(), &mut assembly.builder);
    let (observations, width) = (builder.width(Builder::INPUT), builder.width(trunk));
    let weights = mixing_weights(builder, method, scores, actions);
    let main = match method {
        _ if intentions == 1 => vec![("mean", means[0]), ("std", deviations[0])],
        Combination::Mixture => MIXTURE_OUTPUTS
            .into_iter()
            .zip([&means, &deviations, &weights].map(|parts| builder.concat(parts)))
            .collect(),
        _ => {
            ["mean", "std"].into_iter().zip(compose(builder, method, &means, &deviations, &weights)).collect()
        }
    };
    let weights = builder.concat(&weights);
    main.iter().for_each(|(name, id)| assembly.expose(name, *id, Ending::Unbounded));
    if intentions > 1 {
        tasks.outputs.push((0..main.len()).collect());
        for (index, (mean, deviation)) in means.into_iter().zip(deviations).enumerate() {
            assembly.expose(&format!("task{index}.mean"), mean, Ending::Unbounded);
            assembly.expose(&format!("task{index}.std"), deviation, Ending::Positive);
            tasks.outputs.push(vec![main.len() + 2 * index, main.len() + 2 * index + 1]);
        }
        assembly.expose("weights", weights, Ending::Bounded);
        tasks.weights = Some(main.len() + 2 * intentions);
    }
    let activation = checkpoint.facts.get("shared_non_linear_name").unwrap_or("relu");
    let architecture = format!("{observations} → {width} shared → {intentions} × {actions}, {activation}");
    Ok((assembly, Shape { observations, actions, intentions, architecture, tasks }))
}

/// The file has the main task's head last; here it comes first.
pub fn critic(checkpoint: &Rc<Checkpoint>) -> Result<Critic> {
    if let Some(why) = checkpoint.facts.get("no-critic") {
        return Err(refusal!("{why}"));
    }
    let policy = Module::new(checkpoint, "")?;
    let actions = policy
        .assembly
        .weights
        .shape("unintention0.mean_layer.bias")
        .map_or(0, |shape| shape.iter().product());
    let mut module = Module::new(checkpoint, CRITIC)?;
    let (trunk, count) = (module.trunk()?, module.count("intention", ""));
    let [ours, theirs] = [&policy, &module].map(|module| module.assembly.builder.width(Builder::INPUT));
    let intentions = policy.count("unintention", "");
    if theirs != ours + actions || (count != intentions + 1 && (count, intentions) != (1, 1)) {
        return Err(refusal!("qf1.pt has other sizes than policy.pt, so it is from another run"));
    }
    let head = |index: usize| Ok(module.head(&format!("intention{index}"), ["olayer"], trunk, Some(1))?[0]);
    let mut heads = (0..count).map(head).collect::<Result<Vec<_>>>()?;
    module.refuse_unread()?;
    heads.rotate_right(1);
    let composable = (1..count).map(|number| format!("Composable Task {number}"));
    let names = std::iter::once("Compound Task".into()).chain(composable).collect();
    let network = module.assembly.builder.finish(&heads, &[]);
    let pooling = Pooling::ByTask(task::names(count - 1).collect());
    Ok(Critic { is_soft: true, ..Critic::new(network, Reads::UnitAction, names, pooling) })
}
