//! Bytes as text: UTF-8, unless a byte-order mark says UTF-16.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};

/// Not by `Encoding::decode`, which links the tables of every legacy encoding: 130 kB for each worker.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    if encoding == UTF_8 {
        return String::from_utf8_lossy(&bytes[mark..]);
    }
    let unit = if encoding == UTF_16LE { u16::from_le_bytes } else { u16::from_be_bytes };
    String::from_utf16_lossy(&bytes[mark..].as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
        .into()
}

pub fn is_utf16(head: &[u8]) -> bool {
    Encoding::for_bom(head).is_some_and(|(encoding, _)| encoding != UTF_8)
}
