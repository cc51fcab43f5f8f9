//! Tables, JSON and CSV.

use std::cell::RefCell;
use std::io::{BufWriter, Write};
use std::sync::Arc;

use anyhow::Result;
use episcope_core::choice::Choice;
use episcope_core::episode::End;
use episcope_core::measure::Metric;
use episcope_core::report::Evaluation;
use episcope_core::statistics::Summary;
use episcope_core::text::{abbreviated, brief, counted, fixed, percent, spreadsheet_safe};
use episcope_workspace::{EPISODE_COLUMNS, RunResult};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use crate::console;
use crate::destination::Kind;

pub fn print_json(report: &impl Serialize) -> Result<()> {
    if console::is_recorded() {
        let json = serde_json::to_string(report)?;
        console::record(|transcript| transcript.json = Some(json));
        return Ok(());
    }
    let mut out = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut out, report).map_err(std::io::Error::from)?;
    writeln!(out)?;
    Ok(out.flush()?)
}

/// The first `text_columns` are aligned left, the others right.
pub fn print_table(
    header: &[&str],
    rows: impl Iterator<Item = Vec<String>>,
    text_columns: usize,
) -> Result<()> {
    let rows: Vec<Vec<String>> =
        std::iter::once(header.iter().map(|&title| title.into()).collect()).chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..header.len()).map(width).collect();
    for row in &rows {
        let pad = |(column, (cell, &width)): (usize, (&String, &usize))| {
            if column < text_columns { format!("{cell:<width$}") } else { format!("{cell:>width$}") }
        };
        let cells: Vec<_> = row.iter().zip(&widths).enumerate().map(pad).collect();
        writeln!(std::io::stdout(), "{}", cells.join("  ").trim_end())?;
    }
    Ok(())
}

pub fn print_problems(warnings: &[String], errors: &[String]) {
    warnings.iter().for_each(|warning| tell!("warning: {warning}"));
    errors.iter().for_each(|error| tell!("error: {error}"));
}

pub fn progress_bar() -> Result<episcope_native::OnActivity> {
    let style = ProgressStyle::with_template("{wide_msg} {bar:30} {human_pos} / {human_len}")?;
    let shown = RefCell::new(None);
    Ok(Box::new(move |activity| {
        let Some(activity) = activity else {
            return shown.take().iter().for_each(ProgressBar::finish_and_clear);
        };
        let mut shown = shown.borrow_mut();
        let bar = shown.get_or_insert_with(|| ProgressBar::no_length().with_style(style.clone()));
        bar.set_message(format!(
            "{} of {}: {}",
            activity.cell + 1,
            activity.cells(),
            activity.policy().escape_debug()
        ));
        bar.set_length(activity.episodes.into());
        bar.set_position(activity.progress.episodes.into());
    }))
}

pub fn print_results(results: &[Arc<RunResult>]) -> Result<()> {
    let Some((job, _)) = results.first().and_then(|first| first.job()) else { return Ok(()) };
    print_summaries(results.iter())?;
    let (mut out, episodes) = (std::io::stdout(), counted(job.episodes as usize, "episode"));
    writeln!(out, "\n{episodes} from seed {}. Intervals are over episodes.", job.first_seed)?;
    for own in results.chunk_by(|a, b| a.source == b.source) {
        own[0].evaluated().iter().try_for_each(|first| {
            writeln!(out, "{}: {}", own[0].source_name, how_it_ran(&first.evaluation))
        })?;
    }
    Ok(())
}

pub fn print_summaries<'a>(results: impl Iterator<Item = &'a Arc<RunResult>>) -> Result<()> {
    let rows = results.filter_map(|result| Some((result.name.clone(), result.env_id(), result.summary()?)));
    let row = |(name, env, summary): (String, &str, &Summary)| {
        let number = |value: f64| fixed(value, summary.decimals());
        vec![
            name.escape_debug().to_string(),
            episcope_envs::label(env).escape_debug().to_string(),
            number(summary.mean),
            summary.ci95.map_or("-".into(), |(low, high)| format!("{} to {}", number(low), number(high))),
            number(summary.std),
            [summary.q1, summary.median, summary.q3].map(number).join(" / "),
            number(summary.iqm),
            number(summary.worst_5_percent),
            fixed(summary.mean_length, 1),
            summary.success.map_or("-".into(), |success| percent(success.rate)),
        ]
    };
    let header = [
        "policy",
        "environment",
        "mean",
        "95% CI",
        "std",
        "quartiles",
        "IQM",
        "worst 5%",
        "length",
        "success",
    ];
    let rows: Vec<_> = rows.collect();
    print_table(&header, rows.iter().cloned().map(row), 2)?;
    if rows.iter().any(|(.., summary)| !summary.measures.is_empty()) {
        writeln!(std::io::stdout())?;
    }
    print_measures(rows.into_iter())
}

/// Prints nothing if there are none.
pub fn print_measures<'a>(runs: impl Iterator<Item = (String, &'a str, &'a Summary)>) -> Result<()> {
    let mut rows = Vec::new();
    for (name, env, summary) in runs {
        rows.extend(summary.measures.iter().map(|measure| {
            vec![
                name.escape_debug().to_string(),
                episcope_envs::label(env).escape_debug().to_string(),
                measure.name.escape_debug().to_string(),
                brief(measure.mean),
                measure.ci95.map_or("-".into(), |(low, high)| {
                    format!("{} to {}", brief(low.into()), brief(high.into()))
                }),
                measure.episodes.to_string(),
            ]
        }));
    }
    let header = ["source", "environment", "metric", "mean", "95% CI", "episodes"];
    if rows.is_empty() { Ok(()) } else { print_table(&header, rows.into_iter(), 3) }
}

fn how_it_ran(evaluation: &Evaluation) -> String {
    let Evaluation { setup, job, backend, table, seconds, .. } = evaluation;
    let parts = [
        Some(format!("{} head", setup.head.value.name())),
        setup.scaling.as_ref().map(|scaling| scaling.value.label().to_lowercase()),
        Some(if setup.normalize.value {
            format!("normalised {}", setup.normalize.reason)
        } else if setup.normalize.reason.starts_with("assumed") {
            "assumed not to be normalised".into()
        } else {
            "not normalised".into()
        }),
        setup
            .made_with
            .iter()
            .find(|(name, _)| name == episcope_core::policy::WITHOUT)
            .map(|(_, what)| format!("without {what}")),
        setup
            .made_with
            .iter()
            .find(|(name, _)| name == "assumed")
            .map(|(_, what)| format!("assumed ({what})")),
        Some(
            setup
                .sampling
                .as_ref()
                .filter(|_| job.stochastic)
                .map_or("greedy".into(), |how| format!("sampled {how}")),
        ),
        Some(format!("{} at {} steps/s", backend.label(), abbreviated(table.steps() as f64 / seconds))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn print_environments() -> Result<()> {
    let row = |env: &episcope_envs::EnvSpec| {
        vec![
            env.id.clone(),
            env.observation_space.to_string(),
            env.action_space.to_string(),
            env.horizon.to_string(),
        ]
    };
    print_table(&["id", "observation", "action", "horizon"], episcope_envs::all().iter().map(row), 3)
}

const CSV_COLUMNS: [&str; 6] = ["policy", "env", "seed", "return", "length", "terminated"];

pub const CSV: Kind = Kind {
    flag: "csv",
    noun: "a CSV of episodes",
    recognises: |file| {
        file.head(256)
            .is_ok_and(|head| episcope_policy::text::decode(&head).starts_with(&CSV_COLUMNS.join(",")))
    },
};

pub fn write_csv(sink: &mut dyn Write, results: &[Arc<RunResult>]) -> Result<()> {
    let mut csv = csv::Writer::from_writer(sink);
    let has = |metric: &Metric| results.iter().any(|run| run.table().measure(*metric).is_some());
    let (metrics, has_failures): (Vec<_>, _) = (
        Metric::ALL.iter().copied().filter(has).collect(),
        results.iter().filter_map(|run| run.summary()).any(|summary| summary.failed > 0),
    );
    let more = has_failures.then_some("failed").into_iter().chain(metrics.iter().map(|metric| metric.name()));
    csv.write_record(CSV_COLUMNS.into_iter().chain(more).chain(EPISODE_COLUMNS))?;
    for (result, evaluated) in results.iter().filter_map(|result| Some((result, result.evaluated()?))) {
        let Evaluation { policy, setup, job, table, .. } = &evaluated.evaluation;
        let name = spreadsheet_safe(policy);
        let columns: Vec<_> = metrics.iter().map(|&metric| table.measure(metric)).collect();
        for row in 0..table.len() {
            let terminated = table.ends[row] == End::Terminated;
            csv.serialize((
                &name,
                &setup.env.value,
                job.first_seed + row as u64,
                table.returns[row],
                table.lengths[row],
                terminated,
                Vec::from_iter(has_failures.then_some(table.ends[row] == End::Failed)),
                columns
                    .iter()
                    .map(|column| column.map(|values| values[row]).filter(|value| !value.is_nan()))
                    .collect::<Vec<_>>(),
                result.episode_fields(row).map(|field| spreadsheet_safe(&field)),
            ))?;
        }
    }
    Ok(csv.flush()?)
}
