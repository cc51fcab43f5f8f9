//! What a gate found, as JSON, as sentences and as Markdown.

use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_core::text::{brief, counted};
use episcope_envs::label;
use episcope_figures::table::{Cell, Table, markdown_text};
use serde::Serialize;
use serde_json::{Value, json};

use crate::{RunResult, push_new};

/// How the summary begins, and so how an earlier one is known.
pub const MARKDOWN_HEADING: &str = "## Episcope check";

/// The numbers are the program's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Passed = 0,
    Unjudged = 1,
    Failed = 3,
}

#[derive(Serialize)]
pub(super) struct Checked {
    pub policy: String,
    pub env: String,
    pub requirement: String,
    pub figure: String,
    pub value: f64,
    pub bound: f64,
    pub holds: bool,
}

#[derive(Serialize)]
pub(super) struct Compared {
    pub policy: String,
    pub env: String,
    pub baseline: String,
    pub episodes: usize,
    pub mean: f64,
    pub baseline_mean: f64,
    /// The policy's return less the baseline's, seed by seed, with Student's t interval.
    pub difference: f64,
    pub ci95: (f64, f64),
    pub higher: usize,
    pub lower: usize,
    /// In return.
    pub tolerance: f64,
    /// Unless the whole interval is a greater loss than the tolerance.
    pub holds: bool,
    #[serde(skip)]
    pub result: Arc<RunResult>,
    #[serde(skip)]
    pub hash: String,
}

#[derive(Default)]
pub struct Verdict {
    pub(super) results: Vec<Arc<RunResult>>,
    pub(super) requirements: Vec<Checked>,
    pub(super) comparisons: Vec<Compared>,
    pub warnings: Vec<String>,
    /// What could not be judged.
    pub errors: Vec<String>,
}

impl Checked {
    /// Rounded, unless 199.9999 would then seem to meet a bound of 200.
    fn shown(&self) -> String {
        let rounded = brief(self.value);
        let side = |value: f64| value.partial_cmp(&self.bound);
        if rounded.parse().is_ok_and(|shown| side(shown) == side(self.value)) {
            rounded
        } else {
            self.value.to_string()
        }
    }
}

impl Compared {
    fn in_words(&self) -> &'static str {
        match self.ci95 {
            _ if !self.holds => "worse than the baseline",
            (low, _) if low > 0.0 => "better than the baseline",
            (low, _) if low < -self.tolerance => "not shown to be worse than the baseline",
            _ => "within the tolerance of the baseline",
        }
    }

    fn shown(&self) -> String {
        format!("{} ({} to {})", brief(self.difference), brief(self.ci95.0), brief(self.ci95.1))
    }
}

fn word(holds: bool) -> &'static str {
    if holds { "passed" } else { "FAILED" }
}

impl Verdict {
    pub fn refuse(&mut self, why: Problem) {
        push_new(&mut self.errors, why.sentence());
    }

    fn outcomes(&self) -> Vec<bool> {
        self.requirements
            .iter()
            .map(|one| one.holds)
            .chain(self.comparisons.iter().map(|one| one.holds))
            .collect()
    }

    /// A gate that is only partly judged has neither passed nor failed.
    pub fn status(&self) -> Status {
        let outcomes = self.outcomes();
        if !self.errors.is_empty() || outcomes.is_empty() {
            Status::Unjudged
        } else if outcomes.contains(&false) {
            Status::Failed
        } else {
            Status::Passed
        }
    }

    fn headline(&self) -> String {
        let outcomes = self.outcomes();
        let failures = outcomes.iter().filter(|holds| !**holds).count();
        match self.status() {
            Status::Passed => "passed".into(),
            Status::Failed => format!("failed {failures} of {}", counted(outcomes.len(), "condition")),
            Status::Unjudged => "could not be judged".into(),
        }
    }

    pub fn json(&self) -> Value {
        json!({
            "verdict": self.status(), "status": self.status() as u8,
            "requirements": self.requirements, "comparisons": self.comparisons,
        })
    }

    /// One for each condition, and then the verdict.
    pub fn sentences(&self) -> Vec<String> {
        let requirements = self.requirements.iter().map(|one| {
            let Checked { policy, requirement, .. } = one;
            format!(
                "{}: {policy} on {}: {requirement} (it is {})",
                word(one.holds),
                label(&one.env),
                one.shown()
            )
        });
        let comparisons = self.comparisons.iter().map(|one| {
            let (seeds, tolerance) = (counted(one.episodes, "seed"), brief(one.tolerance));
            let evidence = format!(
                "the difference is {} on the same {seeds}, and the tolerance {tolerance}",
                one.shown()
            );
            format!(
                "{}: {} on {} is {}: {evidence}",
                word(one.holds),
                one.policy,
                label(&one.env),
                one.in_words()
            )
        });
        requirements.chain(comparisons).chain([format!("The check {}.", self.headline())]).collect()
    }

    /// For a pull request. `errors` and `warnings` are all those of the run, this verdict's included.
    pub fn markdown(&self, errors: &[String], warnings: &[String]) -> String {
        let list = |kind: &str, lines: &[String]| -> String {
            lines.iter().map(|line| format!("- {kind}: {}\n", markdown_text(line))).collect()
        };
        let parts = [
            format!("{MARKDOWN_HEADING}: {}\n", self.headline()),
            list("Error", errors),
            self.table_of_requirements(),
            self.table_of_comparisons(),
            self.table_of_results(),
            list("Warning", warnings),
        ];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn table_of_requirements(&self) -> String {
        let row = |one: &Checked| {
            texts([word(one.holds), &one.policy, &label(&one.env), &one.requirement, &one.shown()])
        };
        table(
            &["Verdict", "Policy", "Environment", "Requirement", "Value"],
            self.requirements.iter().map(row).collect(),
        )
    }

    fn table_of_comparisons(&self) -> String {
        let row = |one: &Compared| {
            let verdict = format!("{}: {}", word(one.holds), one.in_words());
            let [mean, tolerance] = [one.baseline_mean, one.tolerance].map(brief);
            texts([&verdict, &one.policy, &label(&one.env), &one.baseline, &mean, &one.shown(), &tolerance])
        };
        let header = [
            "Verdict",
            "Policy",
            "Environment",
            "Baseline",
            "Its mean",
            "Paired difference (95% CI)",
            "Tolerance",
        ];
        table(&header, self.comparisons.iter().map(row).collect())
    }

    fn table_of_results(&self) -> String {
        let row = |result: &Arc<RunResult>| {
            let (summary, (job, _)) = (result.summary()?, result.job()?);
            let seeds = format!("{} to {}", job.first_seed, job.first_seed + u64::from(job.episodes) - 1);
            let mut cells = texts([&result.name, &label(result.env_id()), &seeds]);
            cells.push(Cell::Estimate(summary.mean, summary.ci95, summary.decimals()));
            cells.push(Cell::Number(summary.worst_5_percent, summary.decimals()));
            Some(cells)
        };
        table(
            &["Policy", "Environment", "Seeds", "Mean", "Worst 5%"],
            self.results.iter().filter_map(row).collect(),
        )
    }
}

fn texts<const N: usize>(texts: [&str; N]) -> Vec<Cell> {
    texts.map(|text| Cell::Text(text.into())).into()
}

/// Empty without rows.
fn table(header: &[&str], rows: Vec<Vec<Cell>>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    Table { header: header.iter().map(|&title| title.into()).collect(), rows }.markdown()
}
