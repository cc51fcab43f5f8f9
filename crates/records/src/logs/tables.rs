//! Turns a table into the blocks of one or more runs.

use std::collections::BTreeMap;

use episcope_core::inspection::SeriesSummary;
use episcope_core::log::{Block, Series};
use episcope_core::text::{counted, stem};

use super::{LogFile, Share, Trend, monitor, split, writers};
use crate::error::{Result, not_records};
use crate::names;
use crate::notes::{Notes, listed, quoted};
use crate::table::{Column, Table};

/// They identify a machine, and are never kept.
const PRIVATE: &[&str] = &["hostname", "node_ip"];

/// `preamble` is the text above the header.
pub(crate) fn read(path: &str, mut table: Table, preamble: &str, notes: &mut Notes) -> Result<LogFile> {
    let is_left_out = |name: &str| {
        PRIVATE.iter().any(|private| names::same(private, name)) || name.to_lowercase().starts_with("config/")
    };
    table.columns.retain(|column| !is_left_out(&column.name));
    let writer = writer(&table);
    if writer == writers::WANDB_CHART {
        let is_hidden = |name: String| ["__min", "__max", " - _step"].iter().any(|end| name.ends_with(end));
        table.columns.retain(|column| !is_hidden(column.name.to_lowercase()));
    }
    let lists: Vec<_> =
        table.columns.iter().filter(|column| column.has_vectors()).map(|column| &column.name).collect();
    if !lists.is_empty() {
        notes.say(format!("skipped {} of lists: {}", counted(lists.len(), "column"), listed(&lists)));
    }
    let summaries = summaries(&table);
    let mut log = LogFile { path: path.to_owned(), writer, summaries, ..LogFile::default() };
    if log.summaries.is_empty() {
        return not_records("it holds no column of numbers");
    }
    let steps = match writer {
        writers::WANDB_CHART => Some(0),
        // HIU-SAC numbers two rows 0, so its curves are drawn by row.
        writers::MONITOR | writers::HIU_SAC => None,
        _ => step_column(&table),
    };
    let runs =
        if writer == writers::PLAIN { split::by_labels(&mut table, steps, notes)? } else { Vec::new() };
    let texts: Vec<_> =
        table.columns.iter().filter(|column| column.is_text()).map(|column| &column.name).collect();
    if !texts.is_empty() {
        notes.say(format!("skipped {} of text: {}", counted(texts.len(), "column"), listed(&texts)));
    }
    let block = block(table, steps, notes);
    log.shares = match writer {
        writers::MONITOR => {
            (log.started, log.env) = monitor::read_comment(preamble);
            vec![Share { blocks: vec![monitor::with_axes(block)], ..Share::default() }]
        }
        writers::WANDB_CHART => wandb_runs(block),
        writers::TENSORBOARD_EXPORT => vec![tensorboard_run(path, block)],
        _ if runs.is_empty() => vec![Share { blocks: vec![block], ..Share::default() }],
        _ => runs.into_iter().map(|run| run.take_from(&block)).collect(),
    };
    log.shares.iter_mut().flat_map(|share| &mut share.blocks).for_each(count_seconds_from_start);
    Ok(log)
}

pub(crate) fn summaries(table: &Table) -> BTreeMap<String, SeriesSummary> {
    let summary = |column: &Column| Some((column.name.clone(), SeriesSummary::of(&column.numbers)?));
    table.columns.iter().filter(|column| is_series(column)).filter_map(summary).collect()
}

/// For a table that holds one run.
pub(super) fn only_block(table: Table, notes: &mut Notes) -> Block {
    let steps = step_column(&table).filter(|_| table.columns.len() > 1);
    let mut block = block(table, steps, notes);
    count_seconds_from_start(&mut block);
    block
}

fn is_series(column: &Column) -> bool {
    !column.has_vectors() && !column.is_text() && column.numbers.iter().any(|number| number.is_finite())
}

fn writer(table: &Table) -> &'static str {
    let names = table.columns.iter().map(|column| column.name.as_str());
    let has_all = |wanted: &[&str]| {
        wanted.iter().all(|wanted| names.clone().any(|name| name.eq_ignore_ascii_case(wanted)))
    };
    if has_all(&["r", "l", "t"]) {
        writers::MONITOR
    } else if has_all(&["Wall time", "Step", "Value"]) && table.columns.len() == 3 {
        writers::TENSORBOARD_EXPORT
    } else if names.clone().any(|name| name.contains(" - ") && name.to_lowercase().ends_with("__min"))
        || (table.columns.len() > 1
            && writers::is_step_name(&table.columns[0].name)
            && names.clone().skip(1).all(|name| name.contains(" - ")))
    {
        writers::WANDB_CHART
    } else {
        writers::writer_of(names)
    }
}

/// The best-named column that mostly rises. In `episode,steps,reward`, `steps` is a length and does not.
fn step_column(table: &Table) -> Option<usize> {
    let rises = |column: &Column| {
        let trend = Trend::of(&column.numbers);
        trend.rises > 2 * trend.falls || trend.count == 1
    };
    let named = table.columns.iter().enumerate().filter(|(_, column)| is_series(column));
    let ranked = named.filter_map(|(index, column)| Some((writers::step_rank(&column.name)?, index, column)));
    // A plural that does not rise is no axis at all; a singular can be one that runs backwards.
    let usable = ranked.map(|(rank, index, column)| (!rises(column), rank, index, column));
    let usable = usable.filter(|(is_flat, .., column)| !is_flat || !names::same(&column.name, "steps"));
    usable.min_by_key(|&(is_flat, rank, ..)| (is_flat, rank)).map(|(_, _, index, _)| index)
}

fn block(table: Table, steps: Option<usize>, notes: &mut Notes) -> Block {
    let mut block = Block::default();
    for (index, column) in table.columns.into_iter().enumerate().filter(|(_, column)| is_series(column)) {
        let series = Series { name: column.name, values: column.numbers };
        if Some(index) == steps {
            block.steps = Some(series);
        } else {
            block.series.push(series);
        }
    }
    if let Some(steps) = &block.steps {
        let has_value = |row: usize| block.series.iter().any(|series| series.values[row].is_finite());
        let lost =
            (0..steps.values.len()).filter(|&row| !steps.values[row].is_finite() && has_value(row)).count();
        if lost > 0 {
            notes.say(format!(
                "{} without {} cannot be drawn against it",
                counted(lost, "row"),
                quoted(&steps.name)
            ));
        }
    }
    // The time since the start rises, unlike the time that a round took.
    let clocks =
        block.series.iter().filter_map(|series| Some((writers::seconds_rank(&series.name)?, series)));
    let is_clock = |(_, series): &(usize, &Series)| {
        let trend = Trend::of(&series.values);
        trend.falls * 4 <= trend.count
    };
    block.seconds =
        clocks.filter(is_clock).min_by_key(|(rank, _)| *rank).map(|(_, series)| series.values.clone());
    block
}

fn count_seconds_from_start(block: &mut Block) {
    const UNIX_TIME: f64 = 1e9;
    let Some(seconds) = &mut block.seconds else { return };
    let first = seconds.iter().copied().fold(f64::INFINITY, f64::min);
    let per_second = if first > 100.0 * UNIX_TIME { 1e3 } else { 1.0 };
    if first > UNIX_TIME {
        seconds.iter_mut().for_each(|time| *time = (*time - first) / per_second);
    }
}

/// Columns are named `<run> - <metric>`, and each has gaps where another run logged.
fn wandb_runs(block: Block) -> Vec<Share> {
    let mut shares: Vec<Share> = Vec::new();
    for Series { name, values } in block.series {
        let (run, metric) = name.rsplit_once(" - ").unwrap_or(("", &name));
        let series = Series { name: metric.to_owned(), values };
        match shares.iter_mut().find(|share| share.label == run) {
            Some(share) => share.blocks[0].series.push(series),
            None => {
                let blocks = vec![Block { steps: block.steps.clone(), seconds: None, series: vec![series] }];
                shares.push(Share { label: run.to_owned(), group: None, blocks });
            }
        }
    }
    shares
}

/// Only the file's name, `run-<run>-tag-<tag>.csv`, says what the values are.
fn tensorboard_run(path: &str, mut block: Block) -> Share {
    block.series.retain(|series| series.name.eq_ignore_ascii_case("Value"));
    let named = stem(path).strip_prefix("run-").and_then(|rest| rest.split_once("-tag-"));
    if let (Some((_, tag)), Some(series)) = (named, block.series.first_mut()) {
        series.name = tag.to_owned();
    }
    let label = named.map_or("", |(run, _)| run).to_owned();
    Share { label, group: None, blocks: vec![block] }
}
