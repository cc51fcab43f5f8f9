//! All that makes a number.

use episcope_core::disturbance;
use episcope_core::policy::{PolicyOptions, WITHOUT};
use episcope_core::protocol::PolicyRef;
use episcope_core::request::{Actions, RunSettings};
use episcope_core::task;
use episcope_saved::StoredResult;

use crate::{File, Policy};

/// One policy, with its corrections, on one environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    /// As in [`Policy::edition`].
    pub(crate) edition: u32,
    pub corrections: PolicyOptions,
    /// With one environment, or none for the policy's own.
    pub settings: RunSettings,
}

/// What an engine needs to run a trial.
#[derive(Clone, Debug)]
pub(crate) struct Runnable {
    pub reference: PolicyRef,
    pub files: Vec<File>,
}

impl Trial {
    pub(crate) fn is_of(&self, policy: &Policy) -> bool {
        self.edition == policy.edition && self.corrections == policy.options
    }

    /// Whether a run with these settings would include it.
    pub fn follows(&self, settings: &RunSettings) -> bool {
        let has_env =
            self.settings.env.first().map_or(settings.env.is_empty(), |env| settings.env.contains(env));
        has_env && self.settings == RunSettings { env: self.settings.env.clone(), ..settings.clone() }
    }

    /// A source's name, with all that keeps this from being the source's plain score.
    pub(crate) fn name(&self, source: &str, made_with: &[(String, String)]) -> String {
        let without =
            made_with.iter().filter(|(name, _)| name == WITHOUT).map(|(_, what)| (WITHOUT, what.as_str()));
        let words = |(name, value): (&str, &str)| match name {
            task::POLICY_TASK => task::label(value).to_lowercase(),
            _ => format!("{} {value}", name.replace('-', " ")),
        };
        let parts: Vec<_> = self.conditions().into_iter().chain(without).map(words).collect();
        if parts.is_empty() { source.into() } else { format!("{source} ({})", parts.join(", ")) }
    }

    /// The options under which it measures something else than its policy on its environment.
    pub(crate) fn conditions(&self) -> Vec<(&'static str, &str)> {
        let acting = Some(task::acting(&self.corrections.answers)).filter(|acting| *acting != task::MAIN);
        let acting = acting.map(|acting| (task::POLICY_TASK, acting));
        acting.into_iter().chain(self.disturbances()).collect()
    }

    pub(crate) fn disturbances(&self) -> Vec<(&'static str, &str)> {
        disturbance::named_in(&self.settings.scoring)
    }
}

/// What was asked for a stored result. Before format 4 only the toolbar was stored, which may since have been
/// changed, so it is taken only as far as it agrees with the result.
pub(crate) fn settings_of(stored: &StoredResult, toolbar: &RunSettings) -> Option<RunSettings> {
    let (job, _) = stored.job?;
    if stored.settings.is_some() {
        return stored.settings.clone();
    }
    let (env, mut settings) = (episcope_envs::find(&stored.env).ok(), toolbar.clone());
    let is_its_env = |id: &&String| episcope_envs::find(id).is_ok_and(|env| env.id == stored.env);
    if !toolbar.env.is_empty() {
        settings.env = vec![toolbar.env.iter().find(is_its_env).unwrap_or(&stored.env).clone()];
    }
    (settings.episodes, settings.seed) = (job.episodes, job.first_seed);
    let is_usual = env.as_ref().is_some_and(|env| env.usually_sampled == job.stochastic);
    if toolbar.actions != Actions::Usual || !is_usual {
        settings.actions = Actions::of(Some(job.stochastic));
    }
    if disturbance::named_in(&toolbar.scoring) != disturbance::named_in(&stored.scoring) {
        settings.scoring = stored.scoring.clone();
    }
    let is_usual =
        env.is_some_and(|env| env.horizon == job.horizon) || stored.scoring.get("protocol").is_some();
    if toolbar.horizon.is_some() || !is_usual {
        settings.horizon = Some(job.horizon);
    }
    Some(settings)
}
