//! Gymnasium's MuJoCo tasks and Gymnasium-Robotics' Fetch tasks.
//!
//! The rules are here. The physics is MuJoCo's, behind [`Physics`], which each host provides.

mod compile;
mod fetch;
mod fit;
mod footage;
mod gather;
mod health;
mod humanoid;
mod lanes;
mod locomotion;
mod mjcf;
mod model;
mod paths;
mod physics;
mod poles;
mod pusher;
mod robots;

use std::sync::Arc;

use episcope_core::episode::Success;
use episcope_core::goal::GoalLayout;
use episcope_core::problem::Problem;
use episcope_core::setting::Form;
use episcope_core::space::Space;

pub use self::compile::{Compiled, Compiler, compile, install, is_installed};
pub(crate) use self::footage::at;
pub use self::footage::{Footage, Pose, stow, unstow};
pub(crate) use self::lanes::make;
pub use self::mjcf::{Outline, outline};
pub use self::model::{Actuator, Body, Drive, Integrator, Joint, JointKind, Keyframe, Model, Sensor, Site};
pub use self::paths::{Files, main_models};
pub(crate) use self::physics::is_provided;
pub use self::physics::{
    Array, Function, Part, Physics, has_fatal_error, keep, provide, provided, report_fatal_error,
    take_fatal_error,
};
use self::robots::{Kind, ROBOTS, Robot};
use crate::fit::{Argument, Fit};
use crate::simulation::MujocoTasks;
use crate::{EnvSpec, Family, simulated};

/// Every host refuses any other, since results record this.
pub const ENGINE_VERSION: &str = "4.1.0";

const ARGUMENTS: &[Argument] = &[
    Argument::Fixed("exclude_current_positions_from_observation", "true"),
    Argument::Fixed("terminate_when_unhealthy", "true"),
    Argument::Fixed("include_cinert_in_observation", "true"),
    Argument::Fixed("include_cvel_in_observation", "true"),
    Argument::Fixed("include_qfrc_actuator_in_observation", "true"),
    Argument::Fixed("include_cfrc_ext_in_observation", "true"),
    Argument::Sets("use_contact_forces", "contact-forces"),
];

/// A robot under one version of its rules.
#[derive(Clone, Copy, Debug)]
struct Task {
    robot: &'static Robot,
    version: u8,
    is_dense: bool,
    /// Whether the contact forces of Ant or a humanoid count.
    feels_forces: bool,
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let task = |robot: &'static Robot| Task {
        robot,
        version: if robot.is_fetch() { 4 } else { 5 },
        is_dense: false,
        feels_forces: true,
    };
    let mut specs = Vec::new();
    for (group, is_fetch, change) in [
        ("MuJoCo", false, (|task| Some(task)) as fn(Task) -> Option<Task>),
        ("Fetch", true, |task| Some(task)),
        ("Fetch, dense reward", true, |task| Some(Task { is_dense: true, ..task })),
        ("MuJoCo, older rules", false, |task| {
            // Gymnasium refuses to make Pusher-v4 on MuJoCo 3 and later.
            let exists = !matches!(task.robot.kind, Kind::Pusher);
            exists.then_some(Task { version: 4, feels_forces: !task.is_ant(), ..task })
        }),
        ("MuJoCo, older rules", false, |task| Some(Task { version: task.robot.numb_version()?, ..task })),
    ] {
        let tasks = ROBOTS.iter().filter(|robot| robot.is_fetch() == is_fetch).map(task).filter_map(change);
        specs.extend(tasks.map(|task| task.spec(group)));
    }
    specs
}

impl Task {
    /// Its file, among the site's MuJoCo files.
    fn model(&self) -> &'static str {
        if self.robot.model == "walker2d_v5" && self.version < 5 { "walker2d" } else { self.robot.model }
    }

    fn is_ant(&self) -> bool {
        matches!(self.robot.kind, Kind::Ant)
    }

    fn observation_space(&self) -> Space {
        let len = self.robot.observation_len_in(self.version);
        if self.robot.is_fetch() {
            GoalLayout::space(len, 3)
        } else {
            Space::symmetric(&vec![f32::INFINITY; len])
        }
    }

    fn spec(self, group: &'static str) -> EnvSpec {
        let robot = self.robot;
        let actions = robot.actions();
        let id = format!("{}{}-v{}", robot.name, if self.is_dense { "Dense" } else { "" }, self.version);
        let spec = EnvSpec {
            observation_space: self.observation_space(),
            action_space: Space::symmetric(&vec![robot.action_limit(); actions.len()]),
            horizon: robot.horizon(),
            step_seconds: robot.step_seconds(),
            state: robot.state(),
            actions,
            arguments: ARGUMENTS,
            terminations: robot.kind.terminations(),
            solved_at: robot.kind.solved_at(),
            success: robot.is_fetch().then_some(Success::Reported),
            made_with: vec![("MuJoCo".into(), ENGINE_VERSION.into())],
            // An episode takes a tenth of a second.
            usual_episodes: 32,
            is_slow: true,
            observes_doubles: true,
            ..EnvSpec::new(id, group, self, simulated(MujocoTasks::get))
        };
        if self.version < 4 { spec.with_settings(with_forces) } else { spec }
    }
}

/// mujoco-py 2.0 and later left the forces at zero, so most agents of that time never saw any.
fn with_forces(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let feels_forces = form.flag("contact-forces", "Real contact forces", false);
    Ok(EnvSpec { family: Arc::new(Task { feels_forces, ..*usual.data() }), ..usual.clone() })
}

/// It draws nothing: the 3D player does, from a [`Pose`].
impl Family for Task {
    fn physics_model(&self) -> Option<&str> {
        Some(self.model())
    }

    fn can_fall(&self) -> bool {
        !self.robot.kind.terminations().is_empty()
    }

    /// The start of any other task is more than its joints, and so stays with its seed.
    fn start_draws(&self) -> usize {
        let (positions, velocities) = self.robot.sizes();
        if self.can_fall() { positions + velocities } else { 0 }
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}
