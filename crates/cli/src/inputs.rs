//! From paths on the command line to files and policies.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::tree::Disk;
use episcope_core::policy::{Pairing, PolicyFiles, PolicyFormat, PolicyOptions};
use episcope_core::problem::Problem;
use episcope_core::report::about;
use episcope_core::text::{file_name, stem};
use episcope_engine::Loaded;
use episcope_importers::checkpoint::Family;
use episcope_importers::discover::{discover, is_named_after, may_accompany};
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

fn files_under(folder: &Path, depth: usize) -> impl Iterator<Item = String> + use<> {
    walk::under(folder, depth).flatten().map(|path| path_text(&path))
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
    let discovery = discover(&files, &[], &Disk);
    let mut found = Found { policies: discovery.policies, saved, ..Found::default() };
    for (path, read) in discovery.plants {
        found.plants.push(plant_id(&path, read)?);
    }
    found.policies.iter_mut().for_each(add_run_files);
    for policy in found.policies.iter_mut().filter(|policy| is_named(&policy.model)) {
        add_neighbours(policy);
    }
    found.policies.iter_mut().for_each(add_unreadable_configs);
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
    let is_reported = |path: &str, reason: &str| is_named(path) || reason.contains("Git LFS");
    found.errors.extend(
        discovery
            .others
            .iter()
            .filter(|(path, reason)| is_reported(path, &reason.cause))
            .map(|(path, reason)| about(path, reason)),
    );
    found.errors.extend(walk::errors(&unread, walk::is_named_as_policy));
    // Even if a later checkpoint is the one that runs.
    let is_policy = |file: &&InputFile| found.policies.iter().any(|policy| policy.model == file.path);
    let empty = files.iter().filter(|file| file.data.is_empty()).filter(is_policy);
    found.errors.extend(empty.map(|file| about(&file.path, episcope_importers::discover::EMPTY)));
    let unused = discovery.strays.iter().map(|(path, _)| path).filter(|path| {
        is_named(path) && !found.policies.iter().any(|policy| policy.paths().any(|used| used == *path))
    });
    found.warnings = unused
        .map(|path| about(path, "it belongs to none of the policies; pass statistics with --vecnormalize"))
        .collect();
    Ok(found)
}

/// A configuration that is there but cannot be opened then fails its policy.
fn add_unreadable_configs(policy: &mut PolicyFiles) {
    let prefix = &policy.model[..policy.model.len() - file_name(&policy.model).len()];
    let folders = [prefix.to_owned(), format!("{prefix}{}/", stem(&policy.model))];
    let paths =
        folders.iter().flat_map(|folder| ["config.yml", "args.yml"].map(|name| format!("{folder}{name}")));
    policy
        .configs
        .extend(paths.filter(|path| Path::new(path).symlink_metadata().is_ok() && open(path).is_err()));
}

/// A controller's description may lie outside the paths that were named.
fn add_run_files(policy: &mut PolicyFiles) {
    let is_controller = || {
        let root = episcope_importers::checkpoint::load(&open(&policy.model).ok()?.data).ok()?;
        Family::of(&root).filter(|family| *family == Family::Rllib)
    };
    let Some(folder) =
        Path::new(&policy.model).parent().filter(|_| policy.format == PolicyFormat::Checkpoint)
    else {
        return;
    };
    let is_in_run = std::path::absolute(folder.join(".")).is_ok_and(|whole| {
        whole.file_name().is_some_and(|name| name.to_string_lossy().starts_with("checkpoint"))
    });
    for name in ["params.json", "plant.json"]
        .into_iter()
        .filter(|name| policy.parts.iter().all(|part| file_name(part) != *name))
        .collect::<Vec<_>>()
    {
        let places = [Some(folder.join(name)), is_in_run.then(|| folder.join("..").join(name))];
        let found =
            places.into_iter().flatten().find(|path| path.is_file()).filter(|_| is_controller().is_some());
        policy.parts.extend(found.map(|path| path_text(&path)));
    }
}

fn is_vec_normalize(path: &str) -> bool {
    open(path).is_ok_and(|file| matches!(sniff(&file.data), Ok(Kind::VecNormalize)))
}

/// Completes a policy that was named alone with what it would get if its whole folder had been named.
fn add_neighbours(policy: &mut PolicyFiles) {
    let prefix = &policy.model[..policy.model.len() - file_name(&policy.model).len()];
    let folder = Path::new(if prefix.is_empty() { "." } else { prefix });
    let is_relevant = |relative: &str| match relative.split_once('/') {
        Some((subfolder, _)) => {
            may_accompany(relative) && (subfolder.contains("-v") || subfolder == stem(&policy.model))
        }
        None => {
            may_accompany(relative)
                || (relative.ends_with(".pkl") && is_vec_normalize(&format!("{prefix}{relative}")))
                || relative.ends_with(".zip")
                || relative.ends_with(".onnx")
                || relative == file_name(&policy.model)
        }
    };
    let relatives = files_under(folder, 2)
        .filter_map(|path| Some(path_text(Path::new(&path).strip_prefix(folder).ok()?)));
    // A log directory describes its iterations from two folders above them.
    let variant = format!("{}/variant.json", folder.join("../..").display());
    let is_iteration = file_name(&policy.model) == "policy.pt"
        && policy.parts.iter().all(|part| !part.ends_with("variant.json"));
    policy.parts.extend((is_iteration && Path::new(&variant).is_file()).then_some(variant));
    let relatives: Vec<_> = relatives.collect();
    let is_anothers = |path: &str| {
        let mut others =
            relatives.iter().filter(|other| !may_accompany(other) && *other != file_name(&policy.model));
        !is_named_after(path, file_name(&policy.model))
            && others.any(|other| is_named_after(path, other) && !path.contains('/'))
    };
    let near: Vec<_> = relatives
        .iter()
        .filter(|path| is_relevant(path) && !(may_accompany(path) && is_anothers(path)))
        .filter_map(|path| open(&format!("{prefix}{path}")).ok())
        .collect();
    let Some(whole) =
        discover(&near, &[], &Disk).policies.into_iter().find(|other| other.model == policy.model)
    else {
        return;
    };
    // Statistics that merely lie in the same folder are used only if the policy proves them its own.
    let is_its_own = |path: &str| is_named_after(path, &policy.model);
    let found = whole
        .statistics
        .map(|(path, pairing)| if is_its_own(&path) { (path, pairing) } else { (path, Pairing::Unlikely) });
    policy.statistics = policy.statistics.take().or(found);
    let known = policy.parts.clone();
    // A critic that was named wins over one that lies nearby.
    policy.parts.splice(..0, whole.parts.into_iter().filter(|part| !known.contains(part)));
    policy.configs = whole.configs;
}

pub fn load(files: &PolicyFiles, options: &PolicyOptions) -> Result<Loaded> {
    let inputs: Vec<_> = files.paths().map(|path| open(path)).collect::<Result<_>>()?;
    Ok(Loaded::read(files, &inputs, &options.answers)?)
}
