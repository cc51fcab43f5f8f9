//! The results as tables.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_figures::table::{Cell, Table};

use crate::model::Run;

pub fn summaries(runs: &[Arc<Run>]) -> Table {
    let row = |run: &Arc<Run>| {
        let (summary, job) = (run.summary()?, run.job());
        let (low, high) = summary.ci95.unwrap_or((f64::NAN, f64::NAN));
        let actions = job.map_or("", |(job, _)| if job.stochastic { "sampled" } else { "greedy" });
        let texts =
            [run.name.as_str(), run.env_id(), actions, job.map_or("", |(_, backend)| backend.label())]
                .map(|text| Cell::Text(text.into()));
        let returns = [
            summary.mean,
            low,
            high,
            summary.std,
            summary.q1,
            summary.median,
            summary.q3,
            summary.iqm,
            summary.worst_5_percent,
        ];
        let rest = [
            Cell::Number(summary.mean_length, 1),
            Cell::Number(summary.success.map_or(f64::NAN, |success| success.rate), 3),
        ];
        let counted = texts.into_iter().chain([Cell::Number(summary.episodes as f64, 0)]);
        Some(
            counted.chain(returns.map(|value| Cell::Number(value, summary.decimals()))).chain(rest).collect(),
        )
    };
    let header = [
        "Source",
        "Environment",
        "Actions",
        "Backend",
        "Episodes",
        "Mean",
        "95% CI low",
        "95% CI high",
        "Std",
        "Q1",
        "Median",
        "Q3",
        "IQM",
        "Worst 5%",
        "Length",
        "Success",
    ];
    Table { header: header.map(Into::into).into(), rows: runs.iter().filter_map(row).collect() }
}

/// One row for each episode, in pieces, so that a million of them never exist as cells at once.
pub fn episodes_csv(runs: &[Arc<Run>]) -> impl Iterator<Item = String> {
    const ROWS: usize = 10_000;
    let header = "source,env,seed_or_episode,return,length,end\n".to_owned();
    let pieces =
        runs.iter().flat_map(|run| (0..run.table().len()).step_by(ROWS).map(move |first| (run, first)));
    std::iter::once(header).chain(pieces.map(|(run, first)| {
        let table = run.table();
        let row = |index: usize| {
            let numbers =
                [run.number(index as u32) as f64, table.returns[index], table.lengths[index].into()]
                    .map(|value| Cell::Number(value, 0));
            let names = [run.name.as_str(), run.env_id()].map(|text| Cell::Text(text.into()));
            names
                .into_iter()
                .chain(numbers)
                .chain([Cell::Text(run.ending(index as u32, table.ends[index]))])
                .collect()
        };
        // The table's own header is an empty line.
        Table { header: Vec::new(), rows: (first..table.len().min(first + ROWS)).map(row).collect() }
            .csv()
            .split_off(1)
    }))
}
