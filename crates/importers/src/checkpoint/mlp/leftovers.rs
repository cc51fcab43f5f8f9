//! The tensors and modules that a network was built without. None that may affect the action is passed over.

use episcope_core::setting::Form;

use super::gaps::{Gap, belongs_elsewhere, shared_owner};
use super::layers::{Kind, Layer, Layers};
use super::streams;
use crate::checkpoint::ask_to_ignore;
use crate::checkpoint::contents::{has_text, has_word, last_part, parent, words};
use crate::checkpoint::modules::{Function, Module};
use episcope_policy::{Result, refusal};

const MOST_NAMED: usize = 6;

/// What kind of layer a tensor belongs to, if it is one that only ONNX can bring here.
fn unsupported(layers: &Layers, key: &str) -> Option<&'static str> {
    let (own, rank) = (last_part(key), layers.tensor(key)?.shape().len());
    Some(match own {
        _ if own.starts_with("weight_ih") || own.starts_with("weight_hh") => "a recurrent cell",
        "weight" if rank > 2 => "a convolution",
        "weight" if rank == 2 => "an embedding or a custom layer",
        "weight_mu" | "mu_W" | "w_mu" | "mu_weight" | "mu_w" => "a noisy layer",
        "weight_orig" | "weight_v" | "original" | "original1" => "a layer with reparametrised weights",
        "atoms" | "support" | "supports" => "a distribution of returns",
        _ => return None,
    })
}

/// Refuses a file whose action needs a layer that is not run here.
pub fn refuse_unsupported(layers: &Layers, dense: &[&str]) -> Result<()> {
    let head = |word: &str| layers.dense().find(|(name, _)| has_word(last_part(name), &[word]));
    if let (Some((alpha, _)), Some((beta, _))) = (head("alpha"), head("beta")) {
        return Err(refusal!(
            "'{alpha}' and '{beta}' give a Beta distribution, by code that is not in the file; export the policy to ONNX"
        ));
    }
    let is_dense = |key: &str| layers.get(parent(key)).is_some_and(|layer| layer.is_dense());
    let atoms = streams::atoms(layers, dense);
    let found = layers.keys().filter(|key| !is_dense(key) && Some(*key) != atoms).find_map(|key| {
        unsupported(layers, key).filter(|_| !belongs_elsewhere(layers, dense, key)).map(|kind| (key, kind))
    });
    found.map_or(Ok(()), |(key, kind)| {
        Err(refusal!(
            "'{key}' belongs to {kind}, which cannot be run from a state dict; export the policy to ONNX"
        ))
    })
}

/// After the last layer of a dueling or distributional head, only the softmax that is applied anyway may come.
pub fn refuse_ending(gap: &Gap) -> Result<()> {
    let is_harmless = |layer: &&Layer| {
        let function = layer.module.and_then(Module::function);
        matches!(function, Some(Function::Nothing | Function::Softmax | Function::LogSoftmax))
    };
    gap.layers.iter().chain(&gap.loose_norms).find(|layer| !is_harmless(layer)).map_or(Ok(()), |layer| {
        Err(refusal!(
            "{} follows the last layer of its Q-network; export the policy to ONNX",
            layer.describe()
        ))
    })
}

/// What trainers save about their own progress. Inside the network's module, only a single number can be that.
fn is_bookkeeping(layers: &Layers, dense: &[&str], key: &str) -> bool {
    let owner = shared_owner(dense, key);
    let is_number = layers.tensor(key).is_some_and(|array| array.count() == 1);
    let own = key[owner.len()..].trim_start_matches('.');
    has_text(own, &["observation_space.", "action_space."])
        || (names_progress(own) && (is_number || layers.module(owner).is_none()))
}

fn names_progress(key: &str) -> bool {
    let starts = [
        "reward", "return", "loss", "score", "step", "timestep", "epoch", "episode", "iter", "count",
        "length",
    ];
    words(key).iter().any(|word| starts.iter().any(|start| word.starts_with(start)))
        || has_word(
            key,
            &[
                "rng",
                "seed",
                "lr",
                "gamma",
                "entropy",
                "history",
                "replay",
                "buffer",
                "scheduler",
                "ret",
                "rew",
            ],
        )
        || has_text(key, &["log_alpha", "log_ent_coef", "random_state"])
        || ["alpha", "epsilon"].contains(&key)
}

/// `tensors` were not used, and `loose` are the modules beside the path.
pub fn ask(layers: &Layers, dense: &[&str], tensors: &[&str], loose: &[Layer], form: &mut Form) {
    let is_doubtful =
        |key: &&&str| !is_bookkeeping(layers, dense, key) && !belongs_elsewhere(layers, dense, key);
    let is_in_layer = |key: &str| layers.get(parent(key)).is_some_and(|layer| layer.is_norm());
    let mut names: Vec<_> = tensors
        .iter()
        .filter(is_doubtful)
        .map(|key| if is_in_layer(key) { parent(key) } else { key })
        .collect();
    let may_act = |module: &&Module| match module.function() {
        Some(function) => matches!(function, Function::Standardise { .. }),
        None => {
            !module.class().is_empty()
                && !has_text(module.class(), &["loss", "sequential", "modulelist", "noise"])
        }
    };
    let bare = loose.iter().filter(|layer| layer.kind == Kind::Bare).filter_map(|layer| layer.module);
    names.extend(bare.filter(may_act).map(|module| module.name.as_str()));
    names.dedup();
    if names.is_empty() {
        return;
    }
    let more = if names.len() > MOST_NAMED { " and more" } else { "" };
    let listed = format!("{}{more}", names[..names.len().min(MOST_NAMED)].join(", "));
    ask_to_ignore(
        form,
        &listed,
        &format!(
            "These parts have no known place in the network: {listed}. If they affect the action, name a norm layer among the 'layers', or export the policy to ONNX. Should it run without them?"
        ),
    );
}
