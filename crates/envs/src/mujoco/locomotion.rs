//! Hopper, Walker2d, HalfCheetah, Ant and Swimmer are paid for speed along x, and Reacher for being near its
//! target. All pay for their torques.

use std::rc::Rc;

use super::Task;
use super::lanes::{Lane, Rules, difference, length, sum_of_squares};
use super::physics::{Array, Function, Part, Physics};
use super::robots::Kind;
use crate::rng::NumpyRng;

/// Six for each of Ant's bodies, the world first.
const FORCES: usize = 6 * 14;

pub(super) struct Locomotion {
    task: Task,
    physics: Rc<dyn Physics>,
    /// Ant's torso, or Reacher's fingertip and target.
    bodies: Vec<usize>,
}

impl Locomotion {
    pub fn new(task: Task, physics: Rc<dyn Physics>) -> Self {
        let names = match task.robot.kind {
            Kind::Ant => &["torso"][..],
            Kind::Reacher => &["fingertip", "target"],
            _ => &[],
        };
        Self { bodies: names.iter().map(|name| physics.id(Part::Body, name)).collect(), task, physics }
    }

    fn add_noise(&self, positions: &mut [f64], velocities: &mut [f64], rng: &mut NumpyRng) {
        let kind = self.task.robot.kind;
        let scale = if matches!(kind, Kind::Hopper | Kind::Walker) { 0.005 } else { 0.1 };
        positions.iter_mut().for_each(|position| *position += rng.uniform(-scale, scale));
        match kind {
            Kind::Reacher => {
                positions[2..].fill(1.0);
                while length(&positions[2..]) >= 0.2 {
                    positions[2..].fill_with(|| rng.uniform(-0.2, 0.2));
                }
                velocities[..2].fill_with(|| rng.uniform(-0.005, 0.005));
            }
            Kind::Cheetah | Kind::Ant => velocities.fill_with(|| scale * rng.standard_normal()),
            _ => velocities.fill_with(|| rng.uniform(-scale, scale)),
        }
    }

    /// Fills in the observation. Gives the cost of Ant's contacts.
    fn observe(&self, lane: &mut Lane) -> f64 {
        let (physics, Task { robot, version, feels_forces, .. }) = (&*self.physics, self.task);
        let place = |body: usize| physics.row(Array::BodyPositions, self.bodies[body]);
        let (state, positions) = (&lane.state, robot.sizes().0);
        let (seen, mut forces) = (&mut lane.observation, [0.0; FORCES]);
        seen.clear();
        match robot.kind {
            Kind::Hopper | Kind::Walker => {
                seen.extend(&state[1..positions]);
                seen.extend(state[positions..].iter().map(|velocity| velocity.clamp(-10.0, 10.0)));
            }
            Kind::Ant => {
                lane.body.0 = place(0);
                if feels_forces {
                    physics.read(Array::ContactForces, 0, &mut forces);
                    forces = forces.map(|force| force.clamp(-1.0, 1.0));
                }
                seen.extend(&state[2..]);
                seen.extend(match version {
                    3 => &forces[..],
                    4 => &[],
                    _ => &forces[6..],
                });
            }
            Kind::Reacher => {
                lane.body.0 = difference(place(0), place(1));
                seen.extend([
                    libm::cos(state[0]),
                    libm::cos(state[1]),
                    libm::sin(state[0]),
                    libm::sin(state[1]),
                ]);
                seen.extend(&state[2..6]);
                seen.extend(&lane.body.0[..if version < 5 { 3 } else { 2 }]);
            }
            Kind::Swimmer => seen.extend(&state[2..]),
            _ => seen.extend(&state[1..]),
        }
        5e-4 * sum_of_squares(&forces)
    }

    /// Absent for a robot that cannot fall.
    fn is_healthy(&self, state: &[f64]) -> Option<bool> {
        let kind = self.task.robot.kind;
        (!kind.terminations().is_empty()).then(|| kind.ailment(state).is_none())
    }
}

impl Rules for Locomotion {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.start(&*self.physics, &mut |positions, velocities| self.add_noise(positions, velocities, rng));
        self.observe(lane);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        let Task { robot, version, feels_forces, .. } = self.task;
        let x = |lane: &Lane| if self.task.is_ant() { lane.body.0[0] } else { lane.state[0] };
        let (x_before, miss_before) = (x(lane), lane.body.0);
        lane.drive(&*self.physics, action);
        if self.task.is_ant() && feels_forces {
            self.physics.call(Function::ContactForces, 1);
        }
        let contact_cost = self.observe(lane);

        let weight = match robot.kind {
            Kind::Cheetah => 0.1,
            Kind::Ant => 0.5,
            Kind::Swimmer => 1e-4,
            Kind::Reacher => 1.0,
            _ => 1e-3,
        };
        // Gymnasium computes this in the single precision of the action.
        let torque_cost = f64::from(weight * action.iter().map(|torque| torque * torque).sum::<f32>());
        let gain = match robot.kind {
            Kind::Reacher => -length(if version < 5 { &miss_before } else { &lane.body.0 }),
            _ => (x(lane) - x_before) / robot.step_seconds(),
        };
        let health = self.is_healthy(&lane.state);
        let bonus = f64::from(health.is_some_and(|is_healthy| is_healthy || version < 5));
        (gain + bonus - (torque_cost + contact_cost), health == Some(false))
    }
}
