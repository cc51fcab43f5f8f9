//! A suite's statistics as tables. `label` names a task.

use episcope_core::suite::{Aggregate, Analysis, Best, BestCheckpoint, Difference, Estimate};
use episcope_core::text::decimals_for;

use super::{aggregate_columns, decimals_of_means};
use crate::table::{Cell, Table};

/// Each cell with the title of its column.
#[derive(Default)]
struct Row(Vec<(String, Cell)>);

impl Row {
    fn text(mut self, title: &str, text: &str) -> Self {
        self.0.push((title.into(), Cell::Text(text.into())));
        self
    }

    fn number(mut self, title: &str, value: Option<f64>, decimals: usize) -> Self {
        self.0.push((title.into(), Cell::Number(value.unwrap_or(f64::NAN), decimals)));
        self
    }

    fn count(self, title: &str, count: Option<usize>) -> Self {
        self.number(title, count.map(|count| count as f64), 0)
    }

    fn estimate(mut self, title: &str, estimate: Option<Estimate>, decimals: usize) -> Self {
        let (value, ci95) = estimate.map_or((f64::NAN, None), |estimate| (estimate.value, estimate.ci95));
        self.0.push((title.into(), Cell::Estimate(value, ci95, decimals)));
        self
    }
}

fn table(rows: impl Iterator<Item = Row>) -> Table {
    let mut table = Table::default();
    for Row(cells) in rows {
        let row;
        (table.header, row) = cells.into_iter().unzip();
        table.rows.push(row);
    }
    table
}

/// A row for each method on each task, so that any number of either fits a page's width. A lone task titles the means.
pub fn methods(analysis: &Analysis, label: fn(&str) -> String) -> Table {
    let spread = |method: &str, task: &str| analysis.cell(method, task)?.over_runs(analysis.is_of_rates).1;
    let has_several = analysis.tasks.len() > 1;
    let mut rows = Vec::new();
    for task in &analysis.tasks {
        let own: Vec<_> =
            analysis.methods.iter().filter_map(|method| Some((method, spread(method, task)?))).collect();
        let decimals = decimals_of_means(own.iter().map(|(_, spread)| spread.mean.abs()).fold(0.0, f64::max));
        for (method, spread) in own {
            let (row, title) = match has_several {
                true => (Row::default().text("Environment", &label(task)), "Mean".into()),
                false => (Row::default(), label(task)),
            };
            let mean = Some(Estimate { value: spread.mean, ci95: spread.ci95 });
            let row = row.text("Method", method).estimate(&title, mean, decimals);
            rows.push(row.number("SD", spread.sample_std, decimals).count("Runs", Some(spread.n)));
        }
    }
    let mut table = table(rows.into_iter());
    table.mark_best(1 + usize::from(has_several), has_several.then_some(0));
    table
}

pub fn differences(analysis: &Analysis, label: fn(&str) -> String) -> Table {
    let row = |one: &Difference| {
        Row::default()
            .text("Environment", &label(&one.task))
            .text("Method", &one.method)
            .text("Against", &one.over)
            .estimate("Difference", Some(one.difference), one.decimals())
            .number("Corrected p", one.p_adjusted, 3)
            .text("Established", if one.established { "yes" } else { "no" })
            .count("Runs needed", one.runs_needed)
    };
    table(analysis.differences.iter().map(row))
}

pub fn aggregates(analysis: &Analysis) -> Table {
    let columns = aggregate_columns(analysis);
    let largest = analysis.aggregates.iter().map(|all| all.mean.value.abs()).fold(1.0, f64::max);
    let row = |all: &Aggregate| {
        columns.iter().fold(Row::default().text("Method", &all.method), |row, (title, of)| {
            row.estimate(title, of(all).map(Into::into), decimals_for(largest, 4))
        })
    };
    table(analysis.aggregates.iter().map(row))
}

/// A row for each run, and one for the mean of a method's several.
pub fn best(analysis: &Analysis, label: fn(&str) -> String) -> Table {
    let largest = analysis.best.iter().map(|best| best.picked_at.abs()).fold(0.0, f64::max);
    let (decimals, is_retested) = (decimals_of_means(largest), analysis.has_retests());
    let row = |best: &Best, own: Option<&BestCheckpoint>| {
        let retest = own.map_or(best.retest, BestCheckpoint::retested);
        let row = Row::default()
            .text("Environment", &label(&best.task))
            .text("Method", &best.method)
            .text("Run", own.map_or("Mean over runs", |own| &own.run))
            .text("Best checkpoint", own.map_or("", |own| &own.checkpoint))
            .number("When picked", Some(own.map_or(best.picked_at, |own| own.picked_at)), decimals);
        if is_retested { row.estimate("Retest", retest, decimals) } else { row }
    };
    let rows = |best: &Best| {
        let runs = best.runs.iter().map(Some).chain((best.runs.len() > 1).then_some(None));
        runs.map(|own| row(best, own)).collect::<Vec<_>>()
    };
    table(analysis.best.iter().flat_map(rows))
}
