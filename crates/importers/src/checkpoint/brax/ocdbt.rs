//! TensorStore's OCDBT, a tree of keys and values, as far as Orbax uses it: one leaf.

use std::collections::BTreeMap;
use std::io::Read;

use episcope_containers::ContainerError;
use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::checksum::crc32c;
use episcope_core::text::file_name;
use ruzstd::decoding::StreamingDecoder;

use episcope_policy::{PolicyError, Result, refusal};

const FORMAT: &str = "Orbax checkpoint";
const MANIFEST: [u8; 4] = [0x0c, 0xdb, 0x3a, 0x2a];
const NODE: [u8; 4] = [0x0c, 0xdb, 0x20, 0xde];
/// Of the manifest and of the leaf, inflated, and of all the keys in one.
const LARGEST_BYTES: usize = 16 << 20;
const MOST_ENTRIES: usize = 100_000;

fn broken(cause: &str) -> PolicyError {
    ContainerError::broken(FORMAT, cause).into()
}

fn cut_short() -> PolicyError {
    ContainerError::CutShort { format: FORMAT }.into()
}

fn too_large() -> PolicyError {
    refusal!("its index exceeds the limit of {MOST_ENTRIES} entries or {} MiB", LARGEST_BYTES >> 20)
}

/// Fails if there are more than `most` bytes.
pub fn inflate(compressed: &[u8], most: usize) -> Result<Vec<u8>> {
    let unsound = || broken("its compressed data is unsound");
    let (decoder, mut bytes) = (StreamingDecoder::new(compressed).map_err(|_| unsound())?, Vec::new());
    decoder.take(most as u64 + 1).read_to_end(&mut bytes).map_err(|_| unsound())?;
    if bytes.len() > most {
        return Err(ContainerError::over_limit(
            "a compressed part of the checkpoint",
            format!("{most} bytes"),
        )
        .into());
    }
    Ok(bytes)
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn bytes(&mut self, len: usize) -> Result<&'a [u8]> {
        self.0.split_off(..len).ok_or_else(|| broken("its index ends too soon"))
    }

    /// A varint.
    fn number(&mut self) -> Result<usize> {
        let number = prost::encoding::decode_varint(&mut self.0)
            .map_err(|_| broken("its index has an unsound number"))?;
        Ok(usize::try_from(number).unwrap_or(usize::MAX))
    }

    fn count(&mut self) -> Result<usize> {
        Some(self.number()?).filter(|count| *count <= MOST_ENTRIES).ok_or_else(too_large)
    }

    fn column(&mut self, len: usize) -> Result<Vec<usize>> {
        (0..len).map(|_| self.number()).collect()
    }

    /// Each name shares a start with the one before it. Paths also have the length of a base.
    fn names(&mut self, are_paths: bool) -> Result<Vec<(String, usize)>> {
        let count = self.count()?;
        let (shared, lens) = (self.column(count.saturating_sub(1))?, self.column(count)?);
        let bases = if are_paths { self.column(count)? } else { vec![0; count] };
        let (mut name, mut names, mut total) = (Vec::new(), Vec::new(), 0);
        for ((shared, len), base) in [0].into_iter().chain(shared).zip(lens).zip(bases) {
            name.truncate(shared);
            name.extend(self.bytes(len)?);
            total = Some(total + name.len()).filter(|total| *total <= LARGEST_BYTES).ok_or_else(too_large)?;
            names.push((String::from_utf8_lossy(&name).into_owned(), base));
        }
        Ok(names)
    }
}

/// What a manifest or node holds, between its header and its checksum.
fn body(part: &Blob, magic: [u8; 4]) -> Result<Vec<u8>> {
    if part.len() > LARGEST_BYTES as u64 {
        return Err(too_large());
    }
    let bytes = part.to_vec()?;
    let (content, checksum) =
        bytes.split_last_chunk().filter(|(content, _)| content.len() >= 12).ok_or_else(cut_short)?;
    let mut cursor = Cursor(content);
    if cursor.bytes(4)? != magic {
        return Err(broken("its index does not start as OCDBT's does"));
    }
    if u64::from_le_bytes(part.bytes_at(4)?) > part.len() {
        return Err(cut_short());
    }
    if crc32c(content) != u32::from_le_bytes(*checksum) {
        return Err(broken("the checksum of its index does not match"));
    }
    cursor.bytes(8)?;
    match (cursor.number()?, cursor.number()?) {
        (0, 0) => Ok(cursor.0.into()),
        (0, 1) => inflate(cursor.0, LARGEST_BYTES),
        _ => Err(refusal!("its version of OCDBT is not read")),
    }
}

#[derive(Debug)]
struct Span {
    path: String,
    offset: usize,
    len: usize,
}

impl Span {
    fn open(&self, files: &[InputFile]) -> Result<Blob> {
        let is_it = |file: &&InputFile| {
            file.path.strip_suffix(&self.path).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
        };
        let file = files.iter().find(is_it).ok_or_else(|| {
            let name = format!("{:.60}", file_name(&self.path));
            PolicyError::Lacks(
                format!("its data file {name} is missing; open the checkpoint's whole folder"),
                name,
            )
        })?;
        file.data.slice(self.offset as u64, self.len as u64).map_err(|_| cut_short())
    }
}

/// The latest root node, with the folder to which its paths are relative.
fn root(manifest: &[u8]) -> Result<(Span, String)> {
    let mut cursor = Cursor(manifest);
    cursor.bytes(16)?;
    if cursor.number()? != 0 {
        return Err(refusal!("its OCDBT store has numbered manifests, which are not read"));
    }
    // Two limits and an arity, and then a compression with its level.
    cursor.column(2)?;
    cursor.bytes(1)?;
    let level_bytes = if cursor.number()? == 1 { 4 } else { 0 };
    cursor.bytes(level_bytes)?;
    let (paths, versions) = (cursor.names(true)?, cursor.count()?);
    cursor.column(versions)?;
    if cursor.bytes(versions)?.last().is_some_and(|height| *height > 0) {
        return Err(refusal!("its OCDBT tree has several levels, which is not read"));
    }
    let mut last = || cursor.column(versions)?.pop().ok_or_else(|| broken("it has no version"));
    let (file, offset, len) = (last()?, last()?, last()?);
    let (path, base) = paths.get(file).ok_or_else(|| broken("its root lies in no file"))?;
    Ok((Span { path: path.clone(), offset, len }, path.get(..*base).unwrap_or_default().into()))
}

#[derive(Debug)]
enum Entry {
    Inline(Vec<u8>),
    /// By its place among the paths.
    Outside {
        file: usize,
        offset: usize,
        len: usize,
    },
}

#[derive(Debug)]
struct Leaf {
    paths: Vec<(String, usize)>,
    entries: BTreeMap<String, Entry>,
}

fn leaf(node: &[u8]) -> Result<Leaf> {
    let mut cursor = Cursor(node);
    cursor.bytes(1)?;
    let (paths, keys) = (cursor.names(true)?, cursor.names(false)?);
    let (lens, kinds) = (cursor.column(keys.len())?, cursor.column(keys.len())?);
    let outside = kinds.iter().filter(|kind| **kind != 0).count();
    let mut places = cursor.column(outside)?.into_iter().zip(cursor.column(outside)?);
    let mut entries = BTreeMap::new();
    for (((key, _), len), kind) in keys.into_iter().zip(lens).zip(kinds) {
        let entry = match (kind != 0).then(|| places.next()).flatten() {
            Some((file, offset)) => Entry::Outside { file, offset, len },
            None => Entry::Inline(cursor.bytes(len)?.into()),
        };
        entries.insert(key, entry);
    }
    Ok(Leaf { paths, entries })
}

pub struct Store<'a> {
    leaf: Leaf,
    base: String,
    files: &'a [InputFile],
}

impl<'a> Store<'a> {
    pub fn open(manifest: &Blob, files: &'a [InputFile]) -> Result<Self> {
        let (span, base) = root(&body(manifest, MANIFEST)?)?;
        Ok(Self { leaf: leaf(&body(&span.open(files)?, NODE)?)?, base, files })
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.leaf.entries.keys().map(String::as_str)
    }

    pub fn get(&self, key: &str) -> Result<Vec<u8>> {
        match self.leaf.entries.get(key).ok_or_else(|| broken(&format!("it lacks '{key:.100}'")))? {
            Entry::Inline(bytes) => Ok(bytes.clone()),
            &Entry::Outside { file, offset, len } => {
                let (path, _) = self.leaf.paths.get(file).ok_or_else(|| broken("a value lies in no file"))?;
                Ok(Span { path: format!("{}{path}", self.base), offset, len }.open(self.files)?.to_vec()?)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 2_000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

        /// A damaged file fails its checksum, and so never gets this far.
        #[test]
        fn any_body_is_read_or_refused(bytes in prop::collection::vec(prop_oneof![8 => 0..3u8, 1 => any::<u8>()], 0..80)) {
            prop_assert!(root(&bytes).map_or(true, |(span, base)| span.path.starts_with(&base)));
            prop_assert!(leaf(&bytes).map_or(true, |leaf| leaf.entries.len() <= bytes.len()));
        }
    }
}
