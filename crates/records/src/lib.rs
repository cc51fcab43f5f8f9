//! Readers of saved rollouts and training logs.
//!
//! [`open`] recognises each file by its content. Text and containers become a `Table` or a tree of values,
//! `structure` tells rollouts from logs, and `rollout` and `logs` make the guesses about each.

mod buffers;
mod containers;
mod error;
pub mod export;
mod file;
mod goal_columns;
pub mod limits;
mod logs;
mod names;
mod notes;
mod parts;
mod policies;
mod rollout;
mod scores;
mod shards;
mod structure;
mod table;
mod tensor;
mod text;
mod totals;
mod trackers;

use std::collections::{BTreeMap, HashMap};

pub use episcope_containers::blob::InputFile;
use episcope_containers::unpack::{Entry, is_clutter, unpack};
use episcope_core::inspection::{FileKind, FileQuestion, FileReport, Inspection, SeriesSummary};
use episcope_core::log::TrainingRun;
use episcope_core::protocol::Stretch;
use episcope_core::question::Question;
use episcope_core::rollout::{Ending, Mapping};
use episcope_core::suite::ScoreTable;
use episcope_saved::envelope::LOGS;
use episcope_saved::packed::unseal_log;

pub use self::error::RecordError;
use self::file::{Folders, Record};
pub use self::logs::runs::return_precedence;
pub use self::parts::{Hdf5, Parquet, Trackers};
pub use self::rollout::Rollout;
pub use self::text::read_ahead;
pub use self::trackers::Bookkeeping;
use self::trackers::Stores;

/// What some files held. One that fails does not affect the others.
#[derive(Default)]
pub struct Opened {
    pub rollouts: Vec<Rollout>,
    pub logs: Vec<TrainingRun>,
    pub scores: Vec<ScoreTable>,
    /// What its tracker holds of each run's configuration, by the run's name. It may have keys and paths.
    pub settings: HashMap<String, serde_json::Value>,
    /// Some file must not be stored as it is: see [`is_private`]. A script may print anything, too.
    pub has_secrets: bool,
    /// The files that the runs came from.
    pub log_files: Vec<LogSummary>,
    /// Files that give no number until an option is set, by path.
    pub questions: Vec<(String, Question)>,
    /// Files that are damaged, ambiguous or over a limit.
    pub errors: Vec<Rejected>,
    /// Files that are something else.
    pub skipped: Vec<Rejected>,
}

#[derive(Clone, Debug)]
pub struct LogSummary {
    pub path: String,
    pub series: BTreeMap<String, SeriesSummary>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Rejected {
    pub file: InputFile,
    pub cause: RecordError,
}

impl std::fmt::Display for Rejected {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.file.path, self.cause)
    }
}

/// Give a folder's files together, since several can make one run or one rollout.
pub fn open(files: &[InputFile]) -> Opened {
    open_with(files, &|_| Mapping::default())
}

/// `corrections` gives those of each path.
pub fn open_with(files: &[InputFile], corrections: &dyn Fn(&str) -> Mapping) -> Opened {
    open_entries(unpack(files), corrections, &[])
}

/// Whether a file is of a kind that holds keys, user names, hosts or paths, even if it cannot be read.
pub fn is_private(entry: &Entry) -> bool {
    file::may_hold_secrets(&entry.file) || trackers::is_private(entry)
}

/// For files whose archives are open already. `ahead` is from [`read_ahead`].
pub fn open_entries(
    mut entries: Vec<Entry>,
    corrections: &dyn Fn(&str) -> Mapping,
    ahead: &[Stretch],
) -> Opened {
    let mut opened = Opened { has_secrets: entries.iter().any(is_private), ..Opened::default() };
    let stores = Stores::take_from(&mut entries);
    let with_kind = |Entry { file, kind, .. }| match is_clutter(&file.path) {
        true => (file, error::not_records("it is a hidden file of the system or of Git")),
        false => (file, kind.map_err(RecordError::from)),
    };
    let files = entries.into_iter().filter(|entry| !entry.is_unpacked).map(with_kind);
    let is_packed = |file: &InputFile| file.data.head(LOGS.len()).is_ok_and(|head| head == LOGS);
    let (packed, files): (Vec<_>, Vec<_>) = files.partition(|(file, kind)| kind.is_ok() && is_packed(file));
    let (variants, files): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|(file, _)| logs::variant::env_name(file).is_some());
    let folders =
        Folders::new(files.iter().filter_map(|(file, kind)| Some((file, *kind.as_ref().ok()?))), ahead);
    let mut log_files = Vec::new();
    for (file, kind) in &files {
        match kind.clone().and_then(|kind| file::read(file, kind, &folders, corrections(&file.path))) {
            Ok(Record::Rollout(rollout)) => opened.rollouts.push(*rollout),
            Ok(Record::Log(mut log)) => {
                opened.has_secrets |= log.writer == logs::PRINTED_LINES;
                let (path, series) = (log.path.clone(), std::mem::take(&mut log.summaries));
                opened.log_files.push(LogSummary { path, series, warnings: log.warnings.clone() });
                log_files.push(log);
            }
            Ok(Record::Scores(tables, series, warnings)) => {
                opened.log_files.push(LogSummary { path: file.path.clone(), series, warnings });
                opened
                    .scores
                    .extend(tables.into_iter().map(|table| ScoreTable { file: file.path.clone(), ..table }));
            }
            Ok(Record::Companion) => {}
            Err(RecordError::Question(question)) => opened.questions.push((file.path.clone(), *question)),
            Err(cause @ RecordError::NotRecords(_)) => {
                opened.skipped.push(Rejected { file: file.clone(), cause })
            }
            Err(cause) => opened.errors.push(Rejected { file: file.clone(), cause }),
        }
    }
    scores::tell_namesakes_apart(&mut opened.scores);
    opened.logs = logs::runs::assemble(log_files);
    if stores.files().next().is_some() {
        match Trackers::get() {
            Ok(add_runs) => add_runs(&stores, &mut opened),
            Err(cause) => opened.errors.extend(
                stores.files().map(|file| Rejected { file: file.clone(), cause: cause.clone().into() }),
            ),
        }
    }
    for (file, _) in variants {
        logs::variant::explain(&mut opened.logs, &file);
        if opened.logs.is_empty() {
            opened.skipped.push(Rejected {
                file,
                cause: RecordError::NotRecords(
                    "it holds a run's settings; open the whole log directory".into(),
                ),
            });
        }
    }
    for (file, _) in packed {
        if let Err(cause) = opened.add_packed_log(&file) {
            opened.errors.push(Rejected { file, cause });
        }
    }
    opened
}

impl Opened {
    /// Adds a run as a workspace holds it.
    fn add_packed_log(&mut self, file: &InputFile) -> error::Result<()> {
        let run =
            unseal_log(&file.data.to_vec()?).map_err(|error| RecordError::Unclear(error.to_string()))?;
        let all = run.blocks.iter().flat_map(|block| block.steps.iter().chain(&block.series));
        let series = all
            .filter_map(|series| Some((series.name.clone(), SeriesSummary::of(&series.values)?)))
            .collect();
        self.log_files.push(LogSummary { path: file.path.clone(), series, warnings: run.warnings.clone() });
        self.logs.push(TrainingRun { files: vec![file.path.clone()], ..run });
        Ok(())
    }
}

/// Reports on all that was opened. Errors and skipped files are among the warnings.
pub fn inspect(opened: &Opened) -> Inspection {
    let mut inspection = inspect_some(&opened.rollouts, &opened.logs, &opened.log_files);
    inspection.questions =
        opened.questions.iter().map(|(path, question)| FileQuestion::new(path, question)).collect();
    inspection.warnings.extend(opened.errors.iter().map(Rejected::to_string));
    let skipped = |file: &Rejected| format!("{}: skipped, as {}", file.file.path, file.cause);
    inspection.warnings.extend(opened.skipped.iter().map(skipped));
    inspection
}

/// Reports on a selection. The files of a run are those whose path is in [`TrainingRun::files`].
pub fn inspect_some<'a>(
    rollouts: impl IntoIterator<Item = &'a Rollout>,
    runs: impl IntoIterator<Item = &'a TrainingRun>,
    log_files: impl IntoIterator<Item = &'a LogSummary>,
) -> Inspection {
    let mut inspection = Inspection::default();
    for run in runs {
        inspection.groups.entry(run.group.clone()).or_default().push(run.name.clone());
    }
    let mut add = |path: &str, report: FileReport, warnings: &[String]| {
        inspection.files.insert(path.to_owned(), report);
        inspection.warnings.extend(warnings.iter().map(|warning| format!("{path}: {warning}")));
    };
    for log in log_files {
        add(&log.path, FileReport::log(log.series.clone()), &log.warnings);
    }
    for rollout in rollouts {
        let (info, episodes) = (rollout.info(), rollout.episodes());
        let unfinished = (0..).zip(&episodes.endings).filter(|(_, ending)| **ending == Ending::Unfinished);
        let summary = (!episodes.all.measures.is_empty()).then(|| rollout.summary()).flatten();
        let metrics = summary.iter().flat_map(|summary| episcope_core::report::metrics(summary, None));
        let report = FileReport {
            kind: FileKind::Rollout,
            series: BTreeMap::new(),
            episodes: info.episodes,
            steps: info.steps,
            returns: if info.has_rewards { episodes.all.returns.clone() } else { Vec::new() },
            unfinished: unfinished.map(|(episode, _)| episode).collect(),
            metrics: metrics.map(|(name, mean)| (name.into(), mean)).collect(),
            measures: episodes
                .all
                .measures
                .iter()
                .map(|measure| (measure.name.clone(), measure.values.clone()))
                .collect(),
            scoring: info.scoring.in_force.0.iter().cloned().collect(),
        };
        add(&info.path, report, &info.warnings);
    }
    inspection
}
