//! The page's end of `public/worker.js`.

use episcope_core::problem::Problem;
use episcope_core::protocol::Progress;
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use gloo::events::EventListener;
use gloo::timers::future::TimeoutFuture;
use js_sys::{Array, Function, Object, Reflect, Uint8Array};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use web_sys::{MessageEvent, WorkerOptions, WorkerType};

use crate::files::{describe, field};
use episcope_workspace::File;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = supplyRobot)]
    fn supply_robot(request: &JsValue);
    #[wasm_bindgen(js_name = keepOffline)]
    fn keep_offline(url: &JsValue);
}

enum Event {
    Progress(Progress),
    Reply(Uint8Array),
    Crash(String),
}

pub struct Worker {
    worker: web_sys::Worker,
    events: UnboundedReceiver<Event>,
    _listeners: [EventListener; 2],
}

impl Worker {
    pub fn start(script: &str, glue: &str, module: &JsValue) -> Result<Self, Problem> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let cannot_start = |error: JsValue| {
            Problem::unavailable(format!("a worker could not be started ({})", describe(&error)))
        };
        let worker = web_sys::Worker::new_with_options(script, &options).map_err(cannot_start)?;
        let (sender, events) = unbounded();
        let on_error = sender.clone();
        let _listeners = [
            EventListener::new(&worker, "message", move |event| {
                receive(&event.unchecked_ref::<MessageEvent>().data(), &sender)
            }),
            EventListener::new(&worker, "error", move |event| {
                let cause =
                    field(event, "message").as_string().unwrap_or_else(|| "its script did not load".into());
                on_error.unbounded_send(Event::Crash(cause)).ok();
            }),
        ];
        worker
            .post_message(&object(&[
                ("url", &glue.into()),
                ("module", module),
                ("bridge", &crate::bridge::state()),
            ]))
            .map_err(cannot_start)?;
        Ok(Self { worker, events, _listeners })
    }

    /// An idle worker has nothing to say unless it has died.
    pub fn if_alive(mut self) -> Option<Self> {
        self.events.try_recv().is_err().then_some(self)
    }

    /// The outer error means that the worker is lost; the inner one is its own answer.
    pub async fn ask<Reply: DeserializeOwned>(
        &mut self,
        request: impl Serialize,
        files: &[File],
        on_progress: &dyn Fn(Progress),
    ) -> Result<Result<Reply, Problem>, Problem> {
        let bytes = copy_in(&self.ask_unread(request, files, on_progress).await?).await;
        postcard::from_bytes(&bytes).map_err(Problem::unavailable)
    }

    /// Gives the reply as it came.
    pub async fn ask_unread(
        &mut self,
        request: impl Serialize,
        files: &[File],
        on_progress: &dyn Fn(Progress),
    ) -> Result<Uint8Array, Problem> {
        let bytes = postcard::to_stdvec(&request).map_err(Problem::invalid)?;
        drop(request);
        self.call(bytes, files, on_progress).await
    }

    /// Hands it another worker's reply, without copying that.
    pub fn supply(&self, reply: &Uint8Array) {
        self.worker
            .post_message_with_transfer(&object(&[("supplied", reply)]), &Array::of1(&reply.buffer()))
            .ok();
    }

    /// Has a reader fetch its parts. It answers nothing, and takes requests meanwhile.
    pub fn expect_files(&self) {
        self.worker.post_message(&object(&[("expects", &JsValue::TRUE)])).ok();
    }

    async fn call(
        &mut self,
        request: Vec<u8>,
        files: &[File],
        on_progress: &dyn Fn(Progress),
    ) -> Result<Uint8Array, Problem> {
        let bytes = Uint8Array::from(request.as_slice());
        drop(request);
        let files: Array = files
            .iter()
            .map(|file| Array::of2(&file.path.as_str().into(), crate::files::object(file)))
            .collect();
        let message = object(&[("request", &bytes), ("files", &files)]);
        self.worker
            .post_message_with_transfer(&message, &Array::of1(&bytes.buffer()))
            .map_err(crate::files::problem)?;
        loop {
            match self.events.next().await.unwrap_or_else(|| Event::Crash("it was closed".into())) {
                Event::Progress(progress) => on_progress(progress),
                Event::Reply(reply) => return Ok(reply),
                Event::Crash(cause) => {
                    return Err(Problem::unavailable(format!(
                        "a worker crashed ({cause:.200}) and has been replaced; try again"
                    )));
                }
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

/// A long reply takes several tasks, so that the page does not freeze.
async fn copy_in(reply: &Uint8Array) -> Vec<u8> {
    const BYTES_IN_A_TASK: usize = 16 << 20;
    let mut bytes = Vec::with_capacity(reply.length() as usize);
    while bytes.len() < reply.length() as usize {
        let (start, end) = (bytes.len(), (bytes.len() + BYTES_IN_A_TASK).min(reply.length() as usize));
        bytes.resize(end, 0);
        reply.subarray(start as u32, end as u32).copy_to(&mut bytes[start..]);
        if end >= BYTES_IN_A_TASK {
            TimeoutFuture::new(0).await;
        }
    }
    bytes
}

fn object(entries: &[(&str, &JsValue)]) -> JsValue {
    let object = Object::new();
    for (key, value) in entries {
        Reflect::set(&object, &(*key).into(), value).ok();
    }
    object.into()
}

fn receive(data: &JsValue, sender: &UnboundedSender<Event>) {
    let number = |key: &str| field(data, key).as_f64().unwrap_or(0.0);
    let event = if let Ok(reply) = field(data, "reply").dyn_into::<Uint8Array>() {
        Event::Reply(reply)
    } else if let Some(cause) = field(data, "crash").as_string() {
        Event::Crash(cause)
    } else if field(data, "model").is_string() {
        return supply_robot(data);
    } else if field(data, "fetched").is_string() {
        return keep_offline(&field(data, "fetched"));
    } else if field(data, "lock").is_string() {
        return watch_lock(&field(data, "lock"), sender.clone());
    } else {
        Event::Progress(Progress { episodes: number("episodes") as u32, steps: number("steps") as u64 })
    };
    sender.unbounded_send(event).ok();
}

/// The worker holds the lock for as long as it lives.
fn watch_lock(name: &JsValue, sender: UnboundedSender<Event>) {
    let locks = field(&gloo::utils::window().navigator(), "locks");
    let on_release =
        Closure::once_into_js(move || drop(sender.unbounded_send(Event::Crash("it was stopped".into()))));
    if let Ok(request) = field(&locks, "request").dyn_into::<Function>() {
        request.call2(&locks, name, &on_release).ok();
    }
}
