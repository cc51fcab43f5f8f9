//! The write-ahead log, `NAME.db-wal`, whose pages are newer than those of the database.

use std::collections::HashMap;

use episcope_containers::ContainerError;
use episcope_containers::blob::Blob;

use super::big_endian;
use crate::error::Result;
use crate::notes::Notes;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;

pub(super) struct Wal {
    file: Blob,
    /// Where the last committed copy of each page starts.
    offsets: HashMap<u32, u64>,
}

/// SQLite's running checksum.
struct Checksum {
    sums: [u32; 2],
    is_big_endian: bool,
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        for pair in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
            let [first, second] = pair.map(|word| {
                if self.is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }
            });
            self.sums[0] = self.sums[0].wrapping_add(first).wrapping_add(self.sums[1]);
            self.sums[1] = self.sums[1].wrapping_add(second).wrapping_add(self.sums[0]);
        }
    }

    fn equals(&self, stored: &[u8]) -> bool {
        self.sums.map(u32::to_be_bytes).as_flattened() == stored
    }
}

impl Wal {
    pub fn read(file: &Blob, page_bytes: usize, notes: &mut Notes) -> Result<Self> {
        let mut wal = Self { file: file.clone(), offsets: HashMap::new() };
        let mut reader = file.reader();
        let header: [u8; HEADER_BYTES] =
            reader.next_bytes().map_err(|_| ContainerError::CutShort { format: "-wal file" })?;
        let mut checksum = Checksum { sums: [0, 0], is_big_endian: header[3] & 1 == 1 };
        checksum.add(&header[..24]);
        if !checksum.equals(&header[24..]) || big_endian(&header[8..12]) != page_bytes as u64 {
            return Err(ContainerError::broken("-wal file", "its header does not fit the database").into());
        }
        let (frame_bytes, mut uncommitted) = ((FRAME_HEADER_BYTES + page_bytes) as u64, Vec::new());
        while reader.remaining() >= frame_bytes {
            let frame = reader.next_vec(frame_bytes)?;
            let (start, page) = frame.split_at(FRAME_HEADER_BYTES);
            // Frames with other salts are left over from before the log was last merged.
            if start[8..16] != header[16..24] {
                return Ok(wal);
            }
            checksum.add(&start[..8]);
            checksum.add(page);
            if !checksum.equals(&start[16..]) {
                notes.say("skipped the end of the -wal file, from a damaged or unfinished write");
                return Ok(wal);
            }
            uncommitted.push((big_endian(&start[..4]) as u32, reader.position() - page_bytes as u64));
            if big_endian(&start[4..8]) > 0 {
                wal.offsets.extend(uncommitted.drain(..));
            }
        }
        if reader.remaining() > 0 || !uncommitted.is_empty() {
            notes.say("skipped the last write in the -wal file, which is cut short");
        }
        Ok(wal)
    }

    pub fn place_of(&self, page: u32) -> Option<(&Blob, u64)> {
        Some((&self.file, *self.offsets.get(&page)?))
    }

    pub fn len(&self) -> u64 {
        self.file.len()
    }
}
