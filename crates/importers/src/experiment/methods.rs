//! Which runs are seeds of one method, and what each method is called.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use episcope_core::suite::grouping::{Doubt, UNNAMED};
use episcope_core::suite::{methods_by_name, numbered, shared_folder};
use episcope_core::text::{file_name, folder};
use episcope_saved::Renaming;

use super::Run;
use super::names::{bare_number, classes, family, has_opaque_part};
use super::settings_files::withhold_text;

/// Numbers below this are taken for seeds even with gaps between them.
const SMALL_SEEDS: u64 = 10;
const MOST_SETTINGS_IN_A_NAME: usize = 4;

/// The runs of one method, by their positions.
struct Method {
    runs: Vec<usize>,
    /// What their names have in common.
    family: String,
    is_doubted: bool,
}

/// Names the runs from the first folder in which their paths differ, and settles their methods.
pub(super) fn group(runs: &mut [Run]) {
    let paths: Vec<_> = runs.iter().map(|run| run.path.clone()).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    let shared = shared_folder(&paths);
    let names: Vec<_> = paths.iter().map(|path| path[shared.len()..].trim_start_matches('/')).collect();
    let families = methods_by_name(&names, &|index| runs[index].numbers_seeds);
    for ((run, name), by_name) in runs.iter_mut().zip(names).zip(families) {
        run.method = match numbered(name) {
            _ if !run.method.is_empty() => {
                run.method.strip_prefix(shared).unwrap_or(&run.method).trim_start_matches('/').into()
            }
            _ if run.has_settings() && has_opaque_part(name) => family(name),
            // `batch_64` is no seed, whichever one it was trained with, but `wide_42` with that seed is.
            Some((rest, number)) if by_name == name && run.seed() == Some(number) => rest.into(),
            _ => by_name,
        };
        run.name = name.into();
    }
    settle(runs);
    // `follower/seed_0` alone is still a run of `follower`.
    let above = family(shared);
    let above = file_name(&above);
    if runs.iter().all(|run| run.method == UNNAMED)
        && above.starts_with(char::is_alphanumeric)
        && above != UNNAMED
    {
        for run in runs {
            run.method = above.into();
            if file_name(shared) == above {
                run.name = format!("{above}/{}", run.name);
            }
        }
    }
}

/// Takes runs whose methods are what their names say, and corrects that by their seeds and settings.
pub(super) fn settle(runs: &mut [Run]) {
    withhold_text(runs);
    let mut methods = Vec::new();
    for namesakes in classes(runs.iter().map(|run| &run.method).enumerate()) {
        for alike in by_settings(runs, &namesakes) {
            let (family, is_doubted) = (runs[alike[0]].method.clone(), has_unclear_numbers(runs, &alike));
            methods.push(Method { runs: alike, family, is_doubted });
        }
    }
    let methods = join_by_evidence(runs, methods);
    let mut unique = Renaming::default();
    for (position, (method, name)) in methods.iter().zip(names(runs, &methods)).enumerate() {
        let name = unique.give(&position.to_string(), &name);
        for &index in &method.runs {
            let run = &mut runs[index];
            run.method = match method.is_doubted {
                true => unique.give(&format!("run {index}"), &run.name),
                false => name.clone(),
            };
            run.doubt =
                method.is_doubted.then(|| Doubt { method: name.clone(), number: bare_number(&run.name) });
        }
    }
}

/// Parts runs that differ in any setting. One that a run cannot have stated is no difference.
fn by_settings(runs: &[Run], members: &[usize]) -> Vec<Vec<usize>> {
    let values = |index: usize, source: usize| &[&runs[index].saved, &runs[index].configured][source].values;
    let varying = [0, 1].map(|source| {
        let stated = || members.iter().map(|&index| values(index, source)).filter(|own| !own.is_empty());
        let mut seen: HashMap<&String, (usize, HashSet<&String>)> = HashMap::new();
        for (name, value) in stated().flatten() {
            let (count, distinct) = seen.entry(name).or_default();
            *count += 1;
            distinct.insert(value);
        }
        // A zip lacks the attributes of later versions, but an argument that it lacks was left at its default.
        let (all, is_argument) = (stated().count(), |name: &str| source == 1 || name.starts_with("policy."));
        seen.retain(|name, (count, distinct)| distinct.len() > 1 || (*count < all && is_argument(name)));
        seen
    });
    let signature = |index: usize| {
        [0, 1].map(|source| {
            let own = values(index, source).iter();
            own.filter(|(name, _)| varying[source].contains_key(name)).collect::<Vec<_>>()
        })
    };
    classes(members.iter().map(|&index| (index, signature(index))))
}

fn has_distinct_seeds(runs: &[Run], members: &[usize]) -> bool {
    members.iter().filter_map(|&index| runs[index].seed()).collect::<HashSet<_>>().len() == members.len()
}

/// As `sac_5000` and `sac_10000`, which may be seeds, widths or steps.
fn has_unclear_numbers(runs: &[Run], members: &[usize]) -> bool {
    let number = |&index: &usize| bare_number(&runs[index].name).filter(|_| !runs[index].numbers_seeds);
    let Some(numbers) = members.iter().map(number).collect::<Option<BTreeSet<_>>>() else { return false };
    let followed = numbers.iter().filter(|number| numbers.contains(&number.wrapping_add(1))).count();
    numbers.len() > 1
        && numbers.last().is_some_and(|&largest| largest >= SMALL_SEEDS)
        && 2 * followed < numbers.len() - 1
        && !has_distinct_seeds(runs, members)
}

/// Joins runs whose names have nothing in common, but which differ only in their seeds. A zip does not hold all
/// settings, so without a file of them this takes a second such set, or else the user's word.
fn join_by_evidence(runs: &[Run], methods: Vec<Method>) -> Vec<Method> {
    let key = |(position, method): (usize, &Method)| {
        let [index] = method.runs[..] else { return None };
        let run = &runs[index];
        // Environments may agree in all that a zip holds.
        let environment = run.name.split(['/', '_']).find(|word| word.contains("-v"));
        let is_known = run.has_settings() && run.seed().is_some();
        is_known.then_some((
            position,
            (folder(&run.path), environment, &run.saved.values, &run.configured.values),
        ))
    };
    let members = |set: &[usize]| set.iter().map(|&position| methods[position].runs[0]).collect::<Vec<_>>();
    let mut sets = classes(methods.iter().enumerate().filter_map(key));
    sets.retain(|set| set.len() > 1 && has_distinct_seeds(runs, &members(set)));
    let (mut joined, mut gone) = (Vec::new(), HashSet::new());
    for set in &sets {
        let own = members(set);
        let is_sure = sets.len() > 1 || !runs[own[0]].configured.values.is_empty();
        if is_sure || set.len() > 2 {
            let above = folder(&runs[own[0]].name);
            let family = if above.is_empty() { UNNAMED.into() } else { family(above) };
            joined.push(Method { runs: own, family, is_doubted: !is_sure });
            gone.extend(set.iter().copied());
        }
    }
    let kept = methods.into_iter().enumerate().filter(|(position, _)| !gone.contains(position));
    kept.map(|(_, method)| method).chain(joined).collect()
}

/// A method keeps the name of its runs. Those that share one also get the fewest settings that tell them apart.
fn names(runs: &[Run], methods: &[Method]) -> Vec<String> {
    let mut names: Vec<_> = methods.iter().map(|method| method.family.clone()).collect();
    for namesakes in classes(methods.iter().map(|method| &method.family).enumerate()) {
        if namesakes.len() == 1 {
            continue;
        }
        let settings: Vec<BTreeMap<_, _>> =
            namesakes.iter().map(|&at| runs[methods[at].runs[0]].settings().into_iter().collect()).collect();
        let telling = telling_settings(&settings);
        for (&at, own) in namesakes.iter().zip(&settings) {
            let family = Some(names[at].clone()).filter(|family| family != UNNAMED);
            let said = telling.iter().filter_map(|name| Some(in_a_name(name, own.get(*name)?)));
            let words = family.into_iter().chain(said).collect::<Vec<_>>().join(" ").replace(" /", "/");
            names[at] =
                if words.is_empty() { "default".into() } else { words.trim_start_matches('/').into() };
        }
    }
    names
}

fn is_algorithm(name: &str) -> bool {
    ["algorithm", "algo", "algo.name", "algorithm.name"].contains(&name)
}

fn is_environment(name: &str) -> bool {
    ["env", "env_id", "env_name", "env.id", "env.name"].contains(&name)
}

fn telling_settings(all: &[BTreeMap<String, String>]) -> Vec<&str> {
    let names: BTreeSet<_> = all.iter().flat_map(BTreeMap::keys).map(String::as_str).collect();
    let count = |chosen: &[&str]| {
        let values = |own| chosen.iter().map(|name| BTreeMap::get(own, *name)).collect::<Vec<_>>();
        all.iter().map(values).collect::<HashSet<_>>().len()
    };
    let mut names: Vec<_> = names.into_iter().filter(|name| count(&[name]) > 1).collect();
    names.sort_by_key(|name| (!is_algorithm(name), !is_environment(name), name.len()));
    let mut chosen = Vec::new();
    for name in names {
        if chosen.len() < MOST_SETTINGS_IN_A_NAME && count(&[&chosen[..], &[name]].concat()) > count(&chosen)
        {
            chosen.push(name);
        }
    }
    chosen
}

fn in_a_name(name: &str, value: &str) -> String {
    match name.rsplit('.').next().filter(|last| !["name", "type"].contains(last)).unwrap_or(name) {
        _ if is_algorithm(name) => value.into(),
        _ if is_environment(name) => format!("/{value}"),
        "learning_rate" => format!("lr={value}"),
        short => format!("{short}={value}"),
    }
}
