//! Finds the policies among files, and turns each into an [`episcope_policy::model::Model`].
//!
//! Nothing here runs during an episode, so the page's workers compile this crate for size.

pub mod checkpoint;
mod discover;
pub mod experiment;
mod importer;
pub mod plant_file;
pub mod robot;
pub mod sb3;
mod sequence;
pub mod zoo_config;

pub use discover::{EMPTY, Pairer, discover, discover_entries, is_named_after, is_named_as_policy};
pub use importer::Importers;
