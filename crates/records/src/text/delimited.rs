//! Tables in text, read as a stream.

use std::collections::HashSet;

use csv::{ByteRecord, Position};
use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;
use episcope_core::protocol::Stretch;
use episcope_core::rollout::DecimalMark;

use super::decimal::{Readings, Survey};
use super::dialect::{self, Dialect};
use super::{Text, cell, decode, plain_rows};
use crate::error::{Result, not_records, unclear};
use crate::names;
use crate::notes::Notes;
use crate::table::{Cell, Table};

const HEAD_BYTES: usize = 1 << 20;
const SUMMARY_WORDS: &[&str] = &["total", "totals", "grandtotal", "sum", "mean", "average", "avg", "summary"];

pub(super) fn read(
    text: &Blob,
    later_header: Option<&str>,
    mark: Option<DecimalMark>,
    ahead: &[&Stretch],
    notes: &mut Notes,
) -> Result<Text> {
    let Some(dialect) = dialect::detect(&text.head(HEAD_BYTES)?) else {
        return not_records("it holds no table of numbers");
    };
    let attempt = |prefers_comma, notes: &mut Notes| {
        Parser::new(&dialect, later_header, prefers_comma)?.run(text, ahead, notes)
    };
    let mut trial_notes = Notes::default();
    let table = match attempt(mark.map(|mark| mark == DecimalMark::Comma), &mut trial_notes)? {
        Some(table) => {
            *notes = trial_notes;
            table
        }
        None => {
            let prefers_comma = survey(text, &dialect)?.prefers_comma(dialect.separator)?;
            attempt(Some(prefers_comma), notes)?.unwrap_or_default()
        }
    };
    for _ in dialect.preamble.iter().filter(|line| !line.contains("t_start")) {
        notes.skip("line", "above the table", None);
    }
    Ok(Text::Table { table, preamble: dialect.preamble.join("\n"), has_header: dialect.header.is_some() })
}

/// The plain rows at the start of one of so many parts. [`read`] takes them only if it comes to their very first byte
/// by plain rows itself, so a line break within quotes does no harm.
pub(super) fn read_ahead(text: &Blob, part: u32, parts: u32) -> Option<Stretch> {
    const LONGEST_LINE_BYTES: usize = 1 << 16;
    let dialect = dialect::detect(&text.head(HEAD_BYTES).ok()?)?;
    let mut parser = Parser::new(&dialect, None, None).ok().filter(Parser::may_be_plain)?;
    let boundary = |part: u32| match part {
        0 => Some(data_start(text, &dialect).ok()?.byte()),
        _ if part >= parts => Some(text.len()),
        _ => {
            let rough = text.len() / u64::from(parts) * u64::from(part);
            let line = text.tail(rough).ok()?.head(LONGEST_LINE_BYTES).ok()?;
            Some(rough + line.iter().position(|&byte| byte == b'\n')? as u64 + 1)
        }
    };
    let (start, mut position) = (boundary(part)?, Position::new());
    position.set_byte(start);
    parser.read_plain_rows(&text.slice(0, boundary(part + 1)?).ok()?, &mut position).ok()?;
    Some(Stretch {
        bytes: start..position.byte(),
        lines: position.line() - 1,
        ..parser.table.into_stretch()?
    })
}

fn broken(error: csv::Error) -> ContainerError {
    ContainerError::broken("table", error)
}

fn data_start(text: &Blob, dialect: &Dialect) -> Result<Position> {
    let mut reader = dialect::reader(text.reader(), dialect.separator);
    for _ in 0..dialect.records_before {
        reader.read_byte_record(&mut ByteRecord::new()).map_err(broken)?;
    }
    Ok(reader.position().clone())
}

/// Calls `visit` with each record from `start` and whether the file ends inside it, until that returns false.
fn for_each_record(
    text: &Blob,
    dialect: &Dialect,
    start: Position,
    mut visit: impl FnMut(&ByteRecord, bool) -> Result<bool>,
) -> Result<bool> {
    let ends_with_line = matches!(text.bytes_at(text.len().saturating_sub(1))?, [b'\n' | b'\r']);
    let mut reader = dialect::reader(text.tail(start.byte())?.reader(), dialect.separator);
    let mut record = ByteRecord::new();
    while reader.read_byte_record(&mut record).map_err(broken)? {
        let mut end = reader.position().clone();
        let is_unended = !ends_with_line && start.byte() + end.byte() >= text.len();
        // A record's own position lies before any blank lines. Its end lies after an LF, but before that of a CRLF.
        let is_past_line = !is_unended && !dialect.has_returns;
        end.set_line((start.line() + end.line() - 1 - u64::from(is_past_line)).max(1));
        record.set_position(Some(end));
        if !visit(&record, is_unended)? {
            return Ok(false);
        }
    }
    Ok(true)
}

pub(super) fn line_of(record: &ByteRecord) -> u64 {
    record.position().map_or(0, Position::line)
}

fn survey(text: &Blob, dialect: &Dialect) -> Result<Survey> {
    let mut survey = Survey::default();
    for_each_record(text, dialect, data_start(text, dialect)?, |record, _| {
        survey.add_record(record);
        Ok(true)
    })?;
    Ok(survey)
}

struct Parser<'a> {
    dialect: &'a Dialect,
    table: Table,
    /// The table's column for each cell of a row. An index that pandas wrote has none.
    targets: Vec<Option<usize>>,
    /// torchbeast adds columns without writing its header again.
    can_grow: bool,
    /// How many cells a row is expected to have.
    width: usize,
    /// `None` until the file turns out to need a survey.
    prefers_comma: Option<bool>,
    /// Where semicolons separate, `1.234` is in doubt until some cell shows that points are decimal.
    doubted_points: Option<Survey>,
    plain_numbers: Vec<Option<f64>>,
    too_long: usize,
}

impl<'a> Parser<'a> {
    fn new(dialect: &'a Dialect, later_header: Option<&str>, prefers_comma: Option<bool>) -> Result<Self> {
        let numbered = || (1..=dialect.width).map(|number| format!("column {number}")).collect();
        let mut names: Vec<String> = dialect.header.clone().unwrap_or_else(numbered);
        if dialect.separator == b' ' && names.first().is_some_and(|first| first == "#") {
            names.remove(0);
        }
        let can_grow = names.first().is_some_and(|first| first.eq_ignore_ascii_case("_tick"));
        let width = names.len();
        if let Some(later) = later_header.filter(|_| can_grow) {
            let later: Vec<String> = later.split(',').map(|name| name.trim().to_owned()).collect();
            if later.starts_with(&names) {
                names = later;
            }
        }
        let mut parser = Self {
            dialect,
            table: Table::default(),
            targets: Vec::new(),
            can_grow,
            width,
            prefers_comma,
            doubted_points: (dialect.separator == b';' && prefers_comma.is_none()).then(Survey::default),
            plain_numbers: Vec::new(),
            too_long: 0,
        };
        parser.start_block(&names)?;
        parser.width = parser.width.min(width);
        Ok(parser)
    }

    fn start_block(&mut self, names: &[String]) -> Result<()> {
        let earlier: Vec<String> = self.table.columns.iter().map(|column| column.name.clone()).collect();
        let mut taken = HashSet::new();
        self.targets.clear();
        self.width = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        for (position, name) in names[..self.width].iter().enumerate() {
            if name.starts_with("Unnamed: 0") || (position == 0 && name.is_empty()) {
                self.targets.push(None);
                continue;
            }
            let known = earlier.get(position).into_iter().chain(earlier.iter().take(1024));
            let name = known.into_iter().find(|other| other.eq_ignore_ascii_case(name)).unwrap_or(name);
            let mut name = if name.is_empty() { format!("column {}", position + 1) } else { name.clone() };
            if !taken.insert(name.clone()) {
                name = format!("{name} (column {})", position + 1);
            }
            self.targets.push(Some(self.table.column(&name)?));
        }
        Ok(())
    }

    fn may_be_plain(&self) -> bool {
        matches!(self.dialect.separator, b',' | b'\t') && self.prefers_comma.is_none()
    }

    fn read_plain_rows(&mut self, text: &Blob, position: &mut Position) -> Result<()> {
        plain_rows::read(text, position, self.dialect.separator, &self.targets[..self.width], &mut self.table)
    }

    /// Gives nothing if the file has numbers whose marks must be surveyed first.
    fn run(mut self, text: &Blob, ahead: &[&Stretch], notes: &mut Notes) -> Result<Option<Table>> {
        let dialect = self.dialect;
        let mut start = data_start(text, dialect)?;
        if self.may_be_plain() {
            self.table.expect_rows(ahead.iter().map(|stretch| stretch.rows).sum());
            while let Some(stretch) = ahead.iter().find(|own| own.bytes.start == start.byte() && own.rows > 0)
                && self.table.append(stretch)?
            {
                let line = start.line() + stretch.lines;
                start.set_byte(stretch.bytes.end).set_line(line);
            }
            self.read_plain_rows(text, &mut start)?;
        }
        if !for_each_record(text, dialect, start, |record, is_unended| self.row(record, is_unended, notes))? {
            return Ok(None);
        }
        if let Some(survey) = &self.doubted_points {
            survey.prefers_comma(dialect.separator)?;
        }
        if self.too_long > self.table.rows {
            return unclear(format!(
                "most rows have more cells than the {} of the header; if numbers have decimal commas, \
                 save the table with semicolons or decimal points",
                self.width
            ));
        }
        Ok(Some(self.table.finish()?))
    }

    fn row(&mut self, record: &ByteRecord, is_unended: bool, notes: &mut Notes) -> Result<bool> {
        let cells = || dialect::cells(record, self.dialect.separator);
        let is_plain = self.prefers_comma != Some(true);
        self.plain_numbers.clear();
        self.plain_numbers.extend(cells().map(|cell| cell::plain_number(cell).filter(|_| is_plain)));
        let count = self.plain_numbers.len();
        let is_regular = count == self.width && self.plain_numbers.first().is_some_and(Option::is_some);
        if !is_regular && !self.admit(record, is_unended, notes)? {
            return Ok(true);
        }
        let cells = dialect::cells(record, self.dialect.separator);
        for ((bytes, number), target) in cells.zip(&self.plain_numbers).zip(&self.targets) {
            let Some(column) = *target else { continue };
            if let Some(number) = *number {
                self.table.set(column, Cell::Number(number))?;
            } else if !bytes.is_empty() {
                let text = decode(bytes);
                let cell = match (Readings::of(&text), self.prefers_comma) {
                    (readings, _) if !readings.is_number() => cell::parse(&text),
                    (_, None) if text.contains(',') || text.matches('.').count() > 1 => return Ok(false),
                    (readings, choice) => {
                        readings.value(choice == Some(true)).map_or(Cell::Gap, Cell::Number)
                    }
                };
                if let Cell::Text(text) = cell {
                    for _ in text.matches('\n') {
                        notes.skip(
                            "line",
                            "inside quoted text; check that the quote is meant to go on",
                            None,
                        );
                    }
                }
                self.table.set(column, cell)?;
            }
        }
        if let Some(survey) = self.doubted_points.as_mut().filter(|survey| !survey.has_points) {
            survey.add_record(record);
        }
        self.table.end_row()?;
        Ok(true)
    }

    /// Whether a row that is out of the ordinary is data. A repeated header starts a new block.
    fn admit(&mut self, record: &ByteRecord, is_unended: bool, notes: &mut Notes) -> Result<bool> {
        let separator = self.dialect.separator;
        let cells = || dialect::cells(record, separator).map(<[u8]>::trim_ascii);
        let Some((position, first)) = cells().enumerate().find(|(_, cell)| !cell.is_empty()) else {
            return Ok(false);
        };
        let (count, line) = (self.plain_numbers.len(), Some(line_of(record)));
        let has_numbers = self.plain_numbers.iter().any(Option::is_some)
            || cells().any(|cell| dialect::is_number(&decode(cell)));
        if !has_numbers {
            let names: Vec<String> = cells().map(|cell| decode(cell).into()).collect();
            let names = dialect::header_names(&names);
            let columns = &self.table.columns[..self.table.columns.len().min(64)];
            let is_known =
                |name: &String| columns.iter().any(|column| column.name.eq_ignore_ascii_case(name));
            if names.iter().take(64).any(is_known) {
                self.start_block(&names)?;
                return Ok(false);
            }
        }
        let is_too_long = cells().skip(self.targets.len()).any(|cell| !cell.is_empty());
        let why = if position == 0 && cell::is_comment(first) {
            "with a comment"
        } else if is_unended && count < self.width {
            "that is cut short at the end of the file"
        } else if !has_numbers {
            "with no numbers"
        } else if self.is_summary(position, first) {
            "of totals or averages"
        } else if is_too_long && !self.can_grow {
            self.too_long += 1;
            "with more cells than the header"
        } else {
            if is_too_long {
                notes.say("some columns have no name in the header; add fields.csv to name them");
                for number in self.targets.len() + 1..=count {
                    self.targets.push(Some(self.table.column(&format!("column {number}"))?));
                }
            } else if count < self.width {
                notes.say("some rows have fewer cells than the header; the missing ones are read as gaps");
            }
            return Ok(true);
        };
        notes.skip("row", why, line);
        Ok(false)
    }

    /// A word such as "Total" in a column of numbers.
    fn is_summary(&self, position: usize, cell: &[u8]) -> bool {
        let column = self.targets.get(position).copied().flatten().map(|index| &self.table.columns[index]);
        column.is_none_or(|column| !column.numbers.is_empty())
            && cell[0].is_ascii_alphabetic()
            && SUMMARY_WORDS.iter().any(|word| names::same(word, &decode(cell)))
    }
}
