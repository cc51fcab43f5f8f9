//! Policies and logs cut down to what Episcope uses. The originals also hold paths, host names and code.

use episcope_core::log;
use episcope_core::policy::Pairing;
use serde::{Deserialize, Serialize};

use crate::envelope::{self, LOGS, POLICY};
use crate::{Result, SavedError};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tensor {
    pub name: String,
    pub shape: Vec<u64>,
    pub values: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statistics {
    pub name: String,
    pub pairing: Pairing,
    /// Means, deviations and the clip limit; absent if only rewards were scaled.
    pub values: Option<(Vec<f64>, Vec<f64>, f64)>,
}

/// The names and lengths of the entries that [`Statistics`] are made of; empty unless they are kept by key.
pub type StatisticsKeys = Vec<(String, usize)>;

/// Since format 3, the keys follow the policy.
pub fn seal_policy(policy: &Policy, keys: &StatisticsKeys) -> Result<Vec<u8>> {
    envelope::seal(POLICY, &(policy, keys))
}

pub fn unseal_policy(bytes: &[u8]) -> Result<(Policy, StatisticsKeys)> {
    let read = |body| {
        let (policy, rest) = postcard::take_from_bytes(body)?;
        Ok((policy, if rest.is_empty() { Vec::new() } else { postcard::from_bytes(rest)? }))
    };
    read(envelope::open(POLICY, bytes)?.1).map_err(|_: postcard::Error| SavedError::Damaged("file"))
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
    let run: log::TrainingRun = envelope::unseal(LOGS, bytes)?;
    let is_square = |block: &log::Block| {
        let mut lengths = block
            .series
            .iter()
            .chain(&block.steps)
            .map(|series| series.values.len())
            .chain(block.seconds.iter().map(Vec::len));
        lengths.next().is_none_or(|first| lengths.all(|len| len == first))
    };
    if run.blocks.iter().all(is_square) { Ok(run) } else { Err(SavedError::Damaged("file")) }
}
