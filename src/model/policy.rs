//! A policy as a source in the workspace.

use episcope_core::policy::{ModelInfo, Pairing, PolicyFiles, PolicyFormat, PolicyOptions, Setup};
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::question::Question;
use episcope_core::setting::SettingValues;
use episcope_core::suite::CheckpointId;
use episcope_core::text::sentence;
use leptos::prelude::*;

use super::Workspace;
use crate::files::Dropped;
use crate::workers::{ask_engine, expect_reply};

#[derive(Clone, Debug, PartialEq)]
pub struct Policy {
    pub id: u32,
    pub name: String,
    pub colour: usize,
    pub selected: bool,
    /// Passed over by the choice of runs, rather than unticked.
    pub is_spare: bool,
    pub place: CheckpointId,
    pub files: PolicyFiles,
    pub contents: Vec<Dropped>,
    /// Changes with the files.
    pub version: u32,
    /// Known once the file has been read, here or by whoever saved it.
    pub hash: Option<String>,
    pub options: PolicyOptions,
    /// That of its last run, which every view then uses: a fixed goal may be part of its input.
    pub scoring: SettingValues,
    /// Absent until the file has been read, or if it cannot be.
    pub info: Option<ModelInfo>,
    pub setup: Option<Setup>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    pub questions: Vec<Question>,
}

impl Policy {
    pub(super) fn new(
        id: u32,
        name: String,
        colour: usize,
        place: CheckpointId,
        files: PolicyFiles,
        contents: Vec<Dropped>,
    ) -> Self {
        let (options, scoring, errors, warnings, questions) = Default::default();
        Self {
            id,
            name,
            colour,
            selected: true,
            is_spare: false,
            place,
            files,
            contents,
            version: id,
            hash: None,
            options,
            scoring,
            info: None,
            setup: None,
            errors,
            warnings,
            questions,
        }
    }

    /// Whether it is one of the checkpoints in a trainer's folder, rather than a file picked on its own.
    pub(super) fn is_stored(&self) -> bool {
        self.files.format == PolicyFormat::Checkpoint && self.files.model.contains('/')
    }

    /// `env` comes from the run's settings, and overrides the policy's own.
    pub fn reference(&self, env: Option<String>) -> PolicyRef {
        let env = env.or_else(|| self.options.env.clone());
        let options = PolicyOptions { env, scoring: self.scoring.clone(), ..self.options.clone() };
        PolicyRef { version: self.version.into(), files: self.files.clone(), options }
    }

    pub async fn describe(&self, env: Option<String>) -> Result<(ModelInfo, Result<Setup, String>), String> {
        let answer = ask_engine(EngineRequest::Describe(self.reference(env)), &self.contents, &drop).await;
        expect_reply!(answer, EngineReply::Described(info, setup) => (info, setup.map_err(Into::into)))
    }

    /// Adds a file, under a path that none of its other files has.
    pub(super) fn add_file(&mut self, mut file: Dropped, version: u32) -> String {
        if self.contents.iter().any(|other| other.path == file.path) {
            file.path = format!("{version}/{}", file.path);
        }
        self.version = version;
        self.contents.push(file.clone());
        file.path
    }
}

impl Workspace {
    /// Reads a policy and records what is inferred about it.
    pub async fn refresh(self, id: u32) {
        let Some(policy) = self.policy(id) else { return };
        let described = policy.describe(None).await;
        self.edit(id, |current| {
            if current.reference(None) != policy.reference(None) {
                return;
            }
            current.info = described.as_ref().ok().map(|(info, _)| info.clone());
            current.hash = current.info.as_ref().map(|info| info.hash.clone()).or(current.hash.take());
            current.place.step = current.place.step.or(current.info.as_ref().and_then(|info| info.step));
            let setup = described.and_then(|(_, setup)| setup);
            current.questions = current.info.iter().flat_map(|info| info.questions.clone()).collect();
            let error = setup.as_ref().err().filter(|_| current.questions.is_empty());
            current.errors = error.map(|error| sentence(error)).into_iter().collect();
            current.setup = setup.ok();
            current.warnings = current.setup.iter().flat_map(|setup| setup.warnings.clone()).collect();
        });
    }

    /// Changes a policy's options. Results from before the change no longer describe it, and are dropped.
    pub fn correct(self, id: u32, change: impl FnOnce(&mut PolicyOptions)) {
        let before = self.policy(id).map(|policy| policy.options);
        self.edit(id, |policy| change(&mut policy.options));
        if self.policy(id).map(|policy| policy.options) != before {
            self.forget_runs(id);
        }
    }

    pub fn attach_statistics(self, id: u32, file: Dropped, pairing: Pairing) {
        let version = self.next_id();
        self.edit(id, |policy| {
            policy.files.statistics = Some((policy.add_file(file, version), pairing));
            policy.options.normalize = None;
        });
        self.forget_runs(id);
    }

    pub fn statistics_named(self, path: &str) -> Option<Dropped> {
        let seen = self.statistics.read_value();
        seen.iter().rfind(|file| file.path == path || file.path.ends_with(&format!("/{path}"))).cloned()
    }

    /// Shows the effect of a correction made on the screen.
    pub fn reconsider(self, id: u32) {
        leptos::task::spawn_local(async move {
            self.refresh(id).await;
            self.run_in_background();
        });
    }

    pub fn has_selected_policy(self) -> bool {
        self.policies.read().iter().any(|policy| policy.selected)
    }
}
