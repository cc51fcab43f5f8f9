//! `episcope inspect`: what rollouts and logs hold.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Error, Result, bail};
use clap::Args;
use episcope_core::inspection::{FileKind, FileReport, SeriesSummary};
use episcope_core::problem::Problem;
use episcope_core::question::Question;
use episcope_core::reading::{CURVE_FLAGS, READING_FLAGS, chosen_group, stored_x_axis};
use episcope_core::rollout::Mapping;
use episcope_core::setting::{Flag, SettingValues};
use episcope_core::statistics::mean;
use episcope_core::text::{brief, counted, grouped};
use episcope_records::Opened;
use episcope_saved::Content;

use crate::answer_flags::{AnswerFlags, FlagList};
use crate::destination::Destination;
use crate::inputs::{self, Read};
use crate::workspace::{Draft, WORKSPACE_FILE};
use crate::{output, walk};

#[derive(Args)]
#[command(next_help_heading = "Corrections to how the files are read")]
pub struct Reading {
    #[command(flatten)]
    flags: AnswerFlags<Self>,
}

impl FlagList for Reading {
    const FLAGS: &'static [Flag] = READING_FLAGS;
}

impl Reading {
    fn correct(&self, mapping: &mut Mapping) -> Result<(), Problem> {
        self.flags.answers.0.iter().try_for_each(|(name, value)| mapping.correct(name, Some(value)))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Training curves, as a saved workspace shows them")]
pub struct Curves {
    #[command(flatten)]
    flags: AnswerFlags<Self>,
}

impl FlagList for Curves {
    const FLAGS: &'static [Flag] = CURVE_FLAGS;
}

impl Curves {
    /// Regroups the runs, and gives the option of the view that holds the axis.
    fn apply(&self, opened: &mut Opened) -> Result<Option<(String, String)>> {
        let rules = self.flags.answers.get("groups").unwrap_or_default();
        for run in &mut opened.logs {
            if let Some(group) = chosen_group(rules, &run.name).map_err(Error::msg)? {
                run.group = group.into();
            }
        }
        let Some(axis) = self.flags.answers.get("x-axis").map(stored_x_axis) else { return Ok(None) };
        match axis.strip_prefix("series:") {
            Some(name) if opened.logs.iter().all(|run| run.find(name).is_none()) => {
                bail!("--x-axis takes steps, seconds, index or a series, and no log has one named '{name}'")
            }
            _ => Ok(Some(("x-axis".into(), axis))),
        }
    }
}

/// A file's question, and a line for each flag that answers it.
pub fn with_flags(path: &str, Question { option, text, choices, .. }: &Question) -> String {
    let flags = choices.iter().map(|(value, label)| format!("\n  --{option} {value:<10} {label}"));
    format!("{path}: {text}{}", flags.collect::<String>())
}

pub fn run(
    paths: &[PathBuf],
    json: bool,
    save: Option<&Path>,
    scoring: &SettingValues,
    reading: &Reading,
    curves: &Curves,
) -> Result<ExitCode> {
    reading.correct(&mut Mapping::default()).map_err(Error::msg)?;
    let Read { files, corrections, unread } =
        inputs::read_all(paths, |content| !matches!(content, Content::Policy { .. }))?;
    let read = paths.iter().map(PathBuf::as_path).chain(files.iter().map(|file| Path::new(&file.path)));
    let save =
        save.map(|path| Destination::check(WORKSPACE_FILE, path, &read.collect::<Vec<_>>())).transpose()?;
    let mut opened = episcope_records::open_with(&files, &|path| {
        let mut mapping = corrections.get(path).map(episcope_saved::to_mapping).unwrap_or_default();
        mapping.scoring = scoring.or(&mapping.scoring);
        reading.correct(&mut mapping).ok();
        mapping
    });
    for rollout in &opened.rollouts {
        if let Some(why) = rollout.info().scoring.error.as_ref().filter(|_| !scoring.0.is_empty()) {
            bail!("{}: {why}", rollout.info().path);
        }
    }
    let x_axis = curves.apply(&mut opened)?;
    let (mut inspection, mut errors) =
        (episcope_records::inspect(&opened), walk::errors(&unread, walk::is_named_as_record));
    inspection.warnings.extend(errors.clone());
    errors.extend(opened.errors.iter().map(ToString::to_string));
    for message in &inspection.warnings {
        eprintln!("{}: {message}", if errors.contains(message) { "error" } else { "warning" });
    }
    for (path, question) in &opened.questions {
        eprintln!("question: {}", with_flags(path, question));
    }
    let is_sound = errors.is_empty() && opened.questions.is_empty();
    if inspection.files.is_empty() && is_sound {
        bail!("no rollout or log was found in the paths given");
    }
    if let Some(destination) = save.filter(|_| opened.questions.is_empty() && !inspection.files.is_empty()) {
        let mut draft = Draft::default();
        draft.add_records(&opened, paths)?;
        draft.snapshot.view.options.extend(x_axis);
        draft.save(&destination, is_sound)?;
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
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

pub fn print_file(path: &str, report: &FileReport) -> Result<()> {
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
