//! A chart with so few points that it fits a link.

use super::band::value_at;
use super::{Chart, ChartRequest, Curve, chart};
use crate::log::TrainingRun;

/// So many pixels that no two steps share one.
const UNREDUCED: usize = 1 << 24;

/// Bands keep their true values at about two steps a pixel. The extremes of so wide a pixel would widen them.
///
/// All are read at the same steps, and at each other's ends, so two that are apart stay apart in between.
pub fn sampled_chart(runs: &[&TrainingRun], request: &ChartRequest) -> Chart {
    let mut chart = chart(runs, &ChartRequest { width_pixels: UNREDUCED, ..request.clone() });
    let Some(range) = request.x_range.or(chart.x_extent) else { return chart };
    let steps = shared_steps(&chart, range, 2 * request.width_pixels.max(1));
    let sample = |curve: &Curve| -> Curve {
        let mut cursor = 0;
        steps.iter().filter_map(|&x| Some((x, value_at(curve, &mut cursor, x)?))).collect()
    };
    for line in &mut chart.lines {
        line.band = line.band.as_ref().map(|(low, high)| (sample(low), sample(high)));
        line.curve = if line.band.is_some() {
            sample(&line.curve)
        } else {
            line.curve.reduced(range, request.width_pixels)
        };
        line.raw = None;
    }
    chart
}

/// The bands' own steps if they are few, or else evenly spaced ones, with the ends of every band.
fn shared_steps(chart: &Chart, (low, high): (f64, f64), intervals: usize) -> Vec<f64> {
    let bands = || chart.lines.iter().filter_map(|line| Some(&line.band.as_ref()?.0.x));
    let in_order = |steps: &mut dyn Iterator<Item = f64>| {
        let mut steps: Vec<f64> = steps.map(|x| x.max(low).min(high)).collect();
        steps.sort_by(f64::total_cmp);
        steps.dedup();
        steps
    };
    let own = in_order(&mut bands().flatten().copied());
    if own.len() <= intervals + 1 {
        return own;
    }
    let even = (0..intervals).map(|index| low + (high - low) * index as f64 / intervals as f64);
    in_order(&mut even.chain(bands().flat_map(|x| x.first().into_iter().chain(x.last()).copied())))
}
