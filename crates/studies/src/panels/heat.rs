//! Maps over two axes: one for each controller, then the difference of the first two.

use std::sync::Arc;

use episcope_core::text::{brief, percent};
use episcope_figures::heat::{HeatMap, Shading};
use episcope_figures::{Colour, Figure, Mark, Panel, Rule, Series, Symbol};

use super::{axis, measure_name, own_starts};
use crate::colour_scale::ColourScale;
use crate::{Measure, StudySummary, View};

/// One dark and one light, so that hue is not needed.
const VERDICT_COLOURS: [Colour; 2] = [Colour::Rgb([0xb8, 0x4a, 0x00]), Colour::Rgb([0xa9, 0xd3, 0xee])];
/// Those that go with the portrait of a plant.
const PLANT_COLOURS: [Colour; 2] = [Colour::Rgb([0xa3, 0x22, 0x2c]), Colour::Rgb([0xa9, 0xdc, 0xb0])];

/// `values` are in the order of the study's cells.
fn figure(
    summary: &StudySummary,
    name: &str,
    values: &[f32],
    shading: Shading,
    range: Option<(f64, f64)>,
) -> Figure {
    let (plan, columns) = (&summary.plan, summary.columns);
    let ([x, y], rows) = ([0, 1].map(|side| &plan.study.spans[side]), values.len() / columns);
    let by_row = (0..rows * columns).map(|index| values[index % columns * rows + index / columns]);
    let values = by_row.map(|value| if value.is_finite() { value } else { f32::NAN }).collect();
    let map = HeatMap { shading, range, ..HeatMap::around(x.range, y.range, columns, values) };
    let mut series = vec![Series::new(name, Colour::Muted, Mark::Heat(Arc::new(map)))];
    if plan.view == View::Sweep {
        let nominal = Mark::Points(Symbol::Star, vec![[plan.nominal(x), plan.nominal(y)]]);
        series.push(Series::new("nominal", Colour::Rgb([0xe0, 0x00, 0x70]), nominal));
    }
    series.extend(own_starts(plan));
    // The star alone is easily lost in a busy map.
    let line = |span| {
        Vec::from_iter(
            (plan.view == View::Sweep).then(|| Rule { at: plan.nominal(span), label: String::new() }),
        )
    };
    Figure { events: line(x), rules: line(y), ..Figure::new(axis(plan, x), axis(plan, y), series) }
}

fn is_verdict(summary: &StudySummary) -> bool {
    summary.plan.view == View::Map && summary.plan.measure == Measure::Convergence
}

pub fn maps(summaries: &[StudySummary]) -> Vec<Panel> {
    let scale = ColourScale::shared(summaries);
    let range = scale.map(|scale| (scale.low, scale.high));
    let own = |summary: &StudySummary| {
        let (plan, name) = (&summary.plan, measure_name(&summary.plan));
        let mut figure = match is_verdict(summary) {
            true => {
                let colours = if plan.has_task_starts() { VERDICT_COLOURS } else { PLANT_COLOURS };
                let classes = plan.verdicts().into_iter().map(String::from).zip(colours).collect();
                figure(summary, "this start", &summary.values, Shading::Classes(classes), None)
            }
            false => figure(
                summary,
                &name,
                &summary.values,
                Shading::Gradient(episcope_figures::picture::ColourMap::Viridis),
                range,
            ),
        };
        let (title, key) = match plan.view {
            View::Sweep => (&name, format!("{} episodes at each point. ", plan.study.job.episodes)),
            _ => (&summary.headline, String::new()),
        };
        if let Some(scale) = scale.filter(|scale| scale.cuts(summary)) {
            figure.caption =
                format!("The darkest colour stands for {} or less.", brief(scale.low).replace('-', "−"));
        } else if plan.measure == Measure::Settling && summary.values.iter().any(|value| value.is_nan()) {
            figure.caption = "Blank: never settles.".into();
        }
        Panel::new(format!("{}: {title}", summary.name), figure).noted(format!("{key}{}", summary.note))
    };
    let mut panels: Vec<_> = summaries.iter().map(own).collect();
    if let [first, second, ..] = summaries
        && first.plan.is_like(&second.plan)
        && first.values.len() == second.values.len()
    {
        panels.push(difference(first, second, scale));
    }
    panels
}

fn difference(first: &StudySummary, second: &StudySummary, scale: Option<ColourScale>) -> Panel {
    let combined = |combine: fn(f32, f32) -> f32| {
        first.values.iter().zip(&second.values).map(|(a, b)| combine(*a, *b)).collect::<Vec<_>>()
    };
    if !is_verdict(first) {
        let title = format!("{} − {}", first.name, second.name);
        let reach =
            scale.filter(|scale| scale.cuts(first) || scale.cuts(second)).map(|scale| scale.high - scale.low);
        let range = reach.map(|reach| (-reach, reach));
        let mut figure = figure(first, "difference", &combined(|a, b| a - b), Shading::Diverging, range);
        figure
            .caption
            .extend(reach.map(|reach| format!("The darkest colours stand for {} or more.", brief(reach))));
        return Panel::new(title, figure);
    }
    let values = combined(|a, b| a + 2.0 * b);
    let only = |summary: &StudySummary| (format!("only {}", summary.name), Colour::Source(summary.colour));
    let classes = vec![
        ("neither".into(), Colour::Rgb([0x2b, 0x2d, 0x33])),
        only(first),
        only(second),
        ("both".into(), Colour::Rgb([0xe4, 0xe6, 0xea])),
    ];
    let share = |class: f32| {
        percent(values.iter().filter(|value| **value == class).count() as f64 / values.len() as f64)
    };
    let note = format!(
        "Of the whole map, only {}: {}. Only {}: {}. Both: {}.",
        first.name,
        share(1.0),
        second.name,
        share(2.0),
        share(3.0)
    );
    Panel::new(
        "Difference",
        figure(first, first.plan.verdicts()[1], &values, Shading::Classes(classes), None),
    )
    .noted(note)
}
