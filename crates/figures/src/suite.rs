//! A suite's statistics as figures and tables.

use std::sync::Arc;

use episcope_core::suite::{Aggregate, Analysis, Cell, Estimate, Spread};
use episcope_core::text::{decimals_for, fixed};

use crate::table::{self, Table};
use crate::{Axis, Colour, Figure, Mark, Panel, Rule, Series, Symbol};

episcope_core::choice! {
    /// What a cell of the matrix shows.
    Figures {
        MeanOverRuns = "mean", "Mean ± std over runs";
        QuartilesOverRuns = "quartiles", "Quartiles over runs";
        MeanOverEpisodes = "episode-mean", "Mean ± std over episodes";
        QuartilesOverEpisodes = "episode-quartiles", "Quartiles over episodes";
    }
}

impl Figures {
    pub fn are_over_runs(self) -> bool {
        matches!(self, Self::MeanOverRuns | Self::QuartilesOverRuns)
    }

    fn write(self, spread: Option<Spread>) -> String {
        let Some(Spread { n, mean, std, quartiles }) = spread else { return "–".into() };
        let number = |value: f64| fixed(value, decimals_for(mean.abs().max(1.0), 3));
        match self {
            _ if n == 1 => number(mean),
            Self::MeanOverRuns | Self::MeanOverEpisodes => format!("{} ± {}", number(mean), number(std)),
            _ => quartiles.map(number).join(" / "),
        }
    }

    pub fn returns(self, cell: &Cell) -> String {
        self.write(if self.are_over_runs() { Some(cell.return_over_runs) } else { cell.return_over_episodes })
    }

    /// Over episodes, a rate has Wilson's interval.
    pub fn rate(self, cell: &Cell) -> String {
        match cell.rate_over_episodes.filter(|_| !self.are_over_runs()) {
            Some(rate) => format!("{:.2} ({:.2}, {:.2})", rate.rate, rate.ci95.0, rate.ci95.1),
            None => self.write(cell.rate_over_runs.filter(|_| self.are_over_runs())),
        }
    }
}

/// For a paper: a row for each environment and measure, and a column for each method.
pub fn matrix(
    analysis: &Analysis,
    figures: Figures,
    label: fn(&str) -> String,
    rate_name: fn(&str) -> &'static str,
) -> Table {
    let header = ["Environment", "Measure"]
        .into_iter()
        .map(Into::into)
        .chain(analysis.methods.iter().cloned())
        .collect();
    let mut rows = Vec::new();
    for task in &analysis.tasks {
        let cells: Vec<_> = analysis.methods.iter().map(|method| analysis.cell(method, task)).collect();
        let has_rates = cells.iter().flatten().any(|cell| !cell.rates.is_empty());
        for is_rate in [true, false].into_iter().skip(usize::from(!has_rates)) {
            let text = |cell: &Option<&Cell>| {
                cell.map_or(
                    "–".into(),
                    |cell| if is_rate { figures.rate(cell) } else { figures.returns(cell) },
                )
            };
            let names = [label(task), if is_rate { rate_name(task) } else { "return" }.into()];
            rows.push(names.into_iter().chain(cells.iter().map(text)).map(table::Cell::Text).collect());
        }
    }
    Table { header, rows }
}

/// Rows from the top down.
fn intervals(rows: Vec<(String, Colour, Estimate)>, x: Axis) -> Figure {
    let series = |(row, (name, colour, Estimate { value, ci95 })): (usize, &(String, Colour, Estimate))| {
        let (low, high) = ci95.unwrap_or((f64::NAN, f64::NAN));
        Series::new(name, *colour, Mark::Intervals(vec![[row as f64, low, *value, high]]))
    };
    let names = rows.iter().map(|(name, ..)| name.clone()).collect();
    let y = Axis { names, range: Some((rows.len() as f64 - 0.4, -0.6)), ..Axis::default() };
    Figure::new(x, y, rows.iter().enumerate().map(series).collect())
}

/// `colour` takes a method's name.
pub fn aggregates(analysis: &Analysis, colour: &dyn Fn(&str) -> Colour) -> Vec<Panel> {
    let panel = |title: &str, estimate: fn(&Aggregate) -> Estimate| {
        let rows =
            analysis.aggregates.iter().map(|all| (all.method.clone(), colour(&all.method), estimate(all)));
        Panel::new(title, intervals(rows.collect(), Axis::new(&analysis.score, "")))
    };
    let panels = [
        panel("IQM", |all| all.iqm),
        panel("Median", |all| all.median),
        panel("Mean", |all| all.mean),
        panel("Optimality gap", |all| all.optimality_gap),
    ];
    panels.into_iter().filter(|_| !analysis.aggregates.is_empty()).collect()
}

pub fn comparisons(analysis: &Analysis, colour: &dyn Fn(&str) -> Colour) -> Vec<Panel> {
    let mut series = Vec::new();
    for all in &analysis.aggregates {
        let points = || analysis.thresholds.iter().zip(&all.profile);
        let band =
            points().filter_map(|(&tau, share)| share.ci95.map(|(low, high)| [tau, low, high])).collect();
        series.push(Series {
            faint: true,
            ..Series::new(format!("{}, 95% interval", all.method), colour(&all.method), Mark::Band(band))
        });
        series.push(Series::new(
            &all.method,
            colour(&all.method),
            Mark::Line(points().map(|(&tau, share)| [tau, share.value]).collect()),
        ));
    }
    let profiles =
        Figure::new(Axis::new(&analysis.score, "τ"), Axis::new("share of runs above τ", ""), series);
    let pairs = analysis
        .improvements
        .iter()
        .map(|pair| (format!("{} > {}", pair.method, pair.over), colour(&pair.method), pair.probability));
    let mut chances =
        intervals(pairs.collect(), Axis { range: Some((0.0, 1.0)), ..Axis::new("probability", "") });
    chances.events.push(Rule { at: 0.5, label: String::new() });
    let panels =
        [Panel::new("Performance profiles", profiles), Panel::new("Probability of improvement", chances)];
    panels.into_iter().filter(|panel| !panel.figure.series.is_empty()).collect()
}

/// A panel for each task, with three series for each of its curves; the third has the points.
/// `colour` takes a score's position.
pub fn learning_curves(
    analysis: &Analysis,
    colour: &dyn Fn(usize) -> Colour,
    label: fn(&str) -> String,
) -> Vec<Panel> {
    let panel = |task: &String| {
        let (mut series, mut unit) = (Vec::new(), None);
        for curve in analysis.curves.iter().filter(|curve| curve.task == *task) {
            let points = || curve.steps.iter().map(|&step| step as f64).zip(&curve.returns);
            let band =
                points().filter_map(|(step, mean)| mean.ci95.map(|(low, high)| [step, low, high])).collect();
            let (line, colour) = (
                points().map(|(step, mean)| [step, mean.value]).collect::<Vec<_>>(),
                colour(curve.scores[0]),
            );
            series.push(Series {
                faint: true,
                ..Series::new(format!("{}, 95% interval", curve.run), colour, Mark::Band(band))
            });
            series.push(Series::new(&curve.run, colour, Mark::Line(line.clone())));
            series.push(Series::new(&curve.run, colour, Mark::Points(Symbol::Dot, line)));
            unit = Some(&curve.unit);
        }
        Some(Panel::new(
            label(task),
            Figure::new(Axis::counting(unit?), Axis::new("mean return", ""), series),
        ))
    };
    analysis.tasks.iter().filter_map(panel).collect()
}

/// `values` go row by row from the top, with NaN for walls. The marks are named cells.
pub fn visits(columns: usize, values: Vec<f32>, marks: Vec<(&str, Symbol, Vec<[f64; 2]>)>) -> Figure {
    let rows = (values.len() / columns) as f64;
    let map = crate::heat::HeatMap::around((0.0, columns as f64 - 1.0), (0.0, rows - 1.0), columns, values);
    let marks = marks.into_iter().map(|(name, symbol, cells)| {
        Series::new(name, Colour::Rgb([0xff, 0x6b, 0x4a]), Mark::Points(symbol, cells))
    });
    let series = std::iter::once(Series::new("steps per episode", Colour::Muted, Mark::Heat(Arc::new(map))))
        .chain(marks);
    let y = Axis { range: Some((rows - 0.5, -0.5)), ..Axis::counting("row") };
    Figure {
        aspect: Some(columns as f64 / rows),
        ..Figure::new(Axis::counting("column"), y, series.collect())
    }
}
