//! The files under a folder, and what could not be read there.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use episcope_core::report::about;
use episcope_core::text::file_name;
use walkdir::WalkDir;

use crate::inputs::path_text;

const RECORD_EXTENSIONS: [&str; 19] = [
    "csv", "tsv", "json", "jsonl", "npz", "npy", "pkl", "pickle", "h5", "hdf5", "pt", "pth", "zip", "gz",
    "arrow", "parquet", "wandb", "db", "db-wal",
];

pub struct Unread {
    path: String,
    cause: String,
    /// Then anything may be missing, whatever its name.
    is_essential: bool,
}

impl Unread {
    pub fn of(path: &Path, error: Option<&io::Error>, is_named: bool) -> Self {
        let text = path_text(path);
        let (cause, is_folder) = match error {
            Some(error) if path.is_symlink() && error.kind() == io::ErrorKind::NotFound => {
                ("it is a link to something that is not there".into(), is_named_as_folder(&text))
            }
            Some(error) => {
                // A loop of links hides nothing, but a link into a closed folder may.
                let is_loop = path.is_symlink() && error.kind() != io::ErrorKind::PermissionDenied;
                let is_folder =
                    path.metadata().map_or(!is_loop && is_named_as_folder(&text), |own| own.is_dir());
                (format!("it cannot be read ({error})"), is_folder)
            }
            None => ("it is a link to a folder above it".into(), false),
        };
        let is_essential = is_named || is_folder;
        Self { path: text, cause, is_essential }
    }
}

/// `lr0.01` may be a folder, but not `debug.log`. Trainers point `latest` at a run that is there by its own name.
fn is_named_as_folder(path: &str) -> bool {
    let name = file_name(path);
    let is_extension =
        |end: &str| end.starts_with(char::is_alphabetic) && end.chars().all(char::is_alphanumeric);
    !name.starts_with("latest") && !name.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}

/// An error for each that may have held what the command reads. Any other is a bystander.
pub fn errors(unread: &[Unread], is_wanted: fn(&str) -> bool) -> Vec<String> {
    let missed = unread.iter().filter(|unread| unread.is_essential || is_wanted(&unread.path));
    missed.map(|unread| about(&unread.path, &unread.cause)).collect()
}

pub fn is_named_as_record(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    name.contains("tfevents")
        || name.rsplit_once('.').is_some_and(|(_, end)| RECORD_EXTENSIONS.contains(&end))
}

/// Hidden files are left out.
pub fn under(folder: &Path, depth: usize) -> impl Iterator<Item = Result<PathBuf, Unread>> + use<> {
    let entries = WalkDir::new(folder).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden = |path: &Path| episcope_core::text::is_hidden(file_name(&path_text(path)));
    let (visible, folder) = (
        entries.filter_entry(move |entry| entry.depth() == 0 || !is_hidden(entry.path())),
        folder.to_owned(),
    );
    visible.filter_map(move |entry| match entry {
        Ok(entry) => {
            // Only a pipe that was named is read: one that merely lies in a folder may never end.
            let is_pipe = entry.depth() == 0 && !entry.file_type().is_dir();
            (entry.file_type().is_file() || is_pipe).then(|| Ok(entry.into_path()))
        }
        Err(error) => {
            let path = error.path().unwrap_or(&folder);
            (path == folder || !is_hidden(path))
                .then(|| Err(Unread::of(path, error.io_error(), path == folder)))
        }
    })
}

/// Every file under the paths, in order, each once.
pub fn list(paths: &[PathBuf]) -> Result<(Vec<PathBuf>, Vec<Unread>)> {
    let (mut files, mut unread, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for path in paths {
        path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
        for entry in under(path, usize::MAX) {
            match entry {
                Ok(file) => files.extend(seen.insert(file.clone()).then_some(file)),
                Err(failure) => unread.push(failure),
            }
        }
    }
    Ok((files, unread))
}
