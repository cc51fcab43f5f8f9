//! The traces of its last steps that training leaves in a zip.

use episcope_containers::Value;
use episcope_core::space::Space;

use super::data::Data;
use episcope_policy::normalizer::evidence::{LastSteps, Learner, Rows};

/// `None` if it holds no original observations, which shows that it was trained without `VecNormalize`, or not at all.
pub fn read(data: &Data, version: &str) -> Option<LastSteps> {
    if !data.saved_original_observations() || data.observes_bytes() {
        return None;
    }
    let rows = |key: &str| data.unpickled(key).map(|value| Rows::all(&value)).unwrap_or_default();
    let space = data.space("observation_space").ok()?;
    Some(LastSteps {
        learner: match data.algorithm() {
            _ if data.is_off_policy() => Learner::OffPolicy,
            "ARS" => Learner::Ars,
            _ => Learner::OnPolicy,
        },
        seen: rows("_last_obs"),
        original: rows("_last_original_obs"),
        bounds: if matches!(space, Space::Box { .. }) { space.bounds() } else { Vec::new() },
        normalises_to_single: !version.is_empty() && !version.starts_with("0."),
        input_powers: data.input_powers(),
        steps: data.number("num_timesteps"),
    })
}

/// Adam and RMSprop keep the mean square of each gradient. That of a weight of the first layer is its bias's
/// times the input, so the ratio of the two tells how large each input was.
pub fn input_powers(optimiser: &Value, inputs: usize) -> Option<Vec<f32>> {
    let squares =
        |(_, state): &'_ (Value, Value)| state.get("exp_avg_sq").or(state.get("square_avg")).cloned();
    let squares: Vec<Value> = optimiser.get("state")?.pairs().filter_map(squares).collect();
    let (weights, bias) = squares.windows(2).find_map(|pair| {
        let (weights, bias) = (pair[0].as_array()?, pair[1].as_array()?);
        matches!(*bias.shape(), [units] if weights.shape() == [units, inputs]).then_some((weights, bias))
    })?;
    let (weights, total) = (weights.to_f32().ok()?, bias.to_f32().ok()?.iter().sum::<f32>());
    let power = |input: usize| weights.iter().skip(input).step_by(inputs).sum::<f32>() / total;
    Some((0..inputs).map(power).collect::<Vec<_>>())
        .filter(|powers| powers.iter().all(|power| power.is_finite()))
}
