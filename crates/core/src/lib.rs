//! The data model shared by the page, the workers and the command line, and its statistics.

pub mod choice;
pub mod curves;
pub mod episode;
pub mod examination;
pub mod goal;
pub mod histogram;
pub mod inspection;
pub mod log;
pub mod measure;
pub mod noise;
pub mod policy;
pub mod preprocess;
pub mod protocol;
pub mod report;
pub mod request;
pub mod rollout;
pub mod scene;
pub mod scoring;
pub mod seeds;
pub mod setting;
pub mod space;
pub mod statistics;
pub mod study;
pub mod suite;
pub mod task;
pub mod text;
