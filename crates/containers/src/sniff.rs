//! Recognises a file by its content.

use crate::archive::Archive;
use crate::blob::Blob;
use crate::checksum::masked_crc32c;
use crate::{ContainerError, numpy, torch};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A policy of Stable-Baselines3 or SBX.
    Sb3Zip,
    Onnx,
    /// A pickle of Stable-Baselines3's `VecNormalize`.
    VecNormalize,
    /// The text that stands for a file that Git LFS has not fetched.
    GitLfsPointer,
    /// A `.keras` zip.
    Keras,
    /// Any other zip, including a broken one.
    Zip,
    Npz,
    Npy,
    Pickle,
    /// Either container.
    TorchSave,
    Safetensors,
    /// Flax's MessagePack.
    Flax,
    Hdf5,
    TensorBoard,
    Gzip,
    Arrow,
    Parquet,
    Sqlite,
    /// The write-ahead log beside a database.
    SqliteWal,
    /// A run of Weights & Biases.
    Wandb,
    Text,
    Empty,
    Unknown,
}

const HEAD_BYTES: usize = 2048;
const HDF5_MAGIC: &[u8] = b"\x89HDF\r\n\x1a\n";

pub fn sniff(file: &Blob) -> Result<Kind, ContainerError> {
    let head = file.head(HEAD_BYTES)?;
    let has_at = |offset: usize, magic: &[u8]| head.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    Ok(match head.as_slice() {
        [] => Kind::Empty,
        // These two start with a length, whose bytes can look like any other mark.
        _ if is_event_record(&head) => Kind::TensorBoard,
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Kind::Safetensors,
        [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => {
            Archive::open(file).map_or(Kind::Zip, |zip| zip_kind(&zip))
        }
        _ if has_at(0, numpy::MAGIC) => Kind::Npy,
        _ if [0, 512, 1024].iter().any(|&offset| has_at(offset, HDF5_MAGIC)) => Kind::Hdf5,
        _ if torch::is_legacy(&head) => Kind::TorchSave,
        [0x80, 2..=5, ..] if is_vec_normalize(&head) => Kind::VecNormalize,
        [0x80, 2..=5, ..] => Kind::Pickle,
        _ if crate::flax::recognises(&head) => Kind::Flax,
        [0x1f, 0x8b, 8, ..] => Kind::Gzip,
        _ if has_at(0, b"ARROW1\0\0") => Kind::Arrow,
        _ if has_at(0, b"PAR1\x15") => Kind::Parquet,
        _ if has_at(0, b"SQLite format 3\0") => Kind::Sqlite,
        [0x37, 0x7f, 0x06, 0x82 | 0x83, ..] => Kind::SqliteWal,
        _ if has_at(0, b":W&B\xe1\xbe") => Kind::Wandb,
        _ if has_at(0, b"version https://git-lfs.") => Kind::GitLfsPointer,
        // A small IR version, then the tag of another field of a model.
        [0x08, 1..=32, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42 | 0x72, ..] => Kind::Onnx,
        _ if is_text(&head) => Kind::Text,
        _ => Kind::Unknown,
    })
}

fn zip_kind(archive: &Archive) -> Kind {
    let names = archive.names();
    if archive.contains("data")
        && (archive.contains("policy.pth") || archive.contains("_stable_baselines3_version"))
    {
        Kind::Sb3Zip
    } else if archive.contains("config.json") && archive.contains("model.weights.h5") {
        Kind::Keras
    } else if torch::folder(archive).is_some() {
        Kind::TorchSave
    } else if !names.is_empty() && names.iter().all(|name| name.ends_with(".npy")) {
        Kind::Npz
    } else {
        Kind::Zip
    }
}

fn is_event_record(head: &[u8]) -> bool {
    head.get(..12).is_some_and(|header| masked_crc32c(&header[..8]).to_le_bytes() == header[8..])
}

/// A pickled object names its class before anything else.
fn is_vec_normalize(head: &[u8]) -> bool {
    let start = &head[..head.len().min(128)];
    let find = |word: &[u8]| start.windows(word.len()).position(|window| window == word);
    let is_container =
        matches!(start, [_, _, b'}' | b']', ..] | [_, _, 0x95, _, _, _, _, _, _, _, _, b'}' | b']', ..]);
    !is_container && find(b"VecNormalize").is_some()
}

fn is_text(head: &[u8]) -> bool {
    let is_control = |byte: &u8| *byte < 0x20 && !b"\t\n\r\x0c\x1a\x1b".contains(byte);
    // A crash can leave zeros after the last line.
    let written = head.iter().rposition(|&byte| byte != 0).map_or(&[][..], |last| &head[..=last]);
    crate::text::is_utf16(head)
        || (!written.is_empty()
            && written.iter().filter(|byte| is_control(byte)).count() * 100 <= written.len())
}
