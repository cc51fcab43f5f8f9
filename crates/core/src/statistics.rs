//! Summaries of a run, whose intervals are over episodes and so measure one checkpoint, and Student's distribution.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::choice::Choice;
use crate::episode::{End, EpisodeTable, Success};
use crate::measure::{Measure, MeasureSummary, Metric};
use crate::text::{counted, grouped};

/// The 97.5th percentile of the standard normal distribution.
pub(crate) const Z_95: f64 = 1.959_963_984_540_054;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub episodes: usize,
    pub mean: f64,
    /// Student's t interval of the mean; a single episode has none.
    pub ci95: Option<(f64, f64)>,
    /// Dividing by n, as NumPy and Stable-Baselines3 do.
    pub std: f64,
    pub min: f64,
    pub q1: f64,
    pub median: f64,
    pub q3: f64,
    pub max: f64,
    pub iqm: f64,
    /// The mean of the lowest 5% of returns, at least one.
    pub worst_5_percent: f64,
    pub mean_length: f64,
    pub success: Option<Rate>,
    /// The episodes whose simulation diverged. They are among `episodes`.
    #[serde(default)]
    pub failed: usize,
    #[serde(default)]
    pub measures: Vec<MeasureSummary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub rate: f64,
    /// Wilson's interval, without continuity correction.
    pub ci95: (f64, f64),
}

impl Summary {
    /// An empty table has no summary.
    pub fn of(table: &EpisodeTable, success: Option<Success>) -> Option<Self> {
        let mut sorted = table.returns.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let (n, min, max) = (sorted.len(), *sorted.first()?, *sorted.last()?);
        let average = mean(&sorted);
        let squares: f64 = sorted.iter().map(|value| (value - average).powi(2)).sum();

        Some(Self {
            episodes: n,
            mean: average,
            ci95: mean_interval(&sorted),
            std: (squares / n as f64).sqrt(),
            min,
            q1: midpoint_quantile(&sorted, 0.25),
            median: midpoint_quantile(&sorted, 0.5),
            q3: midpoint_quantile(&sorted, 0.75),
            max,
            iqm: mean(&sorted[n / 4..n - n / 4]),
            worst_5_percent: mean(&sorted[..n.div_ceil(20)]),
            mean_length: table.steps() as f64 / n as f64,
            success: success.and_then(|success| Some(Rate::of(success.count(table)?, n))),
            failed: table.ends.iter().filter(|&&end| end == End::Failed).count(),
            measures: table.measures.iter().filter_map(Measure::summary).collect(),
        })
    }

    pub fn measure(&self, metric: Metric) -> Option<&MeasureSummary> {
        self.measures.iter().find(|measure| measure.name == metric.name())
    }

    /// Must be shown wherever the figures are.
    pub fn failure_warning(&self, env: &str) -> Option<String> {
        let (failed, episodes) = (grouped(self.failed as u64), counted(self.episodes, "episode"));
        (self.failed > 0).then(|| format!("The simulation of {env} diverged in {failed} of {episodes}. These count as failed, with the return that they had until then."))
    }

    /// Enough decimals to tell the ends of the interval apart, and no fewer than one.
    pub fn decimals(&self) -> usize {
        let margin = self.ci95.map_or(0.0, |(_, high)| high - self.mean);
        crate::text::decimals_for(margin, 1).max(crate::text::decimals_for(self.mean, 3)).clamp(1, 6)
    }
}

impl Rate {
    pub fn of(successes: usize, trials: usize) -> Self {
        Self::among(successes as f64 / trials as f64, trials)
    }

    pub(crate) fn among(rate: f64, trials: usize) -> Self {
        let (n, z2) = (trials as f64, Z_95 * Z_95);
        let centre = (rate + z2 / (2.0 * n)) / (1.0 + z2 / n);
        let margin = Z_95 / (1.0 + z2 / n) * (rate * (1.0 - rate) / n + z2 / (4.0 * n * n)).sqrt();
        let low = if rate == 0.0 { 0.0 } else { centre - margin };
        let high = if rate == 1.0 { 1.0 } else { centre + margin };
        Self { rate, ci95: (low, high) }
    }
}

/// Sums distances from the first value, so that equal values give exactly that value.
pub fn mean(values: &[f64]) -> f64 {
    let origin = values.first().copied().unwrap_or(f64::NAN);
    origin + values.iter().map(|value| value - origin).sum::<f64>() / values.len() as f64
}

/// Student's t interval of the mean; a single value has none.
pub fn mean_interval(values: &[f64]) -> Option<(f64, f64)> {
    let (n, average) = (values.len(), mean(values));
    let squares: f64 = values.iter().map(|value| (value - average).powi(2)).sum();
    (n > 1).then(|| {
        let margin = student_t_95((n - 1) as f64) * (squares / (n - 1) as f64 / n as f64).sqrt();
        (average - margin, average + margin)
    })
}

/// `numpy.percentile(method="midpoint")`.
fn midpoint_quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    f64::midpoint(sorted[position.floor() as usize], sorted[position.ceil() as usize])
}

/// Good to three digits, which is enough for planning.
pub(crate) fn student_quantile(share: f64, df: f64) -> f64 {
    StudentsT::new(0.0, 1.0, df.min(1_999.0)).map_or(f64::NAN, |distribution| distribution.inverse_cdf(share))
}

/// The chance of a value at least as far from 0.
pub(crate) fn student_two_sided(t: f64, df: f64) -> f64 {
    StudentsT::new(0.0, 1.0, df).map_or(1.0, |distribution| 2.0 * distribution.sf(t.abs()))
}

pub(crate) fn student_t_95(df: f64) -> f64 {
    match StudentsT::new(0.0, 1.0, df) {
        Ok(distribution) if df < 2_000.0 => distribution.inverse_cdf(0.975),
        // The inverse beta function loses accuracy up here, where Fisher's expansion is exact to 1e-9.
        _ => {
            let z = Z_95;
            z + (z.powi(3) + z) / (4.0 * df)
                + (5.0 * z.powi(5) + 16.0 * z.powi(3) + 3.0 * z) / (96.0 * df * df)
        }
    }
}
