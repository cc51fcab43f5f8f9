//! What a run holds beyond its table: steps and frames, replayed or read on demand.

use std::sync::PoisonError;

use episcope_core::episode::{Channel, Trace};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef, ReaderReply, ReaderRequest};
use episcope_core::request::{Backend, Job};
use episcope_core::rollout::Frame;

use super::{Evaluated, Origin, RunResult};
use crate::files::Dropped;
use crate::model::Policy;
use crate::workers::{ask_engine, ask_records, expect_reply};

impl Evaluated {
    async fn trace(&self, episode: u32) -> Result<(Trace, Vec<Channel>), String> {
        const KEPT: usize = 8;
        let kept = || self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, trace)) = kept().iter().find(|(other, _)| *other == episode) {
            return Ok((trace.clone(), Vec::new()));
        }
        let job = (self.evaluation.job, self.evaluation.backend);
        let (trace, extras) = replay(&self.policy, &self.contents, job, episode).await?;
        if !self.pictures.is_empty() {
            kept().insert(0, (episode, trace.clone()));
            kept().truncate(KEPT);
        }
        Ok((trace, extras))
    }
}

impl RunResult {
    /// An episode's steps, and the other values that a rollout has for them. A policy plays the episode
    /// again, on the backend that scored the run; it may lie beyond the run's last.
    pub async fn trace(&self, episode: u32, source: Option<Policy>) -> Result<(Trace, Vec<Channel>), String> {
        match &self.origin {
            Origin::Evaluated(run) => run.trace(episode).await,
            Origin::Saved(run) => {
                match (run.traces.iter().find(|(other, _)| *other == episode), source.zip(run.job)) {
                    (Some((_, trace)), _) => Ok(episcope_envs::unstow(trace.clone())),
                    (None, Some(_)) if run.table.is_none() => {
                        Err("Press Run to repeat these episodes and watch them.".into())
                    }
                    (None, Some((policy, job))) => {
                        let mut reference = policy.reference(Some(episcope_envs::exactly(&run.env)));
                        reference.options.scoring = run.scoring.clone();
                        replay(&reference, &policy.contents, job, episode).await
                    }
                    (None, None) if run.job.is_some() => {
                        Err("The link does not hold this episode. Drop the policy to rerun and watch it."
                            .into())
                    }
                    (None, None) => Err("The link does not hold this episode.".into()),
                }
            }
            Origin::Imported(run) => {
                let answer = ask_records(
                    vec![run.dataset.clone()],
                    ReaderRequest::Trace(run.reference.clone(), episode),
                )
                .await;
                expect_reply!(answer, ReaderReply::Trace(trace, extras) => (trace, extras))
            }
        }
    }

    /// The steps that a job's episodes spend in each cell of a maze.
    pub async fn visits(&self, job: Job, source: Policy) -> Result<Vec<u32>, String> {
        let request = EngineRequest::Visits(source.reference(Some(self.env_id().into())), job);
        expect_reply!(ask_engine(request, &source.contents, &drop).await, EngineReply::Visited(counts) => counts)
    }

    /// A rollout's episodes as an `.npz`, which its reader writes; `None` for other runs.
    pub async fn exported_rollout(&self, episodes: &[u32]) -> Option<Result<ReaderReply, String>> {
        let run = self.imported()?;
        Some(
            ask_records(
                vec![run.dataset.clone()],
                ReaderRequest::ExportRollout(run.reference.clone(), Some(episodes.to_vec())),
            )
            .await,
        )
    }

    /// `source` is a position in [`Self::pictures`].
    pub async fn frame(&self, source: usize, episode: u32, step: usize) -> Result<Frame, String> {
        if let Some(run) = self.evaluated() {
            return self
                .seen_with((source == 0).then_some(run.evaluation.setup.preprocessing), episode, step)
                .await;
        }
        let run = self.imported().ok_or("a link holds no pictures")?;
        let request = ReaderRequest::Frame { rollout: run.reference.clone(), source, episode, step };
        expect_reply!(ask_records(vec![run.dataset.clone()], request).await, ReaderReply::Frame(frame) => frame)
    }
}

/// Without a GPU the CPU stands in, and the player says if the return then differs.
async fn replay(
    policy: &PolicyRef,
    contents: &[Dropped],
    (job, backend): (Job, Backend),
    episode: u32,
) -> Result<(Trace, Vec<Channel>), String> {
    let on = |backend: Backend| {
        ask_engine(EngineRequest::Replay(policy.clone(), backend, job.part(episode, 1)), contents, &drop)
    };
    let answer = match on(backend).await {
        Ok(EngineReply::GpuFailed(_)) => on(Backend::Cpu).await,
        answer => answer,
    };
    expect_reply!(answer, EngineReply::Replayed(trace) => (trace, Vec::new()))
}
