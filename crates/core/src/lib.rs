//! The data model shared by the page, the workers and the command line, and its statistics.

pub mod choice;
pub mod episode;
pub mod histogram;
pub mod policy;
pub mod protocol;
pub mod report;
pub mod request;
pub mod scene;
pub mod space;
pub mod statistics;
pub mod text;
