//! Cuts a lane into episodes.

use std::collections::HashMap;

use episcope_containers::Value;
use episcope_core::rollout::{Boundaries, Ending, KeyInfo, Meaning};

use super::continuity;
use super::keys::with_meaning;
use super::lane::{Lane, field};
use crate::buffers::RING;
use crate::error::{Result, unclear};
use crate::limits::Budget;
use crate::notes::{Notes, quoted};
use crate::tensor::{self, Matrix};

/// One episode.
pub(super) struct Span {
    pub lane: usize,
    /// Its place among the episodes of its lane.
    pub ordinal: usize,
    /// The lane's rows that are its steps, rising.
    pub rows: Vec<u32>,
    pub ending: Ending,
    /// Whether the row after the last holds the final observation, and is not another episode's.
    pub owns_next_row: bool,
}

impl Span {
    fn new(rows: Vec<u32>, ending: Ending) -> Self {
        Self { lane: 0, ordinal: 0, rows, ending, owns_next_row: false }
    }

    /// The rows of a key that belong to the episode, with the final observation if the key has one.
    pub fn rows_in(&self, value: &Value, lane: &Lane) -> Option<Vec<usize>> {
        let (len, last) = (tensor::len(value)?, *self.rows.last()? as usize);
        let (shift, has_final) = match len.checked_sub(lane.rows)? {
            0 => (0, false),
            1 => (0, last + 1 == lane.rows || self.owns_next_row),
            // Episodes that each end with a final observation were joined end to end.
            extra if extra == lane.episodes => (self.ordinal, true),
            _ => return None,
        };
        let rows = self.rows.iter().map(|&row| row as usize).chain(has_final.then_some(last + 1));
        Some(rows.map(|row| row + shift).collect())
    }
}

/// What marks the boundaries in one lane.
pub(super) struct Marks {
    pub rewards: Vec<Matrix>,
    ends: Vec<Option<Ending>>,
    starts: Vec<bool>,
    has_end_flags: bool,
    /// Real ends, time limits and either are all flagged, so an episode without a flag has not ended.
    flags_every_end: bool,
    numbers: Option<Matrix>,
    /// The rows of each environment that shares the lane.
    streams: Vec<Vec<u32>>,
    /// For a lane with padding, the number of rows before it.
    unpadded: Option<usize>,
    /// The next observations show every reset, flagged or not.
    pub shows_resets: bool,
}

impl Marks {
    pub fn read(lane: &Lane, keys: &[KeyInfo], budget: &Budget) -> Result<Self> {
        budget.spend(lane.rows as u64)?;
        let read = |meaning| -> Result<Vec<Matrix>> {
            let all = with_meaning(keys, meaning).filter_map(|key| lane.matrix(key, budget).transpose());
            all.filter(|matrix| !matrix.as_ref().is_ok_and(|matrix| matrix.width == 0)).collect()
        };
        let is_set = |flags: &[Matrix], row: usize| {
            flags.iter().any(|flags| (0..flags.width).all(|column| flags.at(row, column).abs() > 0.0))
        };
        let end_flags = [
            (read(Meaning::Terminated)?, Ending::Terminated),
            (read(Meaning::Truncated)?, Ending::Truncated),
            (read(Meaning::Done)?, Ending::Ended),
        ];
        let starts = read(Meaning::Start)?;
        let ending = |row| end_flags.iter().find(|(flags, _)| is_set(flags, row)).map(|(_, ending)| *ending);
        let environments = read(Meaning::Environment)?;
        let rows = (0..lane.rows as u32).collect();
        Ok(Self {
            rewards: read(Meaning::Reward)?,
            ends: (0..lane.rows).map(ending).collect(),
            starts: (0..lane.rows).map(|row| is_set(&starts, row)).collect(),
            has_end_flags: end_flags.iter().any(|(flags, _)| !flags.is_empty()),
            flags_every_end: end_flags.iter().all(|(flags, _)| !flags.is_empty()),
            numbers: read(Meaning::Episode)?.into_iter().next(),
            streams: environments.iter().fold(vec![rows], |streams, ids| {
                streams.iter().flat_map(|rows| group_by(rows, ids)).collect()
            }),
            unpadded: None,
            shows_resets: false,
        })
    }

    /// Adds the ends that no flag marks: time limits, or where those are flagged, a reset in mid-episode.
    pub fn add_resets(&mut self, lane: &Lane, keys: &[KeyInfo], budget: &Budget) {
        let flags_limits = with_meaning(keys, Meaning::Truncated).next().is_some();
        let is_worth_reading =
            self.streams.len() == 1 && (!flags_limits || field(&lane.fields, RING).is_some());
        let Some(resets) = is_worth_reading.then(|| continuity::resets(lane, keys, budget)).flatten() else {
            return;
        };
        self.shows_resets = !resets.is_empty();
        for row in resets {
            // A vector environment's reset row has a jump of its own, and a start flag ends an episode already.
            if (row == 0 || self.ends[row - 1].is_none()) && !self.starts[row + 1] {
                self.ends[row].get_or_insert(if flags_limits {
                    Ending::Unfinished
                } else {
                    Ending::Truncated
                });
            }
        }
    }

    fn reward(&self, row: usize) -> f64 {
        self.rewards.first().map_or(f64::NAN, |rewards| rewards.at(row, 0))
    }

    /// The rows up to the first end, if all after it are idle. Without flags, the rows before trailing NaNs.
    pub fn rows_before_padding(&self) -> Option<usize> {
        let rows = self.ends.len();
        if !self.has_end_flags {
            return (0..rows).rposition(|row| !self.reward(row).is_nan()).map(|last| last + 1);
        }
        let len = self.ends.iter().position(Option::is_some).map_or(rows, |end| end + 1);
        let has_steady_flag = self.ends[len..].windows(2).all(|pair| pair[0].is_some() == pair[1].is_some());
        let is_idle = |row| self.reward(row) == 0.0 || self.reward(row).is_nan();
        (has_steady_flag && (len..rows).all(is_idle)).then_some(len)
    }

    pub fn cut_padding(&mut self, len: usize) {
        self.streams.iter_mut().for_each(|rows| rows.retain(|&row| (row as usize) < len));
        self.unpadded = Some(len);
    }

    /// How many rows follow an end, and how many rows break the rule that just those have reward 0.
    pub fn reset_evidence(&self) -> ResetEvidence {
        let mut evidence = ResetEvidence::default();
        for rows in &self.streams {
            let mut follows_end = false;
            for row in rows.iter().map(|&row| row as usize) {
                let is_zero = self.reward(row) == 0.0;
                evidence.rows += 1;
                evidence.after_end += usize::from(follows_end);
                evidence.rewarded_after_end +=
                    usize::from(follows_end && (!is_zero || self.ends[row].is_some()));
                evidence.other_zeros += usize::from(!follows_end && is_zero);
                follows_end = self.ends[row].is_some();
            }
        }
        evidence
    }

    /// A flag that stays set until the last row is one end.
    pub fn ends_inside(&self, span: &Span) -> usize {
        let flags = span.rows.iter().rev().map(|&row| self.ends[row as usize].is_some());
        flags.skip_while(|is_set| *is_set).filter(|is_set| *is_set).count()
    }

    fn finished(&self, rows: Vec<u32>) -> Span {
        let ending = rows.last().and_then(|&row| self.ends[row as usize]).unwrap_or(Ending::Ended);
        Span { owns_next_row: self.unpadded.is_some(), ..Span::new(rows, ending) }
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct ResetEvidence {
    pub rows: usize,
    pub after_end: usize,
    pub rewarded_after_end: usize,
    pub other_zeros: usize,
}

/// The rows with each id, in order of first appearance.
fn group_by(rows: &[u32], ids: &Matrix) -> Vec<Vec<u32>> {
    let (mut groups, mut index_of) = (Vec::<Vec<u32>>::new(), HashMap::new());
    for &row in rows {
        let index = *index_of.entry(ids.at(row as usize, 0).to_bits()).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        groups[index].push(row);
    }
    groups
}

pub(super) struct Rule<'a> {
    pub boundaries: Boundaries,
    pub drop_reset_rows: bool,
    pub time_limit: Option<usize>,
    pub lengths_key: Option<&'a str>,
}

pub(super) fn cut(
    lane: &Lane,
    marks: &Marks,
    rule: &Rule,
    budget: &Budget,
    notes: &mut Notes,
) -> Result<Vec<Span>> {
    let streams = marks.streams.iter();
    let mut spans: Vec<Span> = match (rule.boundaries, &marks.numbers, rule.lengths_key) {
        (Boundaries::Structure, ..) => streams.map(|rows| marks.finished(rows.clone())).collect(),
        (Boundaries::Flags, ..) => streams.flat_map(|rows| by_flags(rows, marks, rule)).collect(),
        (Boundaries::EpisodeNumber, Some(numbers), _) => {
            streams.flat_map(|rows| by_number(rows, numbers, marks)).collect()
        }
        (Boundaries::EpisodeNumber, None, _) => return unclear("no key is marked as the episode number"),
        (Boundaries::Lengths, _, Some(key)) => by_lengths(lane, key, marks, budget)?,
        (Boundaries::Lengths, _, None) => return unclear("no key is marked as the episode lengths"),
    };
    // With start flags alone, only a list of returns can show that the last episode ended.
    let returns = field(&lane.fields, "episode_returns").and_then(tensor::len);
    if !marks.has_end_flags && lane.slot.is_none() && returns == Some(spans.len()) {
        spans.iter_mut().for_each(|span| span.ending = Ending::Ended);
    }
    // A full ring has overwritten the start of its oldest episode, unless that is as long as one can be.
    if matches!(field(&lane.fields, RING), Some(Value::Bool(true)))
        && !marks.starts.contains(&true)
        && let [oldest, later @ ..] = &mut spans[..]
        && !later.iter().any(|span| span.ending == Ending::Truncated && span.rows.len() == oldest.rows.len())
    {
        oldest.ending = Ending::Unfinished;
    }
    for _ in spans.extract_if(.., |span| span.rows.is_empty()) {
        notes.skip("episode", "with no steps", None);
    }
    Ok(spans)
}

fn by_flags(rows: &[u32], marks: &Marks, rule: &Rule) -> Vec<Span> {
    let (mut spans, mut current) = (Vec::new(), Vec::new());
    let mut follows_end = false;
    for &row in rows {
        if std::mem::take(&mut follows_end) && rule.drop_reset_rows {
            continue;
        }
        if marks.starts[row as usize] && !current.is_empty() {
            spans.push(Span::new(std::mem::take(&mut current), Ending::Ended));
        }
        current.push(row);
        if marks.ends[row as usize].is_some() {
            spans.push(marks.finished(std::mem::take(&mut current)));
            follows_end = true;
        } else if Some(current.len()) == rule.time_limit {
            spans.push(Span::new(std::mem::take(&mut current), Ending::Truncated));
            follows_end = true;
        }
    }
    if !current.is_empty() {
        spans.push(Span::new(current, Ending::Unfinished));
    }
    // Where starts are flagged, a first row without the flag lies in the middle of an episode.
    let is_start = |row: &u32| marks.starts[*row as usize];
    if let Some(first) = spans.first_mut().filter(|_| rows.iter().position(is_start).is_some_and(|at| at > 0))
    {
        first.ending = Ending::Unfinished;
    }
    spans
}

fn by_number(rows: &[u32], numbers: &Matrix, marks: &Marks) -> Vec<Span> {
    let number = |row: &u32| numbers.at(*row as usize, 0).to_bits();
    let stretches: Vec<&[u32]> = rows.chunk_by(|a, b| number(a) == number(b)).collect();
    // A number that returns after a long stretch starts a new count; after a short one, the rows are interleaved.
    let groups = if stretches.len() * 2 > rows.len() {
        group_by(rows, numbers)
    } else {
        stretches.into_iter().map(<[u32]>::to_vec).collect()
    };
    let mut spans: Vec<Span> = groups.into_iter().map(|rows| marks.finished(rows)).collect();
    let is_flagged = |span: &Span| span.rows.last().is_some_and(|&row| marks.ends[row as usize].is_some());
    if marks.flags_every_end {
        spans.iter_mut().filter(|span| !is_flagged(span)).for_each(|span| span.ending = Ending::Unfinished);
    } else if let [earlier @ .., last] = &mut spans[..]
        && !earlier.is_empty()
        && earlier.iter().all(is_flagged)
        && !is_flagged(last)
    {
        last.ending = Ending::Unfinished;
    }
    spans
}

/// The lengths that apply to a lane: its own if it is padded, and otherwise all of them.
pub(super) fn lengths_of(lane: &Lane, key: &str, budget: &Budget) -> Result<Vec<usize>> {
    let value = field(&lane.fields, key).cloned().unwrap_or_default();
    let value = match lane.slot {
        Some(slot) if tensor::squeezed_shape(&value) == Some(vec![slot.lanes]) => {
            tensor::select(&value, 0, slot.position)?
        }
        Some(_) => return unclear(format!("{} does not have one length for each episode", quoted(key))),
        None => value,
    };
    let lengths = tensor::numbers(&value, budget)?;
    if lengths.iter().any(|length| length.fract() != 0.0 || *length < 0.0)
        || lengths.iter().sum::<f64>() > lane.rows as f64
    {
        return unclear(format!("the lengths in {} do not fit the {} rows", quoted(key), lane.rows));
    }
    Ok(lengths.into_iter().map(|length| length as usize).collect())
}

fn by_lengths(lane: &Lane, key: &str, marks: &Marks, budget: &Budget) -> Result<Vec<Span>> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for length in lengths_of(lane, key, budget)? {
        let end = start + length as u32;
        spans.push(Span { owns_next_row: lane.slot.is_some(), ..marks.finished((start..end).collect()) });
        start = end;
    }
    if lane.slot.is_none() && (start as usize) < lane.rows {
        spans.push(Span::new((start..lane.rows as u32).collect(), Ending::Unfinished));
    }
    Ok(spans)
}
