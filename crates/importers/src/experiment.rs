//! Sorts policies and logs into runs, and runs into methods: by seeds and hyperparameters, and then by names.
//!
//! The policies are grouped without regard to the logs, so that a command that reads no log groups them alike.

mod checkpoints;
mod logs;
mod methods;
mod names;
mod settings;
mod settings_files;
mod training;

use episcope_containers::tree::Surroundings;
use episcope_containers::unpack::Entry;
use episcope_core::policy::PolicyFiles;
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{Doubt, GroupedPolicy, GroupedRun, Grouping, RunFacts};
use episcope_core::text::natural_order;

use self::checkpoints::Checkpoint;
pub use self::logs::LogPlace;
use self::settings::Settings;
use self::settings_files::SettingsFiles;
pub use self::settings_files::is_only_settings;

#[derive(Clone, Default)]
struct Run {
    /// Its folder, or its file without stage, step and extension.
    path: String,
    /// The folder that holds it and no other run.
    folder: Option<String>,
    /// What its checkpoint says, and what files of settings do.
    saved: Settings,
    configured: Settings,
    /// Its trainer always ends a run's name with the seed.
    numbers_seeds: bool,
    name: String,
    /// What its name says of its method, until that is settled.
    method: String,
    doubt: Option<Doubt>,
}

impl Run {
    fn seed(&self) -> Option<u64> {
        self.saved.seed.or(self.configured.seed)
    }

    fn has_settings(&self) -> bool {
        !self.saved.values.is_empty() || !self.configured.values.is_empty()
    }

    /// What the model was saved with is more certain than what a file asked for.
    fn settings(&self) -> Vec<(String, String)> {
        let mut all = self.configured.values.clone();
        all.extend(self.saved.values.clone());
        all.into_iter().collect()
    }
}

pub struct Experiment<'a> {
    files: SettingsFiles<'a>,
    runs: Vec<Run>,
    checkpoints: Vec<Checkpoint>,
}

impl<'a> Experiment<'a> {
    pub fn of(entries: &[Entry], policies: &[PolicyFiles], beyond: &'a dyn Surroundings) -> Self {
        let mut files = SettingsFiles::among(entries, beyond);
        let (mut runs, checkpoints) = checkpoints::into_runs(policies, &training::of_each(entries, policies));
        files.describe(&mut runs);
        methods::group(&mut runs);
        Self { files, runs, checkpoints }
    }

    pub fn grouping(mut self, logs: &[LogPlace]) -> Grouping {
        let logs = logs::attach(logs, &mut self.runs, &mut self.files);
        let paths: Vec<_> = self.checkpoints.iter().map(|checkpoint| checkpoint.path.as_str()).collect();
        let policy = |((index, checkpoint), distinct): ((usize, &Checkpoint), String)| {
            let (Run { name, method, .. }, path) = (&self.runs[checkpoint.run], &checkpoint.path);
            let place = CheckpointId { method: method.clone(), run: name.clone(), ..checkpoint.place.clone() };
            let name = place.name_from(path, distinct, paths.len() > 1);
            (place.rank(), GroupedPolicy { index, run: checkpoint.run, name, place })
        };
        let mut policies: Vec<_> =
            self.checkpoints.iter().enumerate().zip(names::distinct_names(&paths)).map(policy).collect();
        policies.sort_by(|a, b| natural_order(&a.1.place.run, &b.1.place.run).then(a.0.cmp(&b.0)));
        let grouped = |run: Run| GroupedRun {
            facts: RunFacts {
                seed: run.seed().or_else(|| names::stated_seed(&run.name)),
                settings: run.settings(),
                doubt: run.doubt,
            },
            name: run.name,
            method: run.method,
        };
        Grouping {
            policies: policies.into_iter().map(|(_, policy)| policy).collect(),
            runs: self.runs.into_iter().map(grouped).collect(),
            logs,
        }
    }
}
