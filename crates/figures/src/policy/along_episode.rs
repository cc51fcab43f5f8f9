//! Values, entropies and mixing weights along an episode.

use episcope_core::episode::Channel;
use episcope_core::examination::StepReport;

use super::{NamedReport, short};
use crate::episode::by_step;
use crate::{Axis, Colour, Figure, Mark, Panel, Series, Symbol};

fn along(label: &str, series: Vec<Series>) -> Figure {
    Figure::new(Axis::counting("step"), Axis::new(label, ""), series)
}

/// The value estimate with the return that followed, the entropy, and any mixing weights.
pub fn courses(subjects: &[NamedReport<StepReport>]) -> Vec<Panel> {
    let (mut values, mut entropies, mut returns) = (Vec::new(), Vec::new(), Vec::<Series>::new());
    for &NamedReport { name, colour, found: StepReport { course, .. } } in subjects {
        let line = |values: &[f64]| {
            (!values.is_empty()).then(|| Series::new(name, colour, Mark::Line(by_step(values))))
        };
        values.extend(line(&course.value));
        entropies.extend(line(&course.entropy));
        // Policies differ in their discounts and tasks.
        if let Some(own) =
            line(&course.followed).filter(|own| returns.iter().all(|other| other.mark != own.mark))
        {
            let (name, colour) = if returns.is_empty() {
                ("return that followed".into(), Colour::Text)
            } else {
                (format!("return, as {name} counts it"), colour)
            };
            returns.push(Series { name, colour, dashed: true, ..own });
        }
    }
    values.extend(returns);
    let plots = [("Value estimate", "value", values), ("Entropy", "nats", entropies)];
    let plots = plots.into_iter().filter(|(.., series)| !series.is_empty());
    let mixed = subjects.iter().flat_map(|subject| weights(subject.name, &subject.found.course.weights));
    plots.map(|(title, label, series)| Panel::new(title, along(label, series))).chain(mixed).collect()
}

/// A panel for each action component, with a line for each sub-task.
pub fn weights(name: &str, channels: &[Channel]) -> Vec<Panel> {
    let components = channels.iter().take_while(|channel| channel.name == channels[0].name);
    let panel = |component: &Channel| {
        let own = channels.iter().filter(|channel| channel.unit == component.unit).enumerate();
        let line = |(index, channel): (usize, &Channel)| Series {
            dashed: index % 2 == 1,
            ..Series::new(&channel.name, Colour::Source(index + 2), Mark::Line(by_step(&channel.values)))
        };
        let mut figure = along("mixing weight", own.map(line).collect());
        figure.y.range = Some((-0.02, 1.02));
        Panel::new(format!("{name} · weights in {}", component.unit), figure)
    };
    components.map(panel).collect()
}

/// Each step's estimate against the discounted return that followed it.
pub fn calibration(subjects: &[NamedReport<StepReport>]) -> Vec<Panel> {
    const MOST_POINTS: usize = 500;
    let panel = |&NamedReport { name, colour, found: StepReport { course, .. } }: &NamedReport<
        StepReport,
    >| {
        let pairs = || course.followed.iter().zip(&course.value).map(|(&followed, &value)| [followed, value]);
        let count = Some(pairs().len()).filter(|count| *count > 0)?;
        let (low, high) = crate::layout::extent(&mut pairs().flatten(), false);
        let equal = Series {
            dashed: true,
            ..Series::new("equal", Colour::Muted, Mark::Path(vec![[low, low], [high, high]]))
        };
        let points = Mark::Points(Symbol::Dot, pairs().step_by(count.div_ceil(MOST_POINTS)).collect());
        let series = vec![equal, Series::new("steps", colour, points)];
        let figure =
            Figure::new(Axis::new("discounted return that followed", ""), Axis::new("estimate", ""), series);
        let excess = pairs().map(|[followed, value]| value - followed).sum::<f64>() / count as f64;
        let side = if excess < 0.0 { "below" } else { "above" };
        Some(Panel::new(name, figure).noted(format!(
            "On average {} {side} the return. {}",
            short(excess.abs()),
            course.caveats
        )))
    };
    subjects.iter().filter_map(panel).collect()
}
