//! Gymnasium's tasks with hinged bodies on the ground, by Oleg Klimov.
//!
//! As there, a task works in double precision, and rounds what it hands to [`crate::physics`] and what it shows.

pub(crate) mod lander;
mod lanes;
pub(crate) mod walker;

use episcope_core::scene::{Ink, Point, Scene};

use crate::EnvSpec;

const GROUP: &str = "Box2D";
const STEPS_PER_SECOND: f64 = 50.0;
/// Gymnasium gives sizes in pixels, of which this many make a unit.
const SCALE: f64 = 30.0;
/// Of Gymnasium's window.
const WIDTH: f64 = 600.0 / SCALE;
const HEIGHT: f64 = 400.0 / SCALE;
/// Gymnasium's marks for "solved" are meant for the mean of this many.
const USUAL_EPISODES: u32 = 100;

pub(crate) fn specs() -> Vec<EnvSpec> {
    [lander::specs(), walker::specs()].concat()
}

const fn pixels(x: f64, y: f64) -> Point {
    [x / SCALE, y / SCALE]
}

/// Whether the values that say if the legs are down are each 0 or 1.
fn are_flags(observation: &[f32], legs: [usize; 2]) -> bool {
    legs.iter().all(|&leg| matches!(observation.get(leg), Some(0.0 | 1.0)))
}

/// For drawing: where a point of a body lies.
fn placed(origin: Point, angle: f64, [x, y]: Point) -> Point {
    let (sine, cosine) = angle.sin_cos();
    [origin[0] + cosine * x - sine * y, origin[1] + sine * x + cosine * y]
}

/// A line of some width, or with none a polygon, on a board of 120 × 80.
type Stroke = (Ink, u8, &'static [[u8; 2]]);

/// For postcards, which unlike the drawings are in the page's first download.
fn sketch(strokes: &[Stroke]) -> Scene {
    let mut scene = Scene::new([0.0; 2], [120.0, 80.0]);
    for &(ink, width, corners) in strokes {
        let points: Vec<_> = corners.iter().map(|&[x, y]| [x.into(), y.into()]).collect();
        if width == 0 { scene.polygon(ink, points) } else { scene.line(ink, width.into(), points) }
    }
    scene
}
