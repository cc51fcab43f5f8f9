//! Vectors, rotations and frames.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Add, AddAssign, Mul, Neg, Sub, SubAssign};

use episcope_core::scene::Point;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Vector {
    pub x: f32,
    pub y: f32,
}

impl Vector {
    pub const ZERO: Self = Self::new(0.0, 0.0);

    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    pub const fn rounded([x, y]: Point) -> Self {
        Self::new(x as f32, y as f32)
    }

    pub fn point(self) -> Point {
        [self.x.into(), self.y.into()]
    }

    pub(super) fn dot(self, other: Self) -> f32 {
        self.x * other.x + self.y * other.y
    }

    pub(super) fn cross(self, other: Self) -> f32 {
        self.x * other.y - self.y * other.x
    }

    /// Turned by a right angle, anticlockwise.
    pub(super) fn left(self) -> Self {
        Self::new(-self.y, self.x)
    }

    pub(super) fn right(self) -> Self {
        Self::new(self.y, -self.x)
    }

    pub(super) fn length(self) -> f32 {
        self.dot(self).sqrt()
    }

    pub(super) fn unit(self) -> Self {
        let length = self.length();
        if length < f32::EPSILON { self } else { 1.0 / length * self }
    }
}

impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Neg for Vector {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.x, -self.y)
    }
}

impl Mul<Vector> for f32 {
    type Output = Vector;

    fn mul(self, vector: Vector) -> Vector {
        Vector::new(self * vector.x, self * vector.y)
    }
}

impl AddAssign for Vector {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Vector {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

/// WebAssembly's own minimum and maximum are slow, for the sake of NaN.
pub(super) fn lesser(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

pub(super) fn greater(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

pub(super) fn limited(value: f32, low: f32, high: f32) -> f32 {
    greater(low, lesser(value, high))
}

/// Zero for zero.
pub(super) fn inverse(value: f32) -> f32 {
    if value == 0.0 { 0.0 } else { 1.0 / value }
}

/// Decides the last bit of a sine, and of a hinge's position pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    /// As Box2D does with glibc, so that episodes are those of Gymnasium on Linux.
    Glibc,
    /// A sine is rounded from double precision. CarRacing's results are made so.
    Nearest,
}

impl Rounding {
    pub fn rotation(self, angle: f32) -> Rotation {
        match self {
            Self::Glibc => Rotation::new(angle),
            Self::Nearest => {
                Rotation { sine: libm::sin(angle.into()) as f32, cosine: libm::cos(angle.into()) as f32 }
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Rotation {
    sine: f32,
    cosine: f32,
}

impl Rotation {
    /// By the polynomials of glibc's `sincosf`, which does not always give the nearest number.
    #[inline(never)]
    pub(super) fn new(angle: f32) -> Self {
        const SINE: [f64; 3] =
            [-0.166_666_549_437_010_84, 0.008_332_178_146_138_854, -1.951_729_898_138_572_5e-4];
        const COSINE: [f64; 4] = [
            -0.499_999_997_251_082_24,
            0.041_666_623_324_344_516,
            -0.001_388_676_379_437_604,
            2.439_045_070_356_454_2e-5,
        ];
        let quarters = if angle.abs() < 0.75 { 0.0 } else { (f64::from(angle) / FRAC_PI_2 + 0.5).floor() };
        let x = f64::from(angle) - quarters * FRAC_PI_2;
        let square = x * x;
        let (cube, fourth) = (square * x, square * square);
        let sine = (x + cube * SINE[0] + cube * square * (SINE[1] + square * SINE[2])) as f32;
        let cosine = (1.0
            + square * COSINE[0]
            + fourth * COSINE[1]
            + fourth * square * (COSINE[2] + square * COSINE[3])) as f32;
        match quarters as i32 & 3 {
            0 => Self { sine, cosine },
            1 => Self { sine: cosine, cosine: -sine },
            2 => Self { sine: -sine, cosine: -cosine },
            _ => Self { sine: -cosine, cosine: sine },
        }
    }

    pub fn apply(self, Vector { x, y }: Vector) -> Vector {
        Vector::new(self.cosine * x - self.sine * y, self.sine * x + self.cosine * y)
    }

    pub(super) fn undo(self, Vector { x, y }: Vector) -> Vector {
        Vector::new(self.cosine * x + self.sine * y, self.cosine * y - self.sine * x)
    }
}

/// A shape's own coordinates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frame {
    pub origin: Vector,
    pub rotation: Rotation,
}

impl Frame {
    /// That of the ground.
    pub const FIXED: Self = Self { origin: Vector::ZERO, rotation: Rotation { sine: 0.0, cosine: 1.0 } };

    /// From its own coordinates to the world's.
    pub fn place(&self, point: Vector) -> Vector {
        self.rotation.apply(point) + self.origin
    }

    /// From the world's coordinates to its own.
    pub fn locate(&self, point: Vector) -> Vector {
        self.rotation.undo(point - self.origin)
    }
}
