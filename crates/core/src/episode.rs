//! What is kept of every episode, and the steps of a single one.

use serde::{Deserialize, Serialize};

use crate::choice::Choice;
use crate::goal::{Approach, MOST_APPROACHES};
use crate::measure::{Measure, Metric};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum End {
    /// The environment ended the episode.
    Terminated,
    /// The horizon was reached first.
    Truncated,
    /// The simulation diverged. The return is what had been collected until then.
    Failed,
}

/// How an episode that reached its horizon is said to have ended.
pub const TIME_LIMIT: &str = "time limit";
/// The same for one that terminated, if nothing more is known.
pub const TERMINATED: &str = "terminated";

/// What counts as a success in a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Success {
    Ends(End),
    /// It pays anything at all.
    Solved,
    /// See [`EpisodeTable::is_completed`].
    Completed,
    /// The environment says so of each step, and the last one counts.
    Reported,
    /// It terminates for the first of the task's causes, such as a landing.
    FirstCause,
}

impl Success {
    /// The key of the rate in `metrics`.
    pub fn metric(self) -> &'static str {
        if self == Self::Solved { "solved_rate" } else { "success_rate" }
    }

    /// Absent if the environment did not say.
    pub fn of_episode(self, table: &EpisodeTable, row: usize) -> Option<bool> {
        match self {
            Self::Reported => {
                let verdict = table.measure(Metric::Success)?[row];
                (!verdict.is_nan()).then_some(verdict > 0.0)
            }
            Self::Ends(wanted) => Some(table.ends[row] == wanted),
            Self::FirstCause => Some(table.ends[row] == End::Terminated && table.causes.get(row) == Some(&0)),
            Self::Solved => Some(table.returns[row] > 0.0),
            Self::Completed => Some(table.is_completed(row) == Some(true)),
        }
    }

    /// Absent if the environment never said.
    pub fn count(self, table: &EpisodeTable) -> Option<usize> {
        let verdicts = || (0..table.len()).filter_map(|row| self.of_episode(table, row));
        (self != Self::Reported || verdicts().next().is_some())
            .then(|| verdicts().filter(|&succeeded| succeeded).count())
    }
}

/// One row per episode, in seed order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EpisodeTable {
    pub returns: Vec<f64>,
    pub lengths: Vec<u32>,
    pub ends: Vec<End>,
    /// Of each episode that terminated, a position in `cause_names`. Empty if no cause is known.
    pub causes: Vec<u8>,
    /// Kept with the episodes, so that they outlast the environment's own list.
    pub cause_names: Vec<String>,
    /// For vector rewards, one column for each component after the first, which is the return.
    pub component_returns: Vec<Vec<f64>>,
    pub measures: Vec<Measure>,
    /// Of the first episodes only, and empty without a goal.
    pub approaches: Vec<Approach>,
}

impl EpisodeTable {
    /// A table whose rows are filled in later, in any order.
    pub fn blank(episodes: usize, reward_components: usize) -> Self {
        Self {
            returns: vec![0.0; episodes],
            lengths: vec![0; episodes],
            ends: vec![End::Truncated; episodes],
            component_returns: vec![vec![0.0; episodes]; reward_components.saturating_sub(1)],
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.returns.len()
    }

    pub fn is_empty(&self) -> bool {
        self.returns.is_empty()
    }

    pub fn steps(&self) -> u64 {
        self.lengths.iter().map(|&length| u64::from(length)).sum()
    }

    pub fn measure(&self, metric: Metric) -> Option<&[f64]> {
        Some(&self.measures.iter().find(|measure| measure.name == metric.name())?.values)
    }

    /// A measure that is new gets a column.
    pub fn set_measure(&mut self, row: usize, name: &str, value: f64) {
        let column = self.measures.iter().position(|measure| measure.name == name).unwrap_or_else(|| {
            self.measures.push(Measure::blank(name, self.returns.len()));
            self.measures.len() - 1
        });
        self.measures[column].values[row] = value;
    }

    /// Why an episode terminated, if it did and that is known.
    pub fn cause(&self, row: usize) -> Option<&str> {
        let cause = self.causes.get(row).filter(|_| self.ends[row] == End::Terminated)?;
        Some(self.cause_names.get(usize::from(*cause))?)
    }

    /// `names` must be the same for all rows.
    pub fn set_cause(&mut self, row: usize, names: &[&str], cause: u8) {
        if self.causes.is_empty() {
            self.causes = vec![0; self.len()];
            self.cause_names = names.iter().map(|&name| name.into()).collect();
        }
        self.causes[row] = cause;
    }

    /// Each episode's last distance from its goal, and the unit of that.
    pub fn final_distances(&self) -> Option<(&[f64], &'static str)> {
        let in_metres = self.measure(Metric::FinalMetres).map(|values| (values, "m"));
        in_metres.or_else(|| Some((self.measure(Metric::FinalDistance)?, "")))
    }

    pub fn set_approach(&mut self, row: usize, approach: Approach) {
        self.approaches.resize(self.approaches.len().max(row + 1), Approach::default());
        self.approaches[row] = approach;
    }

    /// Whether it has collected all of 1000 points, at a cost of 0.1 a step.
    pub fn is_completed(&self, row: usize) -> Option<bool> {
        Some(self.returns.get(row)? + 0.1 * f64::from(*self.lengths.get(row)?) > 999.5)
    }

    /// Keeps the rows before the first that is still blank.
    pub fn keep_first_finished(&mut self) {
        let rows = self.lengths.iter().take_while(|&&length| length > 0).count();
        let measures = self.measures.iter_mut().map(|measure| &mut measure.values);
        let columns = self.component_returns.iter_mut().chain(measures).chain([&mut self.returns]);
        columns.for_each(|column| column.truncate(rows));
        self.lengths.truncate(rows);
        self.ends.truncate(rows);
        self.causes.truncate(rows);
        self.approaches.truncate(rows);
    }

    /// Overwrites the rows from `first_row` on.
    pub fn paste(&mut self, first_row: usize, chunk: &Self) {
        let rows = first_row..first_row + chunk.len();
        self.returns[rows.clone()].copy_from_slice(&chunk.returns);
        self.lengths[rows.clone()].copy_from_slice(&chunk.lengths);
        self.ends[rows.clone()].copy_from_slice(&chunk.ends);
        if !chunk.causes.is_empty() {
            self.causes.resize(self.len(), 0);
            self.causes[rows.clone()].copy_from_slice(&chunk.causes);
            self.cause_names.clone_from(&chunk.cause_names);
        }
        for (ours, theirs) in self.component_returns.iter_mut().zip(&chunk.component_returns) {
            ours[rows.clone()].copy_from_slice(theirs);
        }
        if self.measures.is_empty() {
            self.measures =
                chunk.measures.iter().map(|measure| Measure::blank(&measure.name, self.len())).collect();
        }
        for (ours, theirs) in self.measures.iter_mut().zip(&chunk.measures) {
            ours.values[rows.clone()].copy_from_slice(&theirs.values);
        }
        for (row, approach) in (first_row..MOST_APPROACHES).zip(&chunk.approaches) {
            self.set_approach(row, approach.clone());
        }
    }

    /// The rows, sorted. Ties stay in seed order.
    pub fn rows(&self, order: &RowOrder) -> Vec<u32> {
        let numbers = match order.column {
            Column::Success => self.measure(Metric::Success),
            Column::Distance => self.final_distances().map(|(values, _)| values),
            _ => None,
        };
        let numbers = numbers.unwrap_or(&self.returns);
        let mut rows: Vec<u32> = (0..self.len() as u32).collect();
        rows.sort_by(|&a, &b| {
            let (a, b) = if order.descending { (b as usize, a as usize) } else { (a as usize, b as usize) };
            match order.column {
                Column::Index => a.cmp(&b),
                Column::Return | Column::Success | Column::Distance => numbers[a].total_cmp(&numbers[b]),
                Column::Length => self.lengths[a].cmp(&self.lengths[b]),
                Column::End => (self.ends[a], self.causes.get(a)).cmp(&(self.ends[b], self.causes.get(b))),
            }
        });
        rows
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Column {
    Index,
    #[default]
    Return,
    Length,
    End,
    Success,
    Distance,
}

/// How the episode list is sorted. The default is worst first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RowOrder {
    pub column: Column,
    pub descending: bool,
}

/// One named quantity along an episode.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Channel {
    pub name: String,
    pub unit: String,
    #[serde(with = "crate::bulk")]
    pub values: Vec<f64>,
}

/// Every step of one episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// As the backend summed it, so that it can be compared exactly with the stored return.
    pub total_return: f64,
    pub end: End,
    /// One channel per reward component; the first is the one that is scored.
    pub rewards: Vec<Channel>,
    /// Actions as the policy chose them, before they were clipped to the bounds.
    pub actions: Vec<Channel>,
    /// The state before each step, and after the last.
    pub states: Vec<Channel>,
    /// The push on each input in each step, if there were any. A search adds the noise after them.
    pub disturbances: Vec<Channel>,
}

impl Trace {
    /// Without any channels.
    pub fn blank() -> Self {
        Self {
            total_return: 0.0,
            end: End::Truncated,
            rewards: Vec::new(),
            actions: Vec::new(),
            states: Vec::new(),
            disturbances: Vec::new(),
        }
    }

    pub fn steps(&self) -> usize {
        self.rewards.first().map_or(0, |rewards| rewards.values.len())
    }

    /// One row for each step, as an environment takes them.
    pub fn action_rows(&self) -> Vec<f32> {
        let row = |step: usize| {
            self.actions.iter().filter_map(move |channel| Some(*channel.values.get(step)? as f32))
        };
        (0..self.steps()).flat_map(row).collect()
    }

    pub fn pushes(&self) -> impl Iterator<Item = &Channel> {
        self.disturbances.iter().filter(|channel| channel.name.starts_with(crate::disturbance::PUSH))
    }

    /// The state before a step, or the last that there is.
    pub fn state_at(&self, step: usize) -> Option<Vec<f64>> {
        self.states
            .iter()
            .map(|channel| channel.values.get(step).or(channel.values.last()).copied())
            .collect()
    }

    /// The reward collected before each step, and after the last.
    pub fn cumulative_rewards(&self) -> Vec<f64> {
        let rewards = self.rewards.first().map_or(&[][..], |rewards| &rewards.values);
        let sums = rewards.iter().scan(0.0, |sum, reward| {
            *sum += reward;
            Some(*sum)
        });
        std::iter::once(0.0).chain(sums).collect()
    }
}
