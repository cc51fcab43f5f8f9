//! Puts the tables of a script's printed lines together, as the blocks of its runs.

use super::{LogFile, tables, writers};
use crate::error::{Result, not_records};
use crate::notes::{Notes, listed};
use crate::table::Table;

/// The first table says which runs there are.
pub(crate) fn read(path: &str, all: Vec<Table>, notes: &mut Notes) -> Result<LogFile> {
    let mut all = all.into_iter();
    let Some(main) = all.next() else { return not_records("it holds no labelled numbers") };
    let mut log = LogFile { writer: writers::PRINTED_LINES, ..tables::read(path, main, "", notes)? };
    for table in all {
        let Ok(other) = tables::read(path, table, "", &mut Notes::default()) else { continue };
        for share in other.shares {
            match log.shares.iter_mut().find(|own| own.label == share.label) {
                Some(own) => own.blocks.extend(share.blocks),
                None => {
                    let names: Vec<_> = other.summaries.keys().collect();
                    notes.say(format!(
                        "skipped lines that belong to none of the runs, with {}",
                        listed(&names)
                    ));
                }
            }
        }
        for (name, summary) in other.summaries {
            log.summaries.entry(name).or_insert(summary);
        }
    }
    Ok(log)
}
