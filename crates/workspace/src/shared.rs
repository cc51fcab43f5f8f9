//! Numbers without the files that made them, and whether a rerun reproduces them.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::disturbance;
use episcope_core::inspection::FileReport;
use episcope_core::report::Evaluation;
use episcope_core::request::RunSettings;
use episcope_core::statistics::Summary;
use episcope_core::suite::ScoreTable;
use episcope_core::text::grouped;
use episcope_saved::{self as saved, StoredResult};

use crate::source::ticked;
use crate::{Content, Workspace};

/// The results of a policy or a rollout from a link, or a table of scores.
#[derive(Clone, Debug)]
pub struct Shared {
    /// Without its results.
    pub stored: saved::Source,
    /// Where the policy lay, if that is known.
    pub(crate) path: String,
    /// On the file that a table was read from.
    pub(crate) report: Option<FileReport>,
}

impl Shared {
    pub fn table(&self) -> Option<&ScoreTable> {
        if let saved::Content::Scores(table) = &self.stored.content { Some(table) } else { None }
    }

    pub fn hash(&self) -> Option<&str> {
        if let saved::Content::Policy { hash } = &self.stored.content { Some(hash) } else { None }
    }
}

impl Workspace {
    /// The ticked ones, with their colours.
    pub fn score_tables(&self) -> Vec<(ScoreTable, usize)> {
        ticked(self.shared())
            .iter()
            .filter_map(|shared| Some((shared.table()?.clone(), shared.colour)))
            .collect()
    }

    pub(crate) fn add_shared(
        &self,
        stored: saved::Source,
        colour: Option<usize>,
        path: &str,
        report: Option<FileReport>,
    ) -> u32 {
        let shared = Shared { stored: stored.clone(), path: path.into(), report };
        let id = self.add_with_facts(&stored, colour, Content::Shared(Arc::new(shared)));
        self.edit(id, |source| {
            if let Content::Shared(shared) = &mut source.content
                && let saved::Content::Scores(table) = &mut Arc::make_mut(shared).stored.content
            {
                table.method.clone_from(&source.name);
            }
        });
        id
    }

    /// If a policy is the one behind shared results, it takes their place, with their corrections and settings, so
    /// that the next run repeats theirs.
    pub(crate) fn claim_shared(&self, id: u32, returns: &mut Vec<crate::graft::Return>) {
        let Some(hash) = self.policy(id).and_then(|policy| policy.hash.clone()) else { return };
        let Some(old) = self.shared().into_iter().find(|shared| shared.hash() == Some(&hash)) else { return };
        self.discard(&[old.id]);
        let results: Vec<_> = old.all_results.iter().map(|result| Arc::new(result.to_stored())).collect();
        self.edit(id, |source| source.colour = old.colour);
        self.edit_policy(id, |policy| {
            returns.push(crate::graft::Return {
                from: policy.place.clone(),
                to: old.stored.place(),
                colour: old.colour,
            });
            (policy.options, policy.expected) = (saved::to_options(&old.stored.corrections), results.clone());
        });
        if let Some(first) = results.first().and_then(|result| result.settings.clone()) {
            let env = results.iter().map(|result| episcope_envs::exactly(&result.env)).collect::<Vec<_>>();
            self.settings.set(RunSettings { env, ..first });
        }
        // Those that came with it were unticked by the drop.
        self.select_by(&|source| match &source.content {
            Content::Shared(shared) if shared.stored.selected && shared.report.is_none() => {
                Some((true, false))
            }
            _ => None,
        });
        self.add_stored_results(id, &old.stored, results);
        self.searches_of(old.id).into_iter().for_each(|search| self.hold_search(id, search));
    }
}

/// Whether a run gives the numbers that were saved for the same episodes, and a sentence on it.
pub(crate) fn reproduction(expected: &[Arc<StoredResult>], ours: &Evaluation) -> Option<(bool, String)> {
    let is_same_job = |stored: &&Arc<StoredResult>| {
        stored.env == ours.setup.env.value
            && disturbance::named_in(&stored.scoring) == disturbance::named_in(&ours.setup.scoring.answers)
            && stored.job.is_some_and(|(job, _)| job == ours.job)
    };
    let theirs = expected.iter().find(is_same_job)?;
    let (summary, (_, backend)) = (theirs.summary.as_ref()?, theirs.job?);
    let differing = theirs
        .table
        .as_ref()
        .map(|table| table.returns.iter().zip(&ours.table.returns).filter(|(a, b)| a != b).count());
    // Intervals are left out, since platforms round their special functions differently.
    let figures =
        |of: &Summary| [of.mean, of.std, of.min, of.q1, of.median, of.q3, of.max, of.iqm, of.mean_length];
    if figures(summary) == figures(&ours.summary) && differing.unwrap_or(0) == 0 {
        let what = if differing.is_some() { "every episode's return" } else { "the saved statistics" };
        return Some((true, format!("The rerun reproduces {what} exactly.")));
    }
    let episodes =
        differing.map(|count| format!(", and {} episodes differ", grouped(count as u64))).unwrap_or_default();
    let made_with = ours.made_with();
    let hint = match theirs.made_with.iter().find(|fact| !made_with.contains(fact)) {
        _ if backend != ours.backend => {
            format!("It was first run on the {}, which rounds differently.", backend.label())
        }
        Some((name, value)) => format!("It was first run with {name} {value}."),
        None if made_with.iter().any(|(name, _)| name == "MuJoCo") => {
            "MuJoCo rounds differently in the page and on the command line. If it ran in the same one, check its statistics file and corrections.".into()
        }
        None => "Check that it has the same statistics file and corrections.".into(),
    };
    let (mean, saved_mean) = (ours.summary.mean, summary.mean);
    Some((
        false,
        format!(
            "The rerun does not reproduce the saved numbers: its mean is {mean}, not {saved_mean}{episodes}. {hint}"
        ),
    ))
}
