//! `episcope show`: what a workspace file or a link holds, without running anything.

use std::collections::BTreeMap;
use std::io::Write;
use std::slice::from_ref;

use anyhow::Result;
use episcope_core::episode::End;
use episcope_core::inspection::{FileReport, Inspection, SeriesSummary};
use episcope_core::problem::Problem;
use episcope_core::protocol::Wanted;
use episcope_core::text::counted;
use episcope_saved::{Curves, link};
use episcope_workspace::{Content, RunResult, Source, Workspace};
use serde::Serialize;
use serde_json::json;

use crate::arguments::Arguments;
use crate::{findings, inputs, inspect, output};

/// A rollout, a log or a table of scores.
#[derive(Serialize)]
struct Record {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<String>,
    #[serde(flatten)]
    report: FileReport,
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let target = arguments.paths[0].to_string_lossy();
    match target.rsplit_once('#').is_some_and(|(_, fragment)| link::is_link(fragment)) {
        true => workspace.open_link(&target).await?,
        false => drop(
            workspace.open_workspace_file(&inputs::file(&arguments.paths[0])?, Wanted::Everything).await?,
        ),
    }
    let sources = workspace.sources();
    let results: Vec<_> =
        sources.iter().flat_map(Source::results).filter(|result| result.stored().is_some()).collect();
    let mut warnings = Vec::new();
    for source in &sources {
        let own = match &source.content {
            Content::Shared(shared) => Some(&shared.stored.warnings),
            _ => source.results().next().map(|first| &first.warnings),
        };
        warnings.extend(own.into_iter().flatten().map(|warning| format!("{}: {warning}", source.name)));
    }
    let errors: Vec<_> = workspace.unread().iter().map(Problem::sentence).collect();
    output::print_problems(&warnings, &errors);
    let record = |name: &String, group: Option<&String>, inspection: Inspection| {
        inspection.files.into_values().next().map(|report| Record {
            name: name.clone(),
            group: group.cloned(),
            report,
        })
    };
    let (mut rollouts, mut logs) = (Vec::new(), Vec::new());
    for rollout in workspace.rollouts() {
        rollouts.extend(record(&rollout.name, None, workspace.inspect(from_ref(&rollout), &[]).await?));
    }
    for log in workspace.logs() {
        logs.extend(record(&log.name, Some(&log.group), workspace.inspect(&[], from_ref(&log)).await?));
    }
    let shared = workspace.shared();
    let tables = shared.iter().filter_map(|own| {
        Some(Record { name: own.name.clone(), group: None, report: own.table()?.report() })
    });
    let (tables, curves): (Vec<_>, _) =
        (tables.collect(), workspace.shared_curves.read().iter().flat_map(curves).collect::<Vec<_>>());
    let shown: Vec<_> = results.iter().map(|&result| result.clone()).collect();
    let findings = workspace.known_findings(&shown).await?;
    let searches = workspace.shown_searches();
    if arguments.has("json") {
        let searches = Vec::from_iter(searches.iter().map(episcope_workspace::search_json));
        let results: Vec<_> = results.iter().map(|result| result_json(result)).collect();
        output::print_json(&json!({
            "title": workspace.title(), "note": workspace.note(),
            "results": results, "findings": findings, "rollouts": rollouts, "logs": logs, "scores": tables, "curves": curves,
            "searches": searches, "warnings": warnings, "errors": errors,
        }))?;
    } else {
        for text in [workspace.title(), workspace.note()].into_iter().flatten() {
            text.lines()
                .chain([""])
                .try_for_each(|line| writeln!(std::io::stdout(), "{}", crate::suite::safe(line)))?;
        }
        if results.iter().any(|result| result.summary().is_some()) {
            output::print_summaries(results.into_iter())?;
            findings::print(&findings, &shown)?;
            if rollouts.len() + logs.len() + tables.len() + curves.len() > 0 {
                writeln!(std::io::stdout())?;
            }
        }
        searches.iter().try_for_each(crate::stress::print)?;
        for Record { name, report, .. } in rollouts.iter().chain(&logs).chain(&tables) {
            inspect::print_file(&name.escape_debug().to_string(), report)?;
        }
        curves.iter().try_for_each(Curve::print)?;
    }
    Ok(errors.is_empty())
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

fn curves(curves: &Curves) -> Vec<Curve> {
    let curve = |line: episcope_core::curves::Line| Curve {
        name: line.name,
        series: curves.y_label.clone(),
        runs: line.runs.len(),
        points: line.curve,
    };
    curves.chart().0.lines.into_iter().map(curve).collect()
}

fn result_json(result: &RunResult) -> Option<serde_json::Value> {
    let (name, run) = (&result.source_name, result.stored()?);
    let (job, table) = (run.job.map(|(job, _)| job), run.table.as_ref());
    let success = episcope_envs::find(&run.env).ok().and_then(|env| env.success);
    Some(json!({
        "policy": name,
        "env": run.env,
        "backend": run.job.map(|(_, backend)| backend),
        "seed": job.map(|job| job.first_seed),
        "stochastic": job.map(|job| job.stochastic),
        "horizon": job.map(|job| job.horizon),
        "returns": table.map(|table| &table.returns),
        "lengths": table.map(|table| &table.lengths),
        "ends": table.map(|_| result.endings()),
        "terminated": table.map(|table| table.ends.iter().map(|&end| end == End::Terminated).collect::<Vec<_>>()),
        "failed": table.map(|table| table.ends.iter().map(|&end| end == End::Failed).collect::<Vec<_>>()),
        "scoring": BTreeMap::from_iter(run.scoring.0.clone()),
        "made_with": BTreeMap::from_iter(run.made_with.clone()),
        "metrics": run.summary.as_ref().map(|summary| episcope_core::report::metrics(summary, success)).unwrap_or_default(),
        "summary": run.summary,
    }))
}
