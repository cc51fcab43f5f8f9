//! The boxed tables that Stable-Baselines3, Baselines and Spinning Up print, one for each round of training.

use std::io::BufRead;

use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;

use super::{cell, decode};
use crate::error::Result;
use crate::notes::Notes;
use crate::table::{Cell, Table};

/// How Stable-Baselines3's own remarks between the boxes begin.
const REMARKS: &[&str] =
    &["Logging to", "Using ", "Wrapping the env", "Eval num_", "Episode length", "New best", "Success rate"];

fn is_rule(line: &str) -> bool {
    line.len() > 6 && line.bytes().all(|byte| byte == b'-')
}

/// The key, with its indentation, and the value.
fn entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.strip_prefix("| ")?.strip_suffix('|')?.split_once(" | ")?;
    (!value.contains(" | ") && key.contains(char::is_alphabetic)).then_some((key.trim_end(), value.trim()))
}

/// A table with two columns in a box has a header; here the first line is a heading or has a number.
pub(super) fn recognises(head: &[u8]) -> bool {
    let head = decode(head);
    let lines = || head.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let starts_box =
        |(key, value): (&str, &str)| key.ends_with('/') || matches!(cell::parse(value), Cell::Number(_));
    lines().zip(lines().skip(1)).any(|(rule, next)| is_rule(rule) && entry(next).is_some_and(starts_box))
}

pub(super) fn read(text: &Blob, notes: &mut Notes) -> Result<Table> {
    let (mut table, mut heading, mut in_row) =
        (Table::default(), String::new(), std::collections::HashSet::new());
    for (number, line) in (1..).zip(text.reader().split(b'\n')) {
        let line = line.map_err(ContainerError::from)?;
        for line in decode(&line).split('\r').map(str::trim).filter(|line| !line.is_empty()) {
            match entry(line) {
                Some((key, "")) if key.ends_with('/') => key.trim().clone_into(&mut heading),
                Some((key, value)) => {
                    let name =
                        if key.starts_with(' ') { format!("{heading}{}", key.trim()) } else { key.into() };
                    let column = table.column(&name)?;
                    // A crash can leave a box without its last rule.
                    if !in_row.insert(column) {
                        table.end_row()?;
                        in_row = [column].into();
                    }
                    match cell::parse(value) {
                        Cell::Vector(_) => {}
                        cell => table.set(column, cell)?,
                    }
                }
                None if is_rule(line) => {
                    heading.clear();
                    if !std::mem::take(&mut in_row).is_empty() {
                        table.end_row()?;
                    }
                }
                None if REMARKS.iter().any(|start| line.starts_with(start)) => {}
                None => notes.skip("line", "outside the boxed tables", Some(number)),
            }
        }
    }
    if !in_row.is_empty() {
        table.end_row()?;
    }
    table.finish()
}
