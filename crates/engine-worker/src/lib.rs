//! The engine worker: it loads policies and runs episodes, on the CPU or through WebGPU.

mod mujoco;
mod parts;
mod platform;

use std::cell::RefCell;

use episcope_containers::blob::InputFile;
use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply, Progress};
use episcope_engine::Session;
use episcope_worker::{decode, encode, input_files};
use js_sys::{Array, Date, Function};
use wasm_bindgen::prelude::*;

use crate::platform::Browser;

/// Each report repaints the page, on a core that a worker could use.
const MILLISECONDS_BETWEEN_REPORTS: f64 = 200.0;

thread_local! {
    static SESSION: RefCell<Session> = RefCell::default();
}

/// The page sends a worker one request at a time.
#[wasm_bindgen]
pub async fn serve(request: Vec<u8>, files: Array, on_progress: Function) -> Vec<u8> {
    let mut last_report = Date::now();
    let mut report = |progress: Progress| {
        if Date::now() - last_report >= MILLISECONDS_BETWEEN_REPORTS {
            last_report = Date::now();
            on_progress
                .call2(&JsValue::NULL, &progress.episodes.into(), &(progress.steps as f64).into())
                .ok();
        }
    };
    let (mut session, files) = (SESSION.take(), input_files(&files));
    let reply = serve_with_parts(&mut session, &request, &files, &mut report).await;
    SESSION.set(session);
    encode(&reply)
}

async fn serve_with_parts(
    session: &mut Session,
    request: &[u8],
    files: &[InputFile],
    report: &mut dyn FnMut(Progress),
) -> Result<EngineReply, Problem> {
    parts::load_relaxed_kernels().await?;
    loop {
        let reply = session.serve(&Browser, decode(request)?, files, report).await;
        let fetched = [
            parts::fetch_missed_readers().await,
            parts::fetch_missed_simulations().await,
            parts::fetch_missed_servers().await,
        ];
        // What was prepared without a part may hold that failure.
        match fetched {
            [Ok(false), Ok(false), Ok(false)] => return reply,
            [Ok(false), Ok(false), _] => {}
            [Ok(false), ..] => session.start_over(),
            _ => *session = Session::default(),
        }
        fetched.into_iter().try_for_each(|fetched| fetched.map(drop))?;
    }
}
