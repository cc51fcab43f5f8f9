//! The findings, as the Results tab has them.

use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use episcope_core::text::grouped;
use episcope_workspace::{ReportedFinding, RunResult};

use crate::arguments::Arguments;
use crate::suite::safe;

/// More would bury the table.
const MOST_PRINTED: usize = 12;

pub fn are_wanted(arguments: &Arguments, results: &[Arc<RunResult>]) -> bool {
    arguments.has("json") || results.len() <= MOST_PRINTED
}

pub fn print(findings: &[ReportedFinding], results: &[Arc<RunResult>]) -> Result<()> {
    let mut out = std::io::stdout();
    if results.len() > MOST_PRINTED {
        return Ok(writeln!(
            out,
            "\nWith more than {MOST_PRINTED} results, only --json has their findings."
        )?);
    }
    for own in findings.chunk_by(|a, b| a.title == b.title) {
        let title = &own[0].title;
        let indent = if title.is_empty() { "" } else { "  " };
        writeln!(out)?;
        if !title.is_empty() {
            writeln!(out, "{}", safe(title))?;
        }
        own.iter().try_for_each(|finding| writeln!(out, "{indent}{}", safe(&finding.text)))?;
        let result = results.iter().find(|result| result.title() == *title);
        let endings = result.and_then(|result| result.known_diagnosis()).unwrap_or_default().endings;
        if endings.len() > 1 {
            let count = |(ending, count): &(String, u32)| format!("{ending} {}", grouped((*count).into()));
            writeln!(
                out,
                "{indent}Endings: {}.",
                safe(&endings.iter().map(count).collect::<Vec<_>>().join(", "))
            )?;
        }
    }
    Ok(())
}
