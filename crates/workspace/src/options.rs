//! Options as every front end gives them: by the names that [`flags`] declare, with text for values.

use episcope_core::choice::Choice;
use episcope_core::disturbance::DISTURBANCE_FLAGS;
use episcope_core::policy::{POLICY_FLAGS, PolicyOptions};
use episcope_core::problem::Problem;
use episcope_core::request::{Actions, DEFAULT_EPISODES, RunSettings};
use episcope_core::robot::ROBOT_FLAGS;
use episcope_core::scoring::SCORING_FLAGS;
use episcope_core::setting::{Flag, SettingValues};

use crate::{File, Result, push_new};

/// What each command takes, in groups with a heading. A name counts where it comes first.
pub mod flags {
    use episcope_core::examination::EXAMINATION_FLAGS;
    use episcope_core::policy::POLICY_FLAGS;
    use episcope_core::reading::{CURVE_FLAGS, READING_FLAGS};
    use episcope_core::request::BackendChoice;
    use episcope_core::scoring::SCORING_FLAGS;
    use episcope_core::setting::FlagKind::{Count, File, Names, OneOf, Switch};
    use episcope_core::setting::{Flag, choices};
    use episcope_core::suite::{CHOICE_FLAGS, STATISTICS_FLAGS};

    pub type Group = (&'static str, &'static [Flag]);

    pub const EPISODES: Group = (
        "The episodes",
        &[
            Flag::new("maze", "FILE", "Also run on this maze: # wall, . floor, S start, G goal, L lava"),
            Flag::new("episodes", "N", "Episodes for each policy and environment [default: 1000]").of(Count),
            Flag::new("seed", "FIRST", "Episode i is reset(seed = FIRST + i) [default: 0]").of(Count),
            Flag::new("deterministic", "", "Take the greedy action (the default, except in mazes)")
                .of(Switch),
            Flag::new("horizon", "H", "The step limit [default: the environment's]").of(Count),
        ],
    );
    /// Of every command that runs policies.
    pub const POLICIES: [Group; 7] = [
        (
            "How they are run",
            &[
                Flag::new("env", "ID,ID", "Environments to run every policy on [default: each policy's own]")
                    .of(Names),
                Flag::new("stochastic", "", "Sample actions").of(Switch),
                Flag::new(
                    "backend",
                    "KIND",
                    "Auto takes a hardware GPU for large jobs; gpu also accepts a software adapter",
                )
                .of(OneOf(choices::<BackendChoice>)),
                Flag::new("workers", "N", "CPU workers [default: one for each core]").of(Count),
            ],
        ),
        (
            "Files of every policy",
            &[
                Flag::new(
                    "vecnormalize",
                    "FILE",
                    "Observation statistics: a pickled VecNormalize, or JSON with mean and var",
                )
                .of(File),
                Flag::new("critic", "FILE", "A critic for the Q maps and value estimates, as an ONNX file")
                    .of(File),
            ],
        ),
        ("Corrections to what is inferred", POLICY_FLAGS),
        ("Disturbances", super::DISTURBANCE_FLAGS),
        ("Metrics", SCORING_FLAGS),
        ("A robot of your own", episcope_core::robot::ROBOT_FLAGS),
        ("Choosing among training runs", CHOICE_FLAGS),
    ];
    pub const COVER: Group = ("Output", crate::cover::COVER_FLAGS);

    pub const GATE: Group = ("The gate", crate::gate::GATE_FLAGS);
    pub const STATISTICS: Group = ("Statistics over runs", STATISTICS_FLAGS);
    pub const RETEST: Group = (
        STATISTICS.0,
        &[Flag::new("retest", "", "Run all checkpoints, and then each run's best again on fresh seeds")
            .of(Switch)],
    );
    pub const FINDINGS: Group = (
        "Findings",
        &[Flag::new("compare-actions", "", "Run each result again, to compare greedy with sampled actions")
            .of(Switch)],
    );
    pub const STUDY: [Group; 2] = [
        ("The view", episcope_studies::FLAGS),
        (
            "The view",
            &[Flag::new(
                "probes",
                "XI,Y;XI,Y",
                "States and observations from which to report one step of an RNN or REN",
            )],
        ),
    ];
    pub const SEARCH: [Group; 2] = [
        ("The search", episcope_studies::search::FLAGS),
        (
            "The search",
            &[
                Flag::new("curve", "", "Also search under smaller and larger sizes, for a robustness curve")
                    .of(Switch),
                Flag::new("export", "", "Give each failure in the JSON the file that reproduces it")
                    .of(Switch),
                Flag::new("seed", "S", "The seed of the whole search [default: 0]").of(Count),
                Flag::new("deterministic", "", "Take the greedy action (the default, except in mazes)")
                    .of(Switch),
                Flag::new("horizon", "H", "The step limit [default: the environment's]").of(Count),
            ],
        ),
    ];
    pub const ROBOT_STUDY: Group = ("The view", episcope_studies::robot::FLAGS);
    pub const EXAMINATION: [Group; 2] = [
        (
            "What to examine",
            &[
                Flag::new(
                    "source",
                    "ROLLOUT",
                    "Look at an episode of this saved rollout, rather than of the first policy",
                ),
                Flag::new("episode", "N", "The episode's seed, or its number in the rollout").of(Count),
                Flag::new("step", "N", "The step of that episode").of(Count),
            ],
        ),
        ("What to examine", EXAMINATION_FLAGS),
    ];
    pub const INSPECTION: [Group; 4] = [
        ("Metrics", SCORING_FLAGS),
        ("Metrics", &[Flag::new("horizon", "H", "Score only the first H steps of each episode").of(Count)]),
        ("Corrections to how the files are read", READING_FLAGS),
        ("Training curves, as a workspace shows them", CURVE_FLAGS),
    ];
}

#[derive(Clone, Debug)]
pub enum OptionValue {
    /// Takes back what an earlier call has set.
    Null,
    Text(String),
    List(Vec<String>),
    /// The last is the file that was meant, and any before it hold more of it.
    Files(Vec<File>),
}

#[derive(Clone, Debug, Default)]
pub struct Options(pub Vec<(&'static str, OptionValue)>);

impl Options {
    pub fn get(&self, name: &str) -> Option<&OptionValue> {
        self.0.iter().rfind(|(other, _)| *other == name).map(|(_, value)| value)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.0.push((name, OptionValue::Text(value.to_string())));
        self
    }

    pub fn text(&self, name: &str) -> Option<String> {
        match self.get(name)? {
            OptionValue::Text(text) => Some(text.clone()),
            OptionValue::List(items) => Some(items.join(",")),
            _ => None,
        }
    }

    pub fn names(&self, name: &str) -> Vec<String> {
        match self.get(name) {
            Some(OptionValue::List(items)) => items.clone(),
            Some(OptionValue::Text(text)) => text.split(',').map(|name| name.trim().into()).collect(),
            _ => Vec::new(),
        }
    }

    fn parsed<T>(&self, name: &str, expected: &str, parse: fn(&str) -> Option<T>) -> Result<Option<T>> {
        self.text(name)
            .map(|text| parse(&text).ok_or_else(|| format!("The option '{name}' must be {expected}.").into()))
            .transpose()
    }

    pub fn truth(&self, name: &str) -> Result<Option<bool>> {
        self.parsed(name, "true or false", |text| text.parse().ok())
    }

    pub fn count(&self, name: &str) -> Result<Option<u64>> {
        self.parsed(name, "a whole number, not below 0", |text| text.parse().ok())
    }

    /// Those of the flags that are present, with `None` for null.
    pub(crate) fn given<'a>(
        &'a self,
        flags: &'a [Flag],
    ) -> impl Iterator<Item = (&'static str, Option<String>)> {
        flags
            .iter()
            .filter(|flag| self.get(flag.name).is_some())
            .map(|flag| (flag.name, self.text(flag.name)))
    }

    pub fn among(&self, flags: &[Flag]) -> SettingValues {
        let mut values = SettingValues::default();
        self.given(flags).for_each(|(name, value)| values.set(name, value));
        values
    }

    /// What is left out takes its default.
    pub fn run_settings(&self) -> Result<RunSettings> {
        let (stochastic, deterministic) = (self.truth("stochastic")?, self.truth("deterministic")?);
        if stochastic.is_some() && stochastic == deterministic {
            return Err("The options 'stochastic' and 'deterministic' contradict each other.".into());
        }
        let (mut ids, mut env) = (self.names("env"), Vec::new());
        if let Some(text) = self.text("maze") {
            ids.push(episcope_envs::maze::Map::parse(&text)?.id());
        }
        for id in ids {
            push_new(&mut env, episcope_envs::requested(&id)?);
        }
        let narrow = |count: u64| count.try_into().unwrap_or(u32::MAX);
        let backend = self.text("backend").map(|text| Choice::parse(&text)).transpose();
        let settings = RunSettings {
            env,
            episodes: self.count("episodes")?.map_or(DEFAULT_EPISODES, narrow),
            seed: self.count("seed")?.unwrap_or(0),
            actions: Actions::of(stochastic.or(deterministic.map(|deterministic| !deterministic))),
            horizon: self.count("horizon")?.map(narrow),
            backend: backend
                .map_err(|why: Problem| why.worded(|why| format!("The option 'backend': {why}.")))?
                .unwrap_or_default(),
            scoring: self
                .among(SCORING_FLAGS)
                .or(&self.among(DISTURBANCE_FLAGS))
                .or(&self.among(ROBOT_FLAGS)),
        };
        settings.validate().map(|()| settings)
    }

    pub(crate) fn workers(&self) -> Result<Option<usize>> {
        self.parsed("workers", "from 1 to 256", |text| {
            text.parse().ok().filter(|count| (1..=256).contains(count))
        })
    }

    /// A correction that is left out stays as it is.
    pub(crate) fn correct(&self, corrections: &mut PolicyOptions) -> Result<()> {
        self.given(POLICY_FLAGS).try_for_each(|(name, value)| corrections.set(name, value.as_deref()))
    }
}
