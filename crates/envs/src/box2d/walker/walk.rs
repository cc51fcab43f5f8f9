//! One episode of the walker.

use episcope_core::scene::Point;

use super::terrain::{FINISH, LEVEL, START_PAD, STRIDE, Terrain};
use super::{
    BODY_STATE, FIRST_RAY, HIP, HULL, LEG_STATE, LIMB_LENGTH, LIMB_WIDTHS, RAYS, STANCE, Walker, ray,
};
use crate::box2d::lanes::Episode;
use crate::box2d::{HEIGHT, SCALE, STEPS_PER_SECOND, WIDTH};
use crate::physics::{Ground, Hinge, Shape, Vector, World};
use crate::rng::NumpyRng;

/// Among the terminations.
const FINISHED: u8 = 0;
const FELL: u8 = 1;
const OUT_OF_BOUNDS: u8 = 2;
/// The hinge of each action, which the solver meets in another order.
const HINGES: [usize; 4] = [2, 3, 1, 0];
/// Of a hip and of a knee.
const SPEEDS: [f32; 2] = [4.0, 6.0];
/// Gymnasium shapes its clouds from the same generator, drawn or not.
const CLOUD_DRAWS: usize = 110;

#[derive(Clone)]
pub struct Walk {
    /// The hull, then each leg's thigh and shin.
    world: World,
    motor_torque: f64,
    rays: [Point; RAYS],
    state: [f64; FIRST_RAY + RAYS],
    shaping: f64,
}

impl Episode for Walk {
    type Task = Walker;

    #[inline(never)]
    fn new(walker: &Walker, parameters: &[f64], seed: u64) -> Self {
        let [gravity, motor_torque, friction] = crate::analytic::unpack(parameters);
        let (mut rng, mut world) =
            (NumpyRng::new(seed), World::new(gravity, Ground::BodyForEachPiece, &[4, 3, 0, 1, 2]));
        let Terrain { surface, boxes } = Terrain::new(&mut rng, walker.is_hardcore);
        boxes.iter().for_each(|corners| world.add_ground(corners, friction as f32));
        surface.windows(2).for_each(|edge| world.add_ground(edge, friction as f32));
        for _ in 0..CLOUD_DRAWS {
            rng.random();
        }

        let [x, y] = [STRIDE * f64::from(START_PAD) / 2.0, LEVEL + 2.0 * LIMB_LENGTH];
        world.add_body(Shape::new(&HULL), 5.0, 0.1, [x, y], 0.0);
        world.linkage.bodies[0].force.x = rng.uniform(-5.0, 5.0) as f32;
        world.linkage.hinges.resize(HINGES.len(), Hinge::default());
        let top = Vector::rounded([0.0, LIMB_LENGTH / 2.0]);
        for (joint, place) in HINGES.into_iter().enumerate() {
            let (angle, width) = (STANCE[joint / 2] as f32, LIMB_WIDTHS[joint % 2]);
            let drop = LIMB_LENGTH * (0.5 + (joint % 2) as f64);
            world.add_body(
                Shape::rectangle([width / 2.0, LIMB_LENGTH / 2.0]),
                1.0,
                0.2,
                [x, y - drop - HIP[1]],
                angle,
            );
            world.linkage.hinges[place] = match joint % 2 {
                0 => Hinge::new([0, joint + 1], [Vector::rounded(HIP), top], angle, [-0.8, 1.1]),
                _ => Hinge::new([joint, joint + 1], [-top, top], 0.0, [-1.6, -0.1]),
            };
        }
        let mut walk = Self {
            world,
            motor_torque,
            rays: std::array::from_fn(ray),
            state: Default::default(),
            shaping: 0.0,
        };
        walk.step(&[0.0; 4]);
        walk
    }

    /// An action's sign sets a motor's direction, and its size the most torque. NumPy keeps what a single-precision
    /// action touches in single precision.
    #[inline(never)]
    fn step(&mut self, action: &[f32]) -> (f64, Option<u8>) {
        for (joint, (place, value)) in HINGES.into_iter().zip(action).enumerate() {
            let hinge = &mut self.world.linkage.hinges[place];
            hinge.motor_speed = if *value == 0.0 { 0.0 } else { SPEEDS[joint % 2].copysign(*value) };
            hinge.motor_torque = self.motor_torque as f32 * value.abs().min(1.0);
        }
        self.world.step();
        self.observe();

        let [x, _, angle, ..] = self.state;
        let shaping = 130.0 * x / SCALE - 5.0 * angle.abs();
        let gain = (shaping - std::mem::replace(&mut self.shaping, shaping)) as f32;
        let price = (0.00035 * self.motor_torque) as f32;
        let reward = action.iter().fold(gain, |reward, value| reward - price * value.abs().min(1.0));
        match x {
            _ if self.world.parts[0].has_been_down => (-100.0, Some(FELL)),
            ..0.0 => (-100.0, Some(OUT_OF_BOUNDS)),
            _ => (reward.into(), (x > FINISH).then_some(FINISHED)),
        }
    }

    fn state(&self) -> &[f64] {
        &self.state
    }

    /// The gap under the hull's lower end, by the ray that points down, against the length of a leg.
    fn margin(&self) -> f64 {
        let height = -self.rays[0][1] * self.state[FIRST_RAY];
        (height + HIP[1] - HULL[0][0] * libm::sin(self.state[2]).abs()) / (2.0 * LIMB_LENGTH)
    }
}

impl Walk {
    fn observe(&mut self) {
        let (World { linkage, parts, .. }, state) = (&self.world, &mut self.state);
        let (hull, origin) = (&linkage.bodies[0], parts[0].origin());
        let ([x, y], [x_velocity, y_velocity]) = (origin.point(), hull.velocity.point());
        state[..BODY_STATE.len()].copy_from_slice(&[
            x,
            y,
            hull.angle.into(),
            2.0 * f64::from(hull.turn_rate) / STEPS_PER_SECOND,
            0.3 * x_velocity * WIDTH / STEPS_PER_SECOND,
            0.3 * y_velocity * HEIGHT / STEPS_PER_SECOND,
        ]);
        for (leg, values) in state[BODY_STATE.len()..FIRST_RAY].chunks_exact_mut(LEG_STATE.len()).enumerate()
        {
            for joint in 0..2 {
                let hinge = &linkage.hinges[HINGES[2 * leg + joint]];
                values[2 * joint] = f64::from(hinge.angle(&linkage.bodies)) + joint as f64;
                values[2 * joint + 1] = f64::from(hinge.speed(&linkage.bodies)) / f64::from(SPEEDS[joint]);
            }
            values[4] = parts[2 * leg + 2].is_down.into();
        }
        let ends = self.rays.map(|[right, up]| Vector::rounded([x + right, y + up]));
        state[FIRST_RAY..].copy_from_slice(&self.world.cast_rays(origin, ends).map(f64::from));
        state.iter_mut().for_each(|value| *value = (*value as f32).into());
    }
}
