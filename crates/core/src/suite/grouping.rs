//! The tree of methods, runs, checkpoints and logs, as a reader finds it among files.

use serde::{Deserialize, Serialize};

use super::CheckpointId;

/// The option that answers a [`Doubt`].
pub const GROUPING: &str = "grouping";
/// The name of a method whose runs are named only by their seeds.
pub const UNNAMED: &str = "runs";
/// Starts the stand-in for a value that might be private.
pub const WITHHELD: char = '#';

crate::choice! {
    Kinship {
        Methods = "methods", "Different methods";
        Seeds = "seeds", "Seeds of one method";
        Checkpoints = "checkpoints", "Checkpoints of one run";
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grouping {
    pub runs: Vec<GroupedRun>,
    /// By method and run, each run's last checkpoint last.
    pub policies: Vec<GroupedPolicy>,
    /// The positions of a log and of its run. Of a run's logs, the first has the best return curve.
    pub logs: Vec<(usize, usize)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupedRun {
    pub name: String,
    pub method: String,
    pub facts: RunFacts,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupedPolicy {
    /// Among those that were discovered.
    pub index: usize,
    pub run: usize,
    pub name: String,
    pub place: CheckpointId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunFacts {
    pub seed: Option<u64>,
    /// Hyperparameters, in the order of their names. They hold no path and no free text.
    pub settings: Vec<(String, String)>,
    pub doubt: Option<Doubt>,
}

/// A run that is a method of its own until the user says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// The method that it may be a seed of.
    pub method: String,
    /// The number in its name, which may also be a setting or a step.
    pub number: Option<u64>,
}
