//! The checksum of links and files.

use crc::{CRC_32_ISO_HDLC, Crc};

/// The one that zip uses. Faster crates have 16 kB of tables, which would be part of the app's first download.
static CRC_32: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

pub fn crc32(bytes: &[u8]) -> u32 {
    CRC_32.checksum(bytes)
}
