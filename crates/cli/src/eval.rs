//! `episcope eval`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use episcope_core::suite::Analysis;
use episcope_workspace::{EvalReport, Options, Outcome, Shard, Workspace};

use crate::arguments::Arguments;
use crate::destination::{Destination, WORKSPACE_FILE};
use crate::inputs::{self, Inputs, Policies};
use crate::output::{self, CSV};
use crate::{findings, questions, suite};

#[derive(serde::Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    pub report: EvalReport<'a>,
    statistics: Analysis,
    /// Whether all went well.
    #[serde(skip)]
    pub is_sound: bool,
}

/// An evaluation whose files are open, and whose outputs can be written.
pub struct Prepared {
    pub inputs: Inputs,
    pub options: Options,
    shard: Option<Shard>,
    warnings: Vec<String>,
    csv: Option<Destination>,
    save: Option<Destination>,
}

pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    let prepared = Prepared::open(workspace, arguments, &[]).await?;
    let outcome = prepared.play(workspace).await?;
    let report = prepared.conclude(workspace, arguments, &outcome).await?;
    if arguments.has("json") { output::print_json(&report) } else { report.print(&outcome) }?;
    Ok(report.is_sound)
}

impl Prepared {
    /// `also_read` are further paths that must not be written.
    pub async fn open(workspace: &Workspace, arguments: &Arguments, also_read: &[PathBuf]) -> Result<Self> {
        suite::check(workspace, arguments)?;
        let Policies { inputs, options, shard, warnings } =
            inputs::open_policies(workspace, arguments).await?;
        // Before the run, so that a bad path costs no time.
        let read = [also_read, &inputs.paths].concat();
        let csv = Destination::check(CSV, arguments, &read)?;
        let save = Destination::check(WORKSPACE_FILE, arguments, &read)?;
        csv.iter().zip(&save).try_for_each(|(csv, save)| csv.check_apart_from(save))?;
        Ok(Self { inputs, options, shard, warnings, csv, save })
    }

    pub fn check_apart_from(&self, other: &Destination) -> Result<()> {
        self.csv.iter().chain(&self.save).try_for_each(|own| own.check_apart_from(other))
    }

    pub async fn play(&self, workspace: &Workspace) -> Result<Outcome> {
        // Opening has taken back those that name runs.
        workspace.set_statistics(&self.options);
        let mut outcome = if workspace.has_selected_policy() {
            workspace.evaluate_with(&self.options).await?
        } else {
            Outcome::default()
        };
        if !outcome.is_interrupted {
            workspace.score_answers(&mut outcome).await;
        }
        workspace.compare_actions_if_asked(&self.options, &mut outcome).await?;
        Ok(outcome)
    }

    /// Writes the files that were asked for, and prints whatever went wrong.
    pub async fn conclude<'a>(
        &self,
        workspace: &Workspace,
        arguments: &Arguments,
        outcome: &'a Outcome,
    ) -> Result<Report<'a>> {
        let Self { inputs, csv, save, .. } = self;
        let mut report = outcome.report();
        report.shard = self.shard;
        if !outcome.is_interrupted && findings::are_wanted(arguments, &outcome.results) {
            report.findings = workspace.findings_of(&outcome.results).await?;
        }
        report.warnings.splice(..0, self.warnings.clone());
        report.errors.retain(|error| !inputs.errors.contains(error));
        report.errors.splice(..0, inputs.errors.clone());
        report.errors.extend(
            outcome
                .is_interrupted
                .then(|| "The run was interrupted; only its finished results follow.".into()),
        );
        let evaluations: Vec<_> =
            outcome.results.iter().filter_map(|result| Some(&result.evaluated()?.evaluation)).collect();
        // Without results nothing is written, and a failure to write must not cost them.
        if !evaluations.is_empty() {
            let is_whole = report.errors.is_empty() && report.questions.is_empty();
            let mut written = Vec::from_iter(
                csv.iter().map(|csv| csv.write(is_whole, &|sink| output::write_csv(sink, &outcome.results))),
            );
            if let Some(save) = save {
                written.push(save.save(workspace, &inputs.origins, is_whole).await);
            }
            report
                .errors
                .extend(written.into_iter().filter_map(|written| Some(format!("{:#}", written.err()?))));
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
        Ok(Report { report, statistics, is_sound })
    }
}

impl Report<'_> {
    pub fn print(&self, outcome: &Outcome) -> Result<()> {
        output::print_results(&outcome.results)?;
        findings::print(&self.report.findings, &outcome.results)?;
        crate::exact::print(&outcome.results)?;
        if outcome.results.len() > 1 {
            writeln!(std::io::stdout())?;
        }
        suite::print(&self.statistics)?;
        Ok(self.report.link.iter().try_for_each(|link| writeln!(std::io::stdout(), "\n{link}"))?)
    }
}
