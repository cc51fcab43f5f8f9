//! The same content is one source, however often and in whatever form it is opened.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::suite::ScoreTable;
use episcope_core::text::file_name;

use crate::graft::Return;
use crate::{Content, Policy, RunResult, Source, Workspace};

impl Workspace {
    /// Makes way for policies whose very files are here already but unused, or that mend ones that could not be read.
    pub(crate) fn discard_unread_twins<'a>(&self, new: impl Iterator<Item = &'a Policy>) {
        let by_path: HashMap<_, _> = new.map(|policy| (&policy.files.model, policy)).collect();
        let mut twins = self.policies();
        twins.retain(|old| {
            let is_twin = |new: &&Policy| old.is_broken() || old.contents == new.contents;
            old.all_results.is_empty()
                && self.searches_of(old.id).is_empty()
                && by_path.get(&old.files.model).is_some_and(is_twin)
        });
        self.discard(&twins.iter().map(|old| old.id).collect::<Vec<_>>());
    }

    /// If an earlier policy has the same content and corrections, that one takes this one's files and any results
    /// that it lacks. Gives the id of the one that stays.
    pub(crate) async fn merge_policy_with_twin(&self, id: u32, returns: &mut Vec<Return>) -> u32 {
        let Some(new) = self.policy(id).filter(|new| new.hash.is_some()) else { return id };
        let is_on_same_env = |a: &RunResult, b: &RunResult| a.env_id() == b.env_id();
        let is_alike = |old: &Source<Arc<Policy>>| {
            let agrees = |ours: &Arc<RunResult>| {
                let settings = |result: &RunResult| Some(result.trial.as_ref()?.settings.clone());
                old.all_results.iter().all(|theirs| {
                    !is_on_same_env(ours, theirs)
                        || (settings(ours) == settings(theirs)
                            && theirs.trial.as_ref().is_some_and(|trial| trial.is_of(old)))
                })
            };
            (&old.hash, &old.options, &old.place.checkpoint)
                == (&new.hash, &new.options, &new.place.checkpoint)
                && own_name(&old.place.run) == own_name(&new.place.run)
                && old.id < id
                && !old.selected
                && new.all_results.iter().all(agrees)
        };
        let has_its_hash = |source: &Source| match &source.content {
            Content::Policy(old) if old.hash == new.hash => Some(source.holding(old.clone())),
            _ => None,
        };
        let namesakes: Vec<_> = self.sources.read().iter().filter_map(has_its_hash).collect();
        for old in namesakes.into_iter().filter(is_alike) {
            // The hash covers neither statistics nor configuration.
            let packed = async |source| self.host.read(&self.packed(source).await.ok()?).await.ok();
            if old.contents != new.contents
                && (packed(&old).await.zip(packed(&new).await).is_none_or(|(a, b)| a != b)
                    || !self.have_same_robot([&old, &new]).await)
            {
                continue;
            }
            self.discard(&[id]);
            self.edit(old.id, |source| source.selected = new.selected);
            self.edit_policy(old.id, |policy| {
                let expected = [&new.expected[..], &old.expected].concat();
                *policy = Policy {
                    edition: old.edition,
                    expected,
                    place: old.place.clone(),
                    ..(*new.content).clone()
                };
            });
            returns.push(Return { from: new.place.clone(), to: old.place.clone(), colour: old.colour });
            let is_missing =
                |ours: &&Arc<RunResult>| old.all_results.iter().all(|theirs| !is_on_same_env(ours, theirs));
            for result in new.all_results.iter().filter(is_missing) {
                self.add_stored_result(old.id, Arc::new(result.to_stored()), &result.warnings);
            }
            return old.id;
        }
        id
    }

    /// Likewise for a rollout, by its returns and lengths, and the steps of its first and last episodes.
    pub(crate) async fn merge_rollout_with_twin(&self, id: u32) -> u32 {
        let Some(new) = self.rollout(id) else { return id };
        let Some(ours) = new.all_results.first() else { return id };
        let is_alike = |theirs: &&Arc<RunResult>| {
            let (a, b) = (ours.table(), theirs.table());
            a.lengths == b.lengths && same_bits(&a.returns, &b.returns) && ours.scoring() == theirs.scoring()
        };
        let is_namesake = |old: &&Source| {
            matches!(&old.content, Content::Rollout(own) if own.dataset != new.dataset)
                && new.name.starts_with(&old.name)
        };
        let namesakes: Vec<_> = self.sources.read().iter().filter(is_namesake).cloned().collect();
        for old in namesakes {
            let Some(theirs) = old.all_results.iter().find(is_alike) else { continue };
            let mut is_same = true;
            for episode in [0, ours.table().len().saturating_sub(1) as u32] {
                let (Ok((a, _)), Ok((b, _))) =
                    (self.trace(ours, episode).await, self.trace(theirs, episode).await)
                else {
                    return id;
                };
                // A stored rollout lacks the observation after the last step.
                let steps = |values: &'_ [f64]| values[..a.steps().min(values.len())].to_vec();
                let [ours, theirs] = [&a, &b].map(|trace| {
                    trace
                        .actions
                        .iter()
                        .chain(&trace.states)
                        .flat_map(|channel| steps(&channel.values))
                        .collect::<Vec<_>>()
                });
                is_same &= same_bits(&ours, &theirs);
            }
            if is_same {
                self.discard(&[id]);
                self.set_selected(&[old.id], new.selected);
                return old.id;
            }
        }
        id
    }

    /// Likewise for numbers that came without their files.
    pub(crate) fn merge_shared_with_twin(&self, id: u32, returns: &mut Vec<Return>) -> u32 {
        let all = self.shared();
        let Some(new) = all.iter().find(|shared| shared.id == id) else { return id };
        let is_same_result = |(a, b): (&Arc<RunResult>, &Arc<RunResult>)| {
            a.trial == b.trial && a.summary().map(|own| own.mean) == b.summary().map(|own| own.mean)
        };
        let is_twin = |old: &&Source<Arc<crate::Shared>>| match (old.table(), new.table()) {
            (Some(old), Some(new)) => {
                old.is_same_as(&ScoreTable { method: old.method.clone(), ..new.clone() })
            }
            (None, None) => {
                old.hash() == new.hash()
                    && old.all_results.len() == new.all_results.len()
                    && old.all_results.iter().zip(&new.all_results).all(is_same_result)
            }
            _ => false,
        };
        let Some(old) = all
            .iter()
            .filter(|old| old.id < id && new.name.starts_with(&old.name) && !old.selected)
            .find(is_twin)
        else {
            return id;
        };
        self.discard(&[id]);
        self.set_selected(&[old.id], new.selected);
        returns.extend(new.hash().map(|_| Return {
            from: new.stored.place(),
            to: old.stored.place(),
            colour: old.colour,
        }));
        old.id
    }

    pub(crate) fn discard_twin_table(&self, table: &ScoreTable) {
        let twins = self
            .shared()
            .into_iter()
            .filter(|shared| shared.table().is_some_and(|old| old.is_same_as(table)));
        self.discard(&twins.map(|twin| twin.id).collect::<Vec<_>>());
    }

    /// Whether a source that was removed has been opened again since.
    pub(crate) fn has_twin(&self, source: &Source) -> bool {
        self.sources.read().iter().any(|other| match (&source.content, &other.content) {
            (Content::Log(a), Content::Log(b)) => a.info.digest == b.info.digest && a.dataset != b.dataset,
            (Content::Shared(a), Content::Shared(b)) => {
                a.table().zip(b.table()).is_some_and(|(a, b)| a.is_same_as(b))
            }
            (Content::Policy(a), Content::Policy(b)) => {
                a.files == b.files && a.hash.is_some() && a.hash == b.hash
            }
            (Content::Rollout(a), Content::Rollout(b)) => {
                a.info.path == b.info.path && a.dataset.files == b.dataset.files
            }
            _ => false,
        })
    }
}

/// Without its folders, and without the number that it got for having a namesake.
fn own_name(run: &str) -> &str {
    let name = file_name(run);
    name.rsplit_once(" (").filter(|(_, number)| number.ends_with(')')).map_or(name, |(name, _)| name)
}

fn same_bits(a: &[f64], b: &[f64]) -> bool {
    a.iter().map(|value| value.to_bits()).eq(b.iter().map(|value| value.to_bits()))
}
