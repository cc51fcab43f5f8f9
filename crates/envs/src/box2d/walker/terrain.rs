//! The ground of one seed: a line of grass, and in the hardcore form boxes on it and in it.

use episcope_core::scene::Point;

use crate::box2d::{HEIGHT, SCALE};
use crate::rng::NumpyRng;

/// Between two points of the surface.
pub const STRIDE: f64 = 14.0 / SCALE;
pub const LEVEL: f64 = HEIGHT / 4.0;
/// The points at the start that are flat.
pub const START_PAD: i32 = 20;
pub const FINISH: f64 = 190.0 * STRIDE;
const POINTS: i32 = 200;
/// In strides.
const STAIR_WIDTH: i32 = 4;
const PIT_DEPTH: f64 = 4.0 * STRIDE;

#[derive(Default)]
pub struct Terrain {
    pub surface: Vec<Point>,
    /// Each anticlockwise from its lower right corner.
    pub boxes: Vec<[Point; 4]>,
}

#[derive(Clone, Copy)]
enum Section {
    Grass,
    Stump,
    Stairs { rise: i32, length: i32 },
    Pit,
}

fn strides(count: i32) -> f64 {
    f64::from(count) * STRIDE
}

impl Terrain {
    #[inline(never)]
    pub fn new(rng: &mut NumpyRng, is_hardcore: bool) -> Self {
        let (mut terrain, mut section, mut points_left) = (Self::default(), Section::Grass, START_PAD);
        let (mut y, mut first_y, mut slope, mut next_kind) = (LEVEL, LEVEL, 0.0, None);
        for index in 0..POINTS {
            match (next_kind.take(), section) {
                (Some(kind), _) => {
                    first_y = y;
                    (section, points_left) = terrain.begin(kind, [strides(index), y], points_left, rng);
                }
                (_, Section::Grass) => {
                    slope = 0.8 * slope + if y == LEVEL { 0.0 } else { 0.01f64.copysign(LEVEL - y) };
                    if index > START_PAD {
                        slope += rng.uniform(-1.0, 1.0) / SCALE;
                    }
                    y += slope;
                }
                (_, Section::Stump) => {}
                (_, Section::Stairs { rise, length }) => {
                    let stairs = f64::from(length - points_left - rise) / f64::from(STAIR_WIDTH);
                    y = first_y + stairs * f64::from(rise) * STRIDE;
                }
                (_, Section::Pit) => y = if points_left > 1 { first_y - PIT_DEPTH } else { first_y },
            }
            terrain.surface.push([strides(index), y]);
            points_left -= 1;
            if points_left == 0 {
                points_left = rng.integer(5, 10);
                let is_obstacle = is_hardcore && matches!(section, Section::Grass);
                next_kind = Some(if is_obstacle { rng.integer(1, 4) } else { 0 });
            }
        }
        terrain
    }

    /// Adds the boxes of a section, by Gymnasium's number for its kind, and gives it with its number of points.
    fn begin(&mut self, kind: i32, [x, y]: Point, grass_points: i32, rng: &mut NumpyRng) -> (Section, i32) {
        match kind {
            1 => {
                let size = rng.integer(1, 3);
                self.add_box([x, x + strides(size)], [y, y + strides(size)]);
                (Section::Stump, size)
            }
            2 => {
                let rise = if rng.random() > 0.5 { 1 } else { -1 };
                let stairs = rng.integer(3, 5);
                for stair in 0..stairs {
                    let sides = [stair, stair + 1].map(|count| x + strides(count * STAIR_WIDTH));
                    self.add_box(sides, [y + strides(stair * rise - 1), y + strides(stair * rise)]);
                }
                (Section::Stairs { rise, length: stairs * STAIR_WIDTH }, stairs * STAIR_WIDTH)
            }
            3 => {
                let width = rng.integer(3, 5);
                for shift in [0.0, strides(width)] {
                    self.add_box([x + shift, x + STRIDE + shift], [y - PIT_DEPTH, y]);
                }
                (Section::Pit, width + 2)
            }
            _ => (Section::Grass, grass_points),
        }
    }

    #[inline(never)]
    fn add_box(&mut self, [left, right]: [f64; 2], [bottom, top]: [f64; 2]) {
        self.boxes.push([[right, bottom], [right, top], [left, top], [left, bottom]]);
    }
}
