//! The files of robots, and which may go with a policy. The engine reads them, and makes the choice among those.

use std::collections::HashSet;

use episcope_core::policy::PolicyFiles;
use episcope_core::problem::ProblemKind;
use episcope_core::protocol::Stray;
use episcope_core::text::{file_name, folder};

use super::Claimed;
use crate::importer::Claim;

/// Enough for a licence before a model, or the gains before a contract's mark.
const SEARCHED_BYTES: usize = 1 << 14;

fn has_ending(path: &str, endings: &[&str]) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, own)| endings.iter().any(|ending| own.eq_ignore_ascii_case(ending)))
}

pub(crate) fn is_named_as_model(path: &str) -> bool {
    has_ending(path, &["xml", "mjcf"])
}

/// Of a file that is known to be a robot's.
pub(crate) fn is_named_as_contract(path: &str) -> bool {
    has_ending(path, &["json", "yaml", "yml"])
}

/// The folders above a path, from the nearest to the one that holds all.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(end, _)| &path[..=end]).chain([""])
}

#[derive(Default)]
pub(super) struct Robots {
    /// Models, and whatever they may refer to.
    assets: Vec<String>,
    has_model: bool,
    /// Each with the folder for whose policies it holds.
    contracts: Vec<(String, String)>,
}

impl Robots {
    /// Claims them from among the files that no importer wanted.
    pub fn among(files: &mut [Claimed]) -> Self {
        let is_free = |file: &Claimed| matches!(&file.claim, Claim::Declined(problem) if problem.kind == ProblemKind::Foreign);
        let says = |file: &Claimed, marks: &[&str]| {
            let head = file.file.data.head(SEARCHED_BYTES).unwrap_or_default();
            let text = episcope_policy::text::decode(&head);
            marks.iter().any(|mark| text.contains(mark))
        };
        let models = files
            .iter()
            .filter(|file| is_free(file) && is_named_as_model(file.path()) && says(file, &["<mujoco"]));
        let homes: HashSet<String> = models.flat_map(|file| folders(file.path())).map(Into::into).collect();
        let mut robots = Self { has_model: !homes.is_empty(), ..Self::default() };
        for file in files.iter_mut().filter(|file| is_free(file)) {
            let (path, name) = (file.path().to_owned(), file_name(file.path()).to_lowercase());
            let is_contract = match name.ends_with(".json") {
                true => {
                    (name == "task.json" && robots.has_model)
                        || (name.contains("task") && says(file, &["\"decimation\"", "\"term\""]))
                }
                false => {
                    is_named_as_contract(&name) && says(file, &["joint_ids_map:", "control_decimation:"])
                }
            };
            let may_be_used = is_named_as_model(&name) || has_ending(&name, &["png", "ktx", "skn"]);
            if is_contract {
                // A run's `params` are its own, though runs may share a model.
                let of_run = folders(&path).nth(1).filter(|_| file_name(folder(&path)) == "params");
                let scope =
                    of_run.or(folders(&path).find(|folder| homes.contains(*folder))).unwrap_or_default();
                robots.contracts.push((path.clone(), scope.into()));
                file.claim = Claim::Part(Stray::Contract);
            } else if has_ending(&name, &["stl", "obj", "msh"]) || (robots.has_model && may_be_used) {
                robots.assets.push(path);
                file.claim = Claim::Part(Stray::Robot);
            }
        }
        robots
    }

    pub fn share_among(&self, policies: &mut [PolicyFiles]) {
        let is_alone = policies.len() == 1;
        for policy in policies {
            let own = self.contracts.iter().filter(|(_, scope)| is_alone || policy.model.starts_with(scope));
            policy.robot.extend(own.map(|(path, _)| path.clone()));
            if self.has_model || !policy.robot.is_empty() {
                policy.robot.extend_from_slice(&self.assets);
            }
        }
    }
}
