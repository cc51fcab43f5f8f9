//! The one reader that keeps opened rollouts and logs. If it is lost, its successor reads the files again.

use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use episcope_core::protocol::{Discovery, ReaderReply, ReaderRequest, Records};
use episcope_core::rollout::Mapping;
use futures::channel::oneshot;
use futures::lock::Mutex;

use super::worker::Worker;
use super::{READERS, expect_reply};
use crate::files::Dropped;

/// The files of one drop. The worker forgets them when the last source from them is removed.
#[derive(Debug)]
pub struct Dataset {
    pub id: u32,
    pub files: Vec<Dropped>,
    /// The one file that is read, and the answers to its questions.
    only: Option<(String, Mapping)>,
    /// Known once it has been opened.
    has_secrets: AtomicBool,
}

impl Dataset {
    pub fn new(id: u32, files: Vec<Dropped>) -> Self {
        Self { id, files, only: None, has_secrets: AtomicBool::new(true) }
    }

    pub fn narrowed(&self, id: u32, path: String, answers: Mapping) -> Self {
        Self {
            id,
            files: self.files.clone(),
            only: Some((path, answers)),
            has_secrets: AtomicBool::new(true),
        }
    }

    pub fn is_narrowed(&self) -> bool {
        self.only.is_some()
    }

    pub fn answers(&self) -> Mapping {
        self.only.as_ref().map(|(_, answers)| answers.clone()).unwrap_or_default()
    }

    fn request(&self) -> ReaderRequest {
        ReaderRequest::Open(self.id, self.only.clone())
    }

    /// Whether some file may hold secrets, so that none may be stored as it is.
    pub fn has_secrets(&self) -> bool {
        self.has_secrets.load(Ordering::Relaxed)
    }

    /// Whether `other` is the same files, dropped again.
    pub fn has_files_of(&self, other: &Self) -> bool {
        !other.is_narrowed()
            && self.files.len() == other.files.len()
            && self.files.iter().zip(&other.files).all(|(ours, theirs)| ours.is_same_as(theirs))
    }
}

impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Drop for Dataset {
    fn drop(&mut self) {
        let id = self.id;
        leptos::task::spawn_local(async move { drop(ask_keeper(&[], ReaderRequest::Close(id), &[]).await) });
    }
}

struct Keeper {
    worker: Worker,
    datasets: Vec<u32>,
}

thread_local! {
    static KEEPER: Rc<Mutex<Option<Keeper>>> = Rc::default();
}

/// Dropping the future stops the reading.
pub async fn open_dataset(dataset: &Dataset) -> Result<(Discovery, Records), String> {
    let answer = ask_keeper(&[], dataset.request(), &dataset.files).await;
    expect_reply!(answer, ReaderReply::Opened(discovery, records) => (discovery, records))
        .inspect(|(_, records)| dataset.has_secrets.store(records.has_secrets, Ordering::Relaxed))
}

/// The request is finished even if its view goes away, since stopping it would cost the worker.
pub async fn ask_records(datasets: Vec<Arc<Dataset>>, request: ReaderRequest) -> Result<ReaderReply, String> {
    let (sender, receiver) = oneshot::channel();
    leptos::task::spawn_local(async move { drop(sender.send(ask_keeper(&datasets, request, &[]).await)) });
    receiver.await.map_err(|error| error.to_string())?
}

async fn ask_keeper(
    needed: &[Arc<Dataset>],
    request: ReaderRequest,
    files: &[Dropped],
) -> Result<ReaderReply, String> {
    let shared = KEEPER.with(Rc::clone);
    let mut slot = shared.lock().await;
    let alive = slot.take().and_then(|keeper| Some(Keeper { worker: keeper.worker.if_alive()?, ..keeper }));
    let mut keeper = match alive {
        Some(keeper) => keeper,
        None => Keeper { worker: READERS.with(|pool| *pool).take().await?, datasets: Vec::new() },
    };
    for dataset in needed {
        if !keeper.datasets.contains(&dataset.id) {
            keeper.worker.ask::<ReaderReply>(dataset.request(), &dataset.files, &drop).await??;
            keeper.datasets.push(dataset.id);
        }
    }
    if let ReaderRequest::Open(id, _) = request {
        keeper.datasets.push(id);
    }
    let reply = keeper.worker.ask(request, files, &drop).await?;
    *slot = Some(keeper);
    reply
}
