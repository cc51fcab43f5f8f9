//! `episcope merge`: joins the JSON of runs over ranges of seeds into that of the whole run.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result, bail, ensure};
use clap::Args;
use episcope_core::choice::Choice;
use episcope_core::episode::{End, EpisodeTable};
use episcope_core::measure::{Measure, Metric};
use episcope_core::report::{Shard, about, metrics};
use episcope_core::request::{Backend, Job, MAX_EPISODES, MAX_SEED};
use episcope_core::setting::SettingValues;
use episcope_core::statistics::Summary;
use episcope_core::suite::{Analysis, CheckpointId, Score};
use episcope_core::text::natural_order;
use episcope_saved::StoredResult;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::destination::Destination;
use crate::output;
use crate::suite::{self, SuiteArguments};
use crate::workspace::{Draft, WORKSPACE_FILE};

#[derive(Args)]
pub struct MergeArguments {
    /// What `eval --json` printed, for ranges of seeds or for different runs
    #[arg(required = true, value_name = "PIECE")]
    pieces: Vec<PathBuf>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Write the results to a workspace file, which the page opens
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    suite: SuiteArguments,
}

#[derive(Deserialize)]
struct Piece {
    results: Vec<Entry>,
    warnings: Vec<String>,
    #[serde(default)]
    errors: Vec<String>,
    #[serde(default)]
    questions: Vec<Unanswered>,
    shard: Option<Shard>,
}

#[derive(Deserialize, PartialEq, Serialize)]
struct Unanswered {
    policy: String,
    text: String,
    #[serde(flatten)]
    answers: Map<String, Value>,
}

#[derive(Serialize)]
struct Merged {
    results: Vec<Entry>,
    warnings: Vec<String>,
    errors: Vec<String>,
    questions: Vec<Unanswered>,
    statistics: Analysis,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    policy: String,
    env: String,
    seed: u64,
    returns: Vec<f64>,
    lengths: Vec<u32>,
    terminated: Vec<bool>,
    #[serde(default)]
    failed: Vec<bool>,
    /// JSON has null for NaN.
    #[serde(default)]
    measures: BTreeMap<String, Vec<Option<f64>>>,
    #[serde(flatten)]
    place: CheckpointId,
    metrics: Map<String, Value>,
    summary: Summary,
    seconds: f64,
    /// The policy's hash and how it was run, which all pieces must share.
    #[serde(flatten)]
    conditions: Map<String, Value>,
    #[serde(skip)]
    shard: Option<Shard>,
}

fn read(path: &Path) -> Result<Piece> {
    let text = episcope_policy::text::decode(&std::fs::read(path)?);
    let mut piece: Piece =
        serde_json::from_str(&text).context("it is not the whole output of `episcope eval --json`")?;
    // A policy that awaited an answer is missing from the whole.
    for question in &piece.questions {
        piece.errors.push(about(&question.policy, format!("it did not run. {}", question.text)));
    }
    // Older versions wrote no such list.
    piece
        .results
        .iter_mut()
        .filter(|entry| entry.failed.is_empty())
        .for_each(|entry| entry.failed = vec![false; entry.returns.len()]);
    let is_sound = |entry: &Entry| {
        entry.seed <= MAX_SEED
            && [entry.lengths.len(), entry.terminated.len(), entry.failed.len()] == [entry.returns.len(); 3]
            && entry.measures.values().all(|values| values.len() == entry.returns.len())
            && !entry.returns.is_empty()
    };
    ensure!(piece.results.iter().all(is_sound), "its lists of episodes differ in length");
    Ok(piece)
}

impl Entry {
    fn end(&self) -> u64 {
        self.seed + self.returns.len() as u64
    }

    fn pairs(&self, name: &str) -> Vec<(String, String)> {
        let fields = self.conditions.get(name).and_then(Value::as_object).into_iter().flatten();
        fields.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.into()))).collect()
    }

    /// For shards of one file that lay in different folders, as on the disks of different nodes: how many of
    /// the last names of their paths agree.
    fn likeness(&self, parts: &[Self]) -> Option<usize> {
        let first = &parts[0];
        let is_apart = |part: &Self| part.shard.zip(self.shard).is_some_and(|(a, b)| a.index != b.index);
        let names = first.policy.rsplit('/').zip(self.policy.rsplit('/'));
        (first.conditions.get("hash") == self.conditions.get("hash") && parts.iter().all(is_apart))
            .then(|| names.take_while(|(a, b)| a == b).count())
            .filter(|count| *count > 0)
    }

    fn join(mut self, next: Self) -> Result<Self> {
        let statistics = |entry: &Self| entry.conditions.get("made_with")?.get("statistics").cloned();
        ensure!(
            statistics(&self) == statistics(&next)
                || self.conditions.get("hash") != next.conditions.get("hash"),
            "the pieces were normalised with different statistics, so they are not of one run"
        );
        let mut names = self.conditions.keys().chain(next.conditions.keys());
        if let Some(name) = names.find(|name| self.conditions.get(*name) != next.conditions.get(*name)) {
            bail!("the pieces differ in '{name}', so they are not of one run");
        }
        ensure!(next.seed >= self.end(), "seed {} is in more than one piece", next.seed);
        ensure!(next.seed == self.end(), "seeds {} to {} are in no piece", self.end(), next.seed - 1);
        ensure!(next.end() - self.seed <= MAX_EPISODES.into(), "there are more than 10,000,000 episodes");
        ensure!(
            self.measures.keys().eq(next.measures.keys()),
            "the pieces differ in 'measures', so they are not of one run"
        );
        self.measures
            .values_mut()
            .zip(next.measures.into_values())
            .for_each(|(ours, theirs)| ours.extend(theirs));
        self.failed.extend(next.failed);
        self.returns.extend(next.returns);
        self.lengths.extend(next.lengths);
        self.terminated.extend(next.terminated);
        Ok(Self { seconds: self.seconds + next.seconds, shard: self.shard.or(next.shard), ..self })
    }

    /// Recomputes the figures of the joined episodes.
    fn finish(&mut self) -> Result<StoredResult> {
        if let Some(Shard { seed, episodes, .. }) = self.shard {
            let last = seed.saturating_add(episodes.into());
            ensure!(self.seed <= seed, "seeds {seed} to {} are in no piece", self.seed - 1);
            ensure!(self.end() >= last, "seeds {} to {} are in no piece", self.end(), last - 1);
        }
        let end = |flags| match flags {
            (_, &true) => End::Failed,
            (&true, _) => End::Terminated,
            _ => End::Truncated,
        };
        let measure = |metric: &Metric| {
            let values = self.measures.get(metric.name())?.iter().map(|value| value.unwrap_or(f64::NAN));
            Some(Measure { name: metric.name().into(), values: values.collect() })
        };
        let table = EpisodeTable {
            returns: self.returns.clone(),
            lengths: self.lengths.clone(),
            ends: self.terminated.iter().zip(&self.failed).map(end).collect(),
            measures: Metric::ALL.iter().filter_map(measure).collect(),
            ..EpisodeTable::default()
        };
        let success = episcope_envs::find(&self.env).map_err(Error::msg)?.success;
        self.summary = Summary::of(&table, success).context("it has no episodes")?;
        self.metrics = metrics(&self.summary, success)
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let (horizon, stochastic, backend): (u32, bool, Backend) = serde_json::from_value(json!(
            ["horizon", "stochastic", "backend"].map(|name| self.conditions.get(name))
        ))?;
        let job = Job { first_seed: self.seed, episodes: table.len() as u32, horizon, stochastic };
        Ok(StoredResult {
            env: self.env.clone(),
            job: Some((job, backend)),
            summary: Some(self.summary.clone()),
            table: Some(table),
            scoring: SettingValues(self.pairs("scoring")),
            made_with: self.pairs("made_with"),
            ..StoredResult::default()
        })
    }
}

pub fn run(arguments: &MergeArguments) -> Result<ExitCode> {
    arguments.suite.check()?;
    let pieces: Vec<_> = arguments.pieces.iter().map(PathBuf::as_path).collect();
    let save =
        arguments.save.as_ref().map(|path| Destination::check(WORKSPACE_FILE, path, &pieces)).transpose()?;
    let (mut cells, mut warnings, mut errors) = (Vec::<Vec<Entry>>::new(), Vec::new(), Vec::new());
    let mut questions = Vec::new();
    for path in &arguments.pieces {
        let piece = read(path).with_context(|| path.display().to_string())?;
        for entry in piece.results.into_iter().map(|entry| Entry { shard: piece.shard, ..entry }) {
            let likeness = |parts: &[Entry]| match parts.iter().any(|part| part.policy == entry.policy) {
                true => Some(usize::MAX),
                false => entry.likeness(parts),
            };
            let on_its_env = cells.iter_mut().filter(|parts| parts[0].env == entry.env);
            match on_its_env
                .filter_map(|parts| Some((likeness(parts)?, parts)))
                .max_by_key(|(likeness, _)| *likeness)
            {
                Some((_, parts)) => parts.push(entry),
                None => cells.push(vec![entry]),
            }
        }
        for question in piece.questions {
            questions.extend(Some(question).filter(|question| !questions.contains(question)));
        }
        for (all, own) in [(&mut warnings, piece.warnings), (&mut errors, piece.errors)] {
            own.into_iter().for_each(|text| all.extend(Some(text).filter(|text| !all.contains(text))));
        }
    }
    cells.iter_mut().for_each(|parts| parts.sort_by_key(|part| part.seed));
    cells.sort_by(|a, b| natural_order(&a[0].place.run, &b[0].place.run));

    let (mut entries, mut scores, mut draft) = (Vec::new(), Vec::new(), Draft::default());
    let paths: Vec<String> = cells.iter().map(|parts| parts[0].policy.clone()).collect();
    let paths: Vec<_> = paths.iter().map(String::as_str).collect();
    for mut parts in cells {
        let (first, whose) =
            (parts.remove(0), parts.first().map(|part| format!("{} on {}", part.policy, part.env)));
        let whose = whose.unwrap_or_else(|| format!("{} on {}", first.policy, first.env));
        let mut entry = parts.into_iter().try_fold(first, Entry::join).context(whose.clone())?;
        let (run, name) = (entry.finish().context(whose)?, entry.place.name(&entry.policy, &paths));
        scores.extend(run.job.map(|(job, _)| {
            Score::of_run(&name, &entry.place, &entry.env, job, &entry.summary, &entry.returns)
        }));
        if draft.snapshot.sources.last().is_none_or(|source| source.name != name) {
            let hash = entry.conditions.get("hash").and_then(Value::as_str).unwrap_or_default();
            let source = draft.add_policy(&entry.policy, &name, hash, None);
            source.set_place(&entry.place);
            source.warnings = warnings
                .iter()
                .chain(&errors)
                .filter_map(|warning| Some(warning.strip_prefix(&entry.policy)?.strip_prefix(": ")?.into()))
                .collect();
        }
        draft.snapshot.sources.last_mut().into_iter().for_each(|source| source.runs.push(run.clone()));
        entries.push((name, entry));
    }
    if let Some(destination) = save.filter(|_| !entries.is_empty()) {
        draft.name_policies_within(&paths.iter().map(PathBuf::from).collect::<Vec<_>>());
        draft.save(&destination, errors.is_empty())?;
    }
    let agent =
        entries.first().and_then(|(_, entry)| entry.conditions.get("settings")?.get("agent")?.as_str());
    let analysis = arguments.suite.finish(scores, &[], agent)?;
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    let is_sound = suite::report_problems(&analysis) && errors.is_empty();
    if arguments.json {
        let results = entries.into_iter().map(|(_, entry)| entry).collect();
        output::print_json(&Merged { results, warnings, errors, questions, statistics: analysis })?;
    } else {
        output::print_summaries(
            entries.iter().map(|(name, entry)| (name.clone(), entry.env.as_str(), &entry.summary)),
        )?;
        writeln!(std::io::stdout())?;
        suite::print(&analysis)?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
