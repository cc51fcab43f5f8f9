//! Humanoid is paid for the speed of its centre of mass along x, and HumanoidStandup for the height of its torso.

use std::rc::Rc;

use super::Task;
use super::lanes::{Lane, Rules, sum_of_squares};
use super::physics::{Array, Function, Physics};
use super::robots::Kind;
use crate::rng::NumpyRng;

/// With the world.
const BODIES: usize = 14;
/// What follows the joints in an observation. Each array has its length, and how much of its start v5 leaves out:
/// the world's share, or the free joint's, which is always zero.
const SENSED: [(Array, usize, usize); 4] = [
    (Array::Inertias, 10 * BODIES, 10),
    (Array::BodyVelocities, 6 * BODIES, 6),
    (Array::MotorForces, 23, 6),
    (Array::ContactForces, 6 * BODIES, 6),
];

pub(super) struct Humanoid {
    pub task: Task,
    pub physics: Rc<dyn Physics>,
}

impl Humanoid {
    /// Fills in the observation. Gives the cost of the contacts.
    fn observe(&self, lane: &mut Lane) -> f64 {
        let physics = &*self.physics;
        lane.body.0 = physics.row(Array::CentresOfMass, 0);
        lane.observation.clear();
        lane.observation.extend(&lane.state[2..]);
        let mut values = [0.0; 10 * BODIES];
        for (array, len, left_out) in SENSED {
            match array {
                Array::ContactForces if !self.task.feels_forces => values.fill(0.0),
                _ => physics.read(array, 0, &mut values[..len]),
            }
            lane.observation.extend(&values[if self.task.version < 5 { 0 } else { left_out }..len]);
        }
        (5e-7 * sum_of_squares(&values[..6 * BODIES])).min(10.0)
    }
}

impl Rules for Humanoid {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.start(&*self.physics, &mut |positions, velocities| {
            positions.iter_mut().chain(velocities).for_each(|value| *value += rng.uniform(-0.01, 0.01));
        });
        self.observe(lane);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        let (Task { robot, version, .. }, x_before) = (self.task, lane.body.0[0]);
        lane.drive(&*self.physics, action);
        self.physics.call(Function::ContactForces, 1);
        let contact_cost = self.observe(lane);
        let torque_cost = 0.1 * action.iter().map(|&torque| f64::from(torque).powi(2)).sum::<f64>();
        if matches!(robot.kind, Kind::Standup) {
            return (lane.state[2] / robot.substep_seconds - torque_cost - contact_cost + 1.0, false);
        }
        let speed = (lane.body.0[0] - x_before) / robot.step_seconds();
        let has_fallen = robot.kind.ailment(&lane.state).is_some();
        let bonus = if has_fallen && version >= 5 { 0.0 } else { 5.0 };
        let cost = torque_cost + if version == 4 { 0.0 } else { contact_cost };
        (1.25 * speed + bonus - cost, has_fallen)
    }
}
