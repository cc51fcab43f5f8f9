//! Logs that a training loop kept as lists of numbers, which may differ in length.

use std::collections::BTreeMap;

use episcope_containers::Value;
use episcope_core::inspection::SeriesSummary;

use super::{LogFile, Share, tables, writers};
use crate::error::{Result, not_records, over_limit};
use crate::limits::{self, Budget};
use crate::notes::{Notes, quoted};
use crate::structure::{Fields, PART_NAME};
use crate::table::Table;
use crate::{names, tensor};

type Lists = Vec<(String, Vec<f64>)>;

/// Each part is a run, or several if its returns have two axes.
pub(crate) fn read(path: &str, parts: &[Fields], budget: &Budget, notes: &mut Notes) -> Result<LogFile> {
    let mut log = LogFile { path: path.to_owned(), writer: writers::LISTS, ..LogFile::default() };
    let mut all = BTreeMap::<String, Vec<f64>>::new();
    for part in parts {
        let name = part.iter().find(|(key, _)| key == PART_NAME).and_then(|(_, name)| name.as_str());
        let runs = runs_of(part, budget, notes)?;
        let is_alone = runs.len() == 1 && (parts.len() == 1 || name.is_some());
        for lists in runs {
            if log.shares.len() == limits::RUNS {
                return over_limit("the number of runs in the file", limits::RUNS);
            }
            lists.iter().for_each(|(key, values)| all.entry(key.clone()).or_default().extend(values));
            let name = name.unwrap_or_default();
            let (label, group) = match is_alone {
                true => (name.to_owned(), None),
                false => (format!("{name} run {}", log.shares.len()).trim().into(), Some(name.into())),
            };
            log.shares.push(Share { label, group, blocks: blocks(lists, notes) });
        }
    }
    log.summaries =
        all.into_iter().filter_map(|(key, values)| Some((key, SeriesSummary::of(&values)?))).collect();
    if log.summaries.is_empty() { not_records("it holds no list of numbers") } else { Ok(log) }
}

/// Of two axes, the shorter counts the runs.
fn runs_of(part: &Fields, budget: &Budget, notes: &mut Notes) -> Result<Vec<Lists>> {
    let runs_along = |value: &Value| match tensor::squeezed_shape(value)?[..] {
        [rows, columns] if value.as_array().is_some() && columns < rows => Some((1, columns)),
        [rows, _] => Some((0, rows)),
        _ => None,
    };
    let returns = part.iter().filter(|(key, _)| writers::return_rank(key).is_some() || part.len() == 1);
    let count = { returns }.find_map(|(_, value)| runs_along(value)).map_or(1, |(_, count)| count);
    if count > limits::RUNS {
        return over_limit("the number of runs in the file", limits::RUNS);
    }
    let mut runs = vec![Lists::new(); count];
    for (key, value) in part {
        let axes = tensor::squeezed_shape(value).map_or(0, |shape| shape.len());
        let axis = runs_along(value).filter(|&(_, own)| own == count && !names::is_q_table(key));
        if axes > 1 && axis.is_none() {
            notes.say(format!("skipped {}, which is not a list of numbers", quoted(key)));
            continue;
        }
        // What runs share is their steps, and not such a list as their seeds.
        if axes == 0 || (axes == 1 && count > 1 && !writers::is_step_name(key)) {
            continue;
        }
        for (index, run) in runs.iter_mut().enumerate() {
            let own =
                axis.map_or_else(|| Ok(value.clone()), |(axis, _)| tensor::select(value, axis, index))?;
            run.push((key.clone(), tensor::rows(&own, 0, tensor::len(&own).unwrap_or(0), budget)?.values));
        }
    }
    Ok(runs)
}

/// Lists of one length were logged together.
fn blocks(lists: Lists, notes: &mut Notes) -> Vec<episcope_core::log::Block> {
    let mut by_length = BTreeMap::<usize, Lists>::new();
    lists.into_iter().for_each(|list| by_length.entry(list.1.len()).or_default().push(list));
    by_length.into_values().map(|lists| tables::only_block(Table::from_columns(lists), notes)).collect()
}
