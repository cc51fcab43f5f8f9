//! Drive a weak car out of a valley by rocking it back and forth (Moore, 1990).
//!
//! - Observation: the state.
//! - Reward: −1 for every step.
//! - End: the car reaches position 0.5, not moving backwards.

use std::f64::consts::FRAC_PI_2;

use episcope_core::episode::End;
use episcope_core::scene::{Ink, Point, Scene, towards};
use episcope_core::space::Space;

use super::{Classic, Outcome};
use crate::Quantity;
use crate::analytic::{Region, pushed, unpack};
use crate::fit::Argument::{self, Fixed, Sets};
use crate::real::Real;
use crate::rng::NumpyRng;

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const MAX_SPEED: f64 = 0.07;
const GOAL: f64 = 0.5;

pub struct MountainCar;

impl Classic for MountainCar {
    const ID: &'static str = "MountainCar-v0";
    const HORIZON: u32 = 200;
    const STEP_SECONDS: f64 = 1.0 / 30.0;
    const PARAMETERS: &'static [(Quantity, f64)] =
        &[(Quantity::new("gravity", ""), 0.0025), (Quantity::new("force", ""), 0.001)];
    const ARGUMENTS: &'static [Argument] =
        &[Sets("gravity", "gravity"), Sets("force", "force"), Fixed("goal_velocity", "0")];
    const STATE: &'static [Quantity] =
        &[Quantity::new("position", ""), Quantity::new("velocity", "per step")];
    const ACTIONS: &'static [Quantity] = &[Quantity::new("push", "")];
    const ACTION_LABELS: &'static [&'static str] = &["left", "none", "right"];
    const VELOCITIES: &'static [usize] = &[1];
    const TERMINATIONS: &'static [&'static str] = &["reached goal"];
    const SOLVED_AT: Option<f64> = Some(-110.0);
    const SUCCESS: Option<End> = Some(End::Terminated);
    const PUSH: (Quantity, f64) = (Quantity::new("throttle", ""), 1.0);

    fn observation_space() -> Space {
        Space::vector(&[LEFT_WALL as f32, -MAX_SPEED as f32], &[RIGHT_WALL as f32, MAX_SPEED as f32])
    }

    fn region() -> Region {
        Region {
            view: vec![(LEFT_WALL, RIGHT_WALL), (-MAX_SPEED, MAX_SPEED)],
            starts: vec![(-0.6, -0.4), (0.0, 0.0)],
            target: vec![GOAL, f64::NAN],
            ..Region::around_origin(&[1.0, 1.0], 0.1)
        }
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]) {
        state[0] = rng.uniform(-0.6, -0.4);
        state[1] = 0.0;
    }

    #[inline]
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R> {
        let [gravity, force] = unpack(parameters);
        let terminated = drive(state, pushed(action[0] - 1.0, push) * force, gravity, GOAL);
        Outcome { reward: (-1.0).into(), terminated }
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene {
        draw_valley(state[0], action.map_or(0.0, |action| action[0] - 1.0), GOAL)
    }
}

/// Moves the car one step, and tells whether it has arrived.
#[inline]
pub(super) fn drive<R: Real>(state: &mut [R], thrust: R, gravity: R, goal: f64) -> R::Bool {
    let [position, velocity] = unpack(state);
    let zero = R::from(0.0);
    let velocity = (velocity + (thrust - (position * 3.0).cosine() * gravity))
        .limited((-MAX_SPEED).into(), MAX_SPEED.into());
    state[0] = (position + velocity).limited(LEFT_WALL.into(), RIGHT_WALL.into());
    state[1] = R::select(R::from(LEFT_WALL).at_least(state[0]) & zero.above(velocity), zero, velocity);
    state[0].at_least(goal.into()) & state[1].at_least(zero)
}

/// `push` is from −1 to 1.
pub(super) fn draw_valley(position: f64, push: f64, goal: f64) -> Scene {
    // Flatter than Gymnasium draws it, to suit a wide player.
    const HEIGHT: f64 = 0.33;
    let ground = |x: f64| -> Point { [x, HEIGHT * (3.0 * x).sin()] };
    let hills: Vec<Point> = (0..=240).map(|step| ground(-3.3 + f64::from(step) * 0.025)).collect();
    let mut scene = Scene::new([LEFT_WALL - 0.12, -0.43], [RIGHT_WALL + 0.12, 0.58]);
    scene.polygon(Ink::Faint, [hills.as_slice(), &[[2.7, -9.0], [-3.3, -9.0]]].concat());
    scene.line(Ink::Outline, 0.008, hills);

    let wall = ground(LEFT_WALL - 0.075);
    scene.line(Ink::Outline, 0.018, [wall, [wall[0], wall[1] + 0.14]]);
    let [x, y] = ground(goal);
    scene.line(Ink::Solid, 0.007, [[x, y], [x, y + 0.19]]);
    scene.polygon(Ink::Goal, [[x, y + 0.19], [x + 0.09, y + 0.16], [x, y + 0.13]]);

    let slope = (3.0 * HEIGHT * (3.0 * position).cos()).atan();
    let on_car = |[ahead, up]: Point| towards(towards(ground(position), slope, ahead), slope + FRAC_PI_2, up);
    let body = [
        [-0.07, 0.02],
        [0.07, 0.02],
        [0.07, 0.05],
        [0.04, 0.058],
        [0.02, 0.085],
        [-0.04, 0.085],
        [-0.07, 0.055],
    ];
    scene.polygon(Ink::Agent, body.map(on_car));
    scene.disc(Ink::Solid, on_car([-0.04, 0.021]), 0.018);
    scene.disc(Ink::Solid, on_car([0.04, 0.021]), 0.018);
    if push.abs() > 0.02 {
        scene.arrow(0.01, [on_car([0.0, 0.125]), on_car([0.09 * push, 0.125])]);
    }
    scene
}
