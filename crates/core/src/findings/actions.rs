//! Continuous actions that stay at their limits, or that jump to and fro. To switch between discrete ones is normal.

use super::{Evidence, Finding, share};
use crate::episode::Trace;
use crate::text::counted;

/// Of steps, or of decisions under frame skip.
const FEWEST_STEPS: usize = 100;
/// An action within this share of its range from a limit is at it.
const NEAR: f64 = 0.01;
const SATURATED_SHARE: f64 = 0.6;
const CHATTERING_SHARE: f64 = 0.5;

/// The steps of one action component for which something holds.
struct Count<'a> {
    name: &'a str,
    steps: usize,
    hits: usize,
}

/// Gets the bounds and the clipped actions of an episode, one for each decision, and gives steps and hits.
type Tally = fn((f64, f64), &[f64]) -> (usize, usize);

fn counts<'a>(evidence: &'a Evidence, tally: Tally) -> Vec<Count<'a>> {
    let skip = evidence.sample.iter().fold(0, |skip, (_, trace)| changes(trace).fold(skip, common_divisor));
    // Actions that hardly ever change say nothing of frame skip.
    let skip = if (1..=16).contains(&skip) { skip } else { 1 };
    let count = |(component, bounds): (usize, &Option<(f64, f64)>)| {
        let (low, high) = bounds.filter(|(low, high)| low < high && (high - low).is_finite())?;
        let mut count = Count { name: "", steps: 0, hits: 0 };
        for (_, trace) in &evidence.sample {
            let channel = trace.actions.get(component)?;
            let clipped: Vec<f64> =
                channel.values.iter().step_by(skip).map(|value| value.clamp(low, high)).collect();
            let (steps, hits) = tally((low, high), &clipped);
            count = Count { name: &channel.name, steps: count.steps + steps, hits: count.hits + hits };
        }
        Some(count).filter(|count| count.steps >= FEWEST_STEPS)
    };
    evidence.bounds.iter().enumerate().filter_map(count).collect()
}

/// The steps whose action differs from the one before.
fn changes(trace: &Trace) -> impl Iterator<Item = usize> {
    trace.actions.iter().flat_map(|channel| {
        (1..).zip(channel.values.windows(2)).filter(|(_, pair)| pair[0] != pair[1]).map(|(step, _)| step)
    })
}

fn common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

fn examined(evidence: &Evidence) -> String {
    format!("in the {} examined", counted(evidence.sample.len(), "episode"))
}

pub fn saturation(evidence: &Evidence) -> Option<Finding> {
    let counts = counts(evidence, |(low, high), actions| {
        // A limit of zero, as of a brake, is rest.
        let is_at = |limit: f64, action: f64| limit != 0.0 && (action - limit).abs() <= NEAR * (high - low);
        (actions.len(), actions.iter().filter(|&&action| is_at(low, action) || is_at(high, action)).count())
    });
    let (steps, hits) =
        counts.iter().fold((0, 0), |(steps, hits), count| (steps + count.steps, hits + count.hits));
    let worst = counts.iter().max_by_key(|count| count.hits)?;
    let (time, examined) = (share(hits, steps), examined(evidence));
    let text = match counts.len() {
        1 => format!("The action is saturated: {} is at a limit {time} of the time, {examined}.", worst.name),
        _ => format!(
            "The actions are saturated: they are at a limit {time} of the time {examined}, and {} most often ({}).",
            worst.name,
            share(worst.hits, worst.steps)
        ),
    };
    (hits as f64 >= SATURATED_SHARE * steps as f64)
        .then(|| Finding::new("saturation", text, evidence.sampled_rows()))
}

pub fn chatter(evidence: &Evidence) -> Option<Finding> {
    let counts = counts(evidence, |(low, high), actions| {
        let turns_back = |three: &&[f64]| {
            let (there, back) = (three[1] - three[0], three[2] - three[1]);
            there * back < 0.0 && there.abs().min(back.abs()) > (high - low) / 4.0
        };
        (actions.len().saturating_sub(2), actions.windows(3).filter(turns_back).count())
    });
    let worst = counts.iter().max_by_key(|count| count.hits).filter(|_| !evidence.is_sampled)?;
    let text = format!(
        "The action chatters: {} jumps by over a quarter of its range and straight back {} of the time, {}.",
        worst.name,
        share(worst.hits, worst.steps),
        examined(evidence)
    );
    (worst.hits as f64 >= CHATTERING_SHARE * worst.steps as f64)
        .then(|| Finding::new("chatter", text, evidence.sampled_rows()))
}
