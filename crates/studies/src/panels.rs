//! The figures of each view, and what a click on them means.

mod heat;

use episcope_core::choice::Choice;
use episcope_core::study::Span;
use episcope_core::text::brief;
use episcope_figures::{Axis, Colour, Figure, Mark, Panel, Pick, Rule, Series, Symbol};

use crate::{Measure, Plan, StudySummary, View};

/// More would bury the lines.
const MOST_NAMED_STARTS: usize = 1_000;
/// Safe for the colour-blind. A plant's portrait keeps the red and green of its paper.
const LINE_COLOURS: [Colour; 2] = [Colour::Rgb([0xd5, 0x5e, 0x00]), Colour::Rgb([0x1a, 0x85, 0xc7])];

pub fn panels(summaries: &[StudySummary]) -> Vec<Panel> {
    let Some(Plan { view, study, .. }) = summaries.first().map(|summary| &summary.plan) else {
        return Vec::new();
    };
    match view {
        View::Portrait => summaries.iter().map(portrait).collect(),
        View::Comparison => {
            groups(summaries).into_iter().flat_map(|group| comparison(summaries, &group)).collect()
        }
        View::Sweep if study.spans.len() == 1 => {
            groups(summaries).iter().map(|group| curves(summaries, group)).collect()
        }
        _ => heat::maps(summaries),
    }
}

/// The positions of summaries that can share a figure.
fn groups(summaries: &[StudySummary]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (index, summary) in summaries.iter().enumerate() {
        match groups.iter_mut().find(|group| summaries[group[0]].plan.is_like(&summary.plan)) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

fn axis(plan: &Plan, span: &Span) -> Axis {
    let quantity = plan.quantity(span);
    Axis {
        whole: span.varied == episcope_core::study::Varied::Delay,
        ..Axis::new(&quantity.name, quantity.unit)
    }
}

/// The outline of the task's own starts.
fn own_starts(plan: &Plan) -> Option<Series> {
    let [(left, right), (bottom, top)] = plan.own_starts()?;
    let corners = vec![[left, bottom], [right, bottom], [right, top], [left, top], [left, bottom]];
    Some(Series::new("the task's own starts", Colour::Text, Mark::Path(corners)))
}

fn measure_name(plan: &Plan) -> String {
    match (plan.measure, plan.view) {
        (Measure::Convergence, _) => format!("share that {}", plan.verdicts()[1]),
        (Measure::Return, View::Sweep) => "mean return".into(),
        (Measure::Return, _) => "return".into(),
        (Measure::Settling, _) => "settling time (steps)".into(),
    }
}

fn portrait(summary: &StudySummary) -> Panel {
    let (plan, mut series) = (&summary.plan, Vec::new());
    let [bad, good] = if plan.has_task_starts() { LINE_COLOURS } else { [Colour::BAD, Colour::GOOD] };
    let styles = [(bad, Symbol::Cross), (good, Symbol::Dot)];
    for line in &summary.lines {
        let kind = line.kind.min(1);
        series.push(Series {
            dashed: kind == 0,
            ..Series::new("", styles[kind].0, Mark::Path(line.points.clone()))
        });
    }
    let starts = |kind: usize| {
        (0..).zip(&summary.values).filter(move |(_, value)| **value == kind as f32).map(|(cell, _)| cell)
    };
    // Under each start lies another, whose name gives its final distance on hover.
    for (kind, (colour, symbol)) in
        styles.into_iter().enumerate().filter(|_| summary.extras.len() <= MOST_NAMED_STARTS)
    {
        for cell in starts(kind) {
            let Some(distance) = summary.extras.get(cell as usize) else { break };
            let name = format!("{}; final distance {}", plan.verdicts()[kind], brief((*distance).into()));
            series.push(Series {
                faint: true,
                ..Series::new(name, colour, Mark::Points(symbol, vec![plan.study.place(cell)]))
            });
        }
    }
    for (kind, (colour, symbol)) in styles.into_iter().enumerate().rev() {
        let points = starts(kind).map(|cell| plan.study.place(cell)).collect();
        series.push(Series::new(plan.verdicts()[kind], colour, Mark::Points(symbol, points)));
    }
    let [x, y] =
        [0, 1].map(|side| Axis { range: Some(plan.window[side]), ..axis(plan, &plan.study.spans[side]) });
    series.extend(own_starts(plan));
    let caption = match plan.trail {
        _ if summary.lines.is_empty() || !plan.has_task_starts() => "",
        Some(_) => "A line follows each start for its first steps.",
        None => "A line follows each start to the end of its episode.",
    };
    let figure = Figure { caption: caption.into(), ..Figure::new(x, y, series) };
    Panel::new(format!("{}: {}", summary.name, summary.headline), figure).noted(&summary.note)
}

/// Each state component, then each action as commanded and as applied.
pub(crate) fn history_axes(plan: &Plan) -> Vec<Axis> {
    let mut axes: Vec<_> = plan.env.state.iter().map(|state| Axis::new(&state.name, state.unit)).collect();
    for action in &plan.env.actions {
        match &plan.env.action_labels[..] {
            [] => axes.extend(
                ["commanded", "applied"]
                    .map(|stage| Axis::new(&format!("{stage} {}", action.name), action.unit)),
            ),
            labels => axes.push(Axis { names: labels.to_vec(), ..Axis::new(&action.name, "") }),
        }
    }
    axes
}

fn notes(summaries: &[StudySummary], group: &[usize]) -> String {
    group.iter().map(|&index| format!("{}: {}. ", summaries[index].name, summaries[index].note)).collect()
}

fn comparison(summaries: &[StudySummary], group: &[usize]) -> Vec<Panel> {
    let mut panels = Vec::new();
    for (kind, y) in history_axes(&summaries[group[0]].plan).into_iter().enumerate() {
        let mut series = Vec::new();
        for (place, summary) in group.iter().map(|&index| &summaries[index]).enumerate() {
            for line in summary.lines.iter().filter(|line| line.kind == kind) {
                let own = Series::new(
                    &summary.name,
                    Colour::Source(summary.colour),
                    Mark::Line(line.points.clone()),
                );
                series.push(Series { dashed: place % 2 == 1, ..own });
            }
        }
        panels.push(Panel::new("", Figure::new(Axis::counting("step"), y, series)));
    }
    panels.last_mut().into_iter().for_each(|last| last.note = notes(summaries, group));
    panels
}

fn curves(summaries: &[StudySummary], group: &[usize]) -> Panel {
    let (plan, mut series, mut events) = (&summaries[group[0]].plan, Vec::new(), Vec::new());
    let span = &plan.study.spans[0];
    for summary in group.iter().map(|&index| &summaries[index]) {
        let points: Vec<_> =
            span.values().into_iter().zip(&summary.values).map(|(x, y)| [x, f64::from(*y)]).collect();
        let band = points
            .iter()
            .zip(&summary.extras)
            .map(|([x, y], error)| [*x, y - 2.0 * f64::from(*error), y + 2.0 * f64::from(*error)]);
        let (colour, name) =
            (Colour::Source(summary.colour), format!("{}, ± 2 standard errors", summary.name));
        series.push(Series { faint: true, ..Series::new(name, colour, Mark::Band(band.collect())) });
        series.push(Series::new(&summary.name, colour, Mark::Line(points)));
        events.push(Rule { at: summary.plan.nominal(span), label: "nominal".into() });
    }
    events.dedup();
    let figure =
        Figure { events, ..Figure::new(axis(plan, span), Axis::new(&measure_name(plan), ""), series) };
    let band = format!("Errors are over {} episodes, the same at each point. ", plan.study.job.episodes);
    Panel::new("", figure).noted(band + &notes(summaries, group))
}

/// The trial that a click means.
#[derive(Debug, PartialEq)]
pub struct Picked {
    /// A position among the summaries.
    pub summary: usize,
    pub place: [f64; 2],
    /// The cell there; a portrait may have none.
    pub cell: Option<u32>,
    /// Among the episodes of a comparison.
    pub episode: Option<u32>,
}

pub fn picked(summaries: &[StudySummary], panels: &[Panel], panel: usize, pick: Pick) -> Option<Picked> {
    let (plan, figure) = (&summaries.first()?.plan, &panels.get(panel)?.figure);
    let gap = |reading: &episcope_figures::Reading| (reading.value - pick.y).abs();
    let nearest = || {
        figure
            .read(pick.x)
            .into_iter()
            .filter(|reading| !reading.value.is_nan())
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))
    };
    let mut picked = Picked {
        summary: panel.min(summaries.len()) % summaries.len(),
        place: [pick.x, pick.y],
        cell: None,
        episode: None,
    };
    if plan.view == View::Comparison || plan.study.spans.len() == 1 {
        let series = nearest()?.series;
        let name = &figure.series[series].name;
        picked.summary = summaries.iter().position(|summary| summary.name == *name)?;
        let earlier = figure.series[..series].iter().filter(|other| other.name == *name).count();
        picked.episode = (plan.view == View::Comparison).then_some(earlier as u32);
    }
    let study = &summaries[picked.summary].plan.study;
    if plan.view != View::Portrait {
        let cell = study
            .spans
            .iter()
            .zip(picked.place)
            .fold(0, |cell, (span, value)| cell * span.points + span.nearest(value));
        (picked.cell, picked.place) = (Some(cell), study.place(cell * study.job.episodes));
    } else if let Some((series, index)) = pick.point
        && let Mark::Points(_, points) = &figure.series[series].mark
    {
        (picked.cell, picked.place) = (Some(0), points[index]);
    }
    Some(picked)
}

pub fn title(plan: &Plan) -> String {
    match plan.view {
        View::Map => format!("Outcome map: {}", plan.measure.label().to_lowercase()),
        View::Comparison => "Comparison from the same initial states".into(),
        view => view.label().into(),
    }
}
