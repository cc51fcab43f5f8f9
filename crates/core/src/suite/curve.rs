//! Score against training time.

use serde::{Deserialize, Serialize};

use super::analysis::grouped_by;
use super::intervals::over_runs;
use super::{Estimate, Score};
use crate::statistics::mean;

/// The unit that training logs have too.
pub const TRAINING_STEPS: &str = "training steps";

/// One run's checkpoints on one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub method: String,
    pub run: String,
    pub task: String,
    pub unit: String,
    pub scores: Vec<usize>,
    pub steps: Vec<u64>,
    /// With intervals over episodes.
    pub returns: Vec<Estimate>,
}

/// The mean of a method's runs on one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MethodCurve {
    pub method: String,
    pub task: String,
    pub unit: String,
    /// The next three have an entry for each point.
    pub steps: Vec<u64>,
    /// With intervals over runs.
    pub returns: Vec<Estimate>,
    pub runs: Vec<usize>,
}

/// A checkpoint whose name has no number tells its step itself, in training steps.
fn unit<'a>(mut scores: impl Iterator<Item = &'a Score>) -> String {
    let numbered = scores.find(|score| score.place.rank().0 == 1);
    numbered.map_or(TRAINING_STEPS, |score| score.place.unit()).into()
}

/// A run's score at a step, from the line between its checkpoints.
fn at_step(points: &[(u64, f64)], step: u64) -> Option<f64> {
    let after = points.partition_point(|point| point.0 < step);
    let &(end, last) = points.get(after)?;
    if end == step {
        return Some(last);
    }
    let (start, first) = points[after.checked_sub(1)?];
    Some(first + (last - first) * (step - start) as f64 / (end - start) as f64)
}

/// A checkpoint that training kept for being the best is left out, as it would lift the mean.
pub(super) fn method_curves(scores: &[Score]) -> Vec<MethodCurve> {
    let timed =
        (0..scores.len()).filter(|&at| scores[at].place.step.is_some() && !scores[at].place.is_best());
    let line = |positions: Vec<usize>| {
        let mut points = std::collections::BTreeMap::new();
        for Score { place, value, .. } in positions.iter().map(|&at| &scores[at]) {
            let point = points.entry(place.step.unwrap_or(0)).or_insert((place.rank(), *value));
            *point = if place.rank() > point.0 { (place.rank(), *value) } else { *point };
        }
        points.into_iter().map(|(step, (_, value))| (step, value)).collect::<Vec<_>>()
    };
    let curve = |own: Vec<usize>| {
        let runs = grouped_by(scores, own.iter().copied(), |score| &score.place.run);
        let lines: Vec<_> = runs.into_iter().map(line).collect();
        let fullest = lines.iter().max_by_key(|line| line.len()).into_iter().flatten();
        let steps: Vec<_> = fullest.map(|(step, _)| *step).collect();
        let values = |&step: &u64| lines.iter().filter_map(|line| at_step(line, step)).collect();
        let values: Vec<Vec<f64>> = steps.iter().map(values).collect();
        MethodCurve {
            method: scores[own[0]].place.method.clone(),
            task: scores[own[0]].task.clone(),
            unit: unit(own.iter().map(|&at| &scores[at])),
            steps,
            returns: values
                .iter()
                .map(|runs| Estimate { value: mean(runs), ci95: over_runs(runs) })
                .collect(),
            runs: values.iter().map(Vec::len).collect(),
        }
    };
    grouped_by(scores, timed, |score| &score.place.method).into_iter().map(curve).collect()
}

pub(super) fn curves(scores: &[Score]) -> Vec<Curve> {
    let mut timed: Vec<_> =
        scores.iter().enumerate().filter(|(_, score)| score.place.step.is_some()).collect();
    timed.sort_by_key(|(_, score)| (&score.place.run, &score.task, score.place.step));
    let runs = timed
        .chunk_by(|(_, a), (_, b)| a.place.run == b.place.run && a.task == b.task)
        .filter(|points| points.len() > 1);
    let curve = |points: &[(usize, &Score)]| Curve {
        method: points[0].1.place.method.clone(),
        run: points[0].1.place.run.clone(),
        task: points[0].1.task.clone(),
        unit: unit(points.iter().map(|(_, score)| *score)),
        scores: points.iter().map(|(position, _)| *position).collect(),
        steps: points.iter().filter_map(|(_, score)| score.place.step).collect(),
        returns: points.iter().map(|(_, score)| Estimate { value: score.value, ci95: score.ci95 }).collect(),
    };
    runs.map(curve).collect()
}
