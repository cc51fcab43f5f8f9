//! The page's side of `episcope-bridge`. `public/bridge-start.js` has connected before the app starts.

use episcope_core::episode::Trace;
use episcope_core::problem::Problem;
use episcope_core::rollout::Frame;
use episcope_envs::EnvSpec;
use episcope_envs::bridged::messages::{self, Episode, Request};
use js_sys::{Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::files::field;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = episcopeBridge)]
    fn exchange(connection: usize, request: &[u8]) -> Promise;
}

/// The token and the list of environments, which a worker needs too. Undefined on any other site.
pub fn state() -> JsValue {
    field(&gloo::utils::window(), "episcopeBridge")
}

/// Adds the bridge's environments to the list.
pub fn install() -> Result<(), Problem> {
    if state().is_undefined() {
        return Ok(());
    }
    let catalogue = field(&state(), "catalogue").dyn_into::<Uint8Array>().map_err(|_| {
        "The Python environments are missing: the bridge has stopped, or this tab lacks its token. Open the whole address that episcope-bridge printed."
    })?;
    episcope_envs::bridged::install(&catalogue.to_vec())
}

/// For the first screen.
pub fn offer() -> String {
    let ids: Vec<_> = episcope_envs::bridged::all().map(|env| env.id.as_str()).collect();
    match ids.is_empty() {
        true => "Any Gymnasium environment, MiniHack included, through the episcope-bridge command".into(),
        false => format!("Connected, with {}", ids.join(", ")),
    }
}

/// What the environment rendered before a step of an episode.
pub async fn frame(env: &EnvSpec, seed: u64, trace: &Trace, step: usize) -> Result<Frame, Problem> {
    let request = Request::Picture(&Episode::of(env, seed, trace), step).encode();
    let reply =
        JsFuture::from(exchange(0, &request)).await.map_err(|why| why.as_string().unwrap_or_default())?;
    messages::frame(&reply.unchecked_into::<Uint8Array>().to_vec())
}
