//! The distribution of returns.

use episcope_core::histogram::Histogram;

use crate::{Axis, Colour, Figure, Mark, Series};

/// Shares rather than counts, so that runs of different sizes compare. There is one name for each sample.
pub fn histogram(histogram: &Histogram, names: &[(String, Colour)], x: Axis, of_what: &str) -> Figure {
    let series = |(counts, (name, colour)): (&Vec<u32>, &(String, Colour))| {
        let total = counts.iter().map(|&count| f64::from(count)).sum::<f64>().max(1.0);
        let heights = counts.iter().map(|&count| 100.0 * f64::from(count) / total).collect();
        Series::new(name, *colour, Mark::Bars { edges: histogram.edges.clone(), heights })
    };
    let series = histogram.counts.iter().zip(names).map(series).collect();
    Figure { x, y: Axis::new(&format!("share of {of_what}"), "%"), series, ..Figure::default() }
}
