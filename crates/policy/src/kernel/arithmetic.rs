//! The two ways to round a multiplication and the addition after it. Either gives the same bits on every machine.

use episcope_core::policy::Arithmetic;
use fearless_simd::Level;
use fearless_simd::prelude::*;

pub(super) trait Operations<S: Simd> {
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s;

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
pub(super) struct Plain;

#[cfg(not(target_arch = "wasm32"))]
impl<S: Simd> Operations<S> for Plain {
    #[inline(always)]
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a * b + c
    }
}

/// Emulated, slowly, where there is no such instruction.
pub(super) struct Fused;

impl<S: Simd> Operations<S> for Fused {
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
