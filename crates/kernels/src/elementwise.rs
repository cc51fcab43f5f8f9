//! The operations that treat each episode's values one by one.

use std::hint::black_box;

use fearless_simd::prelude::*;

use crate::arithmetic::Operations;
use crate::network::{Binary, Reduce, Unary};

/// tanh(x) ≈ x P(x²) / Q(x²) within 4e-7, lowest power first. The shader uses the same fit.
pub const TANH_NUMERATOR: [f32; 5] = [1.0, 0.134_095_56, 3.529_525e-3, 2.117_153e-5, 1.414_662_3e-8];
pub const TANH_DENOMINATOR: [f32; 5] = [1.0, 0.467_428_8, 0.026_005_937, 3.341_279_5e-4, 8.097_713_4e-7];
pub const TANH_RANGE: f32 = 8.6;

/// Below this, the fit needs no clamping in either arithmetic.
const MODERATE: f32 = 7.0;

pub(crate) struct Tanh<S: Simd> {
    numerator: [S::f32s; 4],
    denominator: [S::f32s; 4],
    range: [S::f32s; 2],
    unit: [S::f32s; 2],
}

impl<S: Simd> Tanh<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        macro_rules! vectors {
            ($($value:expr),+) => { [$(S::f32s::splat(simd, $value)),+] };
        }
        let (p, q) = (TANH_NUMERATOR, TANH_DENOMINATOR);
        // Hidden from the compiler, since browsers build a constant vector anew at each use.
        black_box(Self {
            numerator: vectors![p[4], p[3], p[2], p[1]],
            denominator: vectors![q[4], q[3], q[2], q[1]],
            range: vectors![-TANH_RANGE, TANH_RANGE],
            unit: vectors![-1.0, 1.0],
        })
    }

    #[inline(always)]
    pub fn of<M: Operations<S>>(&self, x: S::f32s) -> S::f32s {
        let x = M::at_most(M::at_least(x, self.range[0]), self.range[1]);
        M::at_most(M::at_least(self.fit::<M>(x, x * x), self.unit[0]), self.unit[1])
    }

    #[inline(always)]
    fn fit<M: Operations<S>>(&self, x: S::f32s, z: S::f32s) -> S::f32s {
        x * series::<S, M>(z, &self.numerator, self.unit[1])
            / series::<S, M>(z, &self.denominator, self.unit[1])
    }

    /// Clamping is a quarter of the work, and few layers need it. So it is left out until one `saturates`.
    #[inline(always)]
    pub fn of_each<M: Operations<S>>(
        &self,
        simd: S,
        saturates: &mut bool,
        input: &[f32],
        result: &mut [f32],
    ) {
        let lanes = S::f32s::LEN;
        if !*saturates {
            let mut largest = S::f32s::splat(simd, 0.0);
            for (from, to) in input.chunks_exact(2 * lanes).zip(result.chunks_exact_mut(2 * lanes)) {
                let (a, b) =
                    (S::f32s::from_slice(simd, &from[..lanes]), S::f32s::from_slice(simd, &from[lanes..]));
                let (a_squared, b_squared) = (a * a, b * b);
                largest = M::at_least(M::at_least(largest, a_squared), b_squared);
                self.fit::<M>(a, a_squared).store_slice(&mut to[..lanes]);
                self.fit::<M>(b, b_squared).store_slice(&mut to[lanes..]);
            }
            *saturates = !largest.simd_lt(S::f32s::splat(simd, MODERATE * MODERATE)).all_true();
        }
        if *saturates {
            for (from, to) in input.chunks_exact(lanes).zip(result.chunks_exact_mut(lanes)) {
                self.of::<M>(S::f32s::from_slice(simd, from)).store_slice(to);
            }
        }
    }
}

#[inline(always)]
fn series<S: Simd, M: Operations<S>>(z: S::f32s, [a, b, c, d]: &[S::f32s; 4], last: S::f32s) -> S::f32s {
    M::mul_add(M::mul_add(M::mul_add(M::mul_add(z, *a, *b), z, *c), z, *d), z, last)
}

#[inline(always)]
pub(crate) fn unary<S: Simd, M: Operations<S>>(
    simd: S,
    tanh: &Tanh<S>,
    op: Unary,
    input: &[f32],
    result: &mut [f32],
) {
    // A macro, because a closure would not be compiled with the vector features of its caller.
    macro_rules! each_vector {
        ($x:ident => $value:expr) => {
            for (from, to) in input.chunks_exact(S::f32s::LEN).zip(result.chunks_exact_mut(S::f32s::LEN)) {
                let $x = S::f32s::from_slice(simd, from);
                $value.store_slice(to);
            }
        };
    }
    let (zero, half) = (S::f32s::splat(simd, 0.0), black_box(S::f32s::splat(simd, 0.5)));
    match op {
        Unary::Tanh => each_vector!(x => tanh.of::<M>(x)),
        Unary::RecentredTanh => each_vector!(x => tanh.of::<M>(x) * 2.0 - x),
        Unary::Sigmoid => each_vector!(x => tanh.of::<M>(x * half) * half + half),
        Unary::Relu => each_vector!(x => M::at_least(x, zero)),
        Unary::Sqrt => each_vector!(x => x.sqrt()),
        Unary::Abs => each_vector!(x => x.abs()),
        Unary::Exp => each_scalar(input, result, libm::expf),
        Unary::Log => each_scalar(input, result, libm::logf),
        Unary::Erf => each_scalar(input, result, libm::erff),
        Unary::Softplus => {
            each_scalar(input, result, |x| if x > 20.0 { x } else { libm::log1pf(libm::expf(x)) })
        }
    }
}

fn each_scalar(input: &[f32], result: &mut [f32], function: fn(f32) -> f32) {
    result.iter_mut().zip(input).for_each(|(to, from)| *to = function(*from));
}

#[inline(always)]
pub(crate) fn binary<S: Simd>(simd: S, op: Binary, left: &[f32], right: &[f32], result: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    // An operand of width 1 is repeated: its place wraps around after its one row.
    let wrap = |operand: &[f32]| if operand.len() < result.len() { 2 * lanes - 1 } else { usize::MAX };
    let (left_wrap, right_wrap) = (wrap(left), wrap(right));
    for (index, to) in result.chunks_exact_mut(lanes).enumerate() {
        let a = S::f32s::from_slice(simd, &left[(index * lanes) & left_wrap..][..lanes]);
        let b = S::f32s::from_slice(simd, &right[(index * lanes) & right_wrap..][..lanes]);
        let value = match op {
            Binary::Add => a + b,
            Binary::Sub => a - b,
            Binary::Mul => a * b,
            Binary::Div => a / b,
            Binary::Min => b.simd_eq(b).select(b.simd_lt(a).select(b, a), b),
            Binary::Max => b.simd_eq(b).select(a.simd_lt(b).select(b, a), b),
            Binary::Greater => b.simd_lt(a).select(one, zero),
        };
        value.store_slice(to);
    }
}

pub(crate) fn select(operands: [&[f32]; 3], result: &mut [f32]) {
    let [conditions, if_true, if_false] = operands.map(|values| values.iter().cycle());
    for (to, (condition, (a, b))) in result.iter_mut().zip(conditions.zip(if_true.zip(if_false))) {
        *to = if *condition != 0.0 { *a } else { *b };
    }
}

pub(crate) fn reduce(op: Reduce, input: &[f32], result: &mut [f32]) {
    let columns = result.len();
    for (column, to) in result.iter_mut().enumerate() {
        let values = input[column..].iter().step_by(columns).copied();
        *to = match op {
            Reduce::Sum => values.sum(),
            _ if values.clone().any(f32::is_nan) => f32::NAN,
            Reduce::Max => values.fold(f32::NEG_INFINITY, f32::max),
            Reduce::ArgMax => argmax(values) as f32,
        };
    }
}

/// The first index of the maximum.
#[inline]
pub fn argmax(values: impl Iterator<Item = f32>) -> usize {
    let larger = |best: (usize, f32), next: (usize, f32)| if next.1 > best.1 { next } else { best };
    values.enumerate().reduce(larger).map_or(0, |(index, _)| index)
}
