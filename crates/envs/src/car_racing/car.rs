//! The engine, brakes and tyres, in double precision, and the car's outline.

use episcope_core::scene::Point;

use super::STEP_SECONDS;
use super::solver::{Chassis, ROUNDING};
use crate::physics::{Body, Vector};

pub const WHEEL_RADIUS: f64 = 0.54;
pub const WHEEL_HALF_WIDTH: f64 = 0.28;
const WHEEL_INERTIA: f64 = 1.6;
const ENGINE_POWER: f64 = 40_000.0;
const TYRE_STIFFNESS: f64 = 82.0;
const ROAD_GRIP: f64 = 400.0;
const GRASS_GRIP: f64 = 240.0;

/// Convex parts; forwards is +y.
pub const HULL: [&[Point]; 4] = [
    &[[-1.2, 2.6], [1.2, 2.6], [1.2, 2.2], [-1.2, 2.2]],
    &[[-0.3, 2.4], [0.3, 2.4], [0.4, 0.4], [-0.4, 0.4]],
    &[
        [0.5, 0.4],
        [1.0, -0.2],
        [1.0, -0.8],
        [0.4, -1.8],
        [-0.4, -1.8],
        [-1.0, -0.8],
        [-1.0, -0.2],
        [-0.5, 0.4],
    ],
    &[[-1.0, -2.4], [1.0, -2.4], [1.0, -1.8], [-1.0, -1.8]],
];
pub const WHEEL: [Point; 4] = tread(WHEEL_RADIUS, -WHEEL_RADIUS);

/// The part of a wheel between two distances ahead of its axle.
pub const fn tread(from: f64, to: f64) -> [Point; 4] {
    [[-WHEEL_HALF_WIDTH, from], [WHEEL_HALF_WIDTH, from], [WHEEL_HALF_WIDTH, to], [-WHEEL_HALF_WIDTH, to]]
}

/// A position, and an angle anticlockwise.
#[derive(Clone, Copy)]
pub struct Pose {
    pub origin: Point,
    sine: f64,
    cosine: f64,
}

impl Pose {
    pub fn new(origin: Point, angle: f64) -> Self {
        Self { origin, sine: libm::sin(angle), cosine: libm::cos(angle) }
    }

    /// From its own coordinates to the world's.
    pub fn place(&self, [x, y]: Point) -> Point {
        [self.origin[0] + self.cosine * x - self.sine * y, self.origin[1] + self.sine * x + self.cosine * y]
    }

    /// From the world's coordinates to its own.
    pub fn locate(&self, point: Point) -> Point {
        let (x, y) = (point[0] - self.origin[0], point[1] - self.origin[1]);
        [self.cosine * x + self.sine * y, self.cosine * y - self.sine * x]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Controls {
    /// Positive turns right.
    pub steer: f64,
    pub gas: f64,
    pub brake: f64,
}

impl Controls {
    /// From three numbers, or the index of a discrete action.
    pub fn of(action: &[f32]) -> Self {
        let [steer, gas, brake] = match *action {
            [steer, gas, brake] => [steer, gas, brake].map(f64::from),
            [1.0] => [0.6, 0.0, 0.0],
            [2.0] => [-0.6, 0.0, 0.0],
            [3.0] => [0.0, 0.2, 0.0],
            [4.0] => [0.0, 0.0, 0.8],
            _ => [0.0; 3],
        };
        Self { steer, gas, brake }
    }
}

#[derive(Clone, Debug)]
pub struct Car {
    pub chassis: Chassis,
    /// Of each wheel about its axle: front left, front right, rear left, rear right.
    pub spins: [f64; 4],
    pub phases: [f64; 4],
    pub on_road: [bool; 4],
    throttle: f64,
}

impl Car {
    pub fn new(origin: Point, heading: f64) -> Self {
        let chassis = Chassis::new(origin, heading as f32);
        Self { chassis, spins: [0.0; 4], phases: [0.0; 4], on_road: [false; 4], throttle: 0.0 }
    }

    pub fn hull_pose(&self) -> Pose {
        Pose::new(self.chassis.origin().map(f64::from), self.chassis.hull().angle.into())
    }

    pub fn wheel_poses(&self) -> [Pose; 4] {
        let pose = |wheel: &Body| Pose::new(wheel.centre.point(), wheel.angle.into());
        std::array::from_fn(|wheel| pose(self.chassis.wheel(wheel)))
    }

    pub fn step(&mut self, controls: Controls) {
        self.throttle += (controls.gas.clamp(0.0, 1.0) - self.throttle).min(0.1);
        let motor_speeds = std::array::from_fn(|wheel| {
            let target = if wheel < 2 { -controls.steer } else { 0.0 };
            (50.0 * (target - f64::from(self.chassis.steering(wheel)))).clamp(-3.0, 3.0) as f32
        });
        let forces = std::array::from_fn(|wheel| self.roll(wheel, controls.brake));
        self.chassis.step(forces, motor_speeds);
    }

    /// Spins a wheel, and gives the force of its tyre.
    fn roll(&mut self, wheel: usize, brake: f64) -> Vector {
        let (body, spin) = (self.chassis.wheel(wheel), &mut self.spins[wheel]);
        let throttle = if wheel < 2 { 0.0 } else { self.throttle };
        *spin += STEP_SECONDS * ENGINE_POWER * throttle / WHEEL_INERTIA / (spin.abs() + 5.0);
        let slowing = if brake >= 0.9 { f64::INFINITY } else { 15.0 * brake.max(0.0) };
        *spin -= spin.clamp(-slowing, slowing);
        self.phases[wheel] += *spin * STEP_SECONDS;

        let rotation = ROUNDING.rotation(body.angle);
        let [side, ahead] =
            [[1.0, 0.0], [0.0, 1.0]].map(|axis| rotation.apply(Vector::rounded(axis)).point());
        let speed_along = |[x, y]: Point| x * f64::from(body.velocity.x) + y * f64::from(body.velocity.y);
        let slip = [-speed_along(side), *spin * WHEEL_RADIUS - speed_along(ahead)];
        let [across, along] = slip.map(|part| part * TYRE_STIFFNESS);
        let grip = if self.on_road[wheel] { ROAD_GRIP } else { GRASS_GRIP };
        let share = (grip / (across * across + along * along).sqrt()).min(1.0);
        *spin -= STEP_SECONDS * along * share * WHEEL_RADIUS / WHEEL_INERTIA;
        Vector::rounded([0, 1].map(|axis| share * (across * side[axis] + along * ahead[axis])))
    }
}
