//! Balance a pole by pushing the cart that it stands on (Barto, Sutton and Anderson, 1983).
//!
//! - Observation: the state.
//! - Reward: 1 for every step, the last included.
//! - End: the pole leans more than 12°, or the cart is more than 2.4 m from the centre.

use std::f64::consts::{FRAC_PI_2, TAU};

use episcope_core::episode::End;
use episcope_core::scene::{Ink, Point, Scene, towards};
use episcope_core::space::Space;

use super::{Classic, Outcome};
use crate::Quantity;
use crate::analytic::{Region, pushed, unpack};
use crate::fit::Argument::{self, Fixed, Sets};
use crate::real::Real;
use crate::rng::NumpyRng;

const TRACK_LIMIT: f64 = 2.4;
const ANGLE_LIMIT: f64 = 12.0 * TAU / 360.0;

pub struct CartPole;

impl Classic for CartPole {
    const ID: &'static str = "CartPole-v1";
    const HORIZON: u32 = 500;
    const STEP_SECONDS: f64 = 0.02;
    const PARAMETERS: &'static [(Quantity, f64)] = &[
        (Quantity::new("gravity", "m/s²"), 9.8),
        (Quantity::new("cart mass", "kg"), 1.0),
        (Quantity::new("pole mass", "kg"), 0.1),
        (Quantity::new("pole half-length", "m"), 0.5),
        (Quantity::new("force", "N"), 10.0),
    ];
    const ARGUMENTS: &'static [Argument] =
        &[Sets("gravity", "gravity"), Sets("force_mag", "force"), Fixed("sutton_barto_reward", "false")];
    const STATE: &'static [Quantity] = &[
        Quantity::new("cart position", "m"),
        Quantity::new("cart velocity", "m/s"),
        Quantity::new("pole angle", "rad"),
        Quantity::new("pole angular velocity", "rad/s"),
    ];
    const ACTIONS: &'static [Quantity] = &[Quantity::new("push", "")];
    const ACTION_LABELS: &'static [&'static str] = &["left", "right"];
    const VELOCITIES: &'static [usize] = &[1, 3];
    const TERMINATIONS: &'static [&'static str] =
        &["left the track on the left", "left the track on the right", "pole fell left", "pole fell right"];
    const SOLVED_AT: Option<f64> = Some(475.0);
    const SUCCESS: Option<End> = Some(End::Truncated);
    const PUSH: (Quantity, f64) = (Quantity::new("cart", "N"), 7.0);

    fn observation_space() -> Space {
        Space::symmetric(&[2.0 * TRACK_LIMIT as f32, f32::INFINITY, 2.0 * ANGLE_LIMIT as f32, f32::INFINITY])
    }

    fn region() -> Region {
        Region {
            starts: vec![(-0.05, 0.05); 4],
            trail: Some(0.45),
            plane: [2, 3],
            ..Region::around_origin(&[TRACK_LIMIT, 3.0, ANGLE_LIMIT, 3.0], 0.5)
        }
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]) {
        state.fill_with(|| rng.uniform(-0.05, 0.05));
    }

    #[inline]
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R> {
        let [gravity, cart_mass, pole_mass, half_length, strength] = unpack(parameters);
        let [position, velocity, angle, spin] = unpack(state);
        let force = pushed(R::select(action[0].above(0.5.into()), strength, -strength), push);
        let (sin, cos) = (angle.sine(), angle.cosine());
        let (mass, moment) = (pole_mass + cart_mass, pole_mass * half_length);

        let drive = (force + moment * spin.squared() * sin) / mass;
        let reach = half_length * (R::from(4.0 / 3.0) - pole_mass * cos.squared() / mass);
        let angular_acceleration = (gravity * sin - cos * drive) / reach;
        let acceleration = drive - moment * angular_acceleration * cos / mass;

        let dt = Self::STEP_SECONDS;
        state[0] = position + velocity * dt;
        state[1] = velocity + acceleration * dt;
        state[2] = angle + spin * dt;
        state[3] = spin + angular_acceleration * dt;
        let terminated = state[0].outside(TRACK_LIMIT.into()) | state[2].outside(ANGLE_LIMIT.into());
        Outcome { reward: 1.0.into(), terminated }
    }

    /// If both happen in one step, the pole is named.
    fn cause(state: &[f64]) -> u8 {
        let [position, _, angle, _] = unpack(state);
        if angle.abs() > ANGLE_LIMIT { 2 + u8::from(angle > 0.0) } else { u8::from(position > 0.0) }
    }

    #[inline]
    fn margin(state: &[f64]) -> f64 {
        1.0 - (state[0].abs() / TRACK_LIMIT).max(state[2].abs() / ANGLE_LIMIT)
    }

    fn push_place(state: &[f64]) -> Option<Point> {
        Some([state[0], -0.25])
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene {
        let [x, _, angle, _] = unpack(state);
        let mut scene = Scene::new([-2.85, -0.5], [2.85, 1.75]);
        scene.polygon(Ink::Faint, [[-9.0, 0.0], [9.0, 0.0], [9.0, -9.0], [-9.0, -9.0]]);
        scene.line(Ink::Outline, 0.02, [[-9.0, 0.0], [9.0, 0.0]]);
        for mark in [-2.0, -1.0, 0.0, 1.0, 2.0] {
            scene.line(Ink::Outline, 0.015, [[mark, 0.0], [mark, -0.08]]);
        }
        let hinge = [x, 0.36];
        for side in [-1.0, 1.0] {
            scene.dashed(Ink::Limit, 0.02, [[side * TRACK_LIMIT, 0.0], [side * TRACK_LIMIT, 1.0]]);
            scene.dashed(Ink::Limit, 0.012, [hinge, towards(hinge, FRAC_PI_2 + side * ANGLE_LIMIT, 1.2)]);
        }
        scene.polygon(Ink::Outline, [[x - 0.3, 0.09], [x + 0.3, 0.09], [x + 0.3, 0.36], [x - 0.3, 0.36]]);
        scene.disc(Ink::Solid, [x - 0.18, 0.085], 0.075);
        scene.disc(Ink::Solid, [x + 0.18, 0.085], 0.075);
        scene.line(Ink::Agent, 0.085, [hinge, towards(hinge, FRAC_PI_2 - angle, 1.0)]);
        scene.disc(Ink::Solid, hinge, 0.045);
        if let Some([push]) = action {
            let side = if *push > 0.5 { 1.0 } else { -1.0 };
            scene.arrow(0.035, [[x - side * 0.72, 0.23], [x - side * 0.45, 0.23]]);
        }
        scene
    }
}
