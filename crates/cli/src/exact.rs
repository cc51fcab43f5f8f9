//! Exact values beside the sampled ones, and the states in which a policy chooses worse than the optimal one.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use episcope_core::exact::Exact;
use episcope_workspace::{EXACT_COLUMNS, RunResult, WORSE_COLUMNS, exact_cells, worse_cells};

use crate::output::print_table;

const MOST_STATES: usize = 10;
/// With more results, the states are only counted.
const MOST_LISTS: usize = 3;

fn print_rows(header: &[&str], rows: Vec<Vec<String>>, text_columns: usize) -> Result<()> {
    let header: Vec<_> = header.iter().map(|title| title.to_lowercase()).collect();
    print_table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows.into_iter(), text_columns)
}

/// Prints nothing unless a task's transitions are known.
pub fn print(results: &[Arc<RunResult>]) -> Result<()> {
    let evaluated = results.iter().filter_map(|result| Some((result, &result.evaluated()?.evaluation)));
    let solved: Vec<_> =
        evaluated.filter_map(|(result, own)| Some((result, own.exact.as_ref()?, &own.summary))).collect();
    if solved.is_empty() {
        return Ok(());
    }
    let rows = solved.iter().map(|(result, exact, summary)| {
        let names =
            [&result.name, &episcope_envs::label(&exact.env)].map(|name| name.escape_debug().to_string());
        [names.into(), exact_cells(exact, summary)].concat()
    });
    writeln!(std::io::stdout())?;
    print_rows(&[&["policy", "environment"][..], &EXACT_COLUMNS].concat(), rows.collect(), 2)?;
    let mut listed = solved.iter().filter(|_| solved.len() <= MOST_LISTS);
    listed.try_for_each(|(result, exact, _)| print_worse(&result.title(), exact))
}

fn print_worse(title: &str, exact: &Exact) -> Result<()> {
    if exact.worse.is_empty() {
        return Ok(());
    }
    writeln!(std::io::stdout(), "\nWhere {} chooses worse than the optimal policy:", title.escape_debug())?;
    print_rows(&WORSE_COLUMNS, exact.worse.iter().take(MOST_STATES).map(worse_cells).collect(), 3)?;
    if exact.worse.len() > MOST_STATES {
        writeln!(std::io::stdout(), "and {} more, which --json lists", exact.worse.len() - MOST_STATES)?;
    }
    Ok(())
}
