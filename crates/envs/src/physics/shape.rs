//! Convex polygons and edges: their masses, their bounds, and rays at them.

use episcope_core::scene::Point;

use super::SKIN;
use super::body::Mass;
use super::plane::{Frame, Vector, greater, lesser};

const MOST_CORNERS: usize = 6;

/// With two corners it is an edge, which has two sides and knows no neighbours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    corners: [Vector; MOST_CORNERS],
    /// Outwards, of the side that follows each corner.
    normals: [Vector; MOST_CORNERS],
    len: usize,
    pub(super) centroid: Vector,
}

/// The first of the vectors that reach farthest in a direction.
#[inline(never)]
pub(super) fn farthest(vectors: &[Vector], direction: Vector) -> usize {
    let (mut best, mut most) = (0, f32::MIN);
    for (index, vector) in vectors.iter().enumerate() {
        let reach = vector.dot(direction);
        if reach > most {
            (best, most) = (index, reach);
        }
    }
    best
}

impl Shape {
    /// A polygon's corners run anticlockwise from the lowest of the rightmost.
    #[inline(never)]
    pub fn new(points: &[Point]) -> Self {
        let mut shape = Self { len: points.len(), ..Self::default() };
        shape.corners.iter_mut().zip(points).for_each(|(corner, point)| *corner = Vector::rounded(*point));
        let mut area = 0.0;
        for index in 0..shape.len {
            let [from, to] = shape.side(index);
            let triangle = 0.5 * from.cross(to);
            shape.normals[index] = (to - from).right().unit();
            shape.centroid += triangle * (1.0 / 3.0) * (from + to);
            area += triangle;
        }
        shape.centroid = if shape.is_edge() { Vector::ZERO } else { 1.0 / area * shape.centroid };
        shape
    }

    /// Around the origin. Its normals are exact, which those of [`Self::new`] need not be.
    pub fn rectangle([x, y]: Point) -> Self {
        let mut shape = Self { centroid: Vector::ZERO, ..Self::new(&[[-x, -y], [x, -y], [x, y], [-x, y]]) };
        let (across, up) = (Vector::new(1.0, 0.0), Vector::new(0.0, 1.0));
        shape.normals[..4].copy_from_slice(&[-up, across, up, -across]);
        shape
    }

    pub(super) fn is_edge(&self) -> bool {
        self.len == 2
    }

    pub(super) fn corners(&self) -> &[Vector] {
        &self.corners[..self.len]
    }

    pub(super) fn normals(&self) -> &[Vector] {
        &self.normals[..self.len]
    }

    pub(super) fn after(&self, index: usize) -> usize {
        if index + 1 < self.len { index + 1 } else { 0 }
    }

    pub(super) fn before(&self, index: usize) -> usize {
        index.checked_sub(1).unwrap_or(self.len - 1)
    }

    pub(super) fn side(&self, index: usize) -> [Vector; 2] {
        [self.corners[index], self.corners[self.after(index)]]
    }

    /// In the world's coordinates.
    pub(super) fn placed(&self, frame: &Frame) -> Self {
        let mut placed = Self { centroid: frame.place(self.centroid), ..*self };
        for (corner, normal) in placed.corners.iter_mut().zip(&mut placed.normals).take(self.len) {
            (*corner, *normal) = (frame.place(*corner), frame.rotation.apply(*normal));
        }
        placed
    }

    /// Summed over triangles that meet at the mean of the corners.
    pub(super) fn mass(&self, density: f32) -> Mass {
        let sum = self.corners().iter().fold(Vector::ZERO, |sum, corner| sum + *corner);
        let middle = 1.0 / self.len as f32 * sum;
        let (mut area, mut offset, mut spread) = (0.0, Vector::ZERO, 0.0);
        for index in 0..self.len {
            let [a, b] = self.side(index).map(|corner| corner - middle);
            let (triangle, squares) = (0.5 * a.cross(b), |a: f32, b: f32| a * a + b * a + b * b);
            area += triangle;
            offset += triangle * (1.0 / 3.0) * (a + b);
            spread += 0.5 / 3.0 * triangle * (squares(a.x, b.x) + squares(a.y, b.y));
        }
        let (mass, offset) = (density * area, 1.0 / area * offset);
        let centre = offset + middle;
        let about_origin = density * spread + mass * (centre.dot(centre) - offset.dot(offset));
        // Box2D averages over a body's shapes even if there is only one, which rounds.
        let centre = 1.0 / mass * (mass * centre);
        Mass { linear: 1.0 / mass, angular: 1.0 / (about_origin - mass * centre.dot(centre)), centre }
    }

    #[inline(never)]
    pub(super) fn bounds(&self, frame: &Frame) -> Bounds {
        let around = |corner: &Vector| Bounds::at(frame.place(*corner));
        self.corners().iter().map(around).reduce(Bounds::joined).unwrap_or_default().padded(SKIN)
    }

    /// The share of `reach` at which a ray meets it. A ray from inside a polygon does not.
    pub(super) fn hit(&self, start: Vector, reach: Vector) -> Option<f32> {
        let approach = |index: usize| {
            (self.normals[index].dot(self.corners[index] - start), self.normals[index].dot(reach))
        };
        if self.is_edge() {
            let ((distance, speed), [from, to]) = (approach(0), self.side(0));
            let (share, along) = (distance / speed, to - from);
            let place = (start + share * reach - from).dot(along) / along.dot(along);
            return ((0.0..=1.0).contains(&share) && (0.0..=1.0).contains(&place)).then_some(share);
        }
        let (mut entry, mut exit) = (None, 1.0);
        for (distance, speed) in (0..self.len).map(approach) {
            if speed < 0.0 && distance < entry.unwrap_or(0.0) * speed {
                entry = Some(distance / speed);
            } else if speed > 0.0 && distance < exit * speed {
                exit = distance / speed;
            }
            if exit < entry.unwrap_or(0.0) || (speed == 0.0 && distance < 0.0) {
                return None;
            }
        }
        entry
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Bounds {
    low: Vector,
    high: Vector,
}

impl Bounds {
    pub fn at(point: Vector) -> Self {
        Self { low: point, high: point }
    }

    pub fn joined(self, other: Self) -> Self {
        Self {
            low: Vector::new(lesser(self.low.x, other.low.x), lesser(self.low.y, other.low.y)),
            high: Vector::new(greater(self.high.x, other.high.x), greater(self.high.y, other.high.y)),
        }
    }

    pub fn padded(self, margin: f32) -> Self {
        let margin = Vector::new(margin, margin);
        Self { low: self.low - margin, high: self.high + margin }
    }

    pub fn stretched(self, by: Vector) -> Self {
        self.joined(Self { low: self.low + by, high: self.high + by })
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.low.x <= other.high.x
            && other.low.x <= self.high.x
            && self.low.y <= other.high.y
            && other.low.y <= self.high.y
    }
}
