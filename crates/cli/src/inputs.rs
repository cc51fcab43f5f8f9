//! From the paths on the command line to sources in the workspace.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use episcope_core::problem::ProblemKind;
use episcope_core::protocol::{Reading, Wanted};
use episcope_core::report::about;
use episcope_core::robot::TASK;
use episcope_core::rollout::Mapping;
use episcope_native::{content, file_at};
use episcope_workspace::{File, Opened, Opening, OptionValue, Options, Origins, Shard, Workspace};

use crate::arguments::Arguments;
use crate::walk::{self, Unread};

pub fn path_text(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn file(path: &Path) -> Result<File> {
    file_at(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(episcope_policy::text::decode(&bytes))
}

pub fn origins(given: Vec<String>) -> Origins {
    Origins { given, user: ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok()) }
}

pub struct Inputs {
    pub opened: Opened,
    pub origins: Origins,
    /// All that may be read, and so must not be written.
    pub paths: Vec<PathBuf>,
    /// Of files and folders that could not be opened, and may have held what is wanted.
    pub errors: Vec<String>,
}

pub async fn open(
    workspace: &Workspace,
    paths: &[PathBuf],
    wanted: Wanted,
    mapping: Mapping,
) -> Result<Inputs> {
    open_listed(workspace, paths, walk::list(paths)?, wanted, mapping).await
}

async fn open_listed(
    workspace: &Workspace,
    paths: &[PathBuf],
    (listed, mut unread): (Vec<PathBuf>, Vec<Unread>),
    wanted: Wanted,
    mapping: Mapping,
) -> Result<Inputs> {
    let mut files = Vec::new();
    for path in &listed {
        files.extend(
            file_at(path).map_err(|error| unread.push(Unread::of(path, Some(&error), paths.contains(path)))),
        );
    }
    let given: Vec<_> = paths.iter().map(|path| path_text(path)).collect();
    let opening = Opening { files, reading: Reading { wanted, given: given.clone(), only: None, mapping } };
    let opened = match wanted {
        Wanted::Everything => workspace.open_to_show(opening).await?,
        _ => workspace.open(opening).await?,
    };
    let (errors, read) = match wanted {
        Wanted::Policies => (
            walk::errors(&unread, episcope_importers::is_named_as_policy),
            workspace.policy_paths().into_iter().map(Into::into).collect(),
        ),
        Wanted::Everything => {
            let is_wanted =
                |path: &str| episcope_importers::is_named_as_policy(path) || walk::is_named_as_record(path);
            (walk::errors(&unread, is_wanted), listed)
        }
        _ => (walk::errors(&unread, walk::is_named_as_record), listed),
    };
    Ok(Inputs { opened, origins: origins(given), paths: [paths, &read].concat(), errors })
}

pub struct Policies {
    pub inputs: Inputs,
    /// With the files that flags name, and narrowed to any shard.
    pub options: Options,
    pub shard: Option<Shard>,
    pub warnings: Vec<String>,
}

pub async fn open_policies(workspace: &Workspace, arguments: &Arguments) -> Result<Policies> {
    open_for(workspace, arguments, Wanted::Policies).await
}

pub async fn open_for(workspace: &Workspace, arguments: &Arguments, wanted: Wanted) -> Result<Policies> {
    let (mut options, paths) = (options_with_files(arguments)?, &arguments.paths);
    let (shard, mut listing) = (narrow_to_shard(&mut options)?, walk::list(paths)?);
    // What earlier commands wrote among the runs is no part of them, unless it is named.
    if let Some(out) = arguments.file("out").and_then(|out| out.canonicalize().ok()) {
        let is_output = |path: &Path| {
            path.extension().is_some_and(|end| end == "episcope" || end == "html")
                || path.canonicalize().is_ok_and(|path| path.parent() == Some(&out))
        };
        listing.0.retain(|path| paths.contains(path) || !is_output(path));
    }
    // Beside other paths a workspace lends only its names and styles, so it is opened before them.
    for path in paths.iter().filter(|_| wanted == Wanted::Everything && paths.len() > 1) {
        if path.is_file()
            && let Ok(own) = file_at(path)
            && listing.0.len() > 1
            && workspace.is_workspace(&own).await
        {
            workspace.open_workspace_file(&own, wanted).await?;
            listing.0.retain(|other| other != path);
        }
    }
    let mut inputs = open_listed(workspace, paths, listing, wanted, Mapping::default()).await?;
    if options.get("env").or(options.get("maze")).is_none() {
        options.0.push(("env", OptionValue::List(inputs.opened.environments.clone())));
    }
    // A folder may hold anything, but a file that was named must not be passed over in silence.
    let is_named = |path: &String| inputs.origins.given.contains(path);
    let unread = workspace
        .unread()
        .into_iter()
        .filter(|problem| problem.kind != ProblemKind::Foreign || problem.source.iter().any(is_named));
    let errors: Vec<_> = unread.map(|problem| problem.sentence()).chain(inputs.errors.clone()).collect();
    let flagged: Vec<_> =
        ["vecnormalize", "critic"].into_iter().filter_map(|flag| arguments.file(flag)).collect();
    let unused = inputs
        .opened
        .strays
        .iter()
        .filter(|path| is_named(path) && flagged.iter().all(|used| path_text(used) != **path));
    let warnings = unused
        .map(|path| about(path, "it belongs to none of the policies; pass statistics with --vecnormalize"))
        .collect();
    ensure!(
        workspace.has_selected_policy() || !errors.is_empty() || wanted == Wanted::Everything,
        "no Stable-Baselines3 zip, ONNX policy or checkpoint was found in the paths given"
    );
    inputs.errors = errors;
    inputs.paths.extend(flagged.into_iter().cloned());
    Ok(Policies { inputs, options, shard, warnings })
}

/// Where the page takes a file's content, a flag takes its path.
fn options_with_files(arguments: &Arguments) -> Result<Options> {
    let mut options = arguments.options.clone();
    let id = |name: String| match name.ends_with(".json") {
        true => Ok(episcope_importers::plant_file::read(&content(&file(name.as_ref())?)?)
            .map_err(|why| why.about(&name))?),
        false => anyhow::Ok(name),
    };
    if options.get("env").is_some() {
        options.0.push((
            "env",
            OptionValue::List(options.names("env").into_iter().map(id).collect::<Result<_>>()?),
        ));
    }
    // Any other value names a contract among the files.
    if let Some(path) = options.text(TASK).filter(|path| path.ends_with(".json") && Path::new(path).is_file())
    {
        options = options.with(TASK, text(path.as_ref())?);
    }
    if let Some(path) = options.text("maze") {
        options = options.with("maze", text(path.as_ref())?);
        Options::default()
            .with("maze", options.text("maze").unwrap_or_default())
            .run_settings()
            .context(path)?;
    }
    for (flag, path) in
        ["vecnormalize", "critic"].into_iter().filter_map(|flag| Some((flag, arguments.file(flag)?)))
    {
        let weights = file_at(&path.with_added_extension("data")).ok().filter(|_| flag == "critic");
        options.0.push((flag, OptionValue::Files(weights.into_iter().chain([file(path)?]).collect())));
    }
    Ok(options)
}

fn narrow_to_shard(options: &mut Options) -> Result<Option<Shard>> {
    let episcope_core::request::RunSettings { seed, episodes, .. } = options.run_settings()?;
    let Some(text) = options.text("shard") else { return Ok(None) };
    let numbers =
        text.split_once('/').and_then(|(index, count)| index.parse::<u32>().ok().zip(count.parse().ok()));
    let (index, count) = numbers
        .filter(|(index, count)| index < count)
        .context("--shard takes I/N, with I from 0 to N − 1")?;
    ensure!(count <= episodes, "there are more shards than episodes");
    let start = |index: u32| u64::from(episodes) * u64::from(index) / u64::from(count);
    *options =
        options.clone().with("seed", seed + start(index)).with("episodes", start(index + 1) - start(index));
    Ok(Some(Shard { index, count, seed, episodes }))
}
