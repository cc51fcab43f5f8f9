//! The robustness curve, and a failure beside its twin.

use episcope_core::disturbance::PUSH;
use episcope_core::episode::Channel;
use episcope_core::search::{Estimate, Failure, Search};
use episcope_figures::{Axis, Colour, Figure, Glyph, Mark, Panel, Rule, Series, Symbol};

use super::{Shown, words};

const MOST_DISTURBANCES: usize = 2;
const MOST_STATES: usize = 4;

/// One for each set of searches that differ only in their policies.
pub fn curves(all: &[Shown]) -> Vec<Panel> {
    let title = |search: &Search| {
        let below = search.terms.below.map(|below| format!("return below {below}").replace('-', "−"));
        let parts = [
            episcope_envs::label(&search.env),
            format!("horizon {}", search.terms.horizon),
            below.unwrap_or_default(),
            words::disturbances(search, &search.curve_of),
        ];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ")
    };
    let mut groups: Vec<(String, Vec<&Shown>)> = Vec::new();
    for own in all.iter().filter(|own| own.search.curve.len() > 1) {
        let title = title(&own.search);
        let is_like = |(other, group): &&mut (String, Vec<&Shown>)| {
            *other == title && group[0].search.curve_of == own.search.curve_of
        };
        match groups.iter_mut().find(is_like) {
            Some((_, group)) => group.push(own),
            None => groups.push((title, vec![own])),
        }
    }
    groups.into_iter().map(|(title, group)| Panel::new(title, curve(&group))).collect()
}

fn curve(group: &[&Shown]) -> Figure {
    let (mut series, mut lowest, mut has_bounds) = (Vec::new(), 0.1f64, false);
    for Shown { name, colour, search, .. } in group {
        let colour = Colour::Source(*colour);
        let (found, bounds): (Vec<(f64, Estimate)>, Vec<_>) =
            search.curve.iter().copied().partition(|(_, estimate)| estimate.probability.is_some());
        let points =
            Vec::from_iter(found.iter().map(|(size, own)| [*size, own.probability.unwrap_or(f64::NAN)]));
        let band = found.iter().map(|(size, own)| [*size, own.ci95.0, own.ci95.1]).collect();
        // A bound says nothing if a larger size was found to fail less often.
        let tells =
            |&[size, bound]: &[f64; 2]| points.iter().all(|point| point[0] < size || point[1] > bound);
        let rings = Vec::from_iter(bounds.iter().map(|(size, own)| [*size, own.ci95.1]).filter(tells));
        lowest = points.iter().chain(&rings).fold(lowest, |lowest, point| lowest.min(point[1]));
        has_bounds |= !rings.is_empty();
        let faint =
            |what: &str, mark| Series { faint: true, ..Series::new(format!("{name}, {what}"), colour, mark) };
        series.extend([
            faint("95% interval", Mark::Band(band)),
            Series::new(name, colour, Mark::Line(points.clone())),
            Series::new("", colour, Mark::Points(Symbol::Dot, points)),
            Series::new("", colour, Mark::Points(Symbol::Ring, rings)),
        ]);
    }
    let search = &group[0].search;
    let unit = episcope_envs::find(&search.env)
        .ok()
        .filter(|_| search.curve_of == PUSH)
        .map_or("", |env| env.push_unit());
    let x = Axis::new(&format!("standard deviation of the {}", words::noun(&search.curve_of)), unit);
    let y = Axis { log: true, range: Some((lowest / 10.0, 1.5)), ..Axis::new("probability of failure", "") };
    let figure = Figure::new(x, y, series);
    match has_bounds {
        true => figure.keyed("none found: below about this", Colour::Muted, Glyph::Symbol(Symbol::Ring)),
        false => figure,
    }
}

/// Its strongest disturbances, and the parts of its state that end farthest from its twin's.
pub fn failure_panels(failure: &Failure, colour: usize) -> Vec<Panel> {
    let Some(played) = &failure.played else { return Vec::new() };
    let (colour, steps) = (Colour::Source(colour), failure.steps as usize);
    let points = |channel: &Channel| {
        Vec::from_iter((0..=steps).zip(&channel.values).map(|(step, &value)| [step as f64, value]))
    };
    let panel = |channel: &Channel, series: Vec<Series>| {
        let x = Axis { range: Some((0.0, steps.max(1) as f64)), ..Axis::counting("step") };
        let events = Vec::from_iter(
            failure.saved_until.map(|step| Rule { at: step.into(), label: "last chance".into() }),
        );
        let figure = Figure { events, ..Figure::new(x, Axis::new(&channel.name, &channel.unit), series) };
        Panel::new("", figure)
    };

    let strength = |channel: &Channel| channel.values.iter().map(|value| value * value).sum::<f64>();
    let disturbances =
        largest(&played.trace.disturbances, MOST_DISTURBANCES, &|_, channel| strength(channel));
    let disturbances = disturbances.into_iter().map(|(_, channel)| {
        let mut held = points(channel);
        held.extend(held.last().map(|&[step, value]| [step + 1.0, value]));
        panel(channel, vec![Series::new(&channel.name, Colour::BAD, Mark::Steps(held))])
    });
    let twin = |index: usize| played.twin.states.get(index).map(points).unwrap_or_default();
    let departure = |index: usize, channel: &Channel| {
        let (usual, last) = (twin(index), channel.values.last().copied().unwrap_or(0.0));
        let reach = usual.iter().fold(1e-3, |most: f64, point| most.max(point[1].abs()));
        (last - usual.last().map_or(0.0, |point| point[1])).abs() / reach
    };
    let states =
        largest(&played.trace.states, MOST_STATES, &departure).into_iter().map(|(index, channel)| {
            let twin =
                Series { dashed: true, ..Series::new("undisturbed", Colour::Text, Mark::Line(twin(index))) };
            panel(channel, vec![Series::new("failure", colour, Mark::Line(points(channel))), twin])
        });
    disturbances.chain(states).collect()
}

/// In their own order, with their places.
fn largest<'a>(
    channels: &'a [Channel],
    most: usize,
    size: &dyn Fn(usize, &Channel) -> f64,
) -> Vec<(usize, &'a Channel)> {
    let sizes = Vec::from_iter(channels.iter().enumerate().map(|(index, channel)| size(index, channel)));
    let rank =
        |own: usize| (0..sizes.len()).filter(|&other| (sizes[other], own) > (sizes[own], other)).count();
    channels.iter().enumerate().filter(|(index, _)| rank(*index) < most).take(most).collect()
}
