//! A policy as a source: its files and corrections, and what is known of it under the present settings.

use std::sync::Arc;

use episcope_core::policy::{ModelInfo, Pairing, PolicyFiles, PolicyFormat, PolicyOptions, Setup};
use episcope_core::problem::Problem;
use episcope_core::protocol::{EngineReply, EngineRequest, PolicyRef};
use episcope_core::question::Question;
use episcope_core::request::RunSettings;
use episcope_core::suite::CheckpointId;
use episcope_saved::StoredResult;

use crate::source::ticked;
use crate::trial::Runnable;
use crate::{Content, File, Result, Source, Trial, Workspace, expect_reply, push_new};

#[derive(Clone, Debug)]
pub struct Policy {
    pub place: CheckpointId,
    pub files: PolicyFiles,
    pub options: PolicyOptions,
    /// Known once the file has been read, here or by whoever saved it.
    pub hash: Option<String>,
    /// Passed over by the choice of runs, rather than unticked.
    pub is_spare: bool,
    /// Whether the user gave the file itself, rather than a folder that holds it.
    pub(crate) is_named: bool,
    pub(crate) contents: Vec<File>,
    /// If so, its files must not be stored as they are.
    pub(crate) has_secrets: bool,
    /// Changes with the files, so that an engine can keep what it has loaded.
    pub(crate) version: u32,
    /// Changes with what the files hold.
    pub(crate) edition: u32,
    pub(crate) description: Option<Description>,
    pub(crate) failures: Vec<(Trial, Problem)>,
    /// Questions with the scores of their answers, and for what they were tried.
    pub(crate) tried: Option<(PolicyRef, Vec<Question>)>,
    /// Results from a link or a file, against which reruns are checked.
    pub(crate) expected: Vec<Arc<StoredResult>>,
    /// As links and workspaces hold it.
    pub(crate) packed: Option<File>,
    pub(crate) kept_robot: Option<Arc<crate::robot::KeptRobot>>,
}

/// An engine's account of a trial that has not been run.
#[derive(Clone, Debug)]
pub(crate) struct Description {
    asked: PolicyRef,
    chosen_env: Option<String>,
    /// Absent if the file cannot be read.
    pub info: Option<Arc<ModelInfo>>,
    /// While there are questions, it may hold their likeliest answers.
    pub setup: Result<Arc<Setup>>,
}

impl Description {
    /// The setup, if nothing is open.
    pub fn settled(&self) -> Result<Arc<Setup>> {
        match self.info.as_ref().filter(|info| !info.questions.is_empty()) {
            Some(info) => Err(Problem::asking(info.questions.clone())),
            None => self.setup.clone(),
        }
    }
}

/// A policy, with what holds of it under the present settings.
#[derive(Clone, Debug, PartialEq)]
pub struct PolicyStatus {
    pub source: Source<Arc<Policy>>,
    pub info: Option<Arc<ModelInfo>>,
    pub setup: Option<Arc<Setup>>,
    pub errors: Vec<Problem>,
    pub warnings: Vec<String>,
    pub questions: Vec<Question>,
}

impl std::ops::Deref for PolicyStatus {
    type Target = Source<Arc<Policy>>;

    fn deref(&self) -> &Self::Target {
        &self.source
    }
}

impl Policy {
    pub(crate) fn new(version: u32, place: CheckpointId, files: PolicyFiles, contents: Vec<File>) -> Self {
        Self {
            place,
            files,
            options: PolicyOptions::default(),
            hash: None,
            is_spare: false,
            is_named: true,
            contents,
            has_secrets: false,
            version,
            edition: version,
            description: None,
            failures: Vec::new(),
            tried: None,
            expected: Vec::new(),
            packed: None,
            kept_robot: None,
        }
    }

    /// Whether it is one of the checkpoints in a trainer's folder.
    pub(crate) fn is_stored(&self) -> bool {
        self.files.format == PolicyFormat::Checkpoint && !self.is_named
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.description.as_ref().is_some_and(|described| described.info.is_none())
    }

    pub(crate) fn info(&self) -> Option<&Arc<ModelInfo>> {
        self.description.as_ref()?.info.as_ref()
    }

    /// One for each environment.
    pub(crate) fn trials(&self, settings: &RunSettings) -> Vec<Trial> {
        let trial = |env: Option<String>| Trial {
            edition: self.edition,
            corrections: self.options.clone(),
            settings: RunSettings { env: Vec::from_iter(env), ..settings.clone() },
        };
        settings.environments().into_iter().map(trial).collect()
    }

    /// On the first environment of the settings, which overrides its own.
    fn reference(&self, settings: &RunSettings) -> PolicyRef {
        let env = settings.env.first().or(self.options.env.as_ref()).cloned();
        let options = PolicyOptions { env, scoring: settings.scoring.clone(), ..self.options.clone() };
        PolicyRef { version: self.version.into(), files: self.files.clone(), options }
    }

    pub(crate) fn runnable(&self, settings: &RunSettings) -> Runnable {
        Runnable { reference: self.reference(settings), files: self.contents.clone() }
    }

    /// `version` is the one that was described, and `now` are the settings in force.
    fn take_description(&mut self, described: &Description, version: u32, now: &RunSettings) {
        if let Some(info) = described.info.as_ref().filter(|_| self.version == version) {
            (self.hash, self.place.step) = (Some(info.hash.clone()), self.place.step.or(info.step));
        }
        if self.reference(now) == described.asked {
            self.description =
                Some(Description { chosen_env: now.env.first().cloned(), ..described.clone() });
        }
    }

    /// Adds a file, under a path that none of its other files has.
    pub(crate) fn add_file(&mut self, mut file: File, version: u32) -> String {
        if self.contents.iter().any(|other| other.path == file.path && *other != file) {
            file.path = format!("{version}/{}", file.path);
        }
        (self.version, self.edition, self.packed, self.kept_robot) = (version, version, None, None);
        push_new(&mut self.contents, file.clone());
        file.path
    }
}

fn status(source: Source<Arc<Policy>>, settings: &RunSettings) -> PolicyStatus {
    let (described, reference) = (source.description.as_ref(), source.reference(settings));
    let current = described.filter(|described| described.asked == reference);
    let failures =
        source.failures.iter().filter(|(trial, _)| trial.is_of(&source) && trial.follows(settings));
    let problems = current.and_then(|described| described.settled().err());
    let (mut errors, mut questions, mut warnings) = (Vec::new(), Vec::<Question>::new(), Vec::new());
    for problem in problems.iter().chain(failures.map(|(_, problem)| problem)) {
        problem.questions().iter().for_each(|question| push_new(&mut questions, question.clone()));
        if problem.questions().is_empty() {
            push_new(&mut errors, problem.clone());
        }
    }
    if let Some((_, tried)) = source.tried.as_ref().filter(|(asked, _)| *asked == reference) {
        for question in &mut questions {
            let same = tried.iter().find(|other| other.text == question.text);
            question.scores = same.map(|same| same.scores.clone()).unwrap_or_default();
            question.is_worth_trying = !question.scores.is_empty();
        }
    }
    let results = source
        .all_results
        .iter()
        .filter(|result| result.trial.as_ref().is_none_or(|trial| trial.is_of(&source)));
    let of_setup = current.iter().flat_map(|described| &described.setup).flat_map(|setup| &setup.warnings);
    of_setup
        .chain(results.flat_map(|result| &result.warnings))
        .for_each(|text| push_new(&mut warnings, text.clone()));
    // Until a correction has been described, the controls that show the setup keep their last values.
    let on_this_env = described.filter(|described| described.chosen_env.as_ref() == settings.env.first());
    let setup = on_this_env.and_then(|described| described.setup.clone().ok());
    PolicyStatus { info: source.info().cloned(), setup, errors, warnings, questions, source }
}

impl Workspace {
    pub fn policy(&self, id: u32) -> Option<Source<Arc<Policy>>> {
        self.with_source(id, |source| match &source.content {
            Content::Policy(policy) => Some(source.holding(policy.clone())),
            _ => None,
        })
    }

    pub fn selected_policies(&self) -> Vec<Source<Arc<Policy>>> {
        ticked(self.policies())
    }

    /// Of all the files of all policies.
    pub fn policy_paths(&self) -> Vec<String> {
        self.policies().iter().flat_map(|policy| policy.files.paths().cloned()).collect()
    }

    pub fn has_selected_policy(&self) -> bool {
        self.sources
            .read()
            .iter()
            .any(|source| source.selected && matches!(source.content, Content::Policy(_)))
    }

    pub fn statuses(&self) -> Vec<PolicyStatus> {
        let settings = self.settings.read();
        self.policies().into_iter().map(|source| status(source, &settings)).collect()
    }

    pub(crate) fn selected_statuses(&self) -> Vec<PolicyStatus> {
        let settings = self.settings.read();
        self.selected_policies().into_iter().map(|source| status(source, &settings)).collect()
    }

    pub(crate) fn edit_policy(&self, id: u32, change: impl FnOnce(&mut Policy)) {
        self.edit(id, |source| {
            if let Content::Policy(policy) = &mut source.content {
                change(Arc::make_mut(policy));
            }
        });
    }

    /// Results from before the change are hidden, and come back if it is taken back.
    pub fn correct(&self, id: u32, change: impl FnOnce(&mut PolicyOptions)) {
        self.edit_policy(id, |policy| change(&mut policy.options));
    }

    /// The toolbar's environments would override this choice, so they are cleared.
    pub fn choose_environment(&self, id: u32, env: Option<String>) {
        self.settings.write().env.clear();
        self.correct(id, |options| options.env = env);
    }

    pub fn attach_statistics(&self, id: u32, file: File, pairing: Pairing) {
        let version = self.next_id();
        self.edit_policy(id, |policy| {
            policy.files.statistics = Some((policy.add_file(file, version), pairing));
            policy.options.normalize = None;
        });
    }

    /// Takes the answer to a question.
    pub async fn answer(&self, ids: &[u32], option: &str, value: &str) -> Result<()> {
        for &id in ids {
            let mut options = self.policy(id).map(|policy| policy.options.clone()).unwrap_or_default();
            options.set(option, Some(value))?;
            self.correct(id, |current| *current = options);
        }
        if option == "env" {
            self.settings.write().env.clear();
            self.describe_selected().await;
            self.suit_episodes();
        }
        Ok(())
    }

    pub(crate) async fn ask(
        &self,
        policy: &Runnable,
        request: impl FnOnce(PolicyRef) -> EngineRequest,
    ) -> Result<EngineReply> {
        self.host.engine(request(policy.reference.clone()), &policy.files, &drop).await
    }

    /// What a policy would be under some settings. It is kept if those are still in force.
    pub(crate) async fn describe_under(
        &self,
        source: &Source<Arc<Policy>>,
        settings: &RunSettings,
    ) -> Description {
        let described = self.ask_for_description(source, settings).await;
        let now = self.settings.get();
        self.edit_policy(source.id, |policy| policy.take_description(&described, source.version, &now));
        described
    }

    async fn ask_for_description(&self, source: &Source<Arc<Policy>>, settings: &RunSettings) -> Description {
        let runnable = source.runnable(settings);
        let answer = self.ask(&runnable, EngineRequest::Describe).await;
        let (info, setup) = match expect_reply!(answer, EngineReply::Described(info, setup) => (info, *setup))
        {
            Ok((info, setup)) => (Some(Arc::new(info)), setup.map(Arc::new)),
            Err(problem) => (None, Err(problem)),
        };
        Description { asked: runnable.reference, chosen_env: settings.env.first().cloned(), info, setup }
    }

    /// Reads a policy, and records what is inferred about it.
    pub async fn describe(&self, id: u32) {
        if let Some(source) = self.policy(id) {
            self.describe_under(&source, &self.settings.get()).await;
        }
    }

    /// All in one change, since whatever follows the sources goes through them all after each.
    pub(crate) async fn describe_selected(&self) {
        let mut descriptions = std::collections::HashMap::new();
        for source in self.selected_policies() {
            let settings = self.settings.get();
            if source.description.as_ref().is_none_or(|old| old.asked != source.reference(&settings)) {
                descriptions
                    .insert(source.id, (self.ask_for_description(&source, &settings).await, source.version));
            }
        }
        if descriptions.is_empty() {
            return;
        }
        let now = self.settings.get();
        for source in self.sources.write().iter_mut() {
            if let (Content::Policy(policy), Some((described, version))) =
                (&mut source.content, descriptions.get(&source.id))
            {
                Arc::make_mut(policy).take_description(described, *version, &now);
            }
        }
    }

    /// The first policy whose description is for other settings, or whose questions have answers yet to be tried.
    /// One that came with results is not read, so that they need no engine.
    pub fn policy_to_refresh(&self) -> Option<u32> {
        if self.is_opening() || self.is_evaluating() {
            return None;
        }
        let (statuses, settings) = (self.statuses(), self.settings.read());
        let is_due = |policy: &&PolicyStatus| {
            let is_outdated = |old: &Description| {
                old.asked != policy.reference(&settings) || old.chosen_env.as_ref() != settings.env.first()
            };
            let is_untried = |question: &Question| question.is_worth_trying && question.scores.is_empty();
            let is_unread = policy.description.is_none() && policy.all_results.is_empty();
            !policy.is_spare && policy.description.as_ref().is_some_and(is_outdated)
                || policy.selected && (is_unread || policy.questions.iter().any(is_untried))
        };
        statuses.iter().find(is_due).map(|policy| policy.id)
    }

    /// Brings descriptions up to date, and plays a few episodes with each answer where that helps to choose.
    pub async fn refresh(&self) {
        while let Some(id) = self.policy_to_refresh() {
            self.describe(id).await;
            let (Some(source), settings) = (self.policy(id), self.settings.get()) else { continue };
            let (runnable, questions) = (source.runnable(&settings), status(source, &settings).questions);
            if questions.iter().any(|question| question.is_worth_trying && question.scores.is_empty()) {
                let answer = self.ask(&runnable, |policy| EngineRequest::TryAnswers(policy, questions)).await;
                let tried =
                    expect_reply!(answer, EngineReply::Tried(questions) => questions).unwrap_or_default();
                self.edit_policy(id, |policy| policy.tried = Some((runnable.reference, tried)));
            }
        }
    }
}
