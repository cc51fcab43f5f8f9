//! How a search spends its budget. Rounds come in waves, and each wave depends only on the whole of those before it,
//! so the number of workers changes nothing.

use super::estimate::PLAIN_FAILURES;
use super::{Estimate, Recipe, Round, RoundOutcome, SPLIT};

/// The endings that get a failure to watch.
pub const MOST_EXPLAINED: usize = 4;
/// Each reaches ten times as far.
const MOST_LEVELS: u32 = 10;

pub struct Schedule {
    /// Without what is set aside for explaining failures.
    budget: u32,
    /// The episodes of a level.
    size: u32,
    /// The episodes for explaining one failure.
    pub allowance: u32,
    is_plain: bool,
    pub split: Vec<RoundOutcome>,
    pub plain: Vec<RoundOutcome>,
}

impl Schedule {
    /// Some of the budget is set aside if failures are to be explained.
    pub fn new(budget: u32, explains: bool) -> Self {
        let allowance = if explains { (budget / 40).min(800) } else { 0 };
        Self {
            budget: budget - allowance * MOST_EXPLAINED as u32,
            // This leaves a dozen rounds at 10⁻⁸.
            size: (budget / 100).clamp(50, 5_000).next_multiple_of(SPLIT),
            allowance,
            is_plain: false,
            split: Vec::new(),
            plain: Vec::new(),
        }
    }

    fn all(&self) -> impl Iterator<Item = &RoundOutcome> {
        self.split.iter().chain(&self.plain)
    }

    pub fn episodes(&self) -> u32 {
        self.all().map(|outcome| outcome.episodes).sum()
    }

    pub fn estimate(&self) -> Estimate {
        Estimate::of(&self.split, &self.plain)
    }

    /// The first failure that was found with this ending.
    pub fn example(&self, ending: &str) -> Option<&Recipe> {
        let mut failures = self.all().flat_map(|outcome| &outcome.failures);
        failures.find(|(own, ..)| own == ending).map(|(.., recipe)| recipe)
    }

    /// The next wave, which is empty at the end. All of the last one must have been recorded.
    pub fn next_wave(&mut self) -> Vec<Round> {
        let left = self.budget.saturating_sub(self.episodes());
        let level = self.size - self.size / SPLIT;
        let deepest = self.size + (MOST_LEVELS - 1) * level;
        let failures_to_come = self.estimate().probability.unwrap_or(0.0) * f64::from(self.budget);
        self.is_plain |= failures_to_come >= PLAIN_FAILURES;
        let (count, size, most_episodes) = match self.split.iter().map(|outcome| outcome.episodes).max() {
            // The first rounds show how deep the failures lie.
            None => {
                let count = if self.budget < 20_000 { 2 } else { 4 };
                (count, self.size.min(left / count), deepest.min(left / 4).max(self.size.min(left / count)))
            }
            _ if self.is_plain => {
                let count = left.div_ceil(2 * self.size);
                let size = left / count.max(1);
                (if size < self.size / SPLIT { 0 } else { count }, size, size)
            }
            // A round that is cut one level short still estimates well, from the few failures that it has by then.
            Some(longest) if left + level >= longest && left >= self.size => {
                let count = (left / longest.max(self.size)).max(1);
                (count, self.size, (left / count).min(deepest))
            }
            Some(_) => (0, 0, 0),
        };
        let first = self.all().count() as u32;
        (first..first + count).map(|number| Round { number, size, most_episodes }).collect()
    }

    /// Takes some or all of a wave's rounds, in their order.
    pub fn record(&mut self, outcome: RoundOutcome) {
        if self.is_plain { &mut self.plain } else { &mut self.split }.push(outcome);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_search_ends_within_its_budget_and_uses_most_of_it(
            budget in 100u32..400_000, depths in proptest::collection::vec(0u32..20, 1..5), fails: bool,
        ) {
            let mut schedule = Schedule::new(budget, true);
            while let wave @ [_, ..] = &schedule.next_wave()[..] {
                for &Round { number, size, most_episodes } in wave {
                    let level = size - size / SPLIT;
                    let levels = depths[number as usize % depths.len()].min((most_episodes - size) / level);
                    let failures = Vec::from_iter(fails.then(|| ("fell".into(), size / 4, Recipe::default())));
                    let shares = vec![0.2; levels as usize];
                    schedule.record(RoundOutcome { episodes: size + levels * level, size, shares, failures, ..RoundOutcome::default() });
                }
            }
            let spent = schedule.episodes() + schedule.allowance * MOST_EXPLAINED as u32;
            prop_assert!(spent <= budget && spent > budget / 2, "{spent}");
        }
    }
}
