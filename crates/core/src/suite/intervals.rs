//! Intervals over training runs. `tests/coverage.rs` measures how often each holds the truth.

use crate::statistics::{Z_95, mean, student_t_95};

/// Dividing by n − 1; a single value has none.
pub fn sample_variance(values: &[f64]) -> Option<f64> {
    let average = mean(values);
    let squares: f64 = values.iter().map(|value| (value - average).powi(2)).sum();
    (values.len() > 1).then(|| squares / (values.len() - 1) as f64)
}

/// The standard error of a sum of independent means, with Welch and Satterthwaite's degrees of freedom.
#[derive(Clone, Copy)]
pub struct StandardError {
    pub size: f64,
    pub freedom: f64,
}

impl StandardError {
    /// Each part is what one mean adds to the variance, and its number of runs. Runs that are all alike say
    /// nothing of the spread, so they give none.
    pub fn of(parts: &[(f64, usize)]) -> Option<Self> {
        let variance: f64 = parts.iter().map(|(variance, _)| variance).sum();
        let shares: f64 = parts.iter().map(|&(own, runs)| (own / variance).powi(2) / (runs - 1) as f64).sum();
        variance.is_normal().then(|| Self { size: variance.sqrt(), freedom: shares.recip() })
    }

    /// Of the sum of each list's mean times its weight.
    pub fn of_means(lists: &[impl AsRef<[f64]>], weight: impl Fn(usize) -> f64) -> Option<Self> {
        let part = |runs: &[f64]| {
            Some((weight(runs.len()).powi(2) * sample_variance(runs)? / runs.len() as f64, runs.len()))
        };
        Self::of(&lists.iter().map(|runs| part(runs.as_ref())).collect::<Option<Vec<_>>>()?)
    }

    pub fn around(self, value: f64) -> (f64, f64) {
        let margin = student_t_95(self.freedom) * self.size;
        (value - margin, value + margin)
    }
}

/// Student's interval of the mean.
pub fn over_runs(values: &[f64]) -> Option<(f64, f64)> {
    Some(StandardError::of_means(&[values], |_| 1.0)?.around(mean(values)))
}

/// A proportion on one task.
pub struct Share {
    pub value: f64,
    /// What it counts for in the whole. The weights add up to 1.
    pub weight: f64,
    /// The number of coin tosses that would be as precise; over 1.
    pub tosses: f64,
}

/// Wilson's interval of the weighted mean, widened by `continuity` at each end. Unlike a bootstrap's, it has a width
/// at 0 and at 1.
pub fn of_shares(shares: &[Share], continuity: f64) -> (f64, f64) {
    /// So many tasks' worth of the pooled variance steady the estimate of the variance within tasks.
    const STEADYING: f64 = 2.0;
    let sum = |term: fn(&Share) -> f64| shares.iter().map(term).sum::<f64>();
    let (value, tasks) = (sum(|share| share.weight * share.value).clamp(0.0, 1.0), shares.len() as f64);
    let spread = sum(|share| share.weight.powi(2) / share.tosses);
    let within = sum(|share| share.weight.powi(2) * share.value * (1.0 - share.value) / (share.tosses - 1.0));
    // The tasks are fixed, so what differs between them is no uncertainty.
    let ratio = within / (spread * value * (1.0 - value));
    let ratio = if within == 0.0 && !(1e-9..1.0 - 1e-9).contains(&value) { 1.0 } else { ratio };
    let z2 = Z_95 * Z_95 * spread * ((tasks * ratio + STEADYING) / (tasks + STEADYING)).min(1.0);
    let end = |side: f64| match value + side * continuity {
        share if side * (share - 0.5) >= 0.5 - 1e-9 => 0.5 + side / 2.0,
        share => (share + z2 / 2.0 + side * (z2 * share * (1.0 - share) + z2 * z2 / 4.0).sqrt()) / (1.0 + z2),
    };
    (end(-1.0), end(1.0))
}
