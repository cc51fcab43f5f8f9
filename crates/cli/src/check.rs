//! `episcope check`: an evaluation, and a verdict on it.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use episcope_core::protocol::{Reading, Wanted};
use episcope_core::report::about;
use episcope_core::rollout::Mapping;
use episcope_native::content;
use episcope_policy::text::decode;
use episcope_workspace::{Baseline, Gate, MARKDOWN_HEADING, Opening, Verdict, Workspace};
use serde_json::{Value, json};

use crate::arguments::Arguments;
use crate::destination::{Destination, Kind};
use crate::eval::{Prepared, Report};
use crate::report::Folder;
use crate::{inputs, output, suite};

const MARKDOWN: Kind = Kind {
    flag: "markdown",
    noun: "the summary of an earlier check",
    recognises: |file| {
        file.head(MARKDOWN_HEADING.len()).is_ok_and(|head| head == MARKDOWN_HEADING.as_bytes())
    },
};

#[derive(serde::Serialize)]
struct CheckReport<'a> {
    #[serde(flatten)]
    evaluation: Report<'a>,
    check: Value,
}

/// Gives the exit status.
pub async fn run(workspace: &Workspace, arguments: &Arguments) -> Result<u8> {
    let markdown = Destination::check(MARKDOWN, arguments, &arguments.paths)?;
    // Whatever happens from here on, an earlier "passed" must not stay.
    let summarise = |verdict: &Verdict, errors: &[String], warnings: &[String]| {
        let text = verdict.markdown(errors, warnings);
        markdown.iter().try_for_each(|file| file.write(true, &|sink| Ok(sink.write_all(text.as_bytes())?)))
    };
    let error = match judge(workspace, arguments, markdown.as_ref(), &summarise).await {
        Ok(status) => return Ok(status),
        Err(error) => error,
    };
    let (verdict, errors) = (Verdict::default(), [format!("{error:#}")]);
    summarise(&verdict, &errors, &[]).ok();
    if arguments.has("json") {
        let nothing = json!({ "results": [], "questions": [], "warnings": [], "errors": errors, "check": verdict.json() });
        output::print_json(&nothing).ok();
    }
    Err(error)
}

type Summarise<'a> = &'a dyn Fn(&Verdict, &[String], &[String]) -> Result<()>;

async fn judge(
    workspace: &Workspace,
    arguments: &Arguments,
    markdown: Option<&Destination>,
    summarise: Summarise<'_>,
) -> Result<u8> {
    workspace.set_cover(&arguments.options)?;
    let (path, statistics) = (arguments.file("baseline"), arguments.file("baseline-vecnormalize"));
    let gate = Gate::read(&arguments.options, path.is_some())?;
    ensure!(path.is_some() || statistics.is_none(), "--baseline-vecnormalize needs a --baseline");
    let folder = match arguments.file("out") {
        Some(_) => Some(Folder::check(workspace, arguments).await?),
        None => None,
    };
    let (mut baseline, mut read) = (Baseline::beside(workspace), Vec::from_iter(statistics.cloned()));
    baseline.statistics = statistics.map(|path| inputs::file(path)).transpose()?;
    let about_baseline = |path: &Path| format!("the baseline {} cannot be used", path.display());
    if let Some(path) = path {
        read.extend(open_baseline(&baseline, path).await.with_context(|| about_baseline(path))?);
    }
    let mut prepared = Prepared::open(workspace, arguments, &read).await?;
    markdown.iter().try_for_each(|markdown| prepared.check_apart_from(markdown))?;
    if let Some(path) = path {
        prepared.options = baseline.lend_seeds(prepared.options).with_context(|| about_baseline(path))?;
    }

    let outcome = prepared.play(workspace).await?;
    let mut evaluation = prepared.conclude(workspace, arguments, &outcome).await?;
    let baseline = path.map(|_| &baseline);
    let mut verdict = gate.judge(&outcome, evaluation.is_sound, baseline, &prepared.options).await;
    if let Some(folder) = folder.filter(|_| evaluation.is_sound) {
        workspace.show_verdict(&verdict);
        if let Err(error) = folder.write(workspace, &prepared.inputs.origins, false).await {
            verdict.refuse(format!("the report was not written: {error:#}").into());
        }
    }
    output::print_problems(&verdict.warnings, &verdict.errors);
    let report = &mut evaluation.report;
    report.warnings.extend(verdict.warnings.iter().cloned());
    report.errors.extend(verdict.errors.iter().cloned());
    let questions = outcome.questions().into_iter().map(|(path, question)| about(path, &question.text));
    summarise(
        &verdict,
        &questions.chain(report.errors.iter().cloned()).collect::<Vec<_>>(),
        &report.warnings,
    )?;
    if arguments.has("json") {
        output::print_json(&CheckReport { evaluation, check: verdict.json() })?;
    } else {
        evaluation.print(&outcome)?;
        let mut out = std::io::stdout();
        writeln!(out)?;
        verdict.sentences().iter().try_for_each(|sentence| writeln!(out, "{}", suite::safe(sentence)))?;
    }
    Ok(verdict.status() as u8)
}

/// Gives the paths that were read.
async fn open_baseline(baseline: &Baseline, path: &Path) -> Result<Vec<PathBuf>> {
    let (workspace, paths) = (&baseline.workspace, vec![path.to_owned()]);
    if !path.is_dir() {
        let file = inputs::file(path)?;
        if workspace.is_workspace(&file).await {
            workspace.open_workspace_file(&file, Wanted::Everything).await?;
            return Ok(paths);
        }
        let bytes = content(&file)?;
        let may_be_json = bytes.head(64).is_ok_and(|head| decode(&head).trim_start().starts_with('{'));
        if may_be_json && baseline.open_json(&file.path, &decode(&bytes.to_vec()?))? {
            return Ok(paths);
        }
        // A pipe has no neighbours, and cannot be read again.
        if !path.is_file() {
            let reading =
                Reading { wanted: Wanted::Policies, given: vec![file.path.clone()], ..Reading::default() };
            workspace.open(Opening { files: vec![file], reading }).await?;
            return Ok(paths);
        }
    }
    let opened = inputs::open(workspace, &paths, Wanted::Policies, Mapping::default()).await?;
    ensure!(opened.errors.is_empty(), "{}", opened.errors.join(" "));
    Ok(opened.paths)
}
