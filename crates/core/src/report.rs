//! A finished run, and how figures and problems are reported.

use std::collections::BTreeMap;

use crate::episode::{EpisodeTable, Success};
use crate::exact::Exact;
use crate::measure::Metric;
use crate::policy::{ARITHMETIC, ModelInfo, Setup};
use crate::request::{Backend, Job};
use crate::statistics::Summary;
use crate::suite::CheckpointId;

/// The finished run of one policy on one environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub policy: String,
    pub place: CheckpointId,
    pub info: ModelInfo,
    pub setup: Setup,
    pub exact: Option<Exact>,
    pub job: Job,
    pub backend: Backend,
    pub table: EpisodeTable,
    pub summary: Summary,
    pub success: Option<Success>,
    pub seconds: f64,
}

impl Evaluation {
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

/// A problem as it is shown: the file that it concerns, then the cause.
pub fn about(path: &str, message: impl std::fmt::Display) -> String {
    format!("{path}: {}", crate::text::sentence(&message.to_string()))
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
