//! The one relaxed instruction that the kernels use, alone in a crate.
//!
//! LLVM allows relaxed instructions to all the code that it compiles beside one, and then writes minima and maxima
//! with them too. Those lose NaN, and Safari refuses the whole module. So this is a call until wasm-opt inlines it.
#![cfg(target_arch = "wasm32")]

use std::arch::wasm32::{f32x4_relaxed_madd, v128};

/// Rust's own convention would pass the vectors through memory.
#[expect(improper_ctypes_definitions)]
#[inline(never)]
#[target_feature(enable = "relaxed-simd")]
pub extern "C" fn mul_add(a: v128, b: v128, c: v128) -> v128 {
    f32x4_relaxed_madd(a, b, c)
}
