//! The one loop that plays episodes: it chooses a backend, deals out chunks, and reports progress.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::Arc;

use episcope_core::policy::Setup;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, GpuInfo, PolicyRef, Progress};
use episcope_core::request::{Backend, BackendChoice, BackendTest, Chunker, Job};
use episcope_envs::Env;
use futures::future::join_all;

use crate::tasks::Kind;
use crate::trial::Runnable;
use crate::{Result, Workspace, expect_reply};

/// Episodes that can be played in any chunks.
pub(crate) trait Batch {
    /// Those that are still to be played.
    fn len(&self) -> u32;
    fn request(&self, policy: PolicyRef, backend: Backend, first: u32, count: u32) -> EngineRequest;
    /// Gives the steps that were taken.
    fn record(&self, first: u32, count: u32, reply: EngineReply) -> Result<u64>;
    /// Whether an engine reports progress within a chunk, so that a GPU can take all at once.
    fn reports_progress(&self) -> bool;
}

/// A trial that is ready to run.
pub(crate) struct Dispatch {
    pub policy: Runnable,
    pub setup: Arc<Setup>,
    pub env: Env,
    pub backend: Backend,
    pub is_software: bool,
    pub warnings: Vec<String>,
    /// Whose progress it is.
    pub task: Kind,
}

impl Dispatch {
    /// Fails with any open questions.
    pub fn new(
        policy: Runnable,
        setup: Arc<Setup>,
        actions: episcope_core::request::Actions,
        task: Kind,
    ) -> Result<Self> {
        let warnings = setup.check(actions).map_err(Problem::asking)?;
        let env = episcope_envs::find(&setup.env.value)?;
        Ok(Self { policy, setup, env, backend: Backend::Cpu, is_software: false, warnings, task })
    }

    /// Whether the CPU takes over after this outcome, in which case all must be played again.
    pub fn falls_back<T>(&mut self, outcome: &Result<T>) -> bool {
        let Err(Problem { kind: ProblemKind::Gpu, cause, .. }) = outcome else { return false };
        self.warnings.push(format!("The run was redone on the CPU, because {cause}."));
        std::mem::replace(&mut self.backend, Backend::Cpu) == Backend::Gpu
    }
}

impl Workspace {
    pub(crate) fn worker_count(&self) -> usize {
        self.workers.get().unwrap_or_else(|| self.host.cores())
    }

    pub async fn find_gpu(&self) -> Result<Option<GpuInfo>> {
        expect_reply!(self.host.engine(EngineRequest::FindGpu, &[], &drop).await, EngineReply::Gpu(gpu) => gpu)
    }

    pub(crate) async fn test_backends(&self, policy: &Runnable, job: Job) -> Result<BackendTest> {
        match self.ask(policy, |policy| EngineRequest::TestBackends(policy, job)).await {
            Err(Problem { kind: ProblemKind::Gpu, cause, .. }) => Ok(BackendTest::failed(cause)),
            answer => expect_reply!(answer, EngineReply::BackendsTested(test) => test),
        }
    }

    /// `job` is as much work as is to be done.
    pub(crate) async fn choose_backend(
        &self,
        dispatch: &mut Dispatch,
        choice: BackendChoice,
        job: Job,
    ) -> Result<()> {
        let gpu = if choice.may_use_gpu(&dispatch.setup, &job) { self.find_gpu().await? } else { None };
        dispatch.backend = choice.resolve(&dispatch.setup, gpu.as_ref())?;
        dispatch.is_software = gpu.is_some_and(|gpu| gpu.software);
        if (choice, dispatch.backend) == (BackendChoice::Auto, Backend::Gpu) {
            let (backend, warning) =
                self.test_backends(&dispatch.policy, job).await?.verdict(self.worker_count());
            dispatch.backend = backend;
            dispatch.warnings.extend(warning);
        }
        Ok(())
    }

    /// After a failure, the chunks that are under way are still recorded.
    pub(crate) async fn play(&self, dispatch: &Dispatch, horizon: u32, batch: &dyn Batch) -> Result<()> {
        let (episodes, lanes, wanted) = (batch.len(), dispatch.setup.lanes, self.worker_count());
        let (is_on_gpu, copies) = (dispatch.backend == Backend::Gpu, dispatch.env.remote_copies());
        let whole = || Chunker::new(episodes, 1, episodes.max(1) as usize);
        let chunker = match copies.map(|copies| wanted.min(copies / lanes)) {
            _ if (is_on_gpu || self.host.spreads_trials()) && batch.reports_progress() => whole(),
            _ if is_on_gpu => Chunker::new(episodes, 1, 1_024),
            // At the end of every chunk, Python's copies would stand idle.
            Some(..=1) => whole(),
            workers => Chunker::new(episodes, workers.unwrap_or(wanted), lanes),
        };
        let device = match (is_on_gpu, copies) {
            (true, _) => if dispatch.is_software { "GPU (software)" } else { "GPU" }.into(),
            (_, Some(_)) => format!("Python × {}", chunker.workers() * lanes),
            _ => format!("CPU × {}", chunker.workers()),
        };
        let (shares, begun) = (vec![Cell::new(Progress::default()); chunker.workers()], self.host.seconds());
        let report = || {
            let progress = shares.iter().fold(Progress::default(), |sum, share| sum + share.get());
            // Episodes that run side by side end together, so their steps move the bar too.
            let done = f64::from(progress.episodes).max(progress.steps as f64 / f64::from(horizon));
            self.update_activity(&dispatch.task, &|activity| {
                (activity.device, activity.progress, activity.episodes) =
                    (device.clone(), progress, episodes);
                activity.share = done / f64::from(episodes.max(1));
                activity.steps_per_second = progress.steps as f64 / (self.host.seconds() - begun).max(1e-3);
            });
        };
        // A GPU takes about as long for a few episodes as for thousands.
        let patience = if is_on_gpu { 10.0 } else { 1.0 };
        let (chunker, failure) = (RefCell::new(chunker), OnceCell::new());
        let next_chunk = || chunker.borrow_mut().take().filter(|_| failure.get().is_none());
        let work = async |own: &Cell<Progress>| {
            while let Some((first, count)) = next_chunk() {
                let (before, started) = (own.get(), self.host.seconds());
                let advance = |progress: Progress| {
                    own.set(before + progress);
                    report();
                };
                let request =
                    batch.request(dispatch.policy.reference.clone(), dispatch.backend, first, count);
                let reply = self.host.engine(request, &dispatch.policy.files, &advance).await;
                chunker.borrow_mut().record(count, (self.host.seconds() - started) / patience);
                match reply.and_then(|reply| batch.record(first, count, reply)) {
                    Ok(steps) => advance(Progress { episodes: count, steps }),
                    Err(problem) => drop(failure.set(problem)),
                }
            }
        };
        report();
        join_all(shares.iter().map(work)).await;
        failure.into_inner().map_or(Ok(()), Err)
    }
}
