//! Finds the trackers' files in a heap, without reading them.

use std::collections::{HashMap, HashSet};

use episcope_containers::blob::InputFile;
use episcope_containers::sniff::Kind;
use episcope_containers::unpack::{Entry, is_clutter};
use episcope_core::text::{file_name, folder, stem};

/// What Weights & Biases keeps in a run's folder, apart from the user's own files.
const OF_WANDB_RUN: &str = "logs tmp files/code files/media files/config.yaml files/output.log \
    files/requirements.txt files/conda-environment.yaml files/diff.patch files/wandb-metadata.json \
    files/wandb-summary.json";
const BESIDE_WANDB_RUNS: &str = "debug.log debug-internal.log settings";
/// Artifacts are the user's own files, such as checkpoints.
const OF_MLFLOW: &str = "meta.yaml metrics params tags inputs outputs datasets traces";

pub(crate) enum Store {
    /// A run that is resumed starts a new file, under the same name.
    Wandb(Vec<InputFile>),
    Mlflow(MlflowRun),
    /// With its `-wal` file.
    Database(InputFile, Option<InputFile>),
}

/// The folder `EXPERIMENT/RUN`.
pub(crate) struct MlflowRun {
    pub meta: InputFile,
    /// One for each metric and each parameter, among others.
    pub files: Vec<InputFile>,
    pub experiment_meta: Option<InputFile>,
}

impl Store {
    /// The one by which it is reported.
    pub fn file(&self) -> &InputFile {
        match self {
            Self::Wandb(files) => &files[0],
            Self::Mlflow(MlflowRun { meta: file, .. }) | Self::Database(file, _) => file,
        }
    }
}

/// The paths of the files and folders that a tool keeps for itself. They are no policies, and no logs of their own.
pub struct Bookkeeping(HashSet<String>);

fn above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| folder(path)))
}

pub(super) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.into() } else { format!("{folder}/{name}") }
}

/// The text of a `meta.yaml` that MLflow wrote, for a run, an experiment or a model.
pub(super) fn mlflow_meta(file: &InputFile) -> Option<String> {
    let head = (file_name(&file.path) == "meta.yaml").then(|| file.data.head(1 << 16).ok())??;
    let text = String::from_utf8_lossy(&head).into_owned();
    text.lines()
        .any(|line| line.starts_with("artifact_uri:") || line.starts_with("artifact_location:"))
        .then_some(text)
}

fn is_mlflow_run(file: &InputFile) -> bool {
    mlflow_meta(file).is_some_and(|text| text.contains("artifact_uri:"))
}

pub(crate) fn is_private(entry: &Entry) -> bool {
    matches!(entry.kind, Ok(Kind::Wandb | Kind::Sqlite | Kind::SqliteWal | Kind::Parquet))
        || file_name(&entry.file.path) == "wandb-metadata.json"
        || entry.file.path.ends_with(".wandb")
        || mlflow_meta(&entry.file).is_some()
}

impl Bookkeeping {
    pub fn among(entries: &[Entry]) -> Self {
        let mut paths = HashSet::new();
        let within =
            |home: &str, names: &str| names.split(' ').map(|name| joined(home, name)).collect::<Vec<_>>();
        for Entry { file, kind, .. } in entries {
            let (path, home) = (&file.path, folder(&file.path));
            paths.extend(match kind {
                Ok(Kind::Wandb) if is_wandb_run(home) => {
                    [within(home, OF_WANDB_RUN), within(folder(home), BESIDE_WANDB_RUNS)].concat()
                }
                Ok(Kind::Sqlite) => {
                    vec![format!("{path}-wal"), format!("{path}-shm"), joined(home, stem(path)) + ".lock"]
                }
                // LeRobot's statistics bear the names of a rollout's keys.
                Ok(Kind::Parquet)
                    if file_name(folder(home)) == "data" && file_name(home).starts_with("chunk-") =>
                {
                    within(folder(folder(home)), "meta videos")
                }
                _ if mlflow_meta(file).is_some() => within(home, OF_MLFLOW),
                _ => continue,
            });
        }
        Self(paths)
    }

    pub fn holds(&self, path: &str) -> bool {
        !self.0.is_empty() && above(path).any(|path| self.0.contains(path))
    }
}

/// Whether a folder is one that Weights & Biases made for a run.
fn is_wandb_run(path: &str) -> bool {
    ["run-", "offline-run-", "latest-run"].iter().any(|start| file_name(path).starts_with(start))
}

/// The folder from which the script that made a `.wandb` file was run.
pub(super) fn wandb_place(path: &str) -> &str {
    let home = folder(path);
    let home = if is_wandb_run(home) { folder(home) } else { home };
    if file_name(home) == "wandb" { folder(home) } else { home }
}

pub(crate) struct Stores(pub(super) Vec<Store>);

impl Stores {
    /// Takes them out of the entries, with all that their tools keep beside them.
    pub fn take_from(entries: &mut Vec<Entry>) -> Self {
        let (bookkeeping, mut stores) = (Bookkeeping::among(entries), Vec::new());
        let is_tracked = |entry: &mut Entry| {
            let is_store =
                matches!(entry.kind, Ok(Kind::Wandb | Kind::Sqlite)) && !is_clutter(&entry.file.path);
            is_store || bookkeeping.holds(&entry.file.path)
        };
        let taken: Vec<_> = entries.extract_if(.., is_tracked).collect();
        let metas = taken.iter().map(|entry| &entry.file).filter(|file| file_name(&file.path) == "meta.yaml");
        let metas: HashMap<_, _> = metas.map(|file| (folder(&file.path), file)).collect();
        let mut positions = HashMap::new();
        for Entry { file, kind, .. } in taken.iter().filter(|entry| !entry.file.path.contains("/.trash/")) {
            let (key, store) = match kind {
                Ok(Kind::Wandb) if is_wandb_run(folder(&file.path)) => {
                    (joined(wandb_place(&file.path), file_name(&file.path)), Store::Wandb(Vec::new()))
                }
                Ok(Kind::Wandb) => (file.path.clone(), Store::Wandb(Vec::new())),
                Ok(Kind::Sqlite) => (format!("{}-wal", file.path), Store::Database(file.clone(), None)),
                _ if is_mlflow_run(file) => {
                    let experiment_meta = metas.get(folder(folder(&file.path))).copied().cloned();
                    let run = MlflowRun { meta: file.clone(), files: Vec::new(), experiment_meta };
                    (folder(&file.path).into(), Store::Mlflow(run))
                }
                _ => continue,
            };
            let position = *positions.entry(key).or_insert(stores.len());
            stores.extend((position == stores.len()).then_some(store));
            if let Store::Wandb(files) = &mut stores[position] {
                files.push(file.clone());
            }
        }
        for Entry { file, .. } in &taken {
            match above(&file.path).find_map(|path| positions.get(path)).map(|&at| &mut stores[at]) {
                Some(Store::Mlflow(run)) => run.files.push(file.clone()),
                Some(Store::Database(_, wal)) => *wal = Some(file.clone()),
                _ => {}
            }
        }
        Self(stores)
    }

    pub fn files(&self) -> impl Iterator<Item = &InputFile> {
        self.0.iter().map(Store::file)
    }
}
