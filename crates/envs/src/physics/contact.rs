//! How the ground holds up a body that touches it, with friction and without bounce.

use super::body::Body;
use super::manifold::Manifold;
use super::plane::{Frame, Vector, greater, inverse, lesser, limited};
use super::{LINEAR_SLOP, SKIN};

/// A manifold while it is being solved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Support {
    pub body: usize,
    /// Its place among the world's contacts.
    pub contact: usize,
    pub manifold: Manifold,
    friction: f32,
    /// From the ground into the body.
    normal: Vector,
    levers: [Lever; 2],
    /// Two points that are nearly one count as one.
    len: usize,
    /// How the speeds at two points respond to impulses at them, and the inverse of that.
    response: Symmetric,
    stiffness: Symmetric,
}

#[derive(Clone, Copy, Debug, Default)]
struct Lever {
    /// From the body's centre.
    arm: Vector,
    normal_mass: f32,
    sliding_mass: f32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Symmetric {
    diagonal: Vector,
    corner: f32,
}

impl Symmetric {
    fn times(self, Vector { x, y }: Vector) -> Vector {
        Vector::new(self.diagonal.x * x + self.corner * y, self.corner * x + self.diagonal.y * y)
    }
}

impl Support {
    pub fn new(body: usize, contact: usize, manifold: Manifold, friction: f32) -> Self {
        Self { body, contact, manifold, friction, ..Self::default() }
    }

    /// The face's normal, a point of the other shape, and the distance between the two.
    #[inline(never)]
    fn measure(&self, frame: &Frame, index: usize) -> (Vector, Vector, f32) {
        let Manifold { is_face_of_body, normal, anchor, touches, .. } = &self.manifold;
        let (normal, anchor, point) = match is_face_of_body {
            true => (frame.rotation.apply(*normal), frame.place(*anchor), touches[index].place),
            false => (*normal, *anchor, frame.place(touches[index].place)),
        };
        (normal, point, (point - anchor).dot(normal))
    }

    fn inwards(&self, normal: Vector) -> Vector {
        if self.manifold.is_face_of_body { -normal } else { normal }
    }

    #[inline(never)]
    pub fn prepare(&mut self, body: &Body) {
        let (frame, mass) = (body.frame(), &body.mass);
        self.len = self.manifold.len;
        for index in 0..self.len {
            let (normal, point, distance) = self.measure(&frame, index);
            let between_skins = 0.5 * ((point + (SKIN - distance) * normal) + (point - SKIN * normal));
            let arm = between_skins - body.centre;
            self.normal = self.inwards(normal);
            self.levers[index] = Lever {
                arm,
                normal_mass: 1.0 / mass.response(arm, normal),
                sliding_mass: 1.0 / mass.response(arm, normal.right()),
            };
        }
        if self.len == 2 {
            let [a, b] = self.levers.map(|lever| lever.arm);
            let (first, second) = (mass.response(a, self.normal), mass.response(b, self.normal));
            let corner = mass.linear + mass.angular * a.cross(self.normal) * b.cross(self.normal);
            let determinant = first * second - corner * corner;
            let scale = inverse(determinant);
            self.response = Symmetric { diagonal: Vector::new(first, second), corner };
            self.stiffness =
                Symmetric { diagonal: scale * Vector::new(second, first), corner: -scale * corner };
            self.len = if first * first < 1000.0 * determinant { 2 } else { 1 };
        }
    }

    pub fn impulses(&self) -> [f32; 4] {
        let [a, b] = &self.manifold.touches;
        [a.normal_impulse, a.friction_impulse, b.normal_impulse, b.friction_impulse]
    }

    pub fn warm_start(&self, body: &mut Body) {
        for (touch, lever) in self.manifold.touches.iter().zip(&self.levers).take(self.len) {
            let impulse = touch.normal_impulse * self.normal + touch.friction_impulse * self.normal.right();
            body.push(impulse, lever.arm.cross(impulse));
        }
    }

    #[inline]
    pub fn match_velocity(&mut self, body: &mut Body) {
        let (normal, along) = (self.normal, self.normal.right());
        for (touch, lever) in self.manifold.touches.iter_mut().zip(&self.levers).take(self.len) {
            let most = self.friction * touch.normal_impulse;
            let wanted = touch.friction_impulse - lever.sliding_mass * body.velocity_at(lever.arm).dot(along);
            let total = limited(wanted, -most, most);
            let impulse = (total - std::mem::replace(&mut touch.friction_impulse, total)) * along;
            body.push(impulse, lever.arm.cross(impulse));
        }
        let ([first, second], [a, b]) = (&mut self.manifold.touches, &self.levers);
        let rising = |lever: &Lever| body.velocity_at(lever.arm).dot(normal);
        if self.len == 1 {
            let total = greater(first.normal_impulse - a.normal_mass * rising(a), 0.0);
            let impulse = (total - std::mem::replace(&mut first.normal_impulse, total)) * normal;
            return body.push(impulse, a.arm.cross(impulse));
        }
        // Both points push, or the first, or the second, or neither: whichever lets none sink or be pulled.
        let held = Vector::new(first.normal_impulse, second.normal_impulse);
        let unheld = Vector::new(rising(a), rising(b)) - self.response.times(held);
        let both = -self.stiffness.times(unheld);
        let alone = Vector::new(-a.normal_mass * unheld.x, -b.normal_mass * unheld.y);
        let total = match self.response.corner {
            _ if both.x >= 0.0 && both.y >= 0.0 => both,
            shared if alone.x >= 0.0 && shared * alone.x + unheld.y >= 0.0 => Vector::new(alone.x, 0.0),
            shared if alone.y >= 0.0 && shared * alone.y + unheld.x >= 0.0 => Vector::new(0.0, alone.y),
            _ if unheld.x >= 0.0 && unheld.y >= 0.0 => Vector::ZERO,
            _ => return,
        };
        let (on_first, on_second) = ((total.x - held.x) * normal, (total.y - held.y) * normal);
        body.push(on_first + on_second, a.arm.cross(on_first) + b.arm.cross(on_second));
        (first.normal_impulse, second.normal_impulse) = (total.x, total.y);
    }

    /// Takes away a share of the overlap. Gives the least separation that it found, if that is negative.
    pub fn separate(&self, body: &mut Body, rate: f32) -> f32 {
        const LARGEST_CORRECTION: f32 = 0.2;
        (0..self.manifold.len).fold(0.0, |least, index| {
            let (normal, point, distance) = self.measure(&body.frame(), index);
            let (normal, arm, separation) =
                (self.inwards(normal), point - body.centre, distance - SKIN - SKIN);
            let correction = limited(rate * (separation + LINEAR_SLOP), -LARGEST_CORRECTION, 0.0);
            let impulse = -correction / body.mass.response(arm, normal) * normal;
            body.shift(impulse, arm.cross(impulse));
            lesser(least, separation)
        })
    }
}
