//! Messages between the page and its workers. Both sides always come from one build, so nothing here is
//! versioned. Dropped files travel beside a message, not inside it.

use serde::{Deserialize, Serialize};

use crate::episode::{End, EpisodeTable, RowOrder, Trace};
use crate::histogram::Histogram;
use crate::policy::{ModelInfo, PolicyFiles, PolicyOptions, Setup};
use crate::request::{Backend, Job, Probe, ProbeReply};
use crate::statistics::Summary;

/// A request holds all that it needs, so that any worker, or a dead one's replacement, can serve it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PolicyRef {
    /// Changes whenever the files do, so that a worker can keep what it has loaded.
    pub version: u64,
    pub files: PolicyFiles,
    pub options: PolicyOptions,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EngineRequest {
    Describe(PolicyRef),
    FindGpu,
    Run(PolicyRef, Backend, Job),
    Replay(PolicyRef, Backend, Job),
    Probe(PolicyRef, Backend, Probe),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EngineReply {
    /// A file can be sound and yet fit no environment.
    Described(ModelInfo, Box<Result<Setup, String>>),
    Gpu(Option<GpuInfo>),
    Ran(EpisodeTable),
    Replayed(Trace),
    Probed(ProbeReply),
    /// The GPU failed, through no fault of the policy's; the CPU can take over.
    GpuFailed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GpuInfo {
    pub name: String,
    pub software: bool,
}

/// How far a request has come, sent while it is being served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub episodes: u32,
    pub steps: u64,
}

impl std::ops::Add for Progress {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { episodes: self.episodes + other.episodes, steps: self.steps + other.steps }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ReaderRequest {
    /// Sorts the files that come with the message into sources.
    Discover,
    Summarise(EpisodeTable, Option<End>),
    Bin(Vec<Vec<f64>>, usize),
    Sort(EpisodeTable, RowOrder),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ReaderReply {
    Discovered(Discovery),
    Summarised(Option<Summary>),
    Binned(Option<Histogram>),
    Sorted(Vec<u32>),
}

/// What a set of files holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovery {
    pub policies: Vec<PolicyFiles>,
    /// Statistics and weights that belong to none of the policies.
    pub strays: Vec<String>,
    /// The other files, each with the reason why it is no policy.
    pub others: Vec<(String, String)>,
}
