//! The scalar over which dynamics are written: `f64` computes them, [`crate::wgsl::Traced`] prints them.

use std::f64::consts::{PI, TAU};
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

pub trait Arithmetic<Rhs>:
    Sized + Add<Rhs, Output = Self> + Sub<Rhs, Output = Self> + Mul<Rhs, Output = Self> + Div<Rhs, Output = Self>
{
}

impl<T, Rhs> Arithmetic<Rhs> for T where
    T: Add<Rhs, Output = T> + Sub<Rhs, Output = T> + Mul<Rhs, Output = T> + Div<Rhs, Output = T>
{
}

pub trait Real: Copy + From<f64> + Neg<Output = Self> + Arithmetic<Self> + Arithmetic<f64> {
    type Bool: Copy + BitAnd<Output = Self::Bool> + BitOr<Output = Self::Bool>;

    fn sine(self) -> Self;
    fn cosine(self) -> Self;
    fn hyperbolic_tangent(self) -> Self;
    fn root(self) -> Self;
    /// The natural one.
    fn logarithm(self) -> Self;
    fn rounded_down(self) -> Self;
    /// Rounded to single precision, where the original environment does so.
    fn single(self) -> Self;
    fn above(self, other: Self) -> Self::Bool;
    fn at_least(self, other: Self) -> Self::Bool;
    fn select(condition: Self::Bool, if_true: Self, if_false: Self) -> Self;

    /// A number that a shader reads from a buffer, so that changing it compiles nothing.
    fn datum(value: f64) -> Self {
        value.into()
    }

    /// Correctly rounded where the type can be, as the C library behind NumPy nearly always is. Slower.
    fn exact_sine(self) -> Self {
        self.sine()
    }

    fn exact_cosine(self) -> Self {
        self.cosine()
    }

    fn never() -> Self::Bool {
        Self::from(0.0).above(Self::from(1.0))
    }

    fn squared(self) -> Self {
        self * self
    }

    fn magnitude(self) -> Self {
        Self::select(self.above(0.0.into()), self, -self)
    }

    fn limited(self, low: Self, high: Self) -> Self {
        Self::select(low.above(self), low, Self::select(self.above(high), high, self))
    }

    fn outside(self, limit: Self) -> Self::Bool {
        self.above(limit) | (-limit).above(self)
    }

    /// The same angle within ±π.
    fn wrapped(self) -> Self {
        self - ((self + PI) / TAU).rounded_down() * TAU
    }
}

// libm rather than the platform's functions, so that the page and the command line agree to the bit.
impl Real for f64 {
    type Bool = bool;

    #[inline]
    fn sine(self) -> Self {
        libm::sin(self)
    }

    #[inline]
    fn cosine(self) -> Self {
        libm::cos(self)
    }

    fn hyperbolic_tangent(self) -> Self {
        libm::tanh(self)
    }

    #[inline]
    fn root(self) -> Self {
        self.sqrt()
    }

    fn logarithm(self) -> Self {
        libm::log(self)
    }

    fn exact_sine(self) -> Self {
        pxfm::f_sin(self)
    }

    fn exact_cosine(self) -> Self {
        pxfm::f_cos(self)
    }

    #[inline]
    fn rounded_down(self) -> Self {
        self.floor()
    }

    #[inline]
    fn single(self) -> Self {
        f64::from(self as f32)
    }

    #[inline]
    fn above(self, other: Self) -> bool {
        self > other
    }

    #[inline]
    fn at_least(self, other: Self) -> bool {
        self >= other
    }

    #[inline]
    fn select(condition: bool, if_true: Self, if_false: Self) -> Self {
        if condition { if_true } else { if_false }
    }
}
