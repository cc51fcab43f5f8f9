//! Code that the page fetches only when a file or a request needs it.

/// Declares the only way to a function. The reader's worker links each part in a module of its own, installs it once
/// it has been missed, and then serves the request again. A program has every part from the start.
#[macro_export]
macro_rules! part {
    ($part:ident, $what:literal, $function:path as $signature:ty) => {
        pub struct $part($signature);

        const _: () = {
            use std::sync::OnceLock;
            use std::sync::atomic::{AtomicBool, Ordering};

            static INSTALLED: OnceLock<$part> = OnceLock::new();
            static WAS_MISSED: AtomicBool = AtomicBool::new(false);

            impl $part {
                pub fn link() -> Self {
                    Self($function)
                }

                pub fn install(self) {
                    INSTALLED.get_or_init(|| self);
                }

                /// Whether anything has failed for want of it since the last call.
                pub fn was_missed() -> bool {
                    WAS_MISSED.swap(false, Ordering::Relaxed)
                }

                pub(crate) fn get() -> std::result::Result<$signature, $crate::RecordError> {
                    #[cfg(not(target_arch = "wasm32"))]
                    Self::link().install();
                    INSTALLED.get().map(|part| part.0).ok_or_else(|| {
                        WAS_MISSED.store(true, Ordering::Relaxed);
                        let cause = " could not be loaded; check the connection, and try again";
                        $crate::RecordError::Unclear([$what, cause].concat())
                    })
                }
            }
        };
    };
}

use episcope_containers::Value;
use episcope_containers::blob::{Blob, InputFile};

use crate::containers::{hdf5, parquet};
use crate::error::Result;
use crate::notes::Notes;
use crate::structure::Content;
use crate::{Opened, trackers};

part!(Hdf5, "the HDF5 reader", hdf5::load as fn(&Blob, &mut Notes) -> Result<Value>);
part!(Parquet, "the Parquet reader", parquet::load as fn(&[&InputFile], &mut Notes) -> Result<Content>);
part!(Trackers, "the reader of trackers' files", trackers::add_runs as fn(&trackers::Stores, &mut Opened));
