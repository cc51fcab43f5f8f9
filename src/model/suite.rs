//! The selected policies and score tables as a suite: which runs take part, and their statistics.

use std::sync::Arc;

use episcope_core::protocol::Suite;
use episcope_core::setting::{Flag, Setting, SettingValues};
use episcope_core::suite::{CHOICE_FLAGS, Chooser, STATISTICS_FLAGS, Score, ScoreTable};
use episcope_core::text::sentence;
use episcope_saved::{Content, Source};
use leptos::prelude::*;

use super::{Policy, RunResult, Shared, Workspace, unused_name};

fn only(answers: &SettingValues, flags: &[Flag]) -> SettingValues {
    SettingValues(
        answers.0.iter().filter(|(name, _)| flags.iter().any(|flag| flag.name == name)).cloned().collect(),
    )
}

impl Workspace {
    /// The policies that the choice of runs is made from.
    pub fn candidates(self) -> Vec<Policy> {
        self.policies.read().iter().filter(|policy| policy.selected || policy.is_spare).cloned().collect()
    }

    pub fn choice(self) -> SettingValues {
        only(&self.viewing.answers.read(), CHOICE_FLAGS)
    }

    /// Empty if there is too little to choose from.
    pub fn choice_settings(self) -> Vec<Setting> {
        let candidates = self.candidates();
        let places: Vec<_> = candidates.iter().map(|policy| &policy.place).collect();
        let is_needed = places.len() > 2 || candidates.iter().any(|policy| policy.is_spare);
        let agent =
            candidates.iter().filter_map(|policy| policy.info.as_ref()).flat_map(|info| &info.settings);
        let agent =
            agent.filter(|setting| setting.name == "agent").max_by_key(|setting| setting.choices.len());
        let settings = Chooser::new(&places, &self.choice()).settings.into_iter().chain(agent.cloned());
        settings.filter(|_| is_needed).collect()
    }

    /// Selects the candidates that the settings choose, and reads them. Gives any warning.
    pub async fn choose_runs(self) -> Result<Option<String>, String> {
        loop {
            let (candidates, answers) = untrack(|| (self.candidates(), self.choice()));
            let places: Vec<_> = candidates.iter().map(|policy| &policy.place).collect();
            let is_unread = |policy: &&Policy| policy.info.is_none() && policy.errors.is_empty();
            let chooser = Chooser::new(&places, &answers);
            let chosen = chooser.choose(&|index| candidates[index].is_stored(), &mut |index| {
                candidates[index].errors.is_empty()
            });
            let chosen = chosen.map_err(|why| sentence(&why.to_string()))?;
            for policy in self.policies.write().iter_mut().filter(|policy| policy.selected || policy.is_spare)
            {
                policy.selected = chosen.iter().any(|&index| candidates[index].id == policy.id);
                policy.is_spare = !policy.selected;
            }
            let unread: Vec<_> = chosen.iter().map(|&index| &candidates[index]).filter(is_unread).collect();
            if unread.is_empty() {
                return Ok(chooser.lacking(&chosen));
            }
            // One that turns out to be unreadable makes room for another seed.
            for policy in unread {
                self.refresh(policy.id).await;
            }
        }
    }

    /// A change to the choice of runs, or to the agent of them all.
    pub fn change_choice(self, name: String, value: Option<String>) {
        self.notices.set(Vec::new());
        leptos::task::spawn_local(async move {
            if name == "agent" {
                for policy in untrack(|| self.candidates()) {
                    self.correct(policy.id, |options| options.answers.set(&name, value.clone()));
                    self.refresh(policy.id).await;
                }
            } else {
                self.viewing.answers.write().set(&name, value);
            }
            self.choose_runs().await.unwrap_or_else(Some).into_iter().for_each(|text| self.notify(text));
        });
    }

    pub(super) fn add_score_tables(self, tables: Vec<ScoreTable>, warnings: &[String]) -> Vec<u32> {
        let add = |mut table: ScoreTable| {
            self.shared.write().retain(|shared| shared.table().is_none_or(|old| !old.is_same_as(&table)));
            table.method = unused_name(&table.method, |name| {
                self.shared.read_untracked().iter().any(|other| other.source.name == name)
            });
            let own = warnings.iter().filter(|warning| warning.contains(&table.method));
            let warnings = own.filter_map(|warning| Some(warning.split_once(": ")?.1.into())).collect();
            let source = Source {
                warnings,
                ..Source::new(&table.method.clone(), self.free_colour(), true, Content::Scores(table))
            };
            let id = self.next_id();
            self.shared.write().push(Shared { id, source });
            id
        };
        tables.into_iter().map(add).collect()
    }

    /// With their colours.
    pub fn score_tables(self) -> Vec<(ScoreTable, usize)> {
        let shared = self.shared.read();
        let selected = shared.iter().filter(|shared| shared.source.selected);
        selected.filter_map(|shared| Some((shared.table()?.clone(), shared.source.colour))).collect()
    }

    pub fn statistics_answers(self) -> SettingValues {
        only(&self.viewing.answers.read(), STATISTICS_FLAGS)
    }

    /// What the statistics are computed from, and the run behind each score.
    pub fn suite(self) -> (Suite, Vec<Arc<RunResult>>) {
        let scored = |run: Arc<RunResult>| {
            let score = Score::of_run(
                &run.name,
                &run.place,
                run.env_id(),
                run.job()?.0,
                run.summary()?,
                &run.table().returns,
            );
            Some((score, run))
        };
        let (scores, runs) = self.shown_runs.get().into_iter().filter_map(scored).unzip();
        let tables = self.score_tables().into_iter().map(|(table, _)| table).collect();
        (Suite { scores, tables, answers: self.statistics_answers() }, runs)
    }

    /// Plays one seed of two runs side by side.
    pub fn compare_episodes(self, runs: [Arc<RunResult>; 2], seed: u64) {
        leptos::task::spawn_local(async move {
            let [first, second] =
                runs.map(|run| super::Selection { episode: (seed - run.number(0)) as u32, run });
            let policy = self.policy(first.run.source);
            match super::Replay::of(first, policy).await {
                Ok(replay) => self.playback.pin_alone(replay),
                Err(error) => return self.notify(error),
            }
            self.order.update(|order| order.returns = None);
            self.playback.select(&second.run, second.episode);
            self.tab.set(super::Tab::Episodes);
        });
    }
}
