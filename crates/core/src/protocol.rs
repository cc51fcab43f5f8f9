//! Messages between the page and its workers. Both sides always come from one build, so nothing here is
//! versioned. Dropped files travel beside a message, not inside it.

use serde::{Deserialize, Serialize};

use crate::curves::{Chart, ChartRequest};
use crate::episode::{Channel, EpisodeTable, RowOrder, Success, Trace};
use crate::examination::{Examined, StateMaps, StepQuery};
use crate::findings::Expectations;
use crate::histogram::Histogram;
use crate::inspection::{FileReport, Inspection};
use crate::log::RunInfo;
use crate::policy::{ModelInfo, PolicyFiles, PolicyOptions, Setup};
use crate::preprocess::Sight;
use crate::problem::Problem;
use crate::question::Question;
use crate::request::{Backend, BackendTest, Job, Probe, ProbeReply, RunSettings};
use crate::robot::{RobotReply, RobotRequest};
use crate::rollout::{Ending, Episodes, Frame, Mapping, RolloutInfo};
use crate::search::{Failure, RoundOutcome, SearchRequest};
use crate::setting::SettingValues;
use crate::statistics::Summary;

use crate::study::{ControllerReport, EpisodeOutcome, Study};
use crate::suite::result_csv::Accumulator;
use crate::suite::{Analysis, Score, ScoreTable};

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
    TryAnswers(PolicyRef, Vec<Question>),
    /// An environment, a seed, actions, and any states to take them from.
    Play(String, u64, Vec<Vec<f32>>, Vec<Vec<f64>>),
    Visits(PolicyRef, Job),
    /// The first state of each episode of a job, in an environment.
    Starts(String, Job),
    /// What the critic expects at the starts with these seeds.
    Expect(PolicyRef, Vec<u64>),
    Pack(PolicyRef),
    FindGpu,
    TestBackends(PolicyRef, Job),
    Run(PolicyRef, Backend, Job),
    Replay(PolicyRef, Backend, Job),
    Probe(PolicyRef, Backend, Probe),
    /// Some trials of a study.
    Study(PolicyRef, Backend, Box<Study>, Vec<u32>),
    Search(PolicyRef, Box<SearchRequest>),
    See(Sight),
    Robot(PolicyRef, RobotRequest),
    Examine(PolicyRef, Box<StepQuery>),
    /// With the view's settings, the state to hold other components at, and the episodes to draw.
    MapStates(PolicyRef, SettingValues, Option<Vec<f64>>, RunSettings),
    /// With the states and observations to probe it at.
    Controller(PolicyRef, Vec<Vec<f64>>),
}

impl EngineRequest {
    /// The policy that it fits to an environment.
    pub fn policy(&self) -> Option<&PolicyRef> {
        match self {
            Self::Play(..) | Self::Starts(..) | Self::Pack(_) | Self::FindGpu | Self::See(_) => None,
            Self::Describe(policy)
            | Self::TryAnswers(policy, _)
            | Self::Visits(policy, _)
            | Self::Expect(policy, _)
            | Self::TestBackends(policy, _)
            | Self::Run(policy, ..)
            | Self::Replay(policy, ..)
            | Self::Probe(policy, ..)
            | Self::Study(policy, ..)
            | Self::Robot(policy, _)
            | Self::Examine(policy, _)
            | Self::MapStates(policy, ..)
            | Self::Search(policy, _)
            | Self::Controller(policy, _) => Some(policy),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum EngineReply {
    /// A file can be sound and yet fit no environment. The first part lists every open question.
    Described(ModelInfo, Box<Result<Setup, Problem>>),
    Tried(Vec<Question>),
    Json(String),
    Visited(Vec<u32>),
    /// A channel for each component of the state.
    Started(Vec<Channel>),
    /// Absent unless it can be compared with returns.
    Expected(Option<Expectations>),
    Packed(Vec<u8>),
    Gpu(Option<GpuInfo>),
    BackendsTested(BackendTest),
    Ran(EpisodeTable),
    /// The first episodes of a run in Python, and why the rest were not finished.
    Interrupted(EpisodeTable, String),
    Replayed(Trace),
    Probed(ProbeReply),
    Studied(Vec<EpisodeOutcome>),
    Searched(RoundOutcome),
    /// With the episodes that it took.
    Explained(Box<Failure>, u32),
    Seen(Frame),
    Robot(RobotReply),
    Examined(Examined),
    StatesMapped(Box<StateMaps>),
    Controller(Option<ControllerReport>),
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
    /// Sorts the files that come with the message into sources, and keeps the rollouts and logs among them
    /// as the dataset with this number.
    Open(u32, Box<Reading>),
    /// Parses one of so many parts of the long table that comes with the message, for the `Open` that follows. The
    /// reader that is to open it `keeps` its part; the replies of the others are handed to that one.
    ReadAhead {
        part: u32,
        parts: u32,
        keeps: bool,
    },
    Close(u32),
    Episodes(RolloutRef),
    Trace(RolloutRef, u32),
    Frame {
        rollout: RolloutRef,
        source: usize,
        episode: u32,
        step: usize,
    },
    Chart(Vec<LogRef>, ChartRequest),
    /// For a link.
    SampledChart(Vec<LogRef>, ChartRequest),
    Inspect(Vec<RolloutRef>, Vec<LogRef>),
    /// The log, under the names that it is to be stored with.
    PackLog {
        log: LogRef,
        name: String,
        group: String,
    },
    /// The chosen episodes of a rollout, or all, as an `.npz`.
    ExportRollout(RolloutRef, Option<Vec<u32>>),
    /// Episodes of the named environment, as an `.npz`.
    ExportEpisodes(Vec<ExportedEpisode>, String),
    Zip(Vec<(String, Vec<u8>)>),
    Gif(GifFrame),
    Mp4(Video),
    WebM(Video),
    Summarise(EpisodeTable, Option<Success>),
    Bin(Vec<Vec<f64>>, usize),
    Sort(EpisodeTable, RowOrder),
    Analyse(Suite),
    /// The same as JSON.
    Report(Suite),
    /// With the name of the agent within the checkpoints.
    ResultFiles(Suite, Accumulator, String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ReaderReply {
    Opened(Discovery, Records),
    /// Absent if it was kept, or if the file is no plain table.
    Stretch(Option<Stretch>),
    Closed,
    Episodes(Box<RolloutInfo>, Episodes, Option<Summary>),
    /// With the other per-step values.
    Trace(Trace, Vec<Channel>),
    Frame(Frame),
    Chart(Chart),
    Inspected(Inspection),
    Bytes(Vec<u8>),
    /// With the corrections under which it reads back as it was written.
    Npz(Vec<u8>, Mapping),
    Summarised(Option<Summary>),
    Binned(Option<Histogram>),
    Sorted(Vec<u32>),
    Analysed(Box<Analysis>),
    Json(String),
    /// A name and a content.
    File(String, Vec<u8>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    pub scores: Vec<Score>,
    pub tables: Vec<ScoreTable>,
    pub answers: SettingValues,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RolloutRef {
    pub dataset: u32,
    pub index: usize,
    pub mapping: Mapping,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogRef {
    pub dataset: u32,
    pub index: usize,
    pub group: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExportedEpisode {
    /// Its seed, or its place in its rollout.
    pub number: u64,
    pub ending: Ending,
    pub trace: Trace,
    pub extras: Vec<Channel>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GifFrame {
    pub size: (u16, u16),
    pub rgba: Vec<u8>,
    pub centiseconds: u16,
    pub is_first: bool,
    pub is_last: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Video {
    pub size: (u32, u32),
    pub frame_milliseconds: u32,
    /// Each frame's bytes, and whether it is a key frame. The first is one.
    pub frames: Vec<(Vec<u8>, bool)>,
}

/// How a set of files is to be read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    pub wanted: Wanted,
    /// The files and folders that the user named.
    pub given: Vec<String>,
    /// The one file to be read, if not all.
    pub only: Option<String>,
    pub mapping: Mapping,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Wanted {
    #[default]
    Everything,
    Policies,
    Records,
}

/// The rollouts, logs and tables in a set of files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    pub rollouts: Vec<RolloutInfo>,
    pub logs: Vec<RunInfo>,
    /// Each with a report on its file, and that file's warnings.
    pub scores: Vec<(ScoreTable, FileReport, Vec<String>)>,
    /// By path.
    pub questions: Vec<(String, Question)>,
    /// Some file may hold secrets, so the files must not be stored as they are.
    pub has_secrets: bool,
    /// The files that gave nothing of what was wanted.
    pub unread: Vec<Problem>,
}

/// The policies in a set of files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discovery {
    pub policies: Vec<PolicyFiles>,
    /// Parts that belong to none of the policies.
    pub strays: Vec<(String, Stray)>,
    /// Files that describe a plant, each with its id or what is wrong with it.
    pub plants: Vec<(String, Result<String, Problem>)>,
    /// Why each other file is no policy: `Foreign` for a bystander, and `Invalid` for what must be reported even
    /// if it merely lay in a folder. An empty checkpoint is here as well as among the policies.
    pub others: Vec<(String, Problem)>,
    /// Of these policies, and of the logs that came with them.
    pub grouping: crate::suite::grouping::Grouping,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stray {
    Statistics,
    /// May hold an ONNX model's weights.
    Weights,
    /// An ONNX critic.
    Critic,
    /// A MuJoCo model, or a file that one may refer to.
    Robot,
    /// Between a robot and its policy.
    Contract,
}

/// Neighbouring rows of a table in text, which hold only bare numbers and labels.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretch {
    pub path: String,
    pub bytes: std::ops::Range<u64>,
    pub lines: u64,
    pub rows: usize,
    /// The cells with a value, and the NaNs that stand in for others.
    pub filled: usize,
    pub gaps: usize,
    pub columns: Vec<StretchColumn>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StretchColumn {
    /// Up to the last row that has one, with NaN for the others.
    #[serde(with = "crate::bulk")]
    pub numbers: Vec<f64>,
    pub labels: Vec<String>,
    /// Rows that have one label, and its place among `labels`.
    pub runs: Vec<(std::ops::Range<u32>, u32)>,
}
