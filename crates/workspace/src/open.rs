//! From a heap of files to sources.

use std::collections::HashSet;
use std::slice::from_ref;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, ReaderReply, Reading, Records, Wanted};
use episcope_core::report::about;
use episcope_core::suite::CHOICE_FLAGS;
use episcope_core::text::is_hidden;

use crate::tasks::Kind;
use crate::{Dataset, File, Result, Tab, Workspace, expect_reply, joined};

/// Among more files than this, only one that is named as a workspace is taken for one.
const MOST_SNIFFED: usize = 8;

#[derive(Default)]
pub struct Opening {
    pub files: Vec<File>,
    pub reading: Reading,
}

#[derive(Default)]
pub struct Opened {
    /// The sources that are new, or have new files.
    pub ids: Vec<u32>,
    /// The ids of the environments that files described.
    pub environments: Vec<String>,
    /// Files that belong to a policy, but to none of these.
    pub strays: Vec<String>,
    /// Whether a run is to follow.
    pub is_runnable: bool,
    /// What there is to say about the files.
    pub warnings: Vec<String>,
}

impl Workspace {
    /// Adds the sources among the files, and ticks just those. Those that give none are in [`Self::unread`].
    pub async fn open(&self, opening: Opening) -> Result<Opened> {
        self.problems.set(Default::default());
        let work = async {
            let (restored, rest) = self.add_workspaces(opening).await?;
            self.add_files(rest, restored).await
        };
        let opened = self.task(Kind::Opening, Box::pin(work)).await?;
        self.choose_runs().await.map(|_| opened)
    }

    /// As [`Self::open`], and then makes all ready to be shown and run. It fails only if nothing could be read.
    pub async fn open_dropped(&self, files: Vec<File>) -> Result<Opened> {
        let files: Vec<_> =
            files.into_iter().filter(|file| !file.path.split('/').skip(1).any(is_hidden)).collect();
        let given = files.iter().map(|file| file.path.clone()).filter(|path| !path.contains('/')).collect();
        self.open_to_show(Opening { files, reading: Reading { given, ..Reading::default() } }).await
    }

    pub async fn open_to_show(&self, opening: Opening) -> Result<Opened> {
        self.problems.set(Default::default());
        let work = async {
            let (restored, rest) = self.add_workspaces(opening).await?;
            let (last_earlier_id, mut ticked) = (self.last_id.get(), self.sources());
            ticked.retain(|source| source.selected && !restored.is_empty());
            let opened = self.add_files(rest, restored.clone()).await;
            let opened = opened.inspect_err(|problem| self.notify_unread(problem.clone()))?;
            if !opened.is_runnable {
                return self.settle(opened, last_earlier_id).await;
            }
            // A workspace may lie among the files that it was made from, and then they must count once.
            self.set_selected(&restored, false);
            let settled = self.settle(opened, last_earlier_id).await;
            let here: HashSet<_> =
                self.selected_policies().iter().filter_map(|own| own.hash.clone()).collect();
            ticked.retain(|source| source.hash().is_none_or(|hash| !here.contains(hash)));
            self.set_selected(&ticked.iter().map(|source| source.id).collect::<Vec<_>>(), true);
            settled
        };
        self.task(Kind::Opening, Box::pin(work)).await
    }

    /// Gives their sources, and the other files.
    async fn add_workspaces(&self, Opening { files, reading }: Opening) -> Result<(Vec<u32>, Opening)> {
        let (mut ids, mut others, is_few) = (Vec::new(), Vec::new(), files.len() <= MOST_SNIFFED);
        let is_drop = reading.wanted == Wanted::Everything;
        let given: HashSet<_> = reading.given.iter().collect();
        for file in files {
            let is_named = given.contains(&file.path);
            let may_be_workspace = file.path.ends_with(".episcope")
                || if is_drop { is_few || (is_named && file.path.ends_with(".html")) } else { is_named };
            if !(may_be_workspace && self.is_workspace(&file).await) {
                others.push(file);
            } else if is_drop {
                let restored = self.open_workspace_file(&file, Wanted::Everything).await;
                ids.extend(restored.map_err(|problem| self.notify_unread(problem)).unwrap_or_default());
            } else if is_named {
                ids.extend(self.open_workspace_file(&file, reading.wanted).await?);
            }
        }
        Ok((ids, Opening { files: others, reading }))
    }

    async fn add_files(
        &self,
        Opening { files: others, reading }: Opening,
        restored: Vec<u32>,
    ) -> Result<Opened> {
        let mut opened = Opened { ids: restored, ..Opened::default() };
        if others.is_empty() && (!opened.ids.is_empty() || !self.unread().is_empty()) {
            return Ok(opened);
        }
        let (dataset, discovery, records) = self.read_dataset(others, reading).await?;
        // A policy that came with a broken plant must not run on another.
        for (path, read) in &discovery.plants {
            let env = read
                .clone()
                .and_then(|id| episcope_envs::find(&id))
                .map_err(|problem| problem.about(path))?;
            opened.environments.push(env.id.clone());
        }
        records.unread.iter().for_each(|problem| self.notify_unread(problem.clone()));
        let branches = self.graft(&discovery, &records.logs, &dataset);
        let policies = self.add_policies(&discovery, &branches, &dataset);
        let records = self.add_records(&dataset, records, &discovery.grouping, &branches).await;
        let has_only_logs = policies.is_empty() && self.has_only_logs(&records);
        opened.is_runnable = !policies.is_empty();
        opened.ids.extend(policies.iter().chain(&records));
        if !discovery.policies.is_empty() || !records.is_empty() {
            self.select_only(&opened.ids);
            // These name runs of the last drop.
            for name in CHOICE_FLAGS.iter().map(|flag| flag.name).chain(["compare", "against", "methods"]) {
                self.set_view(name, None);
            }
            self.host.pause().await;
            self.set_tab(if has_only_logs { Tab::Training } else { Tab::Results });
        }
        self.order_as_given(&dataset.reading.given);
        self.relabel();
        opened.is_runnable |= self.choose_plants(&discovery, &opened.environments);
        opened.strays = discovery.strays.into_iter().map(|(path, _)| path).collect();
        Ok(opened)
    }

    pub(crate) async fn read_dataset(
        &self,
        files: Vec<File>,
        reading: Reading,
    ) -> Result<(Arc<Dataset>, Discovery, Records)> {
        let dataset =
            Arc::new(Dataset { id: self.next_id(), files, reading, has_secrets: AtomicBool::new(true) });
        let answer = self.host.reader(dataset.opening(), from_ref(&dataset)).await;
        let (discovery, records) =
            expect_reply!(answer, ReaderReply::Opened(discovery, records) => (discovery, records))?;
        dataset.has_secrets.store(records.has_secrets, Ordering::Relaxed);
        Ok((dataset, discovery, records))
    }

    /// Puts the ticked policies on the plants that came in files. Tells whether there were both.
    fn choose_plants(&self, discovery: &Discovery, ids: &[String]) -> bool {
        let (Some(first), policies) = (ids.first(), self.selected_policies()) else { return false };
        for (path, _) in discovery.plants.iter().filter(|_| policies.is_empty()) {
            self.notify_unread(
                Problem::from("this is a plant; open it together with a policy, or after one").about(path),
            );
        }
        ids.iter().for_each(|id| crate::push_new(&mut self.environments.write(), id.clone()));
        policies
            .iter()
            .for_each(|policy| self.correct(policy.id, |options| options.env = Some(first.clone())));
        self.settings.write().env = if ids.len() > 1 { ids.into() } else { Vec::new() };
        !policies.is_empty()
    }

    async fn settle(&self, mut opened: Opened, last_earlier_id: u32) -> Result<Opened> {
        if opened.is_runnable {
            if self.selected_policies().iter().any(|policy| policy.description.is_none()) {
                self.choose_runs().await?;
            }
            self.describe_selected().await;
            let (policies, mut returns) = (self.policies(), Vec::new());
            let (earlier, shared) = (policies.iter().filter(|policy| !policy.selected), self.shared());
            let mut known: HashSet<_> = earlier.filter_map(|policy| policy.hash.as_deref()).collect();
            known.extend(shared.iter().filter_map(|shared| shared.hash()));
            let is_known = |policy: &&crate::Source<Arc<crate::Policy>>| {
                policy.hash.as_deref().is_some_and(|hash| known.contains(hash))
            };
            let returning: HashSet<_> = policies.iter().filter(is_known).map(|policy| policy.id).collect();
            for id in opened.ids.iter_mut().filter(|id| returning.contains(id)) {
                *id = self.merge_policy_with_twin(*id, &mut returns).await;
                self.claim_shared(*id, &mut returns);
            }
            self.follow_twins(&returns, last_earlier_id);
            self.describe_selected().await;
            self.suit_episodes();
        } else if opened.ids.is_empty() {
            // A folder may hold anything, so files of other kinds get a notice only if there was nothing else.
            let unread = &mut self.problems.write().unread;
            unread
                .iter_mut()
                .filter(|problem| problem.kind == ProblemKind::Foreign)
                .for_each(|problem| problem.kind = ProblemKind::Invalid);
            unread.extend(
                (unread.is_empty() && self.shared_curves.read().is_empty())
                    .then(|| "No policy, rollout or log was found among these files.".into()),
            );
        }
        let (mut policies, ids) = (self.statuses(), opened.ids.iter().collect::<HashSet<_>>());
        policies.retain(|policy| ids.contains(&policy.id));
        let is_studied_first = |setup: &Arc<episcope_core::policy::Setup>| {
            episcope_envs::find(&setup.env.value).is_ok_and(|env| env.is_studied_first())
        };
        let is_readable = policies.iter().any(|policy| policy.info.is_some());
        if opened.is_runnable
            && is_readable
            && policies
                .iter()
                .all(|policy| !policy.selected || policy.setup.as_ref().is_some_and(is_studied_first))
        {
            self.set_tab(Tab::Dynamics);
        }
        let (notices, skipped) = self.notices();
        opened.warnings = notices.iter().chain(&skipped).map(Problem::sentence).collect();
        for policy in policies.iter().filter(|_| opened.is_runnable) {
            let causes = policy.errors.iter().map(|problem| &problem.cause).chain(&policy.warnings);
            opened.warnings.extend(causes.map(|cause| about(&policy.files.model, cause)));
        }
        opened.warnings.extend(self.record_warnings(&opened.ids));
        let is_broken = opened.is_runnable && !is_readable && opened.environments.is_empty();
        opened.is_runnable &= !is_broken;
        match opened.ids.len() == policies.len()
            && (is_broken || (policies.is_empty() && !opened.is_runnable))
            && !opened.warnings.is_empty()
        {
            true => Err(joined(opened.warnings)),
            false => Ok(opened),
        }
    }
}
