//! From scores to the method × task matrix, aggregates, learning curves and paired comparisons.

use serde::{Deserialize, Serialize};

use super::aggregate::{Strata, aggregate, improvement};
use super::curve::curves;
use super::options::{Measure, Options, Scale, regroup};
use super::{Aggregate, Cell, Curve, Improvement, Paired, Score, ScoreTable, paired};
use crate::problem::Problem;

use crate::histogram::round_step;
use crate::setting::{Form, Setting, SettingValues};

use crate::text::{counted, grouped};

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
    /// What the aggregates are of, in words.
    pub score: String,
    pub aggregates: Vec<Aggregate>,
    pub thresholds: Vec<f64>,
    pub improvements: Vec<Improvement>,
    pub resamples: usize,
    pub curves: Vec<Curve>,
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

/// Adds the tables' scores to those of the evaluated policies, and settles each one's method.
pub(super) fn gather(
    mut scores: Vec<Score>,
    tables: &[ScoreTable],
    is_solved_if_paid: fn(&str) -> bool,
    form: &mut Form,
) -> Vec<Score> {
    // Runs that are each tested on the environment in their name are one method across environments.
    let is_alone = |score: &Score| {
        scores.iter().all(|other| other.place.method != score.place.method || other.task == score.task)
    };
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
    let mut last = std::collections::HashMap::new();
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
        ..Analysis::default()
    };
    analysis.fill_cells(&scores);
    analysis.is_suite = !tables.is_empty()
        || analysis.cells.iter().map(|cell| cell.runs.len()).sum::<usize>() > analysis.methods.len();
    if tables.iter().any(ScoreTable::is_of_episodes) && !form.is_answered("episodes-per-run") {
        analysis.warnings.push("A result file of single episodes does not say where one run ends, so its episodes are pooled. Give the episodes per run to see each seed.".into());
    }
    let options = Options::read(&mut form);
    analysis.paired = paired::compare(&scores, &mut form);
    analysis.error = form.check().and_then(|()| analysis.aggregate(&options)).err().map(|why| why.cause);
    Analysis { settings: form.settings, ..analysis }
}

impl Analysis {
    pub fn cell(&self, method: &str, task: &str) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.method == method && cell.task == task)
    }

    fn fill_cells(&mut self, scores: &[Score]) {
        let mut kept = latest(scores);
        if kept.len() < scores.len() && self.methods.len() * self.tasks.len() < kept.len() {
            self.warnings.push("Where a run has several checkpoints, the table takes its last.".into());
        }
        let position = |names: &[String], name: &String| names.iter().position(|other| other == name);
        kept.sort_by_cached_key(|&at| {
            (position(&self.methods, &scores[at].place.method), position(&self.tasks, &scores[at].task))
        });
        let is_same_cell = |&a: &usize, &b: &usize| {
            scores[a].place.method == scores[b].place.method && scores[a].task == scores[b].task
        };
        self.cells =
            kept.chunk_by(is_same_cell).filter_map(|positions| Cell::of(scores, positions)).collect();
        let is_short = |cell: &&Cell| {
            self.cells.iter().any(|other| other.method == cell.method && other.runs.len() > cell.runs.len())
        };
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
        let played = || scores.iter().filter(|score| score.job.is_some());
        if played().any(|score| {
            played().find(|first| first.task == score.task).is_some_and(|first| first.job != score.job)
        }) {
            self.warnings.push(
                "These results differ in their seeds, horizon or sampling. Press Run to give all the same."
                    .into(),
            );
        }
    }

    /// For each method, its normalised scores on the tasks that all have.
    fn strata(&mut self, options: &Options) -> Result<Vec<Strata>, Problem> {
        let (mut strata, mut left_out) = (vec![Strata::new(); self.methods.len()], Vec::new());
        for task in &self.tasks {
            let cells = self.cells.iter().filter(|cell| cell.task == *task);
            let lists =
                cells.map(|cell| if options.measure == Measure::Rate { &cell.rates } else { &cell.returns });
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

    fn aggregate(&mut self, options: &Options) -> Result<(), Problem> {
        let strata = if self.is_suite { self.strata(options)? } else { Vec::new() };
        let all = || strata.iter().flatten().flatten().copied();
        let (Some(low), Some(high)) = (all().reduce(f64::min), all().reduce(f64::max)) else { return Ok(()) };
        if !(high - low).is_finite() {
            return Err("the normalised scores are too large to compute with".into());
        }
        let measure = if options.measure == Measure::Rate { "rate" } else { "return" };
        self.score =
            if options.scale == Scale::None { measure.into() } else { format!("normalised {measure}") };
        if options.scale == Scale::None && (high > 2.0 || low < -1.0) {
            self.warnings.push("The scores are not normalised: tasks with large returns dominate the aggregates, and the optimality gap measures the distance to 1.".into());
        }
        self.resamples = options.resamples.min((MOST_DRAWS / all().count()).max(1_000));
        if self.resamples < options.resamples {
            self.warnings.push(format!(
                "With so many scores, the bootstrap takes {} resamples.",
                grouped(self.resamples as u64)
            ));
        }
        if strata.iter().flatten().any(|runs| runs.len() == 2) {
            self.warnings.push("With only two runs, bootstrap intervals are much too narrow.".into());
        }
        let step = round_step(((high - low.min(0.0)) / 100.0).max(low.abs().max(1e-3) / 100.0));
        let indices = (low.min(0.0) / step).floor() as i64..=(high / step).ceil() as i64;
        // Dividing gives 0.3 where multiplying gives 0.30000000000000004, which would miss a tie.
        self.thresholds = indices
            .map(|index| if step < 1.0 { index as f64 / step.recip().round() } else { index as f64 * step })
            .collect();

        let methods = || self.methods.iter().zip(&strata).enumerate();
        self.aggregates = methods()
            .map(|(_, (method, own))| aggregate(method, own, &self.thresholds, self.resamples))
            .collect();
        let rivals = if strata.len() > MOST_METHODS_IN_PAIRS { 1 } else { strata.len() };
        for (index, (over, theirs)) in methods().take(rivals) {
            self.improvements.extend(methods().skip(index + 1).map(|(_, (method, ours))| Improvement {
                method: method.clone(),
                over: over.clone(),
                probability: improvement(ours, theirs, self.resamples),
            }));
        }
        Ok(())
    }
}
