//! Text files: tables, JSON and JSON Lines.

mod boxes;
mod cell;
mod decimal;
mod delimited;
mod dialect;
mod json;
mod plain_rows;
mod printed;
pub(crate) mod results;

use episcope_containers::Value;
use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::text::{decode, is_utf16};
use episcope_core::protocol::Stretch;
use episcope_core::rollout::DecimalMark;

pub(crate) use self::cell::parse as parse_cell;
pub(crate) use self::json::to_value as json_to_value;
use self::printed::Likeness;
use crate::error::{RecordError, Result};
use crate::notes::Notes;
use crate::table::Table;

pub(crate) enum Text {
    /// `preamble` is what stood above the header.
    Table {
        table: Table,
        preamble: String,
        has_header: bool,
    },
    /// What a trainer printed, with a row for each box.
    Printed(Table),
    /// What a script printed, with a table for each kind of line.
    Lines(Vec<Table>),
    Document(Value),
}

/// `later_header` is the last line of torchbeast's `fields.csv`, if there is one beside the file.
pub(crate) fn read(
    file: &InputFile,
    later_header: Option<&str>,
    mark: Option<DecimalMark>,
    ahead: &[Stretch],
    notes: &mut Notes,
) -> Result<Text> {
    let text = as_utf8(&file.data)?;
    let head = text.head(1 << 18)?;
    if boxes::recognises(&head) {
        return boxes::read(&text, notes).map(Text::Printed);
    }
    let likeness =
        if json::is_surely_json(&head) { Likeness::None } else { printed::likeness(&file.path, &head) };
    let read = match likeness {
        Likeness::Full if !dialect::has_known_header(&head) => {
            return printed::read(&text, &head, notes).map(Text::Lines);
        }
        Likeness::None if json::is_json(&head) => json::read(&text, notes),
        _ => {
            let ahead: Vec<_> = ahead.iter().filter(|stretch| stretch.path == file.path).collect();
            delimited::read(&text, later_header, mark, &ahead, notes)
        }
    };
    match read {
        Err(RecordError::NotRecords(_)) if likeness != Likeness::None => {
            printed::read(&text, &head, notes).map(Text::Lines)
        }
        read => read,
    }
}

/// Parses one of so many parts of a table, so that several readers can share a long one.
pub fn read_ahead(file: &InputFile, part: u32, parts: u32) -> Option<Stretch> {
    // Each reader would have to decode it whole.
    file.data.head(16).ok().filter(|head| !is_utf16(head))?;
    Some(Stretch {
        path: file.path.clone(),
        ..delimited::read_ahead(&as_utf8(&file.data).ok()?, part, parts)?
    })
}

/// The text without a byte-order mark, or the zeros that a crash can leave at its end.
pub(crate) fn as_utf8(file: &Blob) -> Result<Blob> {
    let head = file.head(16)?;
    if is_utf16(&head) {
        return Ok(Blob::from_bytes(decode(&file.to_vec()?).trim_end_matches('\0').into()));
    }
    let text = file.tail(if head.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 })?;
    let end = text.tail(text.len().saturating_sub(1 << 16))?.to_vec()?;
    let padding = end.iter().rev().take_while(|&&byte| byte == 0 || byte == 0x1a).count();
    Ok(text.slice(0, text.len() - padding as u64)?)
}
