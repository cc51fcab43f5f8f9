//! The JSON that `episcope eval` prints and `episcope.evaluate` returns. Fields may be added, never renamed.

use std::collections::BTreeMap;

use episcope_core::choice::Choice;
use episcope_core::episode::End;
use episcope_core::measure::Measure;
use episcope_core::policy::{HeadKind, ModelInfo, NORMALIZE, POLICY_FLAGS, Runtime, Scaling, Setup, Spread};
use episcope_core::question::Asked;
use episcope_core::report::{Evaluation, metrics};
use episcope_core::request::{Backend, Job};
use episcope_core::statistics::Summary;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Outcome, ReportedFinding, RunResult, Trial};

/// A run's place among those that share a job.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
    /// The first seed and the number of episodes of the whole job.
    pub seed: u64,
    pub episodes: u32,
}

#[derive(Debug, Serialize)]
pub struct EvalReport<'a> {
    results: Vec<ResultEntry<'a>>,
    /// Empty until [`crate::Workspace::findings_of`] is put here.
    pub findings: Vec<ReportedFinding>,
    pub questions: Vec<Asked>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
}

#[derive(Debug, Serialize)]
struct ResultEntry<'a> {
    policy: &'a str,
    env: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    exact: Option<&'a episcope_core::exact::Exact>,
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
    #[serde(flatten)]
    columns: EpisodeColumns<'a>,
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
    trial: Map<String, Value>,
}

/// Each has a value for every episode.
#[derive(Debug, Default, Serialize)]
pub struct EpisodeColumns<'a> {
    pub returns: &'a [f64],
    pub lengths: &'a [u32],
    pub ends: Vec<&'a str>,
    pub terminated: Vec<bool>,
    pub failed: Vec<bool>,
}

impl<'a> EvalReport<'a> {
    /// Of each result, where they are then empty.
    pub fn take_columns(&mut self) -> Vec<EpisodeColumns<'a>> {
        self.results.iter_mut().map(|result| std::mem::take(&mut result.columns)).collect()
    }
}

impl Outcome {
    pub fn report(&self) -> EvalReport<'_> {
        let results = self.results.iter().filter_map(|result| {
            Some(ResultEntry::of(result, &result.evaluated()?.evaluation, result.trial.as_ref()?))
        });
        EvalReport {
            results: results.collect(),
            findings: Vec::new(),
            questions: self.questions().iter().map(|(path, question)| Asked::new(path, question)).collect(),
            warnings: self.warnings.clone(),
            errors: self.errors(),
            link: None,
            shard: None,
        }
    }
}

/// Every option that made a result, with defaults filled in. Given again, they make the same result.
pub(crate) fn options_of(
    info: &ModelInfo,
    setup: &Setup,
    job: Job,
    backend: Backend,
    trial: &Trial,
) -> Map<String, Value> {
    let typed = [
        ("env", Value::from(vec![episcope_envs::exactly(&setup.env.value)])),
        ("episodes", job.episodes.into()),
        ("seed", job.first_seed.into()),
        ("stochastic", job.stochastic.into()),
        ("horizon", job.horizon.into()),
        ("backend", backend.name().into()),
        ("head", setup.head.value.name().into()),
        ("outputs", setup.outputs.clone().into()),
        ("scaling", setup.scaling.as_ref().map(|scaling| scaling.value.name()).into()),
        ("spread", setup.spread.as_ref().map(|spread| spread.value.name()).into()),
        (NORMALIZE, setup.normalize.value.into()),
        ("runtime", setup.runtime.value.name().into()),
    ];
    let settings =
        info.settings.iter().filter(|setting| POLICY_FLAGS.iter().any(|flag| flag.name == setting.name));
    let given = trial.corrections.answers.0.iter().map(|(name, value)| (name, value));
    let texts = given
        .chain(settings.filter_map(|setting| Some((&setting.name, setting.value.as_ref()?))))
        .chain(setup.scoring.answers.0.iter().map(|(name, value)| (name, value)));
    let all = typed.into_iter().chain(texts.map(|(name, value)| (name.as_str(), value.as_str().into())));
    all.filter(|(_, value)| !value.is_null()).map(|(name, value)| (name.into(), value)).collect()
}

fn as_object<S: serde::Serializer>(pairs: &[(String, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

fn as_lists<S: serde::Serializer>(measures: &[Measure], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(measures.iter().map(|measure| (&measure.name, &measure.values)))
}

impl<'a> ResultEntry<'a> {
    fn of(result: &'a RunResult, evaluation: &'a Evaluation, trial: &Trial) -> Self {
        let Evaluation { policy, place, info, setup, job, backend, table, summary, success, seconds, .. } =
            evaluation;
        Self {
            policy,
            env: &setup.env.value,
            exact: evaluation.exact.as_ref(),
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
            columns: EpisodeColumns {
                returns: &table.returns,
                lengths: &table.lengths,
                ends: result.endings(),
                terminated: table.ends.iter().map(|&end| end == End::Terminated).collect(),
                failed: table.ends.iter().map(|&end| end == End::Failed).collect(),
            },
            measures: &table.measures,
            metrics: metrics(summary, *success),
            scoring: setup.scoring.answers.0.clone(),
            made_with: evaluation.made_with(),
            summary,
            seconds: *seconds,
            trial: options_of(info, setup, *job, *backend, trial),
        }
    }
}
