//! RecurrentPPO's stacked LSTMs.

use episcope_policy::network::{Builder, Id};
use episcope_policy::weights::Weights;
use episcope_policy::{Result, refusal};

pub fn sizes(weights: &Weights, module: &str) -> Vec<usize> {
    (0..).map_while(|layer| weights.shape(&format!("{module}.weight_hh_l{layer}"))?.get(1).copied()).collect()
}

pub fn state_len(weights: &Weights, module: &str) -> usize {
    sizes(weights, module).iter().fold(0, |sum, size| sum.saturating_add(size.saturating_mul(2)))
}

/// The last layer's output, and the next state. Without such a module the input passes through.
pub fn build(builder: &mut Builder, weights: &mut Weights, module: &str, mut x: Id) -> Result<(Id, Vec<Id>)> {
    let (mut next_state, mut offset) = (Vec::new(), 0);
    for (layer, size) in sizes(weights, module).into_iter().enumerate() {
        let key = |tensor: &str| format!("{module}.{tensor}_l{layer}");
        let from_input = weights.linear(&key("weight_ih"), &key("bias_ih"), builder.width(x))?;
        let gates = from_input.bias.len();
        if gates != size.saturating_mul(4) || weights.shape(&key("weight_hh")) != Some(&[gates, size]) {
            return Err(refusal!("'{}' does not have the shape of a plain LSTM's", key("weight_hh")));
        }
        let from_input = builder.dense(x, from_input);
        let [hidden, cell] = [offset, offset + size].map(|start| builder.slice(Builder::STATE, start, size));
        let from_hidden = builder.dense(hidden, weights.linear(&key("weight_hh"), &key("bias_hh"), size)?);
        let (hidden, cell) = builder.lstm(from_input, from_hidden, cell, [0, 1, 2, 3]);
        next_state.extend([hidden, cell]);
        (x, offset) = (hidden, offset + 2 * size);
    }
    Ok((x, next_state))
}
