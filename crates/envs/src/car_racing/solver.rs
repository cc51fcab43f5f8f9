//! A hull with four wheels on motorised hinges, stepped by the rules of Box2D 2.3, in single precision.
//!
//! Later versions solve a hinge's limit apart from its pin, and so part from Gymnasium at full lock.

use std::f32::consts::PI;

pub type Vector = [f32; 2];

const DT: f32 = 0.02;
const VELOCITY_ITERATIONS: usize = 180;
const POSITION_ITERATIONS: usize = 60;
const LOCK: f32 = 0.4;
const MOTOR_TORQUE: f32 = 64.8;
const LINEAR_SLOP: f32 = 0.005;
const ANGULAR_SLOP: f32 = 2.0 / 180.0 * PI;

/// The inverses of masses, and of inertias about the centres of mass, as Box2D derives them from the shapes.
const HULL_LINEAR: f32 = 1.0 / 7.06;
const HULL_ANGULAR: f32 = 1.0 / (18.260_365 - 7.06 * (HULL_CENTRE[1] * HULL_CENTRE[1]));
const WHEEL_LINEAR: f32 = 1.0 / 0.060_480_006;
const WHEEL_ANGULAR: f32 = 1.0 / 0.007_459_201;
const HULL_CENTRE: Vector = [0.0, -0.082_530_886];
const HINGE_INERTIA: f32 = 1.0 / (HULL_ANGULAR + WHEEL_ANGULAR);
pub const ANCHORS: [Vector; 4] = [[-1.1, 1.6], [1.1, 1.6], [-1.1, -1.64], [1.1, -1.64]];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Body {
    /// Of its mass.
    pub centre: Vector,
    pub angle: f32,
    pub velocity: Vector,
    pub turn_rate: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Hinge {
    /// −1 or 1 when at a limit.
    limit: f32,
    /// Accumulated over a step, and the starting point of the next: two at the pin, then the limit's.
    impulse: [f32; 3],
    motor_impulse: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chassis {
    pub hull: Body,
    pub wheels: [Body; 4],
    hinges: [Hinge; 4],
    seconds_at_rest: f32,
}

/// The sine and cosine of an angle.
#[derive(Clone, Copy)]
pub struct Rotation(f32, f32);

impl Rotation {
    pub fn new(angle: f32) -> Self {
        Self(libm::sin(angle.into()) as f32, libm::cos(angle.into()) as f32)
    }

    pub fn apply(self, [x, y]: Vector) -> Vector {
        [self.1 * x - self.0 * y, self.0 * x + self.1 * y]
    }
}

/// How a hinge's pin and angle respond to impulses: a symmetric 3 × 3 matrix, by columns.
struct Response {
    /// From the hull's centre to the pin. A wheel is pinned at its own centre.
    arm: Vector,
    columns: [[f32; 3]; 3],
}

impl Response {
    fn new(hull_angle: f32, anchor: Vector) -> Self {
        let [x, y] =
            Rotation::new(hull_angle).apply([anchor[0] - HULL_CENTRE[0], anchor[1] - HULL_CENTRE[1]]);
        let (linear, xy) = (HULL_LINEAR + WHEEL_LINEAR, -y * x * HULL_ANGULAR);
        let third = [-y * HULL_ANGULAR, x * HULL_ANGULAR, HULL_ANGULAR + WHEEL_ANGULAR];
        let columns = [
            [linear + y * y * HULL_ANGULAR, xy, third[0]],
            [xy, linear + x * x * HULL_ANGULAR, third[1]],
            third,
        ];
        Self { arm: [x, y], columns }
    }

    fn solve_pin(&self, [x, y]: Vector) -> Vector {
        let [[a, b, _], [_, d, _], _] = self.columns;
        let scale = 1.0 / (a * d - b * b);
        [scale * (d * x - b * y), scale * (a * y - b * x)]
    }

    /// By Cramer's rule.
    fn solve_locked(&self, wanted: [f32; 3]) -> [f32; 3] {
        let volume = |a: [f32; 3], b: [f32; 3], c: [f32; 3]| {
            a[0] * (b[1] * c[2] - b[2] * c[1])
                + a[1] * (b[2] * c[0] - b[0] * c[2])
                + a[2] * (b[0] * c[1] - b[1] * c[0])
        };
        let [a, b, c] = self.columns;
        let scale = 1.0 / volume(a, b, c);
        [scale * volume(wanted, b, c), scale * volume(a, wanted, c), scale * volume(a, b, wanted)]
    }

    fn moment(&self, [x, y]: Vector) -> f32 {
        self.arm[0] * y - self.arm[1] * x
    }
}

fn add(to: &mut Vector, scale: f32, [x, y]: Vector) {
    *to = [to[0] + scale * x, to[1] + scale * y];
}

fn squared([x, y]: Vector) -> f32 {
    x * x + y * y
}

impl Chassis {
    /// The wheels start beside the hull as if it were not turned, and the solver pulls them into place.
    pub fn new(origin: [f64; 2], angle: f32) -> Self {
        let at = |centre: Vector| Body { centre, angle, ..Body::default() };
        let mut centre = origin.map(|value| value as f32);
        add(&mut centre, 1.0, Rotation::new(angle).apply(HULL_CENTRE));
        let wheels =
            ANCHORS.map(|anchor| at([0, 1].map(|axis| (origin[axis] + f64::from(anchor[axis])) as f32)));
        Self { hull: at(centre), wheels, hinges: Default::default(), seconds_at_rest: 0.0 }
    }

    pub fn origin(&self) -> Vector {
        let mut origin = self.hull.centre;
        add(&mut origin, -1.0, Rotation::new(self.hull.angle).apply(HULL_CENTRE));
        origin
    }

    pub fn steering(&self, wheel: usize) -> f32 {
        self.wheels[wheel].angle - self.hull.angle
    }

    /// Box2D meets the hinges in the reverse of the order in which they were made.
    pub fn step(&mut self, forces: [Vector; 4], motor_speeds: [f32; 4]) {
        let responses = ANCHORS.map(|anchor| Response::new(self.hull.angle, anchor));
        for wheel in (0..4).rev() {
            add(&mut self.wheels[wheel].velocity, DT, forces[wheel].map(|force| WHEEL_LINEAR * force));
            self.warm_start(wheel, &responses[wheel]);
        }
        for _ in 0..VELOCITY_ITERATIONS {
            let before = *self;
            (0..4)
                .rev()
                .for_each(|wheel| self.match_velocities(wheel, &responses[wheel], motor_speeds[wheel]));
            if *self == before {
                break;
            }
        }
        advance(&mut self.hull);
        self.wheels.iter_mut().for_each(advance);
        let is_settled = (0..POSITION_ITERATIONS)
            .any(|_| (0..4).rev().map(|wheel| self.match_positions(wheel)).filter(|fits| *fits).count() == 4);
        self.doze(is_settled);
    }

    fn warm_start(&mut self, wheel: usize, response: &Response) {
        let angle = self.steering(wheel);
        let limit = if angle.abs() >= LOCK { angle.signum() } else { 0.0 };
        let hinge = &mut self.hinges[wheel];
        if std::mem::replace(&mut hinge.limit, limit) != limit {
            hinge.impulse[2] = 0.0;
        }
        let Hinge { impulse: [x, y, twist], motor_impulse, .. } = *hinge;
        self.push(wheel, [x, y], response.moment([x, y]) + motor_impulse + twist, motor_impulse + twist);
    }

    /// Gives the wheel an impulse, and the hull its opposite.
    #[inline]
    fn push(&mut self, wheel: usize, impulse: Vector, hull_twist: f32, wheel_twist: f32) {
        add(&mut self.hull.velocity, -HULL_LINEAR, impulse);
        add(&mut self.wheels[wheel].velocity, WHEEL_LINEAR, impulse);
        self.hull.turn_rate -= HULL_ANGULAR * hull_twist;
        self.wheels[wheel].turn_rate += WHEEL_ANGULAR * wheel_twist;
    }

    #[inline]
    fn match_velocities(&mut self, wheel: usize, response: &Response, motor_speed: f32) {
        let (hull, body, hinge) = (&mut self.hull, &mut self.wheels[wheel], &mut self.hinges[wheel]);
        let wanted = hinge.motor_impulse - HINGE_INERTIA * (body.turn_rate - hull.turn_rate - motor_speed);
        let total = wanted.clamp(-DT * MOTOR_TORQUE, DT * MOTOR_TORQUE);
        let twist = total - std::mem::replace(&mut hinge.motor_impulse, total);
        hull.turn_rate -= HULL_ANGULAR * twist;
        body.turn_rate += WHEEL_ANGULAR * twist;

        let closing = [
            hull.velocity[0] - body.velocity[0] - hull.turn_rate * response.arm[1],
            hull.velocity[1] - body.velocity[1] + hull.turn_rate * response.arm[0],
        ];
        let with_twist = |[x, y]: Vector, twist: f32| [x, y, twist];
        let impulse = if hinge.limit == 0.0 {
            with_twist(response.solve_pin(closing), 0.0)
        } else {
            let (locked, held) = (
                response.solve_locked(with_twist(closing, hull.turn_rate - body.turn_rate)),
                hinge.impulse[2],
            );
            // A limit can only push; if it would pull, it lets go.
            let released = [0, 1].map(|axis| closing[axis] + held * response.columns[2][axis]);
            let pulls = (held + locked[2]) * hinge.limit > 0.0;
            if pulls { with_twist(response.solve_pin(released), -held) } else { locked }
        };
        hinge.impulse = [0, 1, 2].map(|axis| hinge.impulse[axis] + impulse[axis]);
        let [x, y, twist] = impulse;
        self.push(wheel, [x, y], response.moment([x, y]) + twist, twist);
    }

    /// Whether the hinge was already within the slop.
    fn match_positions(&mut self, wheel: usize) -> bool {
        const LARGEST_CORRECTION: f32 = 8.0 / 180.0 * PI;
        let limit = self.hinges[wheel].limit;
        let overshoot = if limit == 0.0 { 0.0 } else { limit * self.steering(wheel) - LOCK };
        let twist = -HINGE_INERTIA * limit * (overshoot - ANGULAR_SLOP).clamp(0.0, LARGEST_CORRECTION);
        let (hull, body) = (&mut self.hull, &mut self.wheels[wheel]);
        hull.angle -= HULL_ANGULAR * twist;
        body.angle += WHEEL_ANGULAR * twist;

        let response = Response::new(hull.angle, ANCHORS[wheel]);
        let gap = [0, 1].map(|axis| body.centre[axis] - hull.centre[axis] - response.arm[axis]);
        let shift = response.solve_pin(gap);
        add(&mut hull.centre, HULL_LINEAR, shift);
        add(&mut body.centre, -WHEEL_LINEAR, shift);
        hull.angle += HULL_ANGULAR * response.moment(shift);
        squared(gap).sqrt() <= LINEAR_SLOP && overshoot <= ANGULAR_SLOP
    }

    /// A car that has hardly moved for half a second is stopped altogether.
    fn doze(&mut self, is_settled: bool) {
        let rests =
            |body: &Body| squared(body.velocity) <= 0.01 * 0.01 && body.turn_rate.abs() <= ANGULAR_SLOP;
        let is_resting = rests(&self.hull) && self.wheels.iter().all(rests);
        self.seconds_at_rest = if is_resting { self.seconds_at_rest + DT } else { 0.0 };
        if is_settled && self.seconds_at_rest >= 0.5 {
            self.seconds_at_rest = 0.0;
            for body in self.wheels.iter_mut().chain([&mut self.hull]) {
                (body.velocity, body.turn_rate) = Default::default();
            }
        }
    }
}

/// A step moves a body by at most 2 units and a quarter turn.
fn advance(body: &mut Body) {
    let (travel, turn) = (squared(body.velocity.map(|part| DT * part)), (DT * body.turn_rate).abs());
    if travel > 4.0 {
        body.velocity = body.velocity.map(|part| part * (2.0 / travel.sqrt()));
    }
    if turn > 0.5 * PI {
        body.turn_rate *= 0.5 * PI / turn;
    }
    add(&mut body.centre, DT, body.velocity);
    body.angle += DT * body.turn_rate;
}
