//! The contract between a policy and a robot, as `task.json` states it. Each trainer's files translate into this.

use episcope_core::robot::Range;

use crate::mujoco::Integrator;

pub const UNBOUNDED: Range = [f64::NEG_INFINITY, f64::INFINITY];
pub const ALL_AROUND: Range = [0.0, 360.0];
pub const MOST_DECIMATION: u32 = 1_000;
pub const MOST_HISTORY: usize = 1_000;

/// A list of numbers or ranges has one for all, or one for each. What is `None` comes from the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Task {
    pub timestep: Option<f64>,
    pub decimation: u32,
    pub integrator: Option<Integrator>,
    /// In the policy's order.
    pub joints: Option<Vec<String>>,
    /// A keyframe.
    pub start: Option<String>,
    pub rest: Option<Vec<f64>>,
    pub scale: Vec<f64>,
    pub kp: Option<Vec<f64>>,
    pub kd: Option<Vec<f64>>,
    /// Of the targets.
    pub clip: Vec<Range>,
    pub observation: Vec<Term>,
    /// Whether whole frames follow each other, rather than each term's history.
    pub is_by_frame: bool,
    /// Whether terms are scaled before they are clipped.
    pub scales_first: bool,
    pub command: [Range; 3],
    pub seconds: f64,
    pub fall_degrees: f64,
    pub fall_height: Option<f64>,
    pub push: Option<Push>,
    /// Where it was read.
    pub source: String,
    /// What that does not record, each in a few words.
    pub assumed: Vec<String>,
}

impl Task {
    pub fn new(source: &str, decimation: u32, observation: Vec<Term>) -> Self {
        Self {
            timestep: None,
            decimation,
            integrator: None,
            joints: None,
            start: None,
            rest: None,
            scale: vec![1.0],
            kp: None,
            kd: None,
            clip: vec![UNBOUNDED],
            observation,
            is_by_frame: false,
            scales_first: false,
            command: [[-0.5, 1.0], [-0.3, 0.3], [-0.5, 0.5]],
            seconds: 10.0,
            fall_degrees: 70.0,
            fall_height: None,
            push: None,
            source: source.into(),
            assumed: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Push {
    pub every: f64,
    pub speed: Range,
    pub degrees: Range,
}

/// A part of the observation.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub signal: Signal,
    pub clip: Range,
    pub scale: Vec<f64>,
    pub history: usize,
}

impl From<Signal> for Term {
    fn from(signal: Signal) -> Self {
        Self { signal, clip: UNBOUNDED, scale: vec![1.0], history: 1 }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Signal {
    LinearVelocity,
    AngularVelocity,
    /// In the frame of this site, or else of the base.
    Gravity(Option<String>),
    Sensor(String),
    JointPositions,
    JointVelocities,
    LastAction,
    Command,
    Clock {
        period: f64,
        phases: Vec<f64>,
    },
}

impl Signal {
    /// As `task.json` has it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::LinearVelocity => "lin_vel",
            Self::AngularVelocity => "ang_vel",
            Self::Gravity(_) => "gravity",
            Self::Sensor(_) => "sensor",
            Self::JointPositions => "joint_pos",
            Self::JointVelocities => "joint_vel",
            Self::LastAction => "last_action",
            Self::Command => "command",
            Self::Clock { .. } => "clock",
        }
    }
}
