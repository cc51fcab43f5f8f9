//! A set of episodes: evaluated here, imported from a rollout, or stored earlier. The views treat all alike.

use std::sync::{Arc, LazyLock, OnceLock};

use episcope_core::choice::Choice;
use episcope_core::episode::{End, EpisodeTable, Success, TERMINATED, TIME_LIMIT};
use episcope_core::findings::{Diagnosis, Filter, Finding};
use episcope_core::policy::Decided;
use episcope_core::protocol::RolloutRef;
use episcope_core::report::Evaluation;
use episcope_core::request::{Backend, Job};
use episcope_core::rollout::{Ending, Episodes, FrameLayout, FrameSize, FrameSource, RolloutInfo};
use episcope_core::setting::SettingValues;
use episcope_core::space::Space;
use episcope_core::statistics::Summary;
use episcope_core::suite::{CheckpointId, Retest};
use episcope_envs::Env;
use episcope_saved::StoredResult;

use crate::trial::Runnable;
use crate::{Dataset, Source, Trial};

/// For rollouts, whose files do not say how long a step takes.
const USUAL_STEP_SECONDS: f64 = 1.0 / 30.0;

#[derive(Clone, Debug)]
pub struct RunResult {
    pub id: u32,
    pub source: u32,
    pub source_name: String,
    /// For every label and export: the source's name, with what sets this trial apart.
    pub name: String,
    pub colour: usize,
    pub place: CheckpointId,
    /// Absent for a rollout.
    pub trial: Option<Trial>,
    /// Of one episode of a study, which has no job since its seed alone does not repeat it.
    pub(crate) study_seed: Option<u64>,
    /// What its one episode is, if that is a failure from a search or its twin.
    pub heading: Option<&'static str>,
    /// Of such a failure: the same start undisturbed, which plays beside it.
    pub twin: Option<Arc<RunResult>>,
    pub warnings: Vec<String>,
    pub origin: Origin,
    /// Plays its episodes again, if the policy is here.
    pub(crate) policy: Option<Runnable>,
    env: Option<Env>,
    pub(crate) retested: OnceLock<Retest>,
    /// These two are worked out when they are asked for, and hold for all copies under other names.
    pub(crate) diagnosed: Arc<OnceLock<Diagnosis>>,
    pub(crate) other_actions: Arc<OnceLock<Finding>>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Evaluated(Box<Evaluated>),
    Imported(Box<Imported>),
    /// From a link, a workspace file or browser storage.
    Stored(Arc<StoredResult>),
}

#[derive(Clone, Debug)]
pub struct Evaluated {
    pub evaluation: Evaluation,
    /// Whether it gave the numbers of a link or file that it repeats, and a sentence on that.
    pub reproduction: Option<(bool, String)>,
    /// The policy's input, and then the observation.
    pictures: Vec<FrameSource>,
}

impl Evaluated {
    pub(crate) fn new(env: Env, evaluation: Evaluation, reproduction: Option<(bool, String)>) -> Self {
        let mut pictures = Vec::new();
        if let Space::Image { height, width, channels, .. } = env.observation_space {
            let raw = FrameSize { width, height, channels, planes: 1 };
            let seen = evaluation.setup.preprocessing.frame_size().unwrap_or(raw);
            pictures.extend([("What the policy sees", seen), ("Observation", raw)].map(|(key, size)| {
                FrameSource { key: key.into(), layout: Decided::new(FrameLayout::ColourLast, ""), size }
            }));
        }
        Self { evaluation, reproduction, pictures }
    }
}

#[derive(Clone, Debug)]
pub struct Imported {
    pub info: Arc<RolloutInfo>,
    pub(crate) episodes: Episodes,
    /// Of the finished episodes.
    pub(crate) summary: Option<Summary>,
    pub(crate) reference: RolloutRef,
    pub(crate) dataset: Arc<Dataset>,
}

impl PartialEq for RunResult {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl RunResult {
    pub(crate) fn new<T>(
        id: u32,
        source: &Source<T>,
        place: CheckpointId,
        trial: Option<Trial>,
        origin: Origin,
    ) -> Self {
        let (source_name, colour) = (source.name.clone(), source.colour);
        let (name, warnings, policy, env) = Default::default();
        let mut result = Self {
            id,
            source: source.id,
            source_name,
            name,
            colour,
            place,
            trial,
            study_seed: None,
            heading: None,
            twin: None,
            warnings,
            origin,
            policy,
            env,
            retested: OnceLock::new(),
            diagnosed: Arc::default(),
            other_actions: Arc::default(),
        };
        result.env = episcope_envs::find(result.env_id()).ok();
        result.name = result.name_under(source);
        result
    }

    fn name_under<T>(&self, source: &Source<T>) -> String {
        let label = source.label.as_ref().unwrap_or(&source.name);
        self.trial.as_ref().map_or(label.clone(), |trial| trial.name(label, &self.made_with()))
    }

    /// A copy with the name, place and colour that its source has now, if any of them has changed.
    pub(crate) fn following(&self, source: &Source) -> Option<Self> {
        let (name, place) = (self.name_under(source), source.place().unwrap_or_default());
        let place = CheckpointId { step: place.step.or(self.place.step), ..place };
        if (&name, &source.name, &place, source.colour)
            == (&self.name, &self.source_name, &self.place, self.colour)
        {
            return None;
        }
        let mut result =
            Self { name, source_name: source.name.clone(), colour: source.colour, place, ..self.clone() };
        if let Origin::Evaluated(evaluated) = &mut result.origin {
            evaluated.evaluation.place = result.place.clone();
        }
        Some(result)
    }

    pub(crate) fn playable(self, policy: Runnable, warnings: Vec<String>) -> Self {
        Self { policy: Some(policy), warnings, ..self }
    }

    pub fn evaluated(&self) -> Option<&Evaluated> {
        if let Origin::Evaluated(evaluated) = &self.origin { Some(evaluated) } else { None }
    }

    pub fn imported(&self) -> Option<&Imported> {
        if let Origin::Imported(imported) = &self.origin { Some(imported) } else { None }
    }

    pub fn stored(&self) -> Option<&Arc<StoredResult>> {
        if let Origin::Stored(stored) = &self.origin { Some(stored) } else { None }
    }

    /// Its score on fresh seeds, if it was picked as its run's best and retested.
    pub fn retest(&self) -> Option<Retest> {
        self.retested.get().copied().or_else(|| self.stored()?.retest)
    }

    /// Its findings, if they have been worked out, here or by whoever saved it.
    pub fn known_diagnosis(&self) -> Option<Diagnosis> {
        let mut diagnosis = self.diagnosed.get().or_else(|| self.stored()?.diagnosis.as_ref())?.clone();
        diagnosis.findings.extend(self.other_actions.get().cloned());
        Some(diagnosis)
    }

    /// Whether its episodes can be played again here.
    pub fn has_policy(&self) -> bool {
        self.policy.is_some()
    }

    /// Absent for a rollout.
    pub fn job(&self) -> Option<(Job, Backend)> {
        self.evaluated()
            .map(|own| (own.evaluation.job, own.evaluation.backend))
            .or_else(|| self.stored()?.job)
    }

    /// The settings of its measures, defaults included.
    pub fn scoring(&self) -> &SettingValues {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.evaluation.setup.scoring.answers,
            Origin::Imported(imported) => &imported.info.scoring.in_force,
            Origin::Stored(stored) => &stored.scoring,
        }
    }

    pub fn made_with(&self) -> Vec<(String, String)> {
        let stored = || Some(self.stored()?.made_with.clone());
        self.evaluated().map(|own| own.evaluation.made_with()).or_else(stored).unwrap_or_default()
    }

    pub(crate) fn to_stored(&self) -> StoredResult {
        let stored = match &self.origin {
            Origin::Evaluated(evaluated) => (&evaluated.evaluation).into(),
            Origin::Stored(stored) => (**stored).clone(),
            Origin::Imported(imported) => {
                let mut table =
                    EpisodeTable { returns: vec![f64::NAN; self.table().len()], ..self.table().clone() };
                self.scored().for_each(|(episode, value)| table.returns[episode as usize] = value);
                StoredResult {
                    env: self.env_id().into(),
                    summary: imported.summary.clone(),
                    table: Some(table),
                    scoring: self.scoring().clone(),
                    ..StoredResult::default()
                }
            }
        };
        StoredResult {
            settings: self.trial.as_ref().map(|trial| trial.settings.clone()),
            retest: self.retest(),
            diagnosis: self.known_diagnosis(),
            ..stored
        }
    }

    /// Empty for a link that holds only the summary.
    pub fn table(&self) -> &EpisodeTable {
        static EMPTY: LazyLock<EpisodeTable> = LazyLock::new(EpisodeTable::default);
        match &self.origin {
            Origin::Stored(stored) => stored.table.as_ref().unwrap_or(&EMPTY),
            Origin::Evaluated(evaluated) => &evaluated.evaluation.table,
            Origin::Imported(imported) => &imported.episodes.all,
        }
    }

    pub fn summary(&self) -> Option<&Summary> {
        match &self.origin {
            Origin::Evaluated(evaluated) => Some(&evaluated.evaluation.summary),
            Origin::Imported(imported) => imported.summary.as_ref(),
            Origin::Stored(stored) => stored.summary.as_ref(),
        }
    }

    /// Empty for a rollout that does not name its environment.
    pub fn env_id(&self) -> &str {
        match &self.origin {
            Origin::Evaluated(evaluated) => &evaluated.evaluation.setup.env.value,
            Origin::Stored(stored) => &stored.env,
            Origin::Imported(imported) => imported.info.env.as_deref().unwrap_or_default(),
        }
    }

    pub fn env(&self) -> Option<&Env> {
        self.env.as_ref()
    }

    /// Its environment, if its episodes were played in it rather than read from a file.
    pub fn played_env(&self) -> Option<&Env> {
        self.job().and(self.env())
    }

    pub fn title(&self) -> String {
        match self.env_id() {
            "" => self.name.clone(),
            env => format!("{} on {}", self.name, episcope_envs::label(env)),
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

    /// In words. It may be a new episode, beyond those of the table.
    pub fn ending(&self, episode: u32, end: End) -> &str {
        let (table, row) = (self.table(), episode as usize);
        match (self.imported().map(|imported| imported.episodes.endings[row]), self.played_env(), end) {
            _ if self.heading.is_some() => &table.cause_names[0],
            (Some(Ending::Truncated), ..) => TIME_LIMIT,
            (Some(ending), ..) => ending.name(),
            (_, Some(env), _) => env.ending(table, row, end),
            (.., End::Failed) => "failed",
            (.., End::Terminated) => table.cause(row).unwrap_or(TERMINATED),
            _ if self.job().is_some() => TIME_LIMIT,
            _ => "ended",
        }
    }

    pub(crate) fn ending_of_row(&self, row: u32) -> &str {
        self.ending(row, self.table().ends[row as usize])
    }

    /// Why each episode of the table ended.
    pub fn endings(&self) -> Vec<&str> {
        (0..self.table().len() as u32).map(|row| self.ending_of_row(row)).collect()
    }

    /// What counts as a success. A rollout can only say so itself.
    pub(crate) fn success_rule(&self) -> Option<Success> {
        self.played_env().map_or(Some(Success::Reported), |env| env.success)
    }

    /// Among those that count in statistics, in rising order.
    pub fn episodes_in(&self, filter: &Filter) -> Vec<u32> {
        let episodes = self.scored().map(|(episode, _)| episode);
        episodes.filter(|&row| filter.keeps(self.table(), row, &|row| self.ending_of_row(row))).collect()
    }

    /// Its episode with the same seed or number as another result's, or else its worst.
    pub fn counterpart(&self, other: &Self, episode: u32) -> u32 {
        let is_new = episode as usize >= other.table().len() && self.has_policy();
        let own = other.number(episode).checked_sub(self.number(0)).and_then(|own| u32::try_from(own).ok());
        own.filter(|&own| {
            self.job().is_some() == other.job().is_some() && (is_new || (own as usize) < self.table().len())
        })
        .unwrap_or_else(|| self.worst_episode(None))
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

    pub(crate) fn best_episode(&self) -> u32 {
        self.scored().max_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(episode, _)| episode)
    }

    /// As the file states them, or else as the environment has them. Discrete actions have none.
    pub fn action_bounds(&self, component: usize) -> Option<(f64, f64)> {
        let stated = self.imported().and_then(|imported| imported.info.action_bounds.get(component).copied());
        let space = self.env().map(|env| &env.action_space).filter(|space| space.options().is_empty());
        stated.or_else(|| space?.bounds().get(component).map(|&(low, high)| (low.into(), high.into())))
    }

    /// Its environment, if that played its episodes in Python.
    pub fn remote_env(&self) -> Option<&Env> {
        self.played_env().filter(|env| env.remote_copies().is_some())
    }

    pub fn pictures(&self) -> &[FrameSource] {
        match (self.remote_env(), &self.origin) {
            (Some(env), _) => env.rendered(),
            (_, Origin::Evaluated(evaluated)) => &evaluated.pictures,
            (_, Origin::Imported(imported)) => &imported.info.frames,
            (_, Origin::Stored(_)) => &[],
        }
    }
}
