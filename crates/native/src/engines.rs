//! Engines on threads of their own, each with its own copy of the policy, as the page's workers have.

use std::cell::RefCell;
use std::sync::mpsc::{Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply, EngineRequest, Progress};
use episcope_engine::{Link, Platform, Session};
use episcope_envs::EnvSpec;
use episcope_workspace::{File, Result};
use futures::StreamExt;
use futures::channel::mpsc::{UnboundedSender, unbounded};

use crate::Python;

/// Reading a deep ONNX graph takes more than a thread's usual stack.
const STACK_BYTES: usize = 16 << 20;
const BETWEEN_REPORTS: Duration = Duration::from_millis(200);

enum Event {
    Progress(Progress),
    Reply(Box<Result<EngineReply>>),
}

type Engine = Sender<(EngineRequest, Vec<File>, UnboundedSender<Event>)>;

/// The last of the idle engines was used last, and its cache is the likeliest to help.
#[derive(Default)]
pub struct Pool {
    idle: RefCell<Vec<(Engine, JoinHandle<()>)>>,
    pub python: Option<Python>,
}

/// A GPU driver that is still being closed while the program exits can crash it.
impl Drop for Pool {
    fn drop(&mut self) {
        for (engine, thread) in self.idle.take() {
            drop(engine);
            thread.join().ok();
        }
    }
}

impl Pool {
    /// If the future is dropped, its thread ends once it has served the request.
    pub async fn ask(
        &self,
        request: EngineRequest,
        files: &[File],
        on_progress: &dyn Fn(Progress),
    ) -> Result<EngineReply> {
        let idle = self.idle.borrow_mut().pop();
        let ((engine, thread), (sender, mut events)) =
            (idle.map_or_else(|| start(self.python.clone()), Ok)?, unbounded());
        engine.send((request, files.into(), sender)).ok();
        loop {
            match events.next().await.ok_or_else(|| Problem::unavailable("a worker thread crashed"))? {
                Event::Progress(progress) => on_progress(progress),
                Event::Reply(reply) => {
                    self.idle.borrow_mut().push((engine, thread));
                    return *reply;
                }
            }
        }
    }
}

fn start(python: Option<Python>) -> Result<(Engine, JoinHandle<()>)> {
    let (engine, requests): (Engine, _) = channel();
    let serve = move || {
        python.iter().for_each(|python| python.registry.enter());
        let mut session = Session::default();
        for (request, files, events) in requests {
            let platform = Bare { python: python.clone(), is_run: matches!(request, EngineRequest::Run(..)) };
            let mut reported = Instant::now();
            let mut report = |progress| {
                if reported.elapsed() >= BETWEEN_REPORTS {
                    reported = Instant::now();
                    events.unbounded_send(Event::Progress(progress)).ok();
                }
            };
            let reply = pollster::block_on(session.serve(
                &platform,
                request,
                &crate::files::inputs(&files),
                &mut report,
            ));
            events.unbounded_send(Event::Reply(Box::new(reply))).ok();
        }
    };
    Ok((
        engine,
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(serve).map_err(Problem::unavailable)?,
    ))
}

/// MuJoCo is found when it is needed. Python is at hand only if it is the caller.
struct Bare {
    python: Option<Python>,
    is_run: bool,
}

impl Link for Bare {
    async fn exchange(&self, _: usize, request: &[u8]) -> Result<Vec<u8>> {
        let python = self.python.as_ref().ok_or_else(|| Problem::unavailable("there is no Python here"))?;
        (python.exchange)(request, self.is_run)
    }
}

impl Platform for Bare {
    async fn load_mujoco(&self) -> Result<()> {
        episcope_mujoco::load()
    }

    async fn load_physics(&self, env: &EnvSpec) -> Result<()> {
        episcope_mujoco::load_task(env)
    }
}
