//! Several episodes as one scalar, so that a step runs in vector instructions. Each element goes through the
//! very operations of `f64`, so a result does not depend on which of the two computed it.

use std::array::from_fn;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Sub};

use crate::real::Real;

pub const WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Wide(pub [f64; WIDTH]);

/// All ones for true.
#[derive(Clone, Copy)]
pub struct Mask(pub [u64; WIDTH]);

impl From<f64> for Wide {
    #[inline(always)]
    fn from(value: f64) -> Self {
        Self([value; WIDTH])
    }
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident),+) => {$(
        impl<Rhs: Into<$type>> $trait<Rhs> for $type {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Rhs) -> Self {
                let other = other.into();
                Self(from_fn(|index| self.0[index].$method(other.0[index])))
            }
        }
    )+};
}

operators!(Wide: Add add, Sub sub, Mul mul, Div div);
operators!(Mask: BitAnd bitand, BitOr bitor);

macro_rules! each {
    ($($method:ident),+) => {$(
        #[inline(always)]
        fn $method(self) -> Self {
            Self(from_fn(|index| self.0[index].$method()))
        }
    )+};
}

impl Neg for Wide {
    type Output = Self;

    each!(neg);
}

impl Real for Wide {
    type Bool = Mask;

    each!(sine, cosine, exact_sine, exact_cosine, hyperbolic_tangent, root, logarithm, rounded_down, single);

    #[inline(always)]
    fn above(self, other: Self) -> Mask {
        Mask(from_fn(|index| if self.0[index] > other.0[index] { u64::MAX } else { 0 }))
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Mask {
        Mask(from_fn(|index| if self.0[index] >= other.0[index] { u64::MAX } else { 0 }))
    }

    #[inline(always)]
    fn select(Mask(mask): Mask, Self(if_true): Self, Self(if_false): Self) -> Self {
        Self(from_fn(|index| {
            f64::from_bits(if_true[index].to_bits() & mask[index] | if_false[index].to_bits() & !mask[index])
        }))
    }
}
