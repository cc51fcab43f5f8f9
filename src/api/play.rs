//! `episcope.play`: an episode with given actions, to check an environment against its original.

use episcope_core::protocol::{EngineReply, EngineRequest};
use wasm_bindgen::JsValue;

use super::{Options, Reply, json_reply};
use crate::workers::{ask_engine, expect_reply};

pub async fn play(options: JsValue) -> Reply {
    let options = Options::among(options, &["env", "maze", "seed", "actions", "states"])?;
    let settings = options.settings()?;
    let [env] = &settings.env[..] else { return Err("play takes one environment.".into()) };
    let request = EngineRequest::Play(
        env.clone(),
        settings.seed,
        options.rows("actions")?,
        options.exact_rows("states")?,
    );
    let answer = ask_engine(request, &[], &drop).await;
    json_reply(&expect_reply!(answer, EngineReply::Json(text) => text)?)
}
