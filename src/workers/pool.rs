//! Idle workers of one kind, and their module, which is fetched on first use and compiled once.

use std::cell::RefCell;

use futures::FutureExt;
use futures::future::{LocalBoxFuture, Shared};
use js_sys::WebAssembly;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;

use super::worker::Worker;
use crate::files::{describe, fetch};
use episcope_core::problem::Problem;

type Module = Shared<LocalBoxFuture<'static, Result<JsValue, Problem>>>;

pub struct Pool {
    name: &'static str,
    module: RefCell<Option<Module>>,
    idle: RefCell<Vec<Worker>>,
}

impl Pool {
    pub fn new(name: &'static str) -> &'static Self {
        Box::leak(Box::new(Self { name, module: RefCell::default(), idle: RefCell::default() }))
    }

    /// The worker that was used last, whose cache is the likeliest to help, or a new one.
    pub async fn take(&self) -> Result<Worker, Problem> {
        if let Some(worker) = std::iter::from_fn(|| self.idle.borrow_mut().pop()).find_map(Worker::if_alive) {
            return Ok(worker);
        }
        let module =
            self.module.borrow_mut().get_or_insert_with(|| compile(self.name).boxed_local().shared()).clone();
        // A failed download is tried again by the next request.
        let module = module.await.inspect_err(|_| drop(self.module.take()))?;
        Worker::start(&format!("{}/worker.js", folder()), &format!("./{}.js", self.name), &module)
    }

    /// Tells the worker that will be taken next.
    pub fn expect_files(&self) {
        self.idle.borrow().last().into_iter().for_each(Worker::expect_files);
    }

    pub fn put_back(&self, worker: Worker) {
        self.idle.borrow_mut().push(worker);
    }
}

/// The build writes the folder's name, which changes with its content, into the page.
fn folder() -> String {
    let tag = gloo::utils::document().query_selector("meta[name=episcope-workers]").ok().flatten();
    tag.and_then(|tag| tag.get_attribute("content")).unwrap_or_default()
}

async fn compile(name: &str) -> Result<JsValue, Problem> {
    // Not streamed: a plain file server may not give WebAssembly its media type.
    let compiled = async {
        let bytes =
            JsFuture::from(fetch(&format!("{}/{name}_bg.wasm", folder())).await?.array_buffer()?).await?;
        JsFuture::from(WebAssembly::compile(&bytes)).await
    };
    compiled.await.map_err(|error| {
        Problem::unavailable(format!(
            "the {name} could not be loaded ({}); check the connection, or reload the page",
            describe(&error)
        ))
    })
}
