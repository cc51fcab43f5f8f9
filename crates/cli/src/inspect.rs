//! `episcope inspect`: what rollouts and logs hold.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use episcope_core::inspection::{FileKind, FileReport, SeriesSummary};
use episcope_core::setting::Answers;
use episcope_core::statistics::mean;
use episcope_core::text::{brief, counted, grouped};

use episcope_saved::Content;

use crate::workspace::Draft;
use crate::{inputs, output};

pub fn run(paths: &[PathBuf], json: bool, save: Option<&Path>, scoring: &Answers) -> Result<ExitCode> {
    let (files, corrections) = inputs::read_all(paths, |content| !matches!(content, Content::Policy { .. }))?;
    let mut opened = episcope_records::open(&files);
    for rollout in &mut opened.rollouts {
        let mut mapping =
            corrections.get(&rollout.info().path).map(episcope_saved::to_mapping).unwrap_or_default();
        mapping.scoring = scoring.or(&mapping.scoring);
        if mapping != rollout.info().mapping {
            rollout.remap(mapping)?;
        }
        if let Some(why) = rollout.info().scoring.error.as_ref().filter(|_| !scoring.0.is_empty()) {
            bail!("{}: {why}", rollout.info().path);
        }
    }
    let inspection = episcope_records::inspect(&opened);
    let errors: Vec<_> = opened.errors.iter().map(ToString::to_string).collect();
    for message in &inspection.warnings {
        eprintln!("{}: {message}", if errors.contains(message) { "error" } else { "warning" });
    }
    if inspection.files.is_empty() && errors.is_empty() {
        bail!("no rollout or log was found in the paths given");
    }
    if let Some(path) = save {
        let mut draft = Draft::default();
        draft.add_records(&opened)?;
        draft.save(path)?;
    }
    if json {
        output::print_json(&inspection)?;
    } else {
        inspection.files.iter().try_for_each(|(path, report)| print_file(path, report))?;
        let summaries: Vec<_> =
            opened.rollouts.iter().filter_map(|rollout| Some((rollout.info(), rollout.summary()?))).collect();
        output::print_measures(
            summaries
                .iter()
                .map(|(info, summary)| (info.path.clone(), info.env.as_deref().unwrap_or_default(), summary)),
        )?;
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_file(path: &str, report: &FileReport) -> Result<()> {
    let mut out = std::io::stdout();
    if report.kind == FileKind::Rollout {
        let steps = counted(report.steps as usize, "step");
        writeln!(
            out,
            "{path}: a rollout of {}, {steps}{}\n",
            counted(report.episodes, "episode"),
            returns(report)
        )?;
        return Ok(());
    }
    writeln!(out, "{path}: a log")?;
    let row = |(name, series): (&String, &SeriesSummary)| {
        vec![
            format!("  {}", name.escape_debug()),
            grouped(series.count as u64),
            brief(series.first),
            brief(series.last),
            brief(series.mean),
        ]
    };
    output::print_table(&["  series", "count", "first", "last", "mean"], report.series.iter().map(row), 1)?;
    Ok(writeln!(out)?)
}

fn returns(report: &FileReport) -> String {
    let finished =
        (0..).zip(&report.returns).filter(|(episode, _)| report.unfinished.binary_search(episode).is_err());
    let values: Vec<f64> = finished.map(|(_, value)| *value).collect();
    let (Some(low), Some(high)) =
        (values.iter().copied().reduce(f64::min), values.iter().copied().reduce(f64::max))
    else {
        return String::new();
    };
    let range = format!("from {} to {}", brief(low), brief(high));
    format!(
        "; mean return {} over {}, {range}",
        brief(mean(&values)),
        counted(values.len(), "finished episode")
    )
}
