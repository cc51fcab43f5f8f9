//! A probability of failure, and its interval, from the rounds of a search.

use super::{RoundOutcome, SPLIT};
use crate::statistics::{Rate, student_t_95};

/// From this many failures on, plain sampling is the answer.
pub(super) const PLAIN_FAILURES: f64 = 50.0;
/// The estimates of rounds are skewed, so Student's interval alone would hold a little too seldom.
const WIDENING: f64 = 1.15;
/// How much a round's own formula, which takes its episodes as independent, typically understates its error.
const UNDERSTATEMENT: f64 = 3.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    /// Absent if nothing failed. Then only the upper end of the interval means anything.
    pub probability: Option<f64>,
    pub ci95: (f64, f64),
    /// Over the probability.
    pub relative_error: f64,
    /// Whether it is a plain share of failures, with Wilson's interval.
    pub is_plain: bool,
    /// The episodes that were sampled plainly.
    pub sampled: u32,
}

impl RoundOutcome {
    /// The probability that one episode of the last level stands for.
    fn weight(&self) -> f64 {
        self.shares.iter().product::<f64>() / f64::from(self.size)
    }

    fn last_failures(&self) -> f64 {
        self.failures.iter().map(|(_, count, _)| f64::from(*count)).sum()
    }

    /// Its squared relative error if its episodes were independent, which is the least that it can be.
    fn least_variance(&self) -> f64 {
        let last = self.last_failures().max(1.0) / f64::from(self.size);
        self.shares.iter().chain([&last]).map(|share| (1.0 - share) / (share * f64::from(self.size))).sum()
    }

    /// The rule of three, with one episode counted for each chain.
    fn bound(&self) -> f64 {
        (3.0 * f64::from(SPLIT) * self.weight()).min(self.shares.iter().product())
    }
}

impl Estimate {
    /// `split` are the rounds that were free to go deeper, and `plain` those that were not.
    pub fn of(split: &[RoundOutcome], plain: &[RoundOutcome]) -> Self {
        let all = || split.iter().chain(plain);
        let sampled: u32 = all().map(|outcome| outcome.size).sum();
        let failed: u32 = all().flat_map(|outcome| &outcome.first_failures).map(|(_, count)| count).sum();
        let Rate { rate, ci95: wilson } = Rate::of(failed as usize, sampled.max(1) as usize);
        let estimates: Vec<f64> =
            split.iter().map(|outcome| outcome.weight() * outcome.last_failures()).collect();
        let (count, total) = (split.len() as f64, estimates.iter().sum::<f64>());

        // Once the budget has gone to plain sampling, even somewhat fewer failures say more than the first rounds.
        let is_enough = f64::from(failed) >= PLAIN_FAILURES / if plain.is_empty() { 1.0 } else { 2.5 };
        if is_enough || split.iter().all(|outcome| outcome.shares.is_empty()) || (failed > 0 && total == 0.0)
        {
            let relative_error = ((1.0 - rate) / f64::from(failed.max(1))).sqrt();
            let probability = (failed > 0).then_some(rate);
            return Self { probability, ci95: wilson, relative_error, is_plain: true, sampled };
        }
        if total == 0.0 {
            let bound = split.iter().map(RoundOutcome::bound).fold(0.0, f64::max);
            return Self { ci95: (0.0, bound.min(wilson.1)), sampled, ..Self::default() };
        }

        let mean = total / count;
        let least = (split.iter().map(RoundOutcome::least_variance).sum::<f64>()).sqrt() / count;
        let (relative_error, reach) = if split.len() > 1 {
            let squares: f64 = estimates.iter().map(|own| (own / mean - 1.0).powi(2)).sum();
            ((squares / (count - 1.0) / count).sqrt().max(least), WIDENING * student_t_95(count - 1.0))
        } else {
            (UNDERSTATEMENT * least, 3.0)
        };
        // A few rounds say little, and then the plain sample may say more.
        let factor = libm::exp(reach * relative_error);
        let ci95 =
            ((mean / factor).max(wilson.0.min(mean / 2.0)), (mean * factor).min(wilson.1.max(2.0 * mean)));
        Self {
            probability: Some(mean),
            ci95: (ci95.0, ci95.1.min(1.0)),
            relative_error,
            is_plain: false,
            sampled,
        }
    }
}

/// Each ending's share of the failures, the commonest first.
pub fn endings(split: &[RoundOutcome], plain: &[RoundOutcome]) -> Vec<(String, f64)> {
    let mut all: Vec<(String, f64)> = Vec::new();
    let mut add = |ending: &String, weight: f64| match all.iter_mut().find(|(known, _)| known == ending) {
        Some((_, sum)) => *sum += weight,
        None => all.push((ending.clone(), weight)),
    };
    if Estimate::of(split, plain).is_plain {
        let failures = split.iter().chain(plain).flat_map(|outcome| &outcome.first_failures);
        failures.for_each(|(ending, count)| add(ending, f64::from(*count)));
    } else {
        for outcome in split {
            outcome
                .failures
                .iter()
                .for_each(|(ending, count, _)| add(ending, f64::from(*count) * outcome.weight()));
        }
    }
    let total: f64 = all.iter().map(|(_, weight)| weight).sum();
    all.iter_mut().for_each(|(_, weight)| *weight /= total);
    all.sort_by(|a, b| b.1.total_cmp(&a.1));
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::search::Recipe;

    fn round(shares: &[f64], failures: &[(&str, u32)]) -> RoundOutcome {
        let failures = failures.iter().map(|&(ending, count)| (ending.into(), count, Recipe::default()));
        RoundOutcome {
            size: 1_000,
            shares: shares.into(),
            failures: failures.collect(),
            ..RoundOutcome::default()
        }
    }

    #[test]
    fn rounds_count_by_the_shares_that_they_really_kept() {
        let rounds = [round(&[0.2, 0.05], &[("left", 300)]), round(&[0.2, 0.2, 0.1], &[("right", 250)])];
        let Estimate { probability, ci95: (low, high), is_plain, .. } = Estimate::of(&rounds, &[]);
        assert!((probability.expect("some failed") - 0.002).abs() < 1e-12 && !is_plain);
        assert!(low > 0.0 && low < 0.001 && high > 0.003, "{low} to {high}");
        let shares = endings(&rounds, &[]);
        assert!(shares[0].0 == "left" && (shares[0].1 - 0.75).abs() < 1e-12);
    }

    #[test]
    fn without_a_failure_there_is_only_a_bound() {
        let deep = Estimate::of(&[round(&[0.2; 5], &[]), round(&[0.2; 6], &[])], &[]);
        assert!(deep.probability.is_none() && (deep.ci95.1 / 9.6e-6 - 1.0).abs() < 1e-9, "{deep:?}");
        // SciPy's `binomtest(0, 2000).proportion_ci(method="wilson")`.
        let flat = Estimate::of(&[round(&[], &[]), round(&[], &[])], &[]);
        assert!(flat.probability.is_none() && flat.is_plain && (flat.ci95.1 - 0.001_917).abs() < 1e-6);
    }
}
