//! Which checkpoints are of one run.

use std::collections::{HashMap, HashSet};

use episcope_core::policy::PolicyFiles;
use episcope_core::suite::{CheckpointId, locate};
use episcope_core::text::{file_name, folder, stem};

use super::Run;
use super::names::{classes, is_of_one_run, joined, without_shelves};
use super::training::Training;

pub(super) struct Checkpoint {
    pub path: String,
    pub run: usize,
    /// As yet without its run and method.
    pub place: CheckpointId,
}

struct Located<'a> {
    path: &'a str,
    run: String,
    checkpoint: &'a str,
    training: Option<&'a Training>,
}

impl Located<'_> {
    /// Whether its run is named by the file, rather than by a folder.
    fn is_named(&self) -> bool {
        !self.path.strip_prefix(&self.run).is_some_and(|rest| rest.starts_with('/'))
    }

    fn home(&self) -> &str {
        if self.is_named() { folder(&self.run) } else { &self.run }
    }
}

/// RLlib's weights lie deep in a checkpoint's folder, and rl_games names a run's files by their scores.
fn locate_in_layout(path: &str) -> (String, &str) {
    match path.strip_suffix("/learner_group/learner/rl_module/default_policy/module_state.pkl") {
        Some(checkpoint) => locate(checkpoint),
        None if folder(path).ends_with("/nn") => (folder(folder(path)).into(), stem(path)),
        None => locate(path),
    }
}

/// From `nn/last_ant_ep_40_rew_1.5.pth`.
fn rl_games_epoch(path: &str) -> Option<u64> {
    file_name(path)
        .rsplit_once("_ep_")
        .filter(|_| folder(path).ends_with("/nn"))?
        .1
        .split(['_', '.'])
        .next()?
        .parse()
        .ok()
}

pub(super) fn into_runs(
    policies: &[PolicyFiles],
    trainings: &[Option<Training>],
) -> (Vec<Run>, Vec<Checkpoint>) {
    let mut all = Vec::new();
    for (PolicyFiles { model: path, .. }, training) in policies.iter().zip(trainings) {
        let (mut run, checkpoint) = locate_in_layout(path);
        // As `Pendulum-v1__sac__1__1700001234/sac.onnx`.
        let home = file_name(folder(&run));
        if is_of_one_run(home) && home.split("__").any(|word| word == file_name(&run)) {
            run = folder(&run).into();
        }
        all.push(Located { path, run, checkpoint, training: training.as_ref() });
    }
    for members in classes(all.iter().map(|own| own.run.clone()).enumerate()) {
        part_seeds(&mut all, &members);
    }
    for members in classes(all.iter().map(|own| without_shelves(own.home()).to_owned()).enumerate()) {
        unite(&mut all, &members);
    }

    let checkpoint = |own: &Located| {
        let mut place = CheckpointId::of(own.checkpoint);
        place.step =
            place.step.or(own.training.and_then(|training| training.steps)).or(rl_games_epoch(own.path));
        Checkpoint { path: own.path.into(), run: 0, place }
    };
    let (mut checkpoints, mut runs): (Vec<_>, _) = (all.iter().map(checkpoint).collect(), Vec::new());
    for members in classes(all.iter().map(|own| &own.run).enumerate()) {
        // As `model.zip` and `model.onnx`.
        for namesakes in classes(members.iter().map(|&index| (index, all[index].checkpoint))) {
            for &index in namesakes.iter().filter(|_| namesakes.len() > 1) {
                let Located { path, run, .. } = &all[index];
                let within = path.strip_prefix(run).and_then(|rest| rest.strip_prefix('/'));
                checkpoints[index].place.checkpoint = within.unwrap_or(file_name(path)).into();
            }
        }
        members.iter().for_each(|&index| checkpoints[index].run = runs.len());
        let described = members.iter().filter_map(|&index| Some((index, all[index].training?)));
        let last = described.max_by_key(|(index, _)| checkpoints[*index].place.rank());
        let first = &all[members[0]];
        runs.push(Run {
            path: first.run.clone(),
            folder: Some(first.home().into()),
            saved: last.map(|(_, training)| training.settings.clone()).unwrap_or_default(),
            numbers_seeds: first.path.ends_with(".tar"),
            ..Run::default()
        });
    }
    let mut tenants: HashMap<Option<String>, usize> = HashMap::new();
    runs.iter().for_each(|run| *tenants.entry(run.folder.clone()).or_default() += 1);
    for run in runs.iter_mut().filter(|run| tenants[&run.folder] > 1) {
        run.folder.take_if(|home| *home != run.path);
    }
    (runs, checkpoints)
}

/// `model_0.zip` and `model_1.zip` look like steps of one run, but not if they were trained with different seeds.
fn part_seeds(all: &mut [Located], members: &[usize]) {
    let seed = |&index: &usize| Some((index, all[index].training?.settings.seed?));
    let seeds = classes(members.iter().filter_map(seed));
    for same in seeds.iter().filter(|_| seeds.len() > 1) {
        let run = joined(folder(all[same[0]].path), stem(all[same[0]].path));
        same.iter().for_each(|&index| all[index].run.clone_from(&run));
    }
}

/// `members` lie in one folder, or on its shelves. Callbacks give the files of one run names that have nothing in
/// common: `final_model.zip`, `eval/best_model.zip`, `checkpoints/ppo_2048_steps.zip`.
fn unite(all: &mut [Located], members: &[usize]) {
    let own = || members.iter().map(|&index| &all[index]);
    if own().all(|other| other.run == all[members[0]].run) {
        return;
    }
    let home = without_shelves(all[members[0]].home()).to_owned();
    let names: HashSet<_> = own().filter(|own| own.is_named()).map(|own| file_name(&own.run)).collect();
    let is_staged = own().any(|own| own.is_named() && file_name(&own.run) != own.checkpoint);
    let settings: HashSet<_> = own().filter_map(|own| Some(&own.training?.settings)).collect();
    let is_one_by_name = settings.len() <= 1
        && (names.is_empty() || (names.len() == 1 && (is_staged || is_of_one_run(file_name(&home)))));
    let start = |&index: &usize| Some((index, all[index].training?.started.as_ref()?));
    let mut united =
        if is_one_by_name { vec![members.to_vec()] } else { classes(members.iter().filter_map(start)) };
    // Mere copies of one file stay what their names say.
    let steps = |index: usize| all[index].training.map(|training| training.steps);
    united.retain(|same| is_one_by_name || same.iter().any(|&index| steps(index) != steps(same[0])));
    for same in united {
        let is_all = same.len() == members.len() && !["", "."].contains(&home.as_str());
        let run = if is_all { home.clone() } else { all[same[0]].run.clone() };
        same.iter().for_each(|&index| all[index].run.clone_from(&run));
    }
}
