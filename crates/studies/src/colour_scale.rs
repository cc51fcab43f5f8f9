//! One range of colours for the maps of several controllers.

use crate::{Measure, StudySummary};

/// A controller diverges if it loses this many times more than sound episodes are worth.
const DIVERGENCE: f64 = 20.0;

#[derive(Clone, Copy)]
pub struct ColourScale {
    pub low: f64,
    pub high: f64,
}

fn values(summary: &StudySummary) -> impl Iterator<Item = f64> {
    summary.values.iter().filter(|value| value.is_finite()).map(|&value| f64::from(value))
}

fn upper_quartile(summary: &StudySummary) -> Option<f64> {
    let mut all: Vec<_> = values(summary).collect();
    all.sort_by(f64::total_cmp);
    all.get(all.len() * 3 / 4).copied()
}

impl ColourScale {
    /// It spans all values, except that the returns of a controller that diverges may lie below it.
    pub fn shared(summaries: &[StudySummary]) -> Option<Self> {
        let all = || summaries.iter().flat_map(values);
        let (least, high) = (all().reduce(f64::min)?, all().reduce(f64::max)?);
        let returns = summaries.iter().filter(|summary| summary.plan.measure == Measure::Return);
        let worth = returns
            .filter_map(upper_quartile)
            .map(f64::abs)
            .reduce(f64::min)
            .map(|size| size.max(high.abs()));
        let sound = worth.filter(|worth| least < -DIVERGENCE * worth).and_then(|worth| {
            let steady = summaries.iter().filter(|own| values(own).all(|value| value >= -DIVERGENCE * worth));
            let of_steady = steady.flat_map(values).reduce(f64::min).filter(|low| *low < high);
            of_steady.or_else(|| all().filter(|value| *value >= -2.0 * worth).reduce(f64::min))
        });
        let low = sound.filter(|low| *low < high).unwrap_or(least);
        (low < high).then_some(Self { low, high })
    }

    pub fn cuts(self, summary: &StudySummary) -> bool {
        values(summary).any(|value| value < self.low)
    }
}
