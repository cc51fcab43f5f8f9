//! Zip files, read through their central directory.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io::{self, BufRead};

use zip::read::{ArchiveOffset, Config};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::blob::{Blob, ReadAt};
use crate::{ContainerError, inflate};

const FORMAT: &str = "zip file";
const LOCAL_HEADER_BYTES: u64 = 30;
/// A stored member of up to this size has its checksum checked when it is first read.
const CHECKED_BYTES: u64 = 32 << 20;

pub struct Archive {
    file: Blob,
    entries: Vec<Entry>,
    index_of: HashMap<String, usize>,
}

struct Entry {
    name: String,
    header_start: u64,
    stored_size: u64,
    size: u64,
    crc: u32,
    method: CompressionMethod,
    encrypted: bool,
}

impl Archive {
    pub fn open(file: &Blob) -> Result<Self, ContainerError> {
        if !file.head(2)?.starts_with(b"PK") {
            return Err(ContainerError::NotMine { expected: "a zip file" });
        }
        let entries = read_directory(file).map_err(|error| explain(file, error))?;
        // Members that share their bytes are how a small zip claims terabytes.
        let stored = entries.iter().try_fold(0u64, |sum, entry| sum.checked_add(entry.stored_size));
        if stored.is_none_or(|stored| stored > file.len()) {
            return Err(ContainerError::broken(FORMAT, "its members claim more bytes than the file has"));
        }
        let index_of = entries.iter().enumerate().map(|(index, entry)| (entry.name.clone(), index)).collect();
        Ok(Self { file: file.clone(), entries, index_of })
    }

    /// The names of the files, without folder entries, in the order stored.
    pub fn names(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.name.clone()).collect()
    }

    pub fn contains(&self, name: &str) -> bool {
        self.index_of.contains_key(name)
    }

    /// The size of all members once inflated.
    pub fn inflated_size(&self) -> u64 {
        self.entries.iter().fold(0, |sum, entry| sum.saturating_add(entry.size))
    }

    /// A member's content. Nothing is read or inflated until its bytes are.
    pub fn member(&self, name: &str) -> Result<Blob, ContainerError> {
        let entry = self.entry(name)?;
        if entry.encrypted {
            return Err(ContainerError::Unsupported("a zip file with a password".into()));
        }
        let stored = |crc| {
            let (header_start, size) = (entry.header_start, entry.stored_size);
            Blob::uncached(Stored { file: self.file.clone(), header_start, size, crc, body: OnceCell::new() })
        };
        match entry.method {
            // torch can be told to leave checksums out, and then writes zero.
            CompressionMethod::Stored => {
                Ok(stored((entry.crc != 0 && entry.stored_size <= CHECKED_BYTES).then_some(entry.crc)))
            }
            CompressionMethod::Deflated => inflate::deflated(&stored(None), entry.size, entry.crc),
            _ => Err(ContainerError::Unsupported(
                "a zip member compressed by another method than deflate".into(),
            )),
        }
    }

    /// A whole member, with its checksum checked.
    pub fn verified_bytes(&self, name: &str) -> Result<Vec<u8>, ContainerError> {
        let bytes = self.member(name)?.to_vec()?;
        check_crc(bytes.as_slice(), self.entry(name)?.crc)?;
        Ok(bytes)
    }

    fn entry(&self, name: &str) -> Result<&Entry, ContainerError> {
        let entry = self.index_of.get(name).map(|&index| &self.entries[index]);
        entry.ok_or_else(|| ContainerError::broken(FORMAT, format!("it has no member \"{name}\"")))
    }
}

fn read_directory(file: &Blob) -> Result<Vec<Entry>, ZipError> {
    // Left to search for the start, the library misreads a torch file whose name has 21 characters: its first
    // entry is then as long as the Zip64 records that follow the directory.
    let config = Config { archive_offset: ArchiveOffset::Known(0) };
    let archive = ZipArchive::with_config(config, file.reader())?;
    if archive.offset() != 0 {
        return Err(ZipError::InvalidArchive("the only directory found is that of an inner zip".into()));
    }
    let mut entries = Vec::new();
    for index in 0..archive.len() {
        let entry = archive.by_index_data(index)?;
        if !entry.is_dir() {
            entries.push(Entry {
                name: entry.name()?.replace('\\', "/"),
                header_start: entry.header_start(),
                stored_size: entry.compressed_size(),
                size: entry.size(),
                crc: entry.crc32(),
                method: entry.compression(),
                encrypted: entry.encrypted(),
            });
        }
    }
    Ok(entries)
}

fn explain(file: &Blob, error: ZipError) -> ContainerError {
    // The directory's last record is 22 bytes and a comment of up to 65,535.
    let end = file.tail(file.len().saturating_sub(22 + 65_535)).and_then(|end| end.to_vec());
    match (end, error) {
        (Err(error), _) => error,
        (Ok(end), _) if !end.windows(22).any(|record| record.starts_with(b"PK\x05\x06")) => {
            ContainerError::CutShort { format: FORMAT }
        }
        // The record that was found belongs to a member that is itself a zip, as in a cut SB3 policy.
        (Ok(_), error) => ContainerError::broken(FORMAT, format!("it may be cut short ({error})")),
    }
}

fn check_crc(mut member: impl BufRead, expected: u32) -> Result<(), ContainerError> {
    let mut crc = flate2::Crc::new();
    while let piece @ [_, ..] = member.fill_buf()? {
        crc.update(piece);
        let count = piece.len();
        member.consume(count);
    }
    if crc.sum() != expected {
        return Err(ContainerError::broken(FORMAT, "a member's checksum does not match"));
    }
    Ok(())
}

/// A member's bytes as stored. Its local header is read late, as a torch file can have 100,000 of them.
struct Stored {
    file: Blob,
    header_start: u64,
    size: u64,
    crc: Option<u32>,
    body: OnceCell<Result<Blob, ContainerError>>,
}

impl Stored {
    fn locate(&self) -> Result<Blob, ContainerError> {
        let member = self.file.tail(self.header_start)?;
        if member.bytes_at(0)? != *b"PK\x03\x04" {
            return Err(ContainerError::broken(FORMAT, "a member is not where the directory says"));
        }
        let name_bytes = u64::from(u16::from_le_bytes(member.bytes_at(26)?));
        let extra_bytes = u64::from(u16::from_le_bytes(member.bytes_at(28)?));
        let body = member.slice(LOCAL_HEADER_BYTES + name_bytes + extra_bytes, self.size)?;
        self.crc.map_or(Ok(()), |crc| check_crc(body.reader(), crc))?;
        Ok(body)
    }
}

impl ReadAt for Stored {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let body = self.body.get_or_init(|| self.locate()).as_ref().map_err(ContainerError::clone)?;
        Ok(body.read_at(offset, buffer)?)
    }
}
