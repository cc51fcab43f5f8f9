//! Work on a thread of its own. That thread never touches Python: it sends events, which Python waits for without
//! the GIL and answers on the caller's thread. So signals are heard, and environments stay where they were made.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use episcope_core::problem::Problem;
use episcope_envs::bridged::Registry;
use episcope_native::Native;
use episcope_workspace::Activity;
use futures::future::{AbortHandle, Abortable};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::trial::Trial;

/// As much as a program's main thread has.
const STACK_BYTES: usize = 16 << 20;
const INTERRUPTED: &str = "it was interrupted";

/// JSON about the work, the JSON that it printed, and any binary output.
#[derive(Default)]
pub struct Output {
    pub about: String,
    pub json: Option<String>,
    pub bytes: Vec<u8>,
}

impl From<serde_json::Value> for Output {
    fn from(about: serde_json::Value) -> Self {
        Self { about: about.to_string(), ..Self::default() }
    }
}

pub enum Event {
    Progress(Activity),
    /// A request of the bridge's protocol, from the engine with this number.
    Exchange(u64, Vec<u8>),
    Trial(Trial),
    Done(anyhow::Result<Output>),
}

type Message = (Event, Option<Sender<Vec<u8>>>);

#[derive(Clone)]
pub struct Caller(Sender<Message>);

impl Caller {
    fn tell(&self, event: Event) {
        self.0.send((event, None)).ok();
    }

    /// Fails once the call has been closed.
    pub fn ask(&self, event: Event) -> Result<Vec<u8>, Problem> {
        let (reply, replied) = channel();
        self.0.send((event, Some(reply))).ok();
        replied.recv().map_err(|_| INTERRUPTED.into())
    }

    fn host(&self, catalogue: &[u8]) -> Result<Native, Problem> {
        let (mut host, caller) = (Native::default(), self.clone());
        host.on_activity = Box::new(move |activity: Option<&Activity>| {
            activity.into_iter().for_each(|own| caller.tell(Event::Progress(own.clone())));
        });
        if !catalogue.is_empty() {
            let (caller, interrupted) = (self.clone(), host.interrupted.clone());
            let exchange = Arc::new(move |request: &[u8], is_run: bool| {
                // A whole run is one request to an engine. Between two of its steps is the only place to stop it.
                match is_run && interrupted.load(Ordering::Relaxed) {
                    true => Err(Problem::from(INTERRUPTED)),
                    false => caller.ask(Event::Exchange(thread_number(), request.into())),
                }
            });
            host.connect(episcope_native::Python { registry: Registry::of(catalogue)?, exchange });
        }
        Ok(host)
    }
}

fn thread_number() -> u64 {
    let mut hasher = DefaultHasher::new();
    std::thread::current().id().hash(&mut hasher);
    hasher.finish()
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[pyclass(frozen, module = "episcope._native")]
pub struct Call {
    events: Mutex<Option<Receiver<Message>>>,
    /// Of the last event.
    reply: Mutex<Option<Sender<Vec<u8>>>>,
    abort: AbortHandle,
}

impl Call {
    /// `catalogue` describes the environments in Python, and is empty if there are none.
    pub fn start(
        catalogue: &[u8],
        work: impl AsyncFnOnce(Native, Caller) -> anyhow::Result<Output> + Send + 'static,
    ) -> PyResult<Self> {
        let ((sender, events), (abort, registration)) = (channel(), AbortHandle::new_pair());
        let (caller, catalogue) = (Caller(sender), catalogue.to_vec());
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            let whole = async { work(caller.host(&catalogue)?, caller.clone()).await };
            if let Ok(outcome) = pollster::block_on(Abortable::new(whole, registration)) {
                caller.tell(Event::Done(outcome));
            }
        })?;
        Ok(Self { events: Mutex::new(Some(events)), reply: Mutex::default(), abort })
    }
}

#[pymethods]
impl Call {
    /// The kind of the next event and its values, or `None` if none comes in time.
    fn next(&self, py: Python<'_>, milliseconds: u64) -> PyResult<Option<Py<PyAny>>> {
        let wait = || match &*locked(&self.events) {
            Some(events) => events.recv_timeout(Duration::from_millis(milliseconds)),
            None => Err(RecvTimeoutError::Disconnected),
        };
        let (event, reply) = match py.detach(wait) {
            Ok(message) => message,
            Err(RecvTimeoutError::Timeout) => return Ok(None),
            Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("Episcope's thread crashed"));
            }
        };
        *locked(&self.reply) = reply;
        let event = match event {
            Event::Progress(own) => {
                ("progress", own.policy(), own.cell, own.cells(), own.share, own.episodes).into_py_any(py)
            }
            Event::Exchange(engine, request) => {
                ("exchange", engine, PyBytes::new(py, &request)).into_py_any(py)
            }
            Event::Trial(trial) => ("trial", trial).into_py_any(py),
            Event::Done(Ok(Output { about, json, bytes })) => {
                ("done", about, json, PyBytes::new(py, &bytes)).into_py_any(py)
            }
            Event::Done(Err(error)) => ("failed", format!("{error:#}")).into_py_any(py),
        };
        event.map(Some)
    }

    /// Answers the last event.
    fn answer(&self, reply: &[u8]) {
        if let Some(asker) = locked(&self.reply).take() {
            asker.send(reply.into()).ok();
        }
    }

    /// Gives up the work. Engines end by themselves, after the chunk that they are playing.
    fn close(&self) {
        self.abort.abort();
        locked(&self.events).take();
        locked(&self.reply).take();
    }
}
