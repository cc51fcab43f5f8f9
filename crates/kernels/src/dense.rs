//! Dense layers. Each sum takes its inputs in order, whatever the width of the vectors.

use std::ops::Range;

use episcope_core::policy::Arithmetic;
use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use crate::aligned::Aligned;
use crate::arithmetic::{Operations, columns};
use crate::network::Linear;

/// The fewest outputs that are summed at once.
pub(crate) const BLOCK: usize = 4;
const SIZE_WITH_32_REGISTERS: usize = 8;
/// Ten sums keep two multipliers busy if each takes five cycles. More spill in Firefox, and so do these in plain arithmetic.
const FUSED_SIZE: usize = 5;

/// Below this many weights, looking for zeros costs more than it saves.
const FEWEST_WEIGHTS_TO_SKIP: usize = 1024;

/// The outputs in a wide block, each of which takes two registers.
#[inline(always)]
fn wide_size<S: Simd>(_: S, arithmetic: Arithmetic) -> Option<usize> {
    if S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") {
        Some(SIZE_WITH_32_REGISTERS)
    } else {
        (arithmetic == Arithmetic::Fused).then_some(FUSED_SIZE)
    }
}

/// The biases and then the weights by input, for `size` of these outputs at a time. The last block is filled with zeros.
fn pack(layer: &Linear, outputs: Range<usize>, size: usize) -> Vec<f32> {
    let inputs = layer.weights.len() / layer.bias.len();
    let at = |values: &[f32], index: usize| values.get(index).copied().unwrap_or(0.0);
    let mut packed = Vec::new();
    for block in outputs.step_by(size).map(|first| first..first + size) {
        packed.extend(block.clone().map(|output| at(&layer.bias, output)));
        for input in 0..inputs {
            packed.extend(block.clone().map(|output| at(&layer.weights, output * inputs + input)));
        }
    }
    packed
}

#[derive(Default)]
pub(crate) struct Packed {
    wide: Vec<f32>,
    /// The remaining outputs, in blocks of [`BLOCK`].
    pub narrow: Vec<f32>,
    skips_zeros: bool,
}

impl Packed {
    pub fn new(layer: &Linear, arithmetic: Arithmetic, follows_relu: bool) -> Self {
        let size = dispatch!(Level::new(), simd => wide_size(simd, arithmetic));
        let outputs = layer.bias.len();
        let in_wide_blocks = size.map_or(0, |size| outputs / size * size);
        // Zero times a broken weight must still give NaN.
        let skips_zeros = follows_relu
            && layer.weights.len() >= FEWEST_WEIGHTS_TO_SKIP
            && layer.weights.iter().all(|weight| weight.is_finite());
        Self {
            wide: size.map_or(Vec::new(), |size| pack(layer, 0..in_wide_blocks, size)),
            narrow: pack(layer, in_wide_blocks..outputs, BLOCK),
            skips_zeros,
        }
    }

    pub fn narrow(layer: &Linear) -> Self {
        Self { narrow: pack(layer, 0..layer.bias.len(), BLOCK), ..Self::default() }
    }
}

/// The inputs that are not zero in every episode of a tile. Most of a trained ReLU layer's units are off at
/// any one time, and leaving out their terms changes no sum.
#[derive(Default)]
pub(crate) struct Live {
    indices: Vec<usize>,
    rows: Aligned,
}

impl Live {
    #[inline(always)]
    fn find<S: Simd>(&mut self, simd: S, input: &[f32]) -> usize {
        let (lanes, zero) = (S::f32s::LEN, S::f32s::splat(simd, 0.0));
        self.indices.resize(self.indices.len().max(input.len() / (2 * lanes)), 0);
        self.rows.make_room(input.len());
        let (rows, mut count) = (&mut self.rows[..], 0);
        for (index, row) in input.chunks_exact(2 * lanes).enumerate() {
            // None is negative, so their sum is zero only if all are.
            let sum = S::f32s::from_slice(simd, &row[..lanes]) + S::f32s::from_slice(simd, &row[lanes..]);
            self.indices[count] = index + 1;
            rows[count * 2 * lanes..][..2 * lanes].copy_from_slice(row);
            count += usize::from(!sum.simd_eq(zero).all_true());
        }
        count
    }
}

#[inline(always)]
pub(crate) fn dense<S: Simd, M: Operations<S>>(
    simd: S,
    packed: &Packed,
    live: &mut Live,
    input: &[f32],
    result: &mut [f32],
) {
    let columns = columns(simd);
    let inputs = input.len() / columns;
    let count = if packed.skips_zeros { live.find(simd, input) } else { inputs };
    // Looking up a weight costs about an eighth of using it.
    let terms = if 8 * count < 7 * inputs {
        Terms::Some(&live.indices[..count], &live.rows)
    } else {
        Terms::All(input)
    };
    let (wide, narrow) = result.split_at_mut(packed.wide.len() / (inputs + 1) * columns);
    match wide_size(simd, M::ARITHMETIC) {
        Some(FUSED_SIZE) => sum_blocks::<S, M, FUSED_SIZE>(simd, &packed.wide, inputs, terms, wide),
        Some(_) => sum_blocks::<S, M, SIZE_WITH_32_REGISTERS>(simd, &packed.wide, inputs, terms, wide),
        None => {}
    }
    sum_blocks::<S, M, BLOCK>(simd, &packed.narrow, inputs, terms, narrow);
}

#[derive(Clone, Copy)]
enum Terms<'a> {
    All(&'a [f32]),
    /// The place of each row's weights in a block.
    Some(&'a [usize], &'a [f32]),
}

#[inline(always)]
fn sum_blocks<S: Simd, M: Operations<S>, const SIZE: usize>(
    simd: S,
    packed: &[f32],
    inputs: usize,
    terms: Terms,
    result: &mut [f32],
) {
    let (lanes, columns) = (S::f32s::LEN, columns(simd));
    let blocks = packed.as_chunks::<SIZE>().0.chunks_exact(inputs + 1);
    for (block, result) in blocks.zip(result.chunks_exact_mut(SIZE * columns)) {
        let mut sums = [[S::f32s::splat(simd, 0.0); 2]; SIZE];
        for (sum, bias) in sums.iter_mut().zip(block[0]) {
            *sum = [S::f32s::splat(simd, bias); 2];
        }
        match terms {
            Terms::Some(indices, rows) => {
                for (&index, row) in indices.iter().zip(rows.chunks_exact(columns)) {
                    accumulate::<S, M, SIZE>(simd, &mut sums, &block[index], row);
                }
            }
            Terms::All(rows) => {
                for (weights, row) in block[1..].iter().zip(rows.chunks_exact(columns)) {
                    accumulate::<S, M, SIZE>(simd, &mut sums, weights, row);
                }
            }
        }
        for (sum, row) in sums.iter().zip(result.chunks_exact_mut(columns)) {
            sum[0].store_slice(&mut row[..lanes]);
            sum[1].store_slice(&mut row[lanes..]);
        }
    }
}

/// Adds one input's terms to a block's sums.
#[inline(always)]
pub(crate) fn accumulate<S: Simd, M: Operations<S>, const SIZE: usize>(
    simd: S,
    sums: &mut [[S::f32s; 2]; SIZE],
    weights: &[f32; SIZE],
    row: &[f32],
) {
    let row = halves(simd, row);
    for (index, sum) in sums.iter_mut().enumerate() {
        add_term::<S, M>(sum, row, M::spread(simd, weights, index));
    }
}

#[inline(always)]
pub(crate) fn halves<S: Simd>(simd: S, row: &[f32]) -> [S::f32s; 2] {
    [S::f32s::from_slice(simd, &row[..S::f32s::LEN]), S::f32s::from_slice(simd, &row[S::f32s::LEN..])]
}

#[inline(always)]
pub(crate) fn add_term<S: Simd, M: Operations<S>>(
    sum: &mut [S::f32s; 2],
    row: [S::f32s; 2],
    factor: S::f32s,
) {
    *sum = [M::mul_add(row[0], factor, sum[0]), M::mul_add(row[1], factor, sum[1])];
}
