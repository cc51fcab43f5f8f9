//! The one reader that keeps opened rollouts and logs. If it is lost, its successor reads the files again.

use std::rc::Rc;
use std::slice::from_ref;
use std::sync::{Arc, Weak};

use episcope_core::problem::Problem;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_workspace::{Dataset, File, Result};
use futures::channel::oneshot;
use futures::future::try_join_all;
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
            read_ahead(&mut worker, &dataset.files).await?;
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

/// Shares the parsing of each long table out among the cores.
async fn read_ahead(keeper: &mut Worker, files: &[File]) -> Result<()> {
    const FEWEST_BYTES_IN_A_PART: u64 = 8 << 20;
    const MOST_PARTS: u64 = 8;
    let cores = (gloo::utils::window().navigator().hardware_concurrency() as u64).min(MOST_PARTS);
    let mut helpers = Vec::new();
    for file in files {
        let parts = (file.len / FEWEST_BYTES_IN_A_PART).min(cores) as u32;
        let is_table = [".csv", ".tsv"].iter().any(|ending| file.path.to_ascii_lowercase().ends_with(ending));
        if parts < 2 || !is_table || files.iter().filter(|other| other.path == file.path).count() > 1 {
            continue;
        }
        // They are not put back, since a worker never returns its memory.
        while helpers.len() + 1 < parts as usize {
            helpers.push(READERS.with(|pool| *pool).take().await?);
        }
        let request = |part: u32| ReaderRequest::ReadAhead { part, parts, keeps: part == 0 };
        let workers = std::iter::once(&mut *keeper).chain(&mut helpers);
        let replies = (0..parts)
            .zip(workers)
            .map(|(part, worker)| worker.ask_unread(request(part), from_ref(file), &drop));
        let replies = try_join_all(replies).await?;
        replies[1..].iter().for_each(|reply| keeper.supply(reply));
    }
    Ok(())
}
