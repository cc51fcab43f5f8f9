//! The reply of `episcope inspect`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::question::Question;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inspection {
    /// Keyed by path.
    pub files: BTreeMap<String, FileReport>,
    /// The names of the training runs in each group.
    pub groups: BTreeMap<String, Vec<String>>,
    /// A file that awaits an answer is not among `files`.
    pub questions: Vec<FileQuestion>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileQuestion {
    pub file: String,
    pub option: String,
    pub text: String,
    pub choices: Vec<String>,
}

impl FileQuestion {
    pub fn new(file: &str, question: &Question) -> Self {
        let choices = question.values();
        Self { file: file.into(), option: question.option.clone(), text: question.text.clone(), choices }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Log,
    Rollout,
}

/// One struct serves both kinds, as postcard cannot carry an enum that JSON tags inside.
/// The fields of the other kind are empty.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileReport {
    pub kind: FileKind,
    pub series: BTreeMap<String, SeriesSummary>,
    pub episodes: usize,
    pub steps: u64,
    /// In file order, unfinished episodes included. Empty if the file has no rewards.
    pub returns: Vec<f64>,
    /// The indices of the unfinished episodes.
    pub unfinished: Vec<u32>,
    /// Over the finished episodes.
    pub metrics: BTreeMap<String, f64>,
    /// The values of each episode.
    pub measures: BTreeMap<String, Vec<f64>>,
    pub scoring: BTreeMap<String, String>,
}

impl FileReport {
    pub fn log(series: BTreeMap<String, SeriesSummary>) -> Self {
        let (episodes, steps, returns, unfinished, metrics, measures, scoring) = Default::default();
        Self { kind: FileKind::Log, series, episodes, steps, returns, unfinished, metrics, measures, scoring }
    }
}

/// Only finite values count. `first` and `last` are in file order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SeriesSummary {
    pub count: usize,
    pub first: f64,
    pub last: f64,
    pub mean: f64,
}

impl SeriesSummary {
    pub fn of(values: &[f64]) -> Option<Self> {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let (first, last) = (finite().next()?, finite().next_back()?);
        let (count, sum) = finite().fold((0, 0.0), |(count, sum), value| (count + 1, sum + value));
        Some(Self { count, first, last, mean: sum / count as f64 })
    }
}
