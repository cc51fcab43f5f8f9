//! Dense layers. Each sum takes its inputs in order, whatever the width of the vectors.

use fearless_simd::prelude::*;

use crate::aligned::Aligned;
use crate::arithmetic::{Operations, columns};
use crate::network::Linear;

/// Outputs that are summed at once. With two vectors of episodes they fill eight registers, which is just
/// enough to keep two multipliers busy; larger blocks spill in the browser.
pub(crate) const BLOCK: usize = 4;

/// Below this many weights, looking for zeros costs more than it saves.
const FEWEST_WEIGHTS_TO_SKIP: usize = 1024;

#[derive(Default)]
pub(crate) struct Packed {
    /// The biases and then the weights by input, a block of outputs at a time.
    pub blocks: Vec<[f32; BLOCK]>,
    skips_zeros: bool,
}

impl Packed {
    pub fn new(layer: &Linear, follows_relu: bool) -> Self {
        let inputs = layer.weights.len() / layer.bias.len();
        let at = |values: &[f32], index: usize| values.get(index).copied().unwrap_or(0.0);
        let mut blocks = Vec::new();
        for first in (0..layer.bias.len()).step_by(BLOCK) {
            blocks.push(std::array::from_fn(|row| at(&layer.bias, first + row)));
            for input in 0..inputs {
                blocks.push(std::array::from_fn(|row| at(&layer.weights, (first + row) * inputs + input)));
            }
        }
        // Zero times a broken weight must still give NaN.
        let skips_zeros = follows_relu
            && layer.weights.len() >= FEWEST_WEIGHTS_TO_SKIP
            && layer.weights.iter().all(|weight| weight.is_finite());
        Self { blocks, skips_zeros }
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
    let (mut blocks, mut result) = (&packed.blocks[..], result);
    // With 32 registers, there is room for two blocks.
    if S::f32s::LEN == 16 || cfg!(target_arch = "aarch64") {
        while let Some(pair) = blocks.split_off(..2 * (inputs + 1)) {
            let (first, second) = pair.split_at(inputs + 1);
            let (own, rest) = result.split_at_mut(2 * BLOCK * columns);
            sum_blocks::<S, M, 2>(simd, [first, second], terms, own);
            result = rest;
        }
    }
    for (block, result) in blocks.chunks_exact(inputs + 1).zip(result.chunks_exact_mut(BLOCK * columns)) {
        sum_blocks::<S, M, 1>(simd, [block], terms, result);
    }
}

#[derive(Clone, Copy)]
enum Terms<'a> {
    All(&'a [f32]),
    /// The place of each row's weights in a block.
    Some(&'a [usize], &'a [f32]),
}

#[inline(always)]
fn sum_blocks<S: Simd, M: Operations<S>, const COUNT: usize>(
    simd: S,
    blocks: [&[[f32; BLOCK]]; COUNT],
    terms: Terms,
    result: &mut [f32],
) {
    let (lanes, columns) = (S::f32s::LEN, columns(simd));
    let mut sums = [[[S::f32s::splat(simd, 0.0); 2]; BLOCK]; COUNT];
    for (sums, block) in sums.iter_mut().zip(blocks) {
        for (sum, bias) in sums.iter_mut().zip(block[0]) {
            *sum = [S::f32s::splat(simd, bias); 2];
        }
    }
    match terms {
        Terms::Some(indices, rows) => {
            for (&index, row) in indices.iter().zip(rows.chunks_exact(columns)) {
                for (sums, block) in sums.iter_mut().zip(blocks) {
                    accumulate::<S, M>(simd, sums, &block[index], row);
                }
            }
        }
        Terms::All(rows) => {
            let weights = blocks[0][1..].iter().zip(&blocks[COUNT - 1][1..]);
            for ((first, last), row) in weights.zip(rows.chunks_exact(columns)) {
                for (sums, weights) in sums.iter_mut().zip([first, last]) {
                    accumulate::<S, M>(simd, sums, weights, row);
                }
            }
        }
    }
    for (sum, row) in
        sums.as_flattened().iter().zip(result[..COUNT * BLOCK * columns].chunks_exact_mut(columns))
    {
        sum[0].store_slice(&mut row[..lanes]);
        sum[1].store_slice(&mut row[lanes..]);
    }
}

/// Adds one input's terms to a block's sums.
#[inline(always)]
pub(crate) fn accumulate<S: Simd, M: Operations<S>>(
    simd: S,
    sums: &mut [[S::f32s; 2]; BLOCK],
    weights: &[f32; BLOCK],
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
