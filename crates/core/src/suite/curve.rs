//! Score against training time.

use serde::{Deserialize, Serialize};

use super::{Estimate, Score};

/// One run's checkpoints on one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    pub run: String,
    pub task: String,
    pub unit: String,
    pub scores: Vec<usize>,
    pub steps: Vec<u64>,
    /// With intervals over episodes.
    pub returns: Vec<Estimate>,
}

pub(super) fn curves(scores: &[Score]) -> Vec<Curve> {
    let mut timed: Vec<_> =
        scores.iter().enumerate().filter(|(_, score)| score.place.step.is_some()).collect();
    timed.sort_by_key(|(_, score)| (&score.place.run, &score.task, score.place.step));
    let runs = timed
        .chunk_by(|(_, a), (_, b)| a.place.run == b.place.run && a.task == b.task)
        .filter(|points| points.len() > 1);
    let curve = |points: &[(usize, &Score)]| Curve {
        run: points[0].1.place.run.clone(),
        task: points[0].1.task.clone(),
        unit: points[0].1.place.unit().into(),
        scores: points.iter().map(|(position, _)| *position).collect(),
        steps: points.iter().filter_map(|(_, score)| score.place.step).collect(),
        returns: points.iter().map(|(_, score)| Estimate { value: score.value, ci95: score.ci95 }).collect(),
    };
    runs.map(curve).collect()
}
