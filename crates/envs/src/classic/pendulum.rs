//! Swing a pendulum up and hold it there, with too little torque to lift it directly.
//!
//! - Observation: cosine and sine of the angle from upright, and the angular velocity.
//! - Reward: −(angle² + 0.1 velocity² + 0.001 torque²), with the angle within ±π and the torque clipped.
//! - End: only the step limit.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use episcope_core::episode::End;
use episcope_core::scene::{Ink, Scene, arc, towards};
use episcope_core::space::Space;

use super::{Classic, Outcome};
use crate::Quantity;
use crate::analytic::{Region, pushed, unpack};
use crate::fit::Argument::{self, Sets};
use crate::real::Real;
use crate::rng::NumpyRng;

const MAX_TORQUE: f64 = 2.0;
const MAX_SPIN: f64 = 8.0;

pub struct Pendulum;

impl Classic for Pendulum {
    const ID: &'static str = "Pendulum-v1";
    const HORIZON: u32 = 200;
    const STEP_SECONDS: f64 = 0.05;
    const PARAMETERS: &'static [(Quantity, f64)] = &[
        (Quantity::new("gravity", "m/s²"), 10.0),
        (Quantity::new("mass", "kg"), 1.0),
        (Quantity::new("length", "m"), 1.0),
    ];
    const ARGUMENTS: &'static [Argument] = &[Sets("g", "gravity"), Sets("m", "mass"), Sets("l", "length")];
    const STATE: &'static [Quantity] =
        &[Quantity::new("angle", "rad"), Quantity::new("angular velocity", "rad/s")];
    const ACTIONS: &'static [Quantity] = &[Quantity::new("torque", "N·m")];
    const VELOCITIES: &'static [usize] = &[2];
    const SUCCESS: Option<End> = None;
    const PUSH: (Quantity, f64) = (Quantity::new("pivot", "N·m"), 0.5);

    fn observation_space() -> Space {
        Space::symmetric(&[1.0, 1.0, MAX_SPIN as f32])
    }

    fn action_space() -> Space {
        Space::symmetric(&[MAX_TORQUE as f32])
    }

    fn region() -> Region {
        Region {
            starts: vec![(-PI, PI), (-1.0, 1.0)],
            regulates: true,
            angles: &[0],
            ..Region::around_origin(&[PI, MAX_SPIN], 0.5)
        }
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]) {
        state[0] = rng.uniform(-PI, PI);
        state[1] = rng.uniform(-1.0, 1.0);
    }

    #[inline]
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R> {
        let [gravity, mass, length] = unpack(parameters);
        let [angle, spin] = unpack(state);
        let torque = action[0].limited((-MAX_TORQUE).into(), MAX_TORQUE.into());

        // NumPy keeps products of the float32 action and plain numbers in single precision.
        let effort = (torque.squared().single() * R::from(0.001).single()).single();
        let drive = ((R::from(3.0) / (mass * length.squared())).single() * pushed(torque, push)).single();
        let cost = angle.wrapped().squared() + spin.squared() * 0.1 + effort;
        let fall = gravity * 3.0 / (length * 2.0) * angle.sine();

        state[1] = (spin + (fall + drive) * Self::STEP_SECONDS).limited((-MAX_SPIN).into(), MAX_SPIN.into());
        state[0] = angle + state[1] * Self::STEP_SECONDS;
        Outcome { reward: -cost, terminated: R::never() }
    }

    #[inline]
    fn observe<R: Real>(state: &[R], observation: &mut [R]) {
        observation.copy_from_slice(&[state[0].cosine(), state[0].sine(), state[1]]);
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene {
        let pivot = [0.0, 0.0];
        let heading = FRAC_PI_2 + state[0];
        let mut scene = Scene::new([-1.3, -1.3], [1.3, 1.3]);
        scene.line(Ink::Faint, 0.02, arc(pivot, 1.0, 0.0, TAU));
        scene.dashed(Ink::Goal, 0.015, [pivot, [0.0, 1.2]]);
        scene.line(Ink::Agent, 0.13, [pivot, towards(pivot, heading, 1.0)]);
        scene.disc(Ink::Solid, pivot, 0.045);
        if let Some([torque]) = action {
            let sweep = torque.clamp(-MAX_TORQUE, MAX_TORQUE) / MAX_TORQUE * 0.75 * PI;
            scene.torque(0.025, pivot, 0.3, heading + PI - sweep / 2.0, sweep);
        }
        scene
    }
}
