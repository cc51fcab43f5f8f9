//! The kernels in WebAssembly's own instructions. A browser without relaxed SIMD refuses a whole module that
//! uses it, so the engine worker keeps [`Relaxed`] in a module of its own, and installs it where it can.

use std::arch::wasm32::{f32x4_pmax, f32x4_pmin};
use std::hint::black_box;
use std::sync::OnceLock;

use episcope_core::policy::Arithmetic;
use episcope_core::problem::Problem;
use fearless_simd::prelude::*;
use fearless_simd::{Level, WasmSimd128, f32x4};

use crate::arithmetic::{Fused, Operations, Work};
use crate::tiles::Batch;

type Vector = f32x4<WasmSimd128>;

type Run = fn(Work, WasmSimd128, Batch);

episcope_core::part!(Emulated, "the code for fused arithmetic", run_with::<Fused> as Run);

#[derive(Clone, Copy)]
pub struct Relaxed(Run);

static RELAXED: OnceLock<Relaxed> = OnceLock::new();

struct Instructions<const IS_RELAXED: bool>;

impl<const IS_RELAXED: bool> Operations<WasmSimd128> for Instructions<IS_RELAXED> {
    const ARITHMETIC: Arithmetic = if IS_RELAXED { Arithmetic::Fused } else { Arithmetic::Plain };

    #[inline(always)]
    fn mul_add(a: Vector, b: Vector, c: Vector) -> Vector {
        if IS_RELAXED {
            episcope_relaxed::mul_add(a.into(), b.into(), c.into()).simd_into(a.simd)
        } else {
            a * b + c
        }
    }

    #[inline(always)]
    fn spread<const SIZE: usize>(simd: WasmSimd128, weights: &[f32; SIZE], index: usize) -> Vector {
        let (Some(start), Some(end), true) = (weights.first_chunk(), weights.last_chunk(), IS_RELAXED) else {
            return Vector::splat(simd, weights[index]);
        };
        let (four, place) = if index < 4 { (start, index) } else { (end, index + 4 - SIZE) };
        match place {
            0 => episcope_relaxed::spread_first(four),
            1 => episcope_relaxed::spread_second(four),
            2 => episcope_relaxed::spread_third(four),
            _ => episcope_relaxed::spread_fourth(four),
        }
        .simd_into(simd)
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
    pub fn find() -> Option<Self> {
        let simd = Level::new().as_wasm_simd128()?;
        let (factor, square) = (1.0 + f32::EPSILON, 1.0 + 2.0 * f32::EPSILON);
        let [factor, square] = black_box([factor, -square]).map(|value| Vector::splat(simd, value));
        let lost = Instructions::<true>::mul_add(factor, factor, square);
        (lost[0] != 0.0).then_some(Self(run_with::<Instructions<true>>))
    }

    pub fn install(self) {
        RELAXED.get_or_init(|| self);
    }
}

pub(crate) fn is_relaxed_installed() -> bool {
    RELAXED.get().is_some()
}

#[inline(never)]
fn run_with<M: Operations<WasmSimd128>>(work: Work, simd: WasmSimd128, batch: Batch) {
    work.run::<_, M>(simd, batch);
}

pub(crate) fn perform(arithmetic: Arithmetic, work: Work, batch: Batch) {
    let simd = Level::new().as_wasm_simd128().expect("the site is built with SIMD");
    match (arithmetic, RELAXED.get()) {
        (Arithmetic::Plain, _) => run_with::<Instructions<false>>(work, simd, batch),
        (Arithmetic::Fused, Some(Relaxed(run))) => run(work, simd, batch),
        (Arithmetic::Fused, None) => {
            Emulated::get().expect("`check_arithmetic` comes first")(work, simd, batch)
        }
    }
}

/// Fails until the code for it has been fetched.
pub fn check_arithmetic(arithmetic: Arithmetic) -> Result<(), Problem> {
    if arithmetic == Arithmetic::Fused && !is_relaxed_installed() {
        Emulated::get().map(drop)
    } else {
        Ok(())
    }
}
