//! Policies that would pass for a rollout or log, since they are only arrays.

use episcope_containers::Value;
use episcope_core::text::stem;

use crate::error::{Result, not_records};
use crate::{names, tensor};

/// States by actions of FrozenLake, its 8×8 map, CliffWalking and Taxi.
const TOY_TEXT_SHAPES: &[[usize; 2]] = &[[16, 4], [64, 4], [48, 4], [500, 6]];

pub(crate) fn q_table<T>() -> Result<T> {
    not_records("it is a Q-table: a policy to evaluate, if it has a row of action values for each state")
}

pub(crate) fn keras_model<T>() -> Result<T> {
    not_records("it is a Keras model, and so a policy")
}

/// For an array that is alone in its file.
pub(crate) fn is_q_table(array: &Value, path: &str) -> bool {
    let (name, shape) = (stem(path), tensor::squeezed_shape(array).unwrap_or_default());
    let says_otherwise = names::meaning(name).is_some()
        || ["rew", "return", "score", "obs", "state", "action"]
            .iter()
            .any(|word| name.to_lowercase().contains(word));
    shape.len() > 1
        && (names::is_q_table(name)
            || (!says_otherwise && TOY_TEXT_SHAPES.iter().any(|known| shape == known)))
}

/// The groups that `save` and `save_weights` write to HDF5.
pub(crate) fn is_keras(root: &Value) -> bool {
    ["model_weights", "top_level_model_weights", "_layer_checkpoint_dependencies"]
        .iter()
        .any(|key| root.get(key).is_some())
        || (root.get("vars").is_some() && root.get("layers").is_some())
}

/// A checkpoint also has lists of numbers, but they are no series.
pub(crate) fn refuse_weights<'a>(array_keys: impl Iterator<Item = &'a String>) -> Result<()> {
    for key in array_keys {
        if key.ends_with("/kernel:0") {
            return keras_model();
        } else if [".weight", "/weight", "/kernel"].iter().any(|end| key.ends_with(end)) {
            return not_records("it holds the weights of a network");
        }
    }
    Ok(())
}
