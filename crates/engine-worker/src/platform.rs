//! What the engine reaches through the browser: the sockets of `public/bridge.js`, and MuJoCo.

use episcope_core::problem::Problem;
use episcope_engine::{Link, Platform};
use episcope_envs::EnvSpec;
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

pub struct Browser;

impl Link for Browser {
    fn exchange(&self, connection: usize, request: &[u8]) -> impl Future<Output = Result<Vec<u8>, Problem>> {
        let reply = JsFuture::from(exchange(connection, request));
        async {
            let reply = reply.await.map_err(|why| why.as_string().unwrap_or_default())?;
            Ok(reply.unchecked_into::<Uint8Array>().to_vec())
        }
    }
}

impl Platform for Browser {
    async fn load_mujoco(&self) -> Result<(), Problem> {
        crate::mujoco::load_compiler().await
    }

    async fn load_physics(&self, env: &EnvSpec) -> Result<(), Problem> {
        crate::mujoco::load(env).await
    }
}
