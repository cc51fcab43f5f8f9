//! Opens zip and gzip files, and those inside them, as folders.

use crate::archive::Archive;
use crate::blob::{Blob, InputFile};
use crate::sniff::{Kind, sniff};
use crate::{ContainerError, inflate, limits};

/// A file that was given, or one inside it. A member's path starts with its zip's.
#[derive(Clone)]
pub struct Entry {
    pub file: InputFile,
    /// Or the reason why the file cannot be read.
    pub kind: Result<Kind, ContainerError>,
    /// It is an archive, and the next entries are its members.
    pub is_unpacked: bool,
    /// A walk over the unzipped folder would not meet it: it is hidden there, or lies in a gzip file.
    pub is_hidden: bool,
}

impl Entry {
    /// The file itself, even if it is an archive.
    pub fn of(file: InputFile) -> Self {
        Self { kind: sniff(&file.data), file, is_unpacked: false, is_hidden: false }
    }
}

pub fn unpack(files: &[InputFile]) -> Vec<Entry> {
    let mut found = Vec::new();
    for file in files {
        let mut unpacker =
            Unpacker { outer_bytes: file.data.len(), inflated_bytes: 0, members: 0, found: Vec::new() };
        let entry = Entry::of(file.clone());
        match unpacker.add(entry.clone(), 0) {
            Ok(()) => found.append(&mut unpacker.found),
            Err(error) => found.push(Entry { kind: Err(error), ..entry }),
        }
    }
    found
}

/// Whether the system or Git put the file there.
pub fn is_clutter(path: &str) -> bool {
    path.split('/').any(|part| ["__MACOSX", ".DS_Store", ".git"].contains(&part) || part.starts_with("._"))
}

/// Its limits hold for all levels together, as the ratios of nested archives multiply.
struct Unpacker {
    outer_bytes: u64,
    inflated_bytes: u64,
    members: usize,
    found: Vec<Entry>,
}

struct Member {
    path: String,
    data: Result<Blob, ContainerError>,
    is_hidden: bool,
}

impl Unpacker {
    /// Fails only on a limit. Any other fault stays with the member that has it.
    fn add(&mut self, entry: Entry, depth: usize) -> Result<(), ContainerError> {
        let members = match entry.kind {
            Ok(Kind::Zip) => zip_members(&entry.file),
            Ok(Kind::Gzip) => gzip_member(&entry.file),
            // Its directory is at its end, so it has been inflated whole. A zip of runs may hold thousands.
            Ok(Kind::Sb3Zip) => {
                entry.file.data.release();
                Ok(Vec::new())
            }
            _ => Ok(Vec::new()),
        };
        let kind = members.as_ref().map_err(Clone::clone).and(entry.kind.clone());
        let members = members.unwrap_or_default();
        self.found.push(Entry { kind, is_unpacked: !members.is_empty(), ..entry.clone() });
        self.admit(&members, depth)?;
        for Member { path, data, is_hidden } in members {
            let (kind, data) = match data {
                Ok(data) if is_hidden && path.strip_prefix(&entry.file.path).is_some_and(is_clutter) => {
                    (Ok(Kind::Unknown), data)
                }
                Ok(data) => (sniff(&data), data),
                Err(error) => (Err(error), entry.file.data.clone()),
            };
            let is_hidden = is_hidden || entry.is_hidden;
            self.add(
                Entry { file: InputFile { path, data }, kind, is_unpacked: false, is_hidden },
                depth + 1,
            )?;
        }
        Ok(())
    }

    fn admit(&mut self, members: &[Member], depth: usize) -> Result<(), ContainerError> {
        if depth == limits::ARCHIVE_NESTING && !members.is_empty() {
            return Err(ContainerError::over_limit("the nesting of archives", format!("{depth} levels")));
        }
        self.members += members.len();
        if self.members > limits::ARCHIVE_FILES {
            return Err(ContainerError::over_limit(
                "the number of files in the archive",
                limits::ARCHIVE_FILES,
            ));
        }
        let sizes = members.iter().flat_map(|member| &member.data).map(Blob::len);
        self.inflated_bytes = sizes.fold(self.inflated_bytes, u64::saturating_add);
        inflate::check_ratio(self.outer_bytes, self.inflated_bytes)
    }
}

fn gzip_member(file: &InputFile) -> Result<Vec<Member>, ContainerError> {
    let path = file.path.strip_suffix(".gz").unwrap_or(&file.path).into();
    Ok(vec![Member { path, data: Ok(inflate::gunzip(&file.data)?), is_hidden: true }])
}

fn zip_members(file: &InputFile) -> Result<Vec<Member>, ContainerError> {
    let archive = Archive::open(&file.data)?;
    let mut names = archive.names();
    // In the order of a walk over the unzipped folder.
    names.sort_by(|one, other| one.split('/').cmp(other.split('/')));
    names.dedup();
    let is_dotted = |part: &str| part.starts_with('.') && part != "." && part != "..";
    let member = |name: &String| Member {
        path: format!("{}/{name}", file.path),
        data: archive.member(name),
        is_hidden: is_clutter(name) || name.split('/').any(is_dotted),
    };
    Ok(names.iter().map(member).collect())
}
