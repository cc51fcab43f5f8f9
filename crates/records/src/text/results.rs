//! Result files, whose header counts runs or episodes: `metric,0,1,2,…`. They can be far wider than a log.

use episcope_containers::blob::Blob;
use episcope_core::suite::ScoreTable;
use episcope_core::suite::result_csv::{RATES, RETURNS};

use super::{as_utf8, decode, dialect};
use crate::error::{Result, over_limit, unclear};
use crate::notes::quoted;
use crate::scores::MOST_TASKS;

const LARGEST_BYTES: u64 = 256 << 20;

/// `None` if the file is of another kind.
pub(crate) fn read(method: String, file: &Blob) -> Result<Option<ScoreTable>> {
    let text = as_utf8(file)?;
    let head = decode(&text.head(256)?).to_lowercase();
    let Some((separator, start)) = header(&head) else { return Ok(None) };
    if text.len() > LARGEST_BYTES {
        return over_limit("the size of a result file", "256 MiB");
    }
    let mut rows: Vec<(String, Vec<f64>)> = Vec::new();
    let (mut width, mut first_cell) = (0, 0);
    for record in dialect::reader(text.to_vec()?.as_slice(), separator).byte_records() {
        let Ok(record) = record else { return unclear("it is not a readable table") };
        let cells: Vec<_> = record.iter().map(decode).collect();
        let filled = cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1);
        if width == 0 {
            let place = cells.iter().position(|cell| cell.trim().eq_ignore_ascii_case(start));
            (width, first_cell) = place.map_or((0, 0), |place| (filled, place));
            continue;
        }
        let label = cells.get(first_cell).map_or("", |label| label.trim());
        let Some(kind) = [RATES, RETURNS].into_iter().find(|kind| label.to_lowercase().starts_with(kind))
        else {
            continue;
        };
        let label = format!("{kind}{}", label.get(kind.len()..).unwrap_or_default());
        if cells.len() < width || filled > width {
            return unclear(format!(
                "the row {} is not as long as the header; the file may be cut short",
                quoted(&label)
            ));
        }
        if rows.iter().any(|(other, _)| *other == label) {
            return unclear(format!("there is more than one row {}", quoted(&label)));
        }
        if rows.len() == 2 * MOST_TASKS {
            return over_limit("the number of tasks", MOST_TASKS);
        }
        let values = cells[first_cell + 1..width]
            .iter()
            .map(|cell| number(cell.trim(), &label))
            .collect::<Result<_>>()?;
        rows.push((label, values));
    }
    if rows.is_empty() { Ok(None) } else { table(method, rows).map(Some) }
}

/// The separator, if the header starts with `metric` and a count from 0.
fn header(head: &str) -> Option<(u8, &'static str)> {
    const START: &str = "metric";
    let is_padding = |letter: char| letter == '"' || letter == ' ';
    let rest = head.split_once(START)?.1.trim_start_matches(is_padding);
    let separator = rest.bytes().next().filter(|byte| b",;\t|".contains(byte))?;
    rest[1..].trim_start_matches(is_padding).starts_with('0').then_some((separator, START))
}

fn number(cell: &str, row: &str) -> Result<f64> {
    match cell.replace(',', ".").replace('−', "-").parse::<f64>() {
        Ok(value) if !value.is_infinite() => Ok(value),
        _ if ["", "na", "n/a", "null", "none"].contains(&cell.to_lowercase().as_str()) => Ok(f64::NAN),
        _ => unclear(format!("the row {} holds {}, which is no score", quoted(row), quoted(cell))),
    }
}

fn table(method: String, rows: Vec<(String, Vec<f64>)>) -> Result<ScoreTable> {
    let row = |kind: &str, task: &str| {
        rows.iter()
            .find(|(label, _)| label.strip_prefix(kind) == Some(task))
            .map(|(_, values)| values.clone())
    };
    let mut rated = rows.iter().filter_map(|(label, _)| label.strip_prefix(RATES)).peekable();
    let has_rates = rated.peek().is_some();
    if let Some(task) = rated.find(|task| row(RETURNS, task).is_none()) {
        return unclear(format!(
            "it has the solved rate of {} but not its returns; it may be cut short",
            quoted(task)
        ));
    }
    let task = |(label, values): &(String, Vec<f64>)| {
        let task = label.strip_prefix(RETURNS)?;
        let returns = values.iter().copied().filter(|value| has_rates || !value.is_nan()).collect();
        Some((task.to_owned(), returns, row(RATES, task).unwrap_or_default()))
    };
    let runs = (0..if has_rates { rows[0].1.len() } else { 0 }).map(|run| run.to_string()).collect();
    Ok(ScoreTable { method, runs, tasks: rows.iter().filter_map(task).collect(), file: String::new() })
}
