//! `episcope eval`.

use std::io::Write;

use anyhow::Result;
use episcope_core::suite::Analysis;
use episcope_workspace::{EvalReport, Outcome, Workspace};

use crate::arguments::Arguments;
use crate::destination::{Destination, WORKSPACE_FILE};
use crate::inputs::{self, Policies};
use crate::output::{self, CSV};
use crate::{findings, questions, suite};

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    report: EvalReport<'a>,
    statistics: Analysis,
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    suite::check(workspace, arguments)?;
    let Policies { inputs, options, shard, warnings } = inputs::open_policies(workspace, arguments).await?;
    // Before the run, so that a bad path costs no time.
    let csv = Destination::check(CSV, arguments, &inputs.paths)?;
    let save = Destination::check(WORKSPACE_FILE, arguments, &inputs.paths)?;
    csv.iter().zip(&save).try_for_each(|(csv, save)| csv.check_apart_from(save))?;
    // Opening has taken back those that name runs.
    workspace.set_statistics(&options);
    let mut outcome = if workspace.has_selected_policy() {
        workspace.evaluate_with(&options).await?
    } else {
        Outcome::default()
    };
    if !outcome.is_interrupted {
        workspace.score_answers(&mut outcome).await;
    }
    workspace.compare_actions_if_asked(&options, &mut outcome).await?;

    let mut report = outcome.report();
    if !outcome.is_interrupted && findings::are_wanted(arguments, &outcome.results) {
        report.findings = workspace.findings_of(&outcome.results).await?;
    }
    report.warnings.splice(..0, warnings);
    report.errors.retain(|error| !inputs.errors.contains(error));
    report.errors.splice(..0, inputs.errors);
    report.errors.extend(
        outcome.is_interrupted.then(|| "The run was interrupted; only its finished results follow.".into()),
    );
    let evaluations: Vec<_> =
        outcome.results.iter().filter_map(|result| Some(&result.evaluated()?.evaluation)).collect();
    // Without results nothing is written, and a failure to write must not cost them.
    if !evaluations.is_empty() {
        let is_whole = report.errors.is_empty() && report.questions.is_empty();
        let mut written = Vec::from_iter(
            csv.map(|csv| csv.write(is_whole, &|sink| output::write_csv(sink, &outcome.results))),
        );
        if let Some(save) = save {
            written.push(save.save(workspace, &inputs.origins, is_whole).await);
        }
        report.errors.extend(written.into_iter().filter_map(|written| Some(format!("{:#}", written.err()?))));
    }
    output::print_problems(&report.warnings, &report.errors);
    outcome.questions().into_iter().for_each(|(path, question)| questions::print(path, question));
    if let Some(site) = arguments.site().filter(|_| !evaluations.is_empty()) {
        report.link = Some(inputs.origins.link(workspace, &site).await?);
    }
    let agent = evaluations
        .first()
        .and_then(|first| Some(first.settings().into_iter().find(|(name, _)| *name == "agent")?.1));
    let statistics = suite::finish(workspace, arguments, agent)?;
    let is_sound =
        suite::report_problems(&statistics) && report.errors.is_empty() && report.questions.is_empty();
    if arguments.has("json") {
        report.shard = shard;
        output::print_json(&Report { report, statistics })?;
    } else {
        output::print_results(&outcome.results)?;
        findings::print(&report.findings, &outcome.results)?;
        crate::exact::print(&outcome.results)?;
        if evaluations.len() > 1 {
            writeln!(std::io::stdout())?;
        }
        suite::print(&statistics)?;
        report.link.iter().try_for_each(|link| writeln!(std::io::stdout(), "\n{link}"))?;
    }
    Ok(is_sound)
}
