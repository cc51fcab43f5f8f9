//! Each run's best checkpoint. The best of several noisy scores flatters it; its score on fresh seeds does not.

use serde::{Deserialize, Serialize};

use super::analysis::grouped_by;
use super::intervals::over_runs;
use super::{Estimate, Score};
use crate::statistics::mean;

/// A checkpoint's mean return on seeds that had no part in picking it. The interval is over episodes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retest {
    pub first_seed: u64,
    pub episodes: u32,
    pub mean: f64,
    pub ci95: Option<(f64, f64)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BestCheckpoint {
    pub run: String,
    pub checkpoint: String,
    pub step: Option<u64>,
    /// Its position among the scores.
    pub score: usize,
    /// The number of checkpoints that it was picked from.
    pub among: usize,
    /// The mean return that it was picked for. No interval around that would be honest.
    pub picked_at: f64,
    pub retest: Option<Retest>,
}

impl BestCheckpoint {
    /// Episodes that are all alike give no interval.
    pub fn retested(&self) -> Option<Estimate> {
        self.retest.map(|Retest { mean, ci95, .. }| Estimate {
            value: mean,
            ci95: ci95.filter(|(low, high)| low < high),
        })
    }
}

/// The best checkpoints of one method's runs on one task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Best {
    pub method: String,
    pub task: String,
    pub runs: Vec<BestCheckpoint>,
    /// The mean over the runs.
    pub picked_at: f64,
    /// The same, with its interval over runs, once all have been retested.
    pub retest: Option<Estimate>,
}

/// For each run with several checkpoints on a task, the positions of their scores, with the best first. Of equals
/// it is the latest.
pub fn contests(scores: &[Score]) -> Vec<Vec<usize>> {
    let mut runs = grouped_by(scores, 0..scores.len(), |score| &score.place.run);
    runs.retain(|own| own.len() > 1 && own.iter().all(|&at| scores[at].job.is_some()));
    for own in &mut runs {
        let merit = |place: usize| (scores[own[place]].value, scores[own[place]].place.rank());
        let best =
            (1..own.len()).fold(0, |best, place| if merit(place) > merit(best) { place } else { best });
        own.swap(0, best);
    }
    runs
}

pub(super) fn best(scores: &[Score]) -> Vec<Best> {
    let contests = contests(scores);
    let mut among = vec![0; scores.len()];
    contests.iter().for_each(|own| among[own[0]] = own.len());
    let checkpoint = |&at: &usize| {
        let Score { place, value, retest, .. } = &scores[at];
        BestCheckpoint {
            run: place.run.clone(),
            checkpoint: place.checkpoint.clone(),
            step: place.step,
            score: at,
            among: among[at],
            picked_at: *value,
            retest: *retest,
        }
    };
    let of_method = |winners: Vec<usize>| {
        let runs: Vec<_> = winners.iter().map(checkpoint).collect();
        let retests: Option<Vec<_>> = runs.iter().map(|run| Some(run.retest?.mean)).collect();
        Best {
            method: scores[winners[0]].place.method.clone(),
            task: scores[winners[0]].task.clone(),
            picked_at: mean(&runs.iter().map(|run| run.picked_at).collect::<Vec<_>>()),
            retest: retests.map(|means| Estimate { value: mean(&means), ci95: over_runs(&means) }),
            runs,
        }
    };
    let winners = contests.iter().map(|own| own[0]);
    grouped_by(scores, winners, |score| &score.place.method).into_iter().map(of_method).collect()
}
