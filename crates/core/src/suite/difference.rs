//! Is one method better than another on a task? Welch's comparison over runs, with Holm's correction.

use serde::{Deserialize, Serialize};

use super::Estimate;
use super::intervals::{StandardError, sample_variance};
use crate::statistics::{mean, student_quantile, student_two_sided};
use crate::text::{counted, decimals_for, fixed, grouped};

const LEVEL: f64 = 0.05;
/// The chance of establishing a true difference, for which runs are planned.
const POWER: f64 = 0.8;
const MOST_PLANNED_RUNS: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub task: String,
    /// The one with the higher mean.
    pub method: String,
    pub over: String,
    pub runs: [usize; 2],
    /// Its interval is that of this comparison alone.
    pub difference: Estimate,
    /// Absent if a method has one run.
    pub p: Option<f64>,
    /// For all the comparisons of the analysis.
    pub p_adjusted: Option<f64>,
    pub established: bool,
    /// Of each method, in all, if the difference and the deviations are as they seem. Absent if it is established,
    /// or would take over 1,000.
    pub runs_needed: Option<usize>,
    pub sentence: String,
}

/// A method's name, and the score of each of its runs.
pub type Side<'a> = (&'a str, &'a [f64]);

/// Each pair is of a task and two methods. All are corrected for together.
pub fn differences(pairs: &[(&str, [Side; 2])]) -> Vec<Difference> {
    let mut all: Vec<_> = pairs.iter().map(|&(task, sides)| Difference::of(task, sides)).collect();
    let mut tested: Vec<(f64, usize)> =
        all.iter().zip(0..).filter_map(|(one, at)| Some((one.p?, at))).collect();
    tested.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut adjusted = 0.0;
    for (rank, &(p, at)) in tested.iter().enumerate() {
        adjusted = (p * (tested.len() - rank) as f64).clamp(adjusted, 1.0);
        (all[at].p_adjusted, all[at].established) = (Some(adjusted), adjusted < LEVEL);
    }
    for (one, (_, sides)) in all.iter_mut().zip(pairs) {
        if !one.established {
            one.runs_needed = runs_needed(sides.map(|(_, runs)| runs), LEVEL / tested.len().max(1) as f64);
        }
        one.sentence = format!("{} {}", one.size_in_words(), one.verdict(tested.len()));
    }
    all
}

/// The two-sided permutation test of two methods that each score the same in every run, but not as the other does.
fn chance_of_clean_split([first, second]: [usize; 2]) -> f64 {
    let one_side: f64 = (1..=first).map(|run| run as f64 / (second + run) as f64).product();
    2.0 * one_side
}

fn runs_needed(sides: [&[f64]; 2], level: f64) -> Option<usize> {
    let gap = Some((mean(sides[0]) - mean(sides[1])).abs()).filter(|gap| *gap > 0.0)?;
    let variances = [sample_variance(sides[0])?, sample_variance(sides[1])?];
    let is_enough = |runs: usize| match StandardError::of(&variances.map(|own| (own / runs as f64, runs))) {
        Some(StandardError { size, freedom }) => {
            gap / size >= student_quantile(1.0 - level / 2.0, freedom) + student_quantile(POWER, freedom)
        }
        None => variances == [0.0; 2] && chance_of_clean_split([runs; 2]) < level,
    };
    let (mut too_few, mut enough) = (sides[0].len().min(sides[1].len()), MOST_PLANNED_RUNS);
    (too_few < enough && is_enough(enough)).then_some(())?;
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *(if is_enough(middle) { &mut enough } else { &mut too_few }) = middle;
    }
    Some(enough)
}

impl Difference {
    fn of(task: &str, [first, second]: [Side; 2]) -> Self {
        let [(method, ours), (over, theirs)] =
            if mean(first.1) >= mean(second.1) { [first, second] } else { [second, first] };
        let (value, runs) = (mean(ours) - mean(theirs), [ours.len(), theirs.len()]);
        let error = StandardError::of_means(&[ours, theirs], |_| 1.0);
        let p = match error {
            Some(error) => Some(student_two_sided(value / error.size, error.freedom)),
            None if [ours, theirs].map(sample_variance) != [Some(0.0); 2] => None,
            None => Some(if value > 0.0 { chance_of_clean_split(runs) } else { 1.0 }),
        };
        Self {
            task: task.into(),
            method: method.into(),
            over: over.into(),
            runs,
            difference: Estimate { value, ci95: error.map(|error| error.around(value)) },
            p,
            p_adjusted: None,
            established: false,
            runs_needed: None,
            sentence: String::new(),
        }
    }

    /// Enough to show the difference, and the width of its interval.
    pub fn decimals(&self) -> usize {
        let Estimate { value, ci95 } = self.difference;
        match ci95 {
            Some((_, high)) => decimals_for(high - value, 3).min(6),
            None => decimals_for(value, 3).min(6),
        }
    }

    fn size_in_words(&self) -> String {
        let Self { method, over, difference: Estimate { value, ci95 }, .. } = self;
        let number = |value: f64| fixed(value, self.decimals()).replace('-', "−");
        let runs = match self.runs {
            [ours, theirs] if ours == theirs => format!("{} each", counted(ours, "run")),
            [ours, theirs] => format!("{} against {}", counted(ours, "run"), grouped(theirs as u64)),
        };
        let interval = ci95.map(|(low, high)| format!("95% interval {} to {}; ", number(low), number(high)));
        let size = if *value > 0.0 { format!("{} more than", number(*value)) } else { "the same as".into() };
        format!("{method} scores {size} {over} ({}{runs}).", interval.unwrap_or_default())
    }

    fn verdict(&self, comparisons: usize) -> String {
        let Some(p) = self.p_adjusted else {
            return "This is not established: it takes at least two runs of each method to tell.".into();
        };
        let p = if p < 0.001 { "p < 0.001".into() } else { format!("p = {p:.3}") };
        let evidence = match comparisons {
            1 => p,
            _ => format!("{p}, corrected for {}", counted(comparisons, "comparison")),
        };
        let Some(needed) = self.runs_needed else {
            return match self.established {
                true => format!("This is established ({evidence})."),
                false if self.difference.value == 0.0 => "No difference is established.".into(),
                false => {
                    format!("This is not established ({evidence}), and would take over 1,000 runs of each.")
                }
            };
        };
        let more = |runs: usize| counted(needed - runs, "more run");
        let plan = match self.runs {
            [ours, theirs] if ours == theirs => format!("{} of each", more(ours)),
            [ours, theirs] if ours >= needed => format!("{} of {}", more(theirs), self.over),
            [ours, theirs] if theirs >= needed => format!("{} of {}", more(ours), self.method),
            [ours, theirs] => {
                format!("{} of {} and {} of {}", more(ours), self.method, needed - theirs, self.over)
            }
        };
        format!(
            "This is not established ({evidence}). If the gap is as it seems, it would take roughly {plan}."
        )
    }
}
