//! Replaces zip and gzip files with what they hold.

use episcope_containers::archive::Archive;
use episcope_containers::blob::InputFile;
use episcope_containers::inflate;
use episcope_containers::sniff::{Kind, sniff};

use crate::error::{Result, not_records, over_limit};
use crate::limits;

/// Each file with its kind, or with the reason why it has none. A member's path starts with its zip's.
pub(crate) fn unpack(files: &[InputFile]) -> Vec<(InputFile, Result<Kind>)> {
    let mut found = Vec::new();
    for file in files {
        let mut unpacker =
            Unpacker { outer_bytes: file.data.len(), inflated_bytes: 0, members: 0, found: Vec::new() };
        match unpacker.add(file.clone(), 0) {
            Ok(()) => found.append(&mut unpacker.found),
            Err(error) => found.push((file.clone(), Err(error))),
        }
    }
    found
}

/// Its limits hold for all levels together, as the ratios of nested archives multiply.
struct Unpacker {
    outer_bytes: u64,
    inflated_bytes: u64,
    members: usize,
    found: Vec<(InputFile, Result<Kind>)>,
}

impl Unpacker {
    /// Fails only on a limit. Any other fault stays with the member that has it.
    fn add(&mut self, file: InputFile, depth: usize) -> Result<()> {
        let members = match kind(&file) {
            Ok(Kind::Zip) => zip_members(&file),
            Ok(Kind::Gzip) => inflate::gunzip(&file.data)
                .map_err(Into::into)
                .map(|data| vec![(file.path.strip_suffix(".gz").unwrap_or(&file.path).to_owned(), Ok(data))]),
            other => {
                self.found.push((file, other));
                return Ok(());
            }
        };
        if depth == limits::ARCHIVE_NESTING {
            return over_limit("the nesting of archives", format!("{} levels", limits::ARCHIVE_NESTING));
        }
        let members = members.unwrap_or_else(|error| vec![(file.path.clone(), Err(error))]);
        self.members += members.len();
        if self.members > limits::ARCHIVE_FILES {
            return over_limit("the number of files in the archive", limits::ARCHIVE_FILES);
        }
        let sizes = members.iter().filter_map(|(_, data)| Some(data.as_ref().ok()?.len()));
        self.inflated_bytes = sizes.fold(self.inflated_bytes, u64::saturating_add);
        inflate::check_ratio(self.outer_bytes, self.inflated_bytes)?;
        for (path, data) in members {
            match data {
                Ok(data) => self.add(InputFile { path, data }, depth + 1)?,
                Err(error) => self.found.push((InputFile { path, data: file.data.clone() }, Err(error))),
            }
        }
        Ok(())
    }
}

fn kind(file: &InputFile) -> Result<Kind> {
    let is_clutter = |part: &str| ["__MACOSX", ".DS_Store", ".git"].contains(&part) || part.starts_with("._");
    if file.path.split('/').any(is_clutter) {
        return not_records("it is a hidden file of the system or of Git");
    }
    Ok(sniff(&file.data)?)
}

fn zip_members(file: &InputFile) -> Result<Vec<(String, Result<episcope_containers::blob::Blob>)>> {
    let archive = Archive::open(&file.data)?;
    let mut names = archive.names();
    if names.is_empty() {
        return not_records("the zip file is empty");
    }
    if archive.contains("config.json") && archive.contains("model.weights.h5") {
        return crate::policies::keras_model();
    }
    names.sort();
    Ok(names
        .iter()
        .map(|name| (format!("{}/{name}", file.path), archive.member(name).map_err(Into::into)))
        .collect())
}
