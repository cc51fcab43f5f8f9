//! Instructions that the compiler must not see in the kernels. Each is a call until wasm-opt inlines it.
#![cfg(target_arch = "wasm32")]
// Rust's own convention would pass the vectors through memory.
#![expect(improper_ctypes_definitions)]

use std::arch::wasm32::{f32x4_relaxed_madd, f32x4_splat, v128};

/// LLVM allows relaxed instructions to all the code that it compiles beside one, and then writes minima and maxima
/// with them too. Those lose NaN, and Safari refuses the whole module.
#[inline(never)]
#[target_feature(enable = "relaxed-simd")]
pub extern "C" fn mul_add(a: v128, b: v128, c: v128) -> v128 {
    f32x4_relaxed_madd(a, b, c)
}

macro_rules! spreads {
    ($($name:ident = $index:literal),+) => {$(
        /// One value in every lane. In a loop, LLVM would compute each value's address by an instruction of its own.
        #[inline(never)]
        pub extern "C" fn $name(values: &[f32; 4]) -> v128 {
            f32x4_splat(values[$index])
        }
    )+};
}

spreads!(spread_first = 0, spread_second = 1, spread_third = 2, spread_fourth = 3);
