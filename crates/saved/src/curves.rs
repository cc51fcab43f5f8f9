//! One training chart, reduced to fit a link.

use episcope_core::curves::{Chart, Curve, Line};

/// Coordinates are stored as a step from 0 to this along their range.
const LEVELS: f64 = 1_000.0;
/// A line with no more than this is not thinned.
const FEWEST_POINTS: usize = 12;

type Points = Vec<(u16, u16)>;

#[derive(Clone, Debug, PartialEq)]
pub struct Curves {
    /// Which of the training charts it stands for.
    pub chart_id: u32,
    pub x_label: String,
    pub y_label: String,
    /// What the bands are, and the like.
    pub note: String,
    pub(crate) x_range: (f64, f64),
    pub(crate) y_range: (f64, f64),
    pub(crate) lines: Vec<ReducedLine>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ReducedLine {
    pub name: String,
    pub colour: usize,
    pub runs: u16,
    pub centre: Points,
    pub band: Option<(Points, Points)>,
}

impl Curves {
    /// `colours` has one entry for each run of the chart, which should be a small [`episcope_core::curves::sampled_chart`].
    pub fn of(chart: &Chart, colours: &[usize], y_label: String, note: String) -> Option<Self> {
        let curves = || {
            chart
                .lines
                .iter()
                .flat_map(|line| line.band.iter().flat_map(|(low, high)| [low, high]).chain([&line.curve]))
        };
        let range = |values: fn(&Curve) -> &Vec<f64>| {
            let all = || curves().flat_map(values).copied().filter(|value| value.is_finite());
            all().reduce(f64::min).zip(all().reduce(f64::max))
        };
        let (x_range, y_range) = (range(|curve| &curve.x)?, range(|curve| &curve.y)?);
        let level =
            |value: f64, (low, high): (f64, f64)| ((value - low) / (high - low) * LEVELS).round() as u16;
        let points = |curve: &Curve| {
            let finite = curve.x.iter().zip(&curve.y).filter(|(_, y)| y.is_finite());
            finite.map(|(&x, &y)| (level(x, x_range), level(y, y_range))).collect()
        };
        let line = |line: &Line| ReducedLine {
            name: line.name.clone(),
            colour: line.runs.first().and_then(|&run| colours.get(run as usize)).copied().unwrap_or(0),
            runs: line.runs.len() as u16,
            centre: points(&line.curve),
            band: line.band.as_ref().map(|(low, high)| (points(low), points(high))),
        };
        Some(Self {
            chart_id: 0,
            x_label: chart.x_label.clone(),
            y_label,
            note,
            x_range,
            y_range,
            lines: chart.lines.iter().map(line).collect(),
        })
    }

    /// The chart, and the colours of its runs.
    pub fn chart(&self) -> (Chart, Vec<usize>) {
        let value = |level: u16, (low, high): (f64, f64)| low + f64::from(level) / LEVELS * (high - low);
        let curve = |points: &Points| {
            points.iter().map(|&(x, y)| (value(x, self.x_range), value(y, self.y_range))).collect()
        };
        let line = |(index, line): (u32, &ReducedLine)| Line {
            name: line.name.clone(),
            runs: vec![index; line.runs.max(1).into()],
            curve: curve(&line.centre),
            band: line.band.as_ref().map(|(low, high)| (curve(low), curve(high))),
            ..Line::default()
        };
        let chart = Chart {
            x_label: self.x_label.clone(),
            lines: (0..).zip(&self.lines).take(1_000).map(line).collect(),
            ..Chart::default()
        };
        (chart, self.lines.iter().map(|line| line.colour).collect())
    }

    /// Drops every other point of long lines, but never an end. Bands all lose the same steps, so that those
    /// that were apart stay so.
    pub(crate) fn halve(&mut self) {
        let (mut steps, mut is_dropped) = ([false; LEVELS as usize + 1], [false; LEVELS as usize + 1]);
        let bands = || self.lines.iter().filter_map(|line| Some(&line.band.as_ref()?.0));
        let index = |point: &(u16, u16)| usize::from(point.0).min(LEVELS as usize);
        bands().flatten().for_each(|point| steps[index(point)] = true);
        let used = || (0..steps.len()).filter(|&step| steps[step]);
        if used().count() > FEWEST_POINTS {
            used().skip(1).step_by(2).for_each(|step| is_dropped[step] = true);
        }
        let ends = bands().flat_map(|points| points.first().into_iter().chain(points.last()));
        ends.for_each(|point| is_dropped[index(point)] = false);
        for ReducedLine { centre, band, .. } in &mut self.lines {
            let (count, mut seen) = (centre.len(), 0);
            match band {
                Some((low, high)) => [low, high, centre]
                    .into_iter()
                    .for_each(|points| points.retain(|point| !is_dropped[index(point)])),
                None => centre.retain(|_| {
                    seen += 1;
                    seen % 2 == 1 || seen == count || count <= FEWEST_POINTS
                }),
            }
        }
    }
}
