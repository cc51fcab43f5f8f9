//! A robot's studies in words, as a table and as JSON. Fields may be added, never renamed.

use episcope_core::choice::Choice;
use episcope_core::robot::COMMAND_PARTS;
use episcope_core::text::{brief, counted, fixed};
use serde_json::{Map, Value, json};

use super::panels::{curve, swept};
use super::plan::{Design, Swept};
use super::study::Cell;
use super::{RobotStudy, Shown};

pub(super) fn command_in_words(command: [f64; 3]) -> String {
    let parts = COMMAND_PARTS
        .iter()
        .zip(command)
        .map(|((name, _), value)| format!("{name} {}", brief(value).replace('-', "−")));
    parts.collect::<Vec<_>>().join(", ")
}

pub(super) fn direction_in_words(degrees: f64) -> String {
    match degrees {
        0.0 => "forwards".into(),
        180.0 => "backwards".into(),
        90.0 => "to its left".into(),
        270.0 => "to its right".into(),
        ..180.0 => format!("{}° to the left of forwards", brief(degrees)),
        _ => format!("{}° to the right of forwards", brief(360.0 - degrees)),
    }
}

/// The answer of each study that is finished.
pub fn sentences(shown: &[Shown]) -> Vec<String> {
    let of_one = |own: &Shown| {
        let text = match &own.study.plan.design {
            Design::Tracking { .. } => of_tracking(&own.study),
            Design::Push { degrees, strongest, .. } => of_pushes(&own.study, degrees, *strongest),
            Design::Sweep { .. } => swept(shown)
                .into_iter()
                .map(|swept| of_sweep(&own.study, swept))
                .collect::<Vec<_>>()
                .join(" "),
        };
        format!("{}: {text}", own.name)
    };
    shown.iter().filter(|own| own.study.is_done()).map(of_one).collect()
}

fn of_tracking(study: &RobotStudy) -> String {
    let (mut fallen, mut errors) = (0, Vec::new());
    for (at, cell) in study.cells.iter().enumerate() {
        if let Some(Cell::Played { falls, linear_error, .. }) = *cell {
            fallen += falls as usize;
            errors.extend(
                study.plan.cases(at, 0.0)[0]
                    .command
                    .filter(|_| !linear_error.is_nan())
                    .map(|own| (linear_error, own)),
            );
        }
    }
    let falls = format!(
        "It fell under {} of {}.",
        if fallen == 0 { "none".into() } else { fallen.to_string() },
        counted(study.cells.len(), "command")
    );
    let least = errors.iter().map(|(error, _)| *error).fold(f64::INFINITY, f64::min);
    match errors.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((most, command)) => {
            format!(
                "{falls} Its velocity error runs from {} to {} m/s, and is largest at {}.",
                fixed(least, 2),
                fixed(most, 2),
                command_in_words(command)
            )
        }
        None => falls,
    }
}

fn of_pushes(study: &RobotStudy, degrees: &[f64], strongest: f64) -> String {
    let toppling = |(cell, degrees): (&Option<Cell>, &f64)| match *cell {
        Some(Cell::Pushed { toppled, .. }) if !toppled.is_nan() => Some((toppled, *degrees)),
        _ => None,
    };
    let mut pushes: Vec<_> = study.cells.iter().zip(degrees).filter_map(toppling).collect();
    pushes.sort_by(|a, b| a.0.total_cmp(&b.0));
    let words =
        |(speed, degrees): &(f64, f64)| format!("{} m/s, {}", brief(*speed), direction_in_words(*degrees));
    let (unbeaten, strongest) = (degrees.len() - pushes.len(), brief(strongest));
    match &pushes[..] {
        [] => format!("No push of up to {strongest} m/s toppled it."),
        [(0.0, _), ..] => "It falls without any push.".into(),
        [weakest, .., hardest] if unbeaten == 0 => {
            format!(
                "The smallest push that topples it is {}. In its best direction that takes {}.",
                words(weakest),
                words(hardest)
            )
        }
        [weakest, ..] => {
            format!(
                "The smallest push that topples it is {}. In {} none of up to {strongest} m/s did.",
                words(weakest),
                counted(unbeaten, "direction")
            )
        }
    }
}

fn of_sweep(study: &RobotStudy, swept: Swept) -> String {
    let points: Vec<_> = curve(study, swept, true).into_iter().map(|(_, point)| point).collect();
    let gap = |[value, _]: &&[f64; 2]| (value - swept.nominal()).abs();
    let (name, unit) = (swept.label(), swept.unit());
    match (
        points.iter().filter(|[_, falls]| *falls > 0.0).min_by(|a, b| gap(a).total_cmp(&gap(b))),
        &points[..],
    ) {
        (Some([value, _]), _) if *value == swept.nominal() => {
            format!("{name}: it falls even at the nominal value.")
        }
        (Some([value, _]), _) => format!("{name}: it first falls at {} {unit}.", brief(*value)),
        (None, [[low, _], .., [high, _]]) => {
            format!("{name}: no fall from {} to {} {unit}.", brief(*low), brief(*high))
        }
        (None, _) => format!("{name}: no fall."),
    }
}

/// The names of the columns, and a row for each cell that has been played.
pub fn table(study: &RobotStudy) -> (&'static [&'static str], Vec<Vec<Value>>) {
    let header: &[&str] = match study.plan.design {
        Design::Tracking { .. } => &["vx", "vy", "yaw", "fell", "linear_error", "angular_error"],
        Design::Push { .. } => &["angle", "withstood", "toppled"],
        Design::Sweep { .. } => &["sweep", "value", "episodes", "falls", "linear_error", "angular_error"],
    };
    let row = |(at, cell): (usize, &Option<Cell>)| {
        let numbers = cell.as_ref()?.numbers();
        let rest = numbers.iter().skip(1).take(2).map(|&number| Value::from(number));
        let mut row = match &study.plan.design {
            Design::Tracking { .. } => study.plan.cases(at, 0.0)[0]
                .command?
                .into_iter()
                .map(Value::from)
                .chain([(numbers[0] > 0.0).into()])
                .collect(),
            Design::Push { degrees, .. } => vec![degrees[at].into(), numbers[0].into()],
            Design::Sweep { points, episodes } => {
                vec![
                    points[at].0.name().into(),
                    points[at].1.into(),
                    (*episodes).into(),
                    (numbers[0] as u32).into(),
                ]
            }
        };
        row.extend(rest);
        Some(row)
    };
    (header, study.cells.iter().enumerate().filter_map(row).collect())
}

/// `policy` is its path.
pub fn json(policy: &str, own: &Shown) -> Value {
    let (study, (header, rows)) = (&own.study, table(&own.study));
    let cell = |row: Vec<Value>| header.iter().map(|&name| name.to_owned()).zip(row).collect::<Map<_, _>>();
    json!({
        "policy": policy,
        "env": study.env,
        "view": study.view().name(),
        "seed": study.plan.seed,
        "horizon": study.plan.horizon,
        "command": if let Design::Push { command, .. } = study.plan.design { command.into() } else { Value::Null },
        "text": sentences(std::slice::from_ref(own)).pop(),
        "cells": rows.into_iter().map(cell).collect::<Value>(),
    })
}
