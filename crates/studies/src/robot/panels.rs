//! The figures of a robot's studies, and what a click on them means.

use std::sync::Arc;

use episcope_core::choice::Choice;
use episcope_core::histogram::round_step;
use episcope_core::robot::COMMAND_PARTS;
use episcope_core::text::{brief, counted};
use episcope_figures::heat::HeatMap;
use episcope_figures::{Axis, Colour, Figure, Glyph, Mark, Panel, Pick, Rule, Series, Symbol};

use super::plan::{Design, PUSH_SECONDS, Swept};
use super::report::{command_in_words, direction_in_words};
use super::study::Cell;
use super::{Picked, RobotStudy, Shown};

const ERRORS: [(&str, &str); 2] = [("velocity error", "m/s"), ("yaw rate error", "rad/s")];

/// All of `shown` are of one view, with the same settings.
pub fn panels(shown: &[Shown]) -> Vec<Panel> {
    match shown.first().map(|first| &first.study.plan.design) {
        None => Vec::new(),
        Some(Design::Tracking { .. }) => {
            shown.iter().flat_map(|own| [0, 1].map(|error| map(shown, own, error))).flatten().collect()
        }
        Some(Design::Push { .. }) => vec![polar(shown)],
        Some(Design::Sweep { .. }) => swept(shown)
            .into_iter()
            .flat_map(|own| [true, false].map(|is_falls| curves(shown, own, is_falls)))
            .collect(),
    }
}

fn error(cell: &Option<Cell>, kind: usize) -> f64 {
    if let Some(Cell::Played { linear_error, angular_error, .. }) = cell {
        [*linear_error, *angular_error][kind]
    } else {
        f64::NAN
    }
}

fn map(all: &[Shown], Shown { name, study, .. }: &Shown, kind: usize) -> Option<Panel> {
    let Design::Tracking { parts, values, command } = &study.plan.design else { return None };
    let errors = all.iter().flat_map(|own| &own.study.cells).map(|cell| error(cell, kind));
    let [across, up] = [0, 1].map(|side| (values[side][0], values[side][values[side].len() - 1]));
    let cells = study.cells.iter().map(|cell| error(cell, kind) as f32).collect();
    let heat = HeatMap {
        range: Some((0.0, errors.fold(0.01, f64::max))),
        ..HeatMap::around(across, up, values[0].len(), cells)
    };
    let mut series = vec![Series::new(
        Axis::new(ERRORS[kind].0, ERRORS[kind].1).label,
        Colour::Muted,
        Mark::Heat(Arc::new(heat)),
    )];
    let fell = study
        .cells
        .iter()
        .enumerate()
        .filter(|(_, cell)| matches!(cell, Some(Cell::Played { falls, .. }) if *falls > 0.0));
    let fell: Vec<_> =
        fell.map(|(at, _)| [values[0][at % values[0].len()], values[1][at / values[0].len()]]).collect();
    series.extend(
        (!fell.is_empty()).then(|| Series::new("fell", Colour::Text, Mark::Points(Symbol::Cross, fell))),
    );
    let [x, y] =
        parts.map(|part| Axis::new(&format!("commanded {}", COMMAND_PARTS[part].0), COMMAND_PARTS[part].1));
    let held = 3 - parts[0] - parts[1];
    let caption = format!(
        "One episode in each cell, with {} at {} {}.",
        COMMAND_PARTS[held].0,
        brief(command[held]),
        COMMAND_PARTS[held].1
    );
    let figure = Figure { caption, ..Figure::new(x, y, series) };
    Some(Panel::new(format!("{name}: {}", ERRORS[kind].0), figure).noted(episcope_envs::label(&study.env)))
}

/// Seen from above, with the robot facing up the page.
fn towards(degrees: f64, speed: f64) -> [f64; 2] {
    let (sin, cos) = degrees.to_radians().sin_cos();
    [-speed * sin, speed * cos].map(super::plan::rounded)
}

/// Each cell that has been played, the speed that stands for it, its place, and whether that toppled it.
fn pushes(study: &RobotStudy) -> Vec<(usize, f64, [f64; 2], bool)> {
    let Design::Push { degrees, .. } = &study.plan.design else { return Vec::new() };
    let push = |(at, cell): (usize, &Option<Cell>)| {
        let Some(Cell::Pushed { withstood, toppled }) = *cell else { return None };
        let speed = if toppled.is_nan() { withstood } else { toppled };
        Some((at, speed, towards(degrees[at], speed), !toppled.is_nan()))
    };
    study.cells.iter().enumerate().filter_map(push).collect()
}

fn polar(shown: &[Shown]) -> Panel {
    let farthest =
        shown.iter().flat_map(|own| pushes(&own.study)).map(|(_, speed, ..)| speed).fold(0.5, f64::max);
    let (step, mut series) = (round_step(farthest / 4.0), Vec::new());
    let rings = (farthest / step).ceil();
    let guide =
        |points: Vec<[f64; 2]>| Series { faint: true, ..Series::new("", Colour::Muted, Mark::Path(points)) };
    let ring = |radius: f64| (0..=72).map(|at| towards(5.0 * f64::from(at), radius)).collect();
    series.extend((1..=rings as u32).map(|at| guide(ring(step * f64::from(at)))));
    series.extend((0..8).map(|at| guide(vec![[0.0; 2], towards(45.0 * f64::from(at), rings * step)])));
    let mut has_unbeaten = false;
    for Shown { name, colour, study, .. } in shown {
        let (pushes, colour) = (pushes(study), Colour::Source(*colour));
        let outline = pushes.iter().chain(pushes.first()).map(|(_, _, place, _)| *place).collect();
        series.push(Series::new(name, colour, Mark::Path(outline)));
        for (symbol, wanted) in [(Symbol::Dot, true), (Symbol::Ring, false)] {
            let places: Vec<_> = pushes.iter().filter(|own| own.3 == wanted).map(|own| own.2).collect();
            has_unbeaten |= !wanted && !places.is_empty();
            series.push(Series::new(name, colour, Mark::Points(symbol, places)));
        }
    }
    let reach = 1.05 * rings * step;
    let [x, y] = ["push to its right", "push forwards"]
        .map(|name| Axis { range: Some((-reach, reach)), ..Axis::new(name, "m/s") });
    let caption =
        format!("The smallest push that topples it, seen from above. Rings are {} m/s apart.", brief(step));
    let figure = Figure { aspect: Some(1.0), caption, ..Figure::new(x, y, series) };
    let figure = if has_unbeaten {
        figure.keyed("not toppled by this", Colour::Muted, Glyph::Symbol(Symbol::Ring))
    } else {
        figure
    };
    let walking = |own: &Shown| match &own.study.plan.design {
        Design::Push { command, .. } => format!(
            "{}: {}, at {}. ",
            own.name,
            episcope_envs::label(&own.study.env),
            command_in_words(*command)
        ),
        _ => String::new(),
    };
    let [before, after] = PUSH_SECONDS;
    let note =
        format!("A push adds to its velocity after {before} s, and it must then stay up for {after} s. ");
    Panel::new("", figure).noted(note + &shown.iter().map(walking).collect::<String>())
}

pub(super) fn swept(shown: &[Shown]) -> Vec<Swept> {
    Swept::ALL
        .iter()
        .copied()
        .filter(|&swept| shown.iter().any(|own| !curve(&own.study, swept, true).is_empty()))
        .collect()
}

/// Each cell of a quantity with its point: the share that fell, or the error of the others.
pub(super) fn curve(study: &RobotStudy, swept: Swept, is_falls: bool) -> Vec<(usize, [f64; 2])> {
    let Design::Sweep { points, episodes } = &study.plan.design else { return Vec::new() };
    let height = |cell: &Option<Cell>| match cell {
        Some(Cell::Played { falls, .. }) if is_falls => 100.0 * falls / f64::from(*episodes),
        _ => error(cell, 0),
    };
    let own = points.iter().zip(&study.cells).enumerate().filter(|(_, ((other, _), _))| *other == swept);
    own.map(|(at, ((_, value), cell))| (at, [*value, height(cell)])).collect()
}

fn curves(shown: &[Shown], swept: Swept, is_falls: bool) -> Panel {
    let line = |own: &Shown| {
        let points = curve(&own.study, swept, is_falls).into_iter().map(|(_, point)| point).collect();
        Series::new(&own.name, Colour::Source(own.colour), Mark::Line(points))
    };
    let y = match is_falls {
        true => Axis { range: Some((-3.0, 103.0)), ..Axis::new("episodes with a fall", "%") },
        false => Axis::new(ERRORS[0].0, ERRORS[0].1),
    };
    let episodes = counted(shown[0].study.plan.cases(0, 0.0).len(), "episode");
    let caption = if is_falls {
        format!("{episodes} at each point, with the same seeds.")
    } else {
        "The mean of those without a fall.".into()
    };
    let (x, events) = (
        Axis::new(&swept.label().to_lowercase(), swept.unit()),
        vec![Rule { at: swept.nominal(), label: "nominal".into() }],
    );
    Panel::new("", Figure { events, caption, ..Figure::new(x, y, shown.iter().map(line).collect()) })
}

pub fn picked(shown: &[Shown], panel: usize, Pick { x, y, .. }: Pick) -> Option<Picked> {
    let nearest = |all: Vec<(usize, usize, f64, [f64; 2])>| {
        all.into_iter().min_by(|a, b| a.3[0].total_cmp(&b.3[0]).then(a.3[1].total_cmp(&b.3[1])))
    };
    let each = || shown.iter().map(|own| &own.study).enumerate();
    let (at, cell, speed, _) = match &shown.first()?.study.plan.design {
        Design::Tracking { .. } => {
            let Design::Tracking { values: [across, up], .. } = &shown.get(panel / 2)?.study.plan.design
            else {
                return None;
            };
            let gaps =
                |cell: usize| [(across[cell % across.len()] - x).abs(), (up[cell / across.len()] - y).abs()];
            nearest((0..across.len() * up.len()).map(|cell| (panel / 2, cell, 0.0, gaps(cell))).collect())
        }
        Design::Push { .. } => {
            let own = |(at, study)| {
                pushes(study)
                    .into_iter()
                    .map(move |(cell, speed, [a, b], _)| (at, cell, speed, [(a - x).hypot(b - y), 0.0]))
            };
            nearest(each().flat_map(own).collect())
        }
        Design::Sweep { .. } => {
            let swept = *swept(shown).get(panel / 2)?;
            let own = |(at, study)| {
                curve(study, swept, panel.is_multiple_of(2))
                    .into_iter()
                    .map(move |(cell, [a, b])| (at, cell, 0.0, [(a - x).abs(), (b - y).abs()]))
            };
            nearest(each().flat_map(own).collect())
        }
    }?;
    let Shown { source, study, .. } = &shown[at];
    let worst = if let Some(Cell::Played { worst, .. }) = study.cells[cell] { worst as usize } else { 0 };
    let case = *study.plan.cases(cell, speed).get(worst)?;
    let label = match &study.plan.design {
        Design::Tracking { .. } => command_in_words(case.command?),
        Design::Push { degrees, .. } => {
            format!("pushed {} at {} m/s", direction_in_words(degrees[cell]), brief(speed))
        }
        Design::Sweep { points, .. } => {
            let (swept, value) = points[cell];
            format!("{} {} {}, seed {}", swept.label().to_lowercase(), brief(value), swept.unit(), case.seed)
        }
    };
    Some(Picked { source: *source, case, horizon: study.plan.horizon, label })
}
