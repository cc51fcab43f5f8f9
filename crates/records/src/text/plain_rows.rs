//! The fast path for tables that a program wrote: rows of bare numbers and labels, split and parsed in one pass.
//! Through `csv` alone, a long table takes a quarter longer.

use csv::Position;
use episcope_containers::blob::Blob;

use super::cell;
use super::decimal::Readings;
use crate::error::Result;
use crate::table::{Cell, Table};

/// In a browser each read has a large fixed cost, so chunks grow for as long as the rows stay plain.
const FIRST_CHUNK_BYTES: u64 = 1 << 20;
const LARGEST_CHUNK_BYTES: u64 = 16 << 20;
/// A browser optimises a WebAssembly function only for its next call, so none takes more.
const ROWS_AT_ONCE: usize = 1024;

#[derive(Clone, Copy)]
enum Bare<'a> {
    Gap,
    Number(f64),
    Label(&'a str),
}

/// Reads whole lines from `position`, and leaves it at the first that is not a plain row.
pub(super) fn read(
    text: &Blob,
    position: &mut Position,
    separator: u8,
    targets: &[Option<usize>],
    table: &mut Table,
) -> Result<()> {
    let (mut buffer, mut numbers, mut chunk_bytes) = (Vec::new(), Vec::new(), FIRST_CHUNK_BYTES);
    loop {
        buffer.resize(text.len().saturating_sub(position.byte()).min(chunk_bytes) as usize, 0);
        text.read_at(position.byte(), &mut buffer)?;
        let whole = buffer.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let Ok(chunk) = std::str::from_utf8(&buffer[..whole]) else { return Ok(()) };
        let mut rows =
            Rows { chunk, separator, targets, cells: vec![Bare::Gap; targets.len()], start: 0, lines: 0 };
        let rows_before = table.rows;
        while rows.read_numbers(table, &mut numbers)? || rows.read_some(table)? {}
        let (byte, line) = (position.byte() + rows.start as u64, position.line() + rows.lines);
        position.set_byte(byte).set_line(line);
        if rows.start < whole || whole == 0 {
            return Ok(());
        }
        if chunk_bytes == FIRST_CHUNK_BYTES {
            let like_these = (table.rows - rows_before) as f64 * (text.len() - byte) as f64 / whole as f64;
            table.expect_rows((1.05 * like_these) as usize);
        }
        chunk_bytes = (chunk_bytes * 4).min(LARGEST_CHUNK_BYTES);
    }
}

struct Rows<'a> {
    chunk: &'a str,
    separator: u8,
    targets: &'a [Option<usize>],
    cells: Vec<Bare<'a>>,
    start: usize,
    lines: u64,
}

impl Rows<'_> {
    /// Passes over line endings, and tells whether a row follows.
    #[inline]
    fn seek_row(&mut self) -> bool {
        while let Some(&byte @ (b'\r' | b'\n')) = self.chunk.as_bytes().get(self.start) {
            (self.start, self.lines) = (self.start + 1, self.lines + u64::from(byte == b'\n'));
        }
        self.start < self.chunk.len()
    }

    /// Takes rows with a number in every cell, a column at a time. Tells whether more may follow.
    #[inline(never)]
    fn read_numbers(&mut self, table: &mut Table, numbers: &mut Vec<f64>) -> Result<bool> {
        let (width, mut count) = (self.targets.len(), 0);
        numbers.clear();
        while count < ROWS_AT_ONCE
            && self.seek_row()
            && let Some(end) =
                row_of_numbers(self.chunk.as_bytes(), self.start, self.separator, width, numbers)
        {
            (self.start, count) = (end, count + 1);
        }
        if count > 0 {
            table.add_rows(self.targets, &numbers[..count * width])?;
        }
        Ok(count == ROWS_AT_ONCE)
    }

    /// Tells whether more plain rows may follow.
    #[inline(never)]
    fn read_some(&mut self, table: &mut Table) -> Result<bool> {
        for _ in 0..ROWS_AT_ONCE {
            if !self.seek_row() {
                return Ok(false);
            }
            let Some(end) = row(self.chunk, self.start, self.separator, &mut self.cells) else {
                return Ok(false);
            };
            // Text among numbers may be a row of totals.
            let is_stray = |(cell, target): (&Bare, &Option<usize>)| {
                matches!(cell, Bare::Label(_))
                    && target.is_none_or(|column| !table.columns[column].numbers.is_empty())
            };
            if self.cells.iter().zip(self.targets).any(is_stray) {
                return Ok(false);
            }
            for (cell, target) in self.cells.iter().zip(self.targets) {
                match (*cell, *target) {
                    (Bare::Number(number), Some(column)) => table.set(column, Cell::Number(number))?,
                    (Bare::Label(text), Some(column)) => table.set(column, Cell::Text(text))?,
                    _ => {}
                }
            }
            table.end_row()?;
            self.start = end;
        }
        Ok(true)
    }
}

/// Adds to `numbers`, even if it fails, and gives the place of the line ending.
#[inline]
fn row_of_numbers(
    bytes: &[u8],
    mut start: usize,
    separator: u8,
    width: usize,
    numbers: &mut Vec<f64>,
) -> Option<usize> {
    for left in (0..width).rev() {
        let (number, len) = fast_float2::parse_partial(&bytes[start..]).ok()?;
        numbers.push(number);
        match (*bytes.get(start + len)?, left) {
            (b'\n' | b'\r', 0) => return Some(start + len),
            (end, 1..) if end == separator => start += len + 1,
            _ => break,
        }
    }
    None
}

/// Fills `cells`, and gives the place of the line ending. `chunk` ends with one.
fn row<'a>(chunk: &'a str, mut start: usize, separator: u8, cells: &mut [Bare<'a>]) -> Option<usize> {
    let (bytes, last) = (chunk.as_bytes(), cells.len().checked_sub(1)?);
    let is_end = |byte: u8| byte == separator || byte == b'\n' || byte == b'\r';
    for (index, cell) in cells.iter_mut().enumerate() {
        let (number, len) = fast_float2::parse_partial(&bytes[start..])
            .map_or((None, 0), |(number, len)| (Some(number), len));
        let end = start + len + bytes[start + len..].iter().position(|&byte| is_end(byte))?;
        *cell = match (number, chunk.get(start..end)?) {
            (Some(number), text) if text.len() == len => Bare::Number(number),
            (_, "") => Bare::Gap,
            (_, text) if matches!(*cell, Bare::Label(above) if above == text) => *cell,
            (_, "False") => Bare::Number(0.0),
            (_, "True") => Bare::Number(1.0),
            (_, text) => label(text)?,
        };
        if (bytes[end] == separator) == (index == last) {
            return None;
        }
        start = end + 1;
    }
    cells.iter().any(|cell| matches!(cell, Bare::Number(_))).then_some(start - 1)
}

fn label(text: &str) -> Option<Bare<'_>> {
    let is_bare =
        text.starts_with(|first: char| first.is_ascii_alphanumeric()) && !Readings::of(text).is_number();
    match cell::parse(text) {
        Cell::Text(text) if is_bare => Some(Bare::Label(text)),
        _ => None,
    }
}
