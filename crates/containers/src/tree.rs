//! Files by path: those within archives, and those that a host can see beyond the ones it was given.

use std::path::Path;

use crate::ContainerError;
use crate::archive::Archive;
use crate::blob::{Blob, InputFile};

/// What lies around the given files. A folder's path is empty, for the current one, or ends in `/`.
pub trait Surroundings {
    /// The names in a folder, in order, without hidden ones.
    fn list(&self, folder: &str) -> Vec<String>;
    /// Whether there is anything at a path, even if it cannot be opened.
    fn has(&self, path: &str) -> bool;
    fn open(&self, path: &str) -> Option<Blob>;
    /// The name of a folder whose path, such as `./`, may not show it.
    fn folder_name(&self, folder: &str) -> Option<String>;
}

/// A page sees only what was dropped on it.
pub struct Nothing;

impl Surroundings for Nothing {
    fn list(&self, _: &str) -> Vec<String> {
        Vec::new()
    }

    fn has(&self, _: &str) -> bool {
        false
    }

    fn open(&self, _: &str) -> Option<Blob> {
        None
    }

    fn folder_name(&self, _: &str) -> Option<String> {
        None
    }
}

pub struct Disk;

impl Surroundings for Disk {
    fn list(&self, folder: &str) -> Vec<String> {
        let entries = std::fs::read_dir(format!("{folder}.")).into_iter().flatten().flatten();
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    fn has(&self, path: &str) -> bool {
        Path::new(path).symlink_metadata().is_ok()
    }

    fn open(&self, path: &str) -> Option<Blob> {
        // Opening a pipe would wait for ever.
        Blob::from_path(Some(Path::new(path)).filter(|path| path.is_file())?).ok()
    }

    fn folder_name(&self, folder: &str) -> Option<String> {
        Some(std::path::absolute(format!("{folder}.")).ok()?.file_name()?.to_str()?.into())
    }
}

/// The content at `path`, which is that of one of `files` or goes on into one that is a zip.
pub fn open(path: &str, files: &[InputFile]) -> Result<Option<Blob>, ContainerError> {
    if let Some(file) = files.iter().find(|file| file.path == path) {
        return Ok(Some(file.data.clone()));
    }
    let holder =
        files.iter().find_map(|file| Some((file, path.strip_prefix(&file.path)?.strip_prefix('/')?)));
    let Some((holder, within)) = holder else { return Ok(None) };
    let archive = Archive::open(&holder.data)?;
    let outer = within.rmatch_indices('/').map(|(end, _)| &within[..end]);
    match std::iter::once(within).chain(outer).find(|name| archive.contains(name)) {
        Some(name) => open(within, &[InputFile { path: name.into(), data: archive.member(name)? }]),
        None => Ok(None),
    }
}
