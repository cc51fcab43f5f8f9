//! What a suite's statistics are computed from: evaluated policies, or tables of scores.

use serde::{Deserialize, Serialize};

use super::{CheckpointId, Retest};
use crate::inspection::{FileReport, SeriesSummary};
use crate::problem::Problem;
use crate::request::Job;
use crate::statistics::{Summary, mean};

/// One checkpoint on one task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub name: String,
    pub place: CheckpointId,
    pub task: String,
    /// The mean return.
    pub value: f64,
    pub ci95: Option<(f64, f64)>,
    /// The share of episodes that were solved, or succeeded.
    pub rate: Option<f64>,
    /// 0 if unknown.
    pub episodes: usize,
    /// Empty if they were not kept.
    pub returns: Vec<f64>,
    pub job: Option<Job>,
    pub retest: Option<Retest>,
}

impl Score {
    pub fn of_run(
        name: &str,
        place: &CheckpointId,
        env: &str,
        job: Job,
        summary: &Summary,
        returns: &[f64],
    ) -> Self {
        Self {
            name: name.into(),
            place: place.clone(),
            task: env.into(),
            value: summary.mean,
            ci95: summary.ci95,
            rate: summary.success.map(|success| success.rate),
            episodes: summary.episodes,
            returns: returns.to_vec(),
            job: Some(job),
            retest: None,
        }
    }
}

/// One method's scores, as a file gave them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ScoreTable {
    pub method: String,
    /// The path that it was read from.
    pub file: String,
    /// Empty if the values are single episodes, run after run.
    pub runs: Vec<String>,
    pub tasks: Vec<TaskScores>,
}

/// A name, then a value and, unless there are none, a rate for each run. NaN is a gap.
pub type TaskScores = (String, Vec<f64>, Vec<f64>);

impl ScoreTable {
    /// Unlike `==`, this takes two gaps as equal.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let is_same = |(a, b): (&TaskScores, &TaskScores)| {
            a.0 == b.0 && a.1.iter().map(|value| value.to_bits()).eq(b.1.iter().map(|value| value.to_bits()))
        };
        self.method == other.method
            && self.tasks.len() == other.tasks.len()
            && self.tasks.iter().zip(&other.tasks).all(is_same)
    }

    pub fn is_of_episodes(&self) -> bool {
        self.runs.is_empty()
    }

    /// A table of episodes does not say where one run ends; without `episodes_per_run` they are pooled.
    pub fn scores(
        &self,
        episodes_per_run: Option<usize>,
        is_solved_if_paid: fn(&str) -> bool,
    ) -> Result<Vec<Score>, Problem> {
        let mut scores = Vec::new();
        for (task, values, rates) in &self.tasks {
            let score = |run: &str, value: f64, rate: Option<f64>| Score {
                name: format!("{} {run}", self.method),
                place: CheckpointId {
                    method: self.method.clone(),
                    run: format!("{} {run}", self.method),
                    ..CheckpointId::default()
                },
                task: task.clone(),
                value,
                rate: rate.filter(|rate| rate.is_finite()),
                ..Score::default()
            };
            let of_runs =
                self.runs.iter().zip(values).enumerate().filter(|(_, (_, value))| value.is_finite());
            scores.extend(of_runs.map(|(index, (run, &value))| score(run, value, rates.get(index).copied())));
            if !self.is_of_episodes() {
                continue;
            }
            let size = episodes_per_run.unwrap_or(values.len()).max(1);
            if values.len() % size != 0 {
                return Err(format!(
                    "{} has {} episodes of {task}, which is no multiple of {size}",
                    self.method,
                    values.len()
                )
                .into());
            }
            for (run, returns) in values.chunks(size).enumerate() {
                let solved = returns.iter().filter(|&&value| value > 0.0).count() as f64 / size as f64;
                let run = if episodes_per_run.is_some() { run.to_string() } else { "(all runs)".into() };
                // Summed in the order that a run's own summary has, so that the two agree to the bit.
                let mut sorted = returns.to_vec();
                sorted.sort_unstable_by(f64::total_cmp);
                scores.push(Score {
                    episodes: size,
                    returns: returns.to_vec(),
                    ..score(&run, mean(&sorted), is_solved_if_paid(task).then_some(solved))
                });
            }
        }
        Ok(scores)
    }

    /// For `inspect`: a series for each task.
    pub fn report(&self) -> FileReport {
        let mut report = FileReport::log(Default::default());
        for (task, values, rates) in &self.tasks {
            let name = if rates.is_empty() && !self.is_of_episodes() {
                task.clone()
            } else {
                format!("test_returns:{task}")
            };
            for (name, values) in [(name, values), (format!("solved_rate:{task}"), rates)] {
                SeriesSummary::of(values).map(|summary| report.series.insert(name, summary));
            }
        }
        report
    }
}
