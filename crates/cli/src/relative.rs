//! Names as links and workspace files store them: without the folders above what was opened.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use episcope_core::log;
use episcope_core::seeds::group_name;
use episcope_core::text::{file_name, stem};
use episcope_saved::{Renaming, user_folder_end};

use crate::inputs::path_text;

struct Cut<'a> {
    parts: Vec<&'a str>,
    /// How many of them go.
    count: usize,
    /// How many must, since they lead to a user's folder or out of the current one.
    least: usize,
}

impl Cut<'_> {
    fn rest(&self) -> String {
        self.parts[self.count..].join("/")
    }
}

/// An absolute path starts with an empty part.
fn parts(path: &str) -> Vec<&str> {
    let kept =
        path.split('/').enumerate().filter(|&(index, part)| part != "." && (index == 0 || !part.is_empty()));
    kept.map(|(_, part)| part).collect()
}

/// Each path from the name of what was `given` on, or from as many folders above that as tell it, and its method,
/// from the others. It is empty if it is itself a folder above.
pub fn paths(paths: &[&str], given: &[PathBuf]) -> Vec<String> {
    let given: Vec<String> = given.iter().map(|path| path_text(path)).collect();
    let given: Vec<_> = given.iter().map(|path| parts(path)).collect();
    let above: BTreeSet<_> =
        given.iter().flat_map(|parts| (0..parts.len()).map(|end| &parts[..end])).collect();
    let user = ["USER", "USERNAME"].into_iter().find_map(|name| std::env::var(name).ok());
    let cut = |path| {
        let parts = parts(path);
        let count = (0..=parts.len()).rfind(|&end| above.contains(&parts[..end])).unwrap_or(0);
        let typed = &parts[..parts.len().min(count + 1)];
        let is_private = |part: &&str| ["", ".."].contains(part) || user.as_deref() == Some(part);
        let least = typed.iter().rposition(is_private).map_or(0, |last| last + 1).max(user_folder_end(typed));
        Cut { count: count.max(least), least, parts }
    };
    let mut cuts: Vec<_> = paths.iter().copied().map(cut).collect();
    while lengthen_namesakes(&mut cuts) {}
    cuts.iter().map(Cut::rest).collect()
}

/// Whether any has changed. What was opened from one folder stays together.
fn lengthen_namesakes(cuts: &mut [Cut]) -> bool {
    let mut folders = BTreeSet::new();
    for key in [str::to_owned, group_name] {
        let mut namesakes: BTreeMap<String, Vec<&Cut>> = BTreeMap::new();
        cuts.iter().for_each(|cut| namesakes.entry(key(&cut.rest())).or_default().push(cut));
        let whole = |cut: &Cut| key(&cut.parts.join("/"));
        let confused =
            namesakes.into_values().filter(|same| same.iter().any(|cut| whole(cut) != whole(same[0])));
        folders.extend(confused.flatten().map(|cut| cut.parts[..cut.count].to_vec()));
    }
    let short =
        cuts.iter_mut().filter(|cut| cut.count > cut.least && folders.contains(&cut.parts[..cut.count]));
    short.map(|cut| cut.count -= 1).count() > 0
}

/// The name and the group of each run. Those that shared a group still do, and no others.
pub fn logs(runs: &[log::TrainingRun], given: &[PathBuf]) -> Vec<(String, String)> {
    let originals: Vec<_> = runs.iter().map(|run| run.name.as_str()).collect();
    let (mut names, mut groups) = (Renaming::default(), Renaming::default());
    let rename = |(run, rest): (&log::TrainingRun, String)| {
        let cut = parts(&run.name).len() - rest.split_terminator('/').count();
        let name = if rest.is_empty() {
            run.files.first().map_or("run", |file| own_name(file)).into()
        } else {
            rest
        };
        // A group that the user named has none of the run's folders.
        let group = parts(&run.group);
        let above = group.iter().zip(parts(&run.name)).take(cut).take_while(|(a, b)| *a == b).count();
        let group = match &group[above..] {
            _ if run.group == group_name(&run.name) => group_name(&name),
            [] => name.clone(),
            within => within.join("/"),
        };
        (names.give(&run.name, &name), groups.give(&run.group, &group))
    };
    runs.iter().zip(paths(&originals, given)).map(rename).collect()
}

fn own_name(path: &str) -> &str {
    if file_name(path).contains("tfevents") { "events" } else { stem(path) }
}
