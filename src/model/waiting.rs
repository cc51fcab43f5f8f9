//! Files that can be read in several ways. Each waits as a source with a question, and no number.

use std::sync::Arc;

use episcope_core::question::Question;
use episcope_core::rollout::Mapping;
use episcope_core::text::sentence;
use leptos::prelude::*;

use super::{Tab, Workspace};
use crate::workers::{Dataset, open_dataset};

#[derive(Clone, Debug, PartialEq)]
pub struct Waiting {
    pub id: u32,
    pub path: String,
    pub selected: bool,
    pub question: Question,
    pub(super) dataset: Arc<Dataset>,
}

impl Workspace {
    pub fn selected_questions(self) -> Vec<Waiting> {
        self.waiting.read_untracked().iter().filter(|waiting| waiting.selected).cloned().collect()
    }

    pub(super) fn add_questions(
        self,
        dataset: &Arc<Dataset>,
        questions: Vec<(String, Question)>,
    ) -> Vec<u32> {
        self.waiting.write().retain(|old| !old.dataset.has_files_of(dataset));
        let add = |(path, question)| {
            let id = self.next_id();
            self.waiting.write().push(Waiting {
                id,
                path,
                selected: true,
                question,
                dataset: dataset.clone(),
            });
            id
        };
        questions.into_iter().map(add).collect()
    }

    /// Reads a waiting file, a rollout or a log again, with more answers. If that fails, the source stays.
    pub async fn reread(
        self,
        id: u32,
        answer: impl FnOnce(&mut Mapping) -> Result<(), String>,
    ) -> Result<(), String> {
        let Some((dataset, path, mut mapping)) = self.origin_of(id) else { return Ok(()) };
        let before = mapping.clone();
        answer(&mut mapping).map_err(|error| sentence(&error))?;
        if mapping == before {
            return Ok(());
        }
        let is_sibling = |log: &&super::Log| log.dataset == dataset && log.info.files == [path.as_str()];
        let mut replaced: Vec<_> =
            self.logs.read_untracked().iter().filter(is_sibling).map(|log| log.id).collect();
        replaced.push(id);
        self.read_alone(&dataset, path, mapping, &replaced).await?;
        let has_only_logs = self.selected_rollouts().is_empty() && !self.selected_logs().is_empty();
        self.tab.set(if has_only_logs { Tab::Training } else { Tab::Results });
        Ok(())
    }

    fn origin_of(self, id: u32) -> Option<(Arc<Dataset>, String, Mapping)> {
        if let Some(rollout) = self.rollouts.read_untracked().iter().find(|rollout| rollout.id == id) {
            return Some((rollout.dataset.clone(), rollout.info.path.clone(), rollout.info.mapping.clone()));
        }
        let (dataset, path) = match self.waiting.read_untracked().iter().find(|waiting| waiting.id == id) {
            Some(waiting) => (waiting.dataset.clone(), waiting.path.clone()),
            None => {
                let log = self.logs.read_untracked().iter().find(|log| log.id == id)?.clone();
                (log.dataset, log.info.files.first().filter(|_| log.info.files.len() == 1)?.clone())
            }
        };
        let answers = dataset.answers();
        Some((dataset, path, answers))
    }

    /// Adds whatever one file of a drop holds under these answers, in place of some sources.
    pub(super) async fn read_alone(
        self,
        drop: &Dataset,
        path: String,
        mapping: Mapping,
        replaced: &[u32],
    ) -> Result<Vec<u32>, String> {
        let dataset = Arc::new(drop.narrowed(self.next_id(), path, mapping));
        let (_, records) = open_dataset(&dataset).await?;
        if let Some(error) = records.errors.into_iter().next() {
            return Err(error);
        }
        records.skipped.into_iter().for_each(|reason| self.notify(reason));
        replaced.iter().for_each(|&id| self.remove(id));
        let rollouts = self.add_rollouts(&dataset, records.rollouts);
        let others = [
            self.add_logs(&dataset, records.logs),
            self.add_score_tables(records.scores, &records.score_warnings),
            self.add_questions(&dataset, records.questions),
        ];
        for &id in &rollouts {
            self.remap(id, |_| ()).await;
        }
        Ok([rollouts, others.concat()].concat())
    }
}
