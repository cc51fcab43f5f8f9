//! Joins the JSON of runs over ranges of seeds into that of the whole run.

use std::collections::BTreeMap;
use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::episode::{End, EpisodeTable};
use episcope_core::measure::{Measure, Metric};
use episcope_core::problem::Problem;
use episcope_core::report::{about, metrics};
use episcope_core::request::{Backend, Job, MAX_EPISODES, MAX_SEED};
use episcope_core::setting::SettingValues;
use episcope_core::statistics::Summary;
use episcope_core::suite::CheckpointId;
use episcope_core::text::natural_order;
use episcope_saved::{self as saved, StoredResult};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::trial::settings_of;
use crate::{Result, Shard, Workspace, push_new};

fn ensure(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(cause().into()) }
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

#[derive(Default, Serialize)]
pub struct Merged {
    results: Vec<Entry>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
    questions: Vec<Unanswered>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    policy: String,
    env: String,
    seed: u64,
    returns: Vec<f64>,
    lengths: Vec<u32>,
    #[serde(default)]
    ends: Vec<String>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    trial: Option<Map<String, Value>>,
    /// The policy's hash and how it was run, which all pieces must share.
    #[serde(flatten)]
    conditions: Map<String, Value>,
    #[serde(skip)]
    shard: Option<Shard>,
}

fn read(text: &str) -> Result<Piece> {
    let refusal = |error| format!("it is not the whole output of `episcope eval --json`: {error}");
    let mut piece: Piece = serde_json::from_str(text).map_err(refusal)?;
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
            && [0, entry.returns.len()].contains(&entry.ends.len())
            && !entry.returns.is_empty()
    };
    ensure(piece.results.iter().all(is_sound), || "its lists of episodes differ in length".into())?;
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
        ensure(
            statistics(&self) == statistics(&next)
                || self.conditions.get("hash") != next.conditions.get("hash"),
            || "the pieces were normalised with different statistics, so they are not of one run".into(),
        )?;
        let mut names = self.conditions.keys().chain(next.conditions.keys());
        if let Some(name) = names.find(|name| self.conditions.get(*name) != next.conditions.get(*name)) {
            return Err(format!("the pieces differ in '{name}', so they are not of one run").into());
        }
        ensure(next.seed >= self.end(), || format!("seed {} is in more than one piece", next.seed))?;
        ensure(next.seed == self.end(), || {
            format!("seeds {} to {} are in no piece", self.end(), next.seed - 1)
        })?;
        ensure(next.end() - self.seed <= MAX_EPISODES.into(), || {
            "there are more than 10,000,000 episodes".into()
        })?;
        ensure(self.measures.keys().eq(next.measures.keys()), || {
            "the pieces differ in 'measures', so they are not of one run".into()
        })?;
        self.measures
            .values_mut()
            .zip(next.measures.into_values())
            .for_each(|(ours, theirs)| ours.extend(theirs));
        self.ends.extend(next.ends);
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
            ensure(self.seed <= seed, || format!("seeds {seed} to {} are in no piece", self.seed - 1))?;
            ensure(self.end() >= last, || format!("seeds {} to {} are in no piece", self.end(), last - 1))?;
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
        let mut table = EpisodeTable {
            returns: self.returns.clone(),
            lengths: self.lengths.clone(),
            ends: self.terminated.iter().zip(&self.failed).map(end).collect(),
            measures: Metric::ALL.iter().filter_map(measure).collect(),
            ..EpisodeTable::default()
        };
        let env = episcope_envs::find(&self.env)?;
        let success = env.success;
        // If a piece lacks its causes, the whole has none.
        let terminated = (0..table.len()).filter(|&row| table.ends[row] == End::Terminated);
        let cause = |row: usize| {
            let ending = self.ends.get(row).filter(|_| self.ends.len() == self.returns.len())?;
            Some((row, env.terminations.iter().position(|name| name == ending)?))
        };
        for (row, cause) in terminated.map(cause).collect::<Option<Vec<_>>>().unwrap_or_default() {
            table.set_cause(row, env.terminations, cause as u8);
        }
        self.ends = (0..table.len()).map(|row| env.ending(&table, row, table.ends[row]).into()).collect();
        self.summary = Summary::of(&table, success).ok_or("it has no episodes")?;
        self.metrics = metrics(&self.summary, success)
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect();
        let (horizon, stochastic, backend): (u32, bool, Backend) = serde_json::from_value(json!(
            ["horizon", "stochastic", "backend"].map(|name| self.conditions.get(name))
        ))
        .map_err(Problem::invalid)?;
        let job = Job { first_seed: self.seed, episodes: table.len() as u32, horizon, stochastic };
        for trial in self.trial.iter_mut() {
            trial.extend([("seed".into(), job.first_seed.into()), ("episodes".into(), job.episodes.into())]);
        }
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

impl Merged {
    /// The first setting of this name that a policy had.
    pub fn setting(&self, name: &str) -> Option<&str> {
        self.results.first()?.conditions.get("settings")?.get(name)?.as_str()
    }

    /// The paths of the policies.
    pub fn paths(&self) -> Vec<String> {
        self.results.iter().map(|entry| entry.policy.clone()).collect()
    }
}

impl Workspace {
    /// Each piece is a path and its text. The whole results are added as sources.
    pub fn merge(&self, pieces: impl Iterator<Item = Result<(String, String)>>) -> Result<Merged> {
        let (mut cells, mut merged) = (Vec::<Vec<Entry>>::new(), Merged::default());
        for piece in pieces {
            let (path, text) = piece?;
            let piece = read(&text).map_err(|why| why.worded(|why| format!("{path}: {why}")))?;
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
            piece.questions.into_iter().for_each(|question| push_new(&mut merged.questions, question));
            piece.warnings.into_iter().for_each(|warning| push_new(&mut merged.warnings, warning));
            piece.errors.into_iter().for_each(|error| push_new(&mut merged.errors, error));
        }
        cells.iter_mut().for_each(|parts| parts.sort_by_key(|part| part.seed));
        cells.sort_by(|a, b| natural_order(&a[0].place.run, &b[0].place.run));
        let paths: Vec<String> = cells.iter().map(|parts| parts[0].policy.clone()).collect();
        let (paths, mut ids): (Vec<_>, _) = (paths.iter().map(String::as_str).collect(), BTreeMap::new());
        for mut parts in cells {
            let (first, last) = (parts.remove(0), parts.first().map(|part| part.policy.clone()));
            let whose = format!("{} on {}", last.as_ref().unwrap_or(&first.policy), first.env);
            let explain = |why: Problem| why.worded(|why| format!("{whose}: {why}"));
            let mut entry = parts.into_iter().try_fold(first, Entry::join).map_err(explain)?;
            let result = entry.finish().map_err(explain)?;
            let id = *ids.entry(entry.policy.clone()).or_insert_with(|| {
                let hash = entry.conditions.get("hash").and_then(Value::as_str).unwrap_or_default().into();
                let mut source = saved::Source::new(
                    &entry.place.name(&entry.policy, &paths),
                    0,
                    true,
                    saved::Content::Policy { hash },
                );
                source.set_place(&entry.place);
                let own = |text: &String| Some(text.strip_prefix(&entry.policy)?.strip_prefix(": ")?.into());
                source.warnings = merged.warnings.iter().chain(&merged.errors).filter_map(own).collect();
                let acting = entry
                    .pairs("settings")
                    .into_iter()
                    .filter(|(name, _)| name == episcope_core::task::POLICY_TASK);
                source.corrections.extend(saved::from_answers(&SettingValues(acting.collect())));
                self.add_shared(source, None, &entry.policy, None)
            });
            let settings = settings_of(&result, &self.settings.read());
            self.add_stored_result(id, Arc::new(StoredResult { settings, ..result }), &[]);
            merged.results.push(entry);
        }
        Ok(merged)
    }
}
