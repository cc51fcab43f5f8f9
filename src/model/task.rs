//! One job, on a pool of workers or on the GPU, with its progress.

use std::cell::{Cell, OnceCell, RefCell};

use episcope_core::episode::EpisodeTable;
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef, Progress};
use episcope_core::request::{Backend, Chunker, Job};
use episcope_envs::EnvSpec;
use futures::future::try_join_all;
use leptos::prelude::*;

use super::evaluate::{Activity, seconds_now};
use super::{Policy, Workspace};
use crate::workers::{ask_engine, cores, expect_reply};

pub(super) struct Task<'a> {
    pub workspace: Workspace,
    pub policy: &'a Policy,
    pub reference: &'a PolicyRef,
    pub job: Job,
    pub started: f64,
}

impl Task<'_> {
    fn report(&self, device: &str, progress: Progress) {
        let Job { episodes, horizon, .. } = self.job;
        // Episodes that run side by side end together, so their steps move the bar too.
        let share = f64::from(progress.episodes).max(progress.steps as f64 / f64::from(horizon))
            / f64::from(episodes);
        let steps_per_second = progress.steps as f64 / (seconds_now() - self.started).max(1e-3);
        self.workspace.activity.update(|activity| {
            *activity = activity.take().map(|activity| Activity {
                device: device.into(),
                progress,
                share,
                steps_per_second,
                ..activity
            });
        });
    }

    async fn run(
        &self,
        backend: Backend,
        job: Job,
        on_progress: &dyn Fn(Progress),
    ) -> Result<EngineReply, String> {
        ask_engine(
            EngineRequest::Run(self.reference.clone(), backend, job),
            &self.policy.contents,
            on_progress,
        )
        .await
    }

    pub async fn on_gpu(&self, is_software: bool) -> Result<EngineReply, String> {
        let device = if is_software { "GPU (software)" } else { "GPU" };
        self.report(device, Progress::default());
        self.run(Backend::Gpu, self.job, &|progress| self.report(device, progress)).await
    }

    /// With the reason, if a run in Python broke off after some episodes.
    pub async fn on_cpu(
        &self,
        env: &EnvSpec,
        lanes: usize,
    ) -> Result<(EpisodeTable, Option<String>), String> {
        let (wanted, episodes) =
            (self.workspace.workers.get_untracked().unwrap_or_else(cores), self.job.episodes);
        let copies = env.remote_copies();
        let chunker = match copies.map(|copies| wanted.min(copies / lanes)) {
            // At the end of every chunk, copies would stand idle.
            Some(..=1) => Chunker::new(episodes, 1, episodes as usize),
            workers => Chunker::new(episodes, workers.unwrap_or(wanted), lanes),
        };
        let (workers, chunker) = (chunker.workers(), RefCell::new(chunker));
        let table = RefCell::new(EpisodeTable::blank(episodes as usize, env.rewards.len()));
        let device =
            copies.map_or_else(|| format!("CPU × {workers}"), |_| format!("Python × {}", workers * lanes));
        let (shares, interruption) = (vec![Cell::new(Progress::default()); workers], OnceCell::new());
        let next_chunk = || chunker.borrow_mut().take().filter(|_| interruption.get().is_none());

        let work = async |own: &Cell<Progress>| {
            while let Some((first, count)) = next_chunk() {
                let (before, started) = (own.get(), seconds_now());
                let report = |progress: Progress| {
                    own.set(before + progress);
                    self.report(
                        &device,
                        shares.iter().fold(Progress::default(), |sum, share| sum + share.get()),
                    );
                };
                let chunk = match self.run(Backend::Cpu, self.job.part(first, count), &report).await {
                    Ok(EngineReply::Interrupted(chunk, why)) => {
                        interruption.set(why).ok();
                        chunk
                    }
                    answer => expect_reply!(answer, EngineReply::Ran(chunk) => chunk)?,
                };
                chunker.borrow_mut().record(count, seconds_now() - started);
                table.borrow_mut().paste(first as usize, &chunk);
                report(Progress { episodes: count, steps: chunk.steps() });
            }
            Ok::<_, String>(())
        };
        self.report(&device, Progress::default());
        try_join_all(shares.iter().map(work)).await?;
        let mut table = table.take();
        table.keep_first_finished();
        match interruption.into_inner() {
            Some(why) if table.is_empty() => Err(why),
            why => Ok((table, why)),
        }
    }
}
