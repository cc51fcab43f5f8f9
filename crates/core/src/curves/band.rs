//! Combines the runs of a group. Every interval here is over runs, and so measures an algorithm.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::curve::{Curve, pixel_columns};
use crate::statistics::mean;

crate::choice! {
    Centre {
        Mean = "mean", "Mean";
        Median = "median", "Median";
        Iqm = "iqm", "Interquartile mean";
    }
}

crate::choice! {
    Spread {
        Ci95 = "ci95", "95% CI of the mean";
        Std = "std", "Mean ± std";
        Quartiles = "quartiles", "Quartiles";
        Range = "range", "Full range";
    }
}

impl Centre {
    /// The band that suits this line.
    pub fn usual_spread(self) -> Spread {
        if self == Self::Mean { Spread::Ci95 } else { Spread::Quartiles }
    }
}

/// The most interpolations for one line. Beyond it, the steps in view are thinned evenly.
const INTERPOLATIONS: usize = 16_000_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aggregate {
    pub centre: Curve,
    pub low: Vec<f64>,
    pub high: Vec<f64>,
    /// The span that every run covers.
    pub shared_range: Option<(f64, f64)>,
}

/// Combines curves that are sorted by x, at every x in `range` where any has a point.
///
/// Each is interpolated linearly, and never extended beyond its ends.
pub fn aggregate(curves: &[Curve], centre: Centre, spread: Spread, range: (f64, f64)) -> Aggregate {
    let curves: Vec<Curve> = curves.iter().filter(|curve| !curve.is_empty()).map(averaged_ties).collect();
    let shared = curves.iter().filter_map(Curve::x_extent).reduce(|a, b| (a.0.max(b.0), a.1.min(b.1)));
    let mut group =
        Aggregate { shared_range: shared.filter(|(low, high)| low <= high), ..Aggregate::default() };
    let mut t_values: Vec<Option<f64>> = vec![None; curves.len() + 1];
    let mut cursors = vec![0; curves.len()];
    let mut values = Vec::new();
    for x in grid(&curves, range) {
        values.clear();
        values
            .extend(curves.iter().zip(&mut cursors).filter_map(|(curve, cursor)| value_at(curve, cursor, x)));
        values.sort_unstable_by(f64::total_cmp);
        let (n, average) = (values.len(), mean(&values));
        let squares: f64 = values.iter().map(|value| (value - average).powi(2)).sum();
        let around = |margin: f64| (average - margin, average + margin);
        let (low, high) = match spread {
            _ if n == 1 => around(0.0),
            Spread::Ci95 => {
                let t = *t_values[n].get_or_insert_with(|| student_t_95(n - 1));
                around(t * (squares / (n - 1) as f64 / n as f64).sqrt())
            }
            Spread::Std => around((squares / n as f64).sqrt()),
            Spread::Quartiles => (quantile(&values, 0.25), quantile(&values, 0.75)),
            Spread::Range => (values[0], values[n - 1]),
        };
        let middle = match centre {
            Centre::Mean => average,
            Centre::Median => quantile(&values, 0.5),
            Centre::Iqm => mean(&values[n / 4..n - n / 4]),
        };
        group.centre.push(x, middle);
        group.low.push(low);
        group.high.push(high);
    }
    group
}

impl Aggregate {
    /// The band's lower and upper edge, at its widest within each pixel column.
    pub fn reduced_band(&self, range: (f64, f64), width_pixels: usize) -> (Curve, Curve) {
        if width_pixels == super::EVERY_POINT {
            let edge = |y: &Vec<f64>| Curve { x: self.centre.x.clone(), y: y.clone() };
            return (edge(&self.low), edge(&self.high));
        }
        let (mut low, mut high) = (Curve::default(), Curve::default());
        for (rows, is_visible) in pixel_columns(&self.centre.x, range, width_pixels) {
            let lowest = self.low[rows.clone()].iter().copied().fold(f64::INFINITY, f64::min);
            let highest = self.high[rows.clone()].iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let is_merged = is_visible && rows.len() > 2;
            for row in [rows.start, rows.end - 1].into_iter().take(rows.len()) {
                low.push(self.centre.x[row], if is_merged { lowest } else { self.low[row] });
                high.push(self.centre.x[row], if is_merged { highest } else { self.high[row] });
            }
        }
        (low, high)
    }
}

/// Parallel environments can end their episodes on the same step.
fn averaged_ties(curve: &Curve) -> Curve {
    let mut start = 0;
    let points = curve.x.chunk_by(|a, b| a == b).map(|same| {
        start += same.len();
        (same[0], mean(&curve.y[start - same.len()..start]))
    });
    points.collect()
}

/// The x values in the range, and those next to it, so that the line reaches the edges.
fn grid(curves: &[Curve], (low, high): (f64, f64)) -> Vec<f64> {
    let mut grid = Vec::new();
    for curve in curves {
        let start = curve.x.partition_point(|&x| x < low).saturating_sub(1);
        let end = (curve.x.partition_point(|&x| x <= high) + 1).clamp(start, curve.len());
        grid.extend_from_slice(&curve.x[start..end]);
    }
    grid.sort_by(f64::total_cmp);
    grid.dedup();
    let stride = grid.len().div_ceil((INTERPOLATIONS / curves.len().max(1)).max(1)).max(1);
    let last = grid.last().copied().filter(|_| !(grid.len() - 1).is_multiple_of(stride));
    grid.into_iter().step_by(stride).chain(last).collect()
}

/// `cursor` only moves forwards, so x must not decrease between calls.
pub(super) fn value_at(curve: &Curve, cursor: &mut usize, x: f64) -> Option<f64> {
    while *curve.x.get(*cursor)? < x {
        *cursor += 1;
    }
    let after = *cursor;
    if curve.x[after] == x {
        return Some(curve.y[after]);
    }
    let before = after.checked_sub(1)?;
    let share = (x - curve.x[before]) / (curve.x[after] - curve.x[before]);
    Some(curve.y[before] + share * (curve.y[after] - curve.y[before]))
}

/// `numpy.quantile`, with its default of linear interpolation.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let position = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    below + position.fract() * (above - below)
}

fn student_t_95(degrees_of_freedom: usize) -> f64 {
    StudentsT::new(0.0, 1.0, degrees_of_freedom as f64).map_or(f64::NAN, |t| t.inverse_cdf(0.975))
}
