//! Correctly rounded sines, by Ziv's strategy: an estimate to about 64 bits settles all but one in a thousand.
//!
//! With a the nearest angle of a table, sin(a + r) = sin a + r cos a + r² (…). The leading parts of sin a, cos a and r
//! are multiples of 2⁻²⁶, so their share of that is exact without a fused multiplication, which browsers may lack.

use std::f64::consts::FRAC_2_PI;

use super::{QUARTER_TURN, ROUNDER, Wide, settled};

/// The table's angles in a quarter turn.
const STEPS: usize = 64;
/// Adding this and taking it away rounds to a multiple of 2⁻²⁶.
const COARSENER: f64 = ROUNDER / (1 << 26) as f64;
/// Up to here, the reduction of an angle is off by less than 2⁻⁷⁶.
const LARGEST_ANGLE: f64 = 1_000.0;
/// The estimate is within 2⁻⁴⁹ of its curved part, for a dozen roundings, and 2⁻⁷³ besides.
const ERROR: [f64; 2] = [1.0 / (1u64 << 49) as f64, 1.0 / (1u128 << 73) as f64];

/// A number to 106 bits, as a sum.
type Pair = [f64; 2];

const fn sum([a, a_low]: Pair, [b, b_low]: Pair) -> Pair {
    let rough = a + b;
    let part_of_b = rough - a;
    let low = (a - (rough - part_of_b)) + (b - part_of_b) + a_low + b_low;
    [rough + low, low - (rough + low - rough)]
}

const fn product([a, a_low]: Pair, [b, b_low]: Pair) -> Pair {
    sum([a * b, a.mul_add(b, -(a * b))], [a * b_low + a_low * b, 0.0])
}

/// The sine of each step of a whole turn, as a multiple of 2⁻²⁶ and the rest.
static SINES: [Pair; 4 * STEPS] = {
    const SINE_OF_STEP: Pair = [0.024_541_228_522_912_288, -9.186_849_012_577_878e-20];
    const COSINE_OF_STEP: Pair = [0.999_698_818_696_204_2, -2.985_148_640_379_975e-17];
    let (mut table, mut step) = ([[0.0; 2]; 4 * STEPS], 0);
    let (mut sine, mut cosine) = ([0.0; 2], [1.0, 0.0]);
    while step < table.len() {
        let head = sine[0] + COARSENER - COARSENER;
        table[step] = [head, sine[0] - head + sine[1]];
        (sine, cosine) = (
            sum(product(sine, COSINE_OF_STEP), product(cosine, SINE_OF_STEP)),
            sum(product(cosine, COSINE_OF_STEP), product([-sine[0], -sine[1]], SINE_OF_STEP)),
        );
        step += 1;
    }
    table
};

/// `shifted` has each lane's step in its lowest bits.
#[inline(always)]
fn looked_up(shifted: Wide, quarters: usize) -> [Wide; 2] {
    let of = |lane: usize| {
        SINES[(shifted.as_array()[lane].to_bits() as usize).wrapping_add(quarters * STEPS) % SINES.len()]
    };
    let [a, b, c, d, e, f, g, h] = [of(0), of(1), of(2), of(3), of(4), of(5), of(6), of(7)];
    [
        [a[0], b[0], c[0], d[0], e[0], f[0], g[0], h[0]].into(),
        [a[1], b[1], c[1], d[1], e[1], f[1], g[1], h[1]].into(),
    ]
}

/// The sine of the angle plus so many quarter turns.
#[inline(never)]
pub fn advanced_by(angle: Wide, quarters: usize, scalar: fn(f64) -> f64) -> Wide {
    let shifted = angle * (FRAC_2_PI * STEPS as f64) + ROUNDER;
    let [sine_head, sine_tail] = looked_up(shifted, quarters);
    let [cosine_head, cosine_tail] = looked_up(shifted, quarters + 1);
    let (sine, cosine) = (sine_head + sine_tail, cosine_head + cosine_tail);

    let steps = shifted - ROUNDER;
    let rough = angle - steps * (QUARTER_TURN[0] / STEPS as f64);
    let head = rough + COARSENER - COARSENER;
    let tail = rough - head - steps * (QUARTER_TURN[1] / STEPS as f64);
    let rest = head + tail;
    let square = rest * rest;

    let even = (square * (-1.0 / 720.0) + 1.0 / 24.0) * square - 0.5;
    let odd = (square * (-1.0 / 5040.0) + 1.0 / 120.0) * square - 1.0 / 6.0;
    let curved = square * (sine * even + cosine * rest * odd);
    let (exact, small) =
        (sine_head + cosine_head * head, sine_tail + cosine_tail * head + cosine * tail + curved);
    let error = curved.abs() * ERROR[0] + ERROR[1];
    let (low, high) = (exact + (small - error), exact + (small + error));
    settled(low, low.simd_eq(high) & angle.abs().simd_lt(LARGEST_ANGLE), angle, scalar)
}
