//! The results as tables.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::measure::Metric;
use episcope_figures::table::{Cell, Table};

use episcope_workspace::RunResult;

/// The measures that any of the runs has, and whether any has a failed episode.
fn more_columns(runs: &[Arc<RunResult>]) -> (Vec<Metric>, bool) {
    let summaries = || runs.iter().filter_map(|run| run.summary());
    let has = |metric: &Metric| summaries().any(|summary| summary.measure(*metric).is_some());
    (Metric::ALL.iter().copied().filter(has).collect(), summaries().any(|summary| summary.failed > 0))
}

pub fn summaries(runs: &[Arc<RunResult>]) -> Table {
    let (metrics, has_failures) = more_columns(runs);
    let row = |run: &Arc<RunResult>| {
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
        let failed = has_failures.then_some(Cell::Number(summary.failed as f64, 0));
        let mean = |&metric: &Metric| {
            Cell::Number(summary.measure(metric).map_or(f64::NAN, |measure| measure.mean), 3)
        };
        let rest = rest.into_iter().chain(failed).chain(metrics.iter().map(mean));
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
    let header = header
        .into_iter()
        .chain(has_failures.then_some("Failed"))
        .chain(metrics.iter().map(|metric| metric.name()));
    Table { header: header.map(Into::into).collect(), rows: runs.iter().filter_map(row).collect() }
}

/// One row for each episode, in pieces, so that a million of them never exist as cells at once.
pub fn episodes_csv(runs: &[Arc<RunResult>]) -> impl Iterator<Item = String> {
    const ROWS: usize = 10_000;
    let metrics = more_columns(runs).0;
    let names: String = metrics.iter().map(|metric| format!(",{}", metric.name())).collect();
    let header = format!("source,env,seed_or_episode,return,length,end{names}\n");
    let pieces =
        runs.iter().flat_map(|run| (0..run.table().len()).step_by(ROWS).map(move |first| (run, first)));
    std::iter::once(header).chain(pieces.map(move |(run, first)| {
        let table = run.table();
        let columns: Vec<_> = metrics.iter().map(|&metric| table.measure(metric)).collect();
        let row = |index: usize| {
            let numbers =
                [run.number(index as u32) as f64, table.returns[index], table.lengths[index].into()]
                    .map(|value| Cell::Number(value, 0));
            let names = [run.name.as_str(), run.env_id()].map(|text| Cell::Text(text.into()));
            names
                .into_iter()
                .chain(numbers)
                .chain([Cell::Text(run.ending(index as u32, table.ends[index]))])
                .chain(
                    columns
                        .iter()
                        .map(|column| Cell::Number(column.map_or(f64::NAN, |values| values[index]), 0)),
                )
                .collect()
        };
        // The table's own header is an empty line.
        Table { header: Vec::new(), rows: (first..table.len().min(first + ROWS)).map(row).collect() }
            .csv()
            .split_off(1)
    }))
}
