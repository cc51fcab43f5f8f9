//! A workspace on the native host, with real policies.

mod figures;
mod findings;
mod gate;
mod kept_work;
mod numbers;
mod opening;
mod pictures;
mod random_actions;
mod retest;
mod robots;
mod search;
mod support;
mod tables;
mod trackers;
mod tree;
