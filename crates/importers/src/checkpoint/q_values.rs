//! Q-values from the heads of DQN's descendants. Each head gives its numbers action by action.

use episcope_policy::network::{Binary, Builder, Id, Linear};
use episcope_policy::{Result, refusal};

const MOST_ACTIONS: usize = 4_096;

fn by_action(builder: &mut Builder, x: Id, each: usize) -> Result<Vec<Id>> {
    let width = builder.width(x);
    if each == 0 || !width.is_multiple_of(each) || width / each > MOST_ACTIONS {
        return Err(refusal!(
            "its {width} outputs are not {each} for each of at most {MOST_ACTIONS} actions"
        ));
    }
    Ok((0..width / each).map(|action| builder.slice(x, action * each, each)).collect())
}

/// V + A − mean A, where each action has `atoms` advantages.
pub fn dueling(builder: &mut Builder, advantage: Id, value: Id, atoms: usize) -> Result<Id> {
    if ![1, atoms].contains(&builder.width(value)) {
        return Err(refusal!("its value stream gives {} numbers, not {atoms}", builder.width(value)));
    }
    let actions = by_action(builder, advantage, atoms)?;
    let sum = actions[1..].iter().fold(actions[0], |sum, own| builder.binary(Binary::Add, sum, *own));
    let mean = builder.with_scalar(Binary::Div, sum, actions.len() as f32);
    let shift = builder.binary(Binary::Sub, value, mean);
    let shifts = builder.concat(&vec![shift; actions.len()]);
    Ok(builder.binary(Binary::Add, advantage, shifts))
}

/// The mean of each action's distribution over `atoms`, as in C51.
pub fn expectation(builder: &mut Builder, logits: Id, atoms: &[f32]) -> Result<Id> {
    let mut values = by_action(builder, logits, atoms.len())?;
    for value in &mut values {
        let probabilities = builder.softmax(*value);
        *value = builder.dense(probabilities, Linear { weights: atoms.into(), bias: vec![0.0] });
    }
    Ok(builder.concat(&values))
}

/// The mean of each action's quantiles, as in QR-DQN.
pub fn average(builder: &mut Builder, quantiles: Id, each: usize) -> Result<Id> {
    let mut values = by_action(builder, quantiles, each)?;
    values.iter_mut().for_each(|value| *value = builder.mean(*value));
    Ok(builder.concat(&values))
}

/// Atoms at even steps from `low` to `high`.
pub fn evenly(low: f32, high: f32, count: usize) -> Vec<f32> {
    (0..count).map(|atom| low + atom as f32 * (high - low) / (count - 1) as f32).collect()
}
