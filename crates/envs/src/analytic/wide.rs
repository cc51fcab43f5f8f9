//! Several episodes as one scalar, so that a step runs in vector instructions. Each element gets the very bits
//! that `f64` would, so a result does not depend on which of the two computed it.

mod exact_sine;
mod usual_sine;

use crate::real::Real;

pub const WIDTH: usize = 8;

/// As a truth value, an element has all of its bits set, or none.
pub type Wide = wide::f64x8;

/// Adding this and taking it away rounds to a whole number, which the sum has in its lowest bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// π/2 in two parts. The first has 33 bits, so its products with whole numbers of up to 20 are exact.
const QUARTER_TURN: [f64; 2] = [1.570_796_326_734_125_6, 6.077_100_506_506_192e-11];

/// Where a vector's shortcut is not sure of its result, the scalar function decides.
#[inline(always)]
fn settled(results: Wide, is_sure: Wide, angles: Wide, scalar: fn(f64) -> f64) -> Wide {
    #[cold]
    fn mend(results: Wide, is_sure: Wide, angles: Wide, scalar: fn(f64) -> f64) -> Wide {
        let (mut results, flags) = (results.to_array(), is_sure.to_bitmask());
        for lane in (0..WIDTH).filter(|lane| flags >> lane & 1 == 0) {
            results[lane] = scalar(angles.as_array()[lane]);
        }
        results.into()
    }
    if is_sure.all() { results } else { mend(results, is_sure, angles, scalar) }
}

macro_rules! each {
    ($($method:ident),+) => {$(
        #[inline(always)]
        fn $method(self) -> Self {
            self.to_array().map(Real::$method).into()
        }
    )+};
}

impl Real for Wide {
    type Bool = Self;

    each!(hyperbolic_tangent, logarithm, single);

    fn sine(self) -> Self {
        usual_sine::sine(self)
    }

    fn cosine(self) -> Self {
        usual_sine::cosine(self)
    }

    fn exact_sine(self) -> Self {
        exact_sine::advanced_by(self, 0, f64::exact_sine)
    }

    fn exact_cosine(self) -> Self {
        exact_sine::advanced_by(self, 1, f64::exact_cosine)
    }

    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn rounded_down(self) -> Self {
        self.floor()
    }

    #[inline(always)]
    fn above(self, other: Self) -> Self {
        self.simd_gt(other)
    }

    #[inline(always)]
    fn at_least(self, other: Self) -> Self {
        self.simd_ge(other)
    }

    #[inline(always)]
    fn select(condition: Self, if_true: Self, if_false: Self) -> Self {
        condition.select(if_true, if_false)
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;
    use std::f64::consts::FRAC_PI_4;

    use super::*;
    use crate::rng::NumpyRng;

    /// Of every size, and close to each multiple of π/4 and of the table's step.
    fn angle(rng: &mut NumpyRng, kind: usize) -> f64 {
        let tiny = rng.uniform(-1.0, 1.0) * libm::exp2(rng.uniform(-60.0, 0.0));
        match kind {
            0 => rng.uniform(-0.3, 0.3),
            1 | 2 => rng.uniform(-20.0, 20.0),
            3 => tiny,
            4 => 1.0 / tiny,
            5 => f64::from(rng.integer(-40, 40)) * FRAC_PI_4 + tiny,
            6 => f64::from(rng.integer(-4000, 4000)) * FRAC_PI_4 / 64.0 + tiny,
            _ => [0.0, -0.0, f64::INFINITY, f64::MAX, 5e-324, 0.785, 1e5][rng.integer(0, 7) as usize],
        }
    }

    #[test]
    fn sines_in_vectors_have_the_bits_of_libm_and_pxfm() {
        let mut rng = NumpyRng::new(0);
        for round in 0..200_000 {
            let angles: [f64; WIDTH] = from_fn(|lane| angle(&mut rng, (round + lane * (round / 8 % 2)) % 8));
            let wide = Wide::from(angles);
            let ours = [wide.sine(), wide.cosine(), wide.exact_sine(), wide.exact_cosine()];
            for (ours, theirs) in ours.iter().zip([libm::sin, libm::cos, pxfm::f_sin, pxfm::f_cos]) {
                for (ours, angle) in ours.as_array().iter().zip(angles) {
                    let theirs: f64 = theirs(angle);
                    assert!(
                        ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()),
                        "{angle:e}"
                    );
                }
            }
        }
    }
}
