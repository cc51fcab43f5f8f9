//! Pictures of the plants.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use episcope_core::scene::{Ink, Point, Scene, arc, towards};

use super::Plant;

/// An input as a share of its limit, from −1 to 1.
fn share(plant: &Plant, input: Option<&[f64]>, index: usize) -> f64 {
    input
        .and_then(|input| input.get(index))
        .map_or(0.0, |value| (value / plant.input_limits[index]).clamp(-1.0, 1.0))
}

fn rectangle([left, bottom]: Point, [right, top]: Point) -> [Point; 4] {
    [[left, bottom], [right, bottom], [right, top], [left, top]]
}

/// One link or two, each with its angle from upright and its rate.
pub(super) fn pendulum(plant: &Plant, state: &[f64], input: Option<&[f64]>) -> Scene {
    let pivot = [0.0, 0.0];
    let mut scene = Scene::new([-1.3, -1.3], [1.3, 1.3]);
    scene.line(Ink::Faint, 0.02, arc(pivot, 1.0, 0.0, TAU));
    scene.dashed(Ink::Goal, 0.015, [pivot, [0.0, 1.2]]);
    for side in [-1.0, 1.0].into_iter().filter(|_| plant.limits[0] < PI) {
        scene.dashed(Ink::Limit, 0.012, [pivot, towards(pivot, FRAC_PI_2 + side * plant.limits[0], 1.2)]);
    }
    let mut joints = vec![pivot];
    for (link, angle) in state.iter().step_by(2).enumerate() {
        joints.push(towards(joints[link], FRAC_PI_2 + angle, 2.0 / state.len() as f64));
    }
    scene.line(Ink::Agent, 0.07, joints.clone());
    for (index, joint) in joints.iter().enumerate() {
        let (ink, radius) = if index + 1 < joints.len() { (Ink::Solid, 0.045) } else { (Ink::Agent, 0.11) };
        scene.disc(ink, *joint, radius);
    }
    let sweep = share(plant, input, 0) * 0.75 * PI;
    scene.torque(0.025, pivot, 0.3, FRAC_PI_2 + state[0] + PI - sweep / 2.0, sweep);
    scene
}

pub(super) fn cartpole(plant: &Plant, state: &[f64], input: Option<&[f64]>) -> Scene {
    let (x, limit) = (state[0], plant.limits[0]);
    let mut scene = Scene::new([-limit - 0.6, -0.25], [limit + 0.6, 1.15]);
    scene.polygon(Ink::Faint, rectangle([-limit - 9.0, -9.0], [limit + 9.0, 0.0]));
    scene.dashed(Ink::Goal, 0.01, [[0.0, 0.0], [0.0, 1.1]]);
    for side in [-limit, limit] {
        scene.dashed(Ink::Limit, 0.012, [[side, 0.0], [side, 0.6]]);
    }
    let hinge = [x, 0.21];
    scene.polygon(Ink::Outline, rectangle([x - 0.18, 0.05], [x + 0.18, 0.21]));
    for wheel in [x - 0.11, x + 0.11] {
        scene.disc(Ink::Solid, [wheel, 0.047], 0.047);
    }
    scene.line(Ink::Agent, 0.05, [hinge, towards(hinge, FRAC_PI_2 - state[1], 0.8)]);
    scene.disc(Ink::Solid, hinge, 0.028);
    scene.arrow(0.02, [[x, -0.12], [x + 0.4 * share(plant, input, 0), -0.12]]);
    scene
}

/// From above, driving to the right.
pub(super) fn vehicle(plant: &Plant, state: &[f64], input: Option<&[f64]>) -> Scene {
    let limit = plant.limits[0];
    let mut scene = Scene::new([-limit, -limit - 1.5], [limit, limit + 1.5]);
    scene.polygon(Ink::Faint, rectangle([-99.0, -1.85], [99.0, 1.85]));
    for (ink, y) in [(Ink::Limit, -limit), (Ink::Goal, 0.0), (Ink::Limit, limit)] {
        scene.dashed(ink, 0.1, [[-99.0, y], [99.0, y]]);
    }
    let on_car =
        |[ahead, left]: Point| towards(towards([0.0, state[0]], state[2], ahead), state[2] + FRAC_PI_2, left);
    scene.polygon(Ink::Agent, rectangle([-2.4, -0.9], [1.9, 0.9]).map(on_car));
    let steering = share(plant, input, 0) * plant.input_limits[0];
    for (axle, turn) in [(0.99, steering), (-1.7, 0.0)] {
        for side in [-0.95, 0.95] {
            scene.line(
                Ink::Solid,
                0.3,
                [-0.35, 0.35].map(|end| towards(on_car([axle, side]), state[2] + turn, end)),
            );
        }
    }
    scene.arrow(0.14, [on_car([2.2, 0.0]), towards(on_car([2.2, 0.0]), state[2] + steering, 2.0)]);
    scene
}

/// A bar for each state component and an arrow for each input, as shares of their limits.
pub(super) fn gauges(plant: &Plant, state: &[f64], input: Option<&[f64]>) -> Scene {
    let inputs = plant.input_limits.len();
    let pitch = (4.5 / (state.len() + inputs + 1) as f64).min(0.6);
    let (middle, right) = (pitch * state.len() as f64, pitch * (state.len() + inputs + 1) as f64);
    let mut scene = Scene::new([-0.1, -1.25], [right + 0.1, 1.25]);
    for (index, (value, limit)) in state.iter().zip(&plant.limits).enumerate() {
        let bar = |bottom, top| {
            rectangle([pitch * (index as f64 + 0.15), bottom], [pitch * (index as f64 + 0.85), top])
        };
        scene.polygon(Ink::Faint, bar(-1.0, 1.0));
        scene.polygon(Ink::Agent, bar(0.0, (value / limit).clamp(-1.2, 1.2)));
    }
    for index in 0..inputs {
        let x = middle + pitch * (index as f64 + 1.0);
        scene.line(Ink::Faint, 0.02, [[x, -1.0], [x, 1.0]]);
        scene.arrow(0.025, [[x, 0.0], [x, share(plant, input, index)]]);
    }
    scene.line(Ink::Outline, 0.012, [[0.0, 0.0], [right, 0.0]]);
    for y in [-1.0, 1.0] {
        scene.dashed(Ink::Limit, 0.012, [[0.0, y], [middle, y]]);
    }
    scene
}
