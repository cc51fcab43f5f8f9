//! Asks what the selected policies would do, and how they do on each task.

use std::sync::Arc;

use episcope_core::examination::{
    Examined, MOST_EXAMINED, MOST_FRAME_BYTES, Recording, StateMaps, StepQuery, StepReport, TaskMatrix,
};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::request::{Job, RunSettings};
use episcope_core::rollout::Frame;
use episcope_core::setting::SettingValues;
use episcope_core::task::{ENV_TASK, POLICY_TASK};
use leptos::prelude::*;

use super::{Origin, Policy, Replay, RunResult, Selection, Workspace};
use crate::workers::{ask_engine, ask_examiner, expect_reply};

/// Each cell of a task matrix is a run of its own, which nobody has asked for.
const MOST_MATRIX_EPISODES: u32 = 1_000;

impl Policy {
    /// One from a link or a workspace has not been read yet.
    pub fn is_examinable(&self) -> bool {
        self.selected && (self.info.is_some() || self.errors.is_empty())
    }

    /// On the episode's environment, if it has one.
    fn on_episode(&self, replay: Option<&Replay>) -> PolicyRef {
        self.reference(
            replay.and_then(|replay| replay.selection.run.env()).map(|env| episcope_envs::exactly(&env.id)),
        )
    }

    pub async fn examine(
        &self,
        replay: Option<&Replay>,
        step: usize,
        answers: &SettingValues,
    ) -> Result<StepReport, String> {
        let key = |Selection { run, episode }: &Selection| u64::from(run.id) << 32 | u64::from(*episode);
        let mut recording = None;
        loop {
            let episode = replay.map(|replay| key(&replay.selection));
            let question = StepQuery { answers: answers.clone(), episode, recording, step };
            let answer = ask_examiner(
                EngineRequest::Examine(self.on_episode(replay), Box::new(question)),
                &self.contents,
            )
            .await;
            recording = match (expect_reply!(answer, EngineReply::Examined(examined) => examined)?, replay) {
                (Examined::Found(finding), _) => return Ok(*finding),
                (Examined::NeedsRecording { with_frames }, Some(replay)) => {
                    Some(replay.recording(with_frames).await?)
                }
                (_, None) => return Err("there is no episode".into()),
            };
        }
    }

    /// Empty unless the environment is analytic.
    pub async fn map_states(
        &self,
        replay: Option<&Replay>,
        step: usize,
        answers: &SettingValues,
        settings: &RunSettings,
    ) -> Result<StateMaps, String> {
        let (reference, state) =
            (self.on_episode(replay), replay.and_then(|replay| replay.trace.state_at(step)));
        let id = reference.options.env.as_ref().or(self.setup.as_ref().map(|setup| &setup.env.value));
        if id.and_then(|id| episcope_envs::find(id).ok()).is_none_or(|env| env.dynamics.is_none()) {
            return Ok(StateMaps::default());
        }
        let answer = ask_engine(
            EngineRequest::MapStates(reference, answers.clone(), state, settings.clone()),
            &self.contents,
            &drop,
        )
        .await;
        expect_reply!(answer, EngineReply::StatesMapped(maps) => *maps)
    }
}

impl Replay {
    async fn recording(&self, with_frames: bool) -> Result<Recording, String> {
        let Selection { run, episode } = &self.selection;
        let (seed, mut frames, mut bytes) = (run.job().map(|_| run.number(*episode)), Vec::<Frame>::new(), 0);
        if let Origin::Imported(imported) = &run.origin
            && let Some(source) = imported.info.observed_frames().filter(|_| with_frames)
        {
            while frames.len() < self.trace.steps() && bytes < MOST_FRAME_BYTES {
                let frame = run.frame(source, *episode, frames.len()).await?;
                bytes += frame.pixels.len();
                frames.push(frame);
            }
        }
        Ok(Recording {
            env: run.env_id().into(),
            seed,
            trace: self.trace.clone(),
            frames,
            observations: Vec::new(),
        })
    }
}

impl RunResult {
    pub async fn task_matrix(&self) -> Result<TaskMatrix, String> {
        let run = self.evaluated().ok_or("run it first")?;
        let job =
            Job { episodes: run.evaluation.job.episodes.min(MOST_MATRIX_EPISODES), ..run.evaluation.job };
        let answer =
            ask_engine(EngineRequest::CrossTasks(run.policy.clone(), job), &run.contents, &drop).await;
        expect_reply!(answer, EngineReply::TasksCrossed(matrix) => matrix)
    }
}

impl Workspace {
    /// The selected policies, as many as are examined at once.
    pub fn examined_policies(self) -> Vec<Policy> {
        let policies = self.policies.read();
        policies.iter().filter(|policy| policy.is_examinable()).take(MOST_EXAMINED).cloned().collect()
    }

    pub fn runs_with_tasks(self) -> Vec<Arc<RunResult>> {
        let has_tasks = |run: &Arc<RunResult>| run.evaluated().is_some_and(|run| !run.env.tasks().is_empty());
        self.shown_runs.get().into_iter().filter(has_tasks).take(MOST_EXAMINED).collect()
    }

    /// Runs one cell of a policy's task matrix.
    pub fn choose_tasks(self, id: u32, acting: &str, scored: &str) {
        self.correct(id, |options| {
            options.answers = options.answers.clone().with(POLICY_TASK, acting).with(ENV_TASK, scored)
        });
        self.reconsider(id);
    }
}
