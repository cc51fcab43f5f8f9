//! `episcope inspect`: what rollouts and logs hold.

use std::io::Write;

use anyhow::{Result, ensure};
use episcope_core::inspection::{FileKind, FileReport, SeriesSummary};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::Wanted;
use episcope_core::question::Question;
use episcope_core::rollout::Mapping;
use episcope_core::statistics::mean;
use episcope_core::text::{brief, counted, grouped};
use episcope_workspace::Workspace;

use crate::arguments::Arguments;
use crate::destination::{Destination, WORKSPACE_FILE};
use crate::{inputs, output};

/// A file's question, and a line for each flag that answers it.
pub fn with_flags(path: &str, Question { option, text, choices, .. }: &Question) -> String {
    let flags = choices.iter().map(|(value, label)| format!("\n  --{option} {value:<10} {label}"));
    format!("{path}: {text}{}", flags.collect::<String>())
}

/// The files that gave no source, in words: the errors, and then those that were skipped.
pub fn unread(workspace: &Workspace) -> [Vec<String>; 2] {
    let (skipped, errors): (Vec<_>, _) =
        workspace.unread().into_iter().partition(|problem| problem.kind == ProblemKind::Foreign);
    [(errors, ""), (skipped, "skipped, as ")].map(|(problems, verdict)| {
        let words =
            |Problem { source, cause, .. }| format!("{}: {verdict}{cause}", source.unwrap_or_default());
        problems.into_iter().map(words).collect()
    })
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let mut mapping = Mapping::default();
    arguments.options.correct_reading(&mut mapping)?;
    let inputs = inputs::open(workspace, &arguments.paths, Wanted::Records, mapping).await?;
    let save = Destination::check(WORKSPACE_FILE, arguments, &inputs.paths)?;
    let (mut inspection, [mut errors, skipped]) =
        (workspace.inspect_with(&arguments.options).await?, unread(workspace));
    inspection.warnings.extend([&errors[..], &skipped, &inputs.errors].concat());
    errors.extend(inputs.errors);
    for message in &inspection.warnings {
        tell!("{}: {message}", if errors.contains(message) { "error" } else { "warning" });
    }
    workspace.waiting().iter().for_each(|file| tell!("question: {}", with_flags(&file.name, &file.question)));
    workspace.grouping_question().iter().for_each(|(run, question)| crate::questions::print(run, question));
    let is_sound = errors.is_empty() && inspection.questions.is_empty();
    ensure!(!inspection.files.is_empty() || !is_sound, "no rollout or log was found in the paths given");
    if let Some(save) = save.filter(|_| inspection.questions.is_empty() && !inspection.files.is_empty()) {
        save.save(workspace, &inputs.origins, is_sound).await?;
    }
    if arguments.has("json") {
        output::print_json(&inspection)?;
    } else {
        inspection.files.iter().try_for_each(|(path, report)| print_file(path, report))?;
        let results = workspace.shown_results();
        output::print_measures(
            results
                .iter()
                .filter_map(|own| Some((own.imported()?.info.path.clone(), own.env_id(), own.summary()?))),
        )?;
    }
    Ok(is_sound)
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
