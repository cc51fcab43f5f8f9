//! A cart keeps one pole upright, in InvertedPendulum, or two, one upon the other, in InvertedDoublePendulum.

use std::rc::Rc;

use super::Task;
use super::lanes::{Lane, Rules};
use super::physics::{Array, Physics};
use crate::analytic::unpack;
use crate::rng::NumpyRng;

pub(super) struct OnePole {
    pub task: Task,
    pub physics: Rc<dyn Physics>,
}

impl Rules for OnePole {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.start(&*self.physics, &mut |positions, velocities| {
            positions.iter_mut().chain(velocities).for_each(|value| *value += rng.uniform(-0.01, 0.01));
        });
        lane.observation.clone_from(&lane.state);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        lane.drive(&*self.physics, action);
        lane.observation.clone_from(&lane.state);
        let has_fallen = self.task.robot.kind.ailment(&lane.state).is_some();
        (f64::from(!has_fallen || self.task.version < 5), has_fallen)
    }
}

pub(super) struct TwoPoles {
    pub task: Task,
    pub physics: Rc<dyn Physics>,
}

impl TwoPoles {
    fn observe(&self, lane: &mut Lane) {
        let [x, lower, upper] = unpack(&lane.state);
        let limit_forces: [f64; 3] = self.physics.row(Array::ConstraintForces, 0);
        // Only the cart has limits, so v5 leaves out the forces on the hinges.
        let limit_forces = &limit_forces[..if self.task.version < 5 { 3 } else { 1 }];
        let seen = &mut lane.observation;
        seen.clear();
        seen.extend([x, libm::sin(lower), libm::sin(upper), libm::cos(lower), libm::cos(upper)]);
        seen.extend(lane.state[3..].iter().chain(limit_forces).map(|value| value.clamp(-10.0, 10.0)));
    }
}

impl Rules for TwoPoles {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.start(&*self.physics, &mut |positions, velocities| {
            positions.iter_mut().for_each(|position| *position += rng.uniform(-0.1, 0.1));
            velocities.fill_with(|| 0.1 * rng.standard_normal());
        });
        self.observe(lane);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        lane.drive(&*self.physics, action);
        self.observe(lane);
        let [tip_x, _, tip_height] = self.physics.row(Array::SitePositions, 0);
        let [lower_speed, upper_speed] = unpack(&lane.state[4..]);
        let has_fallen = tip_height <= 1.0;
        let bonus = if has_fallen && self.task.version >= 5 { 0.0 } else { 10.0 };
        let distance_cost = 0.01 * tip_x.powi(2) + (tip_height - 2.0).powi(2);
        let speed_cost = 1e-3 * lower_speed.powi(2) + 5e-3 * upper_speed.powi(2);
        (bonus - distance_cost - speed_cost, has_fallen)
    }
}
