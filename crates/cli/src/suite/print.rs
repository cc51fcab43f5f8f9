//! A suite's statistics as text, with the findings first.

use std::io::{Write, stdout};

use anyhow::Result;
use episcope_core::suite::{Aggregate, Analysis, Cell, Estimate, Spread};
use episcope_core::text::{brief, decimals_for, fixed};
use episcope_figures::suite::{aggregate_columns, decimals_of_means, notes};

use crate::output;

/// Names may hold what a terminal would act on.
pub fn safe(text: &str) -> String {
    let escape =
        |letter: char| if letter.is_control() { letter.escape_debug().to_string() } else { letter.into() };
    text.chars().map(escape).collect()
}

fn task(id: &str) -> String {
    safe(&episcope_envs::label(id))
}

/// The mean and deviation, the interval, and the quartiles.
fn spread(spread: Option<Spread>, are_runs: bool) -> [String; 3] {
    let Some(Spread { mean, std, sample_std, ci95, quartiles, .. }) = spread else {
        return ["-"; 3].map(Into::into);
    };
    let number = |value: f64| fixed(value, decimals_of_means(mean));
    let deviation = if are_runs { sample_std } else { Some(std) };
    [
        number(mean) + &deviation.map(|size| format!(" +/- {}", number(size))).unwrap_or_default(),
        ci95.map_or("-".into(), |(low, high)| format!("{} to {}", number(low), number(high))),
        quartiles.map(number).join("--"),
    ]
}

fn estimate(estimate: impl Into<Estimate>) -> String {
    let Estimate { value, ci95 } = estimate.into();
    let decimals = decimals_for(value.abs().max(1.0), 4);
    let interval =
        ci95.map(|(low, high)| format!(" ({} to {})", fixed(low, decimals), fixed(high, decimals)));
    fixed(value, decimals) + &interval.unwrap_or_default()
}

pub fn print(analysis: &Analysis) -> Result<()> {
    findings(analysis)?;
    cells(analysis)?;
    aggregates(analysis)?;
    curves(analysis)?;
    best(analysis)?;
    for pair in &analysis.paired {
        let ([first, second], env) = (pair.policies.each_ref().map(|policy| safe(policy)), task(&pair.env));
        writeln!(
            stdout(),
            "{first} less {second} on {env}, paired over episodes: {}",
            estimate(pair.difference)
        )?;
    }
    Ok(())
}

fn findings(analysis: &Analysis) -> Result<()> {
    if analysis.differences.is_empty() {
        return Ok(());
    }
    notes::headline(analysis).iter().try_for_each(|headline| writeln!(stdout(), "{headline}"))?;
    for one in &analysis.differences {
        writeln!(stdout(), "{}: {}", task(&one.task), safe(&one.sentence).replace('−', "-"))?;
    }
    Ok(writeln!(stdout(), "{}\n", notes::differences(analysis))?)
}

fn cells(analysis: &Analysis) -> Result<()> {
    if !analysis.is_suite {
        return Ok(());
    }
    let row = |cell: &Cell| {
        // A file of single episodes that was not split has only their spread to show.
        let pooled = cell.return_over_episodes.filter(|_| cell.runs[0].ends_with("(all runs)"));
        let count = pooled.map_or(cell.runs.len().to_string(), |spread| format!("{} episodes", spread.n));
        let returns = spread(pooled.or(Some(cell.return_over_runs)), pooled.is_none());
        [[safe(&cell.method), task(&cell.task), count], returns, spread(cell.rate_over_runs, true)].concat()
    };
    let header =
        ["method", "environment", "runs", "return", "95% CI", "quartiles", "solved", "95% CI", "quartiles"];
    let has_rates = analysis.cells.iter().any(|cell| !cell.rates.is_empty());
    let columns = if has_rates { header.len() } else { header.len() - 3 };
    output::print_table(&header[..columns], analysis.cells.iter().map(row), 2)?;
    if analysis.cells.iter().any(|cell| cell.runs.len() > 1) {
        writeln!(stdout(), "{}", notes::METHODS)?;
    }
    Ok(())
}

fn aggregates(analysis: &Analysis) -> Result<()> {
    if analysis.aggregates.is_empty() {
        return Ok(());
    }
    writeln!(stdout(), "\nAggregates of the {}. {}", analysis.score, notes::aggregates(analysis))?;
    let columns = aggregate_columns(analysis);
    let row = |all: &Aggregate| {
        let figures = columns.iter().filter_map(|(_, of)| of(all)).map(estimate);
        std::iter::once(safe(&all.method)).chain(figures).collect()
    };
    let header: Vec<_> = std::iter::once("method").chain(columns.iter().map(|(title, _)| *title)).collect();
    output::print_table(&header, analysis.aggregates.iter().map(row), 1)?;
    for pair in &analysis.improvements {
        writeln!(
            stdout(),
            "P({} > {}) = {}",
            safe(&pair.method),
            safe(&pair.over),
            estimate(pair.probability)
        )?;
    }
    Ok(())
}

fn curves(analysis: &Analysis) -> Result<()> {
    for curve in &analysis.curves {
        let points = curve
            .steps
            .iter()
            .zip(&curve.returns)
            .map(|(step, mean)| format!("{step}: {}", brief(mean.value)));
        let points = points.collect::<Vec<_>>().join(", ");
        writeln!(stdout(), "{} on {}, by {}: {points}", safe(&curve.run), task(&curve.task), curve.unit)?;
    }
    Ok(())
}

fn best(analysis: &Analysis) -> Result<()> {
    if analysis.best.is_empty() {
        return Ok(());
    }
    let mut rows = Vec::new();
    for best in &analysis.best {
        let mut add = |name: &str, checkpoint: &str, picked_at: f64, retest: Option<Estimate>| {
            let picked_at = estimate(Estimate { value: picked_at, ci95: None });
            let retest = retest.map_or("-".into(), estimate);
            rows.push(vec![safe(name), task(&best.task), safe(checkpoint), picked_at, retest]);
        };
        best.runs.iter().for_each(|own| add(&own.run, &own.checkpoint, own.picked_at, own.retested()));
        if best.runs.len() > 1 {
            add(&best.method, "(mean over runs)", best.picked_at, best.retest);
        }
    }
    writeln!(stdout())?;
    let header = ["run", "environment", "best checkpoint", "when picked", "retest (95% CI)"];
    output::print_table(&header, rows.into_iter(), 3)?;
    let hint = if analysis.has_retests() { "" } else { " Add --retest to eval." };
    Ok(writeln!(stdout(), "{}{hint}\n", notes::best(analysis))?)
}
