//! Pictures that a Python environment gives ready-made. SB3 turns them to have their channels first.

use episcope_core::preprocess::ChannelOrder;
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_policy::model::Model;

/// Whether the sides and channels agree, or either of the two has no such picture.
pub fn have_one_shape(model: &Model, env: &EnvSpec) -> bool {
    match (model.declared.ready_pictures, &env.observation_space) {
        (Some(taken), &Space::Image { height, width, channels, .. }) => {
            (taken.height, taken.width, taken.planes) == (height, width, channels)
        }
        _ => true,
    }
}

/// For each input, its place in the observation, if the two keep their channels at opposite ends.
pub fn transposition(model: &Model, env: &EnvSpec) -> Option<Vec<usize>> {
    let order = model.declared.ready_pictures.filter(|_| have_one_shape(model, env))?.order;
    let Space::Image { height, width, channels, channels_first } = env.observation_space else { return None };
    let (rows, columns) = match (order, channels_first) {
        (ChannelOrder::First, false) if channels > 1 => (channels, height * width),
        (ChannelOrder::Last, true) if channels > 1 => (height * width, channels),
        _ => return None,
    };
    Some((0..rows * columns).map(|index| index % columns * rows + index / columns).collect())
}
