//! What is said above and below a suite's tables and figures, wherever they are shown.

use episcope_core::suite::Analysis;
use episcope_core::text::{counted, grouped};

pub const METHODS: &str = "Each mean has its sample deviation and Student's 95% interval, over training runs. A run counts once, with its last checkpoint.";
pub const COMPARISONS: &str = "Bands and bars are 95% intervals over training runs.";
pub const CURVES: &str = "A line is a method's mean, with a 95% interval over its runs, or over episodes for a single run. A star is a run's best checkpoint.";
pub const EVALUATED: &str = "Rings: evaluated checkpoints, as the mean over runs with its 95% interval.";

/// Absent for a single difference, which speaks for itself.
pub fn headline(analysis: &Analysis) -> Option<String> {
    let all = counted(analysis.differences.len(), "difference");
    (analysis.differences.len() > 1).then(|| {
        match analysis.differences.iter().filter(|one| one.established).count() {
            0 => format!("None of {all} is established."),
            1 => format!("1 of {all} is established."),
            count => format!("{} of {all} are established.", grouped(count as u64)),
        }
    })
}

pub fn differences(analysis: &Analysis) -> String {
    let measure = if analysis.is_of_rates { "solved or success rate" } else { "mean return" };
    let correction = " Each interval stands alone; the verdicts have Holm's correction.";
    format!(
        "Welch's test of each run's {measure}, at the 5% level.{}",
        if analysis.differences.len() > 1 { correction } else { "" }
    )
}

pub fn aggregates(analysis: &Analysis) -> &'static str {
    match analysis.aggregates.iter().any(|all| all.mean.ci95.is_some()) {
        true => {
            "95% intervals over training runs: they measure a method. A figure without one has too few runs for it."
        }
        false => "Intervals over runs take at least two runs that differ, on every environment.",
    }
}

pub fn best(analysis: &Analysis) -> String {
    let mut runs = analysis.best.iter().flat_map(|best| &best.runs);
    let flattery = "The best of several scores flatters its checkpoint";
    match runs.find_map(|run| run.retest) {
        Some(retest) => format!(
            "{flattery}. The retest is on {} from seed {}, which had no part in picking it. Its 95% interval is over episodes for a run, and over runs for a method.",
            counted(retest.episodes as usize, "episode"),
            retest.first_seed
        ),
        None => format!("{flattery}; a retest on fresh seeds does not."),
    }
}
