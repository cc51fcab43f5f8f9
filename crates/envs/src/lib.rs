//! Environments, their parameters and their drawing.
//!
//! The engine knows only [`Environment`]. An [`analytic::Analytic`] environment gets that, and a shader,
//! from one pure step function.

pub mod analytic;
mod classic;
pub mod real;
pub mod rng;
mod spec;
pub mod wgsl;

use std::sync::LazyLock;

pub use spec::{EnvSpec, Environment, Quantity};

static REGISTRY: LazyLock<Vec<EnvSpec>> = LazyLock::new(|| {
    let fully_observed = [
        analytic::spec::<classic::cartpole::CartPole>(),
        analytic::spec::<classic::pendulum::Pendulum>(),
        analytic::spec::<classic::acrobot::Acrobot>(),
        analytic::spec::<classic::mountain_car::MountainCar>(),
        analytic::spec::<classic::mountain_car_continuous::MountainCarContinuous>(),
    ];
    let without_velocities: Vec<_> = fully_observed.iter().map(EnvSpec::without_velocities).collect();
    fully_observed.into_iter().chain(without_velocities).collect()
});

pub fn all() -> &'static [EnvSpec] {
    &REGISTRY
}

/// Finds an environment by its id, in any letter case.
pub fn find(id: &str) -> Result<&'static EnvSpec, String> {
    all().iter().find(|env| env.id.eq_ignore_ascii_case(id.trim())).ok_or_else(|| {
        let ids: Vec<_> = all().iter().map(|env| env.id.as_str()).collect();
        format!("There is no environment '{id}'. Choose from {}.", ids.join(", "))
    })
}
