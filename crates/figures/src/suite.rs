//! A suite's statistics as figures and tables.

mod checkpoints;
pub mod notes;
pub mod tables;

use std::sync::Arc;

use episcope_core::suite::{Aggregate, Aggregated, Analysis, Cell, Estimate, Spread};
use episcope_core::text::{decimals_for, fixed};

pub use self::checkpoints::{learning_curves, on_training_curves, score_at};
use crate::table::{self, Table};
use crate::{Axis, Colour, Figure, Mark, Panel, Rule, Series, Symbol};

episcope_core::choice! {
    /// What a cell of the matrix shows.
    Figures {
        MeanOverRuns = "mean", "Mean ± SD over runs";
        QuartilesOverRuns = "quartiles", "Quartiles over runs";
        MeanOverEpisodes = "episode-mean", "Mean ± std over episodes";
        QuartilesOverEpisodes = "episode-quartiles", "Quartiles over episodes";
    }
}

/// For means of about this size.
pub fn decimals_of_means(size: f64) -> usize {
    decimals_for(size.abs().max(1.0), 3).max(usize::from(size.abs() < 1_000.0))
}

impl Figures {
    pub fn are_over_runs(self) -> bool {
        matches!(self, Self::MeanOverRuns | Self::QuartilesOverRuns)
    }

    fn write(self, spread: Option<Spread>) -> String {
        let Some(Spread { n, mean, std, sample_std, quartiles, .. }) = spread else { return "–".into() };
        let number = |value: f64| fixed(value, decimals_of_means(mean));
        match self {
            _ if n == 1 => number(mean),
            Self::MeanOverRuns => format!("{} ± {}", number(mean), number(sample_std.unwrap_or(std))),
            Self::MeanOverEpisodes => format!("{} ± {}", number(mean), number(std)),
            _ => quartiles.map(number).join(" / "),
        }
    }

    pub fn returns(self, cell: &Cell) -> String {
        self.write(if self.are_over_runs() { Some(cell.return_over_runs) } else { cell.return_over_episodes })
    }

    /// That of a mean over runs; empty for any other figure.
    pub fn interval(self, cell: &Cell, is_rate: bool) -> String {
        match cell.over_runs(is_rate).1 {
            Some(Spread { mean, ci95: Some((low, high)), .. }) if self == Self::MeanOverRuns => {
                let decimals = decimals_of_means(mean);
                format!("({}, {})", fixed(low, decimals), fixed(high, decimals))
            }
            _ => String::new(),
        }
    }

    /// Over episodes, a rate has Wilson's interval.
    pub fn rate(self, cell: &Cell) -> String {
        match cell.rate_over_episodes.filter(|_| !self.are_over_runs()) {
            Some(rate) => format!("{:.2} ({:.2}, {:.2})", rate.rate, rate.ci95.0, rate.ci95.1),
            None => self.write(cell.rate_over_runs.filter(|_| self.are_over_runs())),
        }
    }
}

/// A row for each environment and measure, and a column for each method.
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
    let has_bars = rows.iter().any(|(.., estimate)| estimate.ci95.is_some());
    let caption = if has_bars { "Bar: 95% interval." } else { "" }.into();
    Figure { caption, ..Figure::new(x, y, rows.iter().enumerate().map(series).collect()) }
}

type AggregateColumn = (&'static str, fn(&Aggregate) -> Option<Aggregated>);

/// Those that say something. The median of one or two tasks' means is their mean.
pub fn aggregate_columns(analysis: &Analysis) -> Vec<AggregateColumn> {
    let all: [AggregateColumn; 4] = [
        ("IQM", |all| Some(all.iqm)),
        ("Median", |all| Some(all.median)),
        ("Mean", |all| Some(all.mean)),
        ("Optimality gap", |all| all.optimality_gap),
    ];
    let is_shown = |(title, of): &AggregateColumn| {
        analysis.aggregates.first().and_then(of).is_some() && (*title != "Median" || analysis.tasks.len() > 2)
    };
    all.into_iter().filter(is_shown).collect()
}

/// `colour` takes a method's name.
pub fn aggregates(analysis: &Analysis, colour: &dyn Fn(&str) -> Colour) -> Vec<Panel> {
    let panel = |(title, of): AggregateColumn| {
        let row = |all: &Aggregate| Some((all.method.clone(), colour(&all.method), of(all)?.into()));
        let rows = analysis.aggregates.iter().filter_map(row);
        Panel::new(title, intervals(rows.collect(), Axis::new(&analysis.score, "")))
    };
    aggregate_columns(analysis).into_iter().map(panel).collect()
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
    let pairs = analysis.improvements.iter().map(|pair| {
        (format!("{} > {}", pair.method, pair.over), colour(&pair.method), pair.probability.into())
    });
    let mut chances =
        intervals(pairs.collect(), Axis { range: Some((0.0, 1.0)), ..Axis::new("probability", "") });
    chances.events.push(Rule { at: 0.5, label: String::new() });
    let panels = [
        Panel::new("Performance profiles", profiles),
        Panel::new("Probability of improvement", chances.with_rules_named("even odds")),
    ];
    panels.into_iter().filter(|panel| !panel.figure.series.is_empty()).collect()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    Sentences(Vec<String>),
    Table(Table),
    /// Side by side.
    Figures(Vec<Panel>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Exhibit {
    /// For a file, without its ending. A table and a figure may share one.
    pub name: &'static str,
    pub title: &'static str,
    /// What its intervals mean.
    pub note: String,
    pub content: Content,
}

/// All that the Results tab shows of an analysis, in its order. `colour` takes a method's name, and `label` a task's.
pub fn exhibits(
    analysis: &Analysis,
    colour: &dyn Fn(&str) -> Colour,
    label: fn(&str) -> String,
) -> Vec<Exhibit> {
    use Content::{Figures, Sentences, Table};
    let findings = analysis.differences.iter().map(|one| format!("{}: {}", label(&one.task), one.sentence));
    let findings = notes::headline(analysis).into_iter().chain(findings).collect();
    let (tested, aggregated) = (notes::differences(analysis), notes::aggregates(analysis));
    let methods = if analysis.is_suite { tables::methods(analysis, label) } else { Default::default() };
    let all = [
        ("findings", "Findings", &*tested, Sentences(findings)),
        ("differences", "Differences between methods", &tested, Table(tables::differences(analysis, label))),
        ("methods", "Methods", notes::METHODS, Table(methods)),
        (
            "checkpoints",
            "Score against training time",
            notes::CURVES,
            Figures(learning_curves(analysis, colour, label)),
        ),
        (
            "best-checkpoints",
            "Best checkpoints",
            &notes::best(analysis),
            Table(tables::best(analysis, label)),
        ),
        ("aggregates", "Aggregates", aggregated, Table(tables::aggregates(analysis))),
        ("aggregates", "Aggregates", aggregated, Figures(aggregates(analysis, colour))),
        ("comparisons", "Comparisons", notes::COMPARISONS, Figures(comparisons(analysis, colour))),
    ];
    let has_content = |exhibit: &Exhibit| match &exhibit.content {
        Sentences(sentences) => !sentences.is_empty(),
        Table(table) => !table.rows.is_empty(),
        Figures(panels) => !panels.is_empty(),
    };
    let exhibits =
        all.map(|(name, title, note, content)| Exhibit { name, title, note: note.into(), content });
    exhibits.into_iter().filter(has_content).collect()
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
