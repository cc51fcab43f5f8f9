//! The only ways into tract. It is three quarters of the engine, so the page fetches it only for a policy that
//! needs it, and then installs it here.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use episcope_containers::blob::{Blob, InputFile};
use episcope_core::setting::SettingValues;
#[cfg(feature = "tract")]
pub(crate) use episcope_onnx::CriticFile;
use episcope_policy::convolution::Trunk;
use episcope_policy::critic::Critic;
use episcope_policy::model::{Inference, Model};
use episcope_policy::{Result, refusal};

pub struct Onnx {
    pub(crate) load: fn(&Blob, &[InputFile], &SettingValues) -> Result<Model>,
    pub(crate) trunk: fn(&Trunk, usize) -> Result<Box<dyn Inference>>,
    pub(crate) read_critic: fn(&Blob, &[InputFile]) -> Result<CriticFile>,
    pub(crate) critic: fn(&CriticFile, usize, usize) -> Result<Critic>,
    pub(crate) pack_critic: fn(&CriticFile) -> Vec<u8>,
}

static INSTALLED: OnceLock<Onnx> = OnceLock::new();
static WAS_MISSED: AtomicBool = AtomicBool::new(false);

impl Onnx {
    #[cfg(feature = "tract")]
    pub fn link() -> Self {
        Self {
            load: episcope_onnx::load,
            trunk: episcope_onnx::trunk,
            read_critic: CriticFile::read,
            critic: CriticFile::critic,
            pack_critic: CriticFile::packed,
        }
    }

    pub fn install(self) {
        INSTALLED.get_or_init(|| self);
    }

    /// Whether anything has failed for want of it since the last call.
    pub fn was_missed() -> bool {
        WAS_MISSED.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn get() -> Result<&'static Self> {
        #[cfg(all(feature = "tract", not(target_arch = "wasm32")))]
        INSTALLED.get_or_init(Self::link);
        INSTALLED.get().ok_or_else(|| {
            WAS_MISSED.store(true, Ordering::Relaxed);
            refusal!("tract has not been loaded")
        })
    }
}

/// Without tract there is none.
#[cfg(not(feature = "tract"))]
pub(crate) enum CriticFile {}
