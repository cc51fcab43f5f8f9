//! Completes a policy that was named alone with what it would get if its whole folder had been named.

use std::collections::HashMap;

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_containers::unpack::Entry;
use episcope_core::policy::{Pairing, PolicyFiles};
use episcope_core::text::{file_name, stem};

use super::tree::prefix;
use super::{Claimed, Roles, Tree, is_named_after, may_accompany};
use crate::zoo_config;

/// Each folder is searched once, however many of its policies were named.
#[derive(Default)]
pub(super) struct Neighbours(HashMap<String, Vec<Neighbour>>);

struct Neighbour {
    claimed: Claimed,
    /// It bears the name of another file in its folder.
    has_namesake: bool,
}

impl Neighbours {
    pub fn complete(&mut self, policy: &mut PolicyFiles, model: &Claimed, tree: &Tree) {
        let (folder, name) = (prefix(model.path()), file_name(model.path()));
        let known = self.0.entry(folder.into()).or_insert_with(|| search(folder, tree));
        let own_folder = format!("{folder}{}/", stem(name));
        let within = if stem(name).contains("-v") { Vec::new() } else { companions_in(&own_folder, tree) };
        let is_anothers =
            |other: &Neighbour| other.has_namesake && !is_named_after(file_name(other.claimed.path()), name);
        let others = known.iter().filter(|other| !is_anothers(other)).map(|other| &other.claimed);
        let others = others.chain(&within).filter(|other| other.path() != model.path());
        let whole = Roles::of(others.chain([model])).policy(model, policy.format);

        // Statistics that merely lie in the same folder are used only if the policy proves them its own.
        let found = whole.statistics.map(|(path, pairing)| {
            let is_its_own = is_named_after(&path, model.path());
            (path, if is_its_own { pairing } else { Pairing::Unlikely })
        });
        policy.statistics = policy.statistics.take().or(found);
        // What was named comes last, and so wins over what lies nearby.
        for (own, mut found) in [(&mut policy.parts, whole.parts), (&mut policy.configs, whole.configs)] {
            found.retain(|path| !own.contains(path));
            own.splice(..0, found);
        }
    }
}

/// Other policies count too, since a file may be theirs.
fn search(folder: &str, tree: &Tree) -> Vec<Neighbour> {
    let names = tree.beyond.list(folder);
    let is_file = |name: &str| name.contains('.') || tree.beyond.open(&format!("{folder}{name}")).is_some();
    let owners: Vec<_> = names.iter().filter(|name| !may_accompany(name) && is_file(name)).collect();
    let mut found = Vec::new();
    for name in &names {
        if name.contains("-v") {
            let within = companions_in(&format!("{folder}{name}/"), tree);
            found.extend(within.into_iter().map(|claimed| Neighbour { claimed, has_namesake: false }));
        }
        let is_named_so = may_accompany(name);
        let is_wanted =
            |entry: &Entry| is_named_so || !name.ends_with(".pkl") || entry.kind == Ok(Kind::VecNormalize);
        let may_matter = is_named_so || [".pkl", ".zip", ".onnx"].iter().any(|end| name.ends_with(end));
        if let Some(entry) =
            may_matter.then(|| open(format!("{folder}{name}"), tree)).flatten().filter(is_wanted)
        {
            let has_namesake = is_named_so && owners.iter().any(|owner| is_named_after(name, owner));
            found.push(Neighbour { claimed: Claimed::of(&entry, tree), has_namesake });
        }
    }
    found
}

fn companions_in(folder: &str, tree: &Tree) -> Vec<Claimed> {
    let names = tree.beyond.list(folder).into_iter().filter(|name| may_accompany(name));
    names.filter_map(|name| Some(Claimed::of(&open(format!("{folder}{name}"), tree)?, tree))).collect()
}

fn open(path: String, tree: &Tree) -> Option<Entry> {
    Some(Entry::of(InputFile { data: tree.beyond.open(&path)?, path }))
}

/// A configuration that is there but cannot be opened fails its policy.
pub(super) fn unreadable_configs(model: &str, tree: &Tree) -> Vec<String> {
    let folders = [prefix(model).to_owned(), format!("{}{}/", prefix(model), stem(model))];
    let paths = folders.iter().flat_map(|folder| zoo_config::NAMES.map(|name| format!("{folder}{name}")));
    paths.filter(|path| tree.beyond.has(path) && tree.beyond.open(path).is_none()).collect()
}
