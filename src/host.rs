//! The workspace's host in the browser: workers, `File` objects, IndexedDB and signals.

use std::sync::Arc;

use episcope_core::protocol::{EngineReply, EngineRequest, Progress, ReaderReply, ReaderRequest};
use episcope_saved::Bundle;
use episcope_workspace::{Activity, Dataset, Explainer, File, Host, Observer, Pending, Result};
use futures::future::LocalBoxFuture;
use gloo::timers::future::TimeoutFuture;
use js_sys::Uint8Array;
use leptos::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::files::{self, problem};
use crate::on_demand::{load_start, load_workers};

pub struct Browser {
    pub activity: RwSignal<Option<Activity>>,
}

struct Tracked(ArcTrigger);

impl Observer for Tracked {
    fn read(&self) {
        self.0.track();
    }

    fn changed(&self) {
        self.0.notify();
    }
}

impl Host for Browser {
    fn engine<'a>(
        &'a self,
        request: EngineRequest,
        files: &'a [File],
        on_progress: &'a dyn Fn(Progress),
    ) -> Pending<'a, EngineReply> {
        Box::pin(async move { (load_workers().await?.engine)(request, files, on_progress).await })
    }

    fn reader<'a>(
        &'a self,
        request: ReaderRequest,
        datasets: &'a [Arc<Dataset>],
    ) -> Pending<'a, ReaderReply> {
        Box::pin(async move { (load_workers().await?.reader)(request, datasets).await })
    }

    fn read<'a>(&'a self, file: &'a File) -> Pending<'a, Vec<u8>> {
        Box::pin(async {
            Ok(Uint8Array::new(&JsFuture::from(files::object(file).array_buffer()).await.map_err(problem)?)
                .to_vec())
        })
    }

    fn part(&self, file: &File, start: u64, len: u64) -> Result<File> {
        let slice = files::object(file)
            .slice_with_f64_and_f64(start as f64, start.saturating_add(len) as f64)
            .map_err(problem)?;
        Ok(File { stamp: file.stamp.rotate_left(32) ^ start, ..files::holding(&file.path, &slice)? })
    }

    fn file_of(&self, path: &str, bytes: &[u8]) -> Result<File> {
        files::from_bytes(path, bytes)
    }

    fn stored(&self) -> Pending<'_, Option<Vec<u8>>> {
        Box::pin(async { (load_start().await?.stored)().await })
    }

    fn stored_files<'a>(&'a self, bundles: &'a [Bundle]) -> Pending<'a, Vec<Vec<File>>> {
        Box::pin(async { (load_start().await?.stored_files)(bundles).await })
    }

    fn store<'a>(
        &'a self,
        snapshot: Option<Vec<u8>>,
        bundles: Vec<(String, Vec<File>)>,
        may_replace: &'a dyn Fn(&[u8]) -> bool,
    ) -> Pending<'a, bool> {
        Box::pin(async move { (load_start().await?.store)(snapshot, bundles, may_replace).await })
    }

    fn report(&self, activity: Option<&Activity>) {
        self.activity.set(activity.cloned());
    }

    fn install_drawings(&self) -> Pending<'_, ()> {
        Box::pin(crate::on_demand::install_drawings())
    }

    fn seconds(&self) -> f64 {
        gloo::utils::window().performance().map_or(0.0, |clock| clock.now() / 1000.0)
    }

    fn cores(&self) -> usize {
        (gloo::utils::window().navigator().hardware_concurrency() as usize).clamp(1, 16)
    }

    fn pause(&self) -> LocalBoxFuture<'_, ()> {
        Box::pin(TimeoutFuture::new(0))
    }

    fn explainer(&self) -> Pending<'_, Explainer> {
        Box::pin(async { Ok(crate::on_demand::load_findings().await?.1) })
    }

    fn observer(&self) -> Option<Box<dyn Observer>> {
        Some(Box::new(Tracked(ArcTrigger::new())))
    }
}
