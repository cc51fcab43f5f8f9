//! A workspace's host on threads and the disk.

mod engines;
mod files;
mod python;

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use episcope_containers::tree::Disk;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
pub use episcope_mujoco::search_packages_in;
use episcope_reader::Datasets;
use episcope_workspace::{Activity, Dataset, File, Host, Pending, Result};

pub use crate::files::{content, file_at, in_memory};
pub use crate::python::Python;

pub type OnActivity = Box<dyn Fn(Option<&Activity>)>;
/// Serves a request to run all of a trial's episodes.
pub type PlayElsewhere = Box<dyn Fn(EngineRequest, &[File]) -> Result<EngineReply>>;

pub struct Native {
    engines: engines::Pool,
    datasets: RefCell<Datasets>,
    started: Instant,
    pub on_activity: OnActivity,
    pub play_elsewhere: Option<PlayElsewhere>,
    /// Once it is set, no more episodes are played. What is finished can still be saved.
    pub interrupted: Arc<AtomicBool>,
}

impl Default for Native {
    fn default() -> Self {
        let (engines, datasets, interrupted) = Default::default();
        let (started, on_activity) = (Instant::now(), Box::new(|_: Option<&Activity>| ()));
        Self { engines, datasets, started, on_activity, play_elsewhere: None, interrupted }
    }
}

impl Native {
    /// Adds environments that run in Python. They are found on this thread and on those of its engines.
    pub fn connect(&mut self, python: Python) {
        python.registry.enter();
        self.engines.python = Some(python);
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
            if matches!(
                request,
                EngineRequest::Run(..) | EngineRequest::Study(..) | EngineRequest::Search(..)
            ) && self.interrupted.load(Ordering::Relaxed)
            {
                return Err(Problem::new(ProblemKind::Cancelled, "it was interrupted"));
            }
            match &self.play_elsewhere {
                Some(play) if matches!(request, EngineRequest::Run(..)) => play(request, files),
                _ => self.engines.ask(request, files, on_progress).await,
            }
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

    fn spreads_trials(&self) -> bool {
        self.play_elsewhere.is_some()
    }

    fn cores(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }
}
