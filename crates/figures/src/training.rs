//! Training curves.

use episcope_core::curves::{Chart, Curve, Line};
use episcope_core::text::counted;

use crate::{Axis, Colour, Figure, Mark, Rule, Series};

/// `colours` has one entry for each run that was asked for.
pub fn curves(chart: &Chart, y: Axis, colours: &[usize]) -> Figure {
    let colour = |line: &Line| {
        line.runs
            .first()
            .and_then(|&run| colours.get(run as usize))
            .map_or(Colour::Muted, |&index| Colour::Source(index))
    };
    let (mut behind, mut in_front) = (Vec::new(), Vec::new());
    for line in &chart.lines {
        if let Some((low, high)) = &line.band {
            let edges = low.x.iter().zip(low.y.iter().zip(&high.y)).map(|(&x, (&low, &high))| [x, low, high]);
            behind.push(Series {
                faint: true,
                ..Series::new(format!("{}, band", line.name), colour(line), Mark::Band(edges.collect()))
            });
        }
        behind.extend(line.raw.iter().flat_map(pieces).map(|mark| Series {
            faint: true,
            ..Series::new(format!("{}, unsmoothed", line.name), colour(line), mark)
        }));
        let name = if line.runs.len() > 1 {
            format!("{} ({})", line.name, counted(line.runs.len(), "run"))
        } else {
            line.name.clone()
        };
        in_front.extend(pieces(&line.curve).into_iter().map(|mark| Series::new(&name, colour(line), mark)));
    }
    let restarts = chart.lines.iter().flat_map(|line| &line.restarts).enumerate();
    let events = restarts
        .map(|(index, &at)| Rule { at, label: if index == 0 { "restart".into() } else { String::new() } });
    Figure {
        x: Axis::new(&chart.x_label, ""),
        y,
        series: [behind, in_front].concat(),
        rules: Vec::new(),
        events: events.collect(),
        ..Figure::default()
    }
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
    fn both_attempts_of_a_restarted_run_can_be_read() {
        let curve = [(0.0, 1.0), (10.0, 2.0), (20.0, 3.0), (10.0, 7.0), (30.0, 8.0)].into_iter().collect();
        let line = Line { name: "run".into(), runs: vec![0], curve, restarts: vec![10.0], ..Line::default() };
        let figure = curves(&Chart { lines: vec![line], ..Chart::default() }, Axis::default(), &[0]);
        assert_eq!(figure.read(10.0).iter().map(|reading| reading.value).collect::<Vec<_>>(), [2.0, 7.0]);
        assert_eq!(figure.events[0].at, 10.0);
    }
}
