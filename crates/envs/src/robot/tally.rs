//! The measures of an episode, gathered as it goes.

use episcope_core::choice::Choice;
use episcope_core::measure::Metric;

use super::binding::{Driven, Robot};
use super::steps_in;

/// A torque counts as saturated from this share of its limit.
const SATURATED: f64 = 0.99;
/// Tracking is measured once the robot has had this long to get going.
const SETTLING_SECONDS: f64 = 1.0;
/// Over a shorter way the cost of transport means nothing.
const SHORTEST_METRES: f64 = 0.5;

#[derive(Clone, Default)]
pub(super) struct Tally {
    pub physics_steps: u64,
    /// For each joint, how many of those.
    pub saturated: Vec<u64>,
    watts: f64,
    distance: f64,
    settled_steps: u32,
    /// Sums of the forward speed, the linear error and the angular one.
    tracking: [f64; 3],
}

/// The linear and the angular one.
pub(super) fn errors(velocity: [f64; 3], command: [f64; 3]) -> [f64; 2] {
    let [x, y, yaw] = [0, 1, 2].map(|part| velocity[part] - command[part]);
    [(x * x + y * y).sqrt(), yaw.abs()]
}

impl Tally {
    /// `forces` are those of a physics step, and `velocities` those before it.
    pub fn physics_step(&mut self, joints: &[Driven], strength: f64, forces: &[f64], velocities: &[f64]) {
        self.physics_steps += 1;
        self.saturated.resize(joints.len(), 0);
        for (own, saturated) in joints.iter().zip(&mut self.saturated) {
            let (torque, [low, high]) =
                (forces[own.joint.velocity], own.limit.map(|end| SATURATED * strength * end));
            self.watts += (torque * velocities[own.joint.velocity]).abs();
            *saturated += u64::from((torque > 0.0 && torque >= high) || (torque < 0.0 && torque <= low));
        }
    }

    pub fn control_step(
        &mut self,
        robot: &Robot,
        step: u32,
        metres: f64,
        velocity: [f64; 3],
        command: [f64; 3],
    ) {
        self.distance += metres;
        if step >= steps_in(SETTLING_SECONDS, robot.step_seconds()) {
            let [linear, angular] = errors(velocity, command);
            self.settled_steps += 1;
            self.tracking
                .iter_mut()
                .zip([velocity[0], linear, angular])
                .for_each(|(sum, value)| *sum += value);
        }
    }

    /// NaN where there is none.
    pub fn measures(&self, robot: &Robot, mass: f64, seconds: f64, fell: bool) -> Vec<(&'static str, f64)> {
        let [speed, linear, angular] = self.tracking.map(|sum| sum / f64::from(self.settled_steps));
        let power = self.watts / self.physics_steps as f64;
        let weight = mass * robot.machine.model.gravity.iter().map(|part| part * part).sum::<f64>().sqrt();
        let cost =
            Some(power * seconds / (weight * self.distance)).filter(|_| self.distance >= SHORTEST_METRES);
        let pairs = self.physics_steps * robot.joints.len() as u64;
        let all = [
            (Metric::Fell, fell.into()),
            (Metric::TimeToFall, if fell { seconds } else { f64::NAN }),
            (Metric::ForwardSpeed, speed),
            (Metric::LinearError, linear),
            (Metric::AngularError, angular),
            (Metric::Distance, self.distance),
            (Metric::Power, power),
            (Metric::CostOfTransport, cost.unwrap_or(f64::NAN)),
            (Metric::Saturation, self.saturated.iter().sum::<u64>() as f64 / pairs as f64),
        ];
        all.map(|(metric, value)| (metric.name(), value)).into()
    }
}
