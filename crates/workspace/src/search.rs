//! The searches for rare failures that the workspace holds, and their settings.

mod failure;
mod report;
mod run;

use std::sync::Arc;

use episcope_core::policy::PolicyOptions;
use episcope_core::request::RunSettings;
use episcope_core::search::Search;
use episcope_core::setting::{Form, Setting, SettingValues};
use episcope_envs::EnvSpec;
use episcope_studies::search::{DISTURBANCE, FLAGS, PREFIX, SearchPlan, Shown};

pub use self::report::{Searched, search_json};
use crate::{Content, LinkContents, Result, Source, Trial, Workspace};

/// Among the settings of the views: the environment that the search's were given for.
const MEANT_FOR: &str = "stress-for";
/// Likewise: the place among the shown searches of the failure that was played last, a colon, and its ending.
const OPEN: &str = "stress-open";

/// A search, with its source and what that was then.
pub(crate) struct Held {
    source: u32,
    policy: (u32, PolicyOptions),
    search: Arc<Search>,
}

/// The edition and the corrections.
fn policy_of(source: &Source) -> (u32, PolicyOptions) {
    match &source.content {
        Content::Policy(policy) => (policy.edition, policy.options.clone()),
        Content::Shared(shared) => (0, episcope_saved::to_options(&shared.stored.corrections)),
        _ => Default::default(),
    }
}

impl Workspace {
    /// For a source as it is now.
    pub(crate) fn hold_search(&self, source: u32, search: Arc<Search>) {
        if let Some(policy) = self.with_source(source, |own| Some(policy_of(own))) {
            self.hold(Held { source, policy, search });
        }
    }

    /// It takes the place of any on the same environment.
    fn hold(&self, new: Held) {
        let all = &mut *self.searches.write();
        match all.iter_mut().find(|old| old.source == new.source && old.search.env == new.search.env) {
            Some(old) => *old = new,
            None => all.push(new),
        }
    }

    /// Those from before a correction are hidden, and come back if it is taken back.
    pub(crate) fn searches_of(&self, source: u32) -> Vec<Arc<Search>> {
        let holds = |own: &&Held| {
            own.source == source
                && self.with_source(source, |now| Some(policy_of(now) == own.policy)) != Some(false)
        };
        self.searches.read().iter().filter(holds).map(|own| own.search.clone()).collect()
    }

    /// A link holds the steps of a failure only if it is to hold an episode: the one that is open, or else the first.
    pub(crate) fn stored_searches(&self, source: u32, link: Option<LinkContents>) -> Vec<Search> {
        let (open, mut all) = (self.viewed::<String>(OPEN).unwrap_or_default(), Vec::new());
        for search in self.searches_of(source) {
            let mut search = Search::clone(&search);
            let watched = search.failures.iter().position(|own| open.ends_with(&own.ending)).unwrap_or(0);
            for (index, failure) in search.failures.iter_mut().enumerate() {
                failure.played.take_if(|_| link.is_some_and(|link| !link.episode || index != watched));
            }
            all.push(search);
        }
        all
    }

    /// Of the ticked sources.
    pub fn shown_searches(&self) -> Vec<Shown> {
        let mut all = Vec::new();
        for source in self.sources.read().iter().filter(|source| source.selected) {
            for search in self.searches_of(source.id) {
                // The sentence names the disturbances.
                let (edition, corrections) = policy_of(source);
                let trial = Trial { edition, corrections, settings: RunSettings::default() };
                let name = trial.name(source.label.as_ref().unwrap_or(&source.name), &search.made_with);
                all.push(Shown { source: source.id, name, colour: source.colour, search });
            }
        }
        all
    }

    /// A size or a return that was meant for another task would make no sense.
    fn search_answers(&self) -> SettingValues {
        let is_used = |meant: String| {
            self.environments_in_use().iter().any(|id| id.split(':').next() == Some(meant.as_str()))
        };
        let (mut answers, holds) = (SettingValues::default(), self.viewed(MEANT_FOR).is_none_or(is_used));
        for flag in FLAGS.iter().filter(|_| holds) {
            answers.set(flag.name, self.viewed(&format!("{PREFIX}{}", flag.name)));
        }
        answers
    }

    fn set_search_answers(&self, answers: &SettingValues) {
        for flag in FLAGS {
            self.set_view(&format!("{PREFIX}{}", flag.name), answers.get(flag.name).map(Into::into));
        }
        let first = self.environments_in_use().into_iter().next().filter(|_| !answers.0.is_empty());
        self.set_view(MEANT_FOR, first.and_then(|id| Some(id.split(':').next()?.into())));
    }

    pub fn change_search(&self, name: &str, value: Option<String>) {
        let mut answers = self.search_answers();
        if name == DISTURBANCE {
            answers.set("size", None);
        }
        answers.set(name, value);
        self.set_search_answers(&answers);
    }

    /// With `suggests`, a task without a success takes its `below` from the first result on it.
    fn plan_search(
        &self,
        env: &EnvSpec,
        run: &RunSettings,
        suggests: bool,
        form: &mut Form,
    ) -> Result<SearchPlan> {
        let results = self.shown_results();
        let has_horizon = |result: &&Arc<crate::RunResult>| {
            result.job().is_some_and(|(job, _)| job.horizon == run.horizon.unwrap_or(env.horizon))
        };
        let usual = results.iter().filter(has_horizon).find(|result| suggests && result.env_id() == env.id);
        SearchPlan::read(env, run, usual.and_then(|result| result.summary()), form)
    }

    /// For the first environment in use. Empty if there is none, or if it cannot be searched.
    pub fn search_settings(&self) -> Vec<Setting> {
        let (answers, ids) = (self.search_answers(), self.environments_in_use());
        let mut form = Form::new(&answers);
        if let Some(env) = ids.iter().flat_map(|id| episcope_envs::find(id)).find(|env| !env.is_remote()) {
            // A bad value is reported when the search starts.
            self.plan_search(&env, &self.settings.get(), true, &mut form).ok();
        }
        form.settings
    }

    /// Whether the button would search under other settings.
    pub fn is_search_outdated(&self, shown: &Shown) -> bool {
        let Some(env) = self.policy(shown.source).and(episcope_envs::find(&shown.search.env).ok()) else {
            return false;
        };
        let plan = self.plan_search(&env, &self.settings.get(), true, &mut Form::new(&self.search_answers()));
        !plan.is_ok_and(|plan| plan.gives(&shown.search))
    }
}
