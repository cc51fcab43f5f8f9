//! Findings made small enough for a link. Headlines stay exact; the pictures become coarser.
//!
//! This is a stored format: the postcard of a list of [`Thumbnail`]es, a character to a byte. A link is deflated
//! as a whole, and base64 here would hide the patterns from that.

use episcope_core::setting::{Form, SettingValues};
use episcope_saved::SavedError;
use serde::{Deserialize, Serialize};

use crate::{Line, Measure, Plan, StudySummary, View};

/// Its name among the settings of the views.
pub const NAME: &str = "dynamics-sketch";
/// From 0, the finest, up to this.
pub const COARSEST: u32 = 5;
const GAP: u8 = 127;

#[derive(Serialize, Deserialize)]
struct Thumbnail {
    /// Name, environment, headline and note.
    texts: [String; 4],
    colour: u8,
    columns: u16,
    values: Levels,
    extras: Levels,
    /// For each kind of line, the x and the y of them all, with a gap after each.
    lines: Vec<[Levels; 2]>,
}

/// Numbers as steps from one end of a range to the other.
#[derive(Serialize, Deserialize)]
struct Levels {
    low: f32,
    step: f32,
    levels: Vec<u8>,
}

impl Levels {
    fn of(values: &[f32], steps: u8) -> Self {
        let finite = || values.iter().copied().filter(|value| value.is_finite());
        let low = finite().fold(f32::MAX, f32::min);
        let step = (finite().fold(low, f32::max) - low) / f32::from(steps);
        let level = |value: &f32| if value.is_finite() { ((value - low) / step).round() as u8 } else { GAP };
        Self { low, step, levels: values.iter().map(level).collect() }
    }

    fn values(&self) -> Vec<f32> {
        self.levels
            .iter()
            .map(|&level| if level == GAP { f32::NAN } else { self.low + self.step * f32::from(level) })
            .collect()
    }
}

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

fn lines_of_kind(summary: &StudySummary, kind: usize, coarseness: u32) -> [Levels; 2] {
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
    [0, 1].map(|side| {
        Levels::of(
            &kept.iter().map(|point| point[side] as f32).collect::<Vec<_>>(),
            if coarseness < 3 { 126 } else { 62 },
        )
    })
}

fn thumbnail(summary: &StudySummary, coarseness: u32) -> Thumbnail {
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
    let kinds = summary.lines.iter().map(|line| line.kind + 1).max().unwrap_or(0);
    Thumbnail {
        texts: [
            episcope_saved::scrub(&summary.name),
            plan.env.id.clone(),
            summary.headline.clone(),
            summary.note.clone(),
        ],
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

pub fn encode(summaries: &[StudySummary], coarseness: u32) -> Result<String, SavedError> {
    let thumbnails: Vec<_> =
        summaries.iter().map(|summary| thumbnail(summary, coarseness.min(COARSEST))).collect();
    let bytes = postcard::to_stdvec(&thumbnails).map_err(|error| SavedError::Unwritable("link", error))?;
    Ok(bytes.into_iter().map(char::from).collect())
}

/// `answers` are the settings under which it was made. What does not fit them is left out.
pub fn decode(text: &str, answers: &SettingValues) -> Vec<StudySummary> {
    let bytes: Vec<_> = text.chars().map(|letter| letter as u8).collect();
    let summary = |thumbnail: Thumbnail| {
        let [name, env, headline, note] = thumbnail.texts;
        let plan = Plan::read(episcope_envs::find(&env).ok()?, &mut Form::new(answers), false).ok()?;
        let (columns, values, mut lines) =
            (usize::from(thumbnail.columns), thumbnail.values.values(), Vec::new());
        for (kind, [x, y]) in thumbnail.lines.iter().enumerate() {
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
    postcard::from_bytes::<Vec<Thumbnail>>(&bytes)
        .unwrap_or_default()
        .into_iter()
        .take(64)
        .filter_map(summary)
        .collect()
}

/// The link with the finest thumbnail that keeps it short, or else with the coarsest.
pub fn link(
    summaries: &[StudySummary],
    snapshot: &episcope_saved::Snapshot,
    make: &dyn Fn(episcope_saved::Snapshot) -> Result<String, SavedError>,
) -> Result<String, SavedError> {
    let mut coarseness = 0;
    loop {
        let mut snapshot = snapshot.clone();
        if !summaries.is_empty() {
            snapshot.view.options.retain(|(name, _)| !name.ends_with(NAME));
            snapshot.view.options.push((format!("set:{NAME}"), encode(summaries, coarseness)?));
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
