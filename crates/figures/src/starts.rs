//! An outcome against the start that predicts it.

use episcope_core::findings::StartPlot;

use crate::{Axis, Colour, Figure, Mark, Series, Span};

pub fn outcome_by_start(plot: &StartPlot, colour: Colour) -> Figure {
    let rate = |&(episodes, marked): &(u32, u32)| 100.0 * f64::from(marked) / f64::from(episodes.max(1));
    let bars = Mark::Bars { edges: plot.edges.clone(), heights: plot.counts.iter().map(rate).collect() };
    let span = |&x: &(f64, f64)| Span { x, label: String::new(), colour: Colour::Muted };
    let x = Axis::new(&format!("{} at the start", plot.quantity), &plot.unit);
    let y = Axis { range: Some((0.0, 100.0)), ..Axis::new(&plot.outcome, "%") };
    Figure {
        spans: plot.rule.iter().map(span).collect(),
        caption: "Shaded: the starts that the finding names.".into(),
        ..Figure::new(x, y, vec![Series::new(&plot.outcome, colour, bars)])
    }
}
