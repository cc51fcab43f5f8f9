//! Handles on files, which any thread can open.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use episcope_containers::blob::{Blob, InputFile, ReadAt};
use episcope_core::problem::Problem;
use episcope_workspace::{File, Result};

const MOST_PIPED_BYTES: u64 = 1 << 30;

#[derive(Clone)]
enum Origin {
    Disk(PathBuf),
    Memory(Memory),
}

/// An origin, and where in it the file starts.
type Handle = (Origin, u64);

#[derive(Clone)]
struct Memory(Arc<[u8]>);

impl ReadAt for Memory {
    fn size(&self) -> u64 {
        self.0.len() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
        Ok(())
    }
}

fn stamp(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

/// Fails unless the file can be opened. A pipe can be read only once, so its content is kept.
pub fn file_at(path: &Path) -> io::Result<File> {
    let (file, name) =
        (std::fs::File::open(path)?, path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
    let metadata = file.metadata()?;
    if !metadata.is_file() && !metadata.is_dir() {
        let mut bytes = Vec::new();
        if file.take(MOST_PIPED_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_PIPED_BYTES {
            return Err(io::Error::other("a pipe may carry at most 1 GiB; save it to a file"));
        }
        return Ok(in_memory(&name, &bytes));
    }
    let handle: Handle = (Origin::Disk(path.into()), 0);
    Ok(File {
        path: name,
        len: metadata.len(),
        stamp: stamp(metadata.modified().ok()),
        handle: Arc::new(handle),
    })
}

pub fn in_memory(path: &str, bytes: &[u8]) -> File {
    let handle: Handle = (Origin::Memory(Memory(bytes.into())), 0);
    File { path: path.into(), len: bytes.len() as u64, stamp: stamp(bytes), handle: Arc::new(handle) }
}

fn handle(file: &File) -> &Handle {
    file.handle.downcast_ref().expect("a host is given only the files that it made")
}

pub(crate) fn part(file: &File, start: u64, len: u64) -> File {
    let ((origin, offset), start) = (handle(file), start.min(file.len));
    let handle: Arc<Handle> = Arc::new((origin.clone(), offset + start));
    File {
        path: file.path.clone(),
        len: len.min(file.len - start),
        stamp: stamp((file.stamp, start)),
        handle,
    }
}

pub fn content(file: &File) -> Result<Blob> {
    let (origin, start) = handle(file);
    let whole = match origin {
        Origin::Disk(path) => Blob::from_path(path).map_err(Problem::invalid)?,
        Origin::Memory(bytes) => Blob::uncached(bytes.clone()),
    };
    whole.slice(*start, file.len).map_err(Problem::invalid)
}

/// One that has vanished is left out, and whatever needs it then says so.
pub(crate) fn inputs(files: &[File]) -> Vec<InputFile> {
    files
        .iter()
        .filter_map(|file| Some(InputFile { path: file.path.clone(), data: content(file).ok()? }))
        .collect()
}
