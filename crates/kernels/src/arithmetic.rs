//! The two ways to round a multiplication and the addition after it. Either gives the same bits on every machine.

use episcope_core::policy::Arithmetic;
use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::convolution::TrunkKernel;
use crate::tiles::{Batch, Kernel};

/// All that is compiled once for each instruction set and arithmetic.
pub(crate) enum Work<'a> {
    Network(&'a mut Kernel),
    Trunk(&'a mut TrunkKernel),
}

impl Work<'_> {
    #[inline(always)]
    pub fn run<S: Simd, M: Operations<S>>(self, simd: S, batch: Batch) {
        match self {
            Self::Network(kernel) => kernel.run_tiles::<S, M>(simd, batch),
            Self::Trunk(kernel) => kernel.run_layers::<S, M>(simd, batch),
        }
    }
}

#[cfg(target_arch = "wasm32")]
pub(crate) use crate::browser::perform;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) fn perform(arithmetic: Arithmetic, work: Work, batch: Batch) {
    match arithmetic {
        Arithmetic::Plain => {
            fearless_simd::dispatch!(Level::new(), simd => work.run::<_, Plain>(simd, batch))
        }
        Arithmetic::Fused => {
            fearless_simd::dispatch!(Level::new(), simd => work.run::<_, Fused>(simd, batch))
        }
    }
}

pub(crate) const MOST_COLUMNS: usize = 32;

/// The sums for one weight or one input lie in two vectors.
#[inline(always)]
pub(crate) fn columns<S: Simd>(_: S) -> usize {
    2 * S::f32s::LEN
}

pub(crate) trait Operations<S: Simd> {
    const ARITHMETIC: Arithmetic;

    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s;

    /// One of a block's weights, in every lane.
    #[inline(always)]
    fn spread<const SIZE: usize>(simd: S, weights: &[f32; SIZE], index: usize) -> S::f32s {
        S::f32s::splat(simd, weights[index])
    }

    /// Unlike the processor's own maximum, this lets NaN through on every platform.
    #[inline(always)]
    fn at_least(x: S::f32s, limit: S::f32s) -> S::f32s {
        x.simd_lt(limit).select(limit, x)
    }

    #[inline(always)]
    fn at_most(x: S::f32s, limit: S::f32s) -> S::f32s {
        limit.simd_lt(x).select(limit, x)
    }
}

#[cfg(not(target_arch = "wasm32"))]
pub(crate) struct Plain;

#[cfg(not(target_arch = "wasm32"))]
impl<S: Simd> Operations<S> for Plain {
    const ARITHMETIC: Arithmetic = Arithmetic::Plain;

    #[inline(always)]
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a * b + c
    }
}

/// Emulated, slowly, where there is no such instruction.
pub(crate) struct Fused;

impl<S: Simd> Operations<S> for Fused {
    const ARITHMETIC: Arithmetic = Arithmetic::Fused;

    #[inline(always)]
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add_precise(b, c)
    }
}

/// The faster of the two here.
pub fn usual_arithmetic() -> Arithmetic {
    if has_fused_instruction(Level::new()) { Arithmetic::Fused } else { Arithmetic::Plain }
}

fn has_fused_instruction(_level: Level) -> bool {
    cfg_select! {
        target_arch = "wasm32" => super::browser::is_relaxed_installed(),
        target_arch = "x86_64" => _level.as_avx2().is_some(),
        _ => cfg!(target_arch = "aarch64"),
    }
}
