//! A set of episodes, evaluated here or imported from a file. The views treat both alike.

mod steps;

use std::sync::{Arc, LazyLock, Mutex};

use episcope_core::choice::Choice;
use episcope_core::episode::{End, EpisodeTable, Trace};
use episcope_core::protocol::{PolicyRef, RolloutRef};
use episcope_core::report::Evaluation;
use episcope_core::request::{Backend, Job, RunSettings};
use episcope_core::rollout::{Ending, Episodes, FrameSource, RolloutInfo};
use episcope_core::setting::SettingValues;
use episcope_core::statistics::Summary;
use episcope_core::suite::CheckpointId;
use episcope_envs::Env;
use episcope_saved as saved;

use crate::files::Dropped;
use crate::workers::Dataset;

/// For rollouts, whose files do not say how long a step takes.
const USUAL_STEP_SECONDS: f64 = 1.0 / 30.0;

#[derive(Debug)]
pub struct RunResult {
    pub id: u32,
    pub source: u32,
    pub name: String,
    pub colour: usize,
    pub place: CheckpointId,
    pub origin: Origin,
}

#[derive(Debug)]
pub enum Origin {
    Evaluated(Box<Evaluated>),
    Imported(Box<Imported>),
    /// From a link, a workspace file or browser storage.
    Saved(Arc<saved::StoredResult>),
}

/// One policy on one environment, with all that a replay needs.
#[derive(Debug)]
pub struct Evaluated {
    pub env: Env,
    pub evaluation: Evaluation,
    pub settings: RunSettings,
    /// Whether it gave the numbers of a link or file that it repeats, and a sentence on that.
    pub reproduction: Option<(bool, String)>,
    /// The press of Run that made it.
    pub(super) batch: u32,
    pub(super) policy: PolicyRef,
    pub(super) contents: Vec<Dropped>,
    pub(super) pictures: Vec<FrameSource>,
    /// The last few replays, if they have pictures: these are slow, and every frame needs their actions.
    pub(super) traces: Mutex<Vec<(u32, Trace)>>,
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

impl PartialEq for RunResult {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl RunResult {
    pub fn evaluated(&self) -> Option<&Evaluated> {
        if let Origin::Evaluated(evaluated) = &self.origin { Some(evaluated) } else { None }
    }

    fn imported(&self) -> Option<&Imported> {
        if let Origin::Imported(imported) = &self.origin { Some(imported) } else { None }
    }

    pub fn saved(&self) -> Option<&Arc<saved::StoredResult>> {
        if let Origin::Saved(saved) = &self.origin { Some(saved) } else { None }
    }

    /// Absent for a rollout.
    pub fn job(&self) -> Option<(Job, Backend)> {
        self.evaluated().map(|run| (run.evaluation.job, run.evaluation.backend)).or_else(|| self.saved()?.job)
    }

    /// The settings of its measures.
    pub fn scoring(&self) -> &SettingValues {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.evaluation.setup.scoring.answers,
            Origin::Imported(imported) => &imported.info.scoring.in_force,
            Origin::Saved(saved) => &saved.scoring,
        }
    }

    pub fn made_with(&self) -> Vec<(String, String)> {
        let saved = || Some(self.saved()?.made_with.clone());
        self.evaluated().map(|run| run.evaluation.made_with()).or_else(saved).unwrap_or_default()
    }

    pub(super) fn to_saved(&self) -> saved::StoredResult {
        match &self.origin {
            Origin::Evaluated(evaluated) => (&evaluated.evaluation).into(),
            Origin::Saved(saved) => (**saved).clone(),
            Origin::Imported(imported) => {
                let mut table =
                    EpisodeTable { returns: vec![f64::NAN; self.table().len()], ..self.table().clone() };
                self.scored().for_each(|(episode, value)| table.returns[episode as usize] = value);
                saved::StoredResult {
                    env: self.env_id().into(),
                    summary: imported.summary.clone(),
                    table: Some(table),
                    scoring: self.scoring().clone(),
                    ..saved::StoredResult::default()
                }
            }
        }
    }

    /// Empty for a link that holds only the summary.
    pub fn table(&self) -> &EpisodeTable {
        static EMPTY: LazyLock<EpisodeTable> = LazyLock::new(EpisodeTable::default);
        match &self.origin {
            Origin::Saved(saved) => saved.table.as_ref().unwrap_or(&EMPTY),
            Origin::Evaluated(evaluated) => &evaluated.evaluation.table,
            Origin::Imported(imported) => &imported.episodes.all,
        }
    }

    pub fn summary(&self) -> Option<&Summary> {
        match &self.origin {
            Origin::Evaluated(evaluated) => Some(&evaluated.evaluation.summary),
            Origin::Imported(imported) => imported.summary.as_ref(),
            Origin::Saved(saved) => saved.summary.as_ref(),
        }
    }

    /// Empty for a rollout that does not name its environment.
    pub fn env_id(&self) -> &str {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.env.id,
            Origin::Saved(saved) => &saved.env,
            Origin::Imported(imported) => imported.info.env.as_deref().unwrap_or_default(),
        }
    }

    pub fn env(&self) -> Option<Env> {
        self.evaluated()
            .map(|evaluated| evaluated.env.clone())
            .or_else(|| episcope_envs::find(self.env_id()).ok())
    }

    pub fn title(&self) -> String {
        if self.env_id().is_empty() {
            self.name.clone()
        } else {
            format!("{} on {}", self.name, episcope_envs::label(self.env_id()))
        }
    }

    pub fn step_seconds(&self) -> f64 {
        self.env().map_or(USUAL_STEP_SECONDS, |env| env.step_seconds)
    }

    /// The episode's seed, or its place in the file.
    pub fn number(&self, episode: u32) -> u64 {
        self.job().map_or(0, |(job, _)| job.first_seed) + u64::from(episode)
    }

    pub fn label(&self, episode: u32) -> String {
        format!("{} {}", if self.job().is_some() { "seed" } else { "episode" }, self.number(episode))
    }

    pub fn ending(&self, episode: u32, end: End) -> String {
        match &self.origin {
            Origin::Imported(imported) => imported.episodes.endings[episode as usize].label().to_lowercase(),
            _ if end == End::Failed => "failed".into(),
            _ if end == End::Terminated => self
                .job()
                .and(self.env())
                .map_or("terminated", |env| env.ending(self.table(), episode as usize, end))
                .into(),
            _ => if self.job().is_some() { "time limit" } else { "ended" }.into(),
        }
    }

    /// A new seed for a policy; the next in the file for a rollout.
    pub fn episode_after(&self, episode: u32) -> u32 {
        let count = self.table().len() as u32;
        self.job().map_or((episode + 1) % count.max(1), |(job, _)| (episode + 1).max(job.episodes))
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

    pub(super) fn best_episode(&self) -> u32 {
        self.scored().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(episode, _)| episode)
    }

    /// As the file states them, or else as the environment has them. Discrete actions have none.
    pub fn action_bounds(&self, component: usize) -> Option<(f64, f64)> {
        let stated = self.imported().and_then(|imported| imported.info.action_bounds.get(component).copied());
        let space = self.env().map(|env| env.action_space.clone()).filter(|space| space.options().is_empty());
        stated.or_else(|| space?.bounds().get(component).map(|&(low, high)| (low.into(), high.into())))
    }

    /// Its environment, if that played its episodes in Python.
    pub fn bridged(&self) -> Option<Env> {
        self.job().and(self.env()).filter(|env| env.is_remote())
    }

    pub fn pictures(&self) -> &[FrameSource] {
        if let Some(env) = self.bridged() {
            return episcope_envs::bridged::all()
                .find(|own| own.id == env.base_id())
                .map_or(&[], |own| own.rendered());
        }
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.pictures,
            Origin::Imported(imported) => &imported.info.frames,
            Origin::Saved(_) => &[],
        }
    }
}
