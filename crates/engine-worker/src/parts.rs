//! The parts of the engine that the build moves into modules of their own; see `tools/build/workers.sh`.

use episcope_core::problem::Problem;
use std::sync::LazyLock;

use episcope_engine::{Hdf5, Onnx};
use episcope_policy::kernel::browser::Relaxed;
use js_sys::{Uint8Array, WebAssembly};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

/// A module whose one function is a relaxed multiply-add.
const RELAXED_PROBE: [u8; 35] = [
    0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 13, 1, 11, 0, 32, 0, 32, 0, 32,
    0, 253, 133, 2, 11,
];

static HAS_RELAXED_SIMD: LazyLock<bool> =
    LazyLock::new(|| WebAssembly::validate(&Uint8Array::from(&RELAXED_PROBE[..])).unwrap_or(false));

#[wasm_split(relaxed, fallible)]
fn relaxed() -> Result<Option<Relaxed>, SplitLoaderError> {
    Ok(Relaxed::find())
}

// tract registers its operators in constructors, and nothing else has any. Unless they are called somewhere, the
// linker calls them before every export, which would tie most of tract to the main module.
#[expect(unsafe_code)]
unsafe extern "C" {
    safe fn __wasm_call_ctors();
}

#[wasm_split(onnx, fallible)]
fn onnx() -> Result<Onnx, SplitLoaderError> {
    __wasm_call_ctors();
    Ok(Onnx::link())
}

#[wasm_split(hdf5, fallible)]
fn hdf5() -> Result<Hdf5, SplitLoaderError> {
    Ok(Hdf5::link())
}

/// A failed download is an error, since the workers of one run must share an arithmetic.
pub async fn load_relaxed_kernels() -> Result<(), Problem> {
    if *HAS_RELAXED_SIMD && let Some(kernels) = relaxed().await.map_err(not_loaded)? {
        kernels.install();
    }
    Ok(())
}

pub async fn load_onnx() -> Result<(), Problem> {
    Ok(onnx().await.map(Onnx::install).map_err(not_loaded)?)
}

pub async fn load_hdf5() -> Result<(), Problem> {
    Ok(hdf5().await.map(Hdf5::install).map_err(not_loaded)?)
}

fn not_loaded(_: SplitLoaderError) -> String {
    "part of the engine could not be loaded; check the connection, and try again".into()
}
