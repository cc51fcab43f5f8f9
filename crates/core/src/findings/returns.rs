//! The returns against the task's mark, and their shape.

use super::{Evidence, Filter, Finding, Group, MOST_STARTS, rounded, share, signed};
use crate::histogram::round_step;
use crate::statistics::mean;
use crate::text::{brief, counted, fixed};

const FEWEST_IN_A_CLUSTER: usize = 8;
/// Returns that differ by less than this share of their size are as good as equal.
const MATERIAL_GAP: f64 = 0.1;

pub fn mark(solved_at: f64) -> String {
    signed(brief(solved_at))
}

/// With whether the whole interval of the mean reaches it.
pub fn against_the_mark(evidence: &Evidence) -> Option<(bool, Finding)> {
    let (solved_at, summary) = (evidence.solved_at?, evidence.summary);
    let (low, high) = summary.ci95.unwrap_or((summary.mean, summary.mean));
    let subject =
        format!("The mean return of {} over {}", evidence.mean(), counted(summary.episodes, "episode"));
    let object = format!("the task's mark for solved, {}", mark(solved_at));
    let text = if low >= solved_at {
        format!("{subject} reaches {object}.")
    } else if high < solved_at {
        format!("{subject} falls short of {object}.")
    } else {
        let [low, high] = [low, high].map(|end| signed(fixed(end, summary.decimals())));
        format!("{subject} is too near {object}, to tell which is higher (95% CI {low} to {high}).")
    };
    let is_solved = low >= solved_at;
    let episodes = if is_solved { Filter::default() } else { below(solved_at) };
    Some((is_solved, Finding::new("solved", text, episodes)))
}

/// One episode has no spread to speak of.
pub fn against_the_course(evidence: &Evidence) -> Option<Finding> {
    let (summary, least) = (evidence.summary, evidence.course_mark?);
    let (score, decimals) = (summary.mean - summary.std, summary.decimals());
    let (shown, verdict, episodes) = if score >= least {
        (score, "reaches", Filter::default())
    } else {
        // Rounding must not lift it to the mark.
        (score.min(least - 0.1f64.powi(decimals as i32)), "falls short of", below(least))
    };
    let text = format!(
        "The mean minus the standard deviation is {}, which {verdict} the {} that the Hugging Face Deep RL course asks for.",
        signed(fixed(shown, decimals)),
        mark(least)
    );
    (summary.episodes > 1).then(|| Finding::new("course", text, episodes))
}

fn below(limit: f64) -> Filter {
    Filter::of_returns(f64::NEG_INFINITY, limit)
}

fn deviation(values: &[f64]) -> f64 {
    let centre = mean(values);
    (values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / values.len() as f64).sqrt()
}

fn is_material(low: f64, high: f64) -> bool {
    high - low > MATERIAL_GAP * low.abs().max(high.abs())
}

/// The roundest number above `low` and not above `high`.
fn round_between(low: f64, high: f64) -> f64 {
    let steps = std::iter::successors(Some(round_step(high - low)), |step| Some(round_step(step / 2.6)));
    let mut multiples = steps.take(6).map(|step| (f64::midpoint(low, high) / step).round() * step);
    multiples.find(|value| low < *value && *value <= high).unwrap_or(high)
}

/// The lower of two clusters that are far apart for their widths, with next to nothing between them.
pub fn clusters(evidence: &Evidence) -> Option<Group> {
    let returns = &evidence.table.returns;
    let mut sorted: Vec<f64> =
        evidence.rows.iter().take(MOST_STARTS).map(|&row| returns[row as usize]).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let (count, centre) = (sorted.len(), mean(&sorted));
    // The split that leaves the least variance within the two parts.
    let (mut split, mut best, mut sum) = (0, 0.0, 0.0);
    for size in 1..count {
        sum += sorted[size - 1] - centre;
        let between = sum * sum / (size as f64 * (count - size) as f64);
        if between > best && sorted[size - 1] < sorted[size] {
            (split, best) = (size, between);
        }
    }
    let ((lower, upper), smaller) = (sorted.split_at(split), split.min(count - split));
    if smaller < FEWEST_IN_A_CLUSTER.max(count / 20) || count < 30 {
        return None;
    }
    let (low, high) = (mean(lower), mean(upper));
    let middle = low + (high - low) / 4.0..=high - (high - low) / 4.0;
    let is_hollow = 10 * sorted.iter().filter(|value| middle.contains(*value)).count() <= smaller;
    // Whole numbers that are neighbours have nothing between them either.
    let are_neighbours = high - low < 2.5 && sorted.iter().all(|value| value.fract() == 0.0);
    let is_apart = high - low >= 3.0 * (deviation(lower) + deviation(upper)) && is_material(low, high);
    if !is_hollow || !is_apart || are_neighbours {
        return None;
    }
    let limit = round_between(lower[split - 1], upper[0]);
    let rows = evidence.rows_where(&|row| returns[row] < limit);
    let text = format!(
        "The returns form two clusters: {} of the episodes lie around {}, and the rest around {}.",
        share(rows.len(), evidence.rows.len()),
        rounded(low),
        rounded(high)
    );
    Some(Group {
        rows,
        outcome: returned_below(limit),
        finding: Finding::new("clusters", text, below(limit)),
    })
}

fn returned_below(limit: f64) -> String {
    format!("returned less than {}", signed(brief(limit)))
}

/// What stands in for failure in a task without success, if the returns differ enough to matter.
pub fn lowest_quarter(evidence: &Evidence) -> Option<Group> {
    let (summary, returns) = (evidence.summary, &evidence.table.returns);
    if evidence.success.is_some() || !is_material(summary.q1, summary.q3) {
        return None;
    }
    let limit = round_between(summary.q1, summary.q1 + (summary.q3 - summary.q1) / 10.0);
    let rows = evidence.rows_where(&|row| returns[row] < limit);
    Some(Group { rows, outcome: returned_below(limit), finding: Finding::default() })
}
