//! Containers: zips, pickles, `torch.save` files and NumPy arrays.
//!
//! Everything here treats a file as data. Nothing in it is executed, and large arrays stay in the file until
//! their values are asked for.

pub mod archive;
mod array;
pub mod blob;
pub mod checksum;
mod element;
mod error;
pub mod flax;
pub mod inflate;
pub mod json;
pub mod limits;
pub mod numpy;
pub mod pickle;
pub mod safetensors;
pub mod sniff;
pub mod text;
pub mod torch;
pub mod tree;
pub mod unpack;
mod value;

pub use array::Array;
pub use element::{ByteOrder, Element};
pub use error::ContainerError;
pub use value::{Object, Value};
