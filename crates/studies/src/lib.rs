//! The views of the Robustness tab, alike in the page and on the command line.
//!
//! Settings give a [`Plan`]. The engine plays its trials, whose outcomes a [`PolicyStudy`] collects. Those reduce to a
//! [`StudySummary`], which is all that the figures need, and which a link can hold as a [`thumbnail`].

mod colour_scale;
mod own_starts;
pub mod panels;
mod plan;
mod policy_study;
pub mod report;
pub mod robot;
pub mod search;
mod summary;
pub mod thumbnail;

pub use plan::{AREA, FLAGS, Measure, Plan, View};
pub use policy_study::PolicyStudy;
pub use summary::{Line, StudySummary};

/// Links and workspaces hold the settings under their names with this before them.
pub const PREFIX: &str = "dynamics-";
