//! Runs a policy and its environment together in one compute shader, an episode to a thread. A wide
//! network is computed by a whole workgroup for several episodes. Only three counters are read back between
//! dispatches.

mod device;
mod network;
mod program;
mod shader;

pub use device::Gpu;
pub use network::fits;
pub use program::Program;
pub use shader::{Outputs, Task};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum GpuError {
    /// No fault of the policy's: the CPU can take over.
    #[error("{0}")]
    Device(String),
    #[error("{0}")]
    Policy(String),
}
