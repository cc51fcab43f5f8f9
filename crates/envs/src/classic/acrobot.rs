//! Swing the tip of a two-link chain above a line, with a motor only at the elbow (Sutton, 1996).
//!
//! - Observation: cosine and sine of each angle, then both angular velocities.
//! - Reward: −1 for every step but the one that reaches the line.
//! - End: the tip is more than one link's length above the shoulder.

use std::array::from_fn;
use std::f64::consts::{FRAC_PI_2, PI};

use episcope_core::episode::End;
use episcope_core::scene::{Ink, Scene, towards};
use episcope_core::space::Space;

use super::{Classic, Outcome};
use crate::Quantity;
use crate::analytic::{Region, pushed, unpack};
use crate::real::Real;
use crate::rng::NumpyRng;

const MAX_SPINS: [f64; 2] = [4.0 * PI, 9.0 * PI];

pub struct Acrobot;

impl Classic for Acrobot {
    const ID: &'static str = "Acrobot-v1";
    const HORIZON: u32 = 500;
    const STEP_SECONDS: f64 = 1.0 / 15.0;
    const PARAMETERS: &'static [(Quantity, f64)] = &[
        (Quantity::new("gravity", "m/s²"), 9.8),
        (Quantity::new("upper mass", "kg"), 1.0),
        (Quantity::new("lower mass", "kg"), 1.0),
        (Quantity::new("upper length", "m"), 1.0),
        (Quantity::new("upper centre of mass", "m"), 0.5),
        (Quantity::new("lower centre of mass", "m"), 0.5),
        (Quantity::new("moment of inertia", "kg·m²"), 1.0),
    ];
    const STATE: &'static [Quantity] = &[
        Quantity::new("shoulder angle", "rad"),
        Quantity::new("elbow angle", "rad"),
        Quantity::new("shoulder angular velocity", "rad/s"),
        Quantity::new("elbow angular velocity", "rad/s"),
    ];
    const ACTIONS: &'static [Quantity] = &[Quantity::new("torque", "")];
    const ACTION_LABELS: &'static [&'static str] = &["−1", "0", "+1"];
    const VELOCITIES: &'static [usize] = &[4, 5];
    const TERMINATIONS: &'static [&'static str] = &["reached goal"];
    const SOLVED_AT: Option<f64> = Some(-100.0);
    const SUCCESS: Option<End> = Some(End::Terminated);
    const PUSH: (Quantity, f64) = (Quantity::new("elbow", "N·m"), 1.0);

    fn observation_space() -> Space {
        Space::symmetric(&[1.0, 1.0, 1.0, 1.0, MAX_SPINS[0] as f32, MAX_SPINS[1] as f32])
    }

    fn region() -> Region {
        Region {
            starts: vec![(-0.1, 0.1); 4],
            trail: Some(0.15),
            angles: &[0, 1],
            target: vec![PI, 0.0, f64::NAN, f64::NAN],
            ..Region::around_origin(&[PI, PI, MAX_SPINS[0], MAX_SPINS[1]], 0.5)
        }
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]) {
        state.fill_with(|| rng.uniform(-0.1, 0.1).single());
    }

    #[inline]
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R> {
        const DT: f64 = 0.2;
        let start: [R; 4] = unpack(state);
        let torque = pushed(action[0] - 1.0, push);
        let slope_after = |slope: [R; 4], time: f64| {
            derivative(parameters, from_fn(|i| start[i] + slope[i] * time), torque)
        };
        let k1 = derivative(parameters, start, torque);
        let k2 = slope_after(k1, DT / 2.0);
        let k3 = slope_after(k2, DT / 2.0);
        let k4 = slope_after(k3, DT);
        let next: [R; 4] = from_fn(|i| start[i] + (k1[i] + k2[i] * 2.0 + k3[i] * 2.0 + k4[i]) * (DT / 6.0));

        for joint in 0..2 {
            state[joint] = next[joint].wrapped();
            state[joint + 2] = next[joint + 2].limited((-MAX_SPINS[joint]).into(), MAX_SPINS[joint].into());
        }
        let tip_height = -state[0].cosine() - (state[1] + state[0]).cosine();
        let terminated = tip_height.above(1.0.into());
        Outcome { reward: R::select(terminated, 0.0.into(), (-1.0).into()), terminated }
    }

    #[inline]
    fn observe<R: Real>(state: &[R], observation: &mut [R]) {
        let [shoulder, elbow, shoulder_spin, elbow_spin] = unpack(state);
        observation.copy_from_slice(&[
            shoulder.cosine(),
            shoulder.sine(),
            elbow.cosine(),
            elbow.sine(),
            shoulder_spin,
            elbow_spin,
        ]);
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene {
        let shoulder = [0.0, 0.0];
        let elbow = towards(shoulder, state[0] - FRAC_PI_2, 1.0);
        let heading = state[0] + state[1] - FRAC_PI_2;
        let tip = towards(elbow, heading, 1.0);
        let mut scene = Scene::new([-2.25, -2.25], [2.25, 2.25]);
        scene.line(Ink::Faint, 0.06, [[-0.6, 0.0], [0.6, 0.0]]);
        scene.dashed(Ink::Goal, 0.025, [[-2.2, 1.0], [2.2, 1.0]]);
        scene.line(Ink::Agent, 0.17, [shoulder, elbow, tip]);
        scene.disc(Ink::Solid, shoulder, 0.06);
        scene.disc(Ink::Solid, elbow, 0.06);
        if let Some([choice]) = action {
            let sweep = (choice - 1.0) * 0.6 * PI;
            scene.torque(0.04, elbow, 0.36, heading - sweep / 2.0, sweep);
        }
        scene
    }
}

/// The equations of motion as in Sutton and Barto's book, which Gymnasium uses by default.
#[inline]
fn derivative<R: Real>(parameters: &[R], state: [R; 4], torque: R) -> [R; 4] {
    let [gravity, upper_mass, lower_mass, length, upper_centre, lower_centre, inertia] = unpack(parameters);
    let [shoulder, elbow, shoulder_spin, elbow_spin] = state;
    // The motion is chaotic: a long episode follows Gymnasium's only if every rounding does. Hence the order
    // of the factors, the exact sines, and cos(x − π/2) in place of sin(x).
    let (sin, cos) = (elbow.exact_sine(), elbow.exact_cosine());
    let lean = |angle: R| (angle - FRAC_PI_2).exact_cosine();
    let lever = length * lower_centre;
    let moment = lower_mass * lever;

    let total_inertia = upper_mass * upper_centre.squared()
        + lower_mass * (length.squared() + lower_centre.squared() + lever * 2.0 * cos)
        + inertia
        + inertia;
    let coupling = lower_mass * (lower_centre.squared() + lever * cos) + inertia;
    let lower_weight = lower_mass * lower_centre * gravity * lean(shoulder + elbow);
    let upper_weight = (upper_mass * upper_centre + lower_mass * length) * gravity * lean(shoulder);
    let whirl = -moment * elbow_spin.squared() * sin - moment * 2.0 * elbow_spin * shoulder_spin * sin;
    let bias = whirl + upper_weight + lower_weight;

    let elbow_acceleration =
        (torque + coupling / total_inertia * bias - moment * shoulder_spin.squared() * sin - lower_weight)
            / (lower_mass * lower_centre.squared() + inertia - coupling.squared() / total_inertia);
    let shoulder_acceleration = -(coupling * elbow_acceleration + bias) / total_inertia;
    [shoulder_spin, elbow_spin, shoulder_acceleration, elbow_acceleration]
}
