//! The parts of the engine that the build moves into modules of their own; see `tools/build/workers.sh`.

use std::sync::LazyLock;

use episcope_core::problem::Problem;
use episcope_engine::Onnx;
use episcope_policy::kernel::browser::Relaxed;
use episcope_worker::module;
use js_sys::{Uint8Array, WebAssembly};
use wasm_split_helpers::{SplitLoaderError, wasm_split};

const NOT_LOADED: &str = "part of the engine could not be loaded; check the connection, and try again";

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

module!(checkpoints: episcope_engine::Checkpoints, episcope_engine::Npy);
module!(yaml: episcope_engine::YamlParser, episcope_engine::ZooConfigs);
module!(companions: episcope_engine::StatisticsReader, episcope_engine::Unpacker);
module!(hdf5: episcope_engine::Hdf5);
module!(robots: episcope_engine::Robots, episcope_engine::Driving, episcope_engine::YamlParser, episcope_envs::simulation::OwnRobots);
module!(gpu: episcope_engine::OnGpu);
module!(studies: episcope_engine::Studies);
module!(followups: episcope_engine::FollowUps);
module!(emulated: episcope_policy::kernel::browser::Emulated);
module!(equations: episcope_envs::simulation::Equations);
module!(box2d: episcope_envs::simulation::Landers, episcope_envs::simulation::Walkers);
module!(racing: episcope_envs::simulation::Races);
module!(grids: episcope_envs::simulation::Mazes, episcope_envs::simulation::Games);
module!(tasks: episcope_envs::simulation::MujocoTasks);

/// A failed download is an error, since the workers of one run must share an arithmetic.
pub async fn load_relaxed_kernels() -> Result<(), Problem> {
    if *HAS_RELAXED_SIMD && let Some(kernels) = relaxed().await.map_err(|_| NOT_LOADED)? {
        kernels.install();
    }
    Ok(())
}

/// Of those that read a policy's files. Tells whether any had been missed.
pub async fn fetch_missed_readers() -> Result<bool, Problem> {
    let lacks_onnx = Onnx::was_missed();
    if lacks_onnx {
        onnx().await.map_err(|_| NOT_LOADED)?.install();
    }
    Ok(lacks_onnx
        | checkpoints::fetch_if_missed().await?
        | yaml::fetch_if_missed().await?
        | companions::fetch_if_missed().await?
        | hdf5::fetch_if_missed().await?
        | robots::fetch_if_missed().await?)
}

/// Likewise, of those that serve whole requests.
pub async fn fetch_missed_servers() -> Result<bool, Problem> {
    Ok(gpu::fetch_if_missed().await?
        | studies::fetch_if_missed().await?
        | followups::fetch_if_missed().await?)
}

/// Likewise, of those that take steps.
pub async fn fetch_missed_simulations() -> Result<bool, Problem> {
    Ok(emulated::fetch_if_missed().await?
        | equations::fetch_if_missed().await?
        | box2d::fetch_if_missed().await?
        | racing::fetch_if_missed().await?
        | grids::fetch_if_missed().await?
        | tasks::fetch_if_missed().await?)
}
