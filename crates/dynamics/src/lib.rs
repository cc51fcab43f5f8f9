//! The Dynamics views, alike in the page and on the command line.
//!
//! Settings give a [`Plan`]. The engine plays its trials, whose fates a [`Subject`] collects. Those reduce to a
//! [`Finding`], which is all that the figures need, and which a link can hold as a [`sketch`].

mod finding;
pub mod panels;
mod plan;
pub mod report;
pub mod sketch;
mod subject;

pub use finding::{Finding, Line};
pub use plan::{FLAGS, Measure, Plan, View};
pub use subject::Subject;

/// Links and workspaces hold the settings under their names with this before them.
pub const PREFIX: &str = "dynamics-";
