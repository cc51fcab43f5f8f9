//! Decides which axis is time, and cuts the stored parts into lanes.

use std::rc::Rc;

use episcope_containers::Value;
use episcope_core::policy::Decided;
use episcope_core::rollout::{KeyInfo, Meaning, TimeAxis};

use super::keys::with_meaning;
use super::lane::{Lane, Slot, field};
use super::{continuity, doubts};
use crate::error::{Result, not_records, over_limit, unclear};
use crate::limits::{self, Budget};
use crate::notes::quoted;
use crate::structure::{BY_STEP, Fields};
use crate::{names, tensor};

const USUAL_ENVIRONMENTS: usize = 64;

/// The key whose rows are the steps, and whether all its axes are steps or environments.
pub(super) struct Clock<'a> {
    pub key: &'a str,
    pub is_reward: bool,
}

impl<'a> Clock<'a> {
    pub fn of(keys: &'a [KeyInfo]) -> Result<Self> {
        let meanings =
            [Meaning::Reward, Meaning::Action, Meaning::Done, Meaning::Observation, Meaning::Frames];
        match meanings.into_iter().find_map(|meaning| Some((with_meaning(keys, meaning).next()?, meaning))) {
            Some((key, meaning)) => Ok(Self { key, is_reward: meaning == Meaning::Reward }),
            None => match keys
                .iter()
                .filter(|key| key.shape.len() == 1)
                .max_by_key(|key| key.shape[0])
                .or(keys.first())
            {
                Some(key) => Ok(Self { key: &key.key, is_reward: false }),
                None => not_records("no key holds a list of numbers"),
            },
        }
    }
}

/// Splits a part whose rewards are a list of episodes of different lengths.
pub(super) fn split_ragged(parts: &[Fields], clock: &Clock, budget: &Budget) -> Result<Vec<Rc<Fields>>> {
    let mut split = Vec::new();
    for part in parts {
        let episodes = field(part, clock.key).and_then(Value::as_list).unwrap_or_default();
        budget.visit(episodes.len())?;
        let lengths = || episodes.iter().filter_map(tensor::len);
        if lengths().min() == lengths().max() {
            split.push(Rc::new(part.clone()));
            continue;
        }
        for episode in 0..episodes.len() {
            budget.visit(4 * part.len())?;
            let listed = part.iter().filter(|(_, value)| tensor::len(value) == Some(episodes.len()));
            let fields = listed.map(|(key, value)| Ok((key.clone(), tensor::select(value, 0, episode)?)));
            split.push(Rc::new(fields.collect::<Result<_>>()?));
        }
    }
    Ok(split)
}

pub(super) fn guess_time_axis(
    parts: &[Rc<Fields>],
    keys: &[KeyInfo],
    clock: &Clock,
    budget: &Budget,
) -> Result<Decided<TimeAxis>> {
    let has_steps =
        |part: &&Rc<Fields>| field(part, clock.key).and_then(tensor::len).is_some_and(|len| len > 0);
    let Some(part) = parts.iter().find(has_steps) else { return unclear("it has no steps") };
    if field(part, crate::buffers::RING).is_some() {
        return Ok(Decided::new(TimeAxis::Single, "the replay buffer says so"));
    }
    let shape_of = |key: &str| field(part, key).and_then(tensor::squeezed_shape).unwrap_or_default();
    let (rows, columns) = match shape_of(clock.key)[..] {
        _ if !clock.is_reward => return Ok(Decided::new(TimeAxis::Single, "there are no rewards to go by")),
        [] | [_] => return Ok(Decided::new(TimeAxis::Single, "the rewards have one axis")),
        [rows, columns] => (rows, columns),
        ref shape => {
            return unclear(format!(
                "{} has shape {shape:?}, but rewards can have at most two axes",
                quoted(clock.key)
            ));
        }
    };
    let having = |is_wanted: fn(Meaning) -> bool| {
        keys.iter().filter(move |key| is_wanted(key.meaning.value)).map(|key| key.key.as_str())
    };
    let any_shape = |is_wanted: fn(Meaning) -> bool, fits: &dyn Fn(&[usize]) -> bool| {
        having(is_wanted).any(|key| fits(&shape_of(key)))
    };
    let is_flag = |meaning| names::is_end_flag(meaning) || meaning == Meaning::Start;
    let is_observation = |meaning| matches!(meaning, Meaning::Observation | Meaning::Frames);
    let is_input = |meaning| matches!(meaning, Meaning::Observation | Meaning::Frames | Meaning::Action);
    let has_flags = any_shape(is_flag, &|shape| shape == [rows, columns]);
    let (time_axis, reason) = if any_shape(|meaning| meaning == Meaning::Lengths, &|shape| shape == [rows]) {
        (TimeAxis::Second, "there is a length for each row of rewards")
    } else if any_shape(|meaning| meaning == Meaning::Lengths, &|shape| shape == [columns]) {
        (TimeAxis::First, "there is a length for each column of rewards")
    } else if any_shape(is_observation, &|shape| {
        (has_flags || shape.len() > 2) && shape.starts_with(&[rows + 1, columns])
    }) {
        (TimeAxis::First, "the observations have one more entry along the first axis")
    } else if any_shape(is_observation, &|shape| shape.len() > 2 && shape.starts_with(&[rows, columns + 1])) {
        (TimeAxis::Second, "the observations have one more entry along the second axis")
    } else if !has_flags
        && !any_shape(is_input, &|shape| shape.len() > 2 && shape.starts_with(&[rows, columns]))
        && any_shape(is_input, &|shape| {
            shape.first() == Some(&rows)
                && shape.get(1).is_none_or(|&len| len != columns && len != columns + 1)
        })
    {
        (TimeAxis::Single, "the other keys lack the rewards' second axis")
    } else if !has_flags && parts.len() > 1 {
        (TimeAxis::Single, "each episode is stored apart")
    } else if any_shape(is_flag, &|shape| shape == [rows])
        && !any_shape(is_input, &|shape| shape.len() > 2 && shape[1] == columns)
    {
        (TimeAxis::Single, "there is one flag for each row of rewards")
    } else {
        let mut ends = Vec::new();
        for value in having(names::is_end_flag)
            .filter(|key| shape_of(key) == [rows, columns])
            .filter_map(|key| field(part, key))
        {
            let flags = tensor::numbers(value, budget)?;
            ends.extend((0..flags.len()).filter(|&index| flags[index].abs() > 0.0));
        }
        ends.sort_unstable();
        ends.dedup();
        let sampled = having(|meaning| meaning == Meaning::Observation).take(8).chain([clock.key]);
        let mut sampled = sampled.filter(|key| shape_of(key).starts_with(&[rows, columns]));
        let mut smooth = || sampled.find_map(|key| continuity::smooth_axis(field(part, key)?, budget));
        match by_flags(&ends, rows, columns)
            .or_else(|| Some((smooth()?, "the values change smoothly along it")))
        {
            Some(shown) => shown,
            None if has_flags && field(part, BY_STEP).is_some() => (TimeAxis::First, "each record is a step"),
            // Simulators on a GPU step thousands of environments at once.
            None if !has_flags
                && rows <= columns
                && !(rows >= 16 && columns >= 1024 && columns.is_power_of_two()) =>
            {
                (TimeAxis::Second, "rewards with two axes and no flags are taken as a row per episode")
            }
            None if has_flags && columns <= USUAL_ENVIRONMENTS && rows >= 4 * columns => {
                (TimeAxis::First, "vector environments put time first, and it is by far the longer axis")
            }
            None => return doubts::time_axis(rows, columns),
        }
    };
    Ok(Decided::new(time_axis, reason))
}

/// `ends` are the positions of the flags, in C order.
fn by_flags(ends: &[usize], rows: usize, columns: usize) -> Option<(TimeAxis, &'static str)> {
    let (mut in_row, mut in_column) = (vec![0; rows], vec![0; columns]);
    for index in ends.iter().filter(|index| **index < rows * columns) {
        in_row[index / columns] += 1;
        in_column[index % columns] += 1;
    }
    // Read the other way, a line full of flags would be nothing but episodes of one step.
    let (has_full_row, has_full_column) = (in_row.contains(&columns), in_column.contains(&rows));
    if ends.is_empty() {
        None
    } else if ends.len() == rows && in_column[columns - 1] == rows {
        Some((TimeAxis::Second, "each row ends with its only flag"))
    } else if ends.len() == columns && in_row[rows - 1] == columns {
        Some((TimeAxis::First, "each column ends with its only flag"))
    } else if has_full_row && !has_full_column && columns >= 3 {
        Some((TimeAxis::First, "a whole row is flagged, as where all environments end together"))
    } else if has_full_column && !has_full_row && rows >= 3 {
        Some((TimeAxis::Second, "a whole column is flagged, as where all environments end together"))
    } else {
        None
    }
}

pub(super) fn lanes(
    parts: &[Rc<Fields>],
    clock: &Clock,
    time_axis: TimeAxis,
    budget: &Budget,
) -> Result<Vec<Lane>> {
    let (mut lanes, mut steps) = (Vec::new(), 0usize);
    for part in parts {
        let Some(shape) = field(part, clock.key).and_then(tensor::shape).filter(|shape| !shape.is_empty())
        else {
            return unclear(format!("one of the stored episodes lacks {}", quoted(clock.key)));
        };
        let (axis, count, rows) = match (time_axis, &shape[..]) {
            (TimeAxis::Single, _) | (_, [0]) => (None, 1, shape[0]),
            (TimeAxis::First, &[rows, count, ..]) => (Some(1), count, rows),
            (TimeAxis::Second, &[count, rows, ..]) => (Some(0), count, rows),
            _ => return unclear(format!("{} has only one axis", quoted(clock.key))),
        };
        steps = steps.saturating_add(count.saturating_mul(rows));
        if steps > limits::STEPS {
            return over_limit("the number of steps", limits::STEPS);
        }
        budget.visit(count.saturating_mul(4))?;
        lanes.extend((0..count).map(|position| Lane {
            fields: Rc::clone(part),
            slot: axis.map(|axis| Slot { axis, position, lanes: count }),
            rows,
            episodes: 0,
        }));
    }
    Ok(lanes)
}
