//! The measures of one episode, gathered a step at a time.

use super::{Protocol, Scoring};
use crate::episode::{End, EpisodeTable};
use crate::goal::{Approach, MOST_APPROACHES};
use crate::measure::Metric;

/// What the `Test/` keys add to the rewards of a goal task, so that −1 and 0 become 0 and 1.
const COMPATIBLE_OFFSET: f64 = 1.0;

/// How far a state is from its goal.
#[derive(Clone, Copy, Debug)]
pub struct Gap {
    distance: f64,
    /// In units of the goal statistics.
    normalised: f64,
    goal: [f32; 3],
    len: usize,
}

impl Gap {
    /// `pairs` are the achieved and the desired value of each component. `deviations` may be empty.
    pub fn of(pairs: impl Iterator<Item = (f64, f64)>, deviations: &[f64]) -> Self {
        let mut gap = Self { distance: 0.0, normalised: 0.0, goal: [0.0; 3], len: 0 };
        for (index, (achieved, desired)) in pairs.enumerate() {
            gap.distance += (achieved - desired).powi(2);
            gap.normalised += ((achieved - desired) / deviations.get(index).unwrap_or(&1.0)).powi(2);
            if let Some(component) = gap.goal.get_mut(index) {
                (*component, gap.len) = (desired as f32, index + 1);
            }
        }
        Self { distance: gap.distance.sqrt(), normalised: gap.normalised.sqrt(), ..gap }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Tally {
    steps: u32,
    /// γ^t for the next step, and the sum of those before.
    weight: f64,
    weights: f64,
    discounted: f64,
    undiscounted: f64,
    /// Before the last step, and after it.
    gaps: [Option<Gap>; 2],
    least: Option<f64>,
    success: Option<bool>,
    successes: u32,
    first_success: Option<u32>,
    approach: Approach,
}

impl Tally {
    pub fn start(gap: Option<Gap>) -> Self {
        let mut tally = Self { weight: 1.0, ..Self::default() };
        tally.arrive(gap);
        tally
    }

    /// An episode without a goal, whose rewards have been summed elsewhere.
    pub fn of_sums(scoring: &Scoring, steps: u32, discounted: f64, undiscounted: f64) -> Self {
        let weights = match scoring.discount {
            Some(discount) if discount < 1.0 => (1.0 - libm::pow(discount, steps.into())) / (1.0 - discount),
            _ => steps.into(),
        };
        Self { steps, weights, discounted, undiscounted, ..Self::default() }
    }

    fn arrive(&mut self, gap: Option<Gap>) {
        self.gaps = [self.gaps[1], gap];
        if let Some(Gap { distance, .. }) = gap {
            self.least = Some(self.least.map_or(distance, |least| least.min(distance)));
            self.approach.record(self.steps, distance);
        }
    }

    /// `gap` is that of the state which the step reached, and `reported` the task's own verdict on it.
    pub fn step(&mut self, scoring: &Scoring, reward: f64, gap: Option<Gap>, reported: Option<bool>) {
        self.steps += 1;
        self.arrive(gap);
        self.success = scoring.radius.map_or(reported, |radius| gap.map(|gap| gap.distance < radius));
        if self.success == Some(true) {
            self.successes += 1;
            self.first_success.get_or_insert(self.steps);
        }
        let is_replaced = scoring.protocol == Protocol::FixedGoal;
        let reward = if is_replaced { f64::from(self.success == Some(true)) } else { reward };
        self.undiscounted += reward;
        self.discounted += self.weight * reward;
        self.weights += self.weight;
        self.weight *= scoring.discount.unwrap_or(1.0);
    }

    fn value(&self, metric: Metric, offset: Option<f64>, has_failed: bool) -> Option<f64> {
        let [before, last] = if has_failed { [None; 2] } else { self.gaps };
        let has_verdict = self.success.is_some() || self.successes > 0 || has_failed;
        let discounted = |usual: f64| self.discounted + offset.unwrap_or(usual) * self.weights;
        let undiscounted = |usual: f64| self.undiscounted + offset.unwrap_or(usual) * f64::from(self.steps);
        match metric {
            Metric::Success | Metric::TestSuccess => {
                if has_failed {
                    Some(0.0)
                } else {
                    self.success.map(Into::into)
                }
            }
            Metric::SuccessAnyStep => has_verdict.then_some((self.successes > 0).into()),
            Metric::StepsToSuccess => self.first_success.map(Into::into),
            Metric::ShareAtGoal => has_verdict.then(|| f64::from(self.successes) / f64::from(self.steps)),
            Metric::FinalMetres | Metric::FinalDistance => last.map(|gap| gap.distance),
            Metric::LeastMetres | Metric::LeastDistance => self.least,
            Metric::Discounted => Some(discounted(0.0)),
            Metric::Undiscounted => Some(undiscounted(0.0)),
            Metric::TestDiscounted => Some(discounted(COMPATIBLE_OFFSET)),
            Metric::TestUndiscounted => Some(undiscounted(COMPATIBLE_OFFSET)),
            Metric::TestDistance => before.map(|gap| gap.normalised),
            // A robot measures itself.
            _ => None,
        }
    }

    /// Fills a row whose end is set, in a table that has [`Scoring::blank_measures`], which are `metrics`.
    pub fn finish(self, scoring: &Scoring, metrics: &[Metric], table: &mut EpisodeTable, row: usize) {
        let has_failed = table.ends[row] == End::Failed;
        for (measure, &metric) in table.measures.iter_mut().zip(metrics) {
            measure.values[row] = self.value(metric, scoring.offset, has_failed).unwrap_or(f64::NAN);
        }
        if let Some(gap) = self.gaps[1].or(self.gaps[0]).filter(|_| row < MOST_APPROACHES) {
            table.set_approach(row, Approach { goal: gap.goal[..gap.len].into(), ..self.approach });
        }
    }
}
