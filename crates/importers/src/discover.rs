//! Sorts a heap of files into policies, each with the files that belong to it.

mod damaged;
mod nearby;
mod neighbours;
mod onnx;
pub(crate) mod robots;
mod statistics;
mod tree;

use std::collections::HashSet;

use episcope_containers::blob::InputFile;
use episcope_containers::tree::Surroundings;
use episcope_containers::unpack::{Entry, unpack};
use episcope_core::policy::{PolicyFiles, PolicyFormat};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, Stray};
use episcope_core::text::{file_name, folder, stem};
use episcope_saved::envelope::POLICY;

pub use self::damaged::EMPTY;
pub(crate) use self::damaged::{Damaged, format_by_name, is_named_as_checkpoint};
use self::nearby::Nearby;
use self::neighbours::{Neighbours, unreadable_configs};
pub(crate) use self::onnx::OnnxFiles;
pub(crate) use self::statistics::StatisticsFiles;
pub use self::statistics::{Pairer, is_named_after};
pub(crate) use self::tree::Tree;
use crate::importer::{Candidate, Claim, Importer, claim};
use crate::zoo_config;

/// The policies among `files` and in the zips among them. `given` are the paths that the user named.
/// A policy may name files in `beyond`, even one that is there but cannot be opened.
pub fn discover(files: &[InputFile], given: &[String], beyond: &dyn Surroundings) -> Discovery {
    discover_entries(&unpack(files), given, beyond)
}

/// For files whose archives are open already.
pub fn discover_entries(entries: &[Entry], given: &[String], beyond: &dyn Surroundings) -> Discovery {
    let visible = entries.iter().filter(|entry| !entry.is_hidden);
    let tree = Tree { given: visible.clone().map(|entry| entry.file.path.as_str()).collect(), beyond };
    let mut files: Vec<_> = visible.map(|entry| Claimed::of(entry, &tree)).collect();
    // An archive that gave anything is a mere folder, whatever its name.
    let found = files.iter().filter(|file| !matches!(file.claim, Claim::Declined(_) | Claim::Companion));
    let folders = found.flat_map(|file| file.path().match_indices('/').map(|(end, _)| &file.path()[..end]));
    let folders: HashSet<_> = folders.map(str::to_owned).collect();
    files.retain(|file| !folders.contains(file.path()));
    let robots = robots::Robots::among(&mut files);

    let given: HashSet<_> = given.iter().collect();
    let (nearby, mut neighbours, mut discovery) =
        (Nearby::of(&files), Neighbours::default(), Discovery::default());
    for model in &files {
        let Some(format) = model.claim.format() else { continue };
        let mut policy = Roles::of(nearby.around(model)).policy(model, format);
        if given.contains(&policy.model) {
            neighbours.complete(&mut policy, model, &tree);
        }
        policy.configs.extend(unreadable_configs(&policy.model, &tree));
        discovery.policies.push(policy);
    }
    // A trainer may leave a copy of a policy, which then counts among the original's files.
    let parts: HashSet<_> = discovery.policies.iter().flat_map(|policy| policy.parts.clone()).collect();
    discovery.policies.retain(|policy| !parts.contains(&policy.model));
    robots.share_among(&mut discovery.policies);
    let used: HashSet<_> = discovery.policies.iter().flat_map(PolicyFiles::paths).collect();
    for Claimed { file: InputFile { path, data }, claim } in files {
        match claim {
            Claim::Broken(_) if data.is_empty() && !parts.contains(&path) => {
                discovery.others.push((path, EMPTY.into()))
            }
            _ if used.contains(&path) => {}
            Claim::Plant(id) => discovery.plants.push((path, id)),
            Claim::Part(stray) => discovery.strays.push((path, stray)),
            Claim::Declined(problem) => discovery.others.push((path, problem)),
            _ => {
                let cause = "this describes a policy, but the policy's own file is missing";
                discovery.others.push((path, Problem::new(ProblemKind::Foreign, cause)));
            }
        }
    }
    discovery
}

/// Whether a file that cannot be read may have been a policy or part of one, judging by its name alone.
pub fn is_named_as_policy(path: &str) -> bool {
    format_by_name(path).is_some() || may_accompany(path) || file_name(path) == "data"
}

/// Whether a file may belong to a policy of any kind, judging by its name alone.
pub(crate) fn may_accompany(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    zoo_config::NAMES.contains(&name.as_str())
        || onnx::is_named_as_weights(&name)
        || statistics::is_named_so(&name)
}

/// As links and workspaces hold them.
pub(crate) struct PackedPolicies;

impl Importer for PackedPolicies {
    fn claim(&self, file: &Candidate, _: &Tree) -> Option<Claim> {
        (file.data.head(POLICY.len()).ok()? == POLICY)
            .then(|| Claim::Policy(PolicyFormat::Packed, Vec::new()))
    }
}

struct Claimed {
    file: InputFile,
    claim: Claim,
}

impl Claimed {
    fn of(entry: &Entry, tree: &Tree) -> Self {
        let claim = claim(entry, tree);
        // It is read again when it is run, and a zip of runs may hold more than fits in memory.
        if claim.format().is_some() {
            entry.file.data.release();
        }
        Self { file: entry.file.clone(), claim }
    }

    fn path(&self) -> &str {
        &self.file.path
    }
}

/// The policies among some files, and what may go with any of them.
#[derive(Default)]
struct Roles<'a> {
    models: Vec<&'a str>,
    statistics: Vec<&'a InputFile>,
    weights: Vec<&'a str>,
    critics: Vec<&'a str>,
    configs: Vec<&'a str>,
}

impl<'a> Roles<'a> {
    fn of(files: impl IntoIterator<Item = &'a Claimed>) -> Self {
        let mut roles = Self::default();
        for file in files {
            match file.claim {
                Claim::Policy(..) | Claim::Broken(_) => roles.models.push(file.path()),
                Claim::Part(Stray::Statistics) => roles.statistics.push(&file.file),
                Claim::Part(Stray::Weights) => roles.weights.push(file.path()),
                Claim::Part(Stray::Critic) => roles.critics.push(file.path()),
                Claim::Config => roles.configs.push(file.path()),
                Claim::Part(Stray::Robot | Stray::Contract) => {}
                Claim::Companion | Claim::Plant(_) | Claim::Declined(_) => {}
            }
        }
        roles
    }

    fn policy(&self, claimed: &Claimed, format: PolicyFormat) -> PolicyFiles {
        let model = claimed.path();
        let mut parts = if let Claim::Policy(_, own) = &claimed.claim { own.clone() } else { Vec::new() };
        let critic =
            onnx::critic_of(model, &self.critics, &self.models).filter(|_| format != PolicyFormat::Packed);
        let is_needed = |weights: &&&str| match format {
            PolicyFormat::Onnx => folder(weights) == folder(model),
            _ => critic.is_some_and(|critic| weights.starts_with(critic)),
        };
        parts.extend(self.weights.iter().filter(is_needed).chain(&critic).map(|&path| path.into()));
        let configs = self.configs.iter().filter(|path| distance(model, path).is_some());
        PolicyFiles {
            format,
            model: model.into(),
            parts,
            statistics: statistics::of(&claimed.file, format, &self.statistics, &self.models),
            configs: configs.map(|&path| path.into()).collect(),
            robot: Vec::new(),
        }
    }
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
