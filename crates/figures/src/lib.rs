//! A figure is a value. Its drawing, on any plotters backend, and its hover text both derive from it.

mod draw;
pub mod episode;
pub mod export;
mod figure;
pub mod goals;
pub mod heat;
mod hover;
pub mod intentions;
mod layout;
mod lettering;
mod pen;
pub mod picture;
pub mod policy;
pub mod returns;
pub mod shapes;
pub mod starts;
pub mod style;
pub mod suite;
pub mod table;
pub mod training;

pub use draw::draw;
pub use figure::{Axis, Colour, Figure, Glyph, Mark, Panel, Rule, Series, Span, Stroke, Symbol};
pub use hover::{Hover, Pick, Reading};
pub use layout::{Layout, Scale};
pub use pen::{PaintPicture, Theme};
