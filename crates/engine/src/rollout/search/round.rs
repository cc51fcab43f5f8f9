//! Subset simulation (Au and Beck, 2001): a small probability as a product of larger ones.

use std::rc::Rc;

use episcope_core::search::{Recipe, Round, RoundOutcome, SPLIT};
use episcope_policy::Result;

use super::point::MOST_HELD;
use super::{Point, Searcher, Verdict};

/// The share of moves that are to be accepted.
const ACCEPTANCE: f64 = 0.35;
const FIRST_WEIGHT: f64 = 0.7;

#[derive(Clone)]
struct Sample {
    point: Rc<Point>,
    verdict: Verdict,
    margin: f64,
}

/// Makes one margin of a verdict's two. A failure's is minus infinity.
struct Gauge {
    /// Of the limits, and of what is to spare.
    scales: [f64; 2],
    is_by_return: bool,
}

impl Gauge {
    /// Each margin counts against its own median, or else the smaller would always lead, however steady it is.
    fn new(verdicts: &[Verdict], is_by_return: bool) -> Self {
        let median = |margin: fn(&Verdict) -> f64| {
            let mut values = Vec::from_iter(verdicts.iter().filter(|own| own.failure.is_none()).map(margin));
            values.sort_unstable_by(f64::total_cmp);
            values
                .get(values.len() / 2)
                .copied()
                .filter(|median| median.is_normal() && *median > 0.0)
                .unwrap_or(1.0)
        };
        Self { scales: [median(|own| own.to_limits), median(|own| own.to_spare)], is_by_return }
    }

    fn sample(&self, point: Rc<Point>, verdict: Verdict) -> Sample {
        let (to_limits, to_spare) = (verdict.to_limits / self.scales[0], verdict.to_spare / self.scales[1]);
        let margin = match verdict.failure {
            Some(_) => f64::NEG_INFINITY,
            // To pass a limit is then no failure, but nearness to one tells equal returns apart.
            None if self.is_by_return => to_spare + 1e-9 * to_limits.clamp(0.0, 10.0),
            None => to_limits.min(to_spare),
        };
        Sample { point, verdict, margin }
    }
}

/// The margin up to which the next level keeps samples: about `wanted` of them, and never all.
fn threshold(samples: &[Sample], wanted: usize) -> Option<f64> {
    let mut margins = Vec::from_iter(samples.iter().map(|sample| sample.margin));
    margins.sort_unstable_by(f64::total_cmp);
    let (usual, largest) = (margins[wanted - 1], *margins.last()?);
    margins.into_iter().rfind(|&margin| margin <= usual && margin < largest)
}

/// By ending: how many failed so, and the likeliest of them.
fn failures(samples: &[Sample]) -> Vec<(String, u32, Recipe)> {
    let mut all: Vec<(&str, u32, f64, &Point)> = Vec::new();
    for Sample { point, verdict, .. } in samples {
        let Some(ending) = verdict.failure.as_deref() else { continue };
        let squares = point.squares(verdict.steps);
        match all.iter_mut().find(|(known, ..)| *known == ending) {
            Some(known) if squares < known.2 => *known = (ending, known.1 + 1, squares, &**point),
            Some(known) => known.1 += 1,
            None => all.push((ending, 1, squares, &**point)),
        }
    }
    all.into_iter().map(|(ending, count, _, point)| (ending.into(), count, point.recipe.clone())).collect()
}

impl Searcher<'_> {
    pub(super) fn round(&mut self, round: Round) -> Result<RoundOutcome> {
        let size = round.size.min((MOST_HELD / self.layout.len().max(1)) as u32);
        let chains = (size / SPLIT).max(1);
        let level_cost = chains * (SPLIT - 1);
        let has_room =
            |spent: u32| round.most_episodes > round.size && spent + level_cost <= round.most_episodes;
        let size = if has_room(size) { chains * SPLIT } else { size };

        let points = Vec::from_iter((0..size).map(|draw| Rc::new(self.layout.draw(round.number, draw))));
        let verdicts = self.judge(&points)?;
        let gauge = Gauge::new(&verdicts, self.terms.below.is_some());
        let mut samples = Vec::from_iter(points.into_iter().zip(verdicts).map(|(a, b)| gauge.sample(a, b)));
        let first_failures =
            failures(&samples).into_iter().map(|(ending, count, _)| (ending, count)).collect();

        let (mut shares, mut weight) = (Vec::new(), FIRST_WEIGHT);
        // A round that can get no nearer ends with what it has, since trying again until it could would bias it.
        while self.layout.len() > 0
            && has_room(self.progress.episodes)
            && let Some(level) =
                threshold(&samples, chains as usize).filter(|level| *level > f64::NEG_INFINITY)
        {
            samples.retain(|sample| sample.margin <= level);
            shares.push(samples.len() as f64 / f64::from(size));
            let parent = |chain: usize| samples[chain * samples.len() / chains as usize].clone();
            let mut heads = Vec::from_iter((0..chains as usize).map(parent));
            samples.clone_from(&heads);
            for _ in 1..SPLIT {
                let accepted = self.move_chains(&mut heads, weight, level, &gauge)?;
                weight = (weight * libm::exp(0.7 * (accepted - ACCEPTANCE))).clamp(0.004, 1.0);
                samples.extend_from_slice(&heads);
            }
        }
        let (episodes, steps) = (self.progress.episodes, self.progress.steps);
        Ok(RoundOutcome { episodes, steps, size, first_failures, shares, failures: failures(&samples) })
    }

    /// Tries one move in each chain, and gives the share that stayed within the level.
    fn move_chains(&mut self, heads: &mut [Sample], weight: f64, level: f64, gauge: &Gauge) -> Result<f64> {
        let (draws, weight) = (self.progress.episodes.., (weight * 255.0).round() as u8);
        let points = Vec::from_iter(
            heads.iter().zip(draws).map(|(head, draw)| Rc::new(head.point.moved(draw, weight))),
        );
        let (verdicts, mut accepted) = (self.judge(&points)?, 0);
        for (head, (point, verdict)) in heads.iter_mut().zip(points.into_iter().zip(verdicts)) {
            let moved = gauge.sample(point, verdict);
            if moved.margin <= level {
                (*head, accepted) = (moved, accepted + 1);
            }
        }
        Ok(f64::from(accepted) / heads.len() as f64)
    }
}
