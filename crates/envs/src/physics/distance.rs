//! The distance between a piece of the ground and a body, by Gilbert, Johnson and Keerthi's method.

use super::plane::{Frame, Vector};
use super::shape::{Shape, farthest};

/// A corner of each shape.
#[derive(Clone, Copy, Default)]
pub struct Pair {
    /// The ground's, then the body's.
    pub indices: [usize; 2],
    pub on_ground: Vector,
    pub on_body: Vector,
    pub gap: Vector,
}

impl Pair {
    #[inline(never)]
    pub fn new([ground, body]: [&Shape; 2], indices: [usize; 2], frame: &Frame) -> Self {
        let (on_ground, on_body) = (ground.corners()[indices[0]], frame.place(body.corners()[indices[1]]));
        Self { indices, on_ground, on_body, gap: on_body - on_ground }
    }

    /// Those that reach farthest towards each other, if the body lies in this direction.
    #[inline(never)]
    pub fn facing(shapes: [&Shape; 2], direction: Vector, frame: &Frame) -> Self {
        let backwards = frame.rotation.undo(-direction);
        Self::new(
            shapes,
            [farthest(shapes[0].corners(), direction), farthest(shapes[1].corners(), backwards)],
            frame,
        )
    }
}

/// The pairs between which the nearest points lie. A search starts from what the last one found.
#[derive(Default)]
pub struct Simplex {
    pairs: [Pair; 3],
    len: usize,
    /// The weights of the first two.
    shares: [f32; 2],
}

impl Simplex {
    pub fn pairs(&self) -> &[Pair] {
        &self.pairs[..self.len]
    }

    /// Without the skins, and zero if they overlap.
    pub fn distance(&mut self, shapes: [&Shape; 2], frame: &Frame) -> f32 {
        let span = |pairs: &[Pair; 3]| (pairs[0].gap - pairs[1].gap).length();
        let before = span(&self.pairs);
        self.pairs[..self.len].iter_mut().for_each(|pair| *pair = Pair::new(shapes, pair.indices, frame));
        let now = span(&self.pairs);
        if self.len == 0 || (self.len > 1 && (now < 0.5 * before || 2.0 * before < now || now < f32::EPSILON))
        {
            (self.pairs[0], self.len) = (Pair::new(shapes, [0, 0], frame), 1);
        }
        for _ in 0..20 {
            let (tried, count) = (self.pairs.map(|pair| pair.indices), self.len);
            self.reduce();
            let (first, side) = (self.pairs[0].gap, self.pairs[1].gap - self.pairs[0].gap);
            let direction = match self.len {
                3 => return 0.0,
                2 if side.cross(first) < 0.0 => side.right(),
                2 => side.left(),
                _ => first,
            };
            if direction.dot(direction) < f32::EPSILON * f32::EPSILON {
                break;
            }
            let next = Pair::facing(shapes, direction, frame);
            if tried[..count].contains(&next.indices) {
                break;
            }
            self.pairs[self.len] = next;
            self.len += 1;
        }
        let ([a, b, _], [first, second]) = (&self.pairs, self.shares);
        match self.len {
            1 => a.gap.length(),
            2 => (first * a.on_ground + second * b.on_ground - (first * a.on_body + second * b.on_body))
                .length(),
            _ => 0.0,
        }
    }

    /// Keeps the corner, the side or the whole of it that is nearest to the origin.
    fn reduce(&mut self) {
        let [a, b, c] = self.pairs.map(|pair| pair.gap);
        let weights = |from: Vector, to: Vector| [to.dot(to - from), -from.dot(to - from)];
        let (ab, ac, bc, turn) = (weights(a, b), weights(a, c), weights(b, c), (b - a).cross(c - a));
        let is_beside =
            |weights: [f32; 2], area: f32| weights[0] > 0.0 && weights[1] > 0.0 && turn * area <= 0.0;
        let (kept, len, [first, second]) = match self.len {
            1 => return,
            2 if ab[1] <= 0.0 => ([0, 1], 1, ab),
            2 if ab[0] <= 0.0 => ([1, 1], 1, ab),
            2 => ([0, 1], 2, ab),
            _ if ab[1] <= 0.0 && ac[1] <= 0.0 => ([0, 1], 1, ab),
            _ if is_beside(ab, a.cross(b)) => ([0, 1], 2, ab),
            _ if is_beside(ac, c.cross(a)) => ([0, 2], 2, ac),
            _ if ab[0] <= 0.0 && bc[1] <= 0.0 => ([1, 1], 1, ab),
            _ if ac[0] <= 0.0 && bc[0] <= 0.0 => ([2, 1], 1, ab),
            _ if is_beside(bc, b.cross(c)) => ([2, 1], 2, [bc[1], bc[0]]),
            _ => return,
        };
        let scale = 1.0 / (first + second);
        (self.pairs[0], self.pairs[1]) = (self.pairs[kept[0]], self.pairs[kept[1]]);
        (self.len, self.shares) = (len, [first * scale, second * scale]);
    }
}
