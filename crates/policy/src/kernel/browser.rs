//! The kernels in WebAssembly's own instructions. A browser without relaxed SIMD refuses a whole module that
//! uses it, so the engine worker keeps [`Relaxed`] in a module of its own, and installs it where it can.

use std::arch::wasm32::{f32x4_pmax, f32x4_pmin, f32x4_relaxed_madd};
use std::hint::black_box;
use std::sync::OnceLock;

use episcope_core::policy::Arithmetic;
use fearless_simd::prelude::*;
use fearless_simd::{Level, WasmSimd128, f32x4};

use super::arithmetic::{Fused, Operations};
use super::{Batch, Kernel};

type Vector = f32x4<WasmSimd128>;

#[derive(Clone, Copy)]
pub struct Relaxed(fn(&mut Kernel, WasmSimd128, Batch));

static RELAXED: OnceLock<Relaxed> = OnceLock::new();

struct Instructions<const IS_RELAXED: bool>;

impl<const IS_RELAXED: bool> Operations<WasmSimd128> for Instructions<IS_RELAXED> {
    #[inline(always)]
    fn mul_add(a: Vector, b: Vector, c: Vector) -> Vector {
        if IS_RELAXED {
            f32x4_relaxed_madd(a.into(), b.into(), c.into()).simd_into(a.simd)
        } else {
            a * b + c
        }
    }

    #[inline(always)]
    fn at_least(x: Vector, limit: Vector) -> Vector {
        f32x4_pmax(x.into(), limit.into()).simd_into(x.simd)
    }

    #[inline(always)]
    fn at_most(x: Vector, limit: Vector) -> Vector {
        f32x4_pmin(x.into(), limit.into()).simd_into(x.simd)
    }
}

impl Relaxed {
    /// Absent if the instruction rounds twice here, as it may.
    #[inline(never)]
    #[target_feature(enable = "relaxed-simd")]
    pub fn find() -> Option<Self> {
        let simd = Level::new().as_wasm_simd128()?;
        let (factor, square) = (1.0 + f32::EPSILON, 1.0 + 2.0 * f32::EPSILON);
        let [factor, square] = black_box([factor, -square]).map(|value| Vector::splat(simd, value));
        let lost = Instructions::<true>::mul_add(factor, factor, square);
        (lost[0] != 0.0).then_some(Self(|kernel, simd, batch| run_relaxed(kernel, simd, batch)))
    }

    pub fn install(self) {
        RELAXED.get_or_init(|| self);
    }
}

pub(super) fn is_relaxed_installed() -> bool {
    RELAXED.get().is_some()
}

#[inline(never)]
#[target_feature(enable = "relaxed-simd")]
fn run_relaxed(kernel: &mut Kernel, simd: WasmSimd128, batch: Batch) {
    kernel.run_tiles::<_, Instructions<true>>(simd, batch);
}

#[inline(never)]
fn run_with<M: Operations<WasmSimd128>>(kernel: &mut Kernel, simd: WasmSimd128, batch: Batch) {
    kernel.run_tiles::<_, M>(simd, batch);
}

pub(super) fn run(kernel: &mut Kernel, batch: Batch) {
    let simd = kernel.level.as_wasm_simd128().expect("the site is built with SIMD");
    match (kernel.arithmetic, RELAXED.get()) {
        (Arithmetic::Plain, _) => run_with::<Instructions<false>>(kernel, simd, batch),
        (Arithmetic::Fused, Some(Relaxed(run))) => run(kernel, simd, batch),
        (Arithmetic::Fused, None) => run_with::<Fused>(kernel, simd, batch),
    }
}
