//! A rigid body: its mass, where it is and how it moves.

use std::f32::consts::FRAC_PI_2;

use super::plane::{Frame, Rotation, Vector};

#[derive(Clone, Copy, Debug, Default)]
pub struct Mass {
    /// The inverse of the mass.
    pub linear: f32,
    /// The inverse of the inertia about the centre.
    pub angular: f32,
    /// In the body's own coordinates.
    pub centre: Vector,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    pub mass: Mass,
    /// Of its mass.
    pub centre: Vector,
    pub angle: f32,
    pub velocity: Vector,
    pub turn_rate: f32,
    /// On its centre, during the next step only.
    pub force: Vector,
    pub torque: f32,
}

impl Body {
    pub(super) fn frame(&self) -> Frame {
        self.mass.frame(self.centre, self.angle)
    }

    /// An impulse at a point of the world.
    pub fn strike(&mut self, impulse: Vector, point: Vector) {
        self.push(impulse, (point - self.centre).cross(impulse));
    }

    pub(super) fn push(&mut self, impulse: Vector, twist: f32) {
        self.velocity += self.mass.linear * impulse;
        self.turn_rate += self.mass.angular * twist;
    }

    /// Does to its place what [`Self::push`] does to its motion.
    pub(super) fn shift(&mut self, impulse: Vector, twist: f32) {
        self.centre += self.mass.linear * impulse;
        self.angle += self.mass.angular * twist;
    }

    /// Of the point at `arm` from its centre.
    pub(super) fn velocity_at(&self, arm: Vector) -> Vector {
        self.velocity + self.turn_rate * arm.left()
    }

    /// By at most 2 units and a quarter turn.
    pub(super) fn advance(&mut self, seconds: f32) {
        let (travel, turn) = (seconds * self.velocity, (seconds * self.turn_rate).abs());
        if travel.dot(travel) > 4.0 {
            self.velocity = 2.0 / travel.length() * self.velocity;
        }
        if turn > FRAC_PI_2 {
            self.turn_rate *= FRAC_PI_2 / turn;
        }
        self.centre += seconds * self.velocity;
        self.angle += seconds * self.turn_rate;
    }
}

impl Mass {
    pub(super) fn frame(&self, centre: Vector, angle: f32) -> Frame {
        let rotation = Rotation::new(angle);
        Frame { origin: centre - rotation.apply(self.centre), rotation }
    }

    /// The change of speed along a unit `direction` that a unit impulse along it brings about at `arm`.
    pub(super) fn response(&self, arm: Vector, direction: Vector) -> f32 {
        let lever = arm.cross(direction);
        self.linear + self.angular * lever * lever
    }
}
