//! The only way into the HDF5 library. The page fetches that only for a file that needs it, and installs it here.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use episcope_containers::Value;
use episcope_containers::blob::Blob;

use crate::error::{Result, unclear};
use crate::notes::Notes;

pub struct Hdf5(fn(&Blob, &mut Notes) -> Result<Value>);

static INSTALLED: OnceLock<Hdf5> = OnceLock::new();
static WAS_MISSED: AtomicBool = AtomicBool::new(false);

impl Hdf5 {
    pub fn link() -> Self {
        Self(super::hdf5::load)
    }

    pub fn install(self) {
        INSTALLED.get_or_init(|| self);
    }

    /// Whether anything has failed for want of it since the last call.
    pub fn was_missed() -> bool {
        WAS_MISSED.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn load(file: &Blob, notes: &mut Notes) -> Result<Value> {
        #[cfg(not(target_arch = "wasm32"))]
        Self::link().install();
        let Some(Self(load)) = INSTALLED.get() else {
            WAS_MISSED.store(true, Ordering::Relaxed);
            return unclear("the HDF5 reader could not be loaded; check the connection, and open it again");
        };
        load(file, notes)
    }
}
