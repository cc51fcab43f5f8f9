//! The settings of the next run, as they apply to the ticked policies.

use std::sync::Arc;

use episcope_core::policy::Setup;
use episcope_core::request::DEFAULT_PIXEL_EPISODES;
use episcope_core::scoring::Scoring;
use episcope_core::setting::{Form, Setting};

use crate::{RunResult, Workspace, push_new};

impl Workspace {
    /// The environments that a run would use, as far as they are known.
    pub fn environments_in_use(&self) -> Vec<String> {
        let mut ids = self.settings.read().env.clone();
        for policy in if ids.is_empty() { self.selected_statuses() } else { Vec::new() } {
            let is_own = |result: &&Arc<RunResult>| {
                result
                    .trial
                    .as_ref()
                    .is_some_and(|trial| trial.is_of(&policy) && trial.settings.env.is_empty())
            };
            let played = policy.all_results.iter().find(is_own).map(|result| result.env_id());
            let own = policy.setup.as_ref().map(|setup| setup.env.value.as_str()).or(played);
            own.into_iter().for_each(|id| push_new(&mut ids, id.into()));
        }
        ids
    }

    /// Has every policy run on an environment that the user made, which stays on offer from then on.
    pub fn use_own_environment(&self, id: &str) {
        push_new(&mut self.environments.write(), id.into());
        let chosen = &mut self.settings.write().env;
        chosen.retain(|other| self.environments.read().contains(other));
        push_new(chosen, id.into());
    }

    /// Whether Run would give other numbers, or none, in its place.
    pub fn is_outdated(&self, result: &RunResult) -> bool {
        result.has_policy()
            && result.trial.as_ref().is_some_and(|trial| !trial.follows(&self.settings.read()))
    }

    /// The settings of the metrics of all the environments in use, each once. One on whose default they differ is
    /// blank, since no one value is then in force.
    pub fn scoring_settings(&self) -> Vec<Setting> {
        let (given, mut all) = (self.settings.read().scoring.clone(), Vec::<Setting>::new());
        let envs: Vec<_> = self.environments_in_use().iter().flat_map(|id| episcope_envs::find(id)).collect();
        for scored in envs.iter().map(|env| env.scored()).chain(envs.is_empty().then(Default::default)) {
            let mut form = Form::new(&given);
            // A bad value is reported beside the policy that it concerns.
            Scoring::read(&mut form, scored).ok();
            for setting in form.settings {
                match all.iter_mut().find(|other| other.name == setting.name) {
                    None => all.push(setting),
                    Some(other) if other.default == setting.default => {}
                    Some(other) => {
                        (other.default, other.value) = (None, given.get(&setting.name).map(Into::into));
                        other.blank = "each task's own".into();
                    }
                }
            }
        }
        all
    }

    /// Those of all the environments in use, each once. They too are changed by [`Self::change_scoring`].
    pub fn disturbance_settings(&self) -> Vec<Setting> {
        let (given, mut all) = (self.settings.read().scoring.clone(), Vec::<Setting>::new());
        for env in self.environments_in_use().iter().flat_map(|id| episcope_envs::find(id)) {
            let mut form = Form::new(&given);
            env.read_disturbances(&mut form).ok();
            form.settings.retain(|setting| all.iter().all(|other| other.name != setting.name));
            all.extend(form.settings);
        }
        // A bad value may be why no environment is known, and it must be possible to take it back.
        let mut form = Form::new(&given);
        for (name, _) in episcope_core::disturbance::named_in(&given) {
            form.text(
                name,
                episcope_core::text::sentence(&name.replace('-', " ")).trim_end_matches('.'),
                None,
            );
        }
        form.settings.retain(|setting| all.iter().all(|other| other.name != setting.name));
        [all, form.settings].concat()
    }

    pub fn change_scoring(&self, name: &str, value: Option<String>) {
        let scoring = &mut self.settings.write().scoring;
        if name == "protocol" {
            ["goal", "goal-indices", "radius", "compatible"].iter().for_each(|name| scoring.set(name, None));
        }
        scoring.set(name, value);
    }

    /// Some episodes are far slower than others, so unless the user has set a number, it suits the policies.
    pub(crate) fn suit_episodes(&self) {
        let usual = |setup: &Arc<Setup>| match setup.preprocessing.pixels {
            Some(_) => Some(DEFAULT_PIXEL_EPISODES),
            None => Some(episcope_envs::find(&setup.env.value).ok()?.usual_episodes()),
        };
        let policies = self.selected_statuses();
        // A link's results are to be repeated as they were made.
        let is_repeat = policies.iter().any(|policy| !policy.expected.is_empty());
        if let Some(fewest) = policies.iter().flat_map(|policy| &policy.setup).filter_map(usual).min()
            && !is_repeat
            && self.settings.read().episodes == self.suggested_episodes.get()
        {
            self.settings.write().episodes = fewest;
            self.suggested_episodes.set(fewest);
        }
    }
}
