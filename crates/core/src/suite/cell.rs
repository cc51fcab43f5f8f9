//! One method on one task.

use serde::{Deserialize, Serialize};

use super::Score;
use super::intervals::{over_runs, sample_variance};
use crate::episode::EpisodeTable;
use crate::statistics::{Rate, Summary};

/// The quartiles are NumPy's "midpoint" ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub n: usize,
    pub mean: f64,
    /// Dividing by n.
    pub std: f64,
    /// Dividing by n − 1, as tables show it over runs.
    pub sample_std: Option<f64>,
    /// Student's, over runs only.
    pub ci95: Option<(f64, f64)>,
    pub quartiles: [f64; 3],
}

impl Spread {
    fn of(returns: Vec<f64>) -> Option<Self> {
        let sample_std = sample_variance(&returns).map(f64::sqrt);
        let Summary { episodes, mean, std, q1, median, q3, .. } =
            Summary::of(&EpisodeTable { returns, ..EpisodeTable::default() }, None)?;
        Some(Self { n: episodes, mean, std, sample_std, ci95: None, quartiles: [q1, median, q3] })
    }

    /// The interval keeps to the values that are possible.
    fn over_runs(values: &[f64], (least, most): (f64, f64)) -> Option<Self> {
        let ci95 = over_runs(values).map(|(low, high)| (low.max(least), high.min(most)));
        Some(Self { ci95, ..Self::of(values.to_vec())? })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub method: String,
    pub task: String,
    /// The next four have an entry for each run; `scores` are positions among those that were given.
    pub runs: Vec<String>,
    pub scores: Vec<usize>,
    pub returns: Vec<f64>,
    /// Empty unless every run has one.
    pub rates: Vec<f64>,
    pub return_over_runs: Spread,
    pub rate_over_runs: Option<Spread>,
    pub return_over_episodes: Option<Spread>,
    /// Of all the runs' episodes together.
    pub rate_over_episodes: Option<Rate>,
}

impl Cell {
    /// The score of each run, and their spread.
    pub fn over_runs(&self, is_rate: bool) -> (&[f64], Option<Spread>) {
        if is_rate {
            (&self.rates, self.rate_over_runs)
        } else {
            (&self.returns, Some(self.return_over_runs))
        }
    }

    pub(super) fn of(scores: &[Score], positions: &[usize]) -> Option<Self> {
        let own = || positions.iter().map(|&position| &scores[position]);
        let returns: Vec<_> = own().map(|score| score.value).collect();
        let rates: Vec<_> = own().map(|score| score.rate).collect::<Option<_>>().unwrap_or_default();
        let solved = own().zip(&rates).map(|(score, rate)| (rate * score.episodes as f64).round() as usize);
        let is_counted = !rates.is_empty() && own().all(|score| score.episodes > 0);
        let pooled = || {
            let episodes = || own().map(|score| score.episodes);
            let rate = solved.sum::<usize>() as f64 / episodes().sum::<usize>() as f64;
            // Policies that are run here play the same seeds, and a hard start is hard for all of them.
            let is_shared = own().all(|score| score.job.is_some());
            Rate::among(rate, if is_shared { episodes().max().unwrap_or(1) } else { episodes().sum() })
        };
        let has_episodes = own().all(|score| !score.returns.is_empty());
        Some(Self {
            method: scores[positions[0]].place.method.clone(),
            task: scores[positions[0]].task.clone(),
            runs: own().map(|score| score.place.run.clone()).collect(),
            scores: positions.to_vec(),
            return_over_runs: Spread::over_runs(&returns, (f64::MIN, f64::MAX))?,
            rate_over_runs: Spread::over_runs(&rates, (0.0, 1.0)),
            return_over_episodes: has_episodes
                .then(|| Spread::of(own().flat_map(|score| score.returns.clone()).collect()))
                .flatten(),
            rate_over_episodes: is_counted.then(pooled),
            returns,
            rates,
        })
    }
}
