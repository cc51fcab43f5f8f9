//! A policy's training run, method and checkpoint, as its path tells them.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::seeds::group_name;
use crate::text::{distinct_name, file_name, folder, letters_and_digits, stem};

/// Files with such a name belong to the run that their folder is named after.
const PLAIN_NAMES: [&str; 10] =
    ["", "model", "rlmodel", "agent", "actor", "policy", "checkpoint", "ckpt", "weights", "statedict"];
const STAGES: [&str; 4] = ["best", "final", "latest", "last"];
const UNITS: [&str; 7] = ["steps", "step", "itr", "iter", "epoch", "update", "nup"];
/// Folders between a run and its checkpoints.
const SHELVES: [&str; 5] = ["checkpoints", "checkpoint", "models", "ckpts", "weights"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckpointId {
    pub method: String,
    pub run: String,
    pub checkpoint: String,
    /// In the trainer's own unit.
    pub step: Option<u64>,
}

impl CheckpointId {
    /// The run's last checkpoint has the highest: a final file, else the highest number, else the best. Those of
    /// different names never tie, so that a run counts once.
    pub fn rank(&self) -> (u8, u64, u64) {
        let is_final = || words(&self.checkpoint).any(|word| word.eq_ignore_ascii_case("final"));
        let tie =
            self.checkpoint.bytes().fold(0u64, |sum, byte| sum.wrapping_mul(257).wrapping_add(byte.into()));
        match split_step(&self.checkpoint).1 {
            step if self.is_best() => (0, step.unwrap_or(0), tie),
            Some(step) => (1, step, tie),
            None => (2 + u8::from(is_final()), self.step.unwrap_or(0), tie),
        }
    }

    /// A short name for the policy at `path` among `all`.
    pub fn name(&self, path: &str, all: &[&str]) -> String {
        self.name_from(path, distinct_name(path, all), all.len() > 1)
    }

    /// `distinct` tells the file from its namesakes. A numbered checkpoint bears its run's name instead.
    pub fn name_from(&self, path: &str, distinct: String, has_company: bool) -> String {
        let is_numbered = split_step(&self.checkpoint).1.is_some();
        match file_name(path) {
            file if stem(path) != self.checkpoint && file != self.checkpoint => {
                format!("{}/{}", self.run, self.checkpoint)
            }
            file if has_company
                && folder(path).contains(&self.run)
                && !file.starts_with(&self.run)
                && (is_numbered || is_plain(stem(path))) =>
            {
                format!("{}/{file}", self.run)
            }
            _ => distinct,
        }
    }

    /// Its step is the one that its name states.
    pub fn of(checkpoint: &str) -> Self {
        Self { checkpoint: checkpoint.into(), step: split_step(checkpoint).1, ..Self::default() }
    }

    pub fn is_best(&self) -> bool {
        words(&self.checkpoint).any(|word| word.eq_ignore_ascii_case("best"))
    }

    pub fn unit(&self) -> &'static str {
        match &self.checkpoint {
            name if name.contains("nup=") || name.starts_with("model_") && !name.contains("step") => {
                "training updates"
            }
            name if name.contains("step") => "training steps",
            _ => "training iteration",
        }
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['_', '-', '=', ' '])
}

fn is_plain(name: &str) -> bool {
    PLAIN_NAMES.contains(&letters_and_digits(name).as_str())
}

/// What is left of a checkpoint's name without its stage and step, and that step. In `ppo_3` the number is
/// a seed; it is a step only after a plain name, or beside a unit.
fn split_step(name: &str) -> (String, Option<u64>) {
    let mut parts: Vec<&str> = name.split_inclusive(['_', '-', '=', ' ']).collect();
    let word = |part: &str| part.trim_end_matches(['_', '-', '=', ' ']).to_lowercase();
    let is_unit = |part: &&str| UNITS.contains(&word(part).as_str());
    let count = parts.len();
    parts.retain(|part| !STAGES.contains(&word(part).as_str()));
    let is_staged = parts.len() < count;
    let number = |at: usize| word(parts[at]).parse::<u64>().ok();
    let found = (0..parts.len()).rfind(|&at| number(at).is_some()).and_then(|at| {
        let span = match (parts[..at].last().is_some_and(is_unit), parts.get(at + 1).is_some_and(is_unit)) {
            (_, true) => at..at + 2,
            (true, _) => at - 1..at + 1,
            _ if at + 1 == parts.len() && is_plain(&parts[..at].concat()) => at..at + 1,
            _ => return None,
        };
        Some((span, number(at)))
    });
    let step = found.and_then(|(span, step)| {
        parts.drain(span);
        step
    });
    parts.retain(|part| !(is_staged && is_unit(part)));
    (parts.concat().trim_end_matches(['_', '-', '=', ' ']).into(), step)
}

/// The run's whole path, and the checkpoint's name.
pub fn locate(path: &str) -> (String, &str) {
    // An Orbax checkpoint is a folder.
    let path = path.strip_suffix("/manifest.ocdbt").unwrap_or(path);
    let (mut home, mut checkpoint) = (folder(path), stem(path));
    let (name, step) = split_step(checkpoint);
    // Some trainers give each checkpoint a folder.
    let (rest, folder_step) = split_step(file_name(home));
    let is_own_folder = rest != file_name(home)
        && (rest.is_empty() || rest == "checkpoint")
        && (step.is_none() || step == folder_step);
    // A folder that is only a number is a seed's, and `latest` is a link to a whole run.
    if is_plain(&name)
        && is_own_folder
        && file_name(home).parse::<u64>().is_err()
        && file_name(home) != "latest"
    {
        (home, checkpoint) = (folder(home), file_name(home));
    }
    if SHELVES.contains(&file_name(home)) && (is_plain(&name) || step.is_some()) {
        home = folder(home);
    }
    // Some trainers put the file's name in its folder's.
    let is_the_runs = is_plain(&name)
        || path.ends_with(".cleanrl_model")
        || file_name(home).strip_prefix(&name).is_some_and(|rest| rest.starts_with('_'));
    let run = match (home, is_the_runs) {
        ("" | ".", _) if name.is_empty() => "run".into(),
        ("" | ".", _) => name,
        (_, true) => home.into(),
        (_, false) => format!("{home}/{name}"),
    };
    (run, checkpoint)
}

/// The folder that holds all the paths.
pub fn shared_folder<'a>(paths: &[&'a str]) -> &'a str {
    let mut shared = paths.first().map_or("", |path| folder(path));
    for path in paths {
        while !shared.is_empty() && !path.strip_prefix(shared).is_some_and(|rest| rest.starts_with('/')) {
            shared = folder(shared);
        }
    }
    shared
}

/// By their paths alone. Runs are named from the first folder in which those differ.
///
/// What is saved leaves out a place that this gives for one name, so that outcome must never change.
pub fn places(paths: &[&str]) -> Vec<CheckpointId> {
    let located: Vec<_> = paths.iter().map(|path| locate(path)).collect();
    let whole: Vec<_> = located.iter().map(|(run, _)| run.as_str()).collect();
    let shared = shared_folder(&whole);
    let runs: Vec<_> = whole.iter().map(|run| run[shared.len()..].trim_start_matches('/')).collect();
    let methods = methods_by_name(&runs, &|index| paths[index].ends_with(".tar"));
    let place = |(index, method): (usize, String)| CheckpointId {
        method,
        run: runs[index].into(),
        ..CheckpointId::of(located[index].1)
    };
    methods.into_iter().enumerate().map(place).collect()
}

/// `name_3` as its name and number.
pub fn numbered(run: &str) -> Option<(&str, u64)> {
    let (name, number) = run.rsplit_once('_')?;
    Some((name, if number.is_empty() { 0 } else { number.parse().ok()? }))
}

/// A last number may be a setting, as in `batch_64`. It is a seed if runs of that name count up, or if the
/// trainer always numbers its seeds so.
pub fn methods_by_name(runs: &[&str], numbers_seeds: &dyn Fn(usize) -> bool) -> Vec<String> {
    let all: HashSet<_> = runs.iter().filter_map(|run| numbered(run)).collect();
    let has_next = |(name, number): &&(&str, u64)| all.contains(&(*name, number.wrapping_add(1)));
    let counting_up: HashSet<&str> = all.iter().filter(has_next).map(|(name, _)| *name).collect();
    let method = |(index, run): (usize, &&str)| match (group_name(run), numbered(run)) {
        (group, Some((name, _)))
            if group == run.trim_end_matches('_') && (numbers_seeds(index) || counting_up.contains(name)) =>
        {
            name.into()
        }
        (group, _) => group,
    };
    runs.iter().enumerate().map(method).collect()
}
