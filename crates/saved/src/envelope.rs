//! The header of every stored value: a mark, the version, the length and a checksum.

use crate::checksum::crc32;
use crate::migration::{self, Stored};
use crate::{Result, SavedError, Snapshot, VERSION};

pub type Mark = &'static [u8; 8];

pub const WORKSPACE: Mark = b"EPISCOPE";
pub const POLICY: Mark = b"EPISCPOL";
pub const LOGS: Mark = b"EPISCLOG";

pub const HEADER_BYTES: usize = 24;
const MOST_BYTES: u64 = 1 << 30;
const DAMAGED: SavedError = SavedError::Damaged("file");

pub fn seal(mark: Mark, value: &impl Stored) -> Result<Vec<u8>> {
    seal_with(mark, &|bytes| value.write(bytes))
}

pub(crate) fn seal_with(mark: Mark, write: &dyn Fn(&mut Vec<u8>)) -> Result<Vec<u8>> {
    let mut bytes = vec![0; HEADER_BYTES];
    write(&mut bytes);
    let (header, body) = bytes.split_at_mut(HEADER_BYTES);
    let (len, checksum) = (body.len() as u64, crc32(body));
    header.copy_from_slice(
        &[&mark[..], &VERSION.to_le_bytes(), &len.to_le_bytes(), &checksum.to_le_bytes()].concat(),
    );
    // What could not be opened again must not pass for saved.
    sealed_len(mark, &bytes)?;
    Ok(bytes)
}

/// The length of the sealed value that starts with these bytes, its header included.
pub fn sealed_len(mark: Mark, start: &[u8]) -> Result<u64> {
    let rest = start.strip_prefix(mark).ok_or(DAMAGED)?;
    let (version, rest) = rest.split_first_chunk().ok_or(DAMAGED)?;
    match (u32::from_le_bytes(*version), u64::from_le_bytes(*rest.first_chunk().ok_or(DAMAGED)?)) {
        (0, _) => Err(DAMAGED),
        (version, _) if version > VERSION => Err(SavedError::Newer("file", version)),
        (_, len) if len > MOST_BYTES => Err(SavedError::TooLarge("file", "1 GiB in one part")),
        (_, len) => Ok(HEADER_BYTES as u64 + len),
    }
}

/// A sealed value, and what follows it within the seal.
pub(crate) fn open<T: Stored>(mark: Mark, bytes: &[u8]) -> Result<(T, &[u8])> {
    let body = bytes.get(HEADER_BYTES..sealed_len(mark, bytes)? as usize).ok_or(DAMAGED)?;
    if bytes[HEADER_BYTES - 4..HEADER_BYTES] != crc32(body).to_le_bytes() {
        return Err(DAMAGED);
    }
    let version = u32::from_le_bytes(*bytes[mark.len()..].first_chunk().ok_or(DAMAGED)?);
    migration::take(version, body).ok_or(DAMAGED)
}

pub fn unseal<T: Stored>(mark: Mark, bytes: &[u8]) -> Result<T> {
    Ok(open(mark, bytes)?.0)
}

pub fn unseal_snapshot(bytes: &[u8]) -> Result<Snapshot> {
    unseal(WORKSPACE, bytes)
}

/// In a workspace file the sealed snapshot is followed by the files of its bundles, in order. This gives
/// the start and length of each.
pub fn places(snapshot: &Snapshot, sealed_len: u64, file_len: u64) -> Result<Vec<Vec<(u64, u64)>>> {
    let mut end = sealed_len;
    let mut place = |&(_, len): &(String, u64)| {
        let start = end;
        end = end.saturating_add(len);
        (start, len)
    };
    let places =
        snapshot.bundles.iter().map(|bundle| bundle.files.iter().map(&mut place).collect()).collect();
    if end == file_len { Ok(places) } else { Err(DAMAGED) }
}
