//! Code that the page's workers fetch only when a file or a request needs it.

/// Declares the only way to a function. A worker links each part in a module of its own, installs it once it has been
/// missed, and then serves the request again. A program has every part from the start.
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
                    // Else the optimiser sees the only function that is ever installed, and calls it directly.
                    std::hint::black_box(Self($function))
                }

                pub fn install(self) {
                    INSTALLED.get_or_init(|| self);
                }

                /// Whether anything has failed for want of it since the last call.
                pub fn was_missed() -> bool {
                    WAS_MISSED.swap(false, Ordering::Relaxed)
                }

                pub(crate) fn get() -> std::result::Result<$signature, $crate::problem::Problem> {
                    #[cfg(not(target_arch = "wasm32"))]
                    Self::link().install();
                    INSTALLED.get().map(|part| part.0).ok_or_else(|| {
                        WAS_MISSED.store(true, Ordering::Relaxed);
                        concat!($what, " could not be loaded; check the connection, and try again").into()
                    })
                }
            }
        };
    };
}
