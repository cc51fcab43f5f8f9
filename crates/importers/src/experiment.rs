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
use episcope_core::problem::Problem;
use episcope_core::suite::CheckpointId;
use episcope_core::suite::grouping::{Doubt, GroupedPolicy, GroupedRun, Grouping, RunFacts};
use episcope_core::text::{distinct_names, natural_order};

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
    /// `configured` before its free text was withheld.
    as_written: Settings,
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

    pub fn unread(&self) -> Vec<Problem> {
        self.files.unread(&self.runs)
    }

    pub fn grouping(mut self, logs: &[LogPlace]) -> Grouping {
        let mut logs = logs::attach(logs, &mut self.runs, &mut self.files);
        let paths: Vec<_> = self.checkpoints.iter().map(|checkpoint| checkpoint.path.as_str()).collect();
        let policy = |((index, checkpoint), distinct): ((usize, &Checkpoint), String)| {
            let (Run { name, method, .. }, path) = (&self.runs[checkpoint.run], &checkpoint.path);
            let place =
                CheckpointId { method: method.clone(), run: name.clone(), ..checkpoint.place.clone() };
            let name = place.name_from(path, distinct, paths.len() > 1);
            (place.rank(), GroupedPolicy { index, run: checkpoint.run, name, place })
        };
        let mut policies: Vec<_> =
            self.checkpoints.iter().enumerate().zip(distinct_names(&paths)).map(policy).collect();
        policies.sort_by(|a, b| natural_order(&a.1.place.run, &b.1.place.run).then(a.0.cmp(&b.0)));
        // A method's runs stay together, even where their names take turns with another's.
        let by_method = names::classes(policies.iter().map(|(_, policy)| &policy.place.method).enumerate());
        let policies: Vec<_> = by_method.concat().into_iter().map(|at| policies[at].1.clone()).collect();
        // Legends then list the methods as tables do.
        let mut positions = vec![usize::MAX; self.runs.len()];
        policies.iter().enumerate().for_each(|(at, policy)| positions[policy.run] = at);
        logs.sort_by_key(|&(_, run)| positions[run]);
        let grouped = |run: Run| GroupedRun {
            facts: RunFacts {
                seed: run.seed().or_else(|| names::stated_seed(&run.name)),
                settings: run.settings(),
                doubt: run.doubt,
            },
            name: run.name,
            method: run.method,
        };
        Grouping { policies, runs: self.runs.into_iter().map(grouped).collect(), logs }
    }
}

#[cfg(test)]
mod tests {
    use episcope_containers::blob::{Blob, InputFile};
    use episcope_containers::tree::Nothing;
    use episcope_core::policy::PolicyFormat;
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const FOLDERS: &str = "((ppo|é|\\.|logs|tb|seed_[0-2]|sac_[15]00|PPO_1|10-22-03|\\.hydra|)/){0,3}";

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(17), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_file_gets_one_run_and_runs_with_different_settings_are_never_pooled(
            models in prop::collection::btree_set((FOLDERS, "model|best_model|ppo_[0-9]_steps|sac_[0-9]{1,3}"), 0..8),
            logs in prop::collection::btree_set((FOLDERS, "train|ppo_1|other"), 0..6),
            configs in prop::collection::vec((FOLDERS, "(lr: [12]\n)?(seed: [01]\n)?|[ -~\n]{0,40}|\\{\"lr\": [12]\\}", "yaml|json"), 0..5),
        ) {
            let policy = |(folder, name): &(String, String)| {
                let (parts, statistics, configs) = Default::default();
                PolicyFiles { format: PolicyFormat::Onnx, model: format!("{folder}{name}.onnx"), parts, statistics, configs, robot: Vec::new() }
            };
            let entry = |(folder, text, kind): &(String, String, String)| {
                Entry::of(InputFile { path: format!("{folder}config.{kind}"), data: Blob::from_bytes(text.clone().into_bytes()) })
            };
            let names: Vec<_> = logs.iter().map(|(folder, name)| format!("{folder}{name}")).collect();
            let groups: Vec<_> = names.iter().map(|name| episcope_core::seeds::group_name(name)).collect();
            let logs: Vec<_> =
                names.iter().zip(&groups).map(|(name, group)| LogPlace { name, group, file: name, precedence: 0, settings: None }).collect();
            let (entries, policies): (Vec<_>, Vec<_>) = (configs.iter().map(entry).collect(), models.iter().map(policy).collect());
            let grouping = Experiment::of(&entries, &policies, &Nothing).grouping(&logs);

            prop_assert_eq!((grouping.policies.len(), grouping.logs.len()), (policies.len(), logs.len()));
            prop_assert_eq!(&grouping.policies, &Experiment::of(&entries, &policies, &Nothing).grouping(&[]).policies);
            let rate = |run: &GroupedRun| run.facts.settings.iter().find(|(name, _)| name == "learning_rate").cloned();
            for (index, a) in grouping.runs.iter().enumerate() {
                for b in &grouping.runs[..index] {
                    prop_assert!(a.method != b.method || rate(a).zip(rate(b)).is_none_or(|(a, b)| a == b));
                }
            }
        }
    }
}
