//! A saved rollout as a source in the workspace.

use std::sync::Arc;

use episcope_core::protocol::{ReaderReply, ReaderRequest, RolloutRef};
use episcope_core::rollout::{Mapping, RolloutInfo};
use episcope_core::text::{distinct_name, sentence};
use leptos::prelude::*;

use super::{Imported, Origin, RunResult, Workspace, unused_name};
use crate::workers::{Dataset, ask_records, expect_reply};

#[derive(Clone, Debug, PartialEq)]
pub struct Rollout {
    pub id: u32,
    pub name: String,
    pub colour: usize,
    pub selected: bool,
    pub info: Arc<RolloutInfo>,
    /// Why the last correction was refused.
    pub error: Option<String>,
    pub(super) dataset: Arc<Dataset>,
    pub(super) index: usize,
}

impl Rollout {
    pub(super) fn reference(&self) -> RolloutRef {
        RolloutRef { dataset: self.dataset.id, index: self.index, mapping: self.info.mapping.clone() }
    }
}

impl Workspace {
    pub fn selected_rollouts(self) -> Vec<Rollout> {
        self.rollouts.read_untracked().iter().filter(|rollout| rollout.selected).cloned().collect()
    }

    pub(super) fn add_rollouts(self, dataset: &Arc<Dataset>, infos: Vec<RolloutInfo>) -> Vec<u32> {
        let paths: Vec<_> = infos.iter().map(|info| info.path.as_str()).collect();
        let repeats =
            |old: &&Rollout| paths.contains(&old.info.path.as_str()) && old.dataset.has_files_of(dataset);
        let repeated: Vec<_> =
            self.rollouts.read_untracked().iter().filter(repeats).map(|old| old.id).collect();
        repeated.into_iter().for_each(|id| self.remove(id));

        let add = |(index, info): (usize, &RolloutInfo)| {
            let is_taken = |name: &str| self.rollouts.read_untracked().iter().any(|other| other.name == name);
            let (id, name) = (self.next_id(), unused_name(&distinct_name(&info.path, &paths), is_taken));
            let (colour, info, dataset) = (self.free_colour(), Arc::new(info.clone()), dataset.clone());
            self.rollouts.write().push(Rollout {
                id,
                name,
                colour,
                selected: true,
                info,
                error: None,
                dataset,
                index,
            });
            id
        };
        infos.iter().enumerate().map(add).collect()
    }

    /// Reads a rollout's episodes under corrected guesses. If they do not fit, it stays as it was.
    pub async fn remap(self, id: u32, correct: impl FnOnce(&mut Mapping)) {
        let Some(rollout) = self.rollouts.read_untracked().iter().find(|rollout| rollout.id == id).cloned()
        else {
            return;
        };
        let mut reference = rollout.reference();
        correct(&mut reference.mapping);
        let answer =
            ask_records(vec![rollout.dataset.clone()], ReaderRequest::Episodes(reference.clone())).await;
        let read = expect_reply!(answer, ReaderReply::Episodes(info, episodes, summary) => (Arc::<RolloutInfo>::from(info), episodes, summary));
        for current in self.rollouts.write().iter_mut().filter(|current| current.id == id) {
            current.error = read.as_ref().err().map(|error| sentence(error));
            current.info = read.as_ref().map_or(&rollout.info, |(info, ..)| info).clone();
        }
        let Ok((info, episodes, summary)) = read else { return };
        let imported = Imported { info, episodes, summary, reference, dataset: rollout.dataset };
        let origin = Origin::Imported(Box::new(imported));
        self.forget_runs(id);
        self.order.write().returns = None;
        self.runs.write().push(Arc::new(RunResult {
            id: self.next_id(),
            source: id,
            name: rollout.name,
            colour: rollout.colour,
            place: Default::default(),
            origin,
        }));
    }
}
