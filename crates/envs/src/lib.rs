//! Environments, their parameters and their drawing.
//!
//! The engine knows only [`Environment`]. An [`analytic::Analytic`] environment gets that, and a shader,
//! from one pure step function.

pub mod analytic;
mod arguments;
pub mod bridged;
pub mod car_racing;
mod classic;
mod family;
pub mod maze;
pub mod mujoco;
mod navigation;
pub mod plants;
pub mod real;
mod registry;
pub mod rng;
mod spec;
pub mod wgsl;

pub use mujoco::{stow, unstow};
pub use registry::{all, exactly, find, label, requested};
pub use spec::{Env, EnvSpec, Environment, Moment, Quantity};

/// Wraps code that only the engine runs, so that a build without the `simulation` feature leaves it out.
#[inline(always)]
pub(crate) fn simulated<T>(value: T) -> Option<T> {
    cfg!(feature = "simulation").then_some(value)
}
