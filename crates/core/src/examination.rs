//! What a policy would do at one observation, along an episode, over a plane of states and on each task.

mod report;

use serde::{Deserialize, Serialize};

pub use self::report::{ExaminationReport, TasksReport};
use crate::episode::{Channel, Trace};
use crate::exact::{Exact, StateValue};
use crate::rollout::Frame;
use crate::setting::{Flag, Setting, SettingValues};
use crate::text::{decimals_for, fixed};

/// Of an episode's pictures, for one policy.
pub const MOST_FRAME_BYTES: usize = 200 << 20;
/// The policies that are examined side by side.
pub const MOST_EXAMINED: usize = 8;

/// The settings of the Policy tab.
pub const EXAMINATION_FLAGS: &[Flag] = &[
    Flag::new("observation", "X,Y,…", "An observation to use instead of the step's; what is left out is 0"),
    Flag::new("samples", "N", "Actions to draw for each histogram [default: 5000]"),
    Flag::new("bin-width", "WIDTH", "The width of a histogram's bins [default: 0.01]"),
    Flag::new("sample-seed", "SEED", "Seeds the samples [default: 0]"),
    Flag::new("action-x", "INDEX", "The action component across a Q map [default: 0]"),
    Flag::new("action-y", "INDEX", "The action component up a Q map [default: 1]"),
    Flag::new("q-step", "STEP", "The spacing of a Q map's grid [default: 0.05]"),
    Flag::new("critic-actions", "SCALE", "What an ONNX critic takes: unit (from -1 to 1) or env"),
    Flag::new("discount", "GAMMA", "Discounts the return that followed [default: the file's, or 0.99]"),
    Flag::new("state-x", "INDEX", "The state component across the value and action maps [default: 0]"),
    Flag::new("state-y", "INDEX", "The state component up those maps [default: 1]"),
];

/// Those that change only how the page draws.
pub const LOOK_FLAGS: &[Flag] = &[
    Flag::new("action-range", "LIMIT", "Shows the histograms within ± this"),
    Flag::new("frame", "WHICH", "What to show of the picture that a policy saw: last, all or none"),
    Flag::new(
        "stretch",
        "BOOL",
        "Stretches each grey frame of a figure from its darkest to its lightest value",
    ),
];

/// All that is known of an episode's observations.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recording {
    /// Empty for a rollout that does not name its environment.
    pub env: String,
    /// Absent for a rollout.
    pub seed: Option<u64>,
    pub trace: Trace,
    /// A rollout's pictures, one for each step, for a policy that takes pictures.
    pub frames: Vec<Frame>,
    /// One row for each step and one after the last, from an environment that runs in Python.
    pub observations: Vec<f32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StepQuery {
    pub answers: SettingValues,
    /// Tells episodes apart, so that a worker goes through each only once. Absent without an episode.
    pub episode: Option<u64>,
    /// Left out until the worker asks for it.
    pub recording: Option<Recording>,
    pub step: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Examined {
    Found(Box<StepReport>),
    /// Ask again with the recording.
    NeedsRecording {
        with_frames: bool,
    },
}

/// What one policy would do. Numbers are in the units of its actions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepReport {
    pub settings: Vec<Setting>,
    /// What is missing or assumed.
    pub notes: Vec<String>,
    /// Why a setting was refused, and stands at its default.
    pub refusal: Option<String>,
    /// Absent for a typed observation.
    pub step: Option<usize>,
    /// Before normalisation. Empty for a picture.
    pub observation: Vec<f32>,
    /// What the network was given, if that is a picture.
    pub frame: Option<Frame>,
    pub value: Option<f64>,
    /// In nats.
    pub entropy: Option<f64>,
    pub components: Vec<Component>,
    pub choices: Option<Choices>,
    /// For a multi-discrete action, each of its choices.
    pub choice_groups: Vec<Choices>,
    pub q_maps: Vec<Map>,
    pub course: EpisodeEstimates,
}

/// The distribution of one continuous action component, before it is clipped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Component {
    pub name: String,
    pub unit: String,
    pub bounds: (f64, f64),
    /// Such as `Beta` or `tanh of Gaussian`.
    pub family: String,
    /// Mean and deviation, or α and β; for a mixture, each part's weight, mean and deviation.
    pub parameters: Vec<f64>,
    pub greedy: f64,
    /// The exact probability of an action outside the bounds.
    pub outside: f64,
    pub first_edge: f64,
    pub bin_width: f64,
    pub counts: Vec<u32>,
    /// Pairs of an action and its probability density.
    pub density: Vec<[f64; 2]>,
    pub regions: Vec<Region>,
}

/// A range of an action component with a meaning of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Region {
    pub name: String,
    pub range: (f64, f64),
    pub colour: [u8; 3],
}

/// A discrete action.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub labels: Vec<String>,
    pub probabilities: Vec<f64>,
    /// Empty unless the policy gives them.
    pub q_values: Vec<f64>,
    pub greedy: usize,
}

/// Evenly spaced values of one quantity.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ticks {
    pub name: String,
    pub unit: String,
    pub values: Vec<f64>,
}

/// A quantity over a grid.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Map {
    pub name: String,
    pub x: Ticks,
    /// Without values for a curve.
    pub y: Ticks,
    /// Row by row, from the lowest y.
    pub values: Vec<f64>,
    /// The names of the values 0, 1, …, if they are choices.
    pub labels: Vec<String>,
    /// Sampled actions.
    pub samples: Vec<[f64; 2]>,
}

/// One value for each step of an episode. What the policy does not give is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpisodeEstimates {
    pub value: Vec<f64>,
    /// The discounted sum of the episode's rewards from each step on.
    pub followed: Vec<f64>,
    pub entropy: Vec<f64>,
    /// The weights with which a composed policy mixes its parts. A channel's unit names the action component.
    pub weights: Vec<Channel>,
    /// Why the estimate and the return may differ even for a good critic.
    pub caveats: String,
}

/// Value and action maps over two state components.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StateMaps {
    pub settings: Vec<Setting>,
    pub notes: Vec<String>,
    pub refusal: Option<String>,
    pub maps: Vec<Map>,
    /// The values of the other components, in words.
    pub held: String,
    /// The state components across and up.
    pub components: [usize; 2],
    /// Whether each of those is an angle that is shown within ±π.
    pub wraps: [bool; 2],
    /// The policy's own first episodes.
    pub paths: Vec<Vec<[f64; 2]>>,
    /// These two take the place of maps in a task whose transitions are known.
    pub exact: Option<Exact>,
    pub values: Vec<StateValue>,
}

/// Every policy task's return on every task of the environment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskMatrix {
    /// The path, in a report.
    pub policy: String,
    pub env: String,
    pub policy_tasks: Vec<String>,
    pub env_tasks: Vec<String>,
    pub seed: u64,
    pub episodes: u32,
    pub stochastic: bool,
    /// A row for each policy task. Each cell is the mean return and the ends of its 95% interval.
    pub returns: Vec<Vec<[f64; 3]>>,
}

impl TaskMatrix {
    /// A cell as its mean and the half-width of its interval.
    pub fn describe(&[mean, _, high]: &[f64; 3]) -> String {
        let decimals = decimals_for(high - mean, 1).clamp(1, 4);
        let margin =
            if high.is_finite() { format!(" ± {}", fixed(high - mean, decimals)) } else { String::new() };
        fixed(mean, decimals) + &margin
    }
}
