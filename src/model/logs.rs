//! Training runs as sources in the workspace. The runs of a group share its colour.

use std::collections::HashMap;
use std::sync::Arc;

use episcope_core::curves::{Chart, ChartRequest};
use episcope_core::log::RunInfo;
use episcope_core::protocol::{LogRef, ReaderReply, ReaderRequest};
use leptos::prelude::*;

use super::{Workspace, unused_name};
use crate::workers::{Dataset, ask_records, expect_reply};

#[derive(Clone, Debug, PartialEq)]
pub struct Log {
    pub id: u32,
    pub group: String,
    pub colour: usize,
    pub selected: bool,
    pub info: Arc<RunInfo>,
    pub(super) dataset: Arc<Dataset>,
    pub(super) index: usize,
}

impl Log {
    pub(super) fn reference(&self) -> LogRef {
        LogRef { dataset: self.dataset.id, index: self.index, group: self.group.clone() }
    }

    pub async fn chart(logs: &[Self], request: ChartRequest) -> Result<Chart, String> {
        Self::ask_for_chart(logs, ReaderRequest::Chart(logs.iter().map(Self::reference).collect(), request))
            .await
    }

    pub(super) async fn sampled_chart(logs: &[Self], request: ChartRequest) -> Result<Chart, String> {
        let request = ReaderRequest::SampledChart(logs.iter().map(Self::reference).collect(), request);
        Self::ask_for_chart(logs, request).await
    }

    async fn ask_for_chart(logs: &[Self], request: ReaderRequest) -> Result<Chart, String> {
        expect_reply!(ask_records(logs.iter().map(|log| log.dataset.clone()).collect(), request).await, ReaderReply::Chart(chart) => chart)
    }
}

impl Workspace {
    pub fn selected_logs(self) -> Vec<Log> {
        self.logs.read_untracked().iter().filter(|log| log.selected).cloned().collect()
    }

    fn group_colour(self, group: &str) -> usize {
        let colour = self.logs.read_untracked().iter().find(|log| log.group == group).map(|log| log.colour);
        colour.unwrap_or_else(|| self.free_colour())
    }

    pub(super) fn add_logs(self, dataset: &Arc<Dataset>, infos: Vec<RunInfo>) -> Vec<u32> {
        if !infos.is_empty() {
            self.logs.write().retain(|old| !old.dataset.has_files_of(dataset));
            self.viewing.training_zoom.set(None);
        }
        // Two files called progress.csv, dropped one after the other, need not be seeds of one experiment.
        let earlier: Vec<_> = self.logs.read_untracked().iter().map(|log| log.group.clone()).collect();
        let mut groups = HashMap::new();
        // A file that had a question joins the seeds that it was dropped with.
        if dataset.is_narrowed() {
            groups.extend(
                earlier.iter().map(|group| (group.clone(), (group.clone(), self.group_colour(group)))),
            );
        }
        let add = |(index, info): (usize, RunInfo)| {
            let new_group = || {
                let group = unused_name(&info.group, |name| earlier.iter().any(|other| other == name));
                (group, self.free_colour())
            };
            let ((group, colour), id) =
                (groups.entry(info.group.clone()).or_insert_with(new_group).clone(), self.next_id());
            self.logs.write().push(Log {
                id,
                group,
                colour,
                selected: true,
                info: Arc::new(info),
                dataset: dataset.clone(),
                index,
            });
            id
        };
        infos.into_iter().enumerate().map(add).collect()
    }

    pub fn regroup(self, id: u32, group: &str) {
        let colour = self.group_colour(group);
        for log in self.logs.write().iter_mut().filter(|log| log.id == id) {
            (log.group, log.colour) = (group.into(), colour);
        }
    }
}
