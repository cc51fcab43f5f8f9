//! What a run logged, call by call, and the axis that each series is drawn against.

use std::collections::HashMap;

use episcope_core::log::{Block, Series};
use serde_json::Value as Json;

use crate::error::{Result, over_limit};
use crate::logs::{self, Trend};
use crate::notes::{Notes, quoted};
use crate::{limits, names};

#[derive(Default)]
pub(super) struct History {
    /// For each row, the tracker's own step, and the time.
    steps: Vec<f64>,
    seconds: Vec<f64>,
    series: Vec<Points>,
    index_of: HashMap<String, usize>,
    points: usize,
    /// A series, or a start of names that ends in `*`, with the series that the script chose as its axis.
    pub declared_axes: Vec<(String, String)>,
}

struct Points {
    name: String,
    /// Ascending.
    rows: Vec<u32>,
    values: Vec<f64>,
}

impl Points {
    /// The value in this row, or else the last before it.
    fn at(&self, row: u32) -> f64 {
        let earlier = self.rows.partition_point(|&own| own <= row);
        earlier.checked_sub(1).map_or(f64::NAN, |last| self.values[last])
    }

    /// An episode's length can be called `steps` too, and grows as the agent learns, but not so steadily.
    fn counts_up(&self) -> bool {
        let Trend { rises, falls, count } = Trend::of(&self.values);
        let is_length = names::same(&self.name, "steps") && rises + 1 < count;
        count == 1 || (rises > 20 * falls && !is_length)
    }
}

impl History {
    pub fn start_row(&mut self, step: f64, seconds: f64) {
        self.steps.push(step);
        self.seconds.push(seconds);
    }

    pub fn add(&mut self, name: &str, value: f64) -> Result<()> {
        let index = match self.index_of.get(name) {
            Some(&index) => index,
            None if self.series.len() == limits::COLUMNS => {
                return over_limit("the number of series", limits::COLUMNS);
            }
            None => {
                self.index_of.insert(name.into(), self.series.len());
                self.series.push(Points { name: name.into(), rows: Vec::new(), values: Vec::new() });
                self.series.len() - 1
            }
        };
        self.points += 1;
        if self.points > limits::TRACKED_POINTS {
            return over_limit("the number of points in a run", limits::TRACKED_POINTS);
        }
        self.series[index].rows.push(self.steps.len().saturating_sub(1) as u32);
        self.series[index].values.push(value);
        Ok(())
    }

    /// Nested names are joined by dots.
    pub fn add_json(&mut self, name: &str, value: &Json, notes: &mut Notes) -> Result<()> {
        match value {
            _ if name.starts_with('_') => Ok(()),
            Json::Null => self.add(name, f64::NAN),
            Json::Bool(flag) => self.add(name, u8::from(*flag).into()),
            Json::Number(number) => self.add(name, number.as_f64().unwrap_or(f64::NAN)),
            Json::String(text) if ["NaN", "Infinity", "-Infinity"].contains(&text.as_str()) => {
                self.add(name, f64::NAN)
            }
            Json::Object(parts) if !parts.contains_key("_type") => {
                parts.iter().try_for_each(|(key, part)| {
                    let name = if name.is_empty() { key.clone() } else { format!("{name}.{key}") };
                    if name.len() > limits::KEY_BYTES {
                        return over_limit("the length of a key", format!("{} bytes", limits::KEY_BYTES));
                    }
                    self.add_json(&name, part, notes)
                })
            }
            _ => {
                skip_value(notes);
                Ok(())
            }
        }
    }

    fn declared_axis(&self, name: &str) -> Option<usize> {
        let is_among = |pattern: &str| pattern.strip_suffix('*').is_some_and(|start| name.starts_with(start));
        let fitting = self.declared_axes.iter().filter(|(pattern, _)| pattern == name || is_among(pattern));
        let (_, axis) = fitting.max_by_key(|(pattern, _)| (pattern == name, pattern.len()))?;
        self.index_of.get(axis).copied()
    }

    /// The series that may measure progress, best first. Rounds of training beat only a mere count of calls.
    fn counters(&self) -> Vec<usize> {
        let counts_calls = self.steps.windows(2).all(|pair| pair[1] - pair[0] <= 1.0);
        let ranked = self.series.iter().enumerate().filter_map(|(index, points)| {
            let rank = logs::step_rank(&points.name)?;
            ((counts_calls || !logs::counts_rounds(&points.name)) && points.counts_up())
                .then_some((rank, index))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_unstable();
        ranked.into_iter().map(|(_, index)| index).take(16).collect()
    }

    /// Series that share their rows and their axis make one block. `step_name` is the tracker's.
    pub fn into_blocks(self, step_name: &str, notes: &mut Notes) -> Vec<Block> {
        let (counters, started) =
            (self.counters(), self.seconds.iter().copied().fold(f64::INFINITY, f64::min));
        // MLflow's step stays 0 unless the script gives one.
        let has_steps =
            |rows: &[u32]| rows.len() == 1 || rows.iter().any(|&row| self.steps[row as usize] != 0.0);
        let (mut blocks, mut block_of) = (Vec::new(), HashMap::new());
        let with_numbers =
            self.series.iter().filter(|points| points.values.iter().any(|value| value.is_finite()));
        for points @ Points { name, rows, values } in with_numbers {
            let is_beside = |&counter: &usize| {
                rows.iter().all(|row| self.series[counter].rows.binary_search(row).is_ok())
            };
            let axis = self.declared_axis(name).or_else(|| counters.iter().copied().find(is_beside));
            let axis = axis.map(|axis| &self.series[axis]).filter(|axis| !std::ptr::eq(*axis, points));
            let position = *block_of.entry((axis.map(|axis| &axis.name), rows)).or_insert(blocks.len());
            if position == blocks.len() {
                let of_rows =
                    |value: &dyn Fn(u32) -> f64| rows.iter().map(|&row| value(row)).collect::<Vec<_>>();
                let steps = match axis {
                    Some(axis) => {
                        notes.say(format!("{} is the x axis of what was logged with it", quoted(&axis.name)));
                        Some(Series { name: axis.name.clone(), values: of_rows(&|row| axis.at(row)) })
                    }
                    None => has_steps(rows).then(|| Series {
                        name: step_name.into(),
                        values: of_rows(&|row| self.steps[row as usize]),
                    }),
                };
                let seconds =
                    started.is_finite().then(|| of_rows(&|row| self.seconds[row as usize] - started));
                blocks.push(Block { steps, seconds, series: Vec::new() });
            }
            blocks[position].series.push(Series { name: name.clone(), values: values.clone() });
        }
        blocks
    }
}

pub(super) fn skip_value(notes: &mut Notes) {
    notes.skip("value", "of text, lists, histograms or media", None);
}
