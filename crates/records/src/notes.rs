//! Counts what a reader skips, so that the user can be told.

use episcope_core::text::{counted, grouped};

#[derive(Clone, Default)]
pub(crate) struct Notes {
    said: Vec<String>,
    tallies: Vec<Tally>,
}

#[derive(Clone)]
struct Tally {
    noun: &'static str,
    why: &'static str,
    count: usize,
    first_line: Option<u64>,
}

impl Notes {
    const MOST: usize = 20;

    pub fn say(&mut self, note: impl Into<String>) {
        let note = note.into();
        if self.said.len() < Self::MOST && !self.said.contains(&note) {
            self.said.push(note);
        }
    }

    /// Adds one to a count that reads "skipped 3 `noun`s `why`".
    pub fn skip(&mut self, noun: &'static str, why: &'static str, line: Option<u64>) {
        match self.tallies.iter_mut().find(|tally| (tally.noun, tally.why) == (noun, why)) {
            Some(tally) => tally.count += 1,
            None => self.tallies.push(Tally { noun, why, count: 1, first_line: line }),
        }
    }

    pub fn into_warnings(self) -> Vec<String> {
        let tallies = self.tallies.iter().map(|tally| {
            let place = tally.first_line.map(|line| format!(" (first at line {})", grouped(line)));
            format!("skipped {} {}{}", counted(tally.count, tally.noun), tally.why, place.unwrap_or_default())
        });
        tallies.chain(self.said).collect()
    }
}

/// A few names in quotes, and how many more there are.
pub(crate) fn listed(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 6;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| quoted(name.as_ref())).collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

pub(crate) fn quoted(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}
