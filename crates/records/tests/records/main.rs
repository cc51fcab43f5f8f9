//! All the tests of the readers, in one program.

// Clippy allows these in test functions, but not in the helpers that they share.
#![allow(clippy::unwrap_used)]

mod conformance;
mod contents;
mod curves;
mod export;
mod fuzz;
mod goals;
mod hostile;
mod logs;
mod long_tables;
mod parquet;
mod printed;
mod properties;
mod rollouts;
mod scores;
mod support;
mod text;
mod trackers;
mod video;
