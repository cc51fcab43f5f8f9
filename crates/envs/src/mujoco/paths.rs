//! Finds what a model names among the dropped files, and nowhere else.

use std::collections::BTreeMap;

use episcope_core::problem::Problem;
use episcope_core::text::{file_name, folder};

use super::mjcf::outline;

/// Paths and contents.
pub type Files<'a> = [(&'a str, &'a [u8])];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Found {
    pub file: usize,
    /// How many names at the end of the path agree, unless all do.
    pub tail: Option<usize>,
}

pub(super) struct Dropped<'a> {
    pub files: &'a Files<'a>,
    paths: Vec<String>,
    /// By file name, in lower case.
    namesakes: BTreeMap<String, Vec<usize>>,
}

/// Follows `.` and `..`, takes Windows' separators, and starts over at an absolute path.
pub(super) fn join(paths: &[&str]) -> String {
    let mut names: Vec<&str> = Vec::new();
    for path in paths {
        if path.starts_with(['/', '\\']) || path.contains(':') {
            names = vec![""];
        }
        for name in path.split(['/', '\\']) {
            match name {
                "" | "." => {}
                ".." if names.last().is_some_and(|last| !["", ".."].contains(last)) => drop(names.pop()),
                _ => names.push(name),
            }
        }
    }
    names.join("/")
}

impl<'a> Dropped<'a> {
    pub fn new(files: &'a Files<'a>) -> Self {
        let paths: Vec<_> = files.iter().map(|(path, _)| join(&[path])).collect();
        let mut namesakes = BTreeMap::<_, Vec<_>>::new();
        for (index, path) in paths.iter().enumerate() {
            namesakes.entry(file_name(path).to_lowercase()).or_default().push(index);
        }
        Self { files, paths, namesakes }
    }

    pub fn folder(&self, file: usize) -> &str {
        folder(&self.paths[file])
    }

    fn named_like(&self, path: &str) -> impl Iterator<Item = usize> {
        self.namesakes.get(&file_name(path).to_lowercase()).into_iter().flatten().copied()
    }

    /// Letter case counts only where it must, as on the systems that most models are written on.
    pub fn at(&self, path: &str) -> Option<usize> {
        let alike =
            || self.named_like(path).find(|&file| self.paths[file].to_lowercase() == path.to_lowercase());
        self.named_like(path).find(|&file| self.paths[file] == path).or_else(alike)
    }

    /// The file at the first of `places` that has one, or else the one whose path ends most like the first place.
    /// What should lie in the model's own folder, `home`, is never taken from another's.
    pub fn find(&self, places: &[String], home: &str) -> Result<Option<Found>, Problem> {
        if let Some(file) = places.iter().find_map(|place| self.at(place)) {
            return Ok(Some(Found { file, tail: None }));
        }
        let wanted = &places[0];
        let is_home =
            |path: &str| home.is_empty() || path.strip_prefix(home).is_some_and(|rest| rest.starts_with('/'));
        let tail = |file: usize| {
            let pairs = self.paths[file].rsplit('/').zip(wanted.rsplit('/'));
            pairs.take_while(|(a, b)| a.to_lowercase() == b.to_lowercase()).count()
        };
        let closeness = |file: usize| (tail(file), is_home(&self.paths[file]));
        let allowed: Vec<_> =
            self.named_like(wanted).filter(|&file| is_home(&self.paths[file]) || !is_home(wanted)).collect();
        let Some(best) = allowed.iter().copied().max_by_key(|&file| closeness(file)) else { return Ok(None) };
        let is_rival = |file: &&usize| {
            closeness(**file) == closeness(best) && self.files[**file].1 != self.files[best].1
        };
        match allowed.iter().find(is_rival) {
            Some(&rival) => Err(format!(
                "{wanted} is missing, and either {} or {} could be meant; correct the path in the model",
                self.files[rival].0, self.files[best].0
            )
            .into()),
            None => Ok(Some(Found { file: best, tail: Some(tail(best)) })),
        }
    }
}

/// The models that no other includes or attaches.
pub fn main_models<'a>(files: &Files<'a>) -> Vec<&'a str> {
    let dropped = Dropped::new(files);
    let is_xml = |path: &str| [".xml", ".mjcf"].iter().any(|end| path.to_lowercase().ends_with(end));
    let outlines: Vec<_> =
        files.iter().map(|(path, xml)| is_xml(path).then(|| outline(xml)).flatten()).collect();
    let mut is_main: Vec<_> = outlines.iter().map(Option::is_some).collect();
    for (file, outline) in outlines.iter().enumerate() {
        for name in outline.iter().flat_map(|outline| &outline.includes) {
            // A path may start from the main model, which lies here or above.
            let above = std::iter::successors(Some(dropped.folder(file)), |own| {
                (!own.is_empty()).then(|| folder(own))
            });
            let places: Vec<_> = above.map(|base| join(&[base, name])).collect();
            if let Ok(Some(found)) = dropped.find(&places, dropped.folder(file)) {
                is_main[found.file] &= found.file == file;
            }
        }
    }
    files.iter().zip(is_main).filter(|(_, is_main)| *is_main).map(|((path, _), _)| *path).collect()
}
