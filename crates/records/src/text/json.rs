//! JSON documents and JSON Lines.

use std::io::BufRead;

use episcope_containers::blob::Blob;
use episcope_containers::{ContainerError, Value, json};
use serde_json::Value as Json;

use super::{Text, decode};
use crate::error::Result;
use crate::limits::Budget;
use crate::notes::Notes;
use crate::structure;
use crate::table::Table;

/// A table can also start with a bracket, as in `[run 1]` or `[ms],reward`.
pub(super) fn is_json(head: &[u8]) -> bool {
    let first = first_line(head);
    match first {
        [b'[', rest @ ..] => {
            rest.trim_ascii().first().is_none_or(|next| b"[]{\"-0123456789NIn".contains(next))
        }
        _ => first.starts_with(b"{"),
    }
}

/// A printed line can also start as `[INFO]`, `[3/500]` or `{'episode': 3}`.
pub(super) fn is_surely_json(head: &[u8]) -> bool {
    let first = first_line(head);
    let tag = first.iter().skip(1).find(|byte| b"[]{\"".contains(byte));
    is_json(head) && !first.starts_with(b"{'") && !(first.starts_with(b"[") && tag == Some(&b']'))
}

fn first_line(head: &[u8]) -> &[u8] {
    let mut lines = head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    lines.find(|line| !line.is_empty() && !is_comment(line)).unwrap_or_default()
}

fn is_comment(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"//") || line.starts_with(b"```")
}

pub(super) fn read(text: &Blob, notes: &mut Notes) -> Result<Text> {
    if is_json_lines(text)? { read_lines(text, notes) } else { read_documents(text, notes) }
}

/// Whether one of the first two lines is a whole record, and more follows.
fn is_json_lines(text: &Blob) -> Result<bool> {
    let lines = text.reader().split(b'\n').filter(|line| !line.as_ref().is_ok_and(|line| is_filler(line)));
    let lines = lines.take(2).collect::<std::io::Result<Vec<_>>>().map_err(ContainerError::from)?;
    let is_record =
        |line: &Vec<u8>| line.trim_ascii().starts_with(b"{") && json::parse(&decode(line)).is_ok();
    let goes_on = |line: &[u8]| line.last().is_some_and(|last| b"[{,:".contains(last));
    let starts_record = |line: &[u8]| line.starts_with(b"{") && !goes_on(line);
    Ok(lines.len() == 2 && starts_record(lines[0].trim_ascii()) && lines.iter().any(is_record))
}

fn is_filler(line: &[u8]) -> bool {
    line.trim_ascii().is_empty() || is_comment(line.trim_ascii())
}

/// Records of steps or of a log go straight into a table, so that a long file is never held whole.
fn read_lines(text: &Blob, notes: &mut Notes) -> Result<Text> {
    let budget = Budget::for_file(text.len());
    let (mut table, mut held) = (Table::default(), Vec::new());
    let mut is_flat = None;
    for (number, line) in (1..).zip(text.reader().split(b'\n')) {
        let line = line.map_err(ContainerError::from)?;
        if is_filler(&line) {
            continue;
        }
        let record = match json::parse(decode(&line).trim_end().trim_end_matches(',')) {
            Ok(record) if record.is_object() => to_value(record),
            Err(error @ ContainerError::OverLimit { .. }) => return Err(error.into()),
            _ => {
                notes.skip("line", "of damaged or unfinished JSON", Some(number));
                continue;
            }
        };
        if *is_flat.get_or_insert_with(|| !structure::may_hold_steps(&record)) {
            structure::add_record(&mut table, &record, &budget)?;
        } else {
            held.push(record);
        }
    }
    Ok(if held.is_empty() {
        Text::Table { table: table.finish()?, preamble: String::new(), has_header: true }
    } else {
        Text::Document(Value::List(held.into()))
    })
}

/// One document, or several that were appended to each other.
fn read_documents(text: &Blob, notes: &mut Notes) -> Result<Text> {
    let bytes = text.to_vec()?;
    let text = decode(&bytes);
    let filler: usize =
        text.split_inclusive('\n').take_while(|line| is_filler(line.as_bytes())).map(str::len).sum();
    let text = json::standardise(&text[filler..]);
    let mut documents = Vec::new();
    for document in serde_json::Deserializer::from_str(&text).into_iter() {
        match document {
            Ok(document) => documents.push(to_value(document)),
            Err(error) if documents.is_empty() => return Err(json::explain(&error).into()),
            Err(error) => {
                notes.say(format!("skipped the rest of the file, which is not whole JSON ({error})"))
            }
        }
    }
    Ok(Text::Document(if documents.len() == 1 { documents.remove(0) } else { Value::List(documents.into()) }))
}

pub(crate) fn to_value(json: Json) -> Value {
    match json {
        Json::Null => Value::None,
        Json::Bool(flag) => Value::Bool(flag),
        Json::Number(number) => number.as_f64().map_or(Value::None, Value::Float),
        // Loggers turn what JSON lacks, such as a NumPy float, into its repr.
        Json::String(text) => match super::cell::parse(&text) {
            crate::table::Cell::Number(number) => Value::Float(number),
            crate::table::Cell::Vector(vector) => vector,
            crate::table::Cell::Gap => Value::None,
            crate::table::Cell::Text(_) => Value::Str(text.into()),
        },
        Json::Array(items) => Value::List(items.into_iter().map(to_value).collect()),
        Json::Object(entries) => Value::dict(entries.into_iter().map(|(key, value)| (key, to_value(value)))),
    }
}
