//! The files that an importer can see: those that were given, and what the host sees around them.

use std::collections::HashSet;

use episcope_containers::tree::Surroundings;
use episcope_core::text::file_name;

pub(crate) struct Tree<'a> {
    pub(super) given: HashSet<&'a str>,
    pub(super) beyond: &'a dyn Surroundings,
}

/// A file's path without its name.
pub(super) fn prefix(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// The folder `up` levels above that of `path`, if the path shows it.
fn above(path: &str, up: usize) -> Option<&str> {
    (0..up).try_fold(prefix(path), |folder, _| {
        folder.strip_suffix('/').filter(|folder| ![".", ".."].contains(&file_name(folder))).map(prefix)
    })
}

impl Tree<'_> {
    /// The path of the file `name` in the folder of `model`, or in the one `up` levels above that.
    pub fn find(&self, model: &str, up: usize, name: &str) -> Option<String> {
        self.find_given(model, up, name).or_else(|| {
            let path = format!("{}{}{name}", prefix(model), "../".repeat(up));
            // A policy must not run as if a description that cannot be opened were not there.
            let is_there = if name.ends_with(".json") {
                self.beyond.has(&path)
            } else {
                self.beyond.open(&path).is_some()
            };
            is_there.then_some(path)
        })
    }

    pub fn find_given(&self, model: &str, up: usize, name: &str) -> Option<String> {
        Some(format!("{}{name}", above(model, up)?)).filter(|path| self.given.contains(path.as_str()))
    }

    /// The given files in and below the folder of `model` whose paths from there are wanted, in order.
    pub fn given_below(&self, model: &str, is_wanted: &dyn Fn(&str) -> bool) -> Vec<String> {
        let found = self.given.iter().filter(|path| path.strip_prefix(prefix(model)).is_some_and(is_wanted));
        let mut paths: Vec<String> = found.map(|&path| path.into()).collect();
        paths.sort();
        paths
    }

    /// The one such file, among a few that were given together.
    pub fn only_given(&self, is_wanted: fn(&str) -> bool) -> Option<String> {
        const FEW: usize = 8;
        let mut found = self.given.iter().take(FEW).filter(|path| is_wanted(path));
        found.next().filter(|_| self.given.len() <= FEW && found.next().is_none()).map(|path| (*path).into())
    }

    /// The name of the folder that `model` lies in.
    pub fn folder_name(&self, model: &str) -> String {
        let stated = || file_name(prefix(model).trim_end_matches('/')).into();
        self.beyond.folder_name(prefix(model)).unwrap_or_else(stated)
    }
}
