//! Which run each log is of.

use std::collections::{HashMap, HashSet};

use episcope_core::seeds::group_name;
use episcope_core::text::{file_name, folder, letters_and_digits};
use episcope_saved::Renaming;

use super::names::{classes, family, is_of_one_run, is_shelf, without_shelves};
use super::settings_files::SettingsFiles;
use super::{Run, methods};

pub struct LogPlace<'a> {
    /// Its folder, its file without extension, or either with its label in a table.
    pub name: &'a str,
    /// By its name, or by the columns of its table.
    pub group: &'a str,
    pub file: &'a str,
    /// Among a run's logs, the lowest comes first.
    pub precedence: u8,
    /// Its configuration, if a tracker keeps that with it.
    pub settings: Option<&'a serde_json::Value>,
}

/// Gives the positions of each log and of its run, and adds the runs that have no checkpoint.
pub(super) fn attach(
    logs: &[LogPlace],
    runs: &mut Vec<Run>,
    files: &mut SettingsFiles,
) -> Vec<(usize, usize)> {
    // A table that was split holds several runs, whatever folder it lies in.
    let mut is_whole = vec![true; logs.len()];
    for shares in classes(logs.iter().map(|log| log.file).enumerate()) {
        shares.iter().for_each(|&index| is_whole[index] = shares.len() == 1);
    }
    let homes = homes(logs, &is_whole, runs, files);
    for (log, home) in logs.iter().zip(&homes) {
        log.settings.into_iter().for_each(|settings| files.add(home, settings));
    }
    let places = runs
        .iter()
        .enumerate()
        .flat_map(|(index, run)| [(run.folder.as_ref(), index), (Some(&run.path), index)]);
    let by_place: HashMap<&str, usize> =
        places.filter_map(|(place, index)| Some((place?.as_str(), index))).collect();
    let sets = classes(homes.iter().zip(&is_whole).enumerate());
    let mut owners: Vec<_> =
        sets.iter().map(|set| by_place.get(homes[set[0]]).copied().filter(|_| is_whole[set[0]])).collect();
    match_by_name(runs, &sets.iter().map(|set| homes[set[0]]).collect::<Vec<_>>(), &mut owners);

    let lone = sets.iter().zip(&owners).filter(|(_, owner)| owner.is_none());
    let run = |(set, _): (&Vec<usize>, _)| {
        let (home, log) = (homes[set[0]], &logs[set[0]]);
        let is_folder =
            is_whole[set[0]] && log.file.strip_prefix(home).is_some_and(|rest| rest.starts_with('/'));
        let method = if log.group == group_name(log.name) { String::new() } else { log.group.into() };
        Run { path: home.into(), folder: is_folder.then(|| home.into()), method, ..Run::default() }
    };
    let mut added: Vec<_> = lone.map(run).collect();
    files.describe(&mut added);
    place(&mut added, runs);
    let mut next = runs.len()..;
    runs.extend(added);

    let mut attached = Vec::new();
    for (mut set, owner) in sets.into_iter().zip(owners) {
        let run = owner.or_else(|| next.next()).unwrap_or_default();
        let is_of_evaluation = |index: usize| {
            ["eval", "test"].iter().any(|word| logs[index].name[homes[index].len()..].contains(word))
        };
        set.sort_by_key(|&index| (is_of_evaluation(index), logs[index].precedence));
        attached.extend(set.into_iter().map(|index| (index, run)));
    }
    attached
}

/// The path of each log's run: a folder above it that is known to be one, or else its own.
fn homes<'a>(logs: &[LogPlace<'a>], is_whole: &[bool], runs: &[Run], files: &SettingsFiles) -> Vec<&'a str> {
    let of_policies: HashSet<&str> = runs.iter().filter_map(|run| run.folder.as_deref()).collect();
    let of_logs: HashSet<&str> = logs.iter().map(|log| log.name).collect();
    let is_run = |path: &str| {
        !path.is_empty()
            && (of_policies.contains(path)
                || of_logs.contains(path)
                || files.has(path)
                || is_of_one_run(file_name(path)))
    };
    // Stable-Baselines3 numbers a folder for each training, as in `tb/PPO_1`. Several are several runs.
    let mut numbered: HashMap<&str, usize> = HashMap::new();
    for log in logs.iter().filter(|log| is_of_one_run(file_name(log.name))) {
        *numbered.entry(without_shelves(folder(log.name))).or_default() += 1;
    }
    let mut homes: Vec<&str> = Vec::new();
    for (log, &is_whole) in logs.iter().zip(is_whole) {
        let (own, above) = (file_name(log.name), without_shelves(folder(log.name)));
        let is_part = match () {
            () if of_policies.contains(log.name) => false,
            () if is_shelf(own) => true,
            () if is_of_one_run(own) => {
                numbered[above] == 1 && (of_policies.contains(above) || is_of_one_run(file_name(above)))
            }
            () => of_policies.contains(above) && is_of_one_run(file_name(above)),
        };
        let between = std::iter::successors(Some(folder(log.name)), |path| {
            (path.len() > above.len()).then(|| folder(path))
        });
        let of_policy = between.clone().find(|path| !path.is_empty() && of_policies.contains(path));
        let home = of_policy.or(between.filter(|path| is_run(path)).last());
        homes.push(home.filter(|_| is_whole && is_part).unwrap_or(log.name));
    }
    homes
}

/// Finds the checkpoints of logs that lie elsewhere, as `tb/ppo_1` does from `models/ppo_1.zip`.
fn match_by_name(runs: &[Run], homes: &[&str], owners: &mut [Option<usize>]) {
    let key = |name: &str| name.split(['/', '_', '-']).map(letters_and_digits).collect::<Vec<_>>().join(" ");
    let mut by_name: HashMap<String, Option<usize>> = HashMap::new();
    for (index, run) in runs.iter().enumerate() {
        by_name.entry(key(&run.name)).and_modify(|known| *known = None).or_insert(Some(index));
    }
    let found = |home: &str| {
        // TensorBoard's folder for the run `ppo_seed0` is `ppo_seed0_1`.
        let tails = std::iter::once(home).chain(home.match_indices('/').map(|(at, _)| &home[at + 1..]));
        let mut tails = tails.flat_map(|tail| [tail, tail.strip_suffix("_1").unwrap_or(tail)]);
        tails.find_map(|tail| *by_name.get(&key(tail))?)
    };
    let lone = homes.iter().enumerate().filter(|(position, _)| owners[*position].is_none());
    let matches: HashMap<_, _> = lone.filter_map(|(position, home)| Some((position, found(home)?))).collect();
    for rivals in classes(matches.iter().map(|(position, run)| (*position, run))) {
        if let [only] = rivals[..] {
            owners[only] = Some(matches[&only]);
        }
    }
}

/// Names the runs that have only logs, and gives them methods. `known` are those with checkpoints.
fn place(added: &mut [Run], known: &[Run]) {
    if known.is_empty() && !added.iter().any(Run::has_settings) {
        // With nothing but paths to go by, the paths are the names.
        for run in added.iter_mut() {
            run.name.clone_from(&run.path);
            if run.method.is_empty() {
                run.method = group_name(&run.path);
            }
        }
        return methods::settle(added);
    }
    // A run that broke off before its first checkpoint is still a seed of its method.
    let mut kin: HashMap<_, Option<&Run>> = HashMap::new();
    for run in known.iter().filter(|run| run.doubt.is_none()) {
        let known = kin
            .entry((family(run.folder.as_ref().unwrap_or(&run.path)), &run.as_written.values))
            .or_insert(Some(run));
        *known = known.filter(|other| other.method == run.method);
    }
    methods::group(added);
    let (mut names, mut methods) = (Renaming::default(), Renaming::default());
    for run in known {
        names.give(&run.path, &run.name);
        methods.give(&format!("known {}", run.method), &run.method);
    }
    for run in added {
        let written = run.as_written.values.clone();
        match kin.get(&(family(&run.path), &written)).copied().flatten() {
            Some(sibling) => {
                let above = sibling.path.strip_suffix(&sibling.name).unwrap_or_default();
                run.name = run.path.strip_prefix(above).unwrap_or(&run.name).into();
                (run.method, run.doubt) = (sibling.method.clone(), None);
            }
            None => run.method = methods.give(&run.method, &run.method),
        }
        run.name = names.give(&format!("log {}", run.path), &run.name);
    }
}
