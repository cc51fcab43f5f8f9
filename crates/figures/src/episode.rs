//! Plots along an episode.

use episcope_core::episode::{Channel, Trace};

use crate::{Axis, Colour, Figure, Mark, Rule, Series};

fn by_step(values: &[f64]) -> Vec<[f64; 2]> {
    values.iter().enumerate().map(|(step, &value)| [step as f64, value]).collect()
}

fn along_steps(y: Axis, name: &str, colour: Colour, mark: Mark) -> Figure {
    Figure { x: Axis::counting("step"), y, series: vec![Series::new(name, colour, mark)], rules: Vec::new() }
}

pub fn cumulative_reward(trace: &Trace, colour: Colour) -> Figure {
    along_steps(
        Axis::new("cumulative reward", ""),
        "reward so far",
        colour,
        Mark::Line(by_step(&trace.cumulative_rewards())),
    )
}

pub fn state(channel: &Channel, colour: Colour) -> Figure {
    along_steps(
        Axis::new(&channel.name, &channel.unit),
        &channel.name,
        colour,
        Mark::Line(by_step(&channel.values)),
    )
}

/// A discrete action has `labels`; a continuous one has `bounds`.
pub fn action(channel: &Channel, labels: &[&str], bounds: Option<(f64, f64)>, colour: Colour) -> Figure {
    let names = labels.iter().map(|&label| label.into()).collect();
    let y = Axis {
        names,
        whole: !labels.is_empty(),
        ..Axis::new(&format!("action: {}", channel.name), &channel.unit)
    };
    // The last action holds to the end, where the other plots end too.
    let held: Vec<_> = channel.values.iter().chain(channel.values.last()).copied().collect();
    let rules = bounds
        .iter()
        .flat_map(|&(low, high)| [low, high])
        .map(|y| Rule { y, label: String::new() })
        .collect();
    let mark = if labels.is_empty() { Mark::Steps } else { Mark::Levels };
    Figure { rules, ..along_steps(y, &channel.name, colour, mark(by_step(&held))) }
}
