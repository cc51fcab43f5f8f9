//! The JSON that `episcope eval` prints and `episcope.evaluate` returns. Fields may be added, never renamed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::episode::{End, EpisodeTable, Success};
use crate::policy::{HeadKind, ModelInfo, Runtime, Scaling, Setup};
use crate::request::{Backend, Job};
use crate::statistics::Summary;
use crate::suite::{Place, Score};

/// The finished run of one policy on one environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub policy: String,
    pub place: Place,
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

    /// What is in force of the settings that only some kinds of policy have.
    pub fn settings(&self) -> Vec<(&str, &str)> {
        self.info
            .settings
            .iter()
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
pub fn about(path: &str, message: &str) -> String {
    format!("{path}: {}", crate::text::sentence(message))
}

/// The warning that goes with a run that the CPU took over.
pub fn redone_on_cpu(why: &str) -> String {
    format!("The run was redone on the CPU, because {why}.")
}

#[derive(Debug, Serialize)]
pub struct EvalReport<'a> {
    results: Vec<ResultEntry<'a>>,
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
    settings: Vec<(&'a str, &'a str)>,
    backend: Backend,
    seed: u64,
    stochastic: bool,
    horizon: u32,
    head: HeadKind,
    scaling: Option<Scaling>,
    normalize: bool,
    /// Absent on the GPU, which runs a generated shader.
    runtime: Option<Runtime>,
    returns: &'a [f64],
    lengths: &'a [u32],
    terminated: Vec<bool>,
    metrics: BTreeMap<&'static str, f64>,
    summary: &'a Summary,
    seconds: f64,
}

impl<'a> EvalReport<'a> {
    /// Errors are repeated among the warnings, so that a script that reads only those misses nothing.
    pub fn new(
        evaluations: impl IntoIterator<Item = &'a Evaluation>,
        warnings: &[String],
        errors: &'a [String],
    ) -> Self {
        let results = evaluations.into_iter().map(ResultEntry::of).collect();
        Self { results, warnings: [warnings, errors].concat(), errors, link: None, shard: None }
    }
}

fn as_object<S: serde::Serializer>(pairs: &[(&str, &str)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().copied())
}

pub fn metrics(summary: &Summary, success: Option<Success>) -> BTreeMap<&'static str, f64> {
    success.zip(summary.success).map(|(kind, share)| (kind.metric(), share.rate)).into_iter().collect()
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
            settings: evaluation.settings(),
            backend: *backend,
            seed: job.first_seed,
            stochastic: job.stochastic,
            horizon: job.horizon,
            head: setup.head.value,
            scaling: setup.scaling.as_ref().map(|scaling| scaling.value),
            normalize: setup.normalize.value,
            runtime: (*backend == Backend::Cpu).then_some(setup.runtime.value),
            returns: &table.returns,
            lengths: &table.lengths,
            terminated: table.ends.iter().map(|&end| end == End::Terminated).collect(),
            metrics: metrics(summary, *success),
            summary,
            seconds: *seconds,
        }
    }
}
