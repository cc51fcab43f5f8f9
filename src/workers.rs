//! Typed requests to the reader and engine workers.

mod pool;
mod records;
mod worker;

use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files::Dropped;
use pool::Pool;
pub use records::{Dataset, ask_records, open_dataset};

thread_local! {
    static READERS: &'static Pool = Pool::new("reader");
    static ENGINES: &'static Pool = Pool::new("engine");
/// The engine that has been through the examined episode, kept from other work.
static EXAMINER: std::cell::Cell<Option<worker::Worker>> = const { std::cell::Cell::new(None) };
}

/// Takes the reply of the expected kind out of a worker's answer.
macro_rules! expect_reply {
    ($answer:expr, $pattern:pat => $value:expr) => {
        match $answer {
            Ok($pattern) => Ok($value),
            Ok(_) => Err("a worker gave an unexpected reply; reload the page".to_owned()),
            Err(error) => Err(error),
        }
    };
}
pub(crate) use expect_reply;

pub async fn ask_reader(request: ReaderRequest) -> Result<ReaderReply, String> {
    ask(READERS.with(|pool| *pool), request, &[], &drop).await
}

pub async fn ask_engine(
    request: EngineRequest,
    files: &[Dropped],
    on_progress: &dyn Fn(Progress),
) -> Result<EngineReply, String> {
    ask(ENGINES.with(|pool| *pool), request, files, on_progress).await
}

pub async fn ask_examiner(request: EngineRequest, files: &[Dropped]) -> Result<EngineReply, String> {
    let pool = ENGINES.with(|pool| *pool);
    let mut worker = match EXAMINER.take().and_then(worker::Worker::if_alive) {
        Some(worker) => worker,
        None => pool.take().await?,
    };
    let reply = worker.ask(request, files, &drop).await?;
    EXAMINER.replace(Some(worker)).into_iter().for_each(|other| pool.put_back(other));
    reply
}

/// Dropping the future ends the worker, which is how a request is cancelled. A crashed worker is not put
/// back, so the next request starts a new one.
async fn ask<Reply: DeserializeOwned>(
    pool: &Pool,
    request: impl Serialize,
    files: &[Dropped],
    on_progress: &dyn Fn(Progress),
) -> Result<Reply, String> {
    let mut worker = pool.take().await?;
    let reply = worker.ask(request, files, on_progress).await?;
    pool.put_back(worker);
    reply
}

/// Has a reader ready for the first file.
pub async fn warm_up() {
    ask_reader(ReaderRequest::Close(0)).await.ok();
}

pub fn cores() -> usize {
    (gloo::utils::window().navigator().hardware_concurrency() as usize).clamp(1, 16)
}
