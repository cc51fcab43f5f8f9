//! What the ticked policies would do at a step.

use episcope_core::examination::{
    EXAMINATION_FLAGS, Examined, MOST_FRAME_BYTES, Recording, StateMaps, StepQuery, StepReport,
};
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::request::RunSettings;
use episcope_core::rollout::Frame;
use episcope_core::setting::SettingValues;

use crate::trial::Runnable;
use crate::{PolicyStatus, Replay, Result, Selection, Workspace, expect_reply};

impl Workspace {
    /// One from a link or a workspace has not been read yet.
    pub fn examinable_policies(&self) -> Vec<PolicyStatus> {
        let mut policies = self.selected_statuses();
        policies.retain(|policy| policy.info.is_some() || policy.errors.is_empty());
        policies
    }

    pub fn examination_settings(&self) -> SettingValues {
        self.view_among(EXAMINATION_FLAGS)
    }

    /// On the episode's environment, and with the goal of its trial, which may be part of a policy's input.
    fn on_episode(&self, policy: &PolicyStatus, replay: Option<&Replay>) -> Runnable {
        let (run, mut settings) = (replay.map(|replay| &replay.selection.run), self.settings.get());
        if let Some(env) = run.and_then(|run| run.env()) {
            settings.env = vec![episcope_envs::exactly(&env.id)];
        }
        if let Some(trial) = run.and_then(|run| run.trial.as_ref()) {
            settings.scoring = trial.settings.scoring.clone();
        }
        policy.runnable(&settings)
    }

    pub async fn examine(
        &self,
        policy: &PolicyStatus,
        replay: Option<&Replay>,
        step: usize,
        answers: &SettingValues,
    ) -> Result<StepReport> {
        let key = |Selection { run, episode }: &Selection| u64::from(run.id) << 32 | u64::from(*episode);
        let (policy, episode, mut recording) =
            (self.on_episode(policy, replay), replay.map(|replay| key(&replay.selection)), None);
        loop {
            let query = Box::new(StepQuery { answers: answers.clone(), episode, recording, step });
            let answer = self.ask(&policy, |policy| EngineRequest::Examine(policy, query)).await;
            recording = match expect_reply!(answer, EngineReply::Examined(examined) => examined)? {
                Examined::Found(report) => return Ok(*report),
                Examined::NeedsRecording { with_frames } => {
                    Some(self.recording(replay.ok_or("there is no episode")?, with_frames).await?)
                }
            };
        }
    }

    /// Empty unless the environment is analytic or tabular.
    pub async fn map_states(
        &self,
        policy: &PolicyStatus,
        replay: Option<&Replay>,
        step: usize,
        answers: &SettingValues,
        settings: &RunSettings,
    ) -> Result<StateMaps> {
        let (runnable, state) =
            (self.on_episode(policy, replay), replay.and_then(|replay| replay.trace.state_at(step)));
        let id =
            runnable.reference.options.env.as_ref().or(policy.setup.as_ref().map(|setup| &setup.env.value));
        if id
            .and_then(|id| episcope_envs::find(id).ok())
            .is_none_or(|env| env.dynamics.is_none() && !env.is_tabular())
        {
            return Ok(StateMaps::default());
        }
        let answer = self
            .ask(&runnable, |policy| {
                EngineRequest::MapStates(policy, answers.clone(), state, settings.clone())
            })
            .await;
        expect_reply!(answer, EngineReply::StatesMapped(maps) => *maps)
    }

    async fn recording(&self, replay: &Replay, with_frames: bool) -> Result<Recording> {
        let Selection { run, episode } = &replay.selection;
        let (seed, mut frames, mut bytes) = (run.job().map(|_| run.number(*episode)), Vec::<Frame>::new(), 0);
        if let Some(source) =
            run.imported().and_then(|imported| imported.info.observed_frames()).filter(|_| with_frames)
        {
            while frames.len() < replay.trace.steps() && bytes < MOST_FRAME_BYTES {
                let frame = self.frame(replay, source, frames.len()).await?;
                bytes += frame.pixels.len();
                frames.push(frame);
            }
        }
        Ok(Recording {
            env: run.env_id().into(),
            seed,
            trace: replay.trace.clone(),
            frames,
            observations: Vec::new(),
        })
    }
}
