//! A pin between two bodies, with a motor and limits.

use super::body::Body;
use super::plane::{Rounding, Vector, inverse, limited};
use super::{ANGULAR_SLOP, LINEAR_SLOP, STEP_SECONDS};

#[derive(Clone, Copy, Debug, Default)]
pub struct Hinge {
    /// The parent and the child, by their places in the linkage.
    pub(super) bodies: [usize; 2],
    /// In the coordinates of each.
    anchors: [Vector; 2],
    /// The difference of their angles that counts as zero.
    reference: f32,
    limits: [f32; 2],
    pub motor_speed: f32,
    pub motor_torque: f32,
    /// −1 or 1 when at a limit.
    side: f32,
    /// These three are accumulated over a step, and are the starting point of the next.
    pin_impulse: Vector,
    limit_impulse: f32,
    motor_impulse: f32,
    response: Response,
}

/// How the pin and the angle respond to impulses, during one step.
#[derive(Clone, Copy, Debug, Default)]
struct Response {
    /// From each centre to the pin.
    arms: [Vector; 2],
    /// A symmetric matrix.
    columns: [[f32; 3]; 3],
    /// The inverses of the determinants of its first two rows and columns, and of all three.
    scales: [f32; 2],
    inertia: f32,
}

fn volume(a: [f32; 3], b: [f32; 3], c: [f32; 3]) -> f32 {
    a[0] * (b[1] * c[2] - b[2] * c[1])
        + a[1] * (b[2] * c[0] - b[0] * c[2])
        + a[2] * (b[0] * c[1] - b[1] * c[0])
}

impl Response {
    fn new(parent: &Body, child: &Body, arms: [Vector; 2]) -> Self {
        let ([a, b], i, j) = (arms, parent.mass.angular, child.mass.angular);
        let (linear, xy) = (parent.mass.linear + child.mass.linear, -a.y * a.x * i - b.y * b.x * j);
        let third = [-a.y * i - b.y * j, a.x * i + b.x * j, i + j];
        let first = [linear + a.y * a.y * i + b.y * b.y * j, xy, third[0]];
        let second = [xy, linear + a.x * a.x * i + b.x * b.x * j, third[1]];
        Self {
            arms,
            columns: [first, second, third],
            scales: [inverse(first[0] * second[1] - xy * xy), inverse(volume(first, second, third))],
            inertia: 1.0 / (i + j),
        }
    }

    fn solve_pin(&self, Vector { x, y }: Vector) -> Vector {
        let [[xx, xy, _], [_, yy, _], _] = self.columns;
        self.scales[0] * Vector::new(yy * x - xy * y, xx * y - xy * x)
    }

    /// By Cramer's rule.
    fn solve_locked(&self, Vector { x, y }: Vector, turn: f32) -> (Vector, f32) {
        let ([a, b, c], wanted, scale) = (self.columns, [x, y, turn], self.scales[1]);
        (scale * Vector::new(volume(wanted, b, c), volume(a, wanted, c)), scale * volume(a, b, wanted))
    }
}

impl Hinge {
    pub fn new(bodies: [usize; 2], anchors: [Vector; 2], reference: f32, limits: [f32; 2]) -> Self {
        Self { bodies, anchors, reference, limits, ..Self::default() }
    }

    pub fn angle(&self, bodies: &[Body]) -> f32 {
        self.angle_between(&bodies[self.bodies[0]], &bodies[self.bodies[1]])
    }

    pub fn speed(&self, bodies: &[Body]) -> f32 {
        bodies[self.bodies[1]].turn_rate - bodies[self.bodies[0]].turn_rate
    }

    fn angle_between(&self, parent: &Body, child: &Body) -> f32 {
        child.angle - parent.angle - self.reference
    }

    fn arms(&self, parent: &Body, child: &Body, rounding: Rounding) -> [Vector; 2] {
        let arm = |body: &Body, anchor| rounding.rotation(body.angle).apply(anchor - body.mass.centre);
        [arm(parent, self.anchors[0]), arm(child, self.anchors[1])]
    }

    pub(super) fn warm_start(&mut self, [parent, child]: [&mut Body; 2], rounding: Rounding) {
        self.response = Response::new(parent, child, self.arms(parent, child, rounding));
        let angle = self.angle_between(parent, child);
        let side = f32::from(i8::from(angle >= self.limits[1]) - i8::from(angle <= self.limits[0]));
        if std::mem::replace(&mut self.side, side) != side {
            self.limit_impulse = 0.0;
        }
        let twist = |arm: Vector| arm.cross(self.pin_impulse) + self.motor_impulse + self.limit_impulse;
        parent.push(-self.pin_impulse, -twist(self.response.arms[0]));
        child.push(self.pin_impulse, twist(self.response.arms[1]));
    }

    #[inline]
    pub(super) fn match_velocities(&mut self, [parent, child]: [&mut Body; 2]) {
        let (response, most) = (&self.response, STEP_SECONDS * self.motor_torque);
        let wanted =
            self.motor_impulse - response.inertia * (child.turn_rate - parent.turn_rate - self.motor_speed);
        let total = limited(wanted, -most, most);
        let twist = total - std::mem::replace(&mut self.motor_impulse, total);
        parent.turn_rate -= parent.mass.angular * twist;
        child.turn_rate += child.mass.angular * twist;

        let [from_parent, from_child] = response.arms;
        let closing = parent.velocity - child.velocity_at(from_child) + parent.turn_rate * from_parent.left();
        if self.side == 0.0 {
            let impulse = response.solve_pin(closing);
            self.pin_impulse += impulse;
            parent.push(-impulse, -from_parent.cross(impulse));
            return child.push(impulse, from_child.cross(impulse));
        }
        let (mut impulse, mut twist) = response.solve_locked(closing, parent.turn_rate - child.turn_rate);
        // A limit can only push; if it would pull, it lets go.
        if (self.limit_impulse + twist) * self.side > 0.0 {
            let [x, y, _] = response.columns[2];
            impulse = response.solve_pin(closing + self.limit_impulse * Vector::new(x, y));
            twist = -self.limit_impulse;
        }
        self.pin_impulse += impulse;
        self.limit_impulse += twist;
        parent.push(-impulse, -(from_parent.cross(impulse) + twist));
        child.push(impulse, from_child.cross(impulse) + twist);
    }

    /// Whether it was already within the slop.
    pub(super) fn match_positions(&self, [parent, child]: [&mut Body; 2], rounding: Rounding) -> bool {
        const LARGEST_CORRECTION: f32 = 4.0 * ANGULAR_SLOP;
        let (i, j) = (parent.mass.angular, child.mass.angular);
        let limit = self.limits[usize::from(self.side > 0.0)];
        let overshoot = self.side * (self.angle_between(parent, child) - limit);
        let twist =
            -self.response.inertia * self.side * limited(overshoot - ANGULAR_SLOP, 0.0, LARGEST_CORRECTION);
        parent.angle -= i * twist;
        child.angle += j * twist;

        let [a, b] = self.arms(parent, child, rounding);
        let moment = |inverse_inertia: f32, first: f32, second: f32| match rounding {
            Rounding::Glibc => inverse_inertia * first * second,
            Rounding::Nearest => first * second * inverse_inertia,
        };
        let linear = parent.mass.linear + child.mass.linear;
        let xx = linear + moment(i, a.y, a.y) + moment(j, b.y, b.y);
        let xy = -moment(i, a.x, a.y) - moment(j, b.x, b.y);
        let yy = linear + moment(i, a.x, a.x) + moment(j, b.x, b.x);
        let gap = child.centre + b - parent.centre - a;
        let shift =
            inverse(xx * yy - xy * xy) * Vector::new(yy * gap.x - xy * gap.y, xx * gap.y - xy * gap.x);
        parent.shift(shift, a.cross(shift));
        child.shift(-shift, -b.cross(shift));
        gap.length() <= LINEAR_SLOP && overshoot <= ANGULAR_SLOP
    }

    pub(super) fn impulses(&self) -> [f32; 4] {
        [self.pin_impulse.x, self.pin_impulse.y, self.limit_impulse, self.motor_impulse]
    }
}
