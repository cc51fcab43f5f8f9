//! What policies would do: at one observation, and along an episode.

mod along_episode;
mod maps;

use episcope_core::examination::{Choices, Component, Region, StepReport};
use episcope_core::text::{counted, decimals_for, fixed, percent};

pub use self::along_episode::{calibration, courses, weights};
pub use self::maps::{q_maps, state_maps};
use crate::episode::BOUNDS;
use crate::picture::Picture;
use crate::{Axis, Colour, Figure, Mark, Panel, Rule, Series, Span};

const MOST_COLUMNS: usize = 4;

/// A policy, and what was found of it.
pub struct NamedReport<'a, T> {
    pub name: &'a str,
    pub colour: Colour,
    pub found: &'a T,
}

/// Panels, and how many make a row.
pub type Grid = (Vec<Panel>, usize);

fn short(value: f64) -> String {
    fixed(value, decimals_for(value, 3).min(5)).replace('-', "−")
}

/// A row for each policy: the picture that it saw, if `picture` gives one, and its action's distribution.
/// `limit` fixes the range of the histograms at ± that.
pub fn actions(
    subjects: &[NamedReport<StepReport>],
    picture: &dyn Fn(&StepReport) -> Option<Picture>,
    limit: Option<f64>,
) -> Grid {
    let width = |subject: &NamedReport<StepReport>| {
        subject.found.components.len().max(subject.found.choice_groups.len()).max(1)
    };
    let columns = subjects.iter().map(width).max().unwrap_or(1).min(MOST_COLUMNS);
    let is_shared = subjects.iter().all(|subject| subject.found.frame == subjects[0].found.frame);
    let (mut panels, mut has_pictures) = (Vec::new(), false);
    for (row, subject) in subjects.iter().enumerate() {
        let NamedReport { name, colour, found } = *subject;
        if let Some(picture) = (row == 0 || !is_shared).then(|| picture(found)).flatten() {
            let (who, rows) =
                if is_shared && subjects.len() > 1 { ("the policies", subjects.len()) } else { (name, 1) };
            panels.push(Panel {
                span: (1, rows),
                ..Panel::new(format!("What {who} saw"), Figure::of_picture(picture))
            });
            has_pictures = true;
        }
        panels.extend(found.choices.iter().map(|choices| bars(name, colour, choices)));
        for (index, choices) in found.choice_groups.iter().enumerate() {
            panels.push(bars(&format!("{name}: action[{index}]"), colour, choices));
        }
        for (index, component) in found.components.iter().enumerate() {
            let alike = subjects.iter().filter_map(|other| other.found.components.get(index));
            let range = limit.map_or_else(
                || common_range(alike.filter(|other| other.name == component.name)),
                |limit| (-limit, limit),
            );
            let mut panel = histogram(name, colour, component, range);
            // One legend serves a column.
            let is_named_above = subjects[..row].iter().any(|above| {
                above.found.components.get(index).is_some_and(|above| above.name == component.name)
            });
            if is_named_above && columns > 1 {
                panel.figure.series.iter_mut().for_each(|series| series.name.clear());
                panel.figure.keys.clear();
            }
            panels.push(panel);
        }
        panels
            .last_mut()
            .into_iter()
            .for_each(|last| last.span.0 += (columns - width(subject) % columns) % columns);
    }
    let is_list = columns == 1 && !has_pictures;
    (panels, if is_list { 2 } else { columns + usize::from(has_pictures) })
}

/// Holds the bounds and every sample.
fn common_range<'a>(components: impl Iterator<Item = &'a Component>) -> (f64, f64) {
    let ends = |own: &Component| {
        [own.bounds.0, own.bounds.1, own.first_edge, own.first_edge + own.counts.len() as f64 * own.bin_width]
    };
    let (low, high) =
        crate::layout::extent(&mut components.flat_map(ends).filter(|end| end.abs() < 1e30), false);
    (low - 0.03 * (high - low), high + 0.03 * (high - low))
}

fn histogram(name: &str, colour: Colour, component: &Component, range: (f64, f64)) -> Panel {
    let Component { bounds, family, parameters, first_edge, bin_width, counts, outside, .. } = component;
    let edges: Vec<_> = (0..=counts.len()).map(|index| first_edge + index as f64 * bin_width).collect();
    let heights: Vec<f64> = counts.iter().map(|&count| count.into()).collect();
    let (total, tallest) = (heights.iter().sum::<f64>(), heights.iter().copied().fold(1.0, f64::max));
    let is_cut = |(pair, _): &(&[f64], &f64)| pair[1] <= range.0 || pair[0] >= range.1;
    let cut: f64 = edges.windows(2).zip(&heights).filter(is_cut).map(|(_, height)| height).sum();
    let expected: Vec<_> =
        component.density.iter().map(|&[x, density]| [x, density * total * bin_width]).collect();

    let mut x = Axis { range: Some(range), ..Axis::new(&component.name, &component.unit) };
    x.label += &format!(" · {} outside the bounds", percent(*outside));
    let y = Axis { range: Some((0.0, tallest * 1.25)), ..Axis::counting("samples") };
    let mut series = vec![Series::new(
        if component.regions.is_empty() { "samples" } else { "" },
        colour,
        Mark::Bars { edges, heights },
    )];
    series.extend(
        (!expected.is_empty()).then(|| Series::new("exact density", Colour::Text, Mark::Line(expected))),
    );
    let key = |region: &Region| Series::new(&region.name, Colour::Rgb(region.colour), Mark::Line(Vec::new()));
    series.splice(..0, component.regions.iter().map(key));
    let has_room = |region: &Region| region.range.1 - region.range.0 > 0.3 * (range.1 - range.0);
    let span = |region: &Region| Span {
        x: region.range,
        label: if has_room(region) { region.name.clone() } else { String::new() },
        colour: Colour::Rgb(region.colour),
    };
    let figure = Figure {
        events: [bounds.0, bounds.1].map(|at| Rule { at, label: String::new() }).into(),
        spans: component.regions.iter().map(span).collect(),
        ..Figure::new(x, y, series)
    };
    let letters = if family == "Beta" { ["α", "β"] } else { ["μ", "σ"] };
    let mut note = match parameters[..] {
        [first, second] => format!("{} {}, {} {} · ", letters[0], short(first), letters[1], short(second)),
        _ => String::new(),
    };
    note += &format!("greedy action {}", short(component.greedy));
    note.extend((cut > 0.0).then(|| format!(" · {} beyond the axis", counted(cut as usize, "sample"))));
    Panel::new(format!("{name} · {family}"), figure.with_rules_named(BOUNDS)).noted(note)
}

fn bars(name: &str, colour: Colour, choices: &Choices) -> Panel {
    let (label, heights) = match choices.q_values.is_empty() {
        true => ("probability", &choices.probabilities),
        false => ("Q-value", &choices.q_values),
    };
    // Every other bar is the gap between two actions.
    let edges = (0..heights.len()).flat_map(|index| [index as f64 - 0.35, index as f64 + 0.35]).collect();
    let spaced = heights.iter().flat_map(|&height| [height, 0.0]).take(2 * heights.len() - 1).collect();
    let x = Axis {
        names: choices.labels.clone(),
        range: Some((-0.5, heights.len() as f64 - 0.5)),
        ..Axis::counting("action")
    };
    let y = Axis { range: choices.q_values.is_empty().then_some((0.0, 1.0)), ..Axis::new(label, "") };
    let figure = Figure::new(x, y, vec![Series::new(label, colour, Mark::Bars { edges, heights: spaced })]);
    let entry = |(index, (label, &height)): (usize, (&String, &f64))| {
        format!("{label} {}{}", short(height), if index == choices.greedy { " (greedy)" } else { "" })
    };
    let entries: Vec<_> = choices.labels.iter().zip(heights).enumerate().map(entry).collect();
    Panel::new(name, figure).noted(entries.join(" · "))
}

#[cfg(test)]
mod tests {
    use episcope_core::rollout::{Frame, FrameSize};

    use super::*;
    use crate::picture::{ColourMap, Planes};

    #[test]
    fn a_shared_frame_stands_beside_both_rows_and_no_sample_vanishes() {
        let size = FrameSize { width: 1, height: 1, channels: 1, planes: 1 };
        let finding = |first_edge: f64| {
            let component = Component {
                bounds: (-1.0, 1.0),
                first_edge,
                bin_width: 0.5,
                counts: vec![3, 4],
                ..Component::default()
            };
            let frame = Some(Frame { size, pixels: vec![7], range: (0.0, 255.0) });
            StepReport { frame, components: vec![component; 2], ..StepReport::default() }
        };
        let findings = [finding(0.0), finding(2.5)];
        let subjects =
            findings.each_ref().map(|found| NamedReport { name: "p", colour: Colour::Muted, found });
        let picture =
            |found: &StepReport| Some(Picture::of(found.frame.as_ref()?, Planes::Last, ColourMap::Grey));
        let (panels, columns) = actions(&subjects, &picture, None);
        assert_eq!((panels.len(), columns, panels[0].span), (5, 3, (1, 2)));
        assert!(
            panels[1..].iter().all(|panel| panel
                .figure
                .x
                .range
                .is_some_and(|(low, high)| low < -1.0 && high > 3.5))
        );
        let (panels, columns) = actions(&subjects, &|_| None, Some(3.0));
        assert_eq!((panels.len(), columns), (4, 2));
        assert!(panels[3].note.ends_with("4 samples beyond the axis"));
    }
}
