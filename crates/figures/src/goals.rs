//! How a run's episodes approached their goals, and where those lay.

use episcope_core::episode::EpisodeTable;
use episcope_core::goal::Approach;
use episcope_core::measure::Metric;
use episcope_core::text::{counted, grouped};

use crate::{Axis, Colour, Figure, Mark, Panel, Pick, Series, Symbol};

/// More curves would hide each other.
const MOST_CURVES: usize = 100;
const VERDICTS: [(Option<bool>, &str, Colour, Symbol); 3] = [
    (Some(true), "reached", Colour::GOOD, Symbol::Dot),
    (None, "no verdict", Colour::Muted, Symbol::Ring),
    (Some(false), "missed", Colour::BAD, Symbol::Cross),
];

/// The first panel has the distances; the others have a point for each episode.
pub struct GoalPlots<'a> {
    table: &'a EpisodeTable,
    unit: &'static str,
}

fn curve(approach: &Approach) -> impl Iterator<Item = [f64; 2]> {
    (0..)
        .zip(&approach.distances)
        .map(|(index, &distance)| [f64::from(index) * f64::from(approach.stride()), distance.into()])
}

fn distance_at(approach: &Approach, step: f64) -> Option<f64> {
    approach
        .distances
        .get((step.max(0.0) / f64::from(approach.stride())).round() as usize)
        .map(|&distance| distance.into())
}

impl<'a> GoalPlots<'a> {
    pub fn of(table: &'a EpisodeTable) -> Option<Self> {
        let unit = if table.measure(Metric::LeastMetres).is_some() { "m" } else { "" };
        table.approaches.first().map(|_| Self { table, unit })
    }

    fn rows(&self, verdict: Option<bool>) -> impl Iterator<Item = usize> {
        let successes = self.table.measure(Metric::Success).unwrap_or_default();
        let verdict_of =
            |row: usize| successes.get(row).filter(|value| !value.is_nan()).map(|&value| value > 0.0);
        (0..self.table.approaches.len()).filter(move |&row| verdict_of(row) == verdict)
    }

    fn among(&self, shown: usize) -> String {
        match shown < self.table.len() {
            true => {
                format!("The first {} of {}", grouped(shown as u64), counted(self.table.len(), "episode"))
            }
            false => counted(shown, "episode"),
        }
    }

    pub fn panels(&self, colour: Colour) -> Vec<Panel> {
        let approaches = &self.table.approaches;
        let goal = |axis: usize| {
            move |row: usize| approaches[row].goal.get(axis).map_or(f64::NAN, |&value| value.into())
        };
        let axis = |name: &str| Axis::new(&format!("goal {name}"), self.unit);
        let last = self
            .table
            .measure(Metric::FinalMetres)
            .or(self.table.measure(Metric::FinalDistance))
            .unwrap_or_default();
        let final_distance = |row: usize| last.get(row).copied().unwrap_or(f64::NAN);
        let varies = |axis: usize| {
            approaches.iter().any(|approach| approach.goal.get(axis) != approaches[0].goal.get(axis))
        };
        let ending = Axis::new("final distance", self.unit);

        let mut panels = vec![self.distances(colour)];
        match (varies(0), varies(1), varies(2)) {
            (false, false, false) => panels.push(self.points(
                "Final distance",
                (Axis::counting("episode"), &|row| row as f64),
                (ending, &final_distance),
            )),
            (true, false, false) => {
                panels.push(self.points("Goals", (axis("x"), &goal(0)), (ending, &final_distance)))
            }
            (.., has_height) => {
                panels.push(self.points(
                    if has_height { "Goals, from above" } else { "Goals" },
                    (axis("x"), &goal(0)),
                    (axis("y"), &goal(1)),
                ));
                panels.extend(has_height.then(|| {
                    self.points("Goals, from the side", (axis("x"), &goal(0)), (axis("z"), &goal(2)))
                }));
            }
        }
        panels
    }

    fn distances(&self, colour: Colour) -> Panel {
        let (approaches, mut series) = (&self.table.approaches, Vec::new());
        for (verdict, name, colour, _) in VERDICTS {
            let dashed = verdict == Some(false);
            let lines = self
                .rows(verdict)
                .take_while(|&row| row < MOST_CURVES)
                .map(|row| Mark::Line(curve(&approaches[row]).collect()));
            let count = series.len();
            series.extend(lines.map(|mark| Series {
                faint: true,
                dashed,
                ..Series::new(name, colour, mark)
            }));
            // The faint lines have no place in the legend themselves.
            series.extend(
                (series.len() > count)
                    .then(|| Series { dashed, ..Series::new(name, colour, Mark::Line(Vec::new())) }),
            );
        }
        let longest = approaches
            .iter()
            .max_by_key(|approach| approach.distances.len() as u64 * u64::from(approach.stride()));
        let mean = |[step, _]: [f64; 2]| {
            let running: Vec<f64> =
                approaches.iter().filter_map(|approach| distance_at(approach, step)).collect();
            [step, episcope_core::statistics::mean(&running)]
        };
        series.push(Series::new(
            "mean",
            colour,
            Mark::Line(longest.into_iter().flat_map(curve).map(mean).collect()),
        ));
        let figure =
            Figure::new(Axis::counting("step"), Axis::new("distance to the goal", self.unit), series);
        let note = format!(
            "{}, and the mean of {} while they last.",
            self.among(approaches.len().min(MOST_CURVES)),
            grouped(approaches.len() as u64)
        );
        Panel::new("Distance over time", figure).noted(note)
    }

    fn points(
        &self,
        title: &str,
        (x, x_of): (Axis, &dyn Fn(usize) -> f64),
        (y, y_of): (Axis, &dyn Fn(usize) -> f64),
    ) -> Panel {
        let series = self.groups().map(|((_, name, colour, symbol), rows)| {
            Series::new(
                name,
                colour,
                Mark::Points(symbol, rows.into_iter().map(|row| [x_of(row), y_of(row)]).collect()),
            )
        });
        let counts: Vec<_> = self
            .groups()
            .map(|((_, name, ..), rows)| format!("{} {name}", grouped(rows.len() as u64)))
            .collect();
        let note =
            format!("{}, at the last step: {}.", self.among(self.table.approaches.len()), counts.join(", "));
        Panel::new(title, Figure::new(x, y, series.collect())).noted(note)
    }

    fn groups(&self) -> impl Iterator<Item = ((Option<bool>, &'static str, Colour, Symbol), Vec<usize>)> {
        VERDICTS
            .into_iter()
            .map(|verdict| (verdict, self.rows(verdict.0).collect::<Vec<_>>()))
            .filter(|(_, rows)| !rows.is_empty())
    }

    /// The episode that a click on a panel means, and the step if it names one.
    pub fn episode(&self, panel: usize, Pick { x, y, point }: Pick) -> Option<(u32, Option<usize>)> {
        if panel > 0 {
            let (series, index) = point?;
            return Some((*self.groups().nth(series)?.1.get(index)? as u32, None));
        }
        let curves = (0..).zip(&self.table.approaches).take(MOST_CURVES);
        let gaps = curves.filter_map(|(row, approach)| Some((row, (distance_at(approach, x)? - y).abs())));
        gaps.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(row, _)| (row, Some(x.round() as usize)))
    }
}
