//! Training curves, in which a run counts once however many logs it has.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use episcope_core::curves::{Chart, ChartRequest, XAxis};
use episcope_core::protocol::{LogRef, ReaderReply, ReaderRequest};

use crate::{Log, Result, Source, Workspace, expect_reply};

/// The position of one log for each run: the first that has what is asked for, if any does.
pub fn log_of_each_run(logs: &[Source<Arc<Log>>], request: &ChartRequest) -> Vec<usize> {
    let fits = |log: &Log| {
        let has = |name: &String| log.info.series.contains(name);
        request.series.as_ref().map_or(log.info.return_series.is_some(), has)
            && match &request.x_axis {
                XAxis::Seconds => log.info.has_seconds,
                XAxis::Series(name) => has(name),
                XAxis::Steps | XAxis::Index => true,
            }
    };
    let (mut chosen, mut place_of) = (Vec::new(), HashMap::new());
    for (index, log) in logs.iter().enumerate() {
        let place = *place_of.entry((&log.group, &log.run)).or_insert(chosen.len());
        match chosen.get_mut(place) {
            None => chosen.push(index),
            Some(earlier) if !fits(&logs[*earlier]) && fits(log) => *earlier = index,
            Some(_) => {}
        }
    }
    chosen
}

impl Workspace {
    /// Its lines' runs are positions among `logs`.
    pub async fn chart(&self, logs: &[Source<Arc<Log>>], request: ChartRequest) -> Result<Chart> {
        self.ask_for_chart(logs, ReaderRequest::Chart, request).await
    }

    pub(crate) async fn ask_for_chart(
        &self,
        logs: &[Source<Arc<Log>>],
        kind: fn(Vec<LogRef>, ChartRequest) -> ReaderRequest,
        request: ChartRequest,
    ) -> Result<Chart> {
        let (chosen, is_grouped) = (log_of_each_run(logs, &request), request.grouped);
        let references = chosen.iter().map(|&index| logs[index].reference()).collect();
        let mut seen = HashSet::new();
        let datasets: Vec<_> =
            logs.iter().map(|log| log.dataset.clone()).filter(|dataset| seen.insert(dataset.id)).collect();
        let answer = self.host.reader(kind(references, request), &datasets).await;
        let mut chart = expect_reply!(answer, ReaderReply::Chart(chart) => chart)?;
        let positions = chart.lines.iter_mut().flat_map(|line| &mut line.runs).chain(&mut chart.missing);
        positions.for_each(|position| *position = chosen[*position as usize] as u32);
        for line in &mut chart.lines {
            if let [only] = line.runs[..] {
                let log = &logs[only as usize];
                line.name.clone_from(log.label.as_ref().filter(|_| !is_grouped).unwrap_or(&log.group));
            }
        }
        Ok(chart)
    }
}
