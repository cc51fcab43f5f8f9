//! A workspace on the native host, with real policies.

mod kept_work;
mod numbers;
mod opening;
mod random_actions;
mod support;
mod tree;
