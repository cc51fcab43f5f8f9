//! Bytes that protocol 2 stores as text, one character for each byte. `torch.save` stores NumPy frames so.

use std::io::{self, BufRead};

use crate::ContainerError;
use crate::blob::{Blob, ReadAt};

const PIECE_BYTES: usize = 16 << 10;

/// Appends the byte for each character that starts in `text[..len]`.
fn decode_into(text: &[u8], len: usize, bytes: &mut Vec<u8>) {
    for (index, &lead) in text[..len].iter().enumerate() {
        match lead {
            0..=0x7f => bytes.push(lead),
            0x80..=0xbf => {}
            _ => bytes.push(lead << 6 | text.get(index + 1).map_or(0, |next| next & 0x3f)),
        }
    }
}

pub(super) fn decode(text: &str) -> Blob {
    let mut bytes = Vec::with_capacity(text.len());
    decode_into(text.as_bytes(), text.len(), &mut bytes);
    Blob::from_bytes(bytes)
}

/// Scans the text once and keeps only an index, from which any part is decoded on demand.
pub(super) fn decode_lazily(text: &Blob) -> Result<Blob, ContainerError> {
    let (mut marks, mut size) = (Vec::new(), 0);
    let mut reader = text.reader();
    while reader.remaining() > 0 {
        marks.push(Mark { in_text: reader.position(), in_bytes: size });
        let buffer = reader.fill_buf()?;
        let piece = &buffer[..buffer.len().min(PIECE_BYTES)];
        size += u64::from(piece.iter().map(|&byte| u16::from(byte & 0xc0 != 0x80)).sum::<u16>());
        let count = piece.len();
        reader.consume(count);
    }
    marks.push(Mark { in_text: text.len(), in_bytes: size });
    Ok(Blob::uncached(Indexed { text: text.clone(), marks, size }))
}

struct Mark {
    in_text: u64,
    in_bytes: u64,
}

struct Indexed {
    text: Blob,
    marks: Vec<Mark>,
    size: u64,
}

impl ReadAt for Indexed {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let end = offset + buffer.len() as u64;
        let first = &self.marks[self.marks.partition_point(|mark| mark.in_bytes <= offset) - 1];
        let last = &self.marks[self.marks.partition_point(|mark| mark.in_bytes < end)];
        let len = (last.in_text - first.in_text) as usize;
        // One more byte completes a character that straddles the mark.
        let text = self.text.tail(first.in_text)?.head(len + 1)?;
        let mut bytes = Vec::with_capacity(len);
        decode_into(&text, len, &mut bytes);
        bytes.read_at(offset - first.in_bytes, buffer)
    }
}
