//! Text files: tables, JSON and JSON Lines.

mod boxes;
mod cell;
mod decimal;
mod delimited;
mod dialect;
mod json;
mod plain_rows;
pub(crate) mod results;

use episcope_containers::Value;
use episcope_containers::blob::Blob;
use episcope_containers::text::{decode, is_utf16};
use episcope_core::rollout::DecimalMark;

pub(crate) use self::json::to_value as json_to_value;
use crate::error::Result;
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
    Document(Value),
}

/// `later_header` is the last line of torchbeast's `fields.csv`, if there is one beside the file.
pub(crate) fn read(
    file: &Blob,
    later_header: Option<&str>,
    mark: Option<DecimalMark>,
    notes: &mut Notes,
) -> Result<Text> {
    let text = as_utf8(file)?;
    let head = text.head(1 << 18)?;
    if boxes::recognises(&head) {
        boxes::read(&text, notes).map(Text::Printed)
    } else if json::is_json(&head) {
        json::read(&text, notes)
    } else {
        delimited::read(&text, later_header, mark, notes)
    }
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
