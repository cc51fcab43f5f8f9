//! Episodes whose start, physical parameters, or disturbances are varied over a grid.

use std::f64::consts::{PI, TAU};

use serde::{Deserialize, Serialize};

use crate::disturbance::Disturbance;
use crate::episode::{End, Success, Trace};
use crate::request::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Varied {
    State(usize),
    Parameter(usize),
    /// The deviation of Gaussian noise on each element of the observation.
    Noise,
    /// Steps between a decision and its effect.
    Delay,
    Push,
    ActionNoise,
}

/// Evenly spaced values, ends included.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub varied: Varied,
    pub range: (f64, f64),
    pub points: u32,
}

impl Span {
    pub fn value(&self, index: u32) -> f64 {
        // In this form the middle of a symmetric range is exactly zero.
        let share = if self.points > 1 { f64::from(index) / f64::from(self.points - 1) } else { 0.5 };
        let value = self.range.0 * (1.0 - share) + self.range.1 * share;
        if self.varied == Varied::Delay { value.round() } else { value }
    }

    pub fn values(&self) -> Vec<f64> {
        (0..self.points).map(|index| self.value(index)).collect()
    }

    /// The index of the value that is closest.
    pub fn nearest(&self, value: f64) -> u32 {
        let share = (value - self.range.0) / (self.range.1 - self.range.0);
        ((share * f64::from(self.points - 1)).round() as u32).min(self.points - 1)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Goal {
    /// NaN where any value will do, and empty if there is none.
    pub target: Vec<f64>,
    pub tolerance: f64,
    /// The components for which a full turn makes no difference.
    pub angles: Vec<usize>,
    /// If present, this is the verdict, in place of the final distance.
    pub success: Option<Success>,
    /// The least return that is a success, for a task that has such a mark.
    pub pass_mark: Option<f64>,
}

impl Goal {
    /// The largest gap of any component, infinity if the state is not finite, or NaN without a target.
    #[inline]
    pub fn distance(&self, state: &[f64]) -> f64 {
        let mut largest = if self.target.is_empty() { f64::NAN } else { 0.0 };
        for (index, (value, target)) in state.iter().zip(&self.target).enumerate() {
            let gap =
                if self.angles.contains(&index) { wrapped(value - target) } else { value - target }.abs();
            if !value.is_finite() {
                return f64::INFINITY;
            }
            if gap > largest {
                largest = gap;
            }
        }
        largest
    }

    /// For each row of `states`, whether a component is farther from the target than the tolerance.
    #[inline]
    pub fn mark_away(&self, states: &[f64], away: &mut [bool]) {
        away.fill(false);
        for (component, target) in self.target.iter().enumerate().filter(|(_, target)| !target.is_nan()) {
            let is_angle = self.angles.contains(&component);
            for (away, value) in away.iter_mut().zip(states[component..].iter().step_by(self.target.len())) {
                *away |=
                    if is_angle { wrapped(value - target) } else { value - target }.abs() > self.tolerance;
            }
        }
    }

    pub fn is_met(&self, outcome: &EpisodeOutcome) -> bool {
        match (outcome.end, self.success) {
            (Err(_), _) => false,
            (Ok(end), Some(Success::Ends(wanted))) => end == wanted,
            (_, Some(_)) => {
                self.pass_mark.map_or(outcome.total_return > 0.0, |mark| outcome.total_return >= mark)
            }
            (_, None) => outcome.distance <= self.tolerance,
        }
    }

    /// Steps until it arrived for good, if it did.
    pub fn settling_steps(&self, outcome: &EpisodeOutcome) -> Option<u32> {
        let steps = match self.success {
            Some(Success::Ends(End::Terminated)) => Some(outcome.length),
            _ => (outcome.distance <= self.tolerance).then_some(outcome.last_away),
        };
        steps.filter(|_| self.is_met(outcome))
    }
}

/// The same angle within ±π.
#[inline]
pub fn wrapped(angle: f64) -> f64 {
    angle - ((angle + PI) / TAU).floor() * TAU
}

/// Trial `t` is episode `t % job.episodes` of cell `t / job.episodes`. Cells count along the last span first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// At most two.
    pub spans: Vec<Span>,
    /// Cells off the grid, which follow those on it.
    pub extra_cells: Vec<[f64; 2]>,
    /// The episodes of each cell.
    pub job: Job,
    /// If absent, each episode starts where its seed puts it.
    pub start: Option<Vec<f64>>,
    /// Whether the environment may end an episode.
    pub stops: bool,
    pub goal: Goal,
    pub detail: Detail,
}

/// What is kept of a trial besides its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    Nothing,
    FinalState,
    Steps,
}

impl Study {
    pub fn grid_cells(&self) -> u32 {
        self.spans.iter().map(|span| span.points).product()
    }

    pub fn trials(&self) -> u32 {
        (self.grid_cells() + self.extra_cells.len() as u32) * self.job.episodes
    }

    pub fn seed(&self, trial: u32) -> u64 {
        self.job.first_seed + u64::from(trial % self.job.episodes)
    }

    /// The cell's value on each span.
    pub fn place(&self, trial: u32) -> [f64; 2] {
        let cell = trial / self.job.episodes;
        match (cell.checked_sub(self.grid_cells()), &self.spans[..]) {
            (Some(extra), _) => self.extra_cells[extra as usize],
            (_, [x, y]) => [x.value(cell / y.points), y.value(cell % y.points)],
            (_, [x]) => [x.value(cell), 0.0],
            _ => [0.0; 2],
        }
    }

    /// Changes a state and parameters that have just been reset. `disturbance` holds where no span says otherwise.
    pub fn prepare(
        &self,
        trial: u32,
        mut disturbance: Disturbance,
        state: &mut [f64],
        parameters: &mut [f64],
    ) -> Disturbance {
        self.start.iter().for_each(|start| state.copy_from_slice(start));
        for (span, value) in self.spans.iter().zip(self.place(trial)) {
            match span.varied {
                Varied::State(index) => state[index] = value,
                Varied::Parameter(index) => parameters[index] = value,
                Varied::Noise => disturbance.observation_noise = value as f32,
                Varied::Push => disturbance.push = value as f32,
                Varied::ActionNoise => disturbance.action_noise = value as f32,
                Varied::Delay => disturbance.delay = value as u32,
            }
        }
        disturbance
    }

    /// Every trial, in an order that covers the grid coarsely first and then ever more finely.
    pub fn coarse_to_fine(&self) -> Vec<u32> {
        let columns = self.spans.last().map_or(1, |span| span.points);
        let level = |trial: &u32| {
            let cell = trial / self.job.episodes;
            ((cell / columns) | (cell % columns) | 32).trailing_zeros()
        };
        (0..=5)
            .rev()
            .flat_map(|wanted| (0..self.trials()).filter(move |trial| level(trial) == wanted))
            .collect()
    }

    /// `last_away` counts the states up to the last one, before the final one, that was not at the target.
    pub fn outcome(
        &self,
        trace: Trace,
        end: Result<End, Breakdown>,
        [length, last_away]: [u32; 2],
        state: &[f64],
    ) -> EpisodeOutcome {
        EpisodeOutcome {
            total_return: trace.total_return,
            length,
            end,
            distance: self.goal.distance(state),
            last_away,
            final_state: if self.detail == Detail::Nothing { Vec::new() } else { state.to_vec() },
            trace: (self.detail == Detail::Steps)
                .then(|| Box::new(Trace { end: end.unwrap_or(End::Terminated), ..trace })),
        }
    }
}

/// Why a trial could not go on. It then counts as a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Breakdown {
    /// The action was NaN or infinite.
    Overflow,
    /// No root of the policy's implicit layer was found.
    Unsolved,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpisodeOutcome {
    pub total_return: f64,
    pub length: u32,
    pub end: Result<End, Breakdown>,
    /// From the target, at the end.
    pub distance: f64,
    last_away: u32,
    pub final_state: Vec<f64>,
    pub trace: Option<Box<Trace>>,
}

/// An RNN or REN controller, as it was read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControllerReport {
    /// By name, row by row.
    pub matrices: Vec<(String, Vec<Vec<f64>>)>,
    /// Single steps: ξ and y, then z, u and the next ξ.
    pub probes: Vec<[Vec<f32>; 5]>,
}
