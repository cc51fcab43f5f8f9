//! All that a workspace needs from outside.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest, Reading};
use episcope_saved::Bundle;
use futures::future::{LocalBoxFuture, ready};

use crate::{Activity, Explainer, Result};

pub type Pending<'a, T> = LocalBoxFuture<'a, Result<T>>;

pub trait Host {
    /// Several requests may be served at once. Dropping the future cancels it.
    fn engine<'a>(
        &'a self,
        request: EngineRequest,
        files: &'a [File],
        on_progress: &'a dyn Fn(Progress),
    ) -> Pending<'a, EngineReply>;

    /// Served where `datasets` are open. A request to open one is for the only one given.
    fn reader<'a>(&'a self, request: ReaderRequest, datasets: &'a [Arc<Dataset>])
    -> Pending<'a, ReaderReply>;

    fn read<'a>(&'a self, file: &'a File) -> Pending<'a, Vec<u8>>;

    /// A stretch of a file, cut off at its end. Nothing is read.
    fn part(&self, file: &File, start: u64, len: u64) -> Result<File>;

    fn file_of(&self, path: &str, bytes: &[u8]) -> Result<File>;

    /// A file that the user did not give, on a host that can see such.
    fn find(&self, _path: &str) -> Option<File> {
        None
    }

    /// The sealed snapshot that is stored, if any.
    fn stored(&self) -> Pending<'_, Option<Vec<u8>>> {
        no_storage()
    }

    fn stored_files<'a>(&'a self, _bundles: &'a [Bundle]) -> Pending<'a, Vec<Vec<File>>> {
        no_storage()
    }

    /// Replaces all that is stored by a sealed snapshot and the files under each key, or does nothing. Tells
    /// whether it did, which it does only if `may_replace` accepts the snapshot that is there.
    fn store<'a>(
        &'a self,
        _snapshot: Option<Vec<u8>>,
        _bundles: Vec<(String, Vec<File>)>,
        _may_replace: &'a dyn Fn(&[u8]) -> bool,
    ) -> Pending<'a, bool> {
        no_storage()
    }

    /// See [`episcope_envs::drawings`], which only a browser has to fetch.
    fn install_drawings(&self) -> Pending<'_, ()> {
        Box::pin(ready(Ok(())))
    }

    /// `None` when all work has ended.
    fn report(&self, activity: Option<&Activity>);

    /// Since any fixed moment.
    fn seconds(&self) -> f64;

    fn cores(&self) -> usize;

    /// Whether it spreads a trial's episodes over other machines, and so wants them in one request.
    fn spreads_trials(&self) -> bool {
        false
    }

    /// Lets a screen be drawn between two large changes.
    fn pause(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(ready(()))
    }

    /// A host whose code comes in parts can fetch this one when it is first needed.
    fn explainer(&self) -> Pending<'_, Explainer> {
        Box::pin(ready(Ok(Explainer::linked())))
    }

    /// One for each part of the state.
    fn observer(&self) -> Option<Box<dyn Observer>> {
        None
    }
}

fn no_storage<T: 'static>() -> Pending<'static, T> {
    Box::pin(ready(Err(Problem::unavailable("there is no storage here"))))
}

pub trait Observer {
    fn read(&self);
    fn changed(&self);
}

/// A handle on a file, whose content only the host can reach.
#[derive(Clone, Debug)]
pub struct File {
    /// Folders are separated by `/`.
    pub path: String,
    pub len: u64,
    /// Tells apart files of one path and length, as the time of the last change does.
    pub stamp: u64,
    pub handle: Arc<dyn Any + Send + Sync>,
}

impl PartialEq for File {
    fn eq(&self, other: &Self) -> bool {
        (&self.path, self.len, self.stamp) == (&other.path, other.len, other.stamp)
    }
}

/// Files whose rollouts and logs a reader keeps. It may forget them once no source holds this.
#[derive(Debug)]
pub struct Dataset {
    pub id: u32,
    pub files: Vec<File>,
    pub(crate) reading: Reading,
    /// Until it has been opened, it may.
    pub(crate) has_secrets: AtomicBool,
}

impl Dataset {
    pub fn opening(&self) -> ReaderRequest {
        ReaderRequest::Open(self.id, Box::new(self.reading.clone()))
    }

    /// If so, none of its files may be stored as it is.
    pub(crate) fn has_secrets(&self) -> bool {
        self.has_secrets.load(Ordering::Relaxed)
    }
}

impl PartialEq for Dataset {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}
