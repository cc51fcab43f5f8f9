//! The lander over its moon, with its path so far and the engines that fire.

use episcope_core::scene::{Ink, Point, Scene};

use super::{BODY, FLAME, HINGE, LEG, Lander, PAD_HEIGHT, REST, SPLAY, surface, throttles};
use crate::Moment;
use crate::box2d::{HEIGHT, WIDTH, placed};
use crate::rng::NumpyRng;

const PAD: [Point; 2] = [[8.0, 0.99 * PAD_HEIGHT], [12.0, 0.99 * PAD_HEIGHT]];
const CORE: Ink = Ink::Rgba([255, 215, 90, 255]);
const WINDOW: Ink = Ink::Rgba([255, 255, 255, 215]);

fn unscaled(x: f64, y: f64) -> Point {
    [REST[0] + x * WIDTH / 2.0, REST[1] + y * HEIGHT / 2.0]
}

/// A saved rollout has no seed, so of its ground only the pad is known.
pub fn draw(lander: &Lander, moment: &Moment) -> Option<Scene> {
    const TOP: f64 = HEIGHT + 1.4;
    let &[x, y, _, _, angle, _, right, left] = moment.state else { return None };
    let origin = unscaled(x, y);
    let mut scene = Scene::new([0.0; 2], [WIDTH, TOP]);
    scene.is_cropped = true;
    add_flames(&mut scene, origin, angle, throttles(moment.action.unwrap_or_default()));
    let ground = moment.seed.map_or(PAD.into(), |seed| surface(&mut NumpyRng::new(seed)).to_vec());
    add_ground(&mut scene, ground);
    for side in [0.04, WIDTH - 0.04] {
        scene.dashed(Ink::Limit, 0.05, [[side, 0.0], [side, TOP]]);
    }
    if lander.has_wind {
        scene.text(Ink::Outline, [1.4, TOP - 0.7], 0.55, "wind".into());
    }
    if let [xs, ys, ..] = &moment.trace.states[..] {
        let path = xs.values.iter().zip(&ys.values).take(moment.step).step_by(8);
        path.for_each(|(x, y)| scene.disc(Ink::Outline, unscaled(*x, *y), 0.04));
    }
    // There is no ceiling.
    if origin[1] > TOP {
        scene.arrow(0.1, [[origin[0], TOP - 1.3], [origin[0], TOP - 0.5]]);
    }
    add_lander(&mut scene, origin, angle, [right, left]);
    Some(scene)
}

fn add_ground(scene: &mut Scene, surface: Vec<Point>) {
    let corners = [[surface[surface.len() - 1][0], 0.0], [surface[0][0], 0.0]];
    scene.polygon(Ink::Faint, [&surface[..], &corners].concat());
    scene.line(Ink::Outline, 0.06, surface);
    scene.line(Ink::Goal, 0.1, PAD.to_vec());
    for [x, y] in PAD {
        scene.line(Ink::Solid, 0.05, vec![[x, y], [x, y + 1.6]]);
        scene.polygon(Ink::Goal, vec![[x, y + 1.6], [x + 0.8, y + 1.38], [x, y + 1.16]]);
    }
}

fn on_body(origin: Point, angle: f64) -> impl Fn(&[Point]) -> Vec<Point> {
    move |points| points.iter().map(|point| placed(origin, angle, *point)).collect()
}

fn add_flames(scene: &mut Scene, origin: Point, angle: f64, [main, side]: [f64; 2]) {
    let on_body = on_body(origin, angle);
    for (ink, size) in [(FLAME, 1.0), (CORE, 0.55)] {
        if main > 0.0 {
            scene.polygon(
                ink,
                on_body(&[[-0.24 * size, -0.45], [0.24 * size, -0.45], [0.0, -0.45 - 1.2 * size * main]]),
            );
        }
        if side != 0.0 {
            let (nozzle, half) = (-0.48 * side.signum(), 0.13 * size);
            scene.polygon(
                ink,
                on_body(&[[nozzle, 0.4 - half], [nozzle, 0.4 + half], [nozzle - 0.8 * size * side, 0.4]]),
            );
        }
    }
}

/// The legs are drawn where their motors hold them, since the state does not say how far they have given.
fn add_lander(scene: &mut Scene, origin: Point, angle: f64, legs_down: [f64; 2]) {
    let on_body = on_body(origin, angle);
    for (sign, is_down) in [1.0, -1.0].into_iter().zip(legs_down) {
        let at = |up: f64| placed([0.0; 2], sign * (SPLAY[0] - 0.05), [sign * HINGE[0], up - HINGE[1]]);
        let leg = on_body(&[[sign * 0.5, -0.1], at(LEG[1] - LEG[0]), at(LEG[0] - LEG[1])]);
        scene.line(if is_down > 0.0 { Ink::Goal } else { Ink::Solid }, 1.6 * LEG[0], leg);
    }
    scene.polygon(Ink::Solid, on_body(&[[-0.15, -0.3], [0.15, -0.3], [0.24, -0.47], [-0.24, -0.47]]));
    scene.polygon(Ink::Agent, on_body(&BODY));
    scene.disc(WINDOW, placed(origin, angle, [0.0, 0.2]), 0.17);
}
