//! A figure is a value. Its drawing, on any plotters backend, and its hover text both derive from it.

mod draw;
pub mod episode;
pub mod export;
mod figure;
mod layout;
pub mod picture;
pub mod returns;
pub mod table;
pub mod training;

pub use draw::{Theme, draw};
pub use figure::{Axis, Colour, Figure, Mark, Reading, Rule, Series};
pub use layout::{Layout, Scale};
