//! The rollouts and logs that stay in this worker, so that the page holds only what it shows.

use std::collections::{HashMap, HashSet};

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::sniff::Kind;
use episcope_containers::tree::Surroundings;
use episcope_containers::unpack::{Entry, unpack};
use episcope_core::inspection::{FileReport, Inspection};
use episcope_core::log::TrainingRun;
use episcope_core::policy::PolicyFiles;
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Discovery, LogRef, Reading, Records, RolloutRef, Stretch, Wanted};
use episcope_core::rollout::Mapping;
use episcope_core::suite::ScoreTable;
use episcope_core::text::folder;
use episcope_importers::checkpoint::holds_table_and_log;
use episcope_importers::discover_entries;
use episcope_importers::experiment::{Experiment, LogPlace, is_only_settings};
use episcope_records::{Bookkeeping, Opened, Rejected, Rollout};

const CHANGED: &str = "the file has changed since it was opened; open it again";

#[derive(Default)]
pub struct Datasets {
    opened: HashMap<u32, Opened>,
    /// For the next opening.
    pub ahead: Vec<Stretch>,
}

episcope_core::part!(
    Opening,
    "the reader of rollouts and logs",
    open_records as fn(Vec<Entry>, &Reading, &[Stretch]) -> Opened
);

impl Datasets {
    /// Policies are taken out first, since a checkpoint may also hold a list of rewards.
    pub fn open(
        &mut self,
        dataset: u32,
        files: &[InputFile],
        reading: &Reading,
        beyond: &dyn Surroundings,
    ) -> Result<(Discovery, Records), Problem> {
        let (ahead, mut entries) = (std::mem::take(&mut self.ahead), unpack(files));
        add_wal_files(&mut entries, beyond);
        let has_secrets = entries.iter().any(episcope_records::is_private);
        // An MLflow metric called `q_values` would pass for a Q-table.
        let bookkeeping = Bookkeeping::among(&entries);
        let of_trackers: Vec<_> =
            entries.extract_if(.., |entry| bookkeeping.holds(&entry.file.path)).collect();
        // Policies tell which logs are of one run, so they are looked for even if they are not wanted.
        let found = match reading.only {
            Some(_) => Discovery::default(),
            None => discover_entries(&entries, &reading.given, beyond),
        };
        let experiment = Experiment::of(&entries, &found.policies, beyond);
        // The many pickles of an RLlib checkpoint would pass for logs.
        let modules = found.policies.iter().filter(|policy| policy.model.ends_with("module_state.pkl"));
        let pickles: HashSet<String> = modules.flat_map(PolicyFiles::paths).cloned().collect();
        let mut discovery = if reading.wanted == Wanted::Records { Discovery::default() } else { found };
        let mut unread = experiment.unread();
        if reading.wanted == Wanted::Policies {
            unread.extend(discovery.others.iter().map(|(path, problem)| problem.clone().about(path)));
            discovery.grouping = experiment.grouping(&[]);
            return Ok((discovery, Records { unread, has_secrets, ..Records::default() }));
        }
        let loose = discovery
            .strays
            .iter()
            .map(|(path, _)| path)
            .chain(discovery.plants.iter().map(|(path, _)| path));
        let reported = unread.iter().flat_map(|problem| &problem.source);
        let taken: HashSet<_> =
            discovery.policies.iter().flat_map(PolicyFiles::paths).chain(loose).chain(reported).collect();
        entries.retain(|Entry { file, kind, .. }| {
            !taken.contains(&file.path)
                || kind.as_ref().is_ok_and(|&kind| holds_table_and_log(&file.path, &file.data, kind))
        });
        entries
            .retain(|entry| !pickles.contains(&entry.file.path) || reading.given.contains(&entry.file.path));
        // Files of settings have been used, and need no notice. One in JSON may hold a log besides.
        let is_used = |file: &InputFile| is_only_settings(file) && !reading.given.contains(&file.path);
        entries.retain(|Entry { file, .. }| file.path.ends_with(".json") || !is_used(file));
        entries.extend(of_trackers);
        let mut opened =
            if entries.is_empty() { Opened::default() } else { Opening::get()?(entries, reading, &ahead) };
        opened.skipped.retain(|rejected| !is_used(&rejected.file) && !taken.contains(&rejected.file.path));
        let places: Vec<_> = opened.logs.iter().map(|run| log_place(run, &opened)).collect();
        discovery.grouping = experiment.grouping(&places);
        discovery.grouping.policies.truncate(discovery.policies.len());
        let faulty = discovery.others.iter().filter(|(_, problem)| problem.kind != ProblemKind::Foreign);
        let faulty: HashSet<_> = faulty.map(|(path, _)| path).collect();
        let is_bystander = |path: &String| !faulty.contains(path);
        let problem = |Rejected { file, cause }: &Rejected, is_foreign: bool| {
            Problem::new(
                if is_foreign { ProblemKind::Foreign } else { ProblemKind::Invalid },
                cause.to_string(),
            )
            .about(&file.path)
        };
        let errors = unread.into_iter().chain(opened.errors.iter().map(|rejected| problem(rejected, false)));
        let with_file = |table: &ScoreTable| {
            let file = opened.log_files.iter().find(|file| file.path == table.file)?;
            Some((table.clone(), FileReport::log(file.series.clone()), file.warnings.clone()))
        };
        let records = Records {
            rollouts: opened.rollouts.iter().map(|rollout| rollout.info().clone()).collect(),
            logs: opened.logs.iter().map(TrainingRun::info).collect(),
            scores: opened.scores.iter().filter_map(with_file).collect(),
            questions: opened.questions.clone(),
            has_secrets: has_secrets || opened.has_secrets,
            unread: errors
                .chain(
                    opened
                        .skipped
                        .iter()
                        .map(|rejected| problem(rejected, is_bystander(&rejected.file.path))),
                )
                .collect(),
        };
        self.opened.insert(dataset, Opened { errors: Vec::new(), skipped: Vec::new(), ..opened });
        Ok((discovery, records))
    }

    pub fn close(&mut self, dataset: u32) {
        self.opened.remove(&dataset);
    }

    pub fn rollout(&mut self, wanted: &RolloutRef) -> Result<&Rollout, Problem> {
        let rollout = self
            .opened
            .get_mut(&wanted.dataset)
            .and_then(|opened| opened.rollouts.get_mut(wanted.index))
            .ok_or(CHANGED)?;
        if rollout.info().mapping != wanted.mapping {
            rollout.remap(wanted.mapping.clone()).map_err(|error| error.to_string())?;
        }
        Ok(rollout)
    }

    pub fn logs(&mut self, wanted: &[LogRef]) -> Result<Vec<&TrainingRun>, Problem> {
        for log in wanted {
            let run = self
                .opened
                .get_mut(&log.dataset)
                .and_then(|opened| opened.logs.get_mut(log.index))
                .ok_or(CHANGED)?;
            run.group.clone_from(&log.group);
        }
        Ok(wanted.iter().map(|log| &self.opened[&log.dataset].logs[log.index]).collect())
    }

    pub fn inspect(&mut self, rollouts: &[RolloutRef], logs: &[LogRef]) -> Result<Inspection, Problem> {
        rollouts.iter().try_for_each(|rollout| self.rollout(rollout).map(drop))?;
        self.logs(logs)?;
        // Several runs can share one table.
        let mut seen = HashSet::new();
        let files_of = |log: &LogRef| {
            let (dataset, opened) = (log.dataset, &self.opened[&log.dataset]);
            let paths = &opened.logs[log.index].files;
            opened
                .log_files
                .iter()
                .filter(move |file| paths.contains(&file.path))
                .map(move |file| (dataset, file))
        };
        let files =
            logs.iter().flat_map(files_of).filter(|(dataset, file)| seen.insert((*dataset, &file.path)));
        let rollouts = rollouts.iter().map(|rollout| &self.opened[&rollout.dataset].rollouts[rollout.index]);
        let runs = logs.iter().map(|log| &self.opened[&log.dataset].logs[log.index]);
        Ok(episcope_records::inspect_some(rollouts, runs, files.map(|(_, file)| file)))
    }
}

/// A database that was named alone has its latest rows beside it. Where there is seen to be none, an empty file says so.
fn add_wal_files(entries: &mut Vec<Entry>, beyond: &dyn Surroundings) {
    let databases =
        entries.iter().filter(|entry| entry.kind == Ok(Kind::Sqlite) && beyond.has(&entry.file.path));
    for path in databases.map(|entry| format!("{}-wal", entry.file.path)).collect::<Vec<_>>() {
        let data = if beyond.has(&path) { beyond.open(&path) } else { Some(Blob::from_bytes(Vec::new())) };
        if entries.iter().all(|entry| entry.file.path != path) {
            entries.extend(data.map(|data| Entry::of(InputFile { path, data })));
        }
    }
}

fn log_place<'a>(run: &'a TrainingRun, opened: &'a Opened) -> LogPlace<'a> {
    let precedence = episcope_records::return_precedence(run);
    LogPlace {
        name: &run.name,
        group: &run.group,
        file: run.files.first().map_or("", |path| path),
        precedence,
        settings: opened.settings.get(&run.name),
    }
}

fn open_records(entries: Vec<Entry>, reading: &Reading, ahead: &[Stretch]) -> Opened {
    match &reading.only {
        Some(path) => open_one(entries, path, &reading.mapping),
        None => episcope_records::open_entries(entries, &|_| reading.mapping.clone(), ahead),
    }
}

/// The file may need those beside it, or in its archive.
fn open_one(mut entries: Vec<Entry>, path: &str, mapping: &Mapping) -> Opened {
    let archive = entries.iter().find(|entry| entry.is_unpacked && path.starts_with(&entry.file.path));
    let archive = archive.map(|entry| format!("{}/", entry.file.path));
    let shares_archive = |other: &str| archive.as_ref().is_some_and(|archive| other.starts_with(archive));
    let bookkeeping = Bookkeeping::among(&entries);
    entries.retain(|Entry { file, kind, .. }| {
        let is_tracked = matches!(kind, Ok(Kind::Wandb)) || bookkeeping.holds(&file.path);
        folder(&file.path) == folder(path) || shares_archive(&file.path) || is_tracked
    });
    let mut opened = episcope_records::open_entries(
        entries,
        &|other| {
            if other == path { mapping.clone() } else { Mapping::default() }
        },
        &[],
    );
    opened.rollouts.retain(|rollout| rollout.info().path == path);
    opened.logs.retain(|run| run.files.iter().any(|file| file == path));
    opened.scores.retain(|table| table.file == path);
    opened.questions.retain(|(file, _)| file == path);
    opened.errors.retain(|rejected| rejected.file.path == path);
    opened.skipped.retain(|rejected| rejected.file.path == path);
    opened
}
