//! Sines with the bits of libm's, which are not always the nearest. So these have its coefficients, and round where
//! it does.

use std::f64::consts::FRAC_2_PI;

use super::{QUARTER_TURN, ROUNDER, Wide, settled};

/// Of x³, x⁵ and so on.
const SINE: [f64; 6] = [
    -0.166_666_666_666_666_32,
    0.008_333_333_333_322_49,
    -1.984_126_982_985_795e-4,
    2.755_731_370_707_006_8e-6,
    -2.505_076_025_340_686_3e-8,
    1.589_690_995_211_55e-10,
];
/// Of x⁴, x⁶ and so on.
const COSINE: [f64; 6] = [
    0.041_666_666_666_666_6,
    -0.001_388_888_888_887_411,
    2.480_158_728_947_673e-5,
    -2.755_731_435_139_066_3e-7,
    2.087_572_321_298_175e-9,
    -1.135_964_755_778_819_5e-11,
];
/// Just short of π/4, around which libm chooses the quadrant in ways of its own.
const SMALL: f64 = 0.785;

pub fn sine(angle: Wide) -> Wide {
    if is_small(angle).all() { small_sine(angle) } else { advanced_by(angle, 0.0, libm::sin) }
}

pub fn cosine(angle: Wide) -> Wide {
    if is_small(angle).all() { small_cosine(angle, Wide::ZERO) } else { advanced_by(angle, 1.0, libm::cos) }
}

#[inline(always)]
fn is_small(angle: Wide) -> Wide {
    angle.abs().simd_lt(SMALL)
}

/// The series from x⁵ on, divided by that power.
#[inline(always)]
fn sine_tail(square: Wide) -> Wide {
    let [_, b, c, d, e, f] = SINE;
    (square * d + c) * square + b + square * (square * square) * (square * f + e)
}

#[inline(always)]
fn small_sine(angle: Wide) -> Wide {
    let square = angle * angle;
    // The sign is for −0.
    (angle + square * angle * (square * sine_tail(square) + SINE[0])).copysign(angle)
}

/// `excess` is what the angle lost in rounding.
#[inline(always)]
fn small_cosine(angle: Wide, excess: Wide) -> Wide {
    let ([a, b, c, d, e, f], square) = (COSINE, angle * angle);
    let (fourth, half) = (square * square, square * 0.5);
    let tail = ((square * c + b) * square + a) * square + fourth * fourth * ((square * f + e) * square + d);
    let start = Wide::ONE - half;
    start + (Wide::ONE - start - half + (square * tail - angle * excess))
}

/// The sine of the angle plus so many quarter turns.
#[inline(never)]
fn advanced_by(angle: Wide, quarters: f64, scalar: fn(f64) -> f64) -> Wide {
    let turned = angle * FRAC_2_PI + ROUNDER - ROUNDER;
    let (rough, correction) = (angle - turned * QUARTER_TURN[0], turned * QUARTER_TURN[1]);
    let rest = rough - correction;
    let excess = rough - rest - correction;

    let square = rest * rest;
    let cube = square * rest;
    let sine = rest - (square * (excess * 0.5 - cube * sine_tail(square)) - excess - cube * SINE[0]);
    let sine = is_small(angle).select(small_sine(angle), sine);

    // From −2 to 2.
    let quadrant = turned + quarters;
    let quadrant = quadrant - (quadrant * 0.25 + ROUNDER - ROUNDER) * 4.0;
    let value = quadrant.abs().simd_eq(1.0).select(small_cosine(rest, excess), sine);
    let value = (quadrant.simd_lt(0.0) | quadrant.simd_gt(1.0)).select(-value, value);
    // After more cancellation than this, libm reduces the angle again. No angle beyond 26,000 passes.
    let is_sure = is_small(rest) & rest.abs().simd_ge(angle.abs() * (1.0 / 32_768.0));
    settled(value, is_sure, angle, scalar)
}
