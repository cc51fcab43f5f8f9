//! Environments, their parameters and their drawing.
//!
//! A family is a module with a list of [`EnvSpec`]s, one line in the registry, and one in [`simulation`]. The engine steps it through
//! [`Environment`], and all else is asked of its [`Family`]. An [`analytic::Analytic`] environment gets its
//! lanes, and a shader, from one pure step function.

pub mod analytic;
mod box2d;
pub mod bridged;
pub mod car_racing;
mod classic;
mod disturbance;
pub mod drawings;
mod family;
pub mod fit;
pub mod foreign;
pub mod maze;
pub mod mujoco;
mod navigation;
mod parameter;
mod physics;
pub mod plants;
pub mod real;
mod registry;
pub mod rng;
pub mod robot;
pub mod simulation;
mod spec;
mod thumbnail;
pub mod toy_text;
pub mod wgsl;

pub use disturbance::Pushes;
pub use family::{Family, FloorPlan, Overview, Paths};
pub use mujoco::{Footage, Pose, stow, unstow};
pub use parameter::Parameter;
pub use registry::{all, exactly, find, label, requested};
pub use spec::{Env, EnvSpec, Environment, Moment, Quantity};

/// Wraps code that only the engine runs, so that a build without the `simulation` feature leaves it out.
#[inline(always)]
pub(crate) fn simulated<T>(value: T) -> Option<T> {
    cfg!(feature = "simulation").then_some(value)
}
