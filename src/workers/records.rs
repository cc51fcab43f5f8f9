//! The one reader that keeps opened rollouts and logs. If it is lost, its successor reads the files again.

use std::rc::Rc;
use std::sync::{Arc, Weak};

use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_workspace::{Dataset, Result};
use futures::channel::oneshot;
use futures::lock::Mutex;

use super::READERS;
use super::worker::Worker;

struct Keeper {
    worker: Worker,
    datasets: Vec<(u32, Weak<Dataset>)>,
}

thread_local! {
    static KEEPER: Rc<Mutex<Option<Keeper>>> = Rc::default();
}

/// Opening stops if its future is dropped. Any other request is finished, since stopping it would cost the worker.
pub async fn ask(request: ReaderRequest, datasets: &[Arc<Dataset>]) -> Result<ReaderReply> {
    if matches!(request, ReaderRequest::Open(..)) {
        return ask_keeper(request, datasets).await;
    }
    let ((sender, receiver), datasets) = (oneshot::channel(), datasets.to_vec());
    leptos::task::spawn_local(async move { drop(sender.send(ask_keeper(request, &datasets).await)) });
    receiver.await.map_err(Problem::unavailable)?
}

async fn ask_keeper(request: ReaderRequest, needed: &[Arc<Dataset>]) -> Result<ReaderReply> {
    let shared = KEEPER.with(Rc::clone);
    let mut slot = shared.lock().await;
    let Keeper { mut worker, mut datasets } =
        match slot.take().and_then(|keeper| Some(Keeper { worker: keeper.worker.if_alive()?, ..keeper })) {
            Some(keeper) => keeper,
            None => Keeper { worker: READERS.with(|pool| *pool).take().await?, datasets: Vec::new() },
        };
    while let Some(unused) = datasets.iter().position(|(_, dataset)| dataset.strong_count() == 0) {
        worker.ask::<ReaderReply>(ReaderRequest::Close(datasets.swap_remove(unused).0), &[], &drop).await??;
    }
    let mut reply = None;
    for dataset in needed {
        if datasets.iter().all(|(id, _)| *id != dataset.id) {
            reply = Some(worker.ask(dataset.opening(), &dataset.files, &drop).await?);
            datasets.push((dataset.id, Arc::downgrade(dataset)));
        }
    }
    let reply = match reply.filter(|_| matches!(request, ReaderRequest::Open(..))) {
        Some(opened) => opened,
        None => worker.ask(request, &[], &drop).await?,
    };
    *slot = Some(Keeper { worker, datasets });
    reply
}
