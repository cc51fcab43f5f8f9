//! The result files of ucl-dark/paired and its successors: a row for each metric and environment.

use super::analysis::{gather, latest};
use super::{Score, ScoreTable};
use crate::problem::Problem;
use crate::setting::{Form, SettingValues};
use crate::text::spreadsheet_safe;

pub const RATES: &str = "solved_rate:";
pub const RETURNS: &str = "test_returns:";

crate::choice! {
    Accumulator {
        Mean = "mean", "A column for each run";
        None = "none", "A column for each episode";
    }
}

/// One method's file.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultFile {
    /// Without `.csv`.
    pub name: String,
    /// The layout has no room for their names, so callers show them.
    pub runs: Vec<String>,
    pub text: String,
}

/// A file for each method. `agent` is the name of the agent within the checkpoints.
pub fn write(
    scores: Vec<Score>,
    tables: &[ScoreTable],
    answers: &SettingValues,
    layout: Accumulator,
    agent: &str,
    is_solved_if_paid: fn(&str) -> bool,
) -> Result<Vec<ResultFile>, Problem> {
    let mut form = Form::new(answers);
    let scores = gather(scores, tables, is_solved_if_paid, &mut form);
    form.check()?;
    let (mut rest, mut files): (Vec<_>, _) =
        (latest(&scores).into_iter().map(|at| &scores[at]).collect(), Vec::new());
    while let Some(first) = rest.first().map(|score| &score.place) {
        let own: Vec<_>;
        (own, rest) = rest.into_iter().partition(|score| score.place.method == first.method);
        let checkpoint = if own.iter().all(|score| score.place.checkpoint == first.checkpoint) {
            &first.checkpoint
        } else {
            "last"
        };
        let name = if checkpoint.is_empty() {
            first.method.clone()
        } else {
            format!("{}-{checkpoint}-{agent}", first.method)
        };
        let name = name.replace(|letter: char| !letter.is_alphanumeric() && !"-_+=".contains(letter), "_");
        files.push(file(format!("{:.150}", name.trim_start_matches('-')), &own, layout)?);
    }
    Ok(files)
}

fn file(name: String, scores: &[&Score], layout: Accumulator) -> Result<ResultFile, Problem> {
    let (mut runs, mut tasks) = (Vec::new(), Vec::new());
    for score in scores {
        runs.extend(Some(&score.name).filter(|run| !runs.contains(run)));
        tasks.extend(Some(&score.task).filter(|task| !tasks.contains(task)));
    }
    let mut rows: Vec<(String, Vec<Option<f64>>)> = Vec::new();
    for task in tasks {
        let of_runs =
            || runs.iter().map(|run| scores.iter().find(|score| score.name == **run && score.task == *task));
        if layout == Accumulator::Mean {
            // The row is there even if empty, since it is what tells the two layouts apart.
            rows.push((format!("{RATES}{task}"), of_runs().map(|score| score?.rate).collect()));
            rows.push((format!("{RETURNS}{task}"), of_runs().map(|score| Some(score?.value)).collect()));
        } else if of_runs().flatten().any(|score| score.returns.is_empty()) {
            return Err(format!("{name} has no single episodes to write, only their means").into());
        } else {
            rows.push((
                format!("{RETURNS}{task}"),
                of_runs().flatten().flat_map(|score| score.returns.iter().copied().map(Some)).collect(),
            ));
        }
    }
    let columns = rows.iter().map(|(_, values)| values.len()).max().unwrap_or(0);
    let mut text =
        (0..columns).fold("metric".to_owned(), |header, column| header + "," + &column.to_string());
    for (label, values) in rows {
        let label = spreadsheet_safe(&label);
        text += "\r\n";
        text += &if label.contains([',', '"', '\n', '\r']) {
            format!("\"{}\"", label.replace('"', "\"\""))
        } else {
            label
        };
        for column in 0..columns {
            text.push(',');
            text.extend(values.get(column).copied().flatten().map(|value| format!("{value:?}")));
        }
    }
    Ok(ResultFile { name, runs: runs.into_iter().cloned().collect(), text: text + "\r\n" })
}
