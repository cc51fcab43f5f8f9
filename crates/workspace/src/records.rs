//! Rollouts, logs, tables of scores and files that await an answer, as sources.

use std::collections::{HashMap, HashSet};
use std::slice::from_ref;
use std::sync::Arc;

use episcope_core::log::RunInfo;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{LogRef, ReaderReply, ReaderRequest, Reading, Records, RolloutRef, Wanted};
use episcope_core::question::Question;
use episcope_core::report::about;
use episcope_core::rollout::{Mapping, RolloutInfo};
use episcope_core::suite::grouping::Grouping;
use episcope_core::text::distinct_names;
use episcope_saved as saved;

use crate::graft::Branch;
use crate::result::Imported;
use crate::source::ticked;
use crate::{Content, Dataset, Origin, Result, RunResult, Source, Tab, Workspace, expect_reply};

#[derive(Clone, Debug)]
pub struct Rollout {
    pub info: Arc<RolloutInfo>,
    /// Why the last correction was refused.
    pub error: Option<Problem>,
    pub(crate) dataset: Arc<Dataset>,
    pub(crate) index: usize,
}

/// The series of one training run, or some of them.
#[derive(Clone, Debug)]
pub struct Log {
    /// The name of its method.
    pub group: String,
    pub run: String,
    pub info: Arc<RunInfo>,
    pub(crate) dataset: Arc<Dataset>,
    pub(crate) index: usize,
}

/// A file that can be read in several ways, and gives no number until one is chosen. Its name is its path.
#[derive(Clone, Debug)]
pub struct Waiting {
    pub question: Question,
    pub(crate) dataset: Arc<Dataset>,
}

impl Rollout {
    pub(crate) fn reference(&self) -> RolloutRef {
        RolloutRef { dataset: self.dataset.id, index: self.index, mapping: self.info.mapping.clone() }
    }
}

impl Log {
    pub(crate) fn reference(&self) -> LogRef {
        LogRef { dataset: self.dataset.id, index: self.index, group: self.group.clone() }
    }
}

impl Workspace {
    /// Gives the ids of the sources, of which some may have been here before.
    pub(crate) async fn add_records(
        &self,
        dataset: &Arc<Dataset>,
        records: Records,
        grouping: &Grouping,
        branches: &[Branch],
    ) -> Vec<u32> {
        let (mut ids, _hold) = (Vec::new(), self.sources.hold());
        let paths: Vec<_> = records.rollouts.iter().map(|info| info.path.as_str()).collect();
        for (index, (info, name)) in records.rollouts.iter().zip(distinct_names(&paths)).enumerate() {
            let rollout =
                Rollout { info: Arc::new(info.clone()), error: None, dataset: dataset.clone(), index };
            ids.push(self.add(&name, None, Content::Rollout(Arc::new(rollout))));
        }
        for id in &mut ids {
            self.remap(*id, |_| ()).await;
            *id = self.merge_rollout_with_twin(*id).await;
        }
        ids.extend(self.add_logs(dataset, &records.logs, grouping, branches));
        for (table, report, warnings) in records.scores {
            self.discard_twin_table(&table);
            let stored = saved::Source::new(&table.method.clone(), 0, true, saved::Content::Scores(table));
            ids.push(self.add_shared(saved::Source { warnings, ..stored }, None, "", Some(report)));
        }
        ids.extend(self.add_questions(dataset, records.questions));
        ids
    }

    pub(crate) fn add_questions(
        &self,
        dataset: &Arc<Dataset>,
        questions: Vec<(String, Question)>,
    ) -> Vec<u32> {
        let add = |(path, question): (String, Question)| {
            let same = self
                .waiting()
                .into_iter()
                .filter(|old| old.name == path && old.dataset.files == dataset.files);
            self.discard(&same.map(|old| old.id).collect::<Vec<_>>());
            self.add(
                &path,
                Some(0),
                Content::Waiting(Arc::new(Waiting { question, dataset: dataset.clone() })),
            )
        };
        questions.into_iter().map(add).collect()
    }

    fn add_logs(
        &self,
        dataset: &Arc<Dataset>,
        infos: &[RunInfo],
        grouping: &Grouping,
        branches: &[Branch],
    ) -> Vec<u32> {
        let earlier = self.logs();
        let twins: HashMap<_, _> = earlier.iter().map(|log| (log.info.digest, log)).collect();
        let add = |&(index, run): &(usize, usize)| {
            let (info, dataset) = (Arc::new(infos[index].clone()), dataset.clone());
            if let Some(twin) = twins.get(&info.digest) {
                let log = Log { info, dataset, index, ..(*twin.content).clone() };
                self.edit(twin.id, |source| source.content = Content::Log(Arc::new(log)));
                return twin.id;
            }
            self.reset_training_zoom();
            let (Branch { method: group, run, colour, facts }, name) =
                (branches[run].clone(), info.name.clone());
            self.push(name, colour, facts, Content::Log(Arc::new(Log { group, run, info, dataset, index })))
        };
        grouping.logs.iter().map(add).collect()
    }

    pub(crate) fn has_only_logs(&self, ids: &[u32]) -> bool {
        let (sources, ids) = (self.sources.read(), ids.iter().collect::<HashSet<_>>());
        let kinds = || sources.iter().filter(|source| ids.contains(&source.id)).map(|source| &source.content);
        kinds().any(|kind| matches!(kind, Content::Log(_)))
            && kinds().all(|kind| matches!(kind, Content::Log(_) | Content::Waiting(_)))
    }

    pub(crate) fn record_warnings(&self, ids: &[u32]) -> Vec<String> {
        let (mut warnings, ids) = (Vec::new(), ids.iter().collect::<HashSet<_>>());
        for rollout in self.rollouts().iter().filter(|rollout| ids.contains(&rollout.id)) {
            let causes = rollout.error.iter().map(|problem| &problem.cause).chain(&rollout.info.warnings);
            warnings.extend(causes.map(|cause| about(&rollout.info.path, cause)));
        }
        for log in self.logs().iter().filter(|log| ids.contains(&log.id)) {
            warnings.extend(log.info.warnings.iter().map(|cause| about(&log.info.name, cause)));
        }
        warnings
    }

    pub fn selected_logs(&self) -> Vec<Source<Arc<Log>>> {
        ticked(self.logs())
    }

    pub(crate) fn rollout(&self, id: u32) -> Option<Source<Arc<Rollout>>> {
        self.with_source(id, |source| match &source.content {
            Content::Rollout(rollout) => Some(source.holding(rollout.clone())),
            _ => None,
        })
    }

    /// Reads a rollout's episodes under corrected guesses. If they do not fit, it stays as it was.
    pub async fn remap(&self, id: u32, correct: impl FnOnce(&mut Mapping)) {
        let Some(source) = self.rollout(id) else { return };
        let mut reference = source.reference();
        correct(&mut reference.mapping);
        self.read_episodes(source, reference).await;
    }

    async fn read_episodes(&self, source: Source<Arc<Rollout>>, reference: RolloutRef) {
        let mut rollout = Rollout { error: None, ..(*source.content).clone() };
        let answer =
            self.host.reader(ReaderRequest::Episodes(reference.clone()), from_ref(&source.dataset)).await;
        let mut results = source.all_results.clone();
        match expect_reply!(answer, ReaderReply::Episodes(info, episodes, summary) => (info, episodes, summary))
        {
            Ok((info, episodes, summary)) => {
                rollout.info = info.into();
                let imported = Imported {
                    info: rollout.info.clone(),
                    episodes,
                    summary,
                    reference,
                    dataset: source.dataset.clone(),
                };
                let origin = Origin::Imported(Box::new(imported));
                results =
                    vec![Arc::new(RunResult::new(self.next_id(), &source, Default::default(), None, origin))];
            }
            Err(problem) => rollout.error = Some(problem),
        }
        self.edit(source.id, |source| {
            (source.content, source.all_results) = (Content::Rollout(Arc::new(rollout)), results)
        });
    }

    /// Reads a waiting file, a rollout or a log again, with more answers. If that fails, the source stays.
    pub async fn reread(&self, id: u32, answer: &dyn Fn(&mut Mapping) -> Result<()>) -> Result<()> {
        let origin = self.with_source(id, |source| match &source.content {
            Content::Rollout(own) => {
                Some((own.dataset.clone(), own.info.path.clone(), own.info.mapping.clone()))
            }
            Content::Waiting(own) => {
                Some((own.dataset.clone(), source.name.clone(), own.dataset.reading.mapping.clone()))
            }
            Content::Log(own) if own.info.files.len() == 1 => {
                Some((own.dataset.clone(), own.info.files[0].clone(), own.dataset.reading.mapping.clone()))
            }
            _ => None,
        });
        let Some((dataset, path, mut mapping)) = origin else { return Ok(()) };
        let before = mapping.clone();
        answer(&mut mapping)?;
        if mapping != before {
            let siblings = self
                .logs()
                .into_iter()
                .filter(|log| log.dataset == dataset && log.info.files == [path.as_str()]);
            let replaced: Vec<_> = siblings.map(|log| log.id).chain([id]).collect();
            self.read_alone(&dataset, path, mapping, &replaced).await?;
            let has_only_logs = ticked(self.rollouts()).is_empty() && !self.selected_logs().is_empty();
            self.set_tab(if has_only_logs { Tab::Training } else { Tab::Results });
        }
        Ok(())
    }

    /// Adds whatever one file of a dataset holds under these answers, in place of some sources.
    pub(crate) async fn read_alone(
        &self,
        dataset: &Dataset,
        path: String,
        mapping: Mapping,
        replaced: &[u32],
    ) -> Result<Vec<u32>> {
        let reading = Reading { wanted: Wanted::Records, only: Some(path), mapping, ..Reading::default() };
        let (dataset, discovery, records) = self.read_dataset(dataset.files.clone(), reading).await?;
        if let Some(problem) = records
            .unread
            .iter()
            .find(|problem| problem.kind != ProblemKind::Foreign)
            .or(records.unread.first())
        {
            return Err(problem.clone());
        }
        self.discard(replaced);
        let branches = self.graft(&discovery, &records.logs, &dataset);
        let ids = self.add_records(&dataset, records, &discovery.grouping, &branches).await;
        self.relabel();
        Ok(ids)
    }
}
