//! A suite's statistics and result files, for `eval`, `merge` and `stats`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Error, Result, bail};
use clap::Args;
use episcope_core::rollout::{DecimalMark, Mapping};
use episcope_core::setting::Flag;
use episcope_core::suite::result_csv::{self, Accumulator, ResultFile};
use episcope_core::suite::{Analysis, Estimate, STATISTICS_FLAGS, Score, ScoreTable, Spread, analyse};
use episcope_core::text::{brief, decimals_for, fixed, percent};
use episcope_envs::foreign::is_solved_if_paid;

use crate::answer_flags::{AnswerFlags, FlagList};
use crate::arguments::choice;
use crate::{destination, inputs, output, walk};

#[derive(Args)]
#[command(next_help_heading = "Statistics over runs")]
pub struct SuiteArguments {
    #[command(flatten)]
    pub statistics: AnswerFlags<Self>,
    /// Write a result CSV for each method into this folder; no file is overwritten
    #[arg(long, value_name = "FOLDER")]
    pub results: Option<PathBuf>,
    /// Their layout: mean has a column for each run, none one for each episode
    #[arg(long, default_value = "mean", value_parser = choice::<Accumulator>())]
    accumulator: Accumulator,
}

impl FlagList for SuiteArguments {
    const FLAGS: &'static [Flag] = STATISTICS_FLAGS;
}

impl SuiteArguments {
    /// Called before a run, so that a bad flag or path costs no time.
    pub fn check(&self) -> Result<()> {
        analyse(Vec::new(), &[], &self.statistics.answers, is_solved_if_paid)
            .error
            .map_or(Ok(()), |error| Err(Error::msg(error)))?;
        let create = |folder: &PathBuf| {
            let created = std::fs::create_dir_all(folder).map_err(Error::from);
            created
                .and_then(|()| destination::check_writable(folder))
                .with_context(|| format!("--results cannot write to the folder {}", folder.display()))
        };
        self.results.iter().try_for_each(create)
    }

    /// Writes the result files, and computes the statistics.
    pub fn finish(&self, scores: Vec<Score>, tables: &[ScoreTable], agent: Option<&str>) -> Result<Analysis> {
        let mut failure = None;
        if let Some(folder) = &self.results {
            let files = result_csv::write(
                scores.clone(),
                tables,
                &self.statistics.answers,
                self.accumulator,
                agent.unwrap_or("agent"),
                is_solved_if_paid,
            );
            failure = files.map_err(Error::msg)?.iter().try_for_each(|file| write_new(folder, file)).err();
        }
        // A full disk must not cost the results that can still be printed.
        let analysis = analyse(scores, tables, &self.statistics.answers, is_solved_if_paid);
        Ok(Analysis { error: failure.map(|error| format!("{error:#}")).or(analysis.error), ..analysis })
    }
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
    eprintln!("wrote {}; its columns follow {}", path.display(), file.runs.join(", ").escape_debug());
    Ok(())
}

/// `episcope stats`.
pub fn of_tables(
    paths: &[PathBuf],
    json: bool,
    decimal_mark: Option<DecimalMark>,
    arguments: &SuiteArguments,
) -> Result<ExitCode> {
    arguments.check()?;
    let read = inputs::read_all(paths, |_| false)?;
    let opened =
        episcope_records::open_with(&read.files, &|_| Mapping { decimal_mark, ..Mapping::default() });
    let mut errors = walk::errors(&read.unread, walk::is_named_as_record);
    errors.extend(opened.errors.iter().map(ToString::to_string));
    let is_named = |path: &&String| paths.iter().any(|named| named == Path::new(path));
    let others = opened
        .skipped
        .iter()
        .map(|skipped| &skipped.file.path)
        .chain(opened.logs.iter().flat_map(|log| &log.files))
        .chain(
            opened.questions.iter().filter(|(_, asked)| asked.option != "decimal-mark").map(|(path, _)| path),
        );
    let of_numbers = opened.questions.iter().filter(|(_, asked)| asked.option == "decimal-mark");
    errors.extend(of_numbers.map(|(path, question)| crate::inspect::with_flags(path, question)));
    errors.extend(
        others.filter(is_named).map(|path| {
            format!("{path}: it is not a table of scores, with a column 'run', 'task' or 'metric'")
        }),
    );
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    if opened.scores.is_empty() {
        bail!("no table of scores was found in the paths given");
    }
    let mut analysis = arguments.finish(Vec::new(), &opened.scores, None)?;
    analysis.warnings.extend(opened.score_warnings);
    let is_sound = report_problems(&analysis) && errors.is_empty();
    analysis.warnings.extend(errors);
    if json { output::print_json(&analysis) } else { print(&analysis) }?;
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Whether there was no error.
pub fn report_problems(analysis: &Analysis) -> bool {
    analysis.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    analysis.error.iter().for_each(|error| eprintln!("error: {error}"));
    analysis.error.is_none()
}

fn spread(spread: Option<Spread>) -> [String; 2] {
    let Some(Spread { mean, std, quartiles, .. }) = spread else { return ["-".into(), "-".into()] };
    let number = |value: f64| fixed(value, decimals_for(mean.abs().max(1.0), 3));
    [format!("{} +/- {}", number(mean), number(std)), quartiles.map(number).join("--")]
}

fn estimate(Estimate { value, ci95 }: Estimate) -> String {
    let decimals = decimals_for(value.abs().max(1.0), 4);
    let interval =
        ci95.map(|(low, high)| format!(" ({} to {})", fixed(low, decimals), fixed(high, decimals)));
    fixed(value, decimals) + &interval.unwrap_or_default()
}

pub fn print(analysis: &Analysis) -> Result<()> {
    let (mut out, name) =
        (std::io::stdout(), |text: &str| episcope_envs::label(text).escape_debug().to_string());
    if analysis.is_suite {
        let row = |cell: &episcope_core::suite::Cell| {
            // A file of single episodes that was not split has only their spread to show.
            let returns = cell.return_over_episodes.filter(|_| cell.runs[0].ends_with("(all runs)"));
            let count =
                returns.map_or(cell.runs.len().to_string(), |spread| format!("{} episodes", spread.n));
            let pooled = cell
                .rate_over_episodes
                .map_or("-".into(), |rate| format!("{} to {}", percent(rate.ci95.0), percent(rate.ci95.1)));
            let names = [cell.method.escape_debug().to_string(), name(&cell.task), count];
            [
                &names[..],
                &spread(returns.or(Some(cell.return_over_runs))),
                &spread(cell.rate_over_runs),
                &[pooled],
            ]
            .concat()
        };
        let header = [
            "method",
            "environment",
            "runs",
            "return",
            "quartiles",
            "solved",
            "quartiles",
            "95% CI over episodes",
        ];
        output::print_table(&header, analysis.cells.iter().map(row), 2)?;
    }
    if !analysis.aggregates.is_empty() {
        writeln!(out, "\nAggregates of the {}, with 95% bootstrap intervals over runs:", analysis.score)?;
        let row = |all: &episcope_core::suite::Aggregate| {
            [
                vec![all.method.escape_debug().to_string()],
                [all.iqm, all.median, all.mean, all.optimality_gap].map(estimate).into(),
            ]
            .concat()
        };
        output::print_table(
            &["method", "IQM", "median", "mean", "optimality gap"],
            analysis.aggregates.iter().map(row),
            1,
        )?;
    }
    for pair in &analysis.improvements {
        writeln!(
            out,
            "P({} > {}) = {}",
            pair.method.escape_debug(),
            pair.over.escape_debug(),
            estimate(pair.probability)
        )?;
    }
    for curve in &analysis.curves {
        let points = curve
            .steps
            .iter()
            .zip(&curve.returns)
            .map(|(step, mean)| format!("{step}: {}", brief(mean.value)));
        writeln!(
            out,
            "{} on {}, by {}: {}",
            curve.run.escape_debug(),
            name(&curve.task),
            curve.unit,
            points.collect::<Vec<_>>().join(", ")
        )?;
    }
    for pair in &analysis.paired {
        let [first, second] = pair.policies.each_ref().map(|policy| policy.escape_debug());
        writeln!(
            out,
            "{first} less {second} on {}, paired over episodes: {}",
            name(&pair.env),
            estimate(pair.difference)
        )?;
    }
    Ok(())
}
