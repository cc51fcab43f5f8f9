//! A workspace's host on threads and the disk.

mod engines;
mod files;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use episcope_containers::tree::Disk;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
use episcope_reader::Datasets;
use episcope_workspace::{Activity, Dataset, File, Host, Pending, Result};

pub use crate::files::{content, file_at};

pub type OnActivity = Box<dyn Fn(Option<&Activity>)>;

pub struct Native {
    engines: engines::Pool,
    datasets: RefCell<Datasets>,
    started: Instant,
    pub on_activity: OnActivity,
    /// Once it is set, no more episodes are played. What is finished can still be saved.
    pub interrupted: Arc<AtomicBool>,
}

impl Default for Native {
    fn default() -> Self {
        let (engines, datasets, interrupted) = Default::default();
        Self { engines, datasets, started: Instant::now(), on_activity: Box::new(|_| ()), interrupted }
    }
}

impl Host for Native {
    fn engine<'a>(
        &'a self,
        request: EngineRequest,
        files: &'a [File],
        on_progress: &'a dyn Fn(Progress),
    ) -> Pending<'a, EngineReply> {
        Box::pin(async move {
            if matches!(request, EngineRequest::Run(..) | EngineRequest::Study(..))
                && self.interrupted.load(Ordering::Relaxed)
            {
                return Err(Problem::new(ProblemKind::Cancelled, "it was interrupted"));
            }
            self.engines.ask(request, files, on_progress).await
        })
    }

    fn reader<'a>(
        &'a self,
        request: ReaderRequest,
        datasets: &'a [Arc<Dataset>],
    ) -> Pending<'a, ReaderReply> {
        let opened = datasets.iter().filter(|_| matches!(request, ReaderRequest::Open(..)));
        let files: Vec<_> = opened.flat_map(|dataset| files::inputs(&dataset.files)).collect();
        Box::pin(
            async move { episcope_reader::serve(request, &files, &Disk, &mut self.datasets.borrow_mut()) },
        )
    }

    fn read<'a>(&'a self, file: &'a File) -> Pending<'a, Vec<u8>> {
        Box::pin(async { content(file)?.to_vec().map_err(Problem::invalid) })
    }

    fn part(&self, file: &File, start: u64, len: u64) -> Result<File> {
        Ok(files::part(file, start, len))
    }

    fn file_of(&self, path: &str, bytes: &[u8]) -> Result<File> {
        Ok(files::in_memory(path, bytes))
    }

    fn find(&self, path: &str) -> Option<File> {
        // Opening a pipe would wait for ever.
        file_at(Some(path.as_ref()).filter(|path: &&std::path::Path| path.is_file())?).ok()
    }

    fn report(&self, activity: Option<&Activity>) {
        (self.on_activity)(activity);
    }

    fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn cores(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }
}
