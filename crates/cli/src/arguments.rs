//! The flags. Each has a page option of the same name.

use std::path::PathBuf;

use anyhow::{Context, Error, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use episcope_core::choice::Choice;
use episcope_core::policy::{HeadKind, POLICY_FLAGS, PolicyOptions, Runtime, Scaling, Spread};
use episcope_core::request::{Actions, BackendChoice, DEFAULT_EPISODES, RunSettings};
use episcope_core::rollout::DecimalMark;
use episcope_core::setting::Flag;

use episcope_core::report::Shard;
use episcope_core::suite::CHOICE_FLAGS;
use episcope_envs::maze::Map;

use crate::answer_flags::{AnswerFlags, FlagList};
use crate::merge::MergeArguments;
use crate::suite::SuiteArguments;

/// Evaluate reinforcement-learning policies, and inspect rollouts and training logs.
#[derive(Parser)]
#[command(name = "episcope", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run policies, or folders of training runs, for many episodes
    Eval(Box<EvalArguments>),
    /// Join the JSON of runs over ranges of seeds into the whole run's result
    Merge(MergeArguments),
    /// Compute statistics over runs from result files and tables of scores
    Stats {
        /// Files or folders; each table is one method
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Print JSON instead of tables
        #[arg(long)]
        json: bool,
        /// Needed only if a table's numbers do not show which it is
        #[arg(long, value_name = "MARK", value_parser = choice::<DecimalMark>())]
        decimal_mark: Option<DecimalMark>,
        #[command(flatten)]
        suite: SuiteArguments,
    },
    /// Show what policies would do at one step: action distributions, values and Q maps
    Examine(Box<crate::examine::ExamineArguments>),
    /// Run every task of a multi-task policy on every task of its environment
    Tasks(Box<EvalArguments>),
    /// Show from where a controller converges: a phase portrait, outcome map, comparison or sweep
    Portrait(Box<crate::portrait::PortraitArguments>),
    /// Summarise saved rollouts and training logs
    Inspect {
        /// Files, folders or zips
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Print JSON, with every episode's return, instead of tables
        #[arg(long)]
        json: bool,
        /// Write the rollouts and logs to a workspace file, which the page opens
        #[arg(long, value_name = "FILE")]
        save: Option<PathBuf>,
        /// Score only the first H steps of each episode
        #[arg(long, value_name = "H")]
        horizon: Option<u32>,
        #[command(flatten)]
        scoring: ScoringArguments,
        #[command(flatten)]
        reading: crate::inspect::Reading,
        #[command(flatten)]
        curves: crate::inspect::Curves,
    },
    /// Print the results, rollouts and logs in a workspace file or a link
    Show {
        #[arg(value_name = "FILE|LINK")]
        target: String,
        /// Print JSON instead of a table
        #[arg(long)]
        json: bool,
    },
    /// List the environments
    Envs,
}

#[derive(Args)]
pub struct EvalArguments {
    /// Policy files or folders; statistics and weights beside a policy are found too
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Environments to run every policy on [default: each policy's own]
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    env: Vec<String>,
    /// Also run on the maze in this text file: # wall, . floor, S start, G goal, L lava
    #[arg(long, value_name = "FILE")]
    maze: Option<PathBuf>,
    /// Run only part I (from 0) of N of the episodes; `merge` joins the parts' JSON
    #[arg(long, value_name = "I/N")]
    shard: Option<String>,
    /// Episodes for each policy and environment
    #[arg(long, value_name = "N", default_value_t = DEFAULT_EPISODES)]
    episodes: u32,
    /// Episode i is reset(seed = FIRST + i)
    #[arg(long, value_name = "FIRST", default_value_t = 0)]
    seed: u64,
    /// Take the greedy action (the default, except in mazes)
    #[arg(long, conflicts_with = "stochastic")]
    deterministic: bool,
    /// Sample actions
    #[arg(long)]
    stochastic: bool,
    /// The step limit [default: the environment's]
    #[arg(long, value_name = "H")]
    horizon: Option<u32>,
    /// Auto takes a hardware GPU for large jobs; gpu also accepts a software adapter
    #[arg(long, default_value = "auto", value_parser = choice::<BackendChoice>())]
    backend: BackendChoice,
    /// CPU threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    pub workers: Option<u16>,
    /// Print JSON, with every episode's return, instead of a table
    #[arg(long)]
    pub json: bool,
    /// Write one row for each episode to this file
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Write the policies and their results to a workspace file, which the page opens
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Print a link to the summary; with --json it is the field "link"
    #[arg(long)]
    pub link: bool,
    /// The address of the page that the link opens
    #[arg(long, value_name = "URL", default_value = "http://localhost:8080/")]
    pub site: String,
    #[command(flatten)]
    pub corrections: Corrections,
    #[command(flatten)]
    pub scoring: ScoringArguments,
    #[command(flatten)]
    pub choice: RunChoice,
    #[command(flatten)]
    pub suite: SuiteArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Metrics")]
pub struct ScoringArguments {
    #[command(flatten)]
    pub flags: AnswerFlags<Self>,
}

impl FlagList for ScoringArguments {
    const FLAGS: &'static [Flag] = episcope_core::scoring::SCORING_FLAGS;
}

#[derive(Args)]
#[command(next_help_heading = "Choosing among training runs")]
pub struct RunChoice {
    #[command(flatten)]
    pub flags: AnswerFlags<Self>,
}

impl FlagList for RunChoice {
    const FLAGS: &'static [Flag] = CHOICE_FLAGS;
}

#[derive(Args)]
#[command(next_help_heading = "Corrections to what is inferred")]
pub struct Corrections {
    /// What the output means: action, logits, probabilities, q-values, gaussian, squashed-gaussian or beta
    #[arg(long, value_name = "KIND")]
    head: Option<HeadKind>,
    /// The outputs that the head reads, in order
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    outputs: Option<Vec<String>>,
    /// How a continuous action is brought within the bounds
    #[arg(long, value_parser = choice::<Scaling>())]
    scaling: Option<Scaling>,
    /// What a Gaussian head's second output holds
    #[arg(long, value_parser = choice::<Spread>())]
    spread: Option<Spread>,
    /// Observation statistics: a pickled VecNormalize, or JSON with mean and var
    #[arg(long, value_name = "FILE")]
    pub vecnormalize: Option<PathBuf>,
    /// A critic for the Q maps and value estimates, as an ONNX file
    #[arg(long, value_name = "FILE")]
    pub critic: Option<PathBuf>,
    /// Whether to apply the observation statistics
    #[arg(long, value_name = "BOOL")]
    normalize: Option<bool>,
    /// What computes an ONNX graph on the CPU
    #[arg(long, value_parser = choice::<Runtime>())]
    runtime: Option<Runtime>,
    #[command(flatten)]
    answers: AnswerFlags<Self>,
}

impl FlagList for Corrections {
    const FLAGS: &'static [Flag] = POLICY_FLAGS;
}

pub fn choice<T: Choice + Send + Sync>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(T::ALL.iter().map(|value| value.name())).try_map(|name| T::parse(&name))
}

impl EvalArguments {
    pub fn settings(&self) -> Result<(RunSettings, Option<Shard>)> {
        let Self { episodes, seed, stochastic, deterministic, horizon, backend, .. } = *self;
        let actions = Actions::of((stochastic || deterministic).then_some(stochastic));
        let mut env = self.env.clone();
        if let Some(path) = &self.maze {
            let text = std::fs::read(path).map(|bytes| episcope_policy::text::decode(&bytes));
            let map = Map::parse(&text.with_context(|| format!("cannot read {}", path.display()))?);
            env.push(map.map_err(Error::msg).with_context(|| path.display().to_string())?.id());
        }
        let scoring = self.scoring.flags.answers.clone();
        let mut settings =
            RunSettings { env: Vec::new(), episodes, seed, actions, horizon, backend, scoring };
        for id in env {
            let id = &crate::inputs::environment(&id)?;
            settings.env.extend(Some(id.clone()).filter(|id| !settings.env.contains(id)));
        }
        settings.validate().map_err(Error::msg)?;
        let Some(text) = &self.shard else { return Ok((settings, None)) };
        let numbers =
            text.split_once('/').and_then(|(index, count)| index.parse::<u32>().ok().zip(count.parse().ok()));
        let (index, count) = numbers
            .filter(|(index, count)| index < count)
            .context("--shard takes I/N, with I from 0 to N − 1")?;
        ensure!(count <= episodes, "there are more shards than episodes");
        let start = |index: u32| u64::from(episodes) * u64::from(index) / u64::from(count);
        (settings.seed, settings.episodes) = (seed + start(index), (start(index + 1) - start(index)) as u32);
        Ok((settings, Some(Shard { index, count, seed, episodes })))
    }

    pub fn options(&self, env: Option<String>, saved: &PolicyOptions) -> PolicyOptions {
        PolicyOptions { scoring: self.scoring.flags.answers.clone(), ..self.corrections.options(env, saved) }
    }
}

impl Corrections {
    /// The flags, over the corrections that a workspace holds.
    pub fn options(&self, env: Option<String>, saved: &PolicyOptions) -> PolicyOptions {
        PolicyOptions {
            env: env.or(saved.env.clone()),
            head: self.head.or(saved.head),
            outputs: self.outputs.clone().or(saved.outputs.clone()),
            scaling: self.scaling.or(saved.scaling),
            spread: self.spread.or(saved.spread),
            normalize: self.normalize.or(saved.normalize),
            runtime: self.runtime.or(saved.runtime),
            answers: self.answers.answers.or(&saved.answers),
            scoring: saved.scoring.clone(),
        }
    }
}
