//! Turns the series of runs into lines that are ready to draw.

mod band;
mod curve;
mod names;
mod sample;

use serde::{Deserialize, Serialize};

pub use self::band::{Aggregate, Centre, Spread, aggregate};
pub use self::curve::{Curve, Overlap};
pub use self::names::{RETURN_TITLE, axis_title, series_title};
pub use self::sample::sampled_chart;
use crate::log::TrainingRun;

/// As a chart's width, this keeps all of its points.
pub const EVERY_POINT: usize = usize::MAX;

/// The most restarts that one line marks.
const RESTARTS_MARKED: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum XAxis {
    /// The run's measure of progress, or the row number where it has none.
    #[default]
    Steps,
    Seconds,
    /// Counts the series' own points from 0: episodes, for a monitor file.
    Index,
    /// Another series that was logged in the same rows.
    Series(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChartRequest {
    /// `None` asks for each run's own return curve, whatever its name.
    pub series: Option<String>,
    pub x_axis: XAxis,
    /// From 0, for none, to just below 1.
    pub smoothing: f64,
    pub overlap: Overlap,
    /// Whether the runs of a group become one line with a band.
    pub grouped: bool,
    pub centre: Centre,
    pub spread: Spread,
    /// `None` shows everything.
    pub x_range: Option<(f64, f64)>,
    pub width_pixels: usize,
}

impl Default for ChartRequest {
    fn default() -> Self {
        Self {
            series: None,
            x_axis: XAxis::Steps,
            smoothing: 0.0,
            overlap: Overlap::Keep,
            grouped: true,
            centre: Centre::Mean,
            spread: Spread::Ci95,
            x_range: None,
            width_pixels: 800,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    /// Lists every name, where the runs measure progress under different ones.
    pub x_label: String,
    /// The span of all the data, whatever range was asked for.
    pub x_extent: Option<(f64, f64)>,
    pub lines: Vec<Line>,
    /// The runs that lack the series or the x axis.
    pub missing: Vec<u32>,
}

/// One run or one group. Its curves have a few points per pixel at most.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub name: String,
    /// Indices into the runs given.
    pub runs: Vec<u32>,
    pub curve: Curve,
    /// The line before smoothing, if there is any.
    pub raw: Option<Curve>,
    /// The lower and upper edge, which have the same x values.
    pub band: Option<(Curve, Curve)>,
    /// The span that every run of a group covers. Outside it the line rests on fewer runs.
    pub shared_range: Option<(f64, f64)>,
    /// The x values that a run went back to.
    pub restarts: Vec<f64>,
}

/// A series against an axis, without its gaps, and the name of that axis.
pub fn curve_of<'a>(run: &'a TrainingRun, series: &str, axis: &'a XAxis) -> Option<(Curve, &'a str)> {
    let (block, series) = run.find(series)?;
    let (x, label) = match (axis, &block.steps) {
        (XAxis::Steps, Some(steps)) => (Some(&steps.values), steps.name.as_str()),
        (XAxis::Steps, None) => (None, "row"),
        (XAxis::Seconds, _) => (Some(block.seconds.as_ref()?), "seconds"),
        (XAxis::Index, _) => (None, "point"),
        (XAxis::Series(name), _) => {
            let other = block.series.iter().chain(&block.steps).find(|other| other.name == *name)?;
            (Some(&other.values), name.as_str())
        }
    };
    let has_no_gaps =
        |values: &[f64]| values.len() == series.values.len() && values.iter().all(|value| value.is_finite());
    if let Some(x) = x.filter(|x| !x.is_empty() && has_no_gaps(x) && has_no_gaps(&series.values)) {
        return Some((Curve { x: x.clone(), y: series.values.clone() }, label));
    }
    let mut curve = Curve::default();
    for (row, &y) in series.values.iter().enumerate() {
        let count = if *axis == XAxis::Index { curve.len() } else { row };
        let x = x.map_or(count as f64, |x| x.get(row).copied().unwrap_or(f64::NAN));
        if x.is_finite() && y.is_finite() {
            curve.push(x, y);
        }
    }
    (!curve.is_empty()).then_some((curve, label))
}

pub fn chart(runs: &[&TrainingRun], request: &ChartRequest) -> Chart {
    let mut chart = Chart::default();
    let mut labels = Vec::new();
    let mut members: Vec<(&str, Vec<u32>, Vec<Curve>)> = Vec::new();
    for (index, run) in (0..).zip(runs) {
        let series = request.series.as_ref().or(run.return_series.as_ref());
        let Some((curve, label)) = series.and_then(|series| curve_of(run, series, &request.x_axis)) else {
            chart.missing.push(index);
            continue;
        };
        if !labels.contains(&label) {
            labels.push(label);
        }
        let ends = chart.x_extent.into_iter().chain(curve.x_extent());
        chart.x_extent = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        match members.iter_mut().find(|(group, ..)| request.grouped && *group == run.group) {
            Some((_, indices, curves)) => {
                indices.push(index);
                curves.push(curve);
            }
            None => members.push((&run.group, vec![index], vec![curve])),
        }
    }
    chart.x_label = labels.join(" / ");
    let range = request.x_range.or(chart.x_extent).unwrap_or((0.0, 1.0));
    for (group, indices, curves) in members {
        let name = if let [only] = indices[..] { &runs[only as usize].name } else { group };
        chart.lines.push(Line { name: name.to_owned(), runs: indices, ..line(curves, request, range) });
    }
    chart
}

fn line(curves: Vec<Curve>, request: &ChartRequest, range: (f64, f64)) -> Line {
    let restarts = curves.iter().flat_map(Curve::restarts).take(RESTARTS_MARKED).collect();
    let is_smoothed = request.smoothing > 0.0;
    let reduce = |curve: &Curve| curve.reduced(range, request.width_pixels);
    // A group needs one value per step, so the later attempt replaces the earlier unless sorting is asked for.
    let overlap =
        if curves.len() > 1 && request.overlap == Overlap::Keep { Overlap::Hide } else { request.overlap };
    let curves: Vec<Curve> = curves.into_iter().map(|curve| curve.with_overlap(overlap)).collect();
    let smoothed = is_smoothed.then(|| curves.iter().map(|curve| curve.smoothed(request.smoothing)));
    let smoothed: Option<Vec<Curve>> = smoothed.map(Iterator::collect);
    let shown = smoothed.as_ref().unwrap_or(&curves);
    if let [only] = &shown[..] {
        let raw = is_smoothed.then(|| reduce(&curves[0]));
        return Line { curve: reduce(only), raw, restarts, ..Line::default() };
    }
    let combine = |curves: &[Curve]| aggregate(curves, request.centre, request.spread, range);
    let group = combine(shown);
    Line {
        curve: reduce(&group.centre),
        raw: is_smoothed.then(|| reduce(&combine(&curves).centre)),
        band: Some(group.reduced_band(range, request.width_pixels)),
        shared_range: group.shared_range,
        restarts,
        ..Line::default()
    }
}
