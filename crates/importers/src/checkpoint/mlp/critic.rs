//! The value network of CleanRL's PPO agents.

use std::rc::Rc;

use super::layers::Layers;
use crate::checkpoint::Checkpoint;
use crate::checkpoint::assembly::Assembly;
use episcope_policy::critic::Critic;
use episcope_policy::network::{Builder, Unary};
use episcope_policy::{Result, refusal};

pub fn cleanrl_value(checkpoint: &Rc<Checkpoint>) -> Result<Critic> {
    let layers = Layers::new(&checkpoint.state_dict, &[]);
    let owner = layers.keys().find_map(|key| key.strip_suffix("critic.0.weight"));
    let module = format!("{}critic", owner.ok_or_else(|| refusal!("its critic was not saved"))?);
    let (mut assembly, mut x) =
        (Assembly::new(checkpoint, layers.sizes(&format!("{module}.0")).inputs, 0), Builder::INPUT);
    for (index, layer) in assembly.weights.layers(&module)?.iter().enumerate() {
        let features = if index == 0 { x } else { assembly.builder.unary(Unary::Tanh, x) };
        x = assembly.dense(layer, features)?;
    }
    if assembly.builder.width(x) != 1 || assembly.weights.has_under(&module) {
        return Err(refusal!("its critic is not laid out as CleanRL's"));
    }
    Ok(Critic::of_value(assembly.builder.finish(&[x], &[])))
}
