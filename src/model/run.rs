//! A set of episodes, evaluated here or imported from a file. The views treat both alike.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::episode::{Channel, End, EpisodeTable, Trace};
use episcope_core::protocol::{
    EngineReply, EngineRequest, PolicyRef, ReaderReply, ReaderRequest, RolloutRef,
};
use episcope_core::report::Evaluation;
use episcope_core::request::RunSettings;
use episcope_core::rollout::{Ending, Episodes, Frame, FrameSource, RolloutInfo};
use episcope_core::space::Space;
use episcope_core::statistics::Summary;
use episcope_envs::EnvSpec;

use crate::files::Dropped;
use crate::workers::{Dataset, ask_engine, ask_records, expect_reply};

/// For rollouts, whose files do not say how long a step takes.
const USUAL_STEP_SECONDS: f64 = 1.0 / 30.0;

#[derive(Debug)]
pub struct Run {
    pub id: u32,
    pub source: u32,
    pub name: String,
    pub colour: usize,
    pub origin: Origin,
}

#[derive(Debug)]
pub enum Origin {
    Evaluated(Box<Evaluated>),
    Imported(Box<Imported>),
}

/// One policy on one environment, with all that a replay needs.
#[derive(Debug)]
pub struct Evaluated {
    pub env: &'static EnvSpec,
    pub evaluation: Evaluation,
    pub settings: RunSettings,
    /// The press of Run that made it.
    pub(super) batch: u32,
    pub(super) policy: PolicyRef,
    pub(super) contents: Vec<Dropped>,
}

#[derive(Debug)]
pub struct Imported {
    pub info: Arc<RolloutInfo>,
    pub(super) episodes: Episodes,
    /// Of the finished episodes.
    pub(super) summary: Option<Summary>,
    pub(super) reference: RolloutRef,
    pub(super) dataset: Arc<Dataset>,
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Run {
    pub fn evaluated(&self) -> Option<&Evaluated> {
        if let Origin::Evaluated(evaluated) = &self.origin { Some(evaluated) } else { None }
    }

    fn imported(&self) -> Option<&Imported> {
        if let Origin::Imported(imported) = &self.origin { Some(imported) } else { None }
    }

    pub fn table(&self) -> &EpisodeTable {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.evaluation.table,
            Origin::Imported(imported) => &imported.episodes.all,
        }
    }

    pub fn summary(&self) -> Option<&Summary> {
        match &self.origin {
            Origin::Evaluated(evaluated) => Some(&evaluated.evaluation.summary),
            Origin::Imported(imported) => imported.summary.as_ref(),
        }
    }

    /// Empty for a rollout that does not name its environment.
    pub fn env_id(&self) -> &str {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.env.id,
            Origin::Imported(imported) => imported.info.env.as_deref().unwrap_or_default(),
        }
    }

    pub fn env(&self) -> Option<&'static EnvSpec> {
        self.evaluated()
            .map(|evaluated| evaluated.env)
            .or_else(|| episcope_envs::all().iter().find(|env| env.id == self.env_id()))
    }

    pub fn title(&self) -> String {
        if self.env_id().is_empty() {
            self.name.clone()
        } else {
            format!("{} on {}", self.name, self.env_id())
        }
    }

    pub fn step_seconds(&self) -> f64 {
        self.env().map_or(USUAL_STEP_SECONDS, |env| env.step_seconds)
    }

    /// The episode's seed, or its place in the file.
    pub fn number(&self, episode: u32) -> u64 {
        self.evaluated().map_or(0, |evaluated| evaluated.evaluation.job.first_seed) + u64::from(episode)
    }

    pub fn label(&self, episode: u32) -> String {
        format!("{} {}", if self.evaluated().is_some() { "seed" } else { "episode" }, self.number(episode))
    }

    pub fn ending(&self, episode: u32, end: End) -> String {
        match &self.origin {
            Origin::Evaluated(evaluated) if end == End::Terminated => evaluated.env.termination.into(),
            Origin::Evaluated(_) => "time limit".into(),
            Origin::Imported(imported) => imported.episodes.endings[episode as usize].label().to_lowercase(),
        }
    }

    /// A new seed for a policy; the next in the file for a rollout.
    pub fn episode_after(&self, episode: u32) -> u32 {
        let count = self.table().len() as u32;
        if self.evaluated().is_some() { (episode + 1).max(count) } else { (episode + 1) % count.max(1) }
    }

    /// The episodes that count in statistics, with their returns.
    fn scored(&self) -> impl Iterator<Item = (u32, f64)> {
        let is_finished = |episode: u32| {
            self.imported()
                .is_none_or(|imported| imported.episodes.endings[episode as usize] != Ending::Unfinished)
        };
        (0..)
            .zip(self.table().returns.iter().copied())
            .filter(move |&(episode, value)| value.is_finite() && is_finished(episode))
    }

    pub fn scored_returns(&self) -> Vec<f64> {
        self.scored().map(|(_, value)| value).collect()
    }

    /// The first episode with the lowest return, among those within a range if one is given.
    pub fn worst_episode(&self, within: Option<(f64, f64)>) -> u32 {
        let episodes =
            self.scored().filter(|(_, value)| within.is_none_or(|(low, high)| (low..high).contains(value)));
        episodes.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(episode, _)| episode)
    }

    /// As the file states them, or else as the environment has them. Discrete actions have none.
    pub fn action_bounds(&self, component: usize) -> Option<(f64, f64)> {
        let stated = self.imported().and_then(|imported| imported.info.action_bounds.get(component).copied());
        let space =
            self.env().map(|env| &env.action_space).filter(|space| !matches!(space, Space::Discrete { .. }));
        stated.or_else(|| space?.bounds().get(component).map(|&(low, high)| (low.into(), high.into())))
    }

    pub fn pictures(&self) -> &[FrameSource] {
        self.imported().map_or(&[], |imported| &imported.info.frames)
    }

    /// An episode's steps, and the other values that a rollout has for them. A policy plays the episode
    /// again, on the backend that scored the run; it may lie beyond the run's last.
    pub async fn trace(&self, episode: u32) -> Result<(Trace, Vec<Channel>), String> {
        match &self.origin {
            Origin::Evaluated(run) => {
                let request = EngineRequest::Replay(
                    run.policy.clone(),
                    run.evaluation.backend,
                    run.evaluation.job.part(episode, 1),
                );
                match ask_engine(request, &run.contents, &drop).await {
                    Ok(EngineReply::GpuFailed(why)) => Err(format!("{why}; run again to see this episode")),
                    answer => expect_reply!(answer, EngineReply::Replayed(trace) => (trace, Vec::new())),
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

    /// `source` is a position in [`Self::pictures`].
    pub async fn frame(&self, source: usize, episode: u32, step: usize) -> Result<Frame, String> {
        let run = self.imported().ok_or("only a rollout has frames")?;
        let request = ReaderRequest::Frame { rollout: run.reference.clone(), source, episode, step };
        expect_reply!(ask_records(vec![run.dataset.clone()], request).await, ReaderReply::Frame(frame) => frame)
    }
}
