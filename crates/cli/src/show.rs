//! `episcope show`: what a workspace file or a link holds, without running anything.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use episcope_containers::blob::InputFile;
use episcope_core::episode::End;
use episcope_core::inspection::{FileKind, FileReport, SeriesSummary};
use episcope_core::text::counted;
use episcope_saved::{Content, Snapshot, Source, StoredResult, link};
use serde::Serialize;
use serde_json::json;

use crate::{inputs, inspect, output, workspace};

/// A rollout, a log or a table of scores.
#[derive(Serialize)]
struct Record {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(flatten)]
    report: FileReport,
}

pub fn run(target: &str, json: bool) -> Result<ExitCode> {
    let is_link = target.rsplit_once('#').is_some_and(|(_, fragment)| link::is_link(fragment));
    let (snapshot, members) = match is_link {
        true => (link::decode(target)?.0, Vec::new()),
        false => inputs::open(target)
            .and_then(|file| Ok((workspace::read(&file)?.0, workspace::members(&file)?)))?,
    };
    let runs =
        || snapshot.sources.iter().flat_map(|source| source.runs.iter().map(move |run| (&source.name, run)));
    let warnings = snapshot
        .sources
        .iter()
        .flat_map(|source| source.warnings.iter().map(|warning| format!("{}: {warning}", source.name)));
    let warnings: Vec<_> = warnings.inspect(|warning| eprintln!("warning: {warning}")).collect();
    let (mut records, mut errors) = (Vec::new(), Vec::new());
    for (source, file) in
        members.iter().filter(|(source, _)| !matches!(source.content, Content::Policy { .. }))
    {
        record(source, file)
            .map_or_else(|error| errors.push(format!("{error:#}")), |record| records.push(record));
    }
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    let (rollouts, logs): (Vec<_>, Vec<_>) =
        records.into_iter().partition(|record| record.report.kind == FileKind::Rollout);
    let (tables, curves) = (tables(&snapshot), curves(&snapshot));
    if json {
        let results: Vec<_> = runs().map(|(name, run)| result(name, run)).collect();
        output::print_json(&json!({
            "results": results, "rollouts": rollouts, "logs": logs, "scores": tables, "curves": curves,
            "warnings": warnings, "errors": errors,
        }))?;
    } else {
        let summaries: Vec<_> = runs()
            .filter_map(|(name, run)| Some((name.clone(), run.env.as_str(), run.summary.as_ref()?)))
            .collect();
        if !summaries.is_empty() {
            output::print_summaries(summaries.into_iter())?;
            if rollouts.len() + logs.len() + tables.len() + curves.len() > 0 {
                writeln!(std::io::stdout())?;
            }
        }
        for Record { name, report, .. } in rollouts.iter().chain(&logs).chain(&tables) {
            inspect::print_file(&name.escape_debug().to_string(), report)?;
        }
        curves.iter().try_for_each(Curve::print)?;
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn record(source: &Source, file: &InputFile) -> Result<Record> {
    let mut opened = episcope_records::open(std::slice::from_ref(file));
    for rollout in &mut opened.rollouts {
        rollout
            .remap(episcope_saved::to_mapping(&source.corrections))
            .with_context(|| source.name.clone())?;
    }
    let inspection = episcope_records::inspect(&opened);
    let report = inspection.files.into_values().next().with_context(|| inspection.warnings.join(" "))?;
    let group = if let Content::Log { group, .. } = &source.content { Some(group.clone()) } else { None };
    Ok(Record { name: source.name.clone(), group, report })
}

fn tables(snapshot: &Snapshot) -> Vec<Record> {
    let table = |source: &Source| match &source.content {
        Content::Scores(table) => {
            Some(Record { name: source.name.clone(), group: None, report: table.report() })
        }
        _ => None,
    };
    snapshot.sources.iter().filter_map(table).collect()
}

/// What a link keeps of a log, or of a group of them.
#[derive(Serialize)]
struct Curve {
    name: String,
    series: String,
    runs: usize,
    #[serde(flatten)]
    points: episcope_core::curves::Curve,
}

impl Curve {
    fn print(&self) -> Result<()> {
        let ends = SeriesSummary::of(&self.points.y).map(|summary| {
            let [first, last] = [summary.first, summary.last].map(episcope_core::text::brief);
            format!(", from about {first} to {last}")
        });
        let (name, series, runs) =
            (self.name.escape_debug(), self.series.escape_debug(), counted(self.runs, "run"));
        Ok(writeln!(
            std::io::stdout(),
            "{name}: a reduced curve of {series} over {runs}{}",
            ends.unwrap_or_default()
        )?)
    }
}

fn curves(snapshot: &Snapshot) -> Vec<Curve> {
    let Some(curves) = &snapshot.curves else { return Vec::new() };
    let curve = |line: episcope_core::curves::Line| Curve {
        name: line.name,
        series: curves.y_label.clone(),
        runs: line.runs.len(),
        points: line.curve,
    };
    curves.chart().0.lines.into_iter().map(curve).collect()
}

fn result(name: &str, run: &StoredResult) -> serde_json::Value {
    let (job, table) = (run.job.map(|(job, _)| job), run.table.as_ref());
    let success = episcope_envs::find(&run.env).ok().and_then(|env| env.success);
    json!({
        "policy": name,
        "env": run.env,
        "backend": run.job.map(|(_, backend)| backend),
        "seed": job.map(|job| job.first_seed),
        "stochastic": job.map(|job| job.stochastic),
        "horizon": job.map(|job| job.horizon),
        "returns": table.map(|table| &table.returns),
        "lengths": table.map(|table| &table.lengths),
        "terminated": table.map(|table| table.ends.iter().map(|&end| end == End::Terminated).collect::<Vec<_>>()),
        "failed": table.map(|table| table.ends.iter().map(|&end| end == End::Failed).collect::<Vec<_>>()),
        "scoring": BTreeMap::from_iter(run.scoring.0.clone()),
        "made_with": BTreeMap::from_iter(run.made_with.clone()),
        "metrics": run.summary.as_ref().map(|summary| episcope_core::report::metrics(summary, success)).unwrap_or_default(),
        "summary": run.summary,
    })
}
