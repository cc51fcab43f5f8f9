//! Replay buffers, which are saved whole: rings with empty rows, and a stretch for each environment.

use episcope_containers::Value;

use crate::error::{Result, unclear};
use crate::limits::Budget;
use crate::structure::{Fields, fields};
use crate::{names, tensor};
use episcope_core::rollout::Meaning;

/// Marks a part as one environment's rows, oldest first. Its value says whether older rows may be overwritten.
pub(crate) const RING: &str = "(ring)";

/// Where the next row would be written.
const CURSORS: &[&str] = &["pos", "ptr", "idx", "position", "index", "top", "cursor"];
const COUNTS: &[&str] = &["size", "current_size", "count"];

/// The parts of a buffer, or nothing if the record is none.
pub(crate) fn parts(record: &Value, budget: &Budget) -> Result<Option<Vec<Fields>>> {
    if let Some(data) = record.get("_meta").filter(|data| data.get("rew").is_some()) {
        return tianshou(record, data, budget).map(Some);
    }
    match numbered_episodes(record, budget)? {
        None => ring(record, budget),
        episodes => Ok(episodes),
    }
}

/// The rows of a ring that hold steps.
#[derive(Clone, Copy)]
struct Stretch {
    offset: usize,
    capacity: usize,
    filled: usize,
    /// From `offset`.
    oldest: usize,
}

impl Stretch {
    /// Keys that lack a row for each of the `rows` are the buffer's own bookkeeping.
    fn take(self, all: &Fields, rows: usize, budget: &Budget) -> Result<Fields> {
        if self.filled > self.capacity
            || self.oldest > self.filled
            || self.offset.saturating_add(self.capacity) > rows
        {
            return unclear("the replay buffer's position or size does not fit its arrays");
        }
        let mut taken = vec![(RING.to_owned(), Value::Bool(self.filled == self.capacity))];
        for (key, value) in all.iter().filter(|(_, value)| tensor::len(value) == Some(rows)) {
            budget.visit(4)?;
            let ordered = match value {
                Value::Array(array) => {
                    array.narrow(0, self.offset, self.filled)?.rotated(self.oldest)?.into()
                }
                list => {
                    budget.visit(self.filled)?;
                    let mut items = list.as_list().unwrap_or_default()[self.offset..][..self.filled].to_vec();
                    items.rotate_left(self.oldest);
                    Value::List(items.into())
                }
            };
            taken.push((key.clone(), ordered));
        }
        Ok(taken)
    }
}

fn whole_numbers(record: &Value, key: &str, budget: &Budget) -> Result<Option<Vec<usize>>> {
    let numbers = record.get(key).map(|value| tensor::numbers(value, budget)).transpose()?;
    Ok(numbers.map(|numbers| numbers.into_iter().map(|number| number as usize).collect()))
}

/// A vector buffer lays its environments' rings end to end.
fn tianshou(buffer: &Value, data: &Value, budget: &Budget) -> Result<Vec<Fields>> {
    let (all, rows) = (fields(data, budget)?, data.get("rew").and_then(tensor::len).unwrap_or(0));
    let list = |key| whole_numbers(buffer, key, budget);
    let offsets = list("_offset")?.unwrap_or(vec![0]);
    let (sizes, newest) = (list("_lengths")?.or(list("_size")?), list("last_index")?);
    let Some((sizes, newest)) = sizes.zip(newest).filter(|(a, b)| [a.len(), b.len()] == [offsets.len(); 2])
    else {
        return unclear("the Tianshou buffer does not say which of its rows are filled");
    };
    let mut parts = Vec::new();
    for (index, &offset) in offsets.iter().enumerate().filter(|&(index, _)| sizes[index] > 0) {
        let (capacity, filled) =
            (offsets.get(index + 1).unwrap_or(&rows).saturating_sub(offset), sizes[index]);
        let oldest = if filled == capacity {
            (newest[index].saturating_sub(offset) % capacity + 1) % capacity
        } else {
            0
        };
        parts.push(Stretch { offset, capacity, filled, oldest }.take(&all, rows, budget)?);
    }
    if parts.is_empty() { unclear("the replay buffer is empty") } else { Ok(parts) }
}

/// Stable-Baselines3's `pos` and `full`, and the like in the buffers of TD3, DrQ, rlkit and Spinning Up.
fn ring(record: &Value, budget: &Budget) -> Result<Option<Vec<Fields>>> {
    let count = |keys: &[&str]| {
        let mut counts = record.pairs().filter_map(|(key, value)| Some((key.as_str()?, value)));
        counts.find_map(|(key, value)| {
            let number = value.as_f64().filter(|number| number.fract() == 0.0 && *number >= 0.0)?;
            (tensor::len(value).is_none() && keys.contains(&key.trim_start_matches('_')))
                .then_some(number as usize)
        })
    };
    let Some(cursor) = count(CURSORS) else { return Ok(None) };
    let (is_full, size) = (count(&["full"]), count(COUNTS));
    let is_reward = |key: &Value| key.as_str().and_then(names::exact_meaning) == Some(Meaning::Reward);
    let rewards = record.pairs().find(|(key, value)| is_reward(key) && value.as_array().is_some());
    let Some(rows) = rewards.and_then(|(_, value)| tensor::len(value)) else { return Ok(None) };
    let filled = match (is_full, size) {
        (Some(1), _) => rows,
        (Some(_), _) => cursor,
        (None, Some(size)) if (size == cursor || size == rows) && cursor <= rows => size,
        _ => return Ok(None),
    };
    if filled == 0 {
        return unclear("the replay buffer is empty");
    }
    let mut all = fields(record, budget)?;
    // HER's `ep_length` and `ep_start` repeat the flags. After training, PPO's buffer has flattened most arrays.
    let is_flattened = record.get("generator_ready").and_then(Value::as_bool) == Some(true);
    all.retain(|(key, _)| {
        !key.contains("_space/")
            && !["ep_length", "ep_start", "obs_shape", "_current_ep_start"].contains(&key.as_str())
            && (!is_flattened || ["rewards", "episode_starts"].contains(&key.as_str()))
    });
    let oldest = if filled == rows { cursor % rows } else { 0 };
    let mut ordered = Stretch { offset: 0, capacity: rows, filled, oldest }.take(&all, rows, budget)?;
    add_real_ends(&mut ordered, record, budget)?;
    let Some(environments) = count(&["n_envs"]) else { return Ok(Some(vec![ordered])) };
    if rewards
        .and_then(|(_, value)| tensor::shape(value))
        .is_none_or(|shape| shape.get(1) != Some(&environments))
    {
        return unclear("the replay buffer's rewards lack a column for each environment");
    }
    budget.visit(environments.saturating_mul(4 * ordered.len()))?;
    let of_environment = |index| {
        let own = ordered.iter().filter_map(|(key, value)| match tensor::shape(value)?[..] {
            [] => Some(Ok((key.clone(), value.clone()))),
            [_, len, ..] if len == environments => {
                Some(tensor::select(value, 1, index).map(|value| (key.clone(), value)))
            }
            _ => None,
        });
        own.collect()
    };
    (0..environments).map(of_environment).collect::<Result<_>>().map(Some)
}

/// Buffers keep what bootstrapping needs: `dones` less `timeouts`, or `not_done`.
fn add_real_ends(part: &mut Fields, buffer: &Value, budget: &Budget) -> Result<()> {
    let find = |name: &str| part.iter().find(|(key, _)| names::same(key.trim_end_matches('s'), name));
    let knows_timeouts = buffer.get("handle_timeout_termination").and_then(Value::as_bool) == Some(true);
    let (key, flags, less) = match (find("done"), find("timeout"), find("not_done")) {
        (Some((_, ends)), Some((_, timeouts)), _) if knows_timeouts => ("terminated", Some(ends), timeouts),
        // With this second key, the first marks time limits too.
        (None, _, Some((_, goes_on))) if find("not_dones_no_max").is_some() => ("done", None, goes_on),
        (None, _, Some((_, goes_on))) => ("terminated", None, goes_on),
        _ => return Ok(()),
    };
    let (width, less) = (
        tensor::count(&tensor::shape(less).unwrap_or_default()) / tensor::len(less).unwrap_or(1).max(1),
        tensor::numbers(less, budget)?,
    );
    let flags = flags.map_or_else(|| Ok(vec![1.0; less.len()]), |flags| tensor::numbers(flags, budget))?;
    let ends: Vec<f64> = flags.iter().zip(less).map(|(flag, less)| (flag - less).max(0.0)).collect();
    part.push((key.into(), tensor::from_rows(&ends, width.max(1))?));
    Ok(())
}

/// d3rlpy stores episode i as `rewards_i`, `terminated_i`, and `observations_i` or `observations_i_j`.
fn numbered_episodes(record: &Value, budget: &Budget) -> Result<Option<Vec<Fields>>> {
    let Some(count) = record.get("rewards_0").and(record.get("num_episodes")).and_then(Value::as_f64) else {
        return Ok(None);
    };
    let entries = record.entries();
    budget.visit(4 * entries.len())?;
    let mut parts = vec![Fields::new(); (count as usize).min(entries.len())];
    for (key, value) in entries {
        let mut words = key.split('_');
        let (name, number) =
            (words.next().unwrap_or_default(), words.next().and_then(|word| word.parse().ok()));
        if let Some(part) = number.and_then(|number: usize| parts.get_mut(number)) {
            part.push((words.next().map_or(name.into(), |member| format!("{name}/{member}")), value.clone()));
        }
    }
    for part in &mut parts {
        let get = |name: &str| part.iter().find(|(key, _)| key == name).map(|(_, value)| value);
        let Some(steps) = get("rewards").and_then(tensor::len) else {
            return unclear("it has the rewards of fewer episodes than num_episodes says");
        };
        if let Some(is_real) = get("terminated")
            .filter(|flag| {
                tensor::len(flag).is_none() || flag.as_array().is_some_and(|flag| flag.shape().is_empty())
            })
            .and_then(Value::as_bool)
        {
            budget.spend(steps as u64)?;
            part.retain(|(key, _)| key != "terminated");
            for (key, is_set) in [("terminated", is_real), ("truncated", !is_real)] {
                let flags: Vec<f64> = (1..=steps).map(|step| f64::from(is_set && step == steps)).collect();
                part.push((key.into(), tensor::from_numbers(&flags)?));
            }
        }
    }
    Ok(Some(parts))
}
