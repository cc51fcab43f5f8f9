//! Solves an implicit layer for a tile of episodes. A lane that has finished is held still, so that its result
//! does not depend on its neighbours.

use fearless_simd::prelude::*;

use crate::arithmetic::{MOST_COLUMNS, Operations};
use crate::dense::{BLOCK, accumulate};
use crate::elementwise::Tanh;
use crate::network::{Implicit, Recentred};

pub(crate) struct Problem<'a> {
    pub layer: &'a Implicit,
    pub packed: &'a [[f32; BLOCK]],
    pub drive: &'a [f32],
    pub guess: &'a [f32],
    /// The lane in each column that is in use.
    pub episodes: &'a [usize],
}

/// A lane without a root gets NaN, and is marked in `unsolved`.
#[inline(always)]
pub(crate) fn solve<S: Simd, M: Operations<S>>(
    simd: S,
    tanh: &Tanh<S>,
    problem: Problem,
    z: &mut [f32],
    unsolved: &mut [bool],
) {
    let Problem { layer, packed, drive, guess, episodes } = problem;
    let (lanes, columns) = (S::f32s::LEN, 2 * S::f32s::LEN);
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    z.copy_from_slice(guess);

    // In these two, 1 is true and 0 is false.
    let (mut open, mut stalled, mut flags) = ([zero; 2], [zero; 2], [0.0; MOST_COLUMNS]);
    flags[..episodes.len()].fill(1.0);
    for half in 0..2 {
        let mut size = zero;
        for row in drive.chunks_exact(columns) {
            size += S::f32s::from_slice(simd, &row[half * lanes..][..lanes]).abs();
        }
        let is_active = S::f32s::from_slice(simd, &flags[half * lanes..][..lanes]);
        open[half] = size.simd_lt(S::f32s::splat(simd, Implicit::LARGEST)).select(is_active, zero);
    }

    let mut to_beat = [S::f32s::splat(simd, f32::INFINITY); 2];
    for count in 0..=Implicit::MOST_SWEEPS {
        let [change, size] = sweep::<S, M>(simd, tanh, layer.activation, packed, drive, open, z);
        for half in 0..2 {
            let enough = size[half] * Implicit::TOLERANCE + Implicit::SMALLEST;
            open[half] = change[half].simd_lt(enough).select(zero, open[half]);
            if count % Implicit::PATIENCE.0 == 0 {
                let goal = if count < Implicit::MOST_SWEEPS { to_beat[half] } else { zero };
                let gives_up = change[half].simd_lt(goal).select(zero, open[half]);
                (stalled[half], open[half]) = (stalled[half] + gives_up, open[half] - gives_up);
                to_beat[half] = change[half] * Implicit::PATIENCE.1;
            }
        }
        if (open[0] + open[1]).simd_lt(one).all_true() {
            break;
        }
    }
    if !(stalled[0] + stalled[1]).simd_lt(one).all_true() {
        stalled[0].store_slice(&mut flags[..lanes]);
        stalled[1].store_slice(&mut flags[lanes..columns]);
        rescue(layer, &flags[..columns], episodes, drive, z, unsolved);
    }
}

/// Gives how much z changed, and the size of the activation's argument.
#[inline(always)]
fn sweep<S: Simd, M: Operations<S>>(
    simd: S,
    tanh: &Tanh<S>,
    activation: Recentred,
    packed: &[[f32; BLOCK]],
    drive: &[f32],
    open: [S::f32s; 2],
    z: &mut [f32],
) -> [[S::f32s; 2]; 2] {
    let (lanes, columns) = (S::f32s::LEN, 2 * S::f32s::LEN);
    let zero = S::f32s::splat(simd, 0.0);
    let (mut change, mut size) = ([zero; 2], [zero; 2]);
    let is_open = [zero.simd_lt(open[0]), zero.simd_lt(open[1])];
    for (index, block) in packed.chunks_exact(z.len() / columns + 1).enumerate() {
        let mut sums = [[zero; 2]; BLOCK];
        for (weights, row) in block[1..].iter().zip(z.chunks_exact(columns)) {
            accumulate::<S, M, BLOCK>(simd, &mut sums, weights, row);
        }
        let first = index * BLOCK * columns;
        let rows = drive[first..].chunks_exact(columns).zip(z[first..].chunks_exact_mut(columns));
        for (sum, (drive, own)) in sums.iter().zip(rows) {
            for half in 0..2 {
                let own = &mut own[half * lanes..][..lanes];
                let v = sum[half] + S::f32s::from_slice(simd, &drive[half * lanes..][..lanes]);
                let new = if activation == Recentred::Tanh { tanh.of::<M>(v) * 2.0 - v } else { v.abs() };
                let old = S::f32s::from_slice(simd, own);
                change[half] += (new - old).abs();
                size[half] += v.abs();
                is_open[half].select(new, old).store_slice(own);
            }
        }
    }
    [change, size]
}

#[cold]
fn rescue(
    layer: &Implicit,
    stalled: &[f32],
    episodes: &[usize],
    drive: &[f32],
    z: &mut [f32],
    unsolved: &mut [bool],
) {
    let columns = stalled.len();
    for column in (0..columns).filter(|&column| stalled[column] > 0.0) {
        let drive: Vec<f64> = drive[column..].iter().step_by(columns).map(|&value| value.into()).collect();
        let root = layer.newton(&drive);
        unsolved[episodes[column]] |= root.is_none();
        for (unit, value) in z[column..].iter_mut().step_by(columns).enumerate() {
            *value = root.as_ref().map_or(f32::NAN, |root| root[unit] as f32);
        }
    }
}
