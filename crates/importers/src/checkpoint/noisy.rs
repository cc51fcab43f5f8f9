//! The noisy layers of Fortunato et al. (2018). In evaluation mode each is the dense layer of its means.

use std::collections::HashMap;

use episcope_containers::Value;

use super::contents::{Contents, child, has_word, last_part, parent};
use super::modules::Module;

const NOISE: [&str; 7] = ["sigma", "std", "s", "epsilon", "eps", "noise", "rho"];
const MEAN: [&str; 9] = ["mu", "mean", "u", "weight", "weights", "w", "bias", "biases", "b"];

fn is_noise(key: &str) -> bool {
    has_word(last_part(key), &NOISE)
}

fn shape(tensor: &Value) -> &[usize] {
    tensor.as_array().map_or(&[], |array| array.shape())
}

/// Whether a module's tensors are a matrix, perhaps a bias, and noise that includes a matrix of the same shape.
fn is_noisy(own: &[&(String, Value)]) -> bool {
    let (noise, means): (Vec<&(String, Value)>, Vec<_>) =
        own.iter().copied().partition(|(key, _)| is_noise(key));
    let of_rank = |rank: usize| means.iter().filter(move |(_, tensor)| shape(tensor).len() == rank);
    let has_noise =
        |(_, matrix): &&&(String, Value)| noise.iter().any(|(_, own)| shape(own) == shape(matrix));
    means.iter().all(|(key, _)| has_word(last_part(key), &MEAN))
        && of_rank(2).filter(has_noise).count() == 1
        && means.len() == 1 + of_rank(1).count().min(1)
}

/// Puts a dense layer in the place of each noisy one, and tells whether there was any.
pub fn take_means(contents: &mut Contents) -> bool {
    let mut layers: HashMap<&str, Vec<_>> = HashMap::new();
    contents.tensors.iter().for_each(|entry| layers.entry(parent(&entry.0)).or_default().push(entry));
    let noisy: Vec<String> =
        layers.iter().filter(|(_, own)| is_noisy(own)).map(|(name, _)| (*name).into()).collect();
    let is_noisy = |layer: &str| noisy.iter().any(|own| own == layer);
    contents.tensors.retain(|(key, _)| !(is_noise(key) && is_noisy(parent(key))));
    for (key, tensor) in contents.tensors.iter_mut().filter(|(key, _)| is_noisy(parent(key))) {
        *key = child(parent(key), if shape(tensor).len() == 2 { "weight" } else { "bias" });
    }
    for module in contents.modules.iter_mut().filter(|module| is_noisy(&module.name)) {
        *module = Module::only_named(module.name.clone());
    }
    !noisy.is_empty()
}
