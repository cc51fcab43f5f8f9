//! The small form of a network, and the SIMD kernels that run it. This crate alone is compiled for speed in the page.
//!
//! Every lane of a vector does the same operations in the same order, so a result depends neither on the batch nor
//! on the vector width: with the same arithmetic, the page and the command line agree to the bit.

mod aligned;
mod arithmetic;
#[cfg(target_arch = "wasm32")]
pub mod browser;
pub mod convolution;
mod dense;
mod elementwise;
mod implicit;
mod layout;
pub mod network;
mod tiles;

pub use self::arithmetic::usual_arithmetic;
pub use self::elementwise::{TANH_DENOMINATOR, TANH_NUMERATOR, TANH_RANGE, argmax};
pub use self::tiles::Kernel;
