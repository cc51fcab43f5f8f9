//! Loads a policy, fits it to an environment, and runs episodes on the CPU.

mod agent;
mod choose_env;
mod loaded;
mod pack;
mod rollout;
pub mod watch;

pub use agent::Agent;
pub use loaded::Loaded;
pub use rollout::Simulator;
