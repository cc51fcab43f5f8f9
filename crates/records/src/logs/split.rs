//! Splits a long table, which holds several runs one below the other.

use std::collections::HashMap;

use episcope_core::log::{Block, Series};
use episcope_core::text::counted;

use super::Share;
use crate::error::{Result, over_limit};
use crate::notes::{Notes, listed};
use crate::table::{Column, Table};
use crate::{limits, names};

const SEEDS: &[&str] = &["seed", "random_seed", "run", "run_id", "run_name", "trial", "repeat", "rep"];
const SETTINGS: &[&str] = &[
    "algo",
    "algorithm",
    "method",
    "agent",
    "model",
    "policy",
    "env",
    "env_id",
    "env_name",
    "environment",
    "task",
    "game",
    "group",
    "variant",
    "experiment",
    "exp",
    "exp_name",
    "condition",
    "label",
    "name",
    "tag",
    "metric",
    "split",
    "mode",
    "phase",
];

pub(super) struct RunRows {
    label: String,
    group: Option<String>,
    rows: Vec<usize>,
}

struct Labels {
    column: usize,
    is_seed: bool,
    codes: Vec<u32>,
    texts: Vec<String>,
}

/// The rows of each run, or nothing if there is only one. The columns that name the runs are emptied.
pub(super) fn by_labels(table: &mut Table, steps: Option<usize>, notes: &mut Notes) -> Result<Vec<RunRows>> {
    // Where the steps only ever rise, a changing seed is that of an episode.
    if steps.is_some_and(|steps| table.columns[steps].numbers.is_sorted_by(|a, b| a < b)) {
        return Ok(Vec::new());
    }
    let mut all = Vec::new();
    for (index, column) in table.columns.iter().enumerate() {
        let is_in = |list: &[&str]| list.iter().any(|name| names::same(name, &column.name));
        if is_in(SEEDS) || (is_in(SETTINGS) && column.is_text()) {
            let (codes, texts) = column.categories(table.rows)?;
            if texts.len() > 1 && texts.len() < table.rows {
                all.push(Labels { column: index, is_seed: is_in(SEEDS), codes, texts });
            }
        }
    }
    if all.is_empty() {
        return Ok(Vec::new());
    }
    let (mut runs, mut index_of) = (Vec::new(), HashMap::<Vec<u32>, usize>::new());
    let (mut key, mut current) = (Vec::new(), 0);
    for row in 0..table.rows {
        let codes = || all.iter().map(|labels| labels.codes[row]);
        if !codes().eq(key.iter().copied()) {
            key = codes().collect();
            current = *index_of.entry(key.clone()).or_insert(runs.len());
        }
        if current == limits::RUNS {
            return over_limit("the number of runs in the table", limits::RUNS);
        } else if current == runs.len() {
            runs.push(name_run(table, &all, row));
        }
        runs[current].rows.push(row);
    }
    let columns: Vec<_> = all.iter().map(|labels| &table.columns[labels.column].name).collect();
    notes.say(format!("the table is split into {} by {}", counted(runs.len(), "run"), listed(&columns)));
    for labels in &all {
        table.columns[labels.column] = Column::default();
    }
    Ok(runs)
}

fn name_run(table: &Table, all: &[Labels], row: usize) -> RunRows {
    let words = |wanted: fn(&Labels) -> bool| {
        let words = all.iter().filter(|labels| wanted(labels)).map(|labels| {
            let (column, text) = (&table.columns[labels.column], &labels.texts[labels.codes[row] as usize]);
            if column.is_text() { text.clone() } else { format!("{} {text}", column.name) }
        });
        words.collect::<Vec<_>>().join(" ")
    };
    // A run's name can hold its method as well as its seed, so it is left to the guess from names.
    let has_names = all.iter().any(|labels| labels.is_seed && table.columns[labels.column].is_text());
    let group = (!has_names).then(|| words(|labels| !labels.is_seed));
    RunRows { label: words(|_| true), group, rows: Vec::new() }
}

impl RunRows {
    pub fn take_from(self, block: &Block) -> Share {
        Share { blocks: vec![pick_rows(block, &self.rows)], label: self.label, group: self.group }
    }
}

pub(super) fn pick_rows(block: &Block, rows: &[usize]) -> Block {
    let pick = |values: &Vec<f64>| rows.iter().map(|&row| values[row]).collect();
    let pick_series = |series: &Series| Series { name: series.name.clone(), values: pick(&series.values) };
    Block {
        steps: block.steps.as_ref().map(pick_series),
        seconds: block.seconds.as_ref().map(pick),
        series: block.series.iter().map(pick_series).collect(),
    }
}
