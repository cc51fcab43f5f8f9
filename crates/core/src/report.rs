//! The JSON that `episcope eval` prints and `episcope.evaluate` returns. Fields may be added, never renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::episode::{End, EpisodeTable, Success};
use crate::measure::{Measure, Metric};
use crate::policy::{ARITHMETIC, HeadKind, ModelInfo, Runtime, Scaling, Setup, Spread};
use crate::question::Asked;
use crate::request::{Backend, Job};
use crate::statistics::Summary;
use crate::suite::{CheckpointId, Score};

/// The finished run of one policy on one environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub policy: String,
    pub place: CheckpointId,
    pub info: ModelInfo,
    pub setup: Setup,
    pub job: Job,
    pub backend: Backend,
    pub table: EpisodeTable,
    pub summary: Summary,
    pub success: Option<Success>,
    pub seconds: f64,
}

impl Evaluation {
    pub fn score(&self, name: &str) -> Score {
        Score::of_run(name, &self.place, &self.setup.env.value, self.job, &self.summary, &self.table.returns)
    }

    /// [`Setup::made_with`], for the backend that ran.
    pub fn made_with(&self) -> Vec<(String, String)> {
        let mut facts = self.setup.made_with.clone();
        let on_gpu = facts.iter_mut().filter(|(name, _)| name == ARITHMETIC && self.backend == Backend::Gpu);
        on_gpu.for_each(|(_, value)| *value = "WGSL f32".into());
        facts
    }

    /// What is in force of the settings that only some kinds of policy have.
    pub fn settings(&self) -> Vec<(&str, &str)> {
        self.info
            .settings
            .iter()
            .filter(|setting| setting.name != ARITHMETIC)
            .filter_map(|setting| Some((setting.name.as_str(), setting.value.as_deref()?)))
            .collect()
    }
}

/// A run's place among those that share a job.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    /// The first seed and the number of episodes of the whole job.
    pub seed: u64,
    pub episodes: u32,
}

/// A problem as it is shown: the file that it concerns, then the cause.
pub fn about(path: &str, message: impl std::fmt::Display) -> String {
    format!("{path}: {}", crate::text::sentence(&message.to_string()))
}

/// The warning that goes with a run that the CPU took over.
pub fn redone_on_cpu(why: &str) -> String {
    format!("The run was redone on the CPU, because {why}.")
}

#[derive(Debug, Serialize)]
pub struct EvalReport<'a> {
    results: Vec<ResultEntry<'a>>,
    pub questions: Vec<Asked>,
    warnings: Vec<String>,
    errors: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

#[derive(Debug, Serialize)]
struct ResultEntry<'a> {
    policy: &'a str,
    env: &'a str,
    hash: &'a str,
    method: &'a str,
    run: &'a str,
    checkpoint: &'a str,
    step: Option<u64>,
    #[serde(serialize_with = "as_object")]
    settings: Vec<(String, String)>,
    backend: Backend,
    seed: u64,
    stochastic: bool,
    horizon: u32,
    head: HeadKind,
    outputs: &'a [String],
    scaling: Option<Scaling>,
    spread: Option<Spread>,
    normalize: bool,
    /// Absent on the GPU, which runs a generated shader.
    runtime: Option<Runtime>,
    returns: &'a [f64],
    lengths: &'a [u32],
    terminated: Vec<bool>,
    failed: Vec<bool>,
    /// The values of each episode, of which `metrics` has the means.
    #[serde(serialize_with = "as_lists")]
    measures: &'a [Measure],
    metrics: BTreeMap<&'a str, f64>,
    #[serde(serialize_with = "as_object")]
    scoring: Vec<(String, String)>,
    #[serde(serialize_with = "as_object")]
    made_with: Vec<(String, String)>,
    summary: &'a Summary,
    seconds: f64,
}

impl<'a> EvalReport<'a> {
    pub fn new(
        evaluations: impl IntoIterator<Item = &'a Evaluation>,
        warnings: &[String],
        errors: &'a [String],
    ) -> Self {
        let results = evaluations.into_iter().map(ResultEntry::of).collect();
        Self { results, questions: Vec::new(), warnings: warnings.to_vec(), errors, link: None, shard: None }
    }
}

fn as_object<S: serde::Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

fn as_lists<S: serde::Serializer>(measures: &[Measure], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(measures.iter().map(|measure| (&measure.name, &measure.values)))
}

pub fn metrics(summary: &Summary, success: Option<Success>) -> BTreeMap<&str, f64> {
    let has = |metric: Metric| summary.measure(metric).is_some();
    let is_fixed_goal = has(Metric::LeastDistance);
    let others = [
        summary.success.map(|share| (success.unwrap_or(Success::Reported).metric(), share.rate)),
        (summary.failed > 0).then(|| ("failed_rate", summary.failed as f64 / summary.episodes as f64)),
        has(Metric::LeastMetres).then_some(("raw_return", summary.mean)),
        is_fixed_goal.then_some(("return", summary.mean)),
        is_fixed_goal.then_some(("length", summary.mean_length)),
    ];
    let means = summary.measures.iter().map(|measure| (measure.name.as_str(), measure.mean));
    means.chain(others.into_iter().flatten()).collect()
}

impl<'a> ResultEntry<'a> {
    fn of(evaluation: &'a Evaluation) -> Self {
        let Evaluation { policy, place, info, setup, job, backend, table, summary, success, seconds } =
            evaluation;
        Self {
            policy,
            env: &setup.env.value,
            hash: &info.hash,
            method: &place.method,
            run: &place.run,
            checkpoint: &place.checkpoint,
            step: place.step,
            settings: evaluation
                .settings()
                .into_iter()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            backend: *backend,
            seed: job.first_seed,
            stochastic: job.stochastic,
            horizon: job.horizon,
            head: setup.head.value,
            outputs: &setup.outputs,
            scaling: setup.scaling.as_ref().map(|scaling| scaling.value),
            spread: setup.spread.as_ref().map(|spread| spread.value),
            normalize: setup.normalize.value,
            runtime: (*backend == Backend::Cpu).then_some(setup.runtime.value),
            returns: &table.returns,
            lengths: &table.lengths,
            terminated: table.ends.iter().map(|&end| end == End::Terminated).collect(),
            failed: table.ends.iter().map(|&end| end == End::Failed).collect(),
            measures: &table.measures,
            metrics: metrics(summary, *success),
            scoring: setup.scoring.answers.0.clone(),
            made_with: evaluation.made_with(),
            summary,
            seconds: *seconds,
        }
    }
}
