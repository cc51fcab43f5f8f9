//! Findings made small enough for a link. Headlines stay exact; the pictures become coarser.

use episcope_core::setting::{Form, SettingValues};
use episcope_core::text::brief;
use episcope_saved::SavedError;
use episcope_saved::thumbnail::{self as stored, Levels, Thumbnail};

use crate::colour_scale::ColourScale;
use crate::plan::LINES;
use crate::{AREA, Line, Measure, PREFIX, Plan, StudySummary, View};

/// Its name among the settings of the views.
pub const NAME: &str = "dynamics-sketch";
/// From 0, the finest, up to this.
pub const COARSEST: u32 = 5;

/// Douglas and Peucker's method: adds the points between the ends that lie too far from their chord.
fn simplify(points: &[[f64; 2]], size: [f64; 2], slack: f64, kept: &mut Vec<[f64; 2]>) {
    let mut stretches = vec![(0, points.len() - 1)];
    kept.push(points[0]);
    while let Some((first, last)) = stretches.pop() {
        let from_first =
            |index: usize| [0, 1].map(|side| (points[index][side] - points[first][side]) / size[side]);
        let [dx, dy] = from_first(last);
        let (mut farthest, mut most) = (first, slack * slack);
        for index in first + 1..last {
            let [x, y] = from_first(index);
            let along = ((x * dx + y * dy) / (dx * dx + dy * dy + 1e-300)).clamp(0.0, 1.0);
            let square = (x - along * dx).powi(2) + (y - along * dy).powi(2);
            if square > most {
                (farthest, most) = (index, square);
            }
        }
        if farthest == first {
            kept.push(points[last])
        } else {
            stretches.extend([(farthest, last), (first, farthest)])
        }
    }
}

fn lines_of_kind(summary: &StudySummary, kind: usize, coarseness: u32) -> (Levels, Levels) {
    let own = || summary.lines.iter().filter(move |line| line.kind == kind);
    let is_portrait = summary.plan.view == View::Portrait;
    let window = [0, 1].map(|side| {
        let all = || {
            own()
                .flat_map(|line| &line.points)
                .map(move |point| point[side])
                .filter(|value| value.abs() < 1e30)
        };
        if is_portrait {
            summary.plan.window[side]
        } else {
            (all().fold(f64::MAX, f64::min), all().fold(f64::MIN, f64::max))
        }
    });
    let size = window.map(|(low, high)| high - low + 1e-300);
    let is_near = |point: &[f64; 2]| {
        (0..2).all(|side| (point[side] - (window[side].0 + window[side].1) / 2.0).abs() <= 0.56 * size[side])
    };
    // A portrait keeps its lines longest, and a comparison its shapes.
    let (most_lines, most_stretches, slack) = match (is_portrait, coarseness) {
        (_, 0) => (400, 100, 0.003),
        (true, level) => {
            (if level < COARSEST { 50 } else { 12 }, 1, 0.006 * f64::from(level + level / 4 * 2))
        }
        (false, level) => (20 / level as usize, 1, 0.015 * f64::from(level)),
    };
    let mut kept = Vec::new();
    for line in own().step_by(own().count().div_ceil(most_lines).max(1)) {
        let stretches = line.points.split(|point| !is_near(point)).filter(|stretch| stretch.len() > 1);
        for stretch in stretches.take(most_stretches) {
            simplify(stretch, size, slack, &mut kept);
            kept.push([f64::NAN; 2]);
        }
    }
    [0, 1]
        .map(|side| {
            Levels::of(
                &kept.iter().map(|point| point[side] as f32).collect::<Vec<_>>(),
                if coarseness < 3 { 126 } else { 62 },
            )
        })
        .into()
}

fn thumbnail(summary: &StudySummary, scale: Option<ColourScale>, coarseness: u32) -> Thumbnail {
    let (plan, mut columns, mut values) = (&summary.plan, summary.columns, summary.values.clone());
    let is_verdict = plan.measure == Measure::Convergence && plan.view != View::Sweep;
    let is_heat = plan.view != View::Portrait && plan.study.spans.len() == 2;
    if is_heat {
        let most = [256, 128, 96, 64, 48, 32][coarseness as usize] / if is_verdict { 1 } else { 3 };
        let rows = values.len() / columns;
        let (across, up) = (columns.min(most), rows.min(most));
        let source = |index: usize, fewer: usize, all: usize| {
            (index * (all - 1) + (fewer - 1) / 2) / (fewer - 1).max(1)
        };
        values = (0..across * up)
            .map(|cell| values[source(cell / up, across, columns) * rows + source(cell % up, up, rows)])
            .collect();
        columns = across;
    }
    // A diverging controller would leave one level for all that can be told apart.
    let (floor, mut note) =
        (scale.filter(|scale| is_heat && scale.cuts(summary)).map(|scale| scale.low), summary.note.clone());
    if let Some(floor) = floor {
        values.iter_mut().for_each(|value| *value = value.clamp(floor as f32, f32::INFINITY));
        note += &format!(" · the link holds any return below {0} as {0}", brief(floor));
    }
    let kinds = summary.lines.iter().map(|line| line.kind + 1).max().unwrap_or(0);
    Thumbnail {
        name: episcope_saved::scrub(&summary.name),
        env: plan.env.id.clone(),
        headline: summary.headline.clone(),
        note,
        colour: summary.colour as u8,
        columns: columns as u16,
        values: Levels::of(
            &values,
            if is_verdict {
                1
            } else if is_heat {
                126 >> coarseness.min(2)
            } else {
                126
            },
        ),
        extras: Levels::of(if plan.view == View::Sweep { &summary.extras } else { &[] }, 126),
        lines: (0..kinds).map(|kind| lines_of_kind(summary, kind, coarseness)).collect(),
    }
}

pub fn encode(summaries: &[StudySummary], coarseness: u32) -> String {
    let scale = ColourScale::shared(summaries);
    let thumbnails: Vec<_> =
        summaries.iter().map(|summary| thumbnail(summary, scale, coarseness.min(COARSEST))).collect();
    stored::encode(&thumbnails)
}

/// `answers` are the settings under which it was made. What does not fit them is left out.
pub fn decode(text: &str, answers: &SettingValues) -> Vec<StudySummary> {
    // A link that does not state these is from before there was a choice.
    let answers = &answers.or(&SettingValues::default().with(AREA, "all").with(LINES, "whole"));
    let summary = |thumbnail: Thumbnail| {
        let Thumbnail { name, env, headline, note, .. } = thumbnail;
        let plan = Plan::read(episcope_envs::find(&env).ok()?, &mut Form::new(answers), false).ok()?;
        let (columns, values, mut lines) =
            (usize::from(thumbnail.columns), thumbnail.values.values(), Vec::new());
        for (kind, (x, y)) in thumbnail.lines.iter().enumerate() {
            let points: Vec<_> =
                x.values().into_iter().zip(y.values()).map(|(x, y)| [x, y].map(f64::from)).collect();
            let stretches = points.split(|point| point[0].is_nan()).filter(|stretch| !stretch.is_empty());
            lines.extend(stretches.map(|stretch| Line { kind, points: stretch.into() }));
        }
        let fits = (1..=values.len()).contains(&columns) && values.len() <= plan.study.trials() as usize;
        let (colour, note, extras) =
            (thumbnail.colour.into(), note + " · drawn coarsely, to fit a link", thumbnail.extras.values());
        fits.then_some(StudySummary { name, colour, plan, headline, note, columns, values, extras, lines })
    };
    stored::decode(text).into_iter().take(64).filter_map(summary).collect()
}

/// The link with the finest thumbnail that keeps it short, or else with the coarsest.
pub fn link(
    summaries: &[StudySummary],
    snapshot: &episcope_saved::Snapshot,
    make: &dyn Fn(episcope_saved::Snapshot) -> Result<String, SavedError>,
) -> Result<String, SavedError> {
    let has_area = summaries.iter().any(|own| own.plan.view == View::Map && own.plan.has_task_starts());
    let has_lines = summaries.iter().any(|own| own.plan.trail.is_some());
    let mut coarseness = 0;
    loop {
        let mut snapshot = snapshot.clone();
        if !summaries.is_empty() {
            snapshot.view.options.retain(|(name, _)| !name.ends_with(NAME));
            snapshot.view.options.push((format!("set:{NAME}"), encode(summaries, coarseness)));
            for (name, usual, is_used) in [(AREA, "near", has_area), (LINES, "short", has_lines)] {
                let name = format!("set:{PREFIX}{name}");
                if is_used && snapshot.view.options.iter().all(|(other, _)| *other != name) {
                    snapshot.view.options.push((name, usual.into()));
                }
            }
        }
        let link = make(snapshot)?;
        if link.len() <= episcope_saved::link::SHORT_CHARACTERS
            || coarseness == COARSEST
            || summaries.is_empty()
        {
            return Ok(link);
        }
        coarseness += 1;
    }
}
