//! From paths on the command line to files and policies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::tree::Disk;
use episcope_core::policy::{Pairing, PolicyFiles, PolicyOptions};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::report::about;
use episcope_engine::Loaded;
use episcope_importers::discover;
use episcope_saved::{Content, Pairs};

use crate::arguments::Corrections;
use crate::walk::{self, Unread};
use crate::workspace;

#[derive(Clone, Default)]
pub struct Found {
    pub policies: Vec<PolicyFiles>,
    /// The corrections of policies from a workspace, by path.
    pub saved: BTreeMap<String, Pairs>,
    /// The ids of the plants among the files.
    plants: Vec<String>,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
}

impl Found {
    pub fn options(&self, files: &PolicyFiles) -> PolicyOptions {
        self.saved.get(&files.model).map(episcope_saved::to_options).unwrap_or_default()
    }

    /// The plants among the files are the environments, unless others were named.
    pub fn offer_plants(&self, named: &mut Vec<String>) {
        if named.is_empty() {
            named.clone_from(&self.plants);
        }
    }
}

/// The id of an environment that is named by an id, or by a plant's file.
pub fn environment(name: &str) -> Result<String> {
    match name.ends_with(".json") {
        true => plant_id(name, episcope_importers::plant_file::read(&open(name)?.data)),
        false => episcope_envs::requested(name).map_err(anyhow::Error::msg),
    }
}

/// Whether the user named the file itself, rather than a folder that holds it.
pub fn is_named(paths: &[PathBuf], path: &str) -> bool {
    paths.iter().any(|named| path_text(named) == path)
}

fn plant_id(path: &str, read: Result<String, Problem>) -> Result<String> {
    read.and_then(|id| Ok(episcope_envs::find(&id)?.id.clone()))
        .map_err(|why| anyhow::Error::msg(about(path, &why)))
}

pub fn path_text(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// A path may go on into a workspace file.
pub fn open(path: &str) -> Result<InputFile> {
    if let Some(outer) = Path::new(path).ancestors().skip(1).find(|outer| outer.is_file()) {
        let members = workspace::members(&open(&path_text(outer))?)?;
        return members
            .into_iter()
            .map(|(_, file)| file)
            .find(|file| file.path == path)
            .with_context(|| format!("cannot read {path}"));
    }
    let data = Blob::from_path(Path::new(path)).with_context(|| {
        match path.contains(char::REPLACEMENT_CHARACTER) {
            true => format!("cannot read {path}, whose name is not UTF-8; rename it"),
            false => format!("cannot read {path}"),
        }
    })?;
    Ok(InputFile { path: path.into(), data })
}

pub struct Read {
    pub files: Vec<InputFile>,
    /// Of the sources from a workspace, by path.
    pub corrections: BTreeMap<String, Pairs>,
    pub unread: Vec<Unread>,
}

/// The files under the paths. A workspace that is named gives its sources of one kind, with their corrections.
pub fn read_all(paths: &[PathBuf], is_wanted: fn(&Content) -> bool) -> Result<Read> {
    let ((listed, mut unread), mut files, mut corrections) =
        (walk::list(paths)?, Vec::new(), BTreeMap::new());
    for path in listed {
        let fail = |error| unread.push(Unread::of(&path, Some(&error), paths.contains(&path)));
        let Ok(data) = Blob::from_path(&path).map_err(fail) else { continue };
        let file = InputFile { path: path_text(&path), data };
        if !workspace::is_workspace(&file.data) {
            files.push(file);
        } else if is_named(paths, &file.path) {
            for (source, member) in
                workspace::members(&file)?.into_iter().filter(|(source, _)| is_wanted(&source.content))
            {
                corrections.insert(member.path.clone(), source.corrections_to_repeat());
                files.push(member);
            }
        }
    }
    Ok(Read { files, corrections, unread })
}

pub fn find_policies(paths: &[PathBuf], corrections: &Corrections) -> Result<Found> {
    let Read { files, corrections: saved, unread } =
        read_all(paths, |content| matches!(content, Content::Policy { .. }))?;

    let is_named = |path: &str| is_named(paths, path);
    let discovery = discover(&files, &paths.iter().map(|path| path_text(path)).collect::<Vec<_>>(), &Disk);
    let mut found = Found { policies: discovery.policies, saved, ..Found::default() };
    for (path, read) in discovery.plants {
        found.plants.push(plant_id(&path, read)?);
    }
    if let Some(path) = corrections.critic.as_deref().map(path_text) {
        open(&path)?;
        anyhow::ensure!(
            path.to_lowercase().ends_with(".onnx"),
            "--critic takes a file whose name ends in .onnx"
        );
        let weights = Some(format!("{path}.data")).filter(|weights| Path::new(weights).is_file());
        found
            .policies
            .iter_mut()
            .for_each(|policy| policy.parts.extend(weights.iter().chain([&path]).cloned()));
    }
    if let Some(path) = corrections.vecnormalize.as_deref().map(path_text) {
        open(&path)?;
        found
            .policies
            .iter_mut()
            .for_each(|policy| policy.statistics = Some((path.clone(), Pairing::Certain)));
    }
    // A folder may hold anything, but a file that was named must not be passed over in silence.
    let is_reported = |path: &str, reason: &Problem| is_named(path) || reason.kind != ProblemKind::Foreign;
    found.errors.extend(
        discovery
            .others
            .iter()
            .filter(|(path, reason)| is_reported(path, reason))
            .map(|(path, reason)| about(path, reason)),
    );
    found.errors.extend(walk::errors(&unread, episcope_importers::is_named_as_policy));
    let unused = discovery.strays.iter().map(|(path, _)| path).filter(|path| {
        is_named(path) && !found.policies.iter().any(|policy| policy.paths().any(|used| used == *path))
    });
    found.warnings = unused
        .map(|path| about(path, "it belongs to none of the policies; pass statistics with --vecnormalize"))
        .collect();
    Ok(found)
}

fn archive_of(path: &str) -> Option<InputFile> {
    open(&path_text(Path::new(path).ancestors().skip(1).find(|outer| outer.is_file())?)).ok()
}

pub fn load(files: &PolicyFiles, options: &PolicyOptions) -> Result<Loaded> {
    let inputs: Vec<_> =
        files.paths().filter_map(|path| open(path).ok().or_else(|| archive_of(path))).collect();
    Ok(Loaded::read(files, &inputs, &options.answers)?)
}
