//! Loads a policy, fits it to an environment, and runs episodes on the CPU.

mod action_bounds;
mod adapt;
mod agent;
mod arrange;
mod backend_test;
mod bridged;
mod choose_env;
mod convolutional;
mod doubts;
mod examine;
mod input_pipeline;
mod loaded;
mod onnx;
mod pack;
mod retrace;
mod robot;
mod rollout;
mod session;
mod statistics;
mod tabular;
mod tasks;
mod try_answers;
pub mod watch;
mod wrappers;

pub use agent::Agent;
pub use backend_test::test_backends;
pub use episcope_importers::checkpoint::Hdf5;
pub use examine::Examiner;
pub use input_pipeline::InputPipeline;
pub use loaded::Loaded;
pub use onnx::Onnx;
pub use retrace::{Retrace, Sights};
pub use rollout::{Interrupted, Link, Remote, Simulator, fetch_observations};
pub use session::{Platform, Session};
pub use try_answers::try_answers;
