//! Asks where a rollout could be cut into episodes in two ways.

use episcope_core::choice::Choice;
use episcope_core::policy::Decided;
use episcope_core::question::Question;
use episcope_core::rollout::{Boundaries, Ending, KeyInfo, Meaning, TimeAxis};
use episcope_core::text::{counted, grouped};

use super::episodes::{Marks, Span};
use super::keys::with_meaning;
use crate::error::{Result, ask};
use crate::notes::{Notes, quoted};

/// Those of Gymnasium's tasks that can also end early.
const USUAL_TIME_LIMITS: [usize; 4] = [100, 200, 500, 1_000];

fn has(keys: &[KeyInfo], meaning: Meaning) -> bool {
    with_meaning(keys, meaning).next().is_some()
}

pub(super) fn time_axis<T>(rows: usize, columns: usize) -> Result<T> {
    let [rows, columns] = [rows, columns].map(|len| grouped(len as u64));
    let text =
        format!("The rewards have {rows} rows of {columns}, and nothing shows which axis is time. Which is?");
    ask(Question::new("time-axis", text)
        .or(TimeAxis::First.name(), format!("{rows} steps of {columns} environments"))
        .or(TimeAxis::Second.name(), format!("{rows} episodes or environments of {columns} steps")))
}

/// A key that should divide the episodes does not fit the rows, and no other divides them.
pub(super) fn misfit<T>(key: &str) -> Result<T> {
    let text = format!(
        "{} does not fit the rows of rewards, and nothing else shows where an episode ends. \
         Is each list of rewards one episode?",
        quoted(key)
    );
    ask(Question::new("boundaries", text).or(Boundaries::Structure.name(), "Yes, one episode"))
}

/// What is stored apart may be a batch of steps rather than an episode.
pub(super) fn check_flags_inside(spans: &[Span], marks: &[Marks]) -> Result<()> {
    let inside: usize = spans.iter().map(|span| marks[span.lane].ends_inside(span)).sum();
    if inside == 0 {
        return Ok(());
    }
    let text = format!(
        "The steps are stored in parts, and within those there {} {}. What ends an episode?",
        if inside == 1 { "is" } else { "are" },
        counted(inside, "end flag")
    );
    ask(Question::new("boundaries", text)
        .or(Boundaries::Flags.name(), "Each end flag")
        .or(Boundaries::Structure.name(), "Only the end of a part"))
}

/// With real ends alone, an episode that timed out is joined to the next.
pub(super) fn check_time_limit(keys: &[KeyInfo], spans: &[Span], marks: &[Marks]) -> Result<()> {
    let longest = spans.iter().map(|span| span.rows.len()).max().unwrap_or(0);
    let at_longest =
        spans.iter().filter(|span| span.rows.len() == longest && span.ending != Ending::Unfinished);
    // Episodes that end at one round length show that the flag marks the time limit too.
    let flags_limit = at_longest.count() > usize::from(!USUAL_TIME_LIMITS.contains(&longest));
    if !has(keys, Meaning::Terminated)
        || [Meaning::Truncated, Meaning::Done, Meaning::Start].into_iter().any(|meaning| has(keys, meaning))
        || marks.iter().any(|marks| marks.shows_resets)
        || spans.len() <= marks.len()
        || longest <= USUAL_TIME_LIMITS[0]
        || flags_limit
    {
        return Ok(());
    }
    let text = format!(
        "No flag marks time limits, so a stretch of {} could be several episodes. \
         After how many steps was an episode cut off?",
        counted(longest, "step")
    );
    let limits = USUAL_TIME_LIMITS.into_iter().filter(|limit| *limit < longest);
    ask(limits.fold(
        Question::new("time-limit", text).or("none", "Never: every end is flagged"),
        |question, limit| question.or(limit.to_string(), counted(limit, "step")),
    ))
}

pub(super) fn reset_rows(
    keys: &[KeyInfo],
    marks: &[Marks],
    time_axis: TimeAxis,
    notes: &mut Notes,
) -> Result<Decided<bool>> {
    let evidence: Vec<_> = marks.iter().map(Marks::reset_evidence).collect();
    let after_end: usize = evidence.iter().map(|lane| lane.after_end).sum();
    let other_zeros: usize = evidence.iter().map(|lane| lane.other_zeros).sum();
    let rows: usize = evidence.iter().map(|lane| lane.rows).sum();
    let chance = (other_zeros as f64 / (rows - after_end).max(1) as f64).powf(after_end as f64);
    let is_vector = time_axis != TimeAxis::Single;
    Ok(if after_end == 0 {
        Decided::new(false, "no row follows an end")
    } else if evidence.iter().any(|lane| lane.rewarded_after_end > 0) {
        Decided::new(false, "a row after an end has a reward")
    } else if other_zeros == 0 || (is_vector && other_zeros * 20 < rows && chance < 1e-6) {
        notes.say(format!("dropped {} that a vector environment added", counted(after_end, "reset row")));
        Decided::new(true, "every row after an end has reward 0, and hardly any other has")
    } else if is_vector && has(keys, Meaning::Terminated) && has(keys, Meaning::Truncated) {
        let text = "Gymnasium 1.x vector environments spend a row on each reset, and with so many rewards of 0 \
                    that does not show. Is the row after each end a reset?";
        return ask(Question::new("drop-reset-rows", text)
            .or("true", "A reset: drop it")
            .or("false", "A step"));
    } else {
        Decided::new(
            false,
            "only Gymnasium's vector environments add such rows, and these are not their arrays",
        )
    })
}
