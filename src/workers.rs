//! Requests to the reader and engine workers. The code that reads their replies is large, so it comes on demand.

mod pool;
mod records;
mod worker;

use std::cell::Cell;
use std::sync::Arc;

use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
use episcope_core::robot::RobotRequest;
use episcope_workspace::{Dataset, File, Pending, Result};

use self::pool::Pool;
use self::worker::Worker;

thread_local! {
    static READERS: &'static Pool = Pool::new("reader");
    static ENGINES: &'static Pool = Pool::new("engine");
    /// The engine that has been through the examined episode, or that has a driven robot, kept from other work.
    static EXAMINER: Cell<Option<Worker>> = const { Cell::new(None) };
}

type AskEngine = for<'a> fn(EngineRequest, &'a [File], &'a dyn Fn(Progress)) -> Pending<'a, EngineReply>;
type AskReader = for<'a> fn(ReaderRequest, &'a [Arc<Dataset>]) -> Pending<'a, ReaderReply>;

pub struct Clients {
    pub engine: AskEngine,
    pub reader: AskReader,
    expect_files: fn(),
}

pub fn clients() -> Clients {
    Clients {
        engine: |request, files, on_progress| Box::pin(ask_engine(request, files, on_progress)),
        reader: |request, datasets| Box::pin(ask_reader(request, datasets)),
        expect_files: || READERS.with(|pool| pool.expect_files()),
    }
}

async fn ask_reader(request: ReaderRequest, datasets: &[Arc<Dataset>]) -> Result<ReaderReply> {
    if !datasets.is_empty() {
        return records::ask(request, datasets).await;
    }
    let pool = READERS.with(|pool| *pool);
    let mut worker = pool.take().await?;
    let reply = worker.ask(request, &[], &drop).await?;
    pool.put_back(worker);
    reply
}

/// Dropping the future ends the worker, which is how a request is cancelled. A crashed worker is not put back, so the
/// next request starts a new one.
async fn ask_engine(
    request: EngineRequest,
    files: &[File],
    on_progress: &dyn Fn(Progress),
) -> Result<EngineReply> {
    let (pool, examines) = (
        ENGINES.with(|pool| *pool),
        matches!(request, EngineRequest::Examine(..) | EngineRequest::Robot(_, RobotRequest::Drive(_))),
    );
    let mut worker = match examines.then(|| EXAMINER.take()?.if_alive()).flatten() {
        Some(worker) => worker,
        None => pool.take().await?,
    };
    let reply = worker.ask(request, files, on_progress).await?;
    if examines { EXAMINER.replace(Some(worker)) } else { Some(worker) }
        .into_iter()
        .for_each(|idle| pool.put_back(idle));
    reply
}

/// Has a reader ready for the first file.
pub async fn warm_up() {
    if let Ok(clients) = crate::on_demand::load_workers().await {
        (clients.reader)(ReaderRequest::Close(0), &[]).await.ok();
    }
}

/// Choosing or dragging files takes a moment, in which the code for rollouts and logs can come.
pub async fn expect_files() {
    if let Ok(clients) = crate::on_demand::load_workers().await {
        (clients.expect_files)();
        crate::on_demand::load_views().await.ok();
    }
}
