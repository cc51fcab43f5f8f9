//! Aggregates over runs and tasks (Agarwal et al. 2021). The tasks are taken as fixed, so the intervals measure a
//! training method on them.

use serde::{Deserialize, Serialize};

use super::bootstrap;
use super::intervals::{Share, StandardError, of_shares};
use crate::statistics::mean;

/// With fewer runs in all, the intervals of the IQM and the optimality gap miss too often.
const FEWEST_RUNS_TO_CLIP: usize = 15;
/// With fewer runs of any task, the bootstrap's interval of the median misses too often.
const FEWEST_RUNS_FOR_MEDIAN: usize = 30;

/// For each task, the score of each run.
pub type Strata = Vec<Vec<f64>>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    /// Absent where there are too few runs for one that holds.
    pub ci95: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregated {
    pub value: f64,
    pub ci95: Option<(f64, f64)>,
    /// rliable's interval, to compare with published ones. With few runs it is too narrow, so nothing shows it.
    pub bootstrap: Option<(f64, f64)>,
}

impl From<Aggregated> for Estimate {
    fn from(Aggregated { value, ci95, .. }: Aggregated) -> Self {
        Self { value, ci95 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aggregate {
    pub method: String,
    pub iqm: Aggregated,
    /// Of the tasks' means.
    pub median: Aggregated,
    pub mean: Aggregated,
    /// Absent for raw returns, in which 1 is no optimum.
    pub optimality_gap: Option<Aggregated>,
    /// For each threshold, the share of scores strictly above it.
    pub profile: Vec<Estimate>,
    /// The same for the tasks' means.
    pub profile_of_means: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Improvement {
    pub method: String,
    pub over: String,
    pub probability: Aggregated,
}

fn has_replicates(strata: &Strata) -> bool {
    strata.iter().all(|runs| runs.len() > 1)
}

fn clipped(strata: &Strata, low: f64, high: f64) -> Strata {
    strata.iter().map(|runs| runs.iter().map(|score| score.clamp(low, high)).collect()).collect()
}

/// Tukey and McLaughlin's, from the winsorised scores, with their variance taken within each task.
fn error_of_iqm(strata: &Strata) -> Option<StandardError> {
    let mut sorted = strata.concat();
    sorted.sort_unstable_by(f64::total_cmp);
    let (total, cut) = (sorted.len() as f64, sorted.len() / 4);
    let kept = total - 2.0 * cut as f64;
    let winsorised = clipped(strata, sorted[cut], sorted[sorted.len() - cut - 1]);
    let error = StandardError::of_means(&winsorised, |runs| runs as f64 / kept)?;
    let share = (kept - 1.0) / (total - 1.0);
    Some(StandardError {
        size: error.size * (kept / total / share).sqrt(),
        freedom: (error.freedom * share).max(1.0),
    })
}

fn profile(strata: &Strata, threshold: f64) -> Estimate {
    let total = strata.iter().map(Vec::len).sum::<usize>() as f64;
    let above = |runs: &Vec<f64>| runs.iter().filter(|score| **score > threshold).count() as f64;
    let share = |runs: &Vec<f64>| {
        let tosses = runs.len() as f64;
        Share { value: above(runs) / tosses, weight: tosses / total, tosses }
    };
    Estimate {
        value: strata.iter().map(above).sum::<f64>() / total,
        ci95: has_replicates(strata).then(|| of_shares(&strata.iter().map(share).collect::<Vec<_>>(), 0.0)),
    }
}

pub fn aggregate(method: &str, strata: &Strata, thresholds: &[f64], resamples: usize) -> Aggregate {
    let [iqm, median, average, gap] = bootstrap::aggregates(strata, resamples);
    let (tasks, total) = (strata.len() as f64, strata.iter().map(Vec::len).sum::<usize>());
    let with = |own: Aggregated, error: Option<StandardError>| Aggregated {
        ci95: error.map(|error| error.around(own.value)),
        ..own
    };
    let if_enough = |error: Option<StandardError>| error.filter(|_| total >= FEWEST_RUNS_TO_CLIP);
    let average = with(average, StandardError::of_means(strata, |_| tasks.recip()));
    let capped = clipped(strata, f64::NEG_INFINITY, 1.0);
    let gap = with(gap, if_enough(StandardError::of_means(&capped, |runs| runs as f64 / total as f64)));
    let median_interval = match strata.len() {
        // It is then the mean.
        ..=2 => average.ci95,
        _ if strata.iter().any(|runs| runs.len() < FEWEST_RUNS_FOR_MEDIAN) => None,
        _ => median.bootstrap.filter(|(low, high)| low < high),
    };
    let means: Vec<_> = strata.iter().map(|runs| mean(runs)).collect();
    let share_above = |tau: &f64| means.iter().filter(|mean| *mean > tau).count() as f64 / tasks;
    Aggregate {
        method: method.into(),
        iqm: with(iqm, if_enough(error_of_iqm(strata))),
        median: Aggregated { ci95: median_interval, ..median },
        mean: average,
        optimality_gap: Some(Aggregated { ci95: gap.ci95.map(|(low, high)| (low.max(0.0), high)), ..gap }),
        profile: thresholds.iter().map(|&tau| profile(strata, tau)).collect(),
        profile_of_means: thresholds.iter().map(share_above).collect(),
    }
}

/// The chance that a run of the first beats a run of the second on a task, ties counting half.
pub fn improvement(first: &Strata, second: &Strata, resamples: usize) -> Aggregated {
    let (whole, of_tasks) = bootstrap::improvement(first, second, resamples);
    let sizes = || first.iter().zip(second).map(|(ours, theirs)| (ours.len() as f64, theirs.len() as f64));
    let weight = (first.len() as f64).recip();
    // Mann and Whitney's variance for like methods, (m + n + 1) / 12mn, is that of so many tosses.
    let share =
        |(value, (m, n)): (f64, (f64, f64))| Share { value, weight, tosses: 3.0 * m * n / (m + n + 1.0) };
    let shares: Vec<_> = of_tasks.into_iter().zip(sizes()).map(share).collect();
    let half_a_pair = 0.5 / sizes().map(|(m, n)| m * n).sum::<f64>();
    let is_replicated = has_replicates(first) && has_replicates(second);
    Aggregated { ci95: is_replicated.then(|| of_shares(&shares, half_a_pair)), ..whole }
}
