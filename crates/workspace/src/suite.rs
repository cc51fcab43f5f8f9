//! The ticked policies and score tables as a suite: which runs take part, and what their statistics are made of.

use std::collections::HashSet;
use std::sync::Arc;

use episcope_core::protocol::Suite;
use episcope_core::setting::{Setting, SettingValues};
use episcope_core::suite::{CHOICE_FLAGS, Chooser, STATISTICS_FLAGS, Score};

use crate::{Policy, Result, RunResult, Source, Tab, Trial, Workspace};

/// When a score's task names the conditions of its trial, such as action noise. Scores of different tasks are never
/// pooled or paired.
#[derive(Clone, Copy, PartialEq)]
pub enum Labels {
    Always,
    /// JSON has the conditions in fields of their own.
    IfTheyDiffer,
}

impl Workspace {
    /// The policies that the choice of runs is made from.
    pub fn candidates(&self) -> Vec<Source<Arc<Policy>>> {
        self.policies().into_iter().filter(|policy| policy.selected || policy.is_spare).collect()
    }

    /// Empty if there is too little to choose from.
    pub fn choice_settings(&self) -> Vec<Setting> {
        let candidates = self.candidates();
        let places: Vec<_> = candidates.iter().map(|policy| &policy.place).collect();
        let is_needed = places.len() > 2 || candidates.iter().any(|policy| policy.is_spare);
        let settings = candidates.iter().filter_map(|policy| policy.info()).flat_map(|info| &info.settings);
        let agent =
            settings.filter(|setting| setting.name == "agent").max_by_key(|setting| setting.choices.len());
        let settings =
            Chooser::new(&places, &self.view_among(CHOICE_FLAGS)).settings.into_iter().chain(agent.cloned());
        settings.filter(|_| is_needed).collect()
    }

    /// Ticks the candidates that the settings choose. Gives any warning.
    pub(crate) async fn choose_runs(&self) -> Result<Option<String>> {
        loop {
            let (candidates, mut unread) = (self.candidates(), Vec::new());
            let places: Vec<_> = candidates.iter().map(|policy| &policy.place).collect();
            let chooser = Chooser::new(&places, &self.view_among(CHOICE_FLAGS));
            // Runs are compared by their last checkpoints. Within a single run, whole models are compared with each other.
            let has_runs = places.iter().any(|place| place.run != places[0].run);
            let is_one_of_many =
                |index: usize| candidates[index].is_stored() || (has_runs && !candidates[index].is_named);
            let chosen = chooser.choose(&is_one_of_many, &mut |index| {
                let described = candidates[index].description.as_ref();
                unread.extend(described.is_none().then_some(candidates[index].id));
                described.is_none_or(|described| described.info.is_some())
            })?;
            if unread.is_empty() {
                let all: HashSet<_> = candidates.iter().map(|policy| policy.id).collect();
                let ids: HashSet<_> = chosen.iter().map(|&index| candidates[index].id).collect();
                self.select_by(&|source| {
                    all.contains(&source.id).then(|| (ids.contains(&source.id), !ids.contains(&source.id)))
                });
                return Ok(chooser.lacking(&chosen));
            }
            // One that turns out to be unreadable makes room for another seed.
            for id in unread {
                self.describe(id).await;
            }
        }
    }

    /// A change to the choice of runs, or to the agent of them all.
    pub async fn change_choice(&self, name: &str, value: Option<String>) -> Result<()> {
        self.forget_refusals();
        if name == "agent" {
            for policy in self.candidates() {
                self.correct(policy.id, |options| options.answers.set(name, value.clone()));
            }
        } else {
            self.set_view(name, value);
        }
        self.choose_runs().await?.map_or(Ok(()), |lacking| Err(lacking.into()))
    }

    /// Ticks a checkpoint in place of the others of its run, to act for a task and be scored on it.
    pub fn choose_checkpoint(&self, id: u32, task: &str) {
        let Some(chosen) = self.policy(id) else { return };
        let siblings = self.policies().into_iter().filter(|policy| policy.place.run == chosen.place.run);
        let siblings: Vec<_> = siblings.map(|policy| policy.id).collect();
        self.select_by(&|source| siblings.contains(&source.id).then_some((source.id == id, source.id != id)));
        let is_only_run = self.candidates().iter().all(|policy| siblings.contains(&policy.id));
        self.set_view("checkpoint", is_only_run.then(|| chosen.place.checkpoint.clone()));
        self.choose_tasks(id, task, None);
        self.set_tab(Tab::Results);
    }

    pub fn statistics_settings(&self) -> SettingValues {
        self.view_among(STATISTICS_FLAGS)
    }

    /// What the statistics are computed from, and the result behind each score.
    pub fn suite(&self, labels: Labels) -> (Suite, Vec<Arc<RunResult>>) {
        let results = self.shown_results();
        let conditions = |result: &RunResult| -> String {
            result
                .trial
                .iter()
                .flat_map(Trial::conditions)
                .map(|(name, value)| format!(":{name}={value}"))
                .collect()
        };
        let played = || results.iter().filter(|result| result.job().is_some());
        let is_labelled = labels == Labels::Always
            || played().zip(played().skip(1)).any(|(a, b)| conditions(a) != conditions(b));
        let scored = |result: &Arc<RunResult>| {
            let task =
                result.env_id().to_owned() + &if is_labelled { conditions(result) } else { String::new() };
            let returns = &result.table().returns;
            Some((
                Score {
                    retest: result.retest(),
                    ..Score::of_run(
                        &result.source_name,
                        &result.place,
                        &task,
                        result.job()?.0,
                        result.summary()?,
                        returns,
                    )
                },
                result.clone(),
            ))
        };
        let (mut scores, results): (Vec<_>, Vec<_>) = results.iter().filter_map(scored).unzip();
        keep_agents_apart(&mut scores, &results);
        let tables = self.score_tables().into_iter().map(|(table, _)| table).collect();
        (Suite { scores, tables, answers: self.statistics_settings() }, results)
    }
}

/// A checkpoint may hold several agents, which are no seeds of each other.
fn keep_agents_apart(scores: &mut [Score], results: &[Arc<RunResult>]) {
    let agent = |at: usize| {
        results[at].trial.as_ref()?.corrections.answers.get("agent").filter(|name| *name != "agent")
    };
    let mut first = std::collections::HashMap::new();
    let mut mixed = HashSet::new();
    for (at, result) in results.iter().enumerate() {
        if *first.entry(&result.place.method).or_insert(agent(at)) != agent(at) {
            mixed.insert(&result.place.method);
        }
    }
    for (at, Score { place, .. }) in scores.iter_mut().enumerate() {
        if let Some(agent) = agent(at).filter(|_| mixed.contains(&place.method)) {
            place.method = format!("{} ({agent})", place.method);
        }
    }
}
