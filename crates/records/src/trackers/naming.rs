//! The names of tracked runs and of their groups, without what may give away a user or a machine.

use std::collections::{HashMap, HashSet};

use episcope_core::log::TrainingRun;
use episcope_core::seeds::group_name;
use episcope_core::text::file_name;
use episcope_saved::scrub;
use serde_json::Value as Json;

use super::Tracked;
use super::stores::joined;

/// Shorter names of users or hosts turn up in any text by chance.
const SHORTEST_IDENTITY: usize = 3;

/// The text without any of these as a whole word, in any letter case.
fn without(text: &str, identities: &[String]) -> String {
    let mut text = text.to_owned();
    for identity in identities.iter().filter(|identity| identity.len() >= SHORTEST_IDENTITY) {
        let lower = text.to_ascii_lowercase();
        for (start, found) in lower.rmatch_indices(&identity.to_ascii_lowercase()) {
            let end = start + found.len();
            if !lower[..start].ends_with(char::is_alphabetic)
                && !lower[end..].starts_with(char::is_alphabetic)
            {
                text.replace_range(start..end, "");
            }
        }
    }
    text
}

fn withhold_settings(value: &mut Json, identities: &[String]) {
    let is_free = |text: &str| without(text, identities) == text;
    match value {
        Json::Object(parts) => {
            // The trackers' own settings start so. The tree of methods joins nested names by dots.
            let kept =
                std::mem::take(parts).into_iter().filter(|(key, _)| !key.starts_with('_') && is_free(key));
            parts.extend(kept.map(|(key, part)| (key.replace('/', "."), part)));
            parts.values_mut().for_each(|part| withhold_settings(part, identities));
        }
        Json::Array(items) => items.iter_mut().for_each(|item| withhold_settings(item, identities)),
        Json::String(text) if !text.starts_with(['/', '~']) => *text = without(text, identities),
        _ => {}
    }
}

pub(super) fn withhold_identities(run: &mut Tracked) {
    let short_hosts = run.identities.iter().filter_map(|host| Some(host.split_once('.')?.0.to_owned()));
    let identities: Vec<_> = run.identities.iter().cloned().chain(short_hosts).collect();
    // An experiment's name can be a path, as in Databricks.
    run.project = file_name(&run.project).into();
    for name in [&mut run.name, &mut run.group, &mut run.project] {
        let private = without(&scrub(name).chars().take(256).collect::<String>(), &identities);
        *name = private.trim_matches(['_', '-', '.', '/', '@', ' ']).into();
    }
    let mut settings = Json::Object(std::mem::take(&mut run.settings));
    withhold_settings(&mut settings, &identities);
    if let Json::Object(settings) = settings {
        run.settings = settings;
    }
}

/// A name and a group for each run. Projects are named only where they differ, and namesakes are numbered.
pub(super) fn names(runs: &[Tracked], others: &[TrainingRun]) -> Vec<(String, String)> {
    let mut projects = HashMap::<&str, HashSet<&str>>::new();
    for run in runs {
        projects.entry(&run.place).or_default().insert(&run.project);
    }
    let plain = |run: &Tracked| {
        let is_one_of_several = projects[run.place.as_str()].len() > 1 && !run.project.is_empty();
        let home = if is_one_of_several { joined(&run.place, &run.project) } else { run.place.clone() };
        let name = joined(&home, if run.name.is_empty() { "run" } else { &run.name });
        let group = if run.group.is_empty() { group_name(&name) } else { joined(&home, &run.group) };
        (name, group)
    };
    let mut names: Vec<_> = runs.iter().map(plain).collect();
    let mut counts = HashMap::<String, (usize, usize)>::new();
    for name in others.iter().map(|run| &run.name).chain(names.iter().map(|(name, _)| name)) {
        counts.entry(name.clone()).or_default().0 += 1;
    }
    for (name, _) in &mut names {
        if let Some((2.., numbered)) = counts.get_mut(name) {
            *numbered += 1;
            *name = format!("{name}/run_{numbered}");
        }
    }
    names
}
