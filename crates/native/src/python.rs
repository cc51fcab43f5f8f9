//! Environments of the Python process in which the host lives.

use std::sync::Arc;

use episcope_envs::bridged::Registry;
use episcope_workspace::Result;

/// Gives the reply to one of the bridge's requests, and is told whether that is part of a run. An engine calls it
/// on its own thread, which has copies of its own.
type Exchange = dyn Fn(&[u8], bool) -> Result<Vec<u8>> + Send + Sync;

#[derive(Clone)]
pub struct Python {
    pub registry: Registry,
    pub exchange: Arc<Exchange>,
}
