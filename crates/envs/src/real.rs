//! The scalar over which dynamics are written: `f64` computes them, [`crate::wgsl::Traced`] prints them.

use std::f64::consts::{FRAC_1_PI, PI, TAU};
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
    #[inline(always)]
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

    /// Within 10⁻¹³, by arithmetic alone, so that it runs in vector instructions.
    #[inline(always)]
    fn quick_sine(self) -> Self {
        // Adding and removing this rounds to a whole number. Beyond the limit, neighbouring angles are far apart.
        const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
        const PI_HEAD: f64 = PI as f32 as f64;
        const PI_TAIL: f64 = PI - PI_HEAD + 1.224_646_799_147_353_2e-16;
        let angle = self.limited((-1e15).into(), 1e15.into());
        let half_turns = angle * FRAC_1_PI + ROUNDER - ROUNDER;
        let odd = half_turns - (half_turns * 0.5 + ROUNDER - ROUNDER) * 2.0;
        let rest = angle - half_turns * PI_HEAD - half_turns * PI_TAIL;
        let square = rest.squared();
        let mut series = Self::from(1.0);
        for order in [16.0, 14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
            series = series * (square * (-1.0 / (order * (order + 1.0)))) + 1.0;
        }
        rest * series * (odd.squared() * -2.0 + 1.0)
    }

    #[inline(always)]
    fn never() -> Self::Bool {
        Self::from(0.0).above(Self::from(1.0))
    }

    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    fn magnitude(self) -> Self {
        Self::select(self.above(0.0.into()), self, -self)
    }

    #[inline(always)]
    fn limited(self, low: Self, high: Self) -> Self {
        Self::select(low.above(self), low, Self::select(self.above(high), high, self))
    }

    #[inline(always)]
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

#[cfg(test)]
mod tests {
    use super::Real;

    #[test]
    fn the_quick_sine_is_the_sine() {
        for angle in (-20_000..20_000).map(|step| f64::from(step) * 0.0371) {
            assert!((angle.quick_sine() - angle.sin()).abs() < 1e-13, "{angle}");
        }
        assert_eq!(1e-20.quick_sine(), 1e-20);
    }
}
