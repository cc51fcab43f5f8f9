//! Results that came in a link without their files, and whether a rerun reproduces saved results.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::report::Evaluation;
use episcope_core::request::Actions;
use episcope_core::text::grouped;
use episcope_saved::{self as saved, Content};
use leptos::prelude::*;

use super::{Origin, RunResult, Workspace};

#[derive(Clone, Debug, PartialEq)]
pub struct Shared {
    pub id: u32,
    /// Without its runs, which are among the workspace's.
    pub source: saved::Source,
}

impl Shared {
    pub fn table(&self) -> Option<&episcope_core::suite::ScoreTable> {
        if let Content::Scores(table) = &self.source.content { Some(table) } else { None }
    }

    pub fn hash(&self) -> Option<&str> {
        if let Content::Policy { hash } = &self.source.content { Some(hash) } else { None }
    }
}

impl Workspace {
    pub(super) fn add_saved_run(
        self,
        source: u32,
        saved: &saved::Source,
        run: Arc<saved::StoredResult>,
    ) -> Arc<RunResult> {
        let run = Arc::new(RunResult {
            id: self.next_id(),
            source,
            name: saved.name.clone(),
            colour: saved.colour,
            place: saved.place(),
            origin: Origin::Saved(run),
        });
        self.runs.write().push(run.clone());
        run
    }

    /// If a policy is the one behind shared results, it takes their place, with their corrections and
    /// settings, so that the next run repeats theirs.
    pub(super) fn claim_shared(self, id: u32) -> bool {
        let Some(hash) = self.policy(id).and_then(|policy| policy.hash) else { return false };
        let found = self.shared.read_untracked().iter().find(|shared| shared.hash() == Some(&hash)).cloned();
        let Some(Shared { id: old, source }) = found else { return false };
        self.expected
            .write_value()
            .iter_mut()
            .filter(|(owner, _)| *owner == old)
            .for_each(|(owner, _)| *owner = id);
        let runs: Vec<_> = self
            .runs
            .read_untracked()
            .iter()
            .filter(|run| run.source == old)
            .filter_map(|run| run.saved().cloned())
            .collect();
        self.remove(old);
        self.edit(id, |policy| {
            (policy.options, policy.colour) = (saved::to_options(&source.corrections), source.colour)
        });
        if let Some((job, _)) = runs.first().and_then(|run| run.job) {
            let mut settings = self.settings.write();
            (settings.episodes, settings.seed, settings.actions) =
                (job.episodes, job.first_seed, Actions::of(Some(job.stochastic)));
            settings.env = runs.iter().map(|run| run.env.clone()).collect();
        }
        self.select_by(|other, was| was || self.shared_ids.read_value().contains(&other));
        runs.into_iter().for_each(|run| drop(self.add_saved_run(id, &source, run)));
        true
    }

    /// Whether a run gives the numbers that were saved for the same episodes, and a sentence on it.
    pub(super) fn reproduction(self, source: u32, ours: &Evaluation) -> Option<(bool, String)> {
        let is_same_job = |run: &saved::StoredResult| {
            run.env == ours.setup.env.value
                && run.scoring.get("action-noise") == ours.setup.scoring.answers.get("action-noise")
                && run.job.is_some_and(|(job, _)| job == ours.job)
        };
        let (_, theirs) = self
            .expected
            .read_value()
            .iter()
            .find(|(owner, run)| *owner == source && is_same_job(run))?
            .clone();
        let (summary, (_, backend)) = (theirs.summary.as_ref()?, theirs.job?);
        let differing = theirs
            .table
            .as_ref()
            .map(|table| table.returns.iter().zip(&ours.table.returns).filter(|(a, b)| a != b).count());
        // Intervals are left out, since platforms round their special functions differently.
        let figures = |of: &episcope_core::statistics::Summary| {
            [of.mean, of.std, of.min, of.q1, of.median, of.q3, of.max, of.iqm, of.mean_length]
        };
        if figures(summary) == figures(&ours.summary) && differing.unwrap_or(0) == 0 {
            let what = if differing.is_some() { "every episode's return" } else { "the saved statistics" };
            return Some((true, format!("The rerun reproduces {what} exactly.")));
        }
        let episodes = differing
            .map(|count| format!(", and {} episodes differ", grouped(count as u64)))
            .unwrap_or_default();
        let made_with = ours.made_with();
        let hint = match theirs.made_with.iter().find(|fact| !made_with.contains(fact)) {
            _ if backend != ours.backend => {
                format!("It was first run on the {}, which rounds differently.", backend.label())
            }
            Some((name, value)) => format!("It was first run with {name} {value}."),
            None => "Check that it has the same statistics file and corrections.".into(),
        };
        Some((
            false,
            format!(
                "The rerun does not reproduce the saved numbers: its mean is {}, not {}{episodes}. {hint}",
                ours.summary.mean, summary.mean
            ),
        ))
    }
}
