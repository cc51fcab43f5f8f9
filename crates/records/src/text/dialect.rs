//! Finds a table's separator and header from its first rows.

use std::io::Read;

use super::decimal::Readings;
use super::{cell, decode};
use crate::table::Cell;
use crate::{logs, names};

/// Earlier ones win a tie.
const SEPARATORS: [u8; 5] = [b',', b'\t', b';', b'|', b' '];
const ROWS_SAMPLED: usize = 100;

pub(super) struct Dialect {
    pub separator: u8,
    /// `None` if the first row is already data.
    pub header: Option<Vec<String>>,
    pub width: usize,
    /// Whether lines end with CRLF or CR.
    pub has_returns: bool,
    /// How many records of [`reader`] come before the data.
    pub records_before: usize,
    /// The rows above the header.
    pub preamble: Vec<String>,
}

pub(super) fn reader<R: Read>(source: R, separator: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .buffer_capacity(1 << 16)
        .from_reader(source)
}

/// The cells of a record. Where spaces separate them, several spaces count as one.
pub(super) fn cells(record: &csv::ByteRecord, separator: u8) -> impl Iterator<Item = &[u8]> {
    record.iter().filter(move |cell| separator != b' ' || !cell.is_empty())
}

struct Row {
    record: usize,
    cells: Vec<String>,
    numbers: usize,
    texts: usize,
}

fn is_data(row: &Row) -> bool {
    row.numbers > 0 && !cell::is_comment(row.cells[0].as_bytes())
}

pub(super) fn is_number(text: &str) -> bool {
    matches!(cell::parse(text), Cell::Number(_) | Cell::Vector(_)) || Readings::of(text).is_number()
}

/// Finds nothing if no row holds a number.
pub(super) fn detect(head: &[u8]) -> Option<Dialect> {
    let candidates = SEPARATORS.iter().rev().filter_map(|&separator| try_separator(head, separator));
    candidates.max_by_key(|(score, _)| *score).map(|(_, dialect)| dialect)
}

/// Whether a table starts here whose header is only words, of which one is known.
pub(super) fn has_known_header(head: &[u8]) -> bool {
    let names = detect(head).and_then(|dialect| dialect.header).unwrap_or_default();
    let is_known = |name: &String| {
        names::meaning(name).is_some() || logs::is_step_name(name) || logs::return_rank(name).is_some()
    };
    names.len() > 1 && names.iter().any(is_known) && !names.iter().any(|name| is_number(name))
}

fn sample(head: &[u8], separator: u8) -> Vec<Row> {
    let records = reader(head, separator).into_byte_records().map_while(Result::ok).enumerate();
    let rows = records.map(|(index, record)| {
        let cells = cells(&record, separator).take(crate::limits::COLUMNS + 1);
        let cells: Vec<String> = cells.map(|cell| decode(cell).trim().to_owned()).collect();
        let numbers = cells.iter().filter(|cell| is_number(cell)).count();
        let texts = cells.iter().filter(|cell| !matches!(cell::parse(cell), Cell::Gap)).count();
        Row { record: index, numbers, texts: texts.saturating_sub(numbers), cells }
    });
    rows.filter(|row| row.numbers + row.texts > 0).take(ROWS_SAMPLED).collect()
}

/// The score ranks a header that fits the rows first, and then the share of cells that are numbers.
fn try_separator(head: &[u8], separator: u8) -> Option<((bool, usize), Dialect)> {
    let rows = sample(head, separator);
    let could_be_data = |row: &&Row| is_data(row);
    let widths: Vec<usize> = rows.iter().filter(could_be_data).map(|row| row.cells.len()).collect();
    let width =
        *widths.iter().max_by_key(|&width| (widths.iter().filter(|&other| other == width).count(), width))?;
    let header = find_header(&rows, width);
    let start = header.map_or_else(|| rows.iter().position(is_data), |index| Some(index + 1))?;
    let (numbers, texts) =
        rows[start..].iter().fold((0, 0), |sum, row| (sum.0 + row.numbers, sum.1 + row.texts));
    let share = 100 * numbers / (numbers + texts).max(1);
    // Prose and code also have spaces, commas and a few numbers.
    let rows_with_numbers = rows[start..].iter().filter(|row| row.numbers > 0).count();
    if (share < 80 && (separator == b' ' || header.is_none())) || rows_with_numbers * 2 < rows.len() - start {
        return None;
    }
    let names = header.map(|index| header_names(&rows[index].cells));
    let fits = names.as_ref().is_some_and(|names| names.len() > 1 && width > 1);
    let dialect = Dialect {
        separator,
        width: names.as_ref().map_or(width, Vec::len),
        has_returns: head.contains(&b'\r'),
        header: names,
        records_before: header.map_or_else(|| rows[start].record, |index| rows[index].record + 1),
        preamble: rows[..header.unwrap_or(start)].iter().map(|row| row.cells.join(" ")).collect(),
    };
    Some(((fits && (separator != b' ' || dialect.width == width), share), dialect))
}

/// The fullest row of text above the data. Titles and notes have fewer cells.
fn find_header(rows: &[Row], width: usize) -> Option<usize> {
    let is_surely_data = |row: &Row| is_data(row) && row.numbers > row.texts && row.cells.len() * 2 > width;
    let end = rows.iter().position(is_surely_data).unwrap_or(rows.len());
    let is_known = |name: &&String| names::meaning(name).is_some() || logs::is_step_name(name);
    let candidates = rows[..end].iter().enumerate().filter(|(_, row)| {
        let is_title = width >= 3 && row.numbers + row.texts == 1;
        !is_title
            && !row.cells[0].trim_start_matches(['#', ' ']).starts_with('{')
            && (row.numbers == 0 || row.cells.iter().any(|name| is_known(&name)))
    });
    let rank = |index: usize, row: &Row| {
        let is_before_data = rows.get(index + 1).is_some_and(is_data);
        let known = row.cells.iter().filter(is_known).count();
        // A row further down that holds only text is a repeated header or a note.
        let is_above_data =
            !rows[..index].iter().any(|row| is_data(row) && row.numbers + row.texts >= width.max(3));
        (is_above_data, (row.numbers + row.texts).min(width), row.numbers == 0, known, is_before_data)
    };
    let best = candidates.rev().max_by_key(|&(index, row)| rank(index, row)).map(|(index, _)| index);
    // Columns can be named by numbers, as pandas names them by default.
    best.or_else(|| {
        let (first, second) = (rows.first()?, rows.get(1)?);
        let is_named = !is_number(&first.cells[0])
            && is_number(&second.cells[0])
            && (width < 3 || first.numbers + first.texts > 1)
            && !first.cells[1..].iter().any(|cell| cell.contains('.') && is_number(cell));
        is_named.then_some(0)
    })
}

/// NumPy and torchbeast put a comment mark before the header.
pub(super) fn header_names(cells: &[String]) -> Vec<String> {
    let mut names = cells.to_vec();
    if let Some(first) = names.first_mut().filter(|first| first.starts_with('#') && first.len() > 1) {
        *first = first[1..].trim_start().to_owned();
    }
    names
}
