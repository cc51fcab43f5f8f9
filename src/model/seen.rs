//! The pictures of evaluated episodes. None is stored: the engine draws them again from the actions.

use episcope_core::policy::Decided;
use episcope_core::preprocess::{Preprocessing, Sight};
use episcope_core::protocol::{EngineReply, EngineRequest};
use episcope_core::rollout::{Frame, FrameLayout, FrameSize, FrameSource};
use episcope_core::space::Space;
use episcope_envs::EnvSpec;

use super::RunResult;
use crate::workers::{ask_engine, expect_reply};

/// The policy's input, and then the observation.
pub(super) fn pictures(env: &EnvSpec, preprocessing: &Preprocessing) -> Vec<FrameSource> {
    let Space::Image { height, width, channels, .. } = env.observation_space else { return Vec::new() };
    let raw = FrameSize { width, height, channels, planes: 1 };
    let source = |key: &str, size: FrameSize| FrameSource {
        key: key.into(),
        layout: Decided::new(FrameLayout::ColourLast, ""),
        size,
    };
    vec![
        source("What the policy sees", preprocessing.frame_size().unwrap_or(raw)),
        source("Observation", raw),
    ]
}

impl RunResult {
    /// A step as a policy with this preprocessing would see it, or else as the environment gave it.
    pub async fn seen_with(
        &self,
        preprocessing: Option<Preprocessing>,
        episode: u32,
        step: usize,
    ) -> Result<Frame, String> {
        let actions = self.trace(episode, None).await?.0.action_rows();
        let sight =
            Sight { env: self.env_id().into(), seed: self.number(episode), actions, step, preprocessing };
        expect_reply!(ask_engine(EngineRequest::See(sight), &[], &drop).await, EngineReply::Seen(frame) => frame)
    }
}
