//! Counts in equal bins, shared between samples so that they can be overlaid.

use serde::{Deserialize, Serialize};

/// About how many bins a histogram of returns has.
pub const RETURN_BINS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Histogram {
    /// Bin `i` holds values from `edges[i]` up to, but not including, `edges[i + 1]`.
    pub edges: Vec<f64>,
    /// One list of counts for each sample.
    pub counts: Vec<Vec<u32>>,
}

impl Histogram {
    /// Counts the finite values of each sample in about `bins` bins of a round width.
    pub fn of(samples: &[&[f64]], bins: usize) -> Option<Self> {
        let values =
            || samples.iter().flat_map(|sample| sample.iter().copied()).filter(|value| value.is_finite());
        let (low, high) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        let whole_numbers = values().all(|value| value.fract() == 0.0);

        let spread = (high / bins as f64 - low / bins as f64).max(low.abs().max(high.abs()) * 1e-9);
        let mut width = if low == high && high.abs() < 1e9 { 1.0 } else { round_step(spread) };
        // Whole numbers lie inside bins, never on edges, and every bin covers equally many of them.
        let mut shift = 0.0;
        if whole_numbers {
            width = width.max(1.0);
            shift = -0.5;
        }
        let first = (low / width).floor();
        let mut edges: Vec<f64> = Vec::new();
        let mut index = if first * width + shift > low { first - 1.0 } else { first };
        while edges.last().is_none_or(|&edge| edge <= high) {
            edges.push(index * width + shift);
            index += 1.0;
        }

        let count = |sample: &&[f64]| {
            let mut counts = vec![0; edges.len() - 1];
            for value in sample.iter().filter(|value| value.is_finite()) {
                counts[edges.partition_point(|edge| edge <= value).saturating_sub(1)] += 1;
            }
            counts
        };
        Some(Self { counts: samples.iter().map(count).collect(), edges })
    }
}

/// The smallest of 1, 2, 5, 10, 20, … (at any power of ten) that is at least `step`.
pub fn round_step(step: f64) -> f64 {
    let step = step.max(1e-300);
    let power = 10f64.powi(step.log10().floor() as i32);
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|&round| round >= step)
        .unwrap_or(10.0 * power)
}
