//! Pictures that an environment gives ready-made. SB3 turns them to have their channels first.

use episcope_core::preprocess::{ChannelOrder, PixelScale};
use episcope_core::space::Space;
use episcope_envs::EnvSpec;
use episcope_policy::model::Model;

/// The height, width and channels of an observation that is one picture, and whether the channels come first.
fn picture(space: &Space) -> Option<([usize; 3], bool)> {
    match *space {
        Space::Image { height, width, channels, channels_first } => {
            Some(([height, width, channels], channels_first))
        }
        // One that is too small to come from a camera. As in SB3, the shortest axis holds the channels.
        Space::Box { ref shape, .. } => match shape[..] {
            [channels, height, width] if channels <= height.min(width) => {
                Some(([height, width, channels], true))
            }
            [height, width, channels] => Some(([height, width, channels], false)),
            _ => None,
        },
        Space::Dict(ref entries) if entries.len() == 1 => picture(&entries[0].1),
        _ => None,
    }
}

/// Whether the sides and channels agree, or the policy takes no such picture.
pub fn have_one_shape(model: &Model, env: &EnvSpec) -> bool {
    let Some(taken) = model.declared.ready_pictures else { return true };
    match picture(&env.observation_space) {
        Some((sizes, _)) => sizes == [taken.height, taken.width, taken.planes],
        None => matches!(&env.observation_space, Space::Box { shape, .. } if shape.len() > 1),
    }
}

/// For each input, its place in the observation, if the picture must be turned or scaled.
pub fn places(model: &Model, env: &EnvSpec, scale: PixelScale) -> Option<Vec<usize>> {
    let len = env.observation_space.flat_len();
    let order =
        model.declared.ready_pictures.filter(|_| len == model.input_len && have_one_shape(model, env))?.order;
    let (rows, columns) = match (order, picture(&env.observation_space)) {
        (ChannelOrder::First, Some(([height, width, channels], false))) if channels > 1 => {
            (channels, height * width)
        }
        (ChannelOrder::Last, Some(([height, width, channels], true))) if channels > 1 => {
            (height * width, channels)
        }
        _ if scale != PixelScale::Bytes => (1, len),
        _ => return None,
    };
    Some((0..len).map(|index| index % columns * rows + index / columns).collect())
}
