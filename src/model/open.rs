//! From a heap of files to sources.

use std::sync::Arc;

use episcope_core::inspection::{FileQuestion, Inspection};
use episcope_core::policy::Setup;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::report::about;
use episcope_core::request::{DEFAULT_EPISODES, DEFAULT_PIXEL_EPISODES};
use episcope_core::suite::CHOICE_FLAGS;
use episcope_core::text::sentence;
use futures::future::abortable;
use gloo::timers::future::TimeoutFuture;
use leptos::prelude::*;

use super::{Log, Policy, Rollout, Tab, Workspace};
use crate::files::Dropped;
use crate::workers::{Dataset, ask_records, expect_reply, open_dataset};

/// More than this would bury the results; the rest join the list of skipped files.
const MOST_NOTICES: usize = 5;

impl Workspace {
    /// Opens files that are still being listed or downloaded, and shows any failure.
    pub fn open_in_background(self, files: impl Future<Output = Result<Vec<Dropped>, String>> + 'static) {
        self.open_example(files, drop);
    }

    /// `prepare` changes the settings before the first run.
    pub fn open_example(
        self,
        files: impl Future<Output = Result<Vec<Dropped>, String>> + 'static,
        prepare: fn(Self),
    ) {
        leptos::task::spawn_local(async move {
            match files.await {
                Ok(files) if files.is_empty() => {}
                Ok(files) => drop(self.open_with(files, prepare).await),
                Err(error) => self.notify(error),
            }
        });
    }

    /// Adds the sources among the files, selects just those, and starts to run the policies. Gives the
    /// warnings, and fails only if nothing could be read.
    pub async fn open(self, files: Vec<Dropped>) -> Result<Vec<String>, String> {
        self.open_with(files, drop).await
    }

    async fn open_with(self, mut files: Vec<Dropped>, prepare: fn(Self)) -> Result<Vec<String>, String> {
        files.retain(|file| !file.is_hidden());
        self.notices.set(Vec::new());
        let mut others = Vec::new();
        let (is_few, mut has_workspace) = (files.len() <= 8, false);
        for file in files {
            if !((is_few || file.path.ends_with(".episcope")) && file.is_workspace().await) {
                others.push(file);
            } else if self.open_workspace_file(&file).await.map_err(|error| self.notify(error)).is_ok() {
                has_workspace = true;
            }
        }
        let (files, notices) = (others, self.notices.get_untracked());
        if files.is_empty() && (has_workspace || !notices.is_empty()) {
            return if has_workspace { Ok(notices) } else { Err(notices.join("\n")) };
        }
        // Most files lead to a view that comes on demand, which can arrive while they are read.
        leptos::task::spawn_local(async { drop(crate::on_demand::load_views().await) });
        let id = self.next_id();
        let (work, handle) = abortable(self.add_sources(Arc::new(Dataset::new(id, files)), prepare));
        self.opening.write().push((id, handle));
        let outcome = work.await;
        self.opening.write().retain(|(other, _)| *other != id);
        outcome.map_err(|_| "Reading was stopped.")?
    }

    /// Downloads files and models, and opens together those that arrive.
    pub fn download(self, targets: Vec<String>) {
        leptos::task::spawn_local(async move {
            let (mut files, mut errors) = (Vec::new(), Vec::new());
            for target in targets {
                self.downloading.set(Some("Downloading…".into()));
                let outcome =
                    crate::hosted::download(&target, &|progress| self.downloading.set(Some(progress))).await;
                outcome.map_or_else(|error| errors.push(error), |downloaded| files.extend(downloaded));
            }
            self.downloading.set(None);
            if !files.is_empty() {
                self.open(files).await.ok();
            }
            errors.into_iter().for_each(|error| self.notify(error));
        });
    }

    pub fn is_opening(self) -> bool {
        !self.opening.read().is_empty()
    }

    pub fn cancel_opening(self) {
        self.opening.read_untracked().iter().for_each(|(_, handle)| handle.abort());
    }

    async fn add_sources(self, dataset: Arc<Dataset>, prepare: fn(Self)) -> Result<Vec<String>, String> {
        let opened = open_dataset(&dataset).await.map_err(|error| sentence(&error));
        let (discovery, records) = opened.inspect_err(|error| self.notify(error.clone()))?;
        // A policy that came with a broken plant must not run on another.
        for (path, read) in &discovery.plants {
            let found = read.clone().and_then(|id| episcope_envs::find(&id));
            found.map_err(|why| about(path, &why)).inspect_err(|error| self.notify(error.clone()))?;
        }
        let policies = self.add_policies(&discovery, &dataset.files);

        let (rollouts, logs) =
            (self.add_rollouts(&dataset, records.rollouts), self.add_logs(&dataset, records.logs));
        let tables = self.add_score_tables(records.scores, &records.score_warnings);
        let waiting = self.add_questions(&dataset, records.questions);
        let ids = [&policies[..], &rollouts, &logs, &tables, &waiting].concat();
        self.report_unread(records.errors, records.skipped, ids.is_empty() && discovery.plants.is_empty());
        if !discovery.policies.is_empty() || ids.len() > policies.len() {
            self.cancel();
            self.select_only(&ids);
            // These name runs of the last drop.
            for name in CHOICE_FLAGS.iter().map(|flag| flag.name).chain(["compare", "against", "methods"]) {
                self.viewing.answers.write().set(name, None);
            }
            let tab = if logs.is_empty() || ids.len() > logs.len() + waiting.len() {
                Tab::Results
            } else {
                Tab::Training
            };
            // The sidebar and the tab are each built in a task of their own, to keep both short.
            TimeoutFuture::new(0).await;
            self.tab.set(tab);
        }
        let has_plants = self.choose_plants(&discovery.plants);
        for &id in &rollouts {
            self.remap(id, |_| ()).await;
        }
        if discovery.policies.is_empty() {
            for &id in &policies {
                self.refresh(id).await;
            }
        } else {
            self.choose_runs().await?;
        }
        for &id in &policies {
            self.claim_shared(id);
        }

        let policies: Vec<_> = policies.iter().filter_map(|&id| self.policy(id)).collect();
        let is_runnable = policies.iter().any(|policy| policy.info.is_some());
        let messages = self.problems(&policies, &ids);
        if is_runnable && policies.iter().all(Policy::is_on_plant) {
            self.tab.set(Tab::Dynamics);
        }
        self.suit_episodes(&policies);
        prepare(self);
        if is_runnable || has_plants {
            self.run_in_background();
        }
        if is_runnable || has_plants || ids.len() > policies.len() {
            Ok(messages)
        } else {
            Err(messages.join("\n"))
        }
    }

    /// Episodes of pixels, mazes and robots are far slower, so unless the user has set a number, fewer are run.
    pub(super) fn suit_episodes(self, policies: &[Policy]) {
        let usual = |setup: &Setup| match episcope_envs::find(&setup.env.value) {
            _ if setup.preprocessing.pixels.is_some() => DEFAULT_PIXEL_EPISODES,
            Ok(env) => env.usual_episodes(),
            _ => DEFAULT_EPISODES,
        };
        // A link's results are to be repeated as they were made.
        let is_repeat = self.runs.read_untracked().iter().any(|run| run.saved().is_some());
        if let Some(fewest) = policies.iter().flat_map(|policy| &policy.setup).map(usual).min()
            && !is_repeat
            && self.settings.read_untracked().episodes == self.suggested_episodes.get_value()
        {
            self.settings.write().episodes = fewest;
            self.suggested_episodes.set_value(fewest);
        }
    }

    /// A folder may hold anything, so files of other kinds get a notice only if there was nothing else.
    fn report_unread(self, errors: Vec<String>, skipped: Vec<String>, found_nothing: bool) {
        let is_worth_a_notice = |message: &String| found_nothing || message.contains("Git LFS");
        let (mut notices, mut rest): (Vec<_>, Vec<_>) = skipped.into_iter().partition(is_worth_a_notice);
        notices.splice(..0, errors);
        rest.splice(..0, notices.split_off(notices.len().min(MOST_NOTICES)));
        notices.into_iter().for_each(|notice| self.notify(notice));
        if found_nothing && self.notices.read_untracked().is_empty() {
            self.notify("No policy, rollout or log was found among these files.".into());
        }
        self.skipped.set(rest);
    }

    fn problems(self, policies: &[Policy], ids: &[u32]) -> Vec<String> {
        let mut messages = self.unread_files();
        for policy in policies {
            messages.extend(
                policy.errors.iter().chain(&policy.warnings).map(|text| about(&policy.files.model, text)),
            );
        }
        for rollout in self.rollouts.read_untracked().iter().filter(|rollout| ids.contains(&rollout.id)) {
            messages.extend(
                rollout
                    .error
                    .iter()
                    .chain(&rollout.info.warnings)
                    .map(|text| about(&rollout.info.path, text)),
            );
        }
        for log in self.logs.read_untracked().iter().filter(|log| ids.contains(&log.id)) {
            messages.extend(log.info.warnings.iter().map(|text| about(&log.info.name, text)));
        }
        messages
    }

    fn unread_files(self) -> Vec<String> {
        [self.notices.get_untracked(), self.skipped.get_untracked()].concat()
    }

    /// Reports on the selected rollouts and logs.
    pub async fn inspect(self) -> Result<Inspection, String> {
        let (rollouts, logs) = (self.selected_rollouts(), self.selected_logs());
        let tables = untrack(|| self.score_tables());
        let waiting = self.selected_questions();
        if rollouts.is_empty() && logs.is_empty() && tables.is_empty() && waiting.is_empty() {
            return Err("Open or select a rollout or a log first.".into());
        }
        let datasets = rollouts
            .iter()
            .map(|rollout| rollout.dataset.clone())
            .chain(logs.iter().map(|log| log.dataset.clone()));
        let request = ReaderRequest::Inspect(
            rollouts.iter().map(Rollout::reference).collect(),
            logs.iter().map(Log::reference).collect(),
        );
        let mut inspection = expect_reply!(ask_records(datasets.collect(), request).await, ReaderReply::Inspected(inspection) => inspection)?;
        for (table, _) in tables {
            inspection.files.insert(table.file.clone(), table.report());
        }
        inspection.questions =
            waiting.iter().map(|waiting| FileQuestion::new(&waiting.path, &waiting.question)).collect();
        inspection.warnings.extend(self.unread_files());
        Ok(inspection)
    }
}
