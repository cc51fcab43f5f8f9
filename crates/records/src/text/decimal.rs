//! Numbers with decimal commas or groups of digits, and which of the two a file means by `1,234`.

use episcope_core::choice::Choice;
use episcope_core::question::Question;
use episcope_core::rollout::DecimalMark;

use crate::error::{Result, ask};
use crate::notes::quoted;

/// Marks that only ever separate groups of digits.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// What a cell is worth under each convention that it fits.
#[derive(Clone, Copy)]
pub(super) struct Readings {
    pub with_point: Option<f64>,
    pub with_comma: Option<f64>,
}

impl Readings {
    pub fn of(text: &str) -> Self {
        let text = text.trim();
        Self { with_point: read(text, '.', ','), with_comma: read(text, ',', '.') }
    }

    pub fn is_number(self) -> bool {
        self.with_point.or(self.with_comma).is_some()
    }

    pub fn value(self, prefers_comma: bool) -> Option<f64> {
        if prefers_comma { self.with_comma.or(self.with_point) } else { self.with_point.or(self.with_comma) }
    }
}

fn read(text: &str, decimal_mark: char, group_mark: char) -> Option<f64> {
    let digits = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == decimal_mark) {
        return None;
    }
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let mut groups = whole.split(|letter| letter == group_mark || SPACERS.contains(&letter));
    let mut plain = groups.next()?.to_owned();
    let can_lead = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
    for group in groups {
        if !can_lead || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        plain += group;
    }
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    let size: f64 = plain.parse().ok()?;
    Some(if text.starts_with(['-', '−']) { -size } else { size })
}

/// The evidence that a file's cells give.
#[derive(Default)]
pub(super) struct Survey {
    pub has_points: bool,
    has_commas: bool,
    /// The first cell of the form `1,234`, and the first of the form `1.234`, with their lines.
    doubts: [Option<(u64, String)>; 2],
}

impl Survey {
    pub fn add_record(&mut self, record: &csv::ByteRecord) {
        for cell in record.iter().filter(|cell| cell.iter().any(|byte| b".,".contains(byte))) {
            self.add(&super::decode(cell), super::delimited::line_of(record));
        }
    }

    fn add(&mut self, text: &str, line: u64) {
        let readings = Readings::of(text);
        match (readings.with_point, readings.with_comma) {
            (Some(_), None) => self.has_points = true,
            (None, Some(_)) => self.has_commas = true,
            (Some(a), Some(b)) if a != b => {
                self.doubts[usize::from(text.contains('.'))].get_or_insert_with(|| (line, text.to_owned()));
            }
            _ => {}
        }
    }

    /// Whether the comma is the decimal mark.
    pub fn prefers_comma(&self, separator: u8) -> Result<bool> {
        match (self.has_points, self.has_commas, &self.doubts) {
            (true, false, _) => Ok(false),
            (false, true, _) | (_, _, [None, None]) => Ok(self.has_commas),
            // Spreadsheets separate by semicolons where the comma is the decimal mark.
            (false, false, [Some(_), None]) if separator == b';' => Ok(true),
            (_, _, [Some((line, text)), _] | [_, Some((line, text))]) => {
                let text = format!(
                    "{} on line {line} could have a decimal mark or a thousands separator. Which is the decimal mark?",
                    quoted(text)
                );
                let marks = DecimalMark::ALL.iter();
                ask(marks.fold(Question::new("decimal-mark", text), |question, mark| {
                    question.or(mark.name(), mark.label())
                }))
            }
        }
    }
}
