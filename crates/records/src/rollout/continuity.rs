//! What the observations show: along which axis they move smoothly, and where they jump.

use episcope_containers::Value;
use episcope_core::rollout::{KeyInfo, Meaning, TimeAxis};

use super::components;
use super::keys::with_meaning;
use super::lane::Lane;
use crate::limits::{self, Budget};
use crate::{names, tensor};

/// Positions that are sampled along each axis.
const SAMPLED: usize = 48;
const ROWS_AT_ONCE: usize = 4_096;

/// Neighbours in time are alike, whereas neighbouring environments are no more alike than any two.
pub(super) fn smooth_axis(value: &Value, budget: &Budget) -> Option<TimeAxis> {
    let shape = tensor::shape(value)?;
    let (rows, columns) = (SAMPLED.min(*shape.first()?), SAMPLED.min(*shape.get(1)?));
    let width = Some(tensor::count(&shape[2..])).filter(|width| *width <= limits::CHANNELS)?;
    let read = |row| tensor::rows(&tensor::select(value, 0, row).ok()?, 0, columns, budget).ok();
    let sample: Vec<_> =
        (0..rows).map(|row| read(row).filter(|row| row.width == width)).collect::<Option<_>>()?;
    let first = roughness(width, columns, rows, &|part, column, row| sample[row].at(column, part));
    let second = roughness(width, rows, columns, &|part, row, column| sample[row].at(column, part));
    let is_time = |own: Option<f64>, len: usize, other: Option<f64>| {
        len >= 8
            && own.is_some_and(|own| own < 0.5 && other.is_none_or(|other| other > 2.0 * own && other > 0.6))
    };
    if is_time(first, rows, second) {
        Some(TimeAxis::First)
    } else {
        is_time(second, columns, first).then_some(TimeAxis::Second)
    }
}

/// Von Neumann's ratio, halved: 1 for values in no order, and near 0 for smooth ones. Constants have none.
fn roughness(parts: usize, lines: usize, len: usize, at: &dyn Fn(usize, usize, usize) -> f64) -> Option<f64> {
    let mut ratios = Vec::new();
    for part in 0..parts {
        let (mut steps, mut spread) = (0.0, 0.0);
        for line in 0..lines {
            let values: Vec<f64> = (0..len).map(|index| at(part, line, index) - at(part, line, 0)).collect();
            let mean = values.iter().sum::<f64>() / len as f64;
            spread += values.iter().map(|value| (value - mean).powi(2)).sum::<f64>();
            steps += values.windows(2).map(|pair| (pair[1] - pair[0]).powi(2)).sum::<f64>();
        }
        ratios.extend(Some(steps / (2.0 * spread)).filter(|ratio| ratio.is_finite()));
    }
    (!ratios.is_empty()).then(|| ratios.iter().sum::<f64>() / ratios.len() as f64)
}

/// The rows whose next observation is not the next row's, so that the environment was reset after them.
/// Nothing, if the file has no next observations or they seldom agree.
pub(super) fn resets(lane: &Lane, keys: &[KeyInfo], budget: &Budget) -> Option<Vec<usize>> {
    let is_small =
        |value: &Value| tensor::len(value) == Some(lane.rows) && components(value) <= limits::CHANNELS;
    let get = |key: &str| lane.get(key).ok()?.filter(is_small);
    let pair = |key: &str| {
        let next = keys.iter().find(|other| is_next_of(&other.key, key))?;
        get(key).zip(get(&next.key))
    };
    let mut is_reset = Vec::new();
    for (now, next) in with_meaning(keys, Meaning::Observation).take(8).filter_map(pair) {
        is_reset.resize(lane.rows, false);
        for start in (1..lane.rows).step_by(ROWS_AT_ONCE) {
            let len = ROWS_AT_ONCE.min(lane.rows - start);
            let (now, next) = (
                tensor::rows(&now, start, len, budget).ok()?,
                tensor::rows(&next, start - 1, len, budget).ok()?,
            );
            for row in 0..len {
                // One of the two may be stored in lower precision.
                let differs = |(a, b): (&f64, &f64)| (a - b).abs() > 1e-3 * (a.abs() + 1e-3);
                is_reset[start - 1 + row] |= now.row(row).iter().zip(next.row(row)).any(differs);
            }
        }
    }
    let resets: Vec<usize> = (0..is_reset.len()).filter(|&row| is_reset[row]).collect();
    (!is_reset.is_empty() && resets.len() * 4 < lane.rows).then_some(resets)
}

/// As `next_obs` and `obs_next` are of `obs`.
fn is_next_of(next: &str, key: &str) -> bool {
    next.len() > key.len() && names::same(&next.replacen("next", "", 1), key)
}
