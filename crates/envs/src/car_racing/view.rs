//! What the camera shows, as polygons on Gymnasium's canvas. The observation and the player's sharp view
//! are both painted from it.

use episcope_core::scene::Point;

use super::car::{HULL, Pose, WHEEL, WHEEL_RADIUS, tread};
use super::track::Track;
use super::{FIELD, digits};

pub const WIDTH: f64 = 1000.0;
pub const HEIGHT: f64 = 800.0;
/// The indicator bar lies below this.
pub const BAR: f64 = 100.0;

pub type Colour = [u8; 3];
pub const BLACK: Colour = [0; 3];
pub const WHITE: Colour = [255; 3];

episcope_core::choice! {
    Camera {
        Hull = "v3", "v3: turns with the car";
        Velocity = "v0", "v0: turns with the velocity";
    }
}

/// Its origin is the lower left corner. Later shapes cover earlier ones.
pub trait Canvas {
    /// The points are those of a convex polygon.
    fn fill(&mut self, colour: Colour, points: &[Point]);

    fn stroke(&mut self, colour: Colour, width: f64, points: &[Point]);
}

pub struct Instruments {
    pub speed: f64,
    pub steering: f64,
    pub yaw_rate: f64,
    pub heading: f64,
    /// From the heading to the direction of travel; zero for a car that hardly moves.
    pub slip: f64,
    pub spins: [f64; 4],
    pub score: f64,
}

pub struct View<'a> {
    pub camera: Camera,
    pub track: &'a Track,
    pub is_touched: &'a dyn Fn(usize) -> bool,
    pub seconds: f64,
    pub hull: Pose,
    pub wheels: [Pose; 4],
    pub phases: [f64; 4],
    pub instruments: Instruments,
}

pub fn rectangle([left, right]: [f64; 2], [bottom, top]: [f64; 2]) -> [Point; 4] {
    [[left, bottom], [right, bottom], [right, top], [left, top]]
}

/// Puts the world on a canvas.
struct Lens<'a> {
    canvas: &'a mut dyn Canvas,
    pose: Pose,
    zoom: f64,
}

impl Lens<'_> {
    fn project(&self, point: Point) -> Point {
        let [x, y] = self.pose.locate(point);
        [WIDTH / 2.0 + self.zoom * x, HEIGHT / 4.0 + self.zoom * y]
    }

    /// Whether anything within `reach` of a point may be in view.
    fn sees(&self, point: Point, reach: f64) -> bool {
        let ([x, y], margin) = (self.project(point), reach * self.zoom + 2.0);
        (-margin..WIDTH + margin).contains(&x) && (BAR - margin..HEIGHT + margin).contains(&y)
    }

    fn fill(&mut self, colour: Colour, pose: Option<&Pose>, points: &[Point]) {
        let mut projected = [[0.0; 2]; 8];
        for (to, point) in projected.iter_mut().zip(points) {
            *to = self.project(pose.map_or(*point, |pose| pose.place(*point)));
        }
        self.canvas.fill(colour, &projected[..points.len()]);
    }
}

impl View<'_> {
    pub fn paint(&self, canvas: &mut dyn Canvas) {
        let Instruments { heading, slip, .. } = self.instruments;
        let angle = if self.camera == Camera::Velocity { heading + slip } else { heading };
        let zoom = 0.6 * (1.0 - self.seconds).max(0.0) + 16.2 * self.seconds.min(1.0);
        let mut lens = Lens { canvas, pose: Pose::new(self.hull.origin, angle), zoom };
        self.paint_ground(&mut lens);
        self.paint_car(&mut lens);
        self.paint_bar(canvas);
    }

    fn paint_ground(&self, lens: &mut Lens) {
        const PATCH: f64 = FIELD / 20.0;
        lens.fill([102, 204, 102], None, &rectangle([-FIELD, FIELD], [-FIELD, FIELD]));
        for patch in 0..400 {
            let [x, y] = [patch / 20, patch % 20].map(|place| f64::from(2 * place - 20) * PATCH);
            if lens.sees([x + PATCH / 2.0, y + PATCH / 2.0], 0.71 * PATCH) {
                lens.fill([102, 230, 102], None, &rectangle([x, x + PATCH], [y, y + PATCH]));
            }
        }
        for (index, tile) in self.track.tiles.iter().enumerate() {
            if index == 0 || lens.sees(tile.section.centre, 12.0) {
                let shade = if (self.is_touched)(index) { 102 } else { [102, 104, 107][index % 3] };
                lens.fill([shade; 3], None, &tile.road);
                if let Some(kerb) = &tile.kerb {
                    lens.fill(if index % 2 == 0 { WHITE } else { [255, 0, 0] }, None, kerb);
                }
            }
        }
    }

    fn paint_car(&self, lens: &mut Lens) {
        for (pose, phase) in self.wheels.iter().zip(self.phases) {
            lens.fill(BLACK, Some(pose), &WHEEL);
            // An end of the stripe that has rolled underneath shows at the wheel's tip.
            let ends = [phase, phase + 1.2].map(|angle| (libm::sin(angle) > 0.0, libm::cos(angle)));
            let [from, to] = ends.map(|(is_under, reach)| if is_under { reach.signum() } else { reach });
            if !(ends[0].0 && ends[1].0) {
                lens.fill([77; 3], Some(pose), &tread(from * WHEEL_RADIUS, to * WHEEL_RADIUS));
            }
        }
        HULL.iter().for_each(|part| lens.fill([204, 0, 0], Some(&self.hull), part));
    }

    fn paint_bar(&self, canvas: &mut dyn Canvas) {
        // Gymnasium draws the bar after flipping the canvas, so its pixels round the other way.
        let mut gauge = |value: f64, colour: Colour, xs: [f64; 2], ys: [f64; 2]| {
            if value.abs() > 1e-4 {
                canvas.fill(colour, &rectangle(xs, ys.map(|y| y.ceil() - 1.0)));
            }
        };
        let Instruments { speed, steering, yaw_rate, spins, score, .. } = self.instruments;
        gauge(1.0, BLACK, [0.0, WIDTH], [0.0, BAR]);
        gauge(speed, WHITE, [125.0, 150.0], [20.0, 20.0 + 0.4 * speed]);
        for (wheel, spin) in spins.into_iter().enumerate() {
            let (left, red) = (175.0 + 25.0 * wheel as f64, if wheel < 2 { 0 } else { 51 });
            gauge(spin, [red, 0, 255], [left, left + 25.0], [20.0, 20.0 + 0.2 * spin]);
        }
        gauge(steering, [0, 255, 0], [500.0, 500.0 - 250.0 * steering], [40.0, 80.0]);
        gauge(yaw_rate, [255, 0, 0], [750.0, 750.0 - 20.0 * yaw_rate], [40.0, 80.0]);
        digits::write(canvas, score);
    }
}
