//! Tables of final scores: runs × tasks, tasks × runs, or one score to a row.

use std::collections::HashMap;

use episcope_core::suite::ScoreTable;
use episcope_core::text::{distinct_names, folder, letters_and_digits, stem};

use crate::error::Result;
use crate::names;
use crate::notes::{Notes, listed};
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

/// As a label or a header, these stand for the other rows or columns.
const SUMMARIES: &[&str] = &[
    "total",
    "totals",
    "grandtotal",
    "subtotal",
    "sum",
    "mean",
    "average",
    "avg",
    "median",
    "std",
    "stdev",
    "sd",
    "iqm",
    "min",
    "max",
    "overall",
    "summary",
];
/// A header that has only such words names a setting or a cost. "time_pilot" and "push_wall" are tasks.
const SETTING_WORDS: &str = "actor alpha batch beta buffer clip clock coef cpu critic date decay dim discount \
    duration elapsed ent entropy env envs epochs eps epsilon episodes eval fps gae gamma gpu grad h hidden hours id \
    lambda layers learning lr max memory min minutes ms n norm num parameters params range rate ratio run runtime s \
    sec seconds secs seed size steps target tau temperature time timestamp timesteps total train training units vf \
    wall wallclock walltime weight width";

fn is_summary(label: &str) -> bool {
    SUMMARIES.contains(&letters_and_digits(label).as_str())
}

/// A setting under an unknown name shows by never changing, where the tasks have capitals and it has none.
fn is_setting(column: &Column, has_capitals: bool) -> bool {
    let is_constant =
        column.numbers.len() > 2 && column.numbers.iter().all(|number| *number == column.numbers[0]);
    is_summary(&column.name)
        || names::words(&column.name).all(|word| SETTING_WORDS.split(' ').any(|known| known == word))
        || (is_constant && has_capitals && !column.name.contains(char::is_uppercase))
}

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
pub(crate) fn read(path: &str, table: &mut Table, notes: &mut Notes) -> Result<Vec<ScoreTable>> {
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
    let has_capitals = others.clone().any(|column| column.name.contains(char::is_uppercase));
    let (settings, others): (Vec<_>, Vec<_>) = others.partition(|column| is_setting(column, has_capitals));
    let is_numbered = |column: &Column| column.name.ends_with(|letter: char| letter.is_ascii_digit());
    let columns: Vec<_> = match (runs, tasks, scores) {
        (Some(_), Some(_), Some(scores)) => vec![scores],
        (Some(_), None, None) => others,
        (None, Some(_), None) if others.iter().copied().all(is_numbered) => others,
        _ => return Ok(Vec::new()),
    };
    let [runs, tasks, methods] =
        [runs, tasks, methods].map(|key| key.map(|key| labels(key, table.rows)).transpose());
    let (runs, tasks, methods, own_method) = (runs?, tasks?, methods?, method(path));

    // A method may well be called "mean", but then it has several rows, each with its run and task.
    let is_total = |&row: &usize| {
        let mut places = [&runs, &tasks].into_iter().flatten().map(|labels| labels[row].as_str());
        let is_alone =
            |labels: &[String]| labels.iter().filter(|other| **other == labels[row]).nth(1).is_none();
        places.clone().any(is_summary)
            || methods.as_ref().is_some_and(|labels| {
                is_summary(&labels[row]) && (places.any(|place| place == "none") || is_alone(labels))
            })
    };
    let (totals, rows): (Vec<_>, Vec<_>) = (0..table.rows).partition(is_total);

    let mut tables = Vec::new();
    for (row, column) in rows.into_iter().flat_map(|row| columns.iter().map(move |column| (row, column))) {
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
    tables.retain(has_scores);
    if tables.is_empty() {
        return Ok(tables);
    }
    if scores.is_none() && !settings.is_empty() {
        let names: Vec<_> = settings.iter().map(|column| &column.name).collect();
        notes.say(format!("skipped the columns of settings or totals: {}", listed(&names)));
    }
    for row in totals {
        notes.skip("row", "of totals or averages", None);
        table
            .columns
            .iter_mut()
            .filter_map(|column| column.numbers.get_mut(row))
            .for_each(|cell| *cell = f64::NAN);
    }
    Ok(tables)
}

/// `ppo/scores.csv` and `sac/scores.csv` are two methods, which their folders name.
pub(crate) fn tell_namesakes_apart(tables: &mut [ScoreTable]) {
    let mut namesakes = HashMap::<String, Vec<usize>>::new();
    for (index, table) in tables.iter().enumerate().filter(|(_, table)| table.method == method(&table.file)) {
        namesakes.entry(table.method.clone()).or_default().push(index);
    }
    for indices in namesakes.into_values().filter(|indices| indices.len() > 1) {
        let paths: Vec<String> = indices.iter().map(|&index| tables[index].file.clone()).collect();
        let paths: Vec<&str> = paths.iter().map(String::as_str).collect();
        for (index, name) in indices.into_iter().zip(distinct_names(&paths)) {
            tables[index].method = if folder(&name).is_empty() {
                name
            } else {
                format!("{}/{}", folder(&name), tables[index].method)
            };
        }
    }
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
