//! Paths can give away a user or a machine.

use std::collections::{HashMap, HashSet};

use episcope_core::seeds::group_name;

const SEPARATORS: [char; 2] = ['/', '\\'];
/// What ends a path within a sentence or an id.
const BREAKS: [char; 9] = [' ', '\n', '\'', '"', '(', ')', '[', ',', '='];
/// `SummaryWriter` names a folder by this time and the host: `Dec31_11-08-23_host`.
const BEFORE_HOST: &[u8] = b"Aaa00_00-00-00_";

/// Text in which a path keeps only what lies within a home folder, or else its last name, and no host.
pub fn scrub(text: &str) -> String {
    let parts: Vec<&str> = text.split(SEPARATORS).collect();
    // A user's name may have spaces, so homes go before the text is split into words.
    let text = match home_end(&parts).filter(|&end| end < parts.len()) {
        Some(end) => {
            let before = parts[..end - 1].join("/");
            format!(
                "{}{}",
                before.trim_end_matches(|letter| !BREAKS.contains(&letter)),
                parts[end..].join("/")
            )
        }
        None => text.into(),
    };
    let word = |word: &str| {
        let path = word.trim_end_matches(BREAKS);
        let parts: Vec<&str> = path.split(SEPARATORS).collect();
        // The rows of a maze can start with `../` too.
        let has_names = path.contains(|letter: char| letter.is_alphabetic() && !"LSGg".contains(letter));
        if parts.len() < 3 || !is_anchor(parts[0]) || !has_names {
            return word.to_owned();
        }
        format!("{}{}", parts[user_folder_end(&parts)..].last().unwrap_or(&"…"), &word[path.len()..])
    };
    without_hosts(&text.split_inclusive(BREAKS).map(word).collect::<String>(), &BREAKS)
}

/// Whether a path that starts so starts at a root, or above the folder in which it was typed.
fn is_anchor(first: &str) -> bool {
    matches!(first.as_bytes(), [] | b".." | [b'~', ..] | [_, b':'])
}

fn home_end(parts: &[&str]) -> Option<usize> {
    let is_home = |part: &&str| ["home", "users"].iter().any(|home| part.eq_ignore_ascii_case(home));
    let home = parts.split_last()?.1.iter().rposition(is_home).map(|home| home + 2);
    home.or(parts.starts_with(&["", "root"]).then_some(2))
}

/// Clusters give each user a folder in `scratch`, but a method of that name holds seeds.
fn scratch_end(parts: &[&str]) -> Option<usize> {
    parts.windows(2).position(|pair| pair[0] == "scratch" && group_name(pair[1]) != "runs").map(|at| at + 2)
}

/// How many of a path's first parts lead to a folder that bears a user's name.
pub fn user_folder_end(parts: &[&str]) -> usize {
    let scratch = scratch_end(parts).filter(|_| is_anchor(parts[0]));
    home_end(parts).max(scratch).unwrap_or(0)
}

/// A host lasts until the next folder, or one of `ends`.
fn without_hosts(text: &str, ends: &[char]) -> String {
    let fits = |(byte, kind): (&u8, &u8)| match kind {
        b'A' | b'a' => byte.is_ascii_alphabetic(),
        b'0' => byte.is_ascii_digit(),
        _ => byte == kind,
    };
    let mut kept = String::new();
    for piece in text.split_inclusive(|letter| SEPARATORS.contains(&letter) || ends.contains(&letter)) {
        let name = piece.trim_end_matches(SEPARATORS).trim_end_matches(ends);
        let mut windows = name.as_bytes().windows(BEFORE_HOST.len());
        let timed = windows.position(|window| window.iter().zip(BEFORE_HOST).all(fits));
        let events = name.find("tfevents").map(|start| start + "tfevents".len());
        let end = timed.map(|start| start + BEFORE_HOST.len() - 1).or(events).unwrap_or(name.len());
        kept.extend([&name[..end], &piece[name.len()..]]);
    }
    kept
}

/// The folders that lie above what was opened, without their anchors.
pub(crate) struct Roots(Vec<Vec<String>>);

impl Roots {
    /// Names made from `paths` may have lost the anchor that shows where they start, as those of groups do.
    pub fn of(paths: &[&str]) -> Self {
        let all: Vec<Vec<&str>> = paths.iter().map(|path| path.split(SEPARATORS).collect()).collect();
        let mut roots = Vec::new();
        for parts in &all {
            let is_anchored = parts.len() > 1 && is_anchor(parts[0]);
            let (anchors, scratch) = (anchors(parts), scratch_end(parts));
            let user = Some(user_folder_end(parts)).filter(|&end| is_anchored || end < parts.len());
            let shared = || {
                let kin = all.iter().filter(|other| other.get(..=anchors) == parts.get(..=anchors));
                let common = |other: &Vec<&str>| other.iter().zip(parts).take_while(|(a, b)| a == b).count();
                kin.map(common).fold(parts.len() - 1, usize::min)
            };
            for end in [user, scratch.filter(|&end| end <= shared()), is_anchored.then(shared)] {
                let folders = parts.get(anchors..end.unwrap_or(0)).unwrap_or_default();
                let root: Vec<String> = folders.iter().map(|&folder| folder.into()).collect();
                if !root.is_empty() && !roots.contains(&root) {
                    roots.push(root);
                }
            }
        }
        Self(roots)
    }

    fn cut(&self, name: &str) -> String {
        let whole: Vec<&str> = name.split(SEPARATORS).collect();
        let parts = &whole[anchors(&whole)..];
        let within = |root: &Vec<String>| {
            // A group's name lacks the dates and numbers of its folders, and a run's may start at the last.
            let mut rest = root.iter();
            let is_next = |part: &&&str| rest.any(|folder| folder == **part || group_name(folder) == **part);
            match parts[0] == root[0] {
                true => parts.iter().take_while(is_next).count(),
                false => usize::from(root[root.len() - 1] == parts[0]),
            }
        };
        let short = match self.0.iter().map(within).max().unwrap_or(0) {
            0 if parts.len() == whole.len() => name.into(),
            count if count < parts.len() => parts[count..].join("/"),
            _ => "run".into(),
        };
        without_hosts(&short, &[])
    }
}

/// How many of the first parts are such as `..` and `C:`. The last part is never one.
fn anchors(parts: &[&str]) -> usize {
    parts[..parts.len() - 1].iter().take_while(|part| is_anchor(part)).count()
}

/// New names for old, which are the same only if the old ones were.
#[derive(Default)]
pub struct Renaming {
    new_names: HashMap<String, String>,
    taken: HashSet<String>,
}

impl Renaming {
    /// `wanted` counts only the first time that `old` is given.
    pub fn give(&mut self, old: &str, wanted: &str) -> String {
        let Self { new_names, taken } = self;
        let mut unused = || {
            let numbered = (2..).map(|number| format!("{wanted} ({number})"));
            std::iter::once(wanted.to_owned()).chain(numbered).find(|name| taken.insert(name.clone()))
        };
        new_names.entry(old.into()).or_insert_with(|| unused().unwrap_or_default()).clone()
    }

    pub fn get(&self, old: &str) -> Option<&String> {
        self.new_names.get(old)
    }

    pub(crate) fn shorten(&mut self, name: &mut String, roots: &Roots) {
        *name = self.give(name, &roots.cut(name));
    }
}
