//! One method on one task.

use serde::{Deserialize, Serialize};

use super::Score;
use crate::episode::EpisodeTable;
use crate::statistics::{Rate, Summary};

/// The deviation divides by n, and the quartiles are NumPy's "midpoint" ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub n: usize,
    pub mean: f64,
    pub std: f64,
    pub quartiles: [f64; 3],
}

impl Spread {
    fn of(returns: Vec<f64>) -> Option<Self> {
        let Summary { episodes, mean, std, q1, median, q3, .. } =
            Summary::of(&EpisodeTable { returns, ..EpisodeTable::default() }, None)?;
        Some(Self { n: episodes, mean, std, quartiles: [q1, median, q3] })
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
    pub(super) fn of(scores: &[Score], positions: &[usize]) -> Option<Self> {
        let own = || positions.iter().map(|&position| &scores[position]);
        let returns: Vec<_> = own().map(|score| score.value).collect();
        let rates: Vec<_> = own().map(|score| score.rate).collect::<Option<_>>().unwrap_or_default();
        let solved = own().zip(&rates).map(|(score, rate)| (rate * score.episodes as f64).round() as usize);
        let is_counted = !rates.is_empty() && own().all(|score| score.episodes > 0);
        let has_episodes = own().all(|score| !score.returns.is_empty());
        Some(Self {
            method: scores[positions[0]].place.method.clone(),
            task: scores[positions[0]].task.clone(),
            runs: own().map(|score| score.place.run.clone()).collect(),
            scores: positions.to_vec(),
            return_over_runs: Spread::of(returns.clone())?,
            rate_over_runs: Spread::of(rates.clone()),
            return_over_episodes: has_episodes
                .then(|| Spread::of(own().flat_map(|score| score.returns.clone()).collect()))
                .flatten(),
            rate_over_episodes: is_counted
                .then(|| Rate::of(solved.sum(), own().map(|score| score.episodes).sum())),
            returns,
            rates,
        })
    }
}
