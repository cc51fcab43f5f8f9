//! A user's own MuJoCo robot, which follows a velocity command.
//!
//! Its id holds a digest of the model and the contract, and an [`Outline`], which is all that the page needs. An
//! engine that has the files compiles a [`Machine`], binds a [`Task`] to it as a [`Robot`], and from then on finds
//! the whole environment under that id.

mod binding;
mod episode;
mod lanes;
mod machine;
mod observation;
mod spec;
mod tally;
pub mod task;

use episcope_core::episode::{Channel, End, Success, Trace};
use episcope_core::robot::{Range, SECONDS};
use episcope_core::space::Space;

pub use self::binding::{Driven, Robot};
pub use self::episode::Episode;
pub use self::lanes::{Lanes, Saturated};
pub use self::machine::Machine;
pub use self::spec::conditions_of;
pub(crate) use self::spec::make;
pub use self::task::Task;
use crate::mujoco::at;
use crate::{Env, EnvSpec, Family, Parameter, Pose, Pushes, Quantity};

const NAME: &str = "Robot";
const CONTRACT: &str = ":contract=";
/// In the order of [`episode::Fall`].
const FALLS: &[&str] =
    &["tipped forwards", "tipped backwards", "tipped left", "tipped right", "base too low"];
/// A state begins with this many velocities and commands. `qpos` follows, and then the torques.
const TRACKED: usize = 6;

/// What an id says of a robot.
#[derive(Clone, Debug, PartialEq)]
pub struct Outline {
    digest: String,
    pub timestep: f64,
    pub decimation: u32,
    /// The task's own, like the command's ranges, whatever the run has set.
    pub seconds: f64,
    pub command: [Range; 3],
}

/// In the order of [`Episode::vary`].
static PARAMETERS: [Parameter; 3] = [
    Parameter::new("friction", 1.0, (0.2, 1.5), (0.001, 100.0)),
    Parameter::new("payload", 0.0, (0.0, 0.5), (0.0, 10.0)),
    Parameter::new("motor strength", 1.0, (0.5, 1.2), (0.001, 100.0)),
];

impl Family for Outline {
    fn parameters(&self) -> &[Parameter] {
        &PARAMETERS
    }

    /// As every push of a robot, a change of the base's velocity.
    fn pushes(&self) -> Option<Pushes> {
        Some(Pushes { on: ["base x", "base y"].map(|name| Quantity::new(name, "m/s")).into(), usual: 0.05 })
    }

    /// All that differs between starts is the command.
    fn start_draws(&self) -> usize {
        self.command.len()
    }

    fn any_termination(&self) -> &'static str {
        "fell"
    }
}

impl Outline {
    pub fn of(id: &str) -> Option<Self> {
        let (_, rest) = id.strip_prefix(NAME)?.split_once(CONTRACT)?;
        let (digest, numbers) = rest.split(':').next()?.split_once('_')?;
        let numbers: Option<Vec<f64>> = numbers.split('_').map(|text| text.parse().ok()).collect();
        let [timestep, decimation, seconds, a, b, c, d, e, f] = numbers?[..] else { return None };
        let command = [[a, b], [c, d], [e, f]];
        (timestep > 0.0 && decimation >= 1.0).then(|| Self {
            digest: digest.into(),
            timestep,
            decimation: decimation as u32,
            seconds,
            command,
        })
    }

    pub fn step_seconds(&self) -> f64 {
        self.timestep * f64::from(self.decimation)
    }

    /// The control steps in a time.
    pub fn steps(&self, seconds: f64) -> u32 {
        steps_in(seconds, self.step_seconds())
    }

    /// With empty spaces and no quantities, and unable to take a step.
    fn spec(self, id: &str) -> EnvSpec {
        let stated =
            id.split(':').find_map(|part| part.strip_prefix(SECONDS)?.strip_prefix('=')?.parse().ok());
        EnvSpec {
            horizon: self.steps(stated.unwrap_or(self.seconds)).max(1),
            step_seconds: self.step_seconds(),
            terminations: FALLS,
            success: Some(Success::Ends(End::Truncated)),
            observation_space: Space::symmetric(&[]),
            action_space: Space::symmetric(&[]),
            // An episode takes up to a second.
            usual_episodes: 32,
            is_slow: true,
            ..EnvSpec::new(id.into(), "Robots", self, None)
        }
    }
}

/// Rounded as Python does.
fn steps_in(seconds: f64, step_seconds: f64) -> u32 {
    (seconds / step_seconds).round_ties_even() as u32
}

pub fn is_robot(id: &str) -> bool {
    Outline::of(id).is_some()
}

/// An id without what a run has set.
pub fn bare(id: &str) -> &str {
    id.match_indices(':').nth(1).map_or(id, |(end, _)| &id[..end])
}

pub(crate) fn find(id: &str) -> Option<Env> {
    let outline = Outline::of(id)?;
    let whole = if cfg!(feature = "simulation") { spec::known(&outline, id) } else { None };
    Some(whole.unwrap_or_else(|| outline.spec(id).into()))
}

/// The channels of a robot's episode that hold `qpos`.
pub fn positions(trace: &Trace) -> &[Channel] {
    let rest = trace.states.get(TRACKED..).unwrap_or_default();
    &rest[..rest.len().saturating_sub(trace.actions.len())]
}

/// What the 3D player draws of a step.
pub fn pose<'a>(model: &'a str, trace: &Trace, step: usize) -> Pose<'a> {
    let command = trace.states.iter().take(TRACKED).skip(1).step_by(2);
    Pose { model, joints: at(positions(trace).iter(), step), goal: at(command, step) }
}

impl EnvSpec {
    pub fn robot(&self) -> Option<&Outline> {
        self.data_if()
    }

    pub fn is_robot(&self) -> bool {
        self.robot().is_some()
    }
}
