//! What a result holds beyond its table: steps and frames, replayed or read on demand.

use std::slice::from_ref;
use std::sync::Arc;

use episcope_core::episode::{Channel, End, Trace};
use episcope_core::preprocess::Sight;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{EngineReply, EngineRequest, ExportedEpisode, ReaderReply, ReaderRequest};
use episcope_core::request::{Backend, Job};
use episcope_core::rollout::Frame;
use episcope_core::scene::Scene;
use episcope_envs::Moment;

use crate::{Result, RunResult, Selection, Workspace, expect_reply};

#[derive(Debug)]
pub struct Replay {
    pub selection: Selection,
    pub trace: Trace,
    /// The other values that a rollout has for each step.
    pub extras: Vec<Channel>,
    pub cumulative_rewards: Vec<f64>,
}

impl PartialEq for Replay {
    fn eq(&self, other: &Self) -> bool {
        self.selection == other.selection
    }
}

impl Replay {
    /// A saved rollout can be drawn if it names an environment whose observation is its whole state.
    pub fn drawing(&self, step: usize) -> Option<Scene> {
        let (run, trace) = (&self.selection.run, &self.trace);
        let env = run.env().filter(|env| env.state.len() == trace.states.len())?;
        let last = trace.states.first()?.values.len().checked_sub(1)?;
        let at = |channels: &[Channel]| {
            channels
                .iter()
                .map(|channel| channel.values.get(step.min(last)).copied())
                .collect::<Option<Vec<_>>>()
        };
        let (state, action) = (at(&trace.states)?, at(&trace.actions));
        let seed = run.job().map(|_| run.number(self.selection.episode)).or(run.study_seed);
        let mut scene = env.family.draw(&Moment {
            seed,
            trace,
            step: step.min(last),
            state: &state,
            action: action.as_deref(),
        })?;
        env.draw_push(&mut scene, trace, step, &state);
        Some(scene)
    }

    /// Why it ended. An analytic environment tells that from the last state, even of a new episode.
    pub fn ending(&self) -> &str {
        let (Selection { run, episode }, trace) = (&self.selection, &self.trace);
        let cause = || {
            let env = run.played_env().filter(|env| env.dynamics.is_some())?;
            let state = trace.state_at(trace.steps()).filter(|state| state.len() == env.state.len())?;
            env.terminations.get(usize::from(env.family.cause(&state))).copied()
        };
        cause().filter(|_| trace.end == End::Terminated).unwrap_or_else(|| run.ending(*episode, trace.end))
    }

    /// Absent for a new episode, which is not part of the result.
    pub fn stored_return(&self) -> Option<f64> {
        let Selection { run, episode } = &self.selection;
        let is_in_run = run.job().is_none_or(|(job, _)| *episode < job.episodes);
        run.table().returns.get(*episode as usize).copied().or(is_in_run.then_some(self.trace.total_return))
    }
}

impl Workspace {
    /// For work that needs no source, such as sorting or encoding.
    pub async fn ask_reader(&self, request: ReaderRequest) -> Result<ReaderReply> {
        self.host.reader(request, &[]).await
    }

    pub async fn replay(&self, selection: Selection) -> Result<Arc<Replay>> {
        if selection.run.env().is_some_and(|env| env.family.draws_on_demand()) {
            self.host.install_drawings().await?;
        }
        let (trace, extras) = self.trace(&selection.run, selection.episode).await?;
        Ok(Arc::new(Replay { cumulative_rewards: trace.cumulative_rewards(), trace, extras, selection }))
    }

    /// An episode's steps, and the other values that a rollout has for them. A policy plays the episode again, on
    /// the backend that scored it; it may lie beyond the last of the run.
    pub(crate) async fn trace(&self, result: &RunResult, episode: u32) -> Result<(Trace, Vec<Channel>)> {
        if let Some(imported) = result.imported() {
            let request = ReaderRequest::Trace(imported.reference.clone(), episode);
            let answer = self.host.reader(request, from_ref(&imported.dataset)).await;
            return expect_reply!(answer, ReaderReply::Trace(trace, extras) => (trace, extras));
        }
        if let Some((_, trace)) =
            result.stored().and_then(|stored| stored.traces.iter().find(|(other, _)| *other == episode))
        {
            return Ok(episcope_envs::unstow(trace.clone()));
        }
        let (policy, (job, backend)) = match (&result.policy, result.job()) {
            (Some(_), _) if result.table().is_empty() => {
                Err("Press Run to repeat these episodes and watch them.")
            }
            (Some(policy), Some(job)) => Ok((policy, job)),
            (None, Some(_)) => {
                Err("The link does not hold this episode. Drop the policy to rerun and watch it.")
            }
            _ => Err("The link does not hold this episode."),
        }?;
        let on = |backend| {
            self.ask(policy, move |policy| EngineRequest::Replay(policy, backend, job.part(episode, 1)))
        };
        // Without a GPU the CPU stands in, and the player says if the return then differs.
        let answer = match on(backend).await {
            Err(Problem { kind: ProblemKind::Gpu, .. }) => on(Backend::Cpu).await,
            answer => answer,
        };
        expect_reply!(answer, EngineReply::Replayed(trace) => (trace, Vec::new()))
    }

    /// `source` is a position in [`RunResult::pictures`]. An evaluated episode's are drawn again from its actions.
    pub async fn frame(&self, replay: &Replay, source: usize, step: usize) -> Result<Frame> {
        let Selection { run, episode } = &replay.selection;
        if let Some(evaluated) = run.evaluated() {
            let preprocessing = (source == 0).then_some(evaluated.evaluation.setup.preprocessing);
            let (env, seed, actions) =
                (run.env_id().into(), run.number(*episode), replay.trace.action_rows());
            let answer = self
                .host
                .engine(EngineRequest::See(Sight { env, seed, actions, step, preprocessing }), &[], &drop)
                .await;
            return expect_reply!(answer, EngineReply::Seen(frame) => frame);
        }
        let imported = run.imported().ok_or("a link holds no pictures")?;
        let request =
            ReaderRequest::Frame { rollout: imported.reference.clone(), source, episode: *episode, step };
        expect_reply!(self.host.reader(request, from_ref(&imported.dataset)).await, ReaderReply::Frame(frame) => frame)
    }

    /// The steps that a job's episodes spend in each cell.
    pub async fn visits(&self, result: &RunResult, job: Job) -> Result<Vec<u32>> {
        let policy = result.policy.as_ref().ok_or("its policy is not here")?;
        expect_reply!(self.ask(policy, |policy| EngineRequest::Visits(policy, job)).await, EngineReply::Visited(counts) => counts)
    }

    pub async fn npz(
        &self,
        result: &RunResult,
        episodes: &[u32],
        on_progress: &dyn Fn(f64),
    ) -> Result<Vec<u8>> {
        let answer = if let Some(imported) = result.imported() {
            let request = ReaderRequest::ExportRollout(imported.reference.clone(), Some(episodes.to_vec()));
            self.host.reader(request, from_ref(&imported.dataset)).await
        } else {
            let mut exported = Vec::new();
            for &episode in episodes {
                let (trace, extras) = self.trace(result, episode).await?;
                exported.push(ExportedEpisode {
                    number: result.number(episode),
                    ending: trace.end.into(),
                    trace,
                    extras,
                });
                on_progress(exported.len() as f64 / episodes.len() as f64);
            }
            self.ask_reader(ReaderRequest::ExportEpisodes(exported, result.env_id().into())).await
        };
        expect_reply!(answer, ReaderReply::Npz(bytes, _) => bytes)
    }
}
