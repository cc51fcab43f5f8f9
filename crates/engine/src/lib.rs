//! Loads a policy, fits it to an environment, and runs episodes on the CPU.

mod action_bounds;
mod adapt;
mod agent;
mod arrange;
mod audition;
mod bridged;
mod choose_env;
mod convolutional;
mod doubts;
mod examine;
mod feed;
mod loaded;
mod onnx;
mod pack;
mod retrace;
mod rollout;
mod statistics;
mod tasks;
mod try_answers;
pub mod watch;
mod wrappers;

pub use agent::Agent;
pub use audition::audition;
pub use examine::Examiner;
pub use feed::Feed;
pub use loaded::Loaded;
pub use onnx::Onnx;
pub use retrace::{Retrace, Sights};
pub use rollout::{Interrupted, Link, Remote, Simulator, fetch_observations};
pub use tasks::{task_matrix, task_matrix_through};
pub use try_answers::try_answers;
