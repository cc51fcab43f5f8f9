//! Loads a policy, fits it to an environment, and runs episodes on the CPU.

mod adapt;
mod agent;
mod choose_env;
mod convolutional;
mod feed;
mod loaded;
mod pack;
mod retrace;
mod rollout;
pub mod watch;

pub use agent::Agent;
pub use feed::Feed;
pub use loaded::Loaded;
pub use retrace::{Retrace, Sights};
pub use rollout::Simulator;
