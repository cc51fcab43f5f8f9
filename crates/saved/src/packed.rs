//! Policies and logs cut down to what Episcope uses. The originals also hold paths, host names and code.

use episcope_core::log;
use episcope_core::policy::Pairing;

use crate::envelope::{self, LOGS, POLICY};
use crate::migration::{Layout, Stored};
use crate::wire::{self, Wire};
use crate::{Result, SavedError, format_3};

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    /// Of the original file.
    pub hash: String,
    /// The parts of the original path that name an environment.
    pub name_hints: String,
    pub weights: Weights,
    pub statistics: Option<Statistics>,
    /// What RL Zoo's files said: the environment, whether observations were normalised, and the names of
    /// the settings that changed the environment.
    pub config: (Option<String>, Option<bool>, Vec<String>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Weights {
    /// One file, without documentation or foreign metadata.
    Onnx(Vec<u8>),
    /// The fields of `data` that are read, and the tensors of the action path; since format 2, also the critic's.
    Sb3 { data: String, version: String, tensors: Vec<Tensor> },
    /// Since format 2.
    Checkpoint { family: String, facts: Vec<(String, String)>, tensors: Vec<Tensor> },
    /// Since format 2: a sealed [`Policy`] of another kind, and its critic as an ONNX file.
    WithCritic { policy: Vec<u8>, critic: Vec<u8> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<u64>,
    pub values: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statistics {
    pub name: String,
    pub pairing: Pairing,
    /// Means, deviations and the clip limit; absent if only rewards were scaled.
    pub values: Option<(Vec<f64>, Vec<f64>, f64)>,
}

/// The names and lengths of the entries that [`Statistics`] are made of; empty unless they are kept by key.
pub type StatisticsKeys = Vec<(String, usize)>;

impl Stored for Policy {
    const BEFORE_FORMAT_4: Layout = format_3::POLICY;

    /// Its importer checks the weights, as it does those of any file.
    fn is_consistent(&self) -> bool {
        true
    }
}

/// Since format 3, the keys follow the policy.
pub fn seal_policy(policy: &Policy, keys: &StatisticsKeys) -> Result<Vec<u8>> {
    envelope::seal_with(POLICY, &|bytes| {
        policy.write(bytes);
        keys.write(bytes);
    })
}

pub fn unseal_policy(bytes: &[u8]) -> Result<(Policy, StatisticsKeys)> {
    Ok(match envelope::open(POLICY, bytes)? {
        (policy, []) => (policy, Vec::new()),
        (policy, keys) => (policy, wire::take(keys).ok_or(SavedError::Damaged("file"))?.0),
    })
}

/// A run's numbers and the names of its series. Its notes, which may quote the file, are only counted.
/// `name` and `group` are those of its source, once that has been made private.
pub fn seal_log(run: &log::TrainingRun, name: &str, group: &str) -> Result<Vec<u8>> {
    let notes = Some(run.warnings.len()).filter(|count| *count > 0);
    let warnings =
        notes.map(|count| format!("Notes on how the original files were read are not kept ({count})."));
    let (name, group) = (name.into(), group.into());
    envelope::seal(
        LOGS,
        &log::TrainingRun {
            name,
            group,
            files: Vec::new(),
            warnings: warnings.into_iter().collect(),
            ..run.clone()
        },
    )
}

pub fn unseal_log(bytes: &[u8]) -> Result<log::TrainingRun> {
    envelope::unseal(LOGS, bytes)
}

impl Stored for log::TrainingRun {
    const BEFORE_FORMAT_4: Layout = format_3::LOG;

    fn is_consistent(&self) -> bool {
        self.blocks.iter().all(|block| {
            let series = block.series.iter().chain(&block.steps).map(|series| series.values.len());
            let mut lengths = series.chain(block.seconds.iter().map(Vec::len));
            lengths.next().is_none_or(|first| lengths.all(|len| len == first))
        })
    }
}
