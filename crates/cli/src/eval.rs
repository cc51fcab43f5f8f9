//! `episcope eval`: the chosen policies on every environment. One failure does not stop the others.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::rc::Rc;

use anyhow::{Error, Result, bail};
use episcope_core::policy::{PolicyFormat, PolicyOptions};
use episcope_core::report::{EvalReport, Evaluation, about};
use episcope_core::request::Backend;
use episcope_core::suite::{CheckpointId, Chooser, places};
use episcope_engine::{Agent, Loaded, Simulator};

use episcope_policy::PolicyError;

use crate::arguments::{Corrections, EvalArguments, RunChoice};
use crate::eval_files::EvalFiles;
use crate::evaluator::Evaluator;
use crate::inputs::{self, Found};
use crate::questions::Questions;
use crate::workspace::Draft;
use crate::{output, pool, suite};

pub fn run(arguments: &EvalArguments) -> Result<ExitCode> {
    let (mut settings, shard) = arguments.settings()?;
    arguments.suite.check()?;
    let mut found = inputs::find_policies(&arguments.paths, &arguments.corrections)?;
    found.offer_plants(&mut settings.env);
    if found.policies.is_empty() && found.errors.is_empty() {
        bail!("no Stable-Baselines3 zip, ONNX policy or checkpoint was found in the paths given");
    }
    let chosen = choose(&arguments.paths, &arguments.corrections, &arguments.choice, &mut found)?;
    let outputs = EvalFiles::check(arguments, &found)?;

    let (mut evaluator, mut evaluations) = (Evaluator::new(settings.clone(), arguments.workers), Vec::new());
    let (mut draft, environments) = (Draft::default(), settings.environments());
    draft.snapshot.settings = settings;
    let paths: Vec<_> = chosen.iter().map(|(index, _)| found.policies[*index].model.as_str()).collect();
    let mut questions = Questions::default();
    pool::stop_on_interrupt();
    for (row, (index, place)) in chosen.iter().enumerate().take_while(|_| !pool::is_interrupted()) {
        let (files, first) = (&found.policies[*index], evaluations.len());
        let (name, saved) = (place.name(&files.model, &paths), found.options(files));
        let options = arguments.options(None, &saved);
        // A folder of zips may also hold some stray weights.
        let may_be_stray = files.format == PolicyFormat::Checkpoint
            && options.answers.0.is_empty()
            && !inputs::is_named(&arguments.paths, &files.model)
            && found.policies.iter().any(|other| other.format != PolicyFormat::Checkpoint);
        let mut report = |error: Error, options: &PolicyOptions| {
            let cause = error.downcast_ref::<PolicyError>();
            let asked = cause.map_or(&[][..], PolicyError::questions);
            let is_unsettled = matches!(cause, Some(PolicyError::Unsettled(..)))
                || asked.iter().any(|question| question.option == "activation");
            let (list, text) = match asked {
                _ if may_be_stray && is_unsettled => {
                    (&mut found.warnings, format!("it was passed over. {error:#}"))
                }
                [] => (&mut found.errors, format!("{error:#}")),
                _ => return questions.add(files, options, asked),
            };
            let text = about(&files.model, &text);
            list.extend(Some(text).filter(|text| !list.contains(text)));
        };
        let loaded = inputs::load(files, &options).map(Rc::new).map_err(|error| report(error, &options));
        let Ok(loaded) = loaded else { continue };
        let place = CheckpointId { step: place.step.or(loaded.model.info.step), ..place.clone() };
        for (column, env) in environments.iter().enumerate().take_while(|_| !pool::is_interrupted()) {
            let (position, count) =
                (row * environments.len() + column + 1, chosen.len() * environments.len());
            let caption = format!(
                "{position} of {count}: {name} {}",
                episcope_envs::label(env.as_deref().unwrap_or_default())
            );
            let options = arguments.options(env.clone(), &saved);
            let evaluation = evaluator.evaluate((files, &place), caption, &loaded, &options);
            evaluations.extend(evaluation.map_err(|error| report(error, &options)));
        }
        if arguments.link || arguments.save.is_some() {
            add_policy(
                &mut draft,
                &name,
                &loaded,
                &options,
                &evaluations[first..],
                arguments.save.is_some(),
            )?;
        }
    }

    let Found { mut warnings, mut errors, .. } = found.clone();
    warnings.append(&mut evaluator.warnings);
    errors.extend(
        pool::is_interrupted().then(|| "The run was interrupted; only its finished results follow.".into()),
    );
    draft.show_statistics(&arguments.suite.statistics.answers);
    draft.name_policies_within(&arguments.paths);
    errors.extend(outputs.write(&evaluations, &mut draft, errors.is_empty() && questions.is_empty()));
    warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    questions.print();
    let link =
        (arguments.link && !evaluations.is_empty()).then(|| draft.link(&arguments.site)).transpose()?;
    let scores = evaluations
        .iter()
        .map(|evaluation| evaluation.score(&evaluation.place.name(&evaluation.policy, &paths)));
    let agent = evaluations
        .first()
        .and_then(|evaluation| Some(evaluation.settings().into_iter().find(|(name, _)| *name == "agent")?.1));
    let analysis = arguments.suite.finish(scores.collect(), &[], agent)?;
    let is_sound = suite::report_problems(&analysis) && errors.is_empty() && questions.is_empty();
    if arguments.json {
        let mut report = EvalReport::new(&evaluations, &warnings, &errors);
        (report.link, report.shard, report.questions) = (link, shard, questions.as_json());
        output::print_json(&Report { report, statistics: analysis })?;
    } else {
        output::print_results(&evaluations, &paths)?;
        if evaluations.len() > 1 {
            writeln!(std::io::stdout())?;
        }
        suite::print(&analysis)?;
        link.iter().try_for_each(|link| writeln!(std::io::stdout(), "\n{link}"))?;
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

#[derive(serde::Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    report: EvalReport<'a>,
    statistics: episcope_core::suite::Analysis,
}

/// The positions and places of the policies that the flags choose.
pub fn choose(
    given: &[PathBuf],
    corrections: &Corrections,
    choice: &RunChoice,
    found: &mut Found,
) -> Result<Vec<(usize, CheckpointId)>> {
    let paths: Vec<_> = found.policies.iter().map(|files| files.model.as_str()).collect();
    let own = |(place, path): (CheckpointId, &&str)| {
        found.saved.get(*path).and_then(episcope_saved::to_place).unwrap_or(place)
    };
    let places: Vec<_> = places(&paths).into_iter().zip(&paths).map(own).collect();
    let (all, policies): (Vec<_>, _) = (places.iter().collect(), &found.policies);
    let is_named = |index: usize| inputs::is_named(given, paths[index]);
    let is_stored = |index: usize| policies[index].format == PolicyFormat::Checkpoint && !is_named(index);
    let mut is_readable = |index: usize| {
        inputs::load(&policies[index], &corrections.options(None, &found.options(&policies[index]))).is_ok()
    };
    let chooser = Chooser::new(&all, &choice.flags.answers);
    let mut chosen = chooser.choose(&is_stored, &mut is_readable).map_err(Error::msg)?;
    let lacking = chooser.lacking(&chosen);
    // Results follow the paths as they were given, and within a folder the runs.
    let argument = |index: &usize| given.iter().position(|path| Path::new(paths[*index]).starts_with(path));
    chosen.sort_by_key(argument);
    found.warnings.extend(lacking);
    Ok(chosen.into_iter().map(|index| (index, places[index].clone())).collect())
}

/// With `whole`, also the policy itself and the steps of its worst and best episodes.
fn add_policy(
    draft: &mut Draft,
    name: &str,
    loaded: &Rc<Loaded>,
    options: &PolicyOptions,
    evaluations: &[Evaluation],
    whole: bool,
) -> Result<()> {
    let actions = draft.snapshot.settings.actions;
    let packed = whole.then(|| loaded.pack()).transpose()?;
    let source = draft.add_policy(&loaded.files.model, name, &loaded.model.info.hash, packed);
    source.corrections = episcope_saved::from_options(options);
    evaluations.first().into_iter().for_each(|evaluation| source.set_place(&evaluation.place));
    for evaluation in evaluations {
        source.warnings.extend(evaluation.setup.check(actions).unwrap_or_default());
        source.warnings.extend(
            episcope_envs::find(&evaluation.setup.env.value)
                .and_then(|env| env.check(&evaluation.job))
                .map_err(Error::msg)?,
        );
        source
            .warnings
            .extend(evaluation.summary.failure_warning(&episcope_envs::label(&evaluation.setup.env.value)));
        source.warnings.dedup();
        let mut run = episcope_saved::StoredResult::from(evaluation);
        // The page replays GPU episodes itself, and says if they come out differently.
        if whole && evaluation.backend == Backend::Cpu {
            let agent = Agent::new(loaded, &PolicyOptions { env: Some(run.env.clone()), ..options.clone() })?;
            let mut simulator = Simulator::of(Rc::new(agent))?;
            for extreme in [evaluation.summary.min, evaluation.summary.max] {
                let episode =
                    evaluation.table.returns.iter().position(|value| *value == extreme).unwrap_or(0) as u32;
                run.traces.push((episode, simulator.replay(&evaluation.job.part(episode, 1))?));
            }
        }
        source.runs.push(run);
    }
    Ok(())
}
