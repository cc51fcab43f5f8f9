//! What opens, runs and stores. A shared summary needs none of it, so its code is fetched on first use.

use std::sync::Arc;

use episcope_workspace::{File, Opened, Result, RunResult};
use futures::FutureExt;
use futures::future::LocalBoxFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;

use crate::page::Page;

pub enum Work {
    /// The function changes the settings before the run.
    Open(Vec<File>, fn(Page)),
    Download(Vec<String>),
    Evaluate,
    Retest,
    CompareActions(Arc<RunResult>),
    Describe(u32),
    Refresh,
    ChangeChoice(String, Option<String>),
    /// Moves the runs of some sources to the method of another.
    MoveRuns(Vec<u32>, u32),
    Keep,
    SaveWorkspace,
}

pub type Perform = fn(Work) -> LocalBoxFuture<'static, Result<()>>;

impl Work {
    pub async fn done(self) -> Result<()> {
        crate::on_demand::load_work().await?(self).await
    }
}

pub fn perform(work: Work) -> LocalBoxFuture<'static, Result<()>> {
    match work {
        // The failures of files and policies are shown beside them.
        Work::Open(files, prepare) => open_and_run(files, prepare).map(|_| Ok(())).boxed_local(),
        Work::Download(targets) => download(targets).map(Ok).boxed_local(),
        Work::Evaluate => async { Page.evaluate().await.map(drop) }.boxed_local(),
        Work::Retest => async { Page.retest_best().await }.boxed_local(),
        Work::CompareActions(result) => async move { Page.compare_actions(&result).await }.boxed_local(),
        Work::Describe(id) => async move { Page.describe(id).map(Ok).await }.boxed_local(),
        Work::Refresh => async { Page.refresh().map(Ok).await }.boxed_local(),
        Work::ChangeChoice(name, value) => {
            async move { Page.change_choice(&name, value).await }.boxed_local()
        }
        Work::MoveRuns(ids, target) => async move { Page.move_runs_beside(&ids, target) }.boxed_local(),
        Work::Keep => async { Page.keep().map(Ok).await }.boxed_local(),
        Work::SaveWorkspace => save_workspace().boxed_local(),
    }
}

/// Adds the sources among the files, and starts to run the policies.
pub async fn open_and_run(files: Vec<File>, prepare: fn(Page)) -> Result<Opened> {
    // Most files but a lone policy lead to a view that comes on demand, which can arrive while they are read.
    if !matches!(&files[..], [only] if [".zip", ".onnx"].iter().any(|ending| only.path.ends_with(ending))) {
        spawn_local(async { drop(crate::on_demand::load_views().await) });
    }
    let opened = Page.open_dropped(files).await?;
    prepare(Page);
    if opened.is_runnable {
        Page.attempt(perform(Work::Evaluate));
    }
    Ok(opened)
}

/// Downloads files and models, and opens together those that arrive.
async fn download(targets: Vec<String>) {
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    for target in targets {
        Page.downloading.set(Some("Downloading…".into()));
        let outcome =
            crate::hosted::download(&target, &|progress| Page.downloading.set(Some(progress))).await;
        outcome.map_or_else(|problem| problems.push(problem), |downloaded| files.extend(downloaded));
    }
    Page.downloading.set(None);
    if !files.is_empty() {
        open_and_run(files, drop).await.ok();
    }
    problems.into_iter().for_each(|problem| Page.notify_unread(problem));
}

async fn save_workspace() -> Result<()> {
    let saved = Page.save().await?;
    for problem in saved.left_out {
        Page.notify(problem.worded(|why| format!("the file lacks it, because {why}")));
    }
    crate::export::offer("workspace.episcope", &saved.parts)
}
