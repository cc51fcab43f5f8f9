//! sb3-contrib's CrossQ: SAC with a batch renormalisation before each dense layer.

use super::data::{Data, number};
use crate::sequence::Sequence;
use episcope_policy::network::Activation;
use episcope_policy::weights::Weights;

pub const EPSILON: &str = "batch_norm_eps";

/// How to run a module, if it has such layers.
pub fn layers(data: &Data, weights: &Weights, module: &str, activation: Activation) -> Option<Sequence> {
    weights.shape(&format!("{module}.0.ra_mean"))?;
    let norm_epsilon = number(data.policy_argument(EPSILON)).unwrap_or(1e-3) as f32;
    Some(Sequence { norm_epsilon, ..Sequence::of(activation) })
}
