//! Tables of final scores: runs × tasks, tasks × runs, or one score to a row.

use episcope_core::suite::ScoreTable;

use episcope_core::text::{letters_and_digits, stem};

use crate::error::Result;

use crate::table::{Column, Table};

/// Longer tables are logs.
const MOST_ROWS: usize = 20_000;
pub(crate) const MOST_TASKS: usize = 2_000;
const MOST_CELLS: usize = 200_000;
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

pub(crate) fn method(path: &str) -> String {
    stem(path).replace("-model-agent", "")
}

/// Empty if the table is of another kind.
pub(crate) fn read(path: &str, table: &Table) -> Result<Vec<ScoreTable>> {
    if table.rows > MOST_ROWS
        || table.rows * table.columns.len() > MOST_CELLS
        || find(table, PROGRESS).is_some()
    {
        return Ok(Vec::new());
    }
    let [runs, tasks, scores, methods] = [RUN, TASK, SCORE, METHOD].map(|names| find(table, names));
    // Where no column names the run or the task, the headers of the other columns do.
    let is_key = |column: &Column| [runs, tasks, methods].iter().flatten().any(|key| key.name == column.name);
    let is_index =
        |name: &str| name.is_empty() || name.to_lowercase().starts_with("unnamed") || name == "index";
    let others =
        table.columns.iter().filter(|column| !is_key(column) && !is_index(&column.name) && !column.is_text());
    let is_numbered = |column: &Column| column.name.ends_with(|letter: char| letter.is_ascii_digit());
    let columns: Vec<_> = match (runs, tasks, scores) {
        (Some(_), Some(_), Some(scores)) => vec![scores],
        (Some(_), None, None) => others.collect(),
        (None, Some(_), None) if others.clone().all(is_numbered) => others.collect(),
        _ => return Ok(Vec::new()),
    };
    let [runs, tasks, methods] =
        [runs, tasks, methods].map(|key| key.map(|key| labels(key, table.rows)).transpose());
    let (runs, tasks, methods, own_method) = (runs?, tasks?, methods?, method(path));

    let mut tables = Vec::new();
    for (row, column) in (0..table.rows).flat_map(|row| columns.iter().map(move |column| (row, column))) {
        let [run, task] =
            [&runs, &tasks].map(|labels| labels.as_ref().map_or(&column.name, |labels| &labels[row]));
        let method = methods.as_ref().map_or(&own_method, |methods| &methods[row]);
        // Several scores of one run are a log's.
        if !put(&mut tables, [method, run, task], number(column, row)) {
            return Ok(Vec::new());
        }
    }
    let has_scores = |table: &ScoreTable| {
        table.tasks.iter().flat_map(|(_, values, _)| values).any(|value| value.is_finite())
    };
    Ok(tables.into_iter().filter(has_scores).collect())
}

fn position<T>(items: &mut Vec<T>, is_it: impl Fn(&T) -> bool, new: impl FnOnce() -> T) -> usize {
    items.iter().rposition(is_it).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    })
}

/// Whether the place was free, and within the limits.
fn put(tables: &mut Vec<ScoreTable>, [method, run, task]: [&String; 3], score: f64) -> bool {
    let own = position(
        tables,
        |table| table.method == *method,
        || ScoreTable { method: method.clone(), ..ScoreTable::default() },
    );
    let ScoreTable { runs, tasks, .. } = &mut tables[own];
    let run = position(runs, |other| other == run, || run.clone());
    let task = position(tasks, |(other, ..)| other == task, || (task.clone(), Vec::new(), Vec::new()));
    let scores = &mut tasks[task].1;
    scores.resize(scores.len().max(run + 1), f64::NAN);
    std::mem::replace(&mut scores[run], score).is_nan() && own < MOST_METHODS && task.max(run) < MOST_TASKS
}
