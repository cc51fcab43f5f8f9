//! Pusher's arm is paid for being near a cylinder, and for bringing that near a goal on the table.

use std::rc::Rc;

use super::lanes::{Lane, Rules, difference, length};
use super::physics::{Array, Part, Physics};
use crate::rng::NumpyRng;

/// The arm's joints, which the object's two and the goal's two follow.
pub(super) const ARM_JOINTS: usize = 7;
/// Where the object is when its joints are at zero. They slide along y first, then along x.
pub(super) const OBJECT_ORIGIN: [f64; 2] = [0.45, -0.05];

pub(super) struct Pusher {
    physics: Rc<dyn Physics>,
    bodies: [usize; 3],
}

impl Pusher {
    pub fn new(physics: Rc<dyn Physics>) -> Self {
        Self { bodies: ["tips_arm", "object", "goal"].map(|name| physics.id(Part::Body, name)), physics }
    }

    /// Fills in the observation. Gives the cost of the two distances.
    fn observe(&self, lane: &mut Lane) -> f64 {
        let [tips, object, goal] = self.bodies.map(|body| self.physics.row(Array::BodyPositions, body));
        let (positions, velocities) = lane.joints();
        lane.observation =
            [&positions[..ARM_JOINTS], &velocities[..ARM_JOINTS], &tips, &object, &goal].concat();
        length(&difference(object, goal)) + 0.5 * length(&difference(object, tips))
    }
}

impl Rules for Pusher {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.start(&*self.physics, &mut |positions, velocities| {
            let object = &mut positions[ARM_JOINTS..][..2];
            while length(object) <= 0.17 {
                object.copy_from_slice(&[rng.uniform(-0.3, 0.0), rng.uniform(-0.2, 0.2)]);
            }
            velocities[..ARM_JOINTS].fill_with(|| rng.uniform(-0.005, 0.005));
        });
        self.observe(lane);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        lane.drive(&*self.physics, action);
        // Gymnasium computes this in the single precision of the action.
        let torque_cost = f64::from(0.1 * action.iter().map(|torque| torque * torque).sum::<f32>());
        (-self.observe(lane) - torque_cost, false)
    }
}
