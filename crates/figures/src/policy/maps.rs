//! A critic over the actions, and values and actions over the states.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use episcope_core::episode::Trace;
use episcope_core::examination::{Map, StateMaps, StepReport, Ticks};
use episcope_core::task;

use super::{Grid, NamedReport};
use crate::heat::{HeatMap, Shading};
use crate::{Axis, Colour, Figure, Glyph, Mark, Panel, Series, Stroke, Symbol};

const STAR: Colour = Colour::Rgb([20, 60, 255]);

const MARKER: Colour = Colour::Rgb([230, 30, 120]);

/// A heat map, or for one component a curve.
fn figure(map: &Map, label: &str, colour: Colour, shading: Option<Shading>, contours: usize) -> Figure {
    let axis = |ticks: &Ticks| Axis::new(&ticks.name, &ticks.unit);
    let ends = |ticks: &Ticks| ticks.values.first().copied().zip(ticks.values.last().copied());
    let Some((x, y)) = ends(&map.x).zip(ends(&map.y)) else {
        let points = map.x.values.iter().zip(&map.values).map(|(&x, &value)| [x, value]).collect();
        let y = Axis { names: map.labels.clone(), ..Axis::new(label, "") };
        return Figure::new(axis(&map.x), y, vec![Series::new(label, colour, Mark::Line(points))]);
    };
    let plain =
        HeatMap::around(x, y, map.x.values.len(), map.values.iter().map(|&value| value as f32).collect());
    let heat = HeatMap { contours, shading: shading.unwrap_or(plain.shading.clone()), ..plain };
    let series = vec![Series::new(label, colour, Mark::Heat(Arc::new(heat)))];
    Figure { aspect: Some(1.0), ..Figure::new(axis(&map.x), axis(&map.y), series) }
}

/// Saved critics and the JSON name the heads of a multi-task critic as its paper does, counting from 1.
fn head_title(name: &str) -> String {
    let number = name.strip_prefix("Composable Task ").and_then(|number| number.parse::<usize>().ok());
    match number.and_then(|number| number.checked_sub(1)) {
        Some(sub_task) => task::label(&sub_task.to_string()),
        None if name == "Compound Task" => task::label(task::MAIN),
        None => name.into(),
    }
}

/// A panel for each head, under the samples of its policy.
pub fn q_maps(subjects: &[NamedReport<StepReport>]) -> Grid {
    let mut panels = Vec::new();
    for &NamedReport { name, colour, found } in subjects {
        for map in &found.q_maps {
            let mut figure = figure(map, "Q", colour, None, 20);
            // For one component, the samples lie on the curve.
            let on_curve = |&[x, _]: &[f64; 2]| {
                let ticks = &map.x.values;
                let left = ticks.partition_point(|tick| *tick <= x).clamp(1, ticks.len() - 1) - 1;
                let share = (x - ticks[left]) / (ticks[left + 1] - ticks[left]);
                [x, map.values[left] + share * (map.values[left + 1] - map.values[left])]
            };
            let samples = match &figure.series[0].mark {
                Mark::Heat(heat) => {
                    // The grid stops a step short of the upper bounds, but samples do not.
                    let widened = |(low, high): (f64, f64), count: usize| {
                        Some((low, high + (high - low) / count as f64))
                    };
                    (figure.x.range, figure.y.range) =
                        (widened(heat.x, heat.columns), widened(heat.y, heat.rows()));
                    Series::new("sampled actions", STAR, Mark::Points(Symbol::Star, map.samples.clone()))
                }
                _ => Series::new(
                    "sampled actions",
                    Colour::Text,
                    Mark::Points(Symbol::Star, map.samples.iter().map(on_curve).collect()),
                ),
            };
            figure.series.push(samples);
            let head = head_title(&map.name);
            let title = if subjects.len() > 1 { format!("{name} · {head}") } else { head };
            panels.push(Panel::new(title, figure));
        }
    }
    (panels, subjects.iter().map(|subject| subject.found.q_maps.len()).fold(2, usize::max).min(4))
}

/// The maps of each policy, under its own episodes and the selected one, whose `step` is marked.
pub fn state_maps(subjects: &[NamedReport<StateMaps>], selected: Option<&Trace>, step: usize) -> Grid {
    let mut panels = Vec::new();
    for &NamedReport { name, colour, found } in subjects {
        let column = |axis: usize| Some(&selected?.states.get(found.components[axis])?.values);
        let path =
            column(0).zip(column(1)).map(|(x, y)| x.iter().zip(y).map(|(&x, &y)| [x, y]).collect::<Vec<_>>());
        for map in &found.maps {
            let classes =
                map.labels.iter().enumerate().map(|(index, label)| (label.clone(), Colour::Source(index)));
            let (title, shading, contours) = match () {
                () if map.name == "value" => ("value".into(), None, 10),
                () if map.labels.is_empty() => (format!("greedy {}", map.name), Some(Shading::Diverging), 0),
                () => ("greedy action".into(), Some(Shading::Classes(classes.collect())), 0),
            };
            let mut figure = figure(map, &map.name, colour, shading, contours);
            if !map.y.values.is_empty() {
                let drawn = |path: &Vec<[f64; 2]>| {
                    Series::new("selected episode", Colour::Text, Mark::Path(wrapped(path, found.wraps)))
                };
                figure.series.extend(found.paths.iter().map(|path| Series {
                    faint: true,
                    name: "own episode".into(),
                    ..drawn(path)
                }));
                if !found.paths.is_empty() {
                    figure =
                        figure.keyed("its first episodes (faint)", Colour::Muted, Glyph::Line(Stroke::Solid));
                }
                figure.series.extend(path.iter().map(drawn));
                let here = path.as_ref().and_then(|path| path.get(step).or(path.last()));
                let marker = |here: &[f64; 2]| {
                    Series::new(
                        "this step",
                        MARKER,
                        Mark::Points(Symbol::Dot, wrapped(&[*here], found.wraps)),
                    )
                };
                figure.series.extend(here.map(marker));
            }
            let note = if found.held.is_empty() {
                String::new()
            } else {
                format!("At {}.", found.held.replace('-', "−"))
            };
            panels.push(Panel::new(format!("{name} · {title}"), figure).noted(note));
        }
    }
    (panels, subjects.iter().map(|subject| subject.found.maps.len()).fold(2, usize::max).min(4))
}

/// Brings angles within ±π, and breaks the path where it goes round.
fn wrapped(path: &[[f64; 2]], wraps: [bool; 2]) -> Vec<[f64; 2]> {
    let turns = |point: &[f64; 2]| {
        [0, 1].map(|axis| if wraps[axis] { ((point[axis] + PI) / TAU).floor() } else { 0.0 })
    };
    let mut points = Vec::new();
    for stretch in path.chunk_by(|a, b| turns(a) == turns(b)) {
        points.extend((!points.is_empty()).then_some([f64::NAN; 2]));
        points.extend(stretch.iter().map(|point| [0, 1].map(|axis| point[axis] - turns(point)[axis] * TAU)));
    }
    points
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_critics_heads_bear_the_names_that_their_tasks_have_everywhere() {
        let heads = ["Compound Task", "Composable Task 1", "Composable Task 2", "qf0"];
        assert_eq!(heads.map(head_title), ["Main task", "Sub-task 0", "Sub-task 1", "qf0"]);
    }
}
