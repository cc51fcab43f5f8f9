//! From scores to the method × task matrix, differences between methods, aggregates, learning curves and paired comparisons.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::aggregate::{Strata, aggregate, improvement};
use super::best::best;
use super::curve::{curves, method_curves};
use super::difference::differences;
use super::options::{Measure, Options, Scale, regroup};
use super::{
    Aggregate, Best, Cell, Curve, Difference, Improvement, MethodCurve, Paired, Score, ScoreTable, paired,
};
use crate::problem::Problem;

use crate::histogram::round_step;
use crate::setting::{Form, Setting, SettingValues};

use crate::text::counted;

/// With more methods, each is compared only with the first.
const MOST_METHODS_IN_PAIRS: usize = 6;
/// Scores times resamples: a few seconds' work.
const MOST_DRAWS: usize = 200_000_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub methods: Vec<String>,
    pub tasks: Vec<String>,
    /// Whether a method has several runs or tasks, or comes from a table. If not, the cells add nothing.
    pub is_suite: bool,
    pub cells: Vec<Cell>,
    /// Whether the differences and aggregates are of the solved or success rate, rather than the return.
    pub is_of_rates: bool,
    pub differences: Vec<Difference>,
    /// What the aggregates are of, in words.
    pub score: String,
    pub aggregates: Vec<Aggregate>,
    pub thresholds: Vec<f64>,
    pub improvements: Vec<Improvement>,
    pub resamples: usize,
    pub curves: Vec<Curve>,
    pub method_curves: Vec<MethodCurve>,
    pub best: Vec<Best>,
    pub paired: Vec<Paired>,
    pub warnings: Vec<String>,
    pub settings: Vec<Setting>,
    /// A setting that could not be followed.
    pub error: Option<String>,
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    names.filter(|name| seen.insert(*name)).cloned().collect()
}

/// The positions that share a task and a name, in the order in which they come.
pub(super) fn grouped_by(
    scores: &[Score],
    positions: impl Iterator<Item = usize>,
    name: fn(&Score) -> &String,
) -> Vec<Vec<usize>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for at in positions {
        let place = *places.entry((name(&scores[at]), &scores[at].task)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(at);
    }
    groups
}

/// The pairs among so many methods that are compared, each with the earlier one first.
fn pairs(methods: usize) -> impl Iterator<Item = (usize, usize)> {
    let rivals = if methods > MOST_METHODS_IN_PAIRS { 1 } else { methods };
    (0..rivals).flat_map(move |first| (first + 1..methods).map(move |second| (first, second)))
}

/// Adds the tables' scores to those of the evaluated policies, and settles each one's method.
pub(super) fn gather(
    mut scores: Vec<Score>,
    tables: &[ScoreTable],
    is_solved_if_paid: fn(&str) -> bool,
    form: &mut Form,
) -> Vec<Score> {
    // Runs that are each tested on the environment in their name are one method across environments.
    let mut only_task = HashMap::new();
    for Score { place, task, .. } in &scores {
        let only = only_task.entry(&place.method).or_insert(Some(task));
        *only = only.filter(|only| *only == task);
    }
    let is_alone = |score: &Score| only_task[&score.place.method].is_some();
    let general = |score: &Score| {
        let name = score.place.method.replace(&score.task, "");
        let name = name.trim_matches(['_', '-', '/']);
        (is_alone(score) && !name.is_empty()).then(|| name.to_owned())
    };
    let methods: Vec<_> = scores.iter().map(general).collect();
    scores
        .iter_mut()
        .zip(methods)
        .for_each(|(score, method)| score.place.method = method.unwrap_or(score.place.method.clone()));

    let has_episodes = tables.iter().any(ScoreTable::is_of_episodes);
    let size = has_episodes
        .then(|| form.optional_count("episodes-per-run", "Episodes per run", 1..=10_000_000))
        .flatten();
    for table in tables {
        let split = table.scores(size.map(|size| size as usize), is_solved_if_paid);
        form.problem = form.problem.take().or(split.as_ref().err().cloned());
        scores.extend(split.or_else(|_| table.scores(None, is_solved_if_paid)).unwrap_or_default());
    }
    regroup(&mut scores, form);
    scores
}

/// The positions of the scores of each run's last checkpoint.
pub(super) fn latest(scores: &[Score]) -> Vec<usize> {
    let mut last = HashMap::new();
    for Score { place, task, .. } in scores {
        let rank = last.entry((&place.run, task)).or_insert(place.rank());
        *rank = place.rank().max(*rank);
    }
    (0..scores.len())
        .filter(|&at| last[&(&scores[at].place.run, &scores[at].task)] == scores[at].place.rank())
        .collect()
}

/// `is_solved_if_paid` tells the tasks in which a return above 0 means "solved".
pub fn analyse(
    scores: Vec<Score>,
    tables: &[ScoreTable],
    answers: &SettingValues,
    is_solved_if_paid: fn(&str) -> bool,
) -> Analysis {
    let mut form = Form::new(answers);
    let scores = gather(scores, tables, is_solved_if_paid, &mut form);
    let mut analysis = Analysis {
        methods: distinct(scores.iter().map(|score| &score.place.method)),
        tasks: distinct(scores.iter().map(|score| &score.task)),
        curves: curves(&scores),
        method_curves: method_curves(&scores),
        best: best(&scores),
        ..Analysis::default()
    };
    analysis.fill_cells(&scores);
    analysis.is_suite = !tables.is_empty()
        || analysis.cells.iter().map(|cell| cell.runs.len()).sum::<usize>() > analysis.methods.len();
    if tables.iter().any(ScoreTable::is_of_episodes) && !form.is_answered("episodes-per-run") {
        analysis.warnings.push("A result file of single episodes does not say where one run ends, so its episodes are pooled. Give the episodes per run to see each seed.".into());
    }
    let options = Options::read(&mut form);
    analysis.is_of_rates = options.measure == Measure::Rate;
    analysis.differences = analysis.compare(&scores);
    analysis.paired = paired::compare(&scores, &mut form);
    analysis.error =
        form.check().and_then(|()| analysis.aggregate(&options, &scores)).err().map(|why| why.cause);
    Analysis { settings: form.settings, ..analysis }
}

impl Analysis {
    pub fn cell(&self, method: &str, task: &str) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.method == method && cell.task == task)
    }

    pub fn has_retests(&self) -> bool {
        self.best.iter().flat_map(|best| &best.runs).any(|run| run.retest.is_some())
    }

    fn fill_cells(&mut self, scores: &[Score]) {
        let mut kept = latest(scores);
        let [methods, tasks] =
            [&self.methods, &self.tasks].map(|names| names.iter().zip(0..).collect::<HashMap<_, usize>>());
        kept.sort_by_cached_key(|&at| (methods[&scores[at].place.method], tasks[&scores[at].task]));
        let is_same_cell = |&a: &usize, &b: &usize| {
            scores[a].place.method == scores[b].place.method && scores[a].task == scores[b].task
        };
        self.cells =
            kept.chunk_by(is_same_cell).filter_map(|positions| Cell::of(scores, positions)).collect();
        let of_methods = self.cells.chunk_by(|a, b| a.method == b.method);
        let most_runs: Vec<_> = of_methods.map(|own| own.iter().map(|cell| cell.runs.len()).max()).collect();
        let is_short = |cell: &&Cell| Some(cell.runs.len()) < most_runs[methods[&cell.method]];
        let short: Vec<_> = self
            .cells
            .iter()
            .filter(is_short)
            .map(|cell| format!("{} on {:.40}", cell.method, cell.task))
            .collect();
        if !short.is_empty() {
            self.warnings
                .push(format!("Some runs have no score, and are left out of {:.300}.", short.join(", ")));
        }
        let (mut played, mut jobs) = (scores.iter().filter(|score| score.job.is_some()), HashMap::new());
        if played.any(|score| *jobs.entry(&score.task).or_insert(score.job) != score.job) {
            self.warnings.push(
                "These results differ in their seeds, horizon or sampling. Press Run to give all the same."
                    .into(),
            );
        }
    }

    /// For each task, its cells in the order of the methods.
    fn cells_by_task(&self) -> Vec<Vec<&Cell>> {
        let mut cells = HashMap::<_, Vec<_>>::new();
        self.cells.iter().for_each(|cell| cells.entry(&cell.task).or_default().push(cell));
        self.tasks.iter().map(|task| cells.remove(task).unwrap_or_default()).collect()
    }

    fn compare(&self, scores: &[Score]) -> Vec<Difference> {
        let mut compared = Vec::new();
        for mut cells in self.cells_by_task() {
            cells.retain(|cell| cell.over_runs(self.is_of_rates).1.is_some());
            for both in pairs(cells.len()).map(|(first, second)| [cells[first], cells[second]]) {
                // Another horizon or way of acting would pass for a difference between the methods.
                let jobs = both.iter().flat_map(|cell| &cell.scores).filter_map(|&at| scores[at].job);
                let mut rules = jobs.map(|job| (job.horizon, job.stochastic));
                let is_fair = rules.next().is_none_or(|first| rules.all(|other| other == first));
                if is_fair && both.iter().any(|cell| cell.runs.len() > 1) {
                    let sides = both.map(|cell| (cell.method.as_str(), cell.over_runs(self.is_of_rates).0));
                    compared.push((both[0].task.as_str(), sides));
                }
            }
        }
        differences(&compared)
    }

    /// For each method, its normalised scores on the tasks that all have.
    fn strata(&mut self, options: &Options) -> Result<Vec<Strata>, Problem> {
        let (mut strata, mut left_out) = (vec![Strata::new(); self.methods.len()], Vec::new());
        for (task, cells) in self.tasks.iter().zip(self.cells_by_task()) {
            let lists = cells.iter().map(|cell| cell.over_runs(self.is_of_rates).0);
            let lists: Vec<_> = lists.filter(|values| !values.is_empty()).collect();
            if lists.len() < self.methods.len() {
                left_out.push(task.split(':').next().unwrap_or_default());
                continue;
            }
            let (low, high) = options.range(task, lists.iter().copied().flatten().copied())?;
            strata.iter_mut().zip(lists).for_each(|(own, values)| {
                own.push(values.iter().map(|value| (value - low) / (high - low)).collect())
            });
        }
        if !left_out.is_empty() {
            let (count, names) = (counted(left_out.len(), "task"), left_out.join(", "));
            self.warnings.push(format!(
                "The aggregates leave out {count} on which not every method has a score: {names:.300}."
            ));
        }
        Ok(strata)
    }

    fn aggregate(&mut self, options: &Options, scores: &[Score]) -> Result<(), Problem> {
        let strata = if self.is_suite { self.strata(options)? } else { Vec::new() };
        let all = || strata.iter().flatten().flatten().copied();
        let (Some(low), Some(high)) = (all().reduce(f64::min), all().reduce(f64::max)) else { return Ok(()) };
        if !(high - low).is_finite() {
            return Err("the normalised scores are too large to compute with".into());
        }
        let measure = if self.is_of_rates { "rate" } else { "return" };
        self.score =
            if options.scale == Scale::None { measure.into() } else { format!("normalised {measure}") };
        let is_large = options.scale == Scale::None && (high > 2.0 || low < -1.0);
        if is_large && strata[0].len() > 1 {
            self.warnings.push(
                "The scores are not normalised, so tasks with large returns dominate the aggregates.".into(),
            );
        }
        // A plain table of scores near 0 to 1 has been normalised by its maker.
        let are_returns = scores.iter().any(|score| score.episodes > 0 || score.rate.is_some());
        let is_normalised = options.scale != Scale::None || self.is_of_rates || !(is_large || are_returns);
        self.resamples = options.resamples.min((MOST_DRAWS / all().count()).max(1_000));
        let step = round_step(((high - low.min(0.0)) / 100.0).max(low.abs().max(1e-3) / 100.0));
        let indices = (low.min(0.0) / step).floor() as i64..=(high / step).ceil() as i64;
        // Dividing gives 0.3 where multiplying gives 0.30000000000000004, which would miss a tie.
        self.thresholds = indices
            .map(|index| if step < 1.0 { index as f64 / step.recip().round() } else { index as f64 * step })
            .collect();

        let of_method = |(method, own): (&String, &Strata)| {
            let all = aggregate(method, own, &self.thresholds, self.resamples);
            Aggregate { optimality_gap: all.optimality_gap.filter(|_| is_normalised), ..all }
        };
        self.aggregates = self.methods.iter().zip(&strata).map(of_method).collect();
        let of_pair = |(theirs, ours): (usize, usize)| Improvement {
            method: self.methods[ours].clone(),
            over: self.methods[theirs].clone(),
            probability: improvement(&strata[ours], &strata[theirs], self.resamples),
        };
        self.improvements = pairs(strata.len()).map(of_pair).collect();
        Ok(())
    }
}
