//! Sorts a heap of files into policies, each with the files that belong to it.

mod critics;
mod damaged;
mod statistics;

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::{Kind, sniff};
use episcope_containers::tree::Surroundings;
use episcope_core::policy::{PolicyFiles, PolicyFormat};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, Stray};
use episcope_core::text::{file_name, folder, stem};
use episcope_saved::envelope::POLICY;

pub use self::damaged::{EMPTY, format_by_name};
pub use self::statistics::is_named_after;
use crate::checkpoint::{self, Family};
use crate::plant_file;
use episcope_policy::normalizer::Normalizer;

enum Role {
    Policy(PolicyFormat),
    Checkpoint(Family),
    Statistics,
    /// May hold an ONNX model's weights.
    Weights,
    /// An ONNX critic.
    Critic,
    /// With its id, or what is wrong with it.
    Plant(Result<String, Problem>),
    /// Read only as part of a policy.
    Companion,
    /// With the reason why it is no policy.
    Other(String),
}

pub fn discover(files: &[InputFile], _given: &[String], _beyond: &dyn Surroundings) -> Discovery {
    let roles: Vec<_> = files.iter().map(|file| (file.path.as_str(), role(file, files))).collect();
    let paths_of = |wanted: fn(&Role) -> bool| -> Vec<&str> {
        roles.iter().filter(|(_, role)| wanted(role)).map(|(path, _)| *path).collect()
    };
    let models = paths_of(|role| matches!(role, Role::Policy(_) | Role::Checkpoint(_)));
    let statistics = paths_of(|role| matches!(role, Role::Statistics));
    let weights = paths_of(|role| matches!(role, Role::Weights));
    let companions = paths_of(|role| matches!(role, Role::Companion));

    let critics = paths_of(|role| matches!(role, Role::Critic));
    let all = paths_of(|_| true);

    let mut discovery = Discovery::default();
    for (model, role) in &roles {
        let (format, own_parts) = match *role {
            Role::Policy(format) => (format, Vec::new()),
            Role::Checkpoint(family) => (PolicyFormat::Checkpoint, family.companions(model, &all)),
            _ => continue,
        };
        let mut parts = match format {
            PolicyFormat::Sb3Zip | PolicyFormat::Packed | PolicyFormat::Checkpoint => own_parts,
            PolicyFormat::Sb3Unpacked => vec![sibling(model, "data")],
            PolicyFormat::Onnx => {
                weights.iter().filter(|path| folder(path) == folder(model)).map(|&path| path.into()).collect()
            }
        };
        if let Some(critic) = critics::of(model, &critics, &models).filter(|_| format != PolicyFormat::Packed)
        {
            let own_weights =
                weights.iter().filter(|path| format != PolicyFormat::Onnx && path.starts_with(critic));
            parts.extend(own_weights.chain([&critic]).map(|&path| path.into()));
        }
        let configs =
            companions.iter().filter(|path| path.ends_with(".yml") && distance(model, path).is_some());
        discovery.policies.push(PolicyFiles {
            format,
            model: (*model).into(),
            parts,
            statistics: statistics::of(model, format, &statistics, &models, files),
            configs: configs.map(|&path| path.into()).collect(),
        });
    }
    // A trainer may leave a copy of a policy, which then counts among the original's files.
    let parts: Vec<_> = discovery.policies.iter().flat_map(|policy| policy.parts.clone()).collect();
    discovery.policies.retain(|policy| !parts.contains(&policy.model));
    for (path, role) in roles {
        match role {
            _ if discovery.policies.iter().any(|policy| policy.paths().any(|used| used == path)) => {}
            Role::Plant(id) => discovery.plants.push((path.into(), id)),
            Role::Statistics => discovery.strays.push((path.into(), Stray::Statistics)),
            Role::Weights => discovery.strays.push((path.into(), Stray::Weights)),
            Role::Critic => discovery.strays.push((path.into(), Stray::Critic)),
            Role::Other(reason) => {
                discovery.others.push((path.into(), Problem::new(ProblemKind::Foreign, reason)))
            }
            _ => discovery.others.push((
                path.into(),
                Problem::new(
                    ProblemKind::Foreign,
                    "this describes a policy, but the policy's own file is missing",
                ),
            )),
        }
    }
    discovery
}

/// Whether a file that cannot be read may have been a policy or part of one, judging by its name alone.
pub fn is_named_as_policy(path: &str) -> bool {
    format_by_name(path).is_some() || may_accompany(path)
}

/// Whether a file near a policy may belong to it, judging by its name alone.
pub fn may_accompany(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    ["config.yml", "args.yml", "data", "meta.json", "qf1.pt", "variant.json"].contains(&name.as_str())
        || [".data", ".onnx_data"].iter().any(|end| name.ends_with(end))
        || is_named_as_statistics(&name)
        || is_named_as_a_moment(&name)
}

/// As `obs_mean.npy`, which cannot be used alone, but shows that observations were normalised.
fn is_named_as_a_moment(name: &str) -> bool {
    let words: Vec<_> = name.split(['_', '-', '.']).collect();
    let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
    name.ends_with(".npy")
        && has(&["obs", "observation", "state", "rms", "norm", "normalizer"])
        && has(&["mean", "var", "std"])
}

fn is_named_as_statistics(name: &str) -> bool {
    ["norm", "stat", "rms"].iter().any(|part| name.replace("state_dict", "").contains(part))
        && [".pkl", ".json", ".npz", ".pt", ".pth"].iter().any(|end| name.ends_with(end))
}

fn sibling(path: &str, name: &str) -> String {
    format!("{}{name}", &path[..path.len() - file_name(path).len()])
}

fn role(file: &InputFile, all: &[InputFile]) -> Role {
    let name = file_name(&file.path).to_lowercase();
    let kind = sniff(&file.data);
    // It becomes a source all the same, so that its run is not left out in silence.
    if let Some(format) = format_by_name(&name).filter(|_| damaged::is_damaged(&file.data, &kind)) {
        return Role::Policy(format);
    }
    // Even a broken one belongs to its policy, which must not run as if it were not there.
    if ["config.yml", "args.yml"].contains(&name.as_str()) {
        return Role::Companion;
    }
    if name.ends_with(".pkl") && name.replace('_', "").contains("vecnormalize") {
        return Role::Statistics;
    }
    let kind = match kind {
        Ok(kind) => kind,
        Err(error) => return Role::Other(error.to_string()),
    };
    let holds_statistics =
        || is_named_as_statistics(&name) && file.data.len() < 1 << 20 && Normalizer::read(&file.data).is_ok();
    let has_sibling = |name: &str| all.iter().any(|other| other.path == sibling(&file.path, name));
    match kind {
        Kind::GitLfsPointer => Role::Other("this is a Git LFS pointer, not the file itself; fetch it with `git lfs pull`".into()),
        Kind::Empty => Role::Other("the file is empty".into()),
        _ if name.ends_with(".data") || name.ends_with(".onnx_data") => Role::Weights,
        _ if file.data.head(POLICY.len()).is_ok_and(|head| head == POLICY) => Role::Policy(PolicyFormat::Packed),
        Kind::Sb3Zip => Role::Policy(PolicyFormat::Sb3Zip),
        Kind::Onnx if critics::is_critic(file) => Role::Critic,
        Kind::Onnx => Role::Policy(PolicyFormat::Onnx),
        Kind::VecNormalize => Role::Statistics,
        Kind::TorchSave if name == "policy.pth" && has_sibling("data") => Role::Policy(PolicyFormat::Sb3Unpacked),
        Kind::Pickle if checkpoint::may_be_pickled(&file.data) => match checkpoint::load(&file.data).map(|root| Family::of(&root)) {
            Ok(Some(Family::Rllib)) => Role::Checkpoint(Family::Rllib),
            Err(_) if name.starts_with("checkpoint") => Role::Policy(PolicyFormat::Checkpoint),
            _ => Role::Other("it holds no network of a known layout; export the policy to ONNX".into()),
        },
        Kind::Text if name.ends_with(".json") && plant_file::recognises(&file.data, &name) => Role::Plant(plant_file::read(&file.data)),
        Kind::Flax => match checkpoint::load(&file.data).map(|root| Family::of(&root)) {
            Ok(Some(family)) => Role::Checkpoint(family),
            Ok(None) if name.starts_with("critic") || name.starts_with("value") => Role::Companion,
            Ok(None) => Role::Other("this Flax file holds no actor of a known layout; export the policy to ONNX".into()),
            Err(_) => Role::Policy(PolicyFormat::Checkpoint),
        },
        Kind::Pickle if holds_statistics() => Role::Statistics,
        // A training log may have a mean and a deviation too, and be named `stats`.
        Kind::Npz if ["norm", "rms", "obs", "state"].iter().any(|part| name.contains(part)) && holds_statistics() => Role::Statistics,
        Kind::Npy if is_named_as_a_moment(&name) => Role::Statistics,
        Kind::TorchSave | Kind::Safetensors => match checkpoint::load(&file.data) {
            Ok(root) if checkpoint::is_critic(&root) => Role::Companion,
            Ok(root) if Family::of(&root).is_none() && holds_statistics() => Role::Statistics,
            Ok(root) => Family::of(&root).map_or_else(|| Role::Other("it holds no network of a known layout; export the policy to ONNX".into()), Role::Checkpoint),
            // A broken checkpoint becomes a source all the same, so that its error has a place.
            Err(_) if is_named_as_checkpoint(&name) => Role::Policy(PolicyFormat::Checkpoint),
            Err(error) if damaged::is_cut_short(&error) && format_by_name(&name).is_some() => Role::Policy(PolicyFormat::Checkpoint),
            Err(error) => Role::Other(error.to_string()),
        },
        Kind::Zip | Kind::Unknown if is_named_as_checkpoint(&name) => Role::Policy(PolicyFormat::Checkpoint),
        Kind::Zip | Kind::Hdf5 if name.ends_with(".keras") || name.ends_with(".weights.h5") => Role::Other("this is a Keras model, which cannot be run; export it to ONNX".into()),
        Kind::Zip => Role::Other("this zip has no 'data' and 'policy.pth', so it is no Stable-Baselines3 model; if it holds one, unpack it".into()),
        Kind::Text if name == "data" => Role::Companion,
        Kind::Text if name.ends_with(".json") && is_meant_as_statistics(file, &name) => Role::Statistics,
        Kind::Unknown if name.ends_with(".onnx") => Role::Policy(PolicyFormat::Onnx),
        Kind::Unknown if name.ends_with(".bin") => Role::Weights,
        _ => Role::Other("this is not a Stable-Baselines3 zip, an ONNX model or a checkpoint".into()),
    }
}

fn is_named_as_checkpoint(name: &str) -> bool {
    let has_extension = [".tar", ".pt", ".pth", ".safetensors"].iter().any(|end| name.ends_with(end));
    name.ends_with(".cleanrl_model")
        || (has_extension
            && ["model", "agent", "actor", "checkpoint"].iter().any(|start| name.starts_with(start)))
}

/// Broken statistics must give an error rather than be passed over, so a telling name is enough.
fn is_meant_as_statistics(file: &InputFile, name: &str) -> bool {
    ["normaliz", "normalis", "norm.", "obs_rms"].iter().any(|part| name.contains(part))
        || Normalizer::read(&file.data).is_ok()
}

/// 0 for a file in the model's folder, 1 for one in a subfolder, where RL Zoo keeps them.
fn distance(model: &str, path: &str) -> Option<u8> {
    let home = if file_name(model) == "policy.pth" { folder(folder(model)) } else { folder(model) };
    let subfolder = file_name(folder(path));
    let is_zoo_layout =
        (subfolder.contains("-v") || subfolder == stem(model)) && folder(folder(path)) == home;
    match () {
        () if folder(path) == folder(model) || folder(path) == home => Some(0),
        () if is_zoo_layout => Some(1),
        () => None,
    }
}
