//! A critic whose estimate at the start is far from the discounted return that followed.

use super::{Evidence, Expectations, Finding, rounded};
use crate::episode::{End, Trace};
use crate::statistics::mean;
use crate::text::{brief, counted};

const FEWEST_EPISODES: usize = 5;
/// The most weight that the steps beyond a time limit may have, since the critic may count them.
const MOST_UNSEEN: f64 = 0.15;
/// Of the larger of the estimate and the return.
const FAR_OFF: f64 = 0.5;

/// Absent if too much of it was cut off.
fn discounted_return(trace: &Trace, Expectations { discount, skip, .. }: &Expectations) -> Option<f64> {
    let (mut sum, mut weight) = (0.0, 1.0);
    for rewards in trace.rewards.first()?.values.chunks((*skip).max(1) as usize) {
        sum += weight * rewards.iter().sum::<f64>();
        weight *= discount;
    }
    (trace.end == End::Terminated || (trace.end == End::Truncated && weight <= MOST_UNSEEN)).then_some(sum)
}

pub fn miss(evidence: &Evidence) -> Option<Finding> {
    let expectations = evidence.expectations.as_ref()?;
    let followed = evidence.sample.iter().map(|(_, trace)| discounted_return(trace, expectations));
    let (followed, expected) = (followed.collect::<Option<Vec<f64>>>()?, &expectations.values);
    if followed.len() < FEWEST_EPISODES || followed.len() != expected.len() {
        return None;
    }
    let (estimate, truth) = (mean(expected), mean(&followed));
    // Returns that cancel out would make any error look large.
    let size = mean(&followed.iter().map(|value| value.abs()).collect::<Vec<_>>()).max(estimate.abs());
    let is_always = expected
        .iter()
        .zip(&followed)
        .all(|(expected, followed)| (expected - followed) * (estimate - truth) > 0.0);
    // A small chance of a large reward rightly keeps an estimate above a few returns of nothing.
    let is_telling = followed.iter().any(|&value| value != 0.0);
    let text = format!(
        "The critic is far off: at the start of {} it expects {} on average, but a discounted return of {} followed (discount {}). Exploration or scaled rewards in training can cause this.",
        counted(followed.len(), "episode"),
        rounded(estimate),
        rounded(truth),
        brief(expectations.discount),
    );
    (is_always && is_telling && (estimate - truth).abs() > FAR_OFF * size)
        .then(|| Finding::new("critic", text, evidence.sampled_rows()))
}
