//! The requests that need an environment in Python.

use std::rc::Rc;

use episcope_core::protocol::{EngineReply, EngineRequest, Progress};
use episcope_core::request::Backend;
use episcope_engine::{Agent, Link, Remote};
use episcope_policy::PolicyError;
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = episcopeBridge)]
    fn exchange(connection: usize, request: &[u8]) -> Promise;
}

/// `public/worker.js` calls this before any request, if the page came from a bridge.
#[wasm_bindgen(js_name = installBridge)]
pub fn install_bridge(catalogue: &[u8]) {
    // The page has read the same bytes, and reports any fault.
    episcope_envs::bridged::install(catalogue).ok();
}

/// Those of `public/bridge.js`.
pub struct Sockets;

impl Link for Sockets {
    fn exchange(&self, connection: usize, request: &[u8]) -> impl Future<Output = Result<Vec<u8>, String>> {
        let reply = JsFuture::from(exchange(connection, request));
        async {
            let reply = reply.await.map_err(|why| why.as_string().unwrap_or_default())?;
            Ok(reply.unchecked_into::<Uint8Array>().to_vec())
        }
    }
}

/// Gives nothing unless the request plays episodes in Python. `kept` is the agent's, from an earlier request.
pub async fn play(
    request: &EngineRequest,
    agent: &Rc<Agent>,
    kept: &mut Option<Remote>,
    report: &mut dyn FnMut(Progress),
) -> Result<Option<EngineReply>, PolicyError> {
    let (EngineRequest::Run(policy, Backend::Cpu, job) | EngineRequest::Replay(policy, Backend::Cpu, job)) =
        request
    else {
        return Ok(None);
    };
    if agent.env.bridged().is_none() {
        return Ok(None);
    }
    let remote = kept.take().map_or_else(|| Remote::new(agent.clone(), &policy.options), Ok)?;
    let remote = kept.insert(remote);
    Ok(Some(match request {
        EngineRequest::Replay(..) => EngineReply::Replayed(remote.replay(&Sockets, job).await?),
        _ => match remote.run(&Sockets, job, report).await {
            Ok(table) => EngineReply::Ran(table),
            Err(broken) => EngineReply::Interrupted(broken.table, broken.why),
        },
    }))
}
