//! What a set of episodes shows, in sentences. Each states only what was counted, and knows its episodes.

mod actions;
mod comparison;
mod critic;
mod outcomes;
mod returns;
pub mod robots;
mod starts;

use serde::{Deserialize, Serialize};

pub use self::comparison::{compare, compare_means};
pub use self::starts::{FEWEST_STARTS, MOST_STARTS};
use crate::episode::{Channel, EpisodeTable, Success, Trace};
use crate::statistics::Summary;
use crate::text::{brief, decimals_for, fixed, percent};

/// The kind of the finding that sets greedy against sampled actions.
pub const SAMPLING: &str = "sampling";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    /// The most important first.
    pub findings: Vec<Finding>,
    /// Each way in which episodes ended, the most common first, with their number.
    pub endings: Vec<(String, u32)>,
    pub plot: Option<StartPlot>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Finding {
    /// As the JSON has it. It is text so that a stored finding of a newer kind still opens.
    pub kind: String,
    pub text: String,
    pub episodes: Filter,
}

/// Some episodes of a result: those that meet every condition that is given.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Empty for all episodes.
    pub label: String,
    pub ending: Option<String>,
    /// From the first number up to, but not including, the second.
    pub returns: Option<(f64, f64)>,
    /// In rising order.
    pub rows: Option<Vec<u32>>,
}

/// An outcome against the component of the start that predicts it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StartPlot {
    pub quantity: String,
    pub unit: String,
    /// What the marked episodes did, such as "failed".
    pub outcome: String,
    pub edges: Vec<f64>,
    /// For each bin, its episodes and how many of them are marked.
    pub counts: Vec<(u32, u32)>,
    /// The ranges that the rule names.
    pub rule: Vec<(f64, f64)>,
    /// The bin of each row of the table. One that is not counted has none of the bins there are.
    pub bins: Vec<u8>,
}

/// A critic's estimates at some starts, known to be on the scale of the rewards as far as a file can tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectations {
    pub discount: f64,
    /// The steps for which each action is held. It discounts once for each action.
    pub skip: u32,
    pub values: Vec<f64>,
}

/// All that is known of a result. Whatever is missing gives no finding.
pub struct Evidence<'a> {
    pub table: &'a EpisodeTable,
    /// Those that count, in rising order.
    pub rows: Vec<u32>,
    pub summary: &'a Summary,
    pub ending: &'a dyn Fn(u32) -> &'a str,
    pub success: Option<Success>,
    /// Only if these episodes are of the task that the mark is for.
    pub solved_at: Option<f64>,
    /// Likewise: the mean minus standard deviation with which Hugging Face's course passes an agent.
    pub course_mark: Option<f64>,
    /// The step limit, if it is not the environment's own.
    pub own_horizon: Option<u32>,
    /// For each component, its value in the first of `rows`.
    pub starts: Vec<Channel>,
    /// A few episodes with all their steps, by rising row.
    pub sample: Vec<(u32, Trace)>,
    /// Of each action component that is continuous.
    pub bounds: Vec<Option<(f64, f64)>>,
    /// If so, the actions are meant to jump about.
    pub is_sampled: bool,
    /// With a value for each of `sample`.
    pub expectations: Option<Expectations>,
}

pub fn diagnose(evidence: &Evidence) -> Diagnosis {
    let (failures, clusters) = (outcomes::failures(evidence), returns::clusters(evidence));
    let clusters = clusters.filter(|low| failures.as_ref().is_none_or(|failed| !low.is_much_like(failed)));
    let in_part = failures.iter().chain(&clusters).find(|group| group.rows.len() < evidence.rows.len());
    let (rule, plot) = match in_part {
        Some(group) => starts::explain(evidence, group),
        None => returns::lowest_quarter(evidence)
            .map(|group| starts::explain(evidence, &group))
            .filter(|(_, plot)| plot.is_some())
            .unwrap_or_default(),
    };
    let (solved, unsolved) = match returns::against_the_mark(evidence) {
        Some((true, finding)) => (Some(finding), None),
        other => (None, other.map(|(_, finding)| finding)),
    };
    let [failures, clusters] = [failures, clusters].map(|group| group.map(|group| group.finding));
    let is_sound = failures.is_none() && unsolved.is_none() && clusters.is_none();
    let mut findings = Vec::from_iter(is_sound.then(|| outcomes::all_is_well(evidence, solved.as_ref())));
    // A rule follows the finding whose episodes it explains.
    let (rule, cluster_rule) =
        if clusters.is_some() && failures.is_none() { (None, rule) } else { (rule, None) };
    let mark = solved.or(unsolved).filter(|_| !is_sound);
    let [saturation, chatter] = [actions::saturation(evidence), actions::chatter(evidence)];
    let [course, critic] = [returns::against_the_course(evidence), critic::miss(evidence)];
    let notable = [failures, rule, mark, course, clusters, cluster_rule, critic, saturation, chatter];
    findings.extend(notable.into_iter().flatten());
    Diagnosis { findings, endings: outcomes::count(evidence, &evidence.rows), plot }
}

/// Episodes that went worse than the others.
struct Group {
    rows: Vec<u32>,
    /// What they did, in the past tense.
    outcome: String,
    finding: Finding,
}

impl Group {
    fn has(&self, row: u32) -> bool {
        self.rows.binary_search(&row).is_ok()
    }

    fn is_much_like(&self, other: &Self) -> bool {
        let shared = self.rows.iter().filter(|&&row| other.has(row)).count();
        5 * shared >= 4 * self.rows.len().max(other.rows.len())
    }
}

impl Evidence<'_> {
    fn rows_where(&self, holds: &dyn Fn(usize) -> bool) -> Vec<u32> {
        self.rows.iter().copied().filter(|&row| holds(row as usize)).collect()
    }

    /// As the table of results has it.
    fn mean(&self) -> String {
        signed(fixed(self.summary.mean, self.summary.decimals()))
    }

    fn sampled_rows(&self) -> Filter {
        Filter::of_rows("the episodes that were examined", self.sample.iter().map(|(row, _)| *row).collect())
    }
}

impl Diagnosis {
    /// For a link that holds no single episode.
    pub fn forget_episodes(&mut self) {
        self.findings.iter_mut().for_each(|finding| finding.episodes = Filter::default());
        self.plot.iter_mut().for_each(|plot| plot.bins.clear());
    }
}

impl Finding {
    fn new(kind: &str, text: String, episodes: Filter) -> Self {
        Self { kind: kind.into(), text, episodes }
    }
}

impl Filter {
    pub fn of_ending(ending: &str) -> Self {
        Self { label: ending.into(), ending: Some(ending.into()), ..Self::default() }
    }

    pub fn of_returns(low: f64, high: f64) -> Self {
        let label = match low == f64::NEG_INFINITY {
            true => format!("returns below {}", brief(high)),
            false => format!("returns {} to {}", brief(low), brief(high)),
        };
        Self { label: signed(label), returns: Some((low, high)), ..Self::default() }
    }

    pub fn of_rows(label: impl Into<String>, rows: Vec<u32>) -> Self {
        Self { label: label.into(), rows: Some(rows), ..Self::default() }
    }

    pub fn keeps<'a>(&self, table: &EpisodeTable, row: u32, ending: &dyn Fn(u32) -> &'a str) -> bool {
        self.returns.is_none_or(|(low, high)| (low..high).contains(&table.returns[row as usize]))
            && self.rows.as_ref().is_none_or(|rows| rows.binary_search(&row).is_ok())
            && self.ending.as_ref().is_none_or(|wanted| wanted == ending(row))
    }
}

impl StartPlot {
    /// The episodes of one bar.
    pub fn episodes(&self, bin: usize) -> Option<Filter> {
        let [low, high] = [self.edges.get(bin)?, self.edges.get(bin + 1)?].map(|&edge| signed(brief(edge)));
        let rows = (0..).zip(&self.bins).filter(|(_, own)| usize::from(**own) == bin).map(|(row, _)| row);
        Some(Filter::of_rows(format!("starts with {} from {low} to {high}", self.quantity), rows.collect()))
    }
}

fn signed(number: String) -> String {
    number.replace('-', "−")
}

/// To about three digits.
fn rounded(value: f64) -> String {
    signed(fixed(value, decimals_for(value, 3)))
}

/// In whole per cent, unless that would read as none or all.
fn share(part: usize, whole: usize) -> String {
    let share = part as f64 / whole as f64;
    if (0.01..=0.99).contains(&share) { format!("{:.0}%", 100.0 * share) } else { percent(share) }
}
