//! Tables of final scores: runs × tasks, tasks × runs, or one score to a row.

use episcope_core::suite::ScoreTable;

use episcope_core::text::{letters_and_digits, stem};

use crate::error::{Result, over_limit};

use crate::table::{Column, Table};

/// Longer tables are logs.
const MOST_ROWS: usize = 20_000;
pub(crate) const MOST_TASKS: usize = 2_000;
const MOST_METHODS: usize = 200;

const RUN: &[&str] = &["run", "seed", "runid", "trial"];
const TASK: &[&str] = &["task", "env", "environment", "game", "envname", "envid"];
const METHOD: &[&str] = &["method", "algorithm", "algo", "agent"];
const SCORE: &[&str] = &["score", "finalscore", "normalizedscore", "meanreturn", "return", "reward"];
/// A table with such a column follows training, or single episodes.
const PROGRESS: &[&str] = &[
    "step",
    "steps",
    "timesteps",
    "totaltimesteps",
    "globalstep",
    "iteration",
    "epoch",
    "episode",
    "time",
    "frames",
    "update",
    "t",
    "length",
];

fn find<'a>(table: &'a Table, names: &[&str]) -> Option<&'a Column> {
    table.columns.iter().find(|column| names.contains(&letters_and_digits(&column.name).as_str()))
}

fn labels(column: &Column, rows: usize) -> Result<Vec<String>> {
    let (codes, labels) = column.categories(rows)?;
    Ok(codes.into_iter().map(|code| labels[code as usize].clone()).collect())
}

fn number(column: &Column, row: usize) -> f64 {
    column.numbers.get(row).copied().unwrap_or(f64::NAN)
}

fn are_distinct(labels: &[String]) -> bool {
    labels.iter().collect::<std::collections::HashSet<_>>().len() == labels.len()
}

pub(crate) fn method(path: &str) -> String {
    stem(path).replace("-model-agent", "")
}

/// Empty if the table is of another kind.
pub(crate) fn read(path: &str, table: &Table) -> Result<Vec<ScoreTable>> {
    if table.rows == 0 || table.rows > MOST_ROWS || find(table, PROGRESS).is_some() {
        return Ok(Vec::new());
    }
    let method = method(path);
    let texts = table.columns.iter().filter(|column| column.is_text()).count();
    let tables = match (find(table, RUN), find(table, TASK), find(table, SCORE)) {
        (Some(runs), Some(tasks), Some(values)) => one_to_a_row(&method, table, runs, tasks, values)?,
        (Some(key), None, None) | (None, Some(key), None) if texts == usize::from(key.is_text()) => {
            Vec::from_iter(matrix(method, table, key, find(table, TASK).is_some())?)
        }
        _ => Vec::new(),
    };
    if tables.iter().any(|table| table.tasks.len() > MOST_TASKS) {
        return over_limit("the number of tasks", MOST_TASKS);
    }
    let has_scores = |table: &ScoreTable| {
        table.tasks.iter().flat_map(|(_, values, _)| values).any(|value| value.is_finite())
    };
    Ok(tables.into_iter().filter(has_scores).collect())
}

/// Those beside the key, without the index that pandas may have written.
fn value_columns<'a>(table: &'a Table, key: &Column) -> Vec<&'a Column> {
    let is_index =
        |name: &str| name.is_empty() || name.to_lowercase().starts_with("unnamed") || name == "index";
    table.columns.iter().filter(|column| column.name != key.name && !is_index(&column.name)).collect()
}

fn matrix(method: String, table: &Table, key: &Column, rows_are_tasks: bool) -> Result<Option<ScoreTable>> {
    let (labels, columns) = (labels(key, table.rows)?, value_columns(table, key));
    let is_run = |column: &&Column| column.name.ends_with(|letter: char| letter.is_ascii_digit());
    if !are_distinct(&labels) || (rows_are_tasks && !columns.iter().all(is_run)) {
        return Ok(None);
    }
    let names = columns.iter().map(|column| column.name.clone()).collect();
    let (runs, tasks): (Vec<_>, Vec<String>) = if rows_are_tasks { (names, labels) } else { (labels, names) };
    let value = |task: usize, run: usize| {
        if rows_are_tasks { number(columns[run], task) } else { number(columns[task], run) }
    };
    let task = |(index, name)| (name, (0..runs.len()).map(|run| value(index, run)).collect(), Vec::new());
    Ok(Some(ScoreTable {
        method,
        tasks: tasks.into_iter().enumerate().map(task).collect(),
        runs,
        file: String::new(),
    }))
}

fn one_to_a_row(
    method: &str,
    table: &Table,
    runs: &Column,
    tasks: &Column,
    values: &Column,
) -> Result<Vec<ScoreTable>> {
    fn position<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> usize {
        items.iter().position(is_it).unwrap_or_else(|| {
            items.push(new());
            items.len() - 1
        })
    }
    let methods = find(table, METHOD).map(|column| labels(column, table.rows)).transpose()?;
    let mut tables: Vec<ScoreTable> = Vec::new();
    for (row, (run, task)) in
        labels(runs, table.rows)?.into_iter().zip(labels(tasks, table.rows)?).enumerate()
    {
        let method = methods.as_ref().map_or(method, |methods| &methods[row]);
        let own = position(
            &mut tables,
            |table| table.method == method,
            || ScoreTable { method: method.into(), ..ScoreTable::default() },
        );
        let ScoreTable { runs, tasks, .. } = &mut tables[own];
        let run = position(runs, |other| *other == run, || run.clone());
        let task = position(tasks, |(other, ..)| *other == task, || (task.clone(), Vec::new(), Vec::new()));
        let scores = &mut tasks[task].1;
        scores.resize(scores.len().max(run + 1), f64::NAN);
        // Several scores of one run are a log's.
        if !scores[run].is_nan() || own >= MOST_METHODS || task.max(run) >= MOST_TASKS {
            return Ok(Vec::new());
        }
        scores[run] = number(values, row);
    }
    Ok(tables)
}
