//! The Fetch arm brings its gripper, or an object, to a goal. An action moves a mocap body, to which the
//! gripper is welded.

use std::rc::Rc;

use super::Task;
use super::lanes::{Lane, Rules, difference, length};
use super::physics::{Array, Function, Part, Physics};
use crate::rng::NumpyRng;

/// The state and the observation both start with the achieved and the desired goal.
pub(super) const GOALS: usize = 6;
pub(super) const GOAL_RADIUS: f64 = 0.05;

/// Places in `qpos` and `qvel`. The right finger comes first.
const FINGERS: usize = 13;
const OBJECT: usize = 15;
const DOWNWARDS: [f64; 4] = [1.0, 0.0, 1.0, 0.0];

#[derive(Clone, Copy, Debug)]
pub(super) struct Arena {
    pub base_x: f64,
    gripper_lift: f64,
    /// Where it lies during the set-up.
    pub object: Option<[f64; 3]>,
    object_range: f64,
    goal_range: f64,
    goal_shift_x: f64,
    /// The fingers move, and half the goals are in the air.
    can_lift: bool,
}

impl Arena {
    pub const PUSH: Self = Self {
        base_x: 0.405,
        gripper_lift: 0.0,
        object: Some([1.25, 0.53, 0.4]),
        object_range: 0.15,
        goal_range: 0.15,
        goal_shift_x: 0.0,
        can_lift: false,
    };
    pub const REACH: Self = Self { base_x: 0.4049, gripper_lift: 0.2, object: None, ..Self::PUSH };
    pub const PICK_AND_PLACE: Self = Self { gripper_lift: 0.2, can_lift: true, ..Self::PUSH };
    pub const SLIDE: Self = Self {
        base_x: 0.05,
        gripper_lift: -0.02,
        object: Some([1.7, 1.1, 0.41]),
        object_range: 0.1,
        goal_range: 0.3,
        goal_shift_x: 0.4,
        can_lift: false,
    };
}

pub(super) struct Fetch {
    task: Task,
    arena: Arena,
    physics: Rc<dyn Physics>,
    gripper_body: usize,
    grip_site: usize,
    object_site: Option<usize>,
    /// What the set-up left, from which every episode starts.
    settled: Vec<f64>,
    home: [f64; 3],
    object_height: f64,
}

impl Fetch {
    pub fn new(task: Task, arena: Arena, physics: Rc<dyn Physics>) -> Self {
        let grip_site = physics.id(Part::Site, "robot0:grip");
        let object_site = arena.object.map(|_| physics.id(Part::Site, "object0"));
        physics.call(Function::Reset, 1);
        physics.write(Array::Positions, 0, &[arena.base_x, 0.48, 0.0]);
        if let Some([x, y, z]) = arena.object {
            physics.write(Array::Positions, OBJECT, &[x, y, z, 1.0, 0.0, 0.0, 0.0]);
        }
        physics.write(Array::Equalities, 0, &[0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]);
        physics.call(Function::Forward, 1);
        let [x, y, z] = physics.row(Array::SitePositions, grip_site);
        physics.write(Array::MocapPositions, 0, &[x - 0.498, y + 0.005, z + (arena.gripper_lift - 0.431)]);
        physics.write(Array::MocapRotations, 0, &DOWNWARDS);
        physics.call(Function::Step, 10 * task.robot.substeps);

        let mut settled = Lane::new(task.robot);
        settled.take_back(&*physics);
        Self {
            gripper_body: physics.id(Part::Body, "robot0:gripper_link"),
            settled: settled.state,
            home: physics.row(Array::SitePositions, grip_site),
            object_height: object_site.map_or(0.0, |site| physics.row::<3>(Array::SitePositions, site)[2]),
            task,
            arena,
            physics,
            grip_site,
            object_site,
        }
    }

    fn draw_goal(&self, rng: &mut NumpyRng) -> [f64; 3] {
        let Arena { goal_range, goal_shift_x, can_lift, object, .. } = self.arena;
        let [x, y, z] = self.home.map(|home| home + rng.uniform(-goal_range, goal_range));
        let lift = if can_lift && rng.random() < 0.5 { rng.uniform(0.0, 0.45) } else { 0.0 };
        [x + goal_shift_x, y, if object.is_some() { self.object_height + lift } else { z }]
    }

    /// A site's linear and angular velocity, times the length of a step.
    fn motion(&self, site: usize, velocities: &[f64]) -> [[f64; 3]; 2] {
        let mut jacobian = vec![0.0; 6 * velocities.len()];
        self.physics.jacobian(site, &mut jacobian);
        let along = |row: usize| {
            let products = jacobian[row * velocities.len()..].iter().zip(velocities).map(|(a, b)| a * b);
            products.sum::<f64>() * self.task.robot.step_seconds()
        };
        [[0, 1, 2].map(along), [3, 4, 5].map(along)]
    }

    /// Takes the state back and fills in the observation. Gives the distance from the goal.
    fn observe(&self, lane: &mut Lane) -> f64 {
        let physics = &*self.physics;
        lane.take_back(physics);
        lane.body = (
            physics.row(Array::BodyPositions, self.gripper_body),
            physics.row(Array::BodyRotations, self.gripper_body),
        );
        let (goal, (positions, velocities)) = ([3, 4, 5].map(|place| lane.state[place]), lane.joints());
        let grip = physics.row(Array::SitePositions, self.grip_site);
        let [grip_motion, _] = self.motion(self.grip_site, velocities);
        let (fingers, achieved) = (&positions[FINGERS..OBJECT], self.object_site.unwrap_or(self.grip_site));
        let achieved = physics.row(Array::SitePositions, achieved);

        let mut seen = [achieved, goal, grip].concat();
        match self.object_site {
            Some(site) => {
                let [motion, spin] = self.motion(site, velocities);
                let angles = euler_angles(physics.row(Array::SiteMatrices, site));
                seen.extend([achieved, difference(achieved, grip)].concat());
                seen.extend(fingers);
                seen.extend([angles, difference(motion, grip_motion), spin].concat());
            }
            None => seen.extend(fingers),
        }
        seen.extend(grip_motion);
        seen.extend(velocities[FINGERS..OBJECT].iter().map(|speed| speed * self.task.robot.step_seconds()));
        lane.observation = seen;
        lane.state[..3].copy_from_slice(&achieved);
        length(&difference(achieved, goal))
    }
}

impl Rules for Fetch {
    fn reset(&self, lane: &mut Lane, rng: &mut NumpyRng) {
        lane.state.copy_from_slice(&self.settled);
        let (range, [x, y, _]) = (self.arena.object_range, self.home);
        if let Some(place) = lane.joints().0.get_mut(OBJECT..OBJECT + 2) {
            place.copy_from_slice(&[x, y]);
            while length(&[place[0] - x, place[1] - y]) < 0.1 {
                place.copy_from_slice(&[x, y].map(|home| home + rng.uniform(-range, range)));
            }
        }
        lane.state[3..GOALS].copy_from_slice(&self.draw_goal(rng));
        self.physics.call(Function::Reset, 1);
        lane.lend(&*self.physics);
        self.physics.call(Function::Forward, 1);
        self.observe(lane);
    }

    fn step(&self, lane: &mut Lane, action: &[f32]) -> (f64, bool) {
        let (physics, (position, rotation)) = (&*self.physics, lane.body);
        let action = [0, 1, 2, 3].map(|index| action[index].clamp(-1.0, 1.0));
        lane.lend(physics);
        // The product is in single precision, and the quaternions are added, not composed.
        let target = [0, 1, 2].map(|axis| position[axis] + f64::from(action[axis] * 0.05));
        physics.write(Array::MocapPositions, 0, &target);
        physics.write(Array::MocapRotations, 0, &[0, 1, 2, 3].map(|part| rotation[part] + DOWNWARDS[part]));
        if self.arena.can_lift {
            let positions = lane.joints().0;
            let left_first = [FINGERS + 1, FINGERS].map(|finger| positions[finger] + f64::from(action[3]));
            physics.write(Array::Controls, 0, &left_first);
        }
        physics.call(Function::Step, self.task.robot.substeps);
        if !self.arena.can_lift {
            physics.write(Array::Positions, FINGERS, &[0.0; 2]);
            physics.call(Function::Forward, 1);
        }
        let distance = self.observe(lane);
        let sparse = if distance > GOAL_RADIUS { -1.0 } else { 0.0 };
        (if self.task.is_dense { -distance } else { sparse }, false)
    }
}

fn euler_angles([m00, m01, m02, m10, m11, m12, _, _, m22]: [f64; 9]) -> [f64; 3] {
    let upright = length(&[m22, m12]);
    let pitch = libm::atan2(m02, upright);
    if upright > 4.0 * f64::EPSILON {
        [-libm::atan2(m12, m22), pitch, -libm::atan2(m01, m00)]
    } else {
        [0.0, pitch, libm::atan2(m10, m11)]
    }
}
