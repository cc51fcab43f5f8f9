//! Gymnasium's classic control tasks.

mod acrobot;
mod cartpole;
mod mountain_car;
mod mountain_car_continuous;
mod pendulum;

use crate::EnvSpec;
use crate::analytic::spec;

pub(crate) fn specs() -> Vec<EnvSpec> {
    let fully_observed = [
        spec::<cartpole::CartPole>(),
        spec::<pendulum::Pendulum>(),
        spec::<acrobot::Acrobot>(),
        spec::<mountain_car::MountainCar>(),
        spec::<mountain_car_continuous::MountainCarContinuous>(),
    ];
    let without_velocities: Vec<_> = fully_observed.iter().map(EnvSpec::without_velocities).collect();
    fully_observed.into_iter().chain(without_velocities).collect()
}
