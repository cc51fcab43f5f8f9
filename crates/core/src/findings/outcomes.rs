//! How many episodes failed, and why.

use super::{Evidence, Filter, Finding, Group, rounded, share};
use crate::episode::{End, Success, TERMINATED, TIME_LIMIT};
use crate::statistics::mean;
use crate::text::{counted, grouped};

/// The most common first.
pub fn count(evidence: &Evidence, rows: &[u32]) -> Vec<(String, u32)> {
    let mut counts: Vec<(String, u32)> = Vec::new();
    for ending in rows.iter().map(|&row| (evidence.ending)(row)) {
        let Some(mut place) = counts.iter().position(|(known, _)| known == ending) else {
            counts.push((ending.into(), 1));
            continue;
        };
        counts[place].1 += 1;
        while place > 0 && counts[place - 1].1 < counts[place].1 {
            counts.swap(place - 1, place);
            place -= 1;
        }
    }
    counts
}

/// Those that did not succeed, or else, in a task without success, those that ended early.
pub fn failures(evidence: &Evidence) -> Option<Group> {
    let table = evidence.table;
    let (rows, outcome) = match evidence.success {
        Some(rule) => (evidence.rows_where(&|row| rule.of_episode(table, row) == Some(false)), "failed"),
        None => (early_ends(evidence), "ended early"),
    };
    let causes = count(evidence, &rows);
    let ((cause, most), all) = (causes.first()?, evidence.rows.len());
    let how_many = match (rows.len(), all) {
        (1, 1) => format!("The one episode {outcome}"),
        (some, _) if some == all => format!("All {} {outcome}", counted(all, "episode")),
        (some, _) => format!(
            "{} of {} {outcome} ({})",
            grouped(some as u64),
            counted(all, "episode"),
            share(some, all)
        ),
    };
    let has_one_cause = causes.len() == 1;
    let why = match cause.as_str() {
        _ if has_one_cause && evidence.success == Some(Success::Reported) && table.cause_names.len() < 2 => {
            distance_left(evidence, &rows)
        }
        TERMINATED if has_one_cause => String::new(),
        TIME_LIMIT if has_one_cause => " The time ran out.".into(),
        _ if has_one_cause => format!(" The cause: {}.", in_words(cause)),
        _ => format!(" The most common cause, in {} of them: {}.", grouped((*most).into()), in_words(cause)),
    };
    let by_ending = evidence.rows_where(&|row| (evidence.ending)(row as u32) == cause);
    let episodes = if by_ending.len() == *most as usize {
        Filter::of_ending(cause)
    } else {
        let own = rows.iter().copied().filter(|&row| (evidence.ending)(row) == cause);
        Filter::of_rows(
            if has_one_cause { outcome.into() } else { format!("{outcome}: {cause}") },
            own.collect(),
        )
    };
    let text = format!("{how_many}{}.{why}", horizon(evidence));
    Some(Group { rows, outcome: outcome.into(), finding: Finding::new("failures", text, episodes) })
}

fn in_words(cause: &str) -> &str {
    match cause {
        TIME_LIMIT => "the time ran out",
        "failed" => "the simulation diverged",
        _ => cause,
    }
}

/// Empty where termination is simply how the task ends.
fn early_ends(evidence: &Evidence) -> Vec<u32> {
    let table = evidence.table;
    let some_lasted = evidence.rows.iter().any(|&row| (evidence.ending)(row) == TIME_LIMIT);
    let is_early = some_lasted || table.cause_names.len() > 1;
    evidence
        .rows_where(&|row| table.ends[row] == End::Failed || (is_early && table.ends[row] == End::Terminated))
}

fn distance_left(evidence: &Evidence, rows: &[u32]) -> String {
    let Some((distances, unit)) = evidence.table.final_distances() else { return String::new() };
    let own: Vec<f64> = rows.iter().map(|&row| distances[row as usize]).collect();
    let distance = Some(mean(&own)).filter(|distance| distance.is_finite());
    let distance = distance.map(|distance| format!("{} {unit}", rounded(distance)));
    distance
        .map(|distance| format!(" Their mean distance from the goal at the end was {}.", distance.trim_end()))
        .unwrap_or_default()
}

fn horizon(evidence: &Evidence) -> String {
    let words = |steps: u32| format!(" with a horizon of {}", counted(steps as usize, "step"));
    evidence.own_horizon.map(words).unwrap_or_default()
}

/// The one sentence for a result without failures. `solved` says that it reaches the task's mark.
pub fn all_is_well(evidence: &Evidence, solved: Option<&Finding>) -> Finding {
    let (summary, episodes) = (evidence.summary, counted(evidence.rows.len(), "episode"));
    let (mean, horizon) = (evidence.mean(), horizon(evidence));
    let has_succeeded = evidence.success.and(summary.success).is_some_and(|success| success.rate == 1.0);
    let all = if evidence.rows.len() == 1 { "The one episode".into() } else { format!("All {episodes}") };
    let text = match (solved, evidence.solved_at) {
        (Some(_), Some(mark)) if has_succeeded => format!(
            "{all} succeeded, and the mean return of {mean} reaches the task's mark for solved, {}.",
            super::returns::mark(mark)
        ),
        (Some(solved), _) => return solved.clone(),
        _ if has_succeeded => format!("{all} succeeded{horizon}, and the mean return is {mean}."),
        _ if summary.min == summary.max => format!("{all} returned {}{horizon}.", rounded(summary.min)),
        _ => {
            let [least, most] = [summary.min, summary.max]
                .map(|value| super::signed(crate::text::fixed(value, summary.decimals())));
            format!("The mean return is {mean}{horizon}, and the {episodes} range from {least} to {most}.")
        }
    };
    Finding::new("summary", text, Filter::default())
}
