//! Weights without a configuration. Their shapes must leave one way to join them, and the rest is asked.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_core::choice::Choice;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::{file_name, natural_order};
use episcope_saved::packed::Tensor;

use super::hdf5::Saved;
use crate::checkpoint::Checkpoint;
use crate::checkpoint::assembly::Assembly;
use crate::checkpoint::chain::{self, Chain};
use crate::checkpoint::flax::dense;
use crate::checkpoint::modules::Nonlinearity;
use episcope_policy::model::{Declared, Ending, Model};
use episcope_policy::network::{Activation, Builder};
use episcope_policy::{PolicyError, Result, refusal, weights};

/// The fact that counts the last layers, which lie side by side.
pub const HEADS: &str = "heads";
/// The fact that names the activation whose own layers are in the file.
const SHOWN: &str = "shown";
const MOST_LAYERS: usize = 100;
const MOST_HEADS: usize = 8;

/// Layers without weights that change nothing, or that the questions stand for.
const HARMLESS: [&str; 10] = [
    "input_layer",
    "flatten",
    "reshape",
    "dropout",
    "gaussian_noise",
    "activation",
    "re_lu",
    "softmax",
    "sequential",
    "functional",
];

struct Dense<'a> {
    inputs: u64,
    outputs: u64,
    variables: Vec<&'a Tensor>,
}

fn unclear(what: &str) -> PolicyError {
    refusal!("it holds only weights, and they do not show {what}; save the whole model with model.save")
}

/// The name and variables of each layer.
fn layers(saved: &Saved) -> Vec<(&str, Vec<&Tensor>)> {
    let mut groups: Vec<_> = saved.groups.iter().filter_map(|group| group.strip_suffix("/vars")).collect();
    groups.sort_by(|one, other| natural_order(one, other));
    groups.retain(|group| !group.contains("metrics") && !group.contains("seed_generator"));
    let newer = groups.into_iter().map(|group| (file_name(group), saved.numbered(&format!("{group}/vars"))));
    newer.chain(saved.texts("layer_names").iter().map(|name| (name.as_str(), saved.listed(name)))).collect()
}

pub fn extract(saved: &Saved) -> Result<(SettingValues, Value)> {
    let (mut facts, mut rest, all) = (SettingValues::default(), Vec::new(), layers(saved));
    for (index, (name, variables)) in all.iter().enumerate() {
        let class = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).trim_end_matches('_');
        let shapes: Vec<_> = variables.iter().map(|own| &own.shape[..]).collect();
        match (class, &shapes[..]) {
            ("dense", &[&[inputs, outputs]]) | (_, &[&[inputs, outputs], &[_]]) => {
                rest.push(Dense { inputs, outputs, variables: variables.clone() })
            }
            ("leaky_re_lu" | "elu", []) => facts.set(SHOWN, Some(class.into())),
            // Keras 2 lists the factor that follows an actor's tanh, which `scaling` stands for.
            ("tf.math.multiply", []) if index + 1 == all.len() => {}
            (_, []) if HARMLESS.contains(&class) || class.ends_with("input") => {}
            _ => return Err(unclear(&format!("what its layer '{name:.60}' does"))),
        }
    }
    if !(1..=MOST_LAYERS).contains(&rest.len()) {
        return Err(refusal!("it has {} dense layers, and 1 to {MOST_LAYERS} are read", rest.len()));
    }
    let (hidden, heads) = arrange(rest)?;
    facts.set(HEADS, Some(heads.len().to_string()));
    let mut tensors = Vec::new();
    for (stem, layers) in [("hidden", hidden), ("head", heads)] {
        for (index, Dense { outputs, variables, .. }) in layers.into_iter().enumerate() {
            let zeros = || Tensor {
                name: String::new(),
                shape: vec![outputs],
                values: vec![0.0; variables[0].values.len().min(outputs as usize)],
            };
            let bias = variables.get(1).map_or_else(zeros, |&bias| bias.clone());
            tensors.push(Tensor { name: format!("{stem}{index}/kernel"), ..variables[0].clone() });
            tensors.push(Tensor { name: format!("{stem}{index}/bias"), ..bias });
        }
    }
    Ok((facts, weights::state_dict(tensors)?))
}

/// The hidden layers in order, and the heads. A subclassed model lists its layers by their names.
fn arrange(mut rest: Vec<Dense>) -> Result<(Vec<Dense>, Vec<Dense>)> {
    let others = |rest: &[Dense], index: usize, is_joined: &dyn Fn(&Dense) -> bool| {
        rest.iter().enumerate().any(|(place, other)| place != index && is_joined(other))
    };
    let first =
        (0..rest.len()).find(|&index| !others(&rest, index, &|other| other.outputs == rest[index].inputs));
    let (mut width, mut hidden, mut had_choice) = (rest[first.unwrap_or(0)].inputs, Vec::new(), false);
    loop {
        let fitting: Vec<_> = (0..rest.len()).filter(|&index| rest[index].inputs == width).collect();
        let feeds = |index: &&usize| others(&rest, **index, &|other| other.inputs == rest[**index].outputs);
        let Some(&next) = fitting.iter().find(feeds) else {
            // With several heads, a choice on the way may have been one between two towers.
            let is_clear =
                fitting.len() == rest.len() && rest.len() <= if had_choice { 1 } else { MOST_HEADS };
            return if is_clear { Ok((hidden, rest)) } else { Err(unclear("how its layers are joined")) };
        };
        had_choice |= fitting.len() > 1;
        width = rest[next].outputs;
        hidden.push(rest.remove(next));
    }
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    let (facts, hidden) = (&checkpoint.facts, Chain::find(&checkpoint.state_dict, "hidden").ok());
    let (usual, slope) = match facts.get(SHOWN) {
        Some("elu") => (Nonlinearity::Elu, 0.2),
        // The defaults of the layer and of the function differ.
        Some(_) => (Nonlinearity::LeakyRelu, 0.3),
        None => (Nonlinearity::Relu, 0.2),
    };
    let first = hidden.as_ref().map_or_else(
        || Chain::find(&checkpoint.state_dict, "head").map(|heads| heads.sizes[0]),
        |own| Ok(own.sizes[0]),
    )?;
    let (mut assembly, mut features) = (Assembly::new(checkpoint, first, 0), Builder::INPUT);
    let (mut architecture, mut label) = (first.to_string(), String::new());
    if let Some(hidden) = hidden {
        let nonlinearity = chain::ask_activation(form, usual, None, "the likeliest");
        let activation = if nonlinearity == Nonlinearity::LeakyRelu {
            Activation::LeakyRelu { slope }
        } else {
            nonlinearity.activation()
        };
        features = hidden.run(&mut assembly, features, activation, false)?;
        (architecture, label) = (hidden.describe(), format!(", {}", nonlinearity.label()));
    }
    let count = facts.get(HEADS).and_then(|count| count.parse().ok()).unwrap_or(1).clamp(1, MOST_HEADS);
    let heads: Vec<_> = (0..count)
        .map(|index| dense(&mut assembly, &format!("head{index}"), features))
        .collect::<Result<_>>()?;
    let widths: Vec<_> = heads.iter().map(|&head| assembly.builder.width(head)).collect();
    let (mut declared, all) = (Declared::default(), assembly.builder.concat(&heads));
    let (ended, ending) = chain::ask_last(&mut assembly, all, form, &mut declared);
    for (index, &width) in widths.iter().enumerate() {
        // One number beside the scores or actions is a critic's.
        if count == 2 && width == 1 && widths[1 - index] > 1 {
            assembly.expose("value", heads[index], Ending::Unbounded);
        } else {
            let output = assembly.builder.slice(ended, widths[..index].iter().sum(), width);
            assembly.expose(
                &if count == 1 { "output".into() } else { format!("output_{index}") },
                output,
                ending,
            );
        }
    }
    let widths: Vec<_> = widths.iter().map(usize::to_string).collect();
    Ok(assembly.finish(
        "Keras weights".into(),
        format!("{architecture} → {}{label}", widths.join(" and ")),
        declared,
    ))
}
