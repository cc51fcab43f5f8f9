//! Training curves.

use episcope_core::choice::Choice;
use episcope_core::curves::{Chart, ChartRequest, Curve, Line, axis_title};
use episcope_core::text::{counted, fixed};

use crate::style::RAW_SUFFIX;
use crate::suite::decimals_of_means;
use crate::{Axis, Colour, Figure, Layout, Mark, Rule, Series, Stroke};

/// With the line styles, these tell apart twenty lines of one source's colour.
const SHADES: [i8; 5] = [0, -38, 38, -20, 20];

/// What the lines and bands of a chart are.
pub fn caption(chart: &Chart, request: &ChartRequest) -> String {
    let mut sizes = chart.lines.iter().filter(|line| line.band.is_some()).map(|line| line.runs.len());
    let band = sizes.next().map(|first| {
        let runs = if sizes.all(|size| size == first) { counted(first, "run") } else { "runs".into() };
        let centre = request.centre.label();
        let (initial, spread) = request.spread.label().split_at(1);
        format!("{centre} of {runs}. Band: {}{spread}.", initial.to_ascii_lowercase())
    });
    let smoothing = (request.smoothing > 0.0).then(|| format!("Smoothing: {}.", request.smoothing));
    band.into_iter().chain(smoothing).collect::<Vec<_>>().join(" ")
}

/// `colours` has one entry for each run that was asked for.
pub fn curves(chart: &Chart, y: Axis, colours: &[usize]) -> Figure {
    let source = |line: &Line| colours.get(*line.runs.first()? as usize).copied();
    let (mut behind, mut in_front) = (Vec::new(), Vec::new());
    for (index, line) in chart.lines.iter().enumerate() {
        let sibling = chart.lines[..index].iter().filter(|other| source(other) == source(line)).count();
        let colour = match (source(line), SHADES[sibling % SHADES.len()]) {
            (None, _) => Colour::Muted,
            (Some(source), 0) => Colour::Source(source),
            (Some(source), shade) => Colour::Shade(source, shade),
        };
        let restyled = Some(Stroke::ALL[sibling % Stroke::ALL.len()]);
        if let Some((low, high)) = &line.band {
            let edges = low.x.iter().zip(low.y.iter().zip(&high.y)).map(|(&x, (&low, &high))| [x, low, high]);
            behind.push(Series {
                faint: true,
                ..Series::new(format!("{}, band", line.name), colour, Mark::Band(edges.collect()))
            });
        }
        behind.extend(line.raw.iter().flat_map(pieces).map(|mark| Series {
            faint: true,
            ..Series::new(format!("{}{RAW_SUFFIX}", line.name), colour, mark)
        }));
        let name = if line.runs.len() > 1 {
            format!("{} ({})", line.name, counted(line.runs.len(), "run"))
        } else {
            line.name.clone()
        };
        in_front.extend(
            pieces(&line.curve)
                .into_iter()
                .map(|mark| Series { restyled, ..Series::new(&name, colour, mark) }),
        );
    }
    let restarts = chart.lines.iter().flat_map(|line| &line.restarts).enumerate();
    let events = restarts
        .map(|(index, &at)| Rule { at, label: if index == 0 { "restart".into() } else { String::new() } });
    Figure {
        x: Axis::new(&axis_title(&chart.x_label), ""),
        y,
        series: [behind, in_front].concat(),
        rules: Vec::new(),
        events: events.collect(),
        ..Figure::default()
    }
}

/// Adds evaluated checkpoints. A lone one far from the curves would flatten them, so the legend gives its value instead.
pub fn add_evaluated(figure: &mut Figure, mut evaluated: Vec<Series>) {
    let (low, high) = Layout::new(figure, (400.0, 300.0), true).y.values;
    let (reach, margin) = ((high - low) / 2.0, 0.07 * (high - low));
    let has_lines = evaluated.iter().any(|series| matches!(series.mark, Mark::Line(_)));
    let keeps_view = !has_lines && !figure.y.log && !figure.series.is_empty();
    let (mut view, mut is_cut) = ((low, high), false);
    for series in evaluated.iter_mut().filter(|_| keeps_view) {
        let Mark::Points(_, points) = &series.mark else { continue };
        let [[_, mean]] = points[..] else { continue };
        if (low - reach..=high + reach).contains(&mean) {
            view = (view.0.min(mean - margin), view.1.max(mean + margin));
        } else {
            let value = fixed(mean, decimals_of_means(mean)).replace('-', "−");
            series.name += &format!(": {value}, {} the curves", if mean > high { "above" } else { "below" });
            is_cut = true;
        }
    }
    figure.y.range = is_cut.then_some(view).or(figure.y.range);
    figure.series.extend(evaluated);
}

/// Splits a curve where it goes back.
fn pieces(curve: &Curve) -> Vec<Mark> {
    let points: Vec<_> = curve.x.iter().zip(&curve.y).map(|(&x, &y)| [x, y]).collect();
    points.chunk_by(|a, b| a[0] <= b[0]).map(|piece| Mark::Line(piece.to_vec())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_final_evaluation_far_above_the_curves_does_not_flatten_them() {
        let with = |mean: f64| {
            let curve = Series::new("ppo", Colour::Text, Mark::Line(vec![[0.0, 20.0], [9.0, 60.0]]));
            let mut figure = Figure::new(Axis::default(), Axis::default(), vec![curve]);
            let ring = Mark::Points(crate::Symbol::Ring, vec![[9.0, mean]]);
            add_evaluated(&mut figure, vec![Series::new("ppo, evaluated", Colour::Text, ring)]);
            (Layout::new(&figure, (400.0, 300.0), false).y.values.1, figure.legend()[1].0.to_owned())
        };
        let (top, name) = with(355.78);
        assert!(top < 70.0 && name == "ppo, evaluated: 355.8, above the curves", "{top} {name}");
        let (top, name) = with(75.0);
        assert!(top > 75.0 && name == "ppo, evaluated");
    }

    #[test]
    fn both_attempts_of_a_restarted_run_can_be_read() {
        let curve = [(0.0, 1.0), (10.0, 2.0), (20.0, 3.0), (10.0, 7.0), (30.0, 8.0)].into_iter().collect();
        let line = Line { name: "run".into(), runs: vec![0], curve, restarts: vec![10.0], ..Line::default() };
        let figure = curves(&Chart { lines: vec![line], ..Chart::default() }, Axis::default(), &[0]);
        assert_eq!(figure.read(10.0).iter().map(|reading| reading.value).collect::<Vec<_>>(), [2.0, 7.0]);
        assert_eq!(figure.events[0].at, 10.0);
    }
}
