//! The files of experiment trackers. Only series, names and settings are read from them.

mod history;
mod mlflow;
mod naming;
mod stores;
mod trackio;
mod wandb;

use std::collections::BTreeMap;

use episcope_containers::blob::InputFile;
use episcope_core::inspection::SeriesSummary;
use episcope_core::log::{Block, TrainingRun};
use serde_json::{Map, Value as Json};

pub use self::stores::Bookkeeping;
pub(crate) use self::stores::{Store, Stores, is_private};
use crate::containers::sqlite::Database;
use crate::error::{RecordError, Result, not_records};
use crate::notes::Notes;
use crate::{LogSummary, Opened, Rejected, logs};

/// A run as its tracker holds it.
#[derive(Default)]
struct Tracked {
    writer: &'static str,
    /// The folder in which the tracker keeps its files.
    place: String,
    project: String,
    group: String,
    name: String,
    settings: Map<String, Json>,
    /// Its user and host, which its names and settings may repeat.
    identities: Vec<String>,
    blocks: Vec<Block>,
    warnings: Vec<String>,
    file: String,
}

type ReadDatabase = fn(&Database, &str, &mut Notes) -> Result<Option<Vec<Tracked>>>;

/// Each declines a database that lacks its tables.
const DATABASES: &[ReadDatabase] = &[mlflow::read_database, trackio::read];

fn read(store: &Store, notes: &mut Notes) -> Result<Vec<Tracked>> {
    match store {
        Store::Wandb(files) => wandb::read(files, notes).map(|run| vec![run]),
        Store::Mlflow(run) => mlflow::read_folder(run, notes).map(|run| vec![run]),
        Store::Database(file, wal) => read_database(file, wal.as_ref(), notes),
    }
}

fn read_database(file: &InputFile, wal: Option<&InputFile>, notes: &mut Notes) -> Result<Vec<Tracked>> {
    let database = Database::open(&file.data, wal.map(|wal| &wal.data), notes)?;
    let advice = "if a file that ends in -wal lies beside it, open both, as the latest rows are in that";
    let may_lack_rows = database.writes_ahead && wal.is_none();
    for read in DATABASES {
        match read(&database, &file.path, notes)? {
            Some(runs) if may_lack_rows && runs.is_empty() => break,
            Some(runs) => {
                if may_lack_rows {
                    notes.say(advice);
                }
                return Ok(runs);
            }
            None => {}
        }
    }
    let cause = "the SQLite database holds no runs of MLflow or Trackio";
    not_records(if may_lack_rows { format!("{cause}; {advice}") } else { cause.into() })
}

pub(crate) fn add_runs(stores: &Stores, opened: &mut Opened) {
    let mut all = Vec::new();
    for store in &stores.0 {
        let (file, mut notes) = (store.file().clone(), Notes::default());
        let runs = read(store, &mut notes).and_then(|mut runs| {
            let count = runs.len();
            runs.retain(|run| !run.blocks.is_empty());
            (runs.len()..count).for_each(|_| notes.skip("run", "with no logged numbers", None));
            if runs.is_empty() { not_records("it holds no logged numbers") } else { Ok(runs) }
        });
        match runs {
            Ok(runs) => {
                let (path, warnings) = (file.path, notes.into_warnings());
                let series = summaries(&runs);
                let with_file = |run| Tracked { warnings: warnings.clone(), file: path.clone(), ..run };
                all.extend(runs.into_iter().map(with_file));
                opened.log_files.push(LogSummary { path, series, warnings });
            }
            Err(cause @ RecordError::NotRecords(_)) => opened.skipped.push(Rejected { file, cause }),
            Err(cause) => opened.errors.push(Rejected { file, cause }),
        }
    }
    all.iter_mut().for_each(naming::withhold_identities);
    let names = naming::names(&all, &opened.logs);
    for (tracked, (name, group)) in all.into_iter().zip(names) {
        let Tracked { writer, settings, blocks, warnings, file, .. } = tracked;
        opened.settings.insert(name.clone(), settings.into());
        let (files, writer) = (vec![file], writer.into());
        let mut run = TrainingRun { name, group, files, writer, return_series: None, blocks, warnings };
        logs::runs::finish(&mut run, &[]);
        opened.logs.push(run);
    }
}

/// Of a file's runs, one after another.
fn summaries(runs: &[Tracked]) -> BTreeMap<String, SeriesSummary> {
    let mut values = BTreeMap::<&str, Vec<f64>>::new();
    for series in runs.iter().flat_map(|run| &run.blocks).flat_map(|block| &block.series) {
        values.entry(&series.name).or_default().extend(&series.values);
    }
    values.into_iter().filter_map(|(name, values)| Some((name.into(), SeriesSummary::of(&values)?))).collect()
}
