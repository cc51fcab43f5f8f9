//! A suite's statistics and result files: `episcope stats` and `episcope merge`, and the end of `eval`.

mod print;

use std::io::Write;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{Suite, Wanted};
use episcope_core::rollout::Mapping;
use episcope_core::suite::result_csv::{self, Accumulator, ResultFile};
use episcope_core::suite::{Analysis, analyse};
use episcope_envs::foreign::is_solved_if_paid;
use episcope_workspace::{Labels, Merged, ReportedFinding, Workspace};

pub use self::print::{print, safe};
use crate::arguments::Arguments;
use crate::destination::{self, Destination, WORKSPACE_FILE};
use crate::{findings, inputs, inspect, output};

/// Called before a run, so that a bad flag or path costs no time.
pub fn check(workspace: &Workspace, arguments: &Arguments) -> Result<()> {
    let has = |name| arguments.options.get(name).is_some();
    ensure!(
        !(has("retest") && has("shard")),
        "--retest cannot go with --shard, which sees only a part of each score"
    );
    workspace.set_statistics(&arguments.options);
    let answers = workspace.suite(Labels::IfTheyDiffer).0.answers;
    analyse(Vec::new(), &[], &answers, is_solved_if_paid)
        .error
        .map_or(Ok(()), |error| Err(Error::msg(error)))?;
    let Some(folder) = arguments.file("results") else { return Ok(()) };
    let created = std::fs::create_dir_all(folder)
        .map_err(Error::from)
        .and_then(|()| destination::check_writable(folder));
    created.with_context(|| format!("--results cannot write to the folder {}", folder.display()))
}

/// Writes the result files, and computes the statistics.
pub fn finish(workspace: &Workspace, arguments: &Arguments, agent: Option<&str>) -> Result<Analysis> {
    workspace.set_statistics(&arguments.options);
    let (Suite { scores, tables, answers }, mut failure) = (workspace.suite(Labels::IfTheyDiffer).0, None);
    if let Some(folder) = arguments.file("results") {
        let layout =
            arguments.options.text("accumulator").map_or(Ok(Accumulator::Mean), |name| name.parse())?;
        let files = result_csv::write(
            scores.clone(),
            &tables,
            &answers,
            layout,
            agent.unwrap_or("agent"),
            is_solved_if_paid,
        )?;
        failure = files.iter().try_for_each(|file| write_new(folder, file)).err();
    }
    // A full disk must not cost the results that can still be printed.
    let analysis = analyse(scores, &tables, &answers, is_solved_if_paid);
    Ok(Analysis { error: failure.map(|error| format!("{error:#}")).or(analysis.error), ..analysis })
}

fn write_new(folder: &Path, file: &ResultFile) -> Result<()> {
    let path_of = |attempt| {
        let suffix = match attempt {
            0 => String::new(),
            1 => "_redo".into(),
            _ => format!("_redo{attempt}"),
        };
        folder.join(format!("{}{suffix}.csv", file.name))
    };
    let path = destination::written_in(folder, &|sink| Ok(sink.write_all(file.text.as_bytes())?))
        .and_then(|written| Ok(destination::keep_as_new(written, path_of)?))
        .with_context(|| format!("cannot write {}", path_of(0).display()))?;
    tell!("wrote {}; its columns follow {}", path.display(), file.runs.join(", ").escape_debug());
    Ok(())
}

pub async fn of_tables(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    check(workspace, arguments)?;
    let mut mapping = Mapping::default();
    arguments.options.correct_reading(&mut mapping)?;
    let inputs = inputs::open(workspace, &arguments.paths, Wanted::Records, mapping).await?;
    let ([errors, _], waiting) = (inspect::unread(workspace), workspace.waiting());
    let (of_numbers, others): (Vec<_>, Vec<_>) =
        waiting.iter().partition(|file| file.question.option == "decimal-mark");
    let mut errors = [inputs.errors, errors].concat();
    errors.extend(of_numbers.iter().map(|file| inspect::with_flags(&file.name, &file.question)));
    let skipped = workspace
        .unread()
        .into_iter()
        .filter(|problem| problem.kind == ProblemKind::Foreign)
        .filter_map(|problem| problem.source);
    let logs = workspace.logs().into_iter().flat_map(|log| log.info.files.clone());
    let named = skipped
        .chain(logs)
        .chain(others.iter().map(|file| file.name.clone()))
        .filter(|path| inputs.origins.given.contains(path));
    errors.extend(
        named.map(|path| {
            format!("{path}: it is not a table of scores, with a column 'run', 'task' or 'metric'")
        }),
    );
    output::print_problems(&[], &errors);
    ensure!(!workspace.score_tables().is_empty(), "no table of scores was found in the paths given");
    let mut analysis = finish(workspace, arguments, None)?;
    for shared in workspace.shared() {
        let file = shared.table().map_or("", |table| &table.file);
        let own = shared.stored.warnings.iter().map(|warning| episcope_core::report::about(file, warning));
        let new: Vec<_> = own.filter(|warning| !analysis.warnings.contains(warning)).collect();
        analysis.warnings.extend(new);
    }
    let is_sound = report_problems(&analysis) && errors.is_empty();
    analysis.warnings.extend(errors);
    if arguments.has("json") { output::print_json(&analysis) } else { print(&analysis) }?;
    Ok(is_sound)
}

#[derive(serde::Serialize)]
struct MergeReport {
    #[serde(flatten)]
    merged: Merged,
    findings: Vec<ReportedFinding>,
    statistics: Analysis,
}

pub async fn merge(workspace: &Workspace, arguments: &Arguments) -> Result<bool> {
    check(workspace, arguments)?;
    let save = Destination::check(WORKSPACE_FILE, arguments, &arguments.paths)?;
    let piece = |path: &std::path::PathBuf| {
        Ok((path.display().to_string(), inputs::text(path).map_err(|why| Problem::from(format!("{why:#}")))?))
    };
    let merged = workspace.merge(arguments.paths.iter().map(piece))?;
    let results = workspace.shown_results();
    let findings = match findings::are_wanted(arguments, &results) {
        true => workspace.findings_of(&results).await?,
        false => Vec::new(),
    };
    if let Some(save) = save.filter(|_| !workspace.is_empty()) {
        save.save(workspace, &inputs::origins(merged.paths()), merged.errors.is_empty()).await?;
    }
    let statistics = finish(workspace, arguments, merged.setting("agent"))?;
    output::print_problems(&merged.warnings, &merged.errors);
    let is_sound = report_problems(&statistics) && merged.errors.is_empty();
    if arguments.has("json") {
        output::print_json(&MergeReport { merged, findings, statistics })?;
    } else {
        output::print_summaries(results.iter())?;
        findings::print(&findings, &results)?;
        writeln!(std::io::stdout())?;
        print(&statistics)?;
    }
    Ok(is_sound)
}

/// Whether there was no error.
pub fn report_problems(analysis: &Analysis) -> bool {
    output::print_problems(&analysis.warnings, analysis.error.as_slice());
    analysis.error.is_none()
}
