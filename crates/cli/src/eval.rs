//! `episcope eval`: every policy on every environment. One failure does not stop the others.

use std::cell::LazyCell;
use std::io::Write;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Error, Result, bail};
use episcope_core::episode::EpisodeTable;
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::report::{EvalReport, Evaluation, about, redone_on_cpu};
use episcope_core::request::{Backend, Job, RunSettings};
use episcope_core::statistics::Summary;
use episcope_core::text::distinct_name;
use episcope_engine::{Agent, Loaded, Simulator};
use episcope_gpu::{Gpu, GpuError};

use episcope_saved::Content;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::arguments::EvalArguments;
use crate::inputs::{self, Found};
use crate::workspace::Draft;
use crate::{output, pool};

struct Evaluator<'a> {
    arguments: &'a EvalArguments,
    settings: RunSettings,
    gpu: LazyCell<Option<Gpu>>,
    warnings: Vec<String>,
}

pub fn run(arguments: &EvalArguments) -> Result<ExitCode> {
    let settings = arguments.settings();
    settings.validate().map_err(Error::msg)?;
    settings.env.iter().try_for_each(|id| episcope_envs::find(id).map(drop)).map_err(Error::msg)?;
    let Found { policies, corrections, mut errors, warnings } =
        inputs::find_policies(&arguments.paths, arguments.corrections.vecnormalize.as_deref())?;
    if policies.is_empty() && errors.is_empty() {
        bail!("no Stable-Baselines3 zip or ONNX policy was found in the paths given");
    }
    let csv = arguments.csv.as_deref().map(output::create_csv).transpose()?;

    let mut evaluator =
        Evaluator { arguments, settings, gpu: LazyCell::new(|| pollster::block_on(Gpu::find())), warnings };
    let mut evaluations = Vec::new();
    let mut draft = Draft::default();
    draft.snapshot.settings = evaluator.settings.clone();
    let paths: Vec<_> = policies.iter().map(|files| files.model.as_str()).collect();
    for files in &policies {
        let mut report = |error: Error| errors.push(about(&files.model, &format!("{error:#}")));
        let (saved, first) = (corrections.get(&files.model).cloned().unwrap_or_default(), evaluations.len());
        let loaded = inputs::load(files, &arguments.options(None, &saved));
        let Ok(loaded) = loaded.map(Rc::new).map_err(&mut report) else { continue };
        for env in evaluator.settings.environments() {
            evaluations.extend(
                evaluator.evaluate(files, &loaded, &arguments.options(env, &saved)).map_err(&mut report),
            );
        }
        if arguments.link || arguments.save.is_some() {
            let name = distinct_name(&files.model, &paths);
            add_policy(
                &mut draft,
                &name,
                &loaded,
                &arguments.options(None, &saved),
                &evaluations[first..],
                arguments.save.is_some(),
            )?;
        }
    }

    evaluator.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    if let Some(csv) = csv {
        output::write_csv(csv, &evaluations)?;
    }
    if let Some(path) = &arguments.save {
        draft.save(path)?;
    }
    let link =
        (arguments.link && !evaluations.is_empty()).then(|| draft.link(&arguments.site)).transpose()?;
    if arguments.json {
        let mut report = EvalReport::new(&evaluations, &evaluator.warnings, &errors);
        report.link = link;
        output::print_json(&report)?;
    } else {
        output::print_results(&evaluations)?;
        link.iter().try_for_each(|link| writeln!(std::io::stdout(), "\n{link}"))?;
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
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
    let source = draft.add(
        name,
        Content::Policy { hash: loaded.model.info.hash.clone() },
        whole.then(|| loaded.pack()).transpose()?,
    );
    source.corrections = episcope_saved::from_options(options);
    for evaluation in evaluations {
        source.warnings.extend(evaluation.setup.warnings_for(actions));
        source.warnings.dedup();
        let mut run = episcope_saved::Run::from(evaluation);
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

impl Evaluator<'_> {
    fn warn(&mut self, path: &str, warning: &str) {
        let warning = about(path, warning);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn evaluate(
        &mut self,
        files: &PolicyFiles,
        loaded: &Rc<Loaded>,
        options: &PolicyOptions,
    ) -> Result<Evaluation> {
        let path = &files.model;
        let agent = Rc::new(Agent::new(loaded, options)?);
        let setup = agent.setup.clone();
        setup.warnings_for(self.settings.actions).iter().for_each(|warning| self.warn(path, warning));
        let job = self.settings.job(agent.env.horizon, &setup);
        agent.env.check(&job).map_err(Error::msg)?.iter().for_each(|warning| self.warn(path, warning));
        let gpu = if self.settings.backend.may_use_gpu(&setup, &job) { self.gpu.clone() } else { None };
        let mut backend =
            self.settings.backend.resolve(&setup, gpu.as_ref().map(|gpu| &gpu.info)).map_err(Error::msg)?;

        let style = ProgressStyle::with_template("{wide_msg} {bar:30} {human_pos} / {human_len}")?;
        let bar = ProgressBar::new(job.episodes.into())
            .with_style(style)
            .with_message(path.clone())
            .with_finish(ProgressFinish::AndClear);
        let started = Instant::now();
        let on_gpu = gpu
            .filter(|_| backend == Backend::Gpu)
            .map(|gpu| pollster::block_on(run_on_gpu(&gpu, &agent, &job, &bar)));
        let table = match on_gpu {
            Some(Ok(table)) => table,
            Some(Err(error @ GpuError::Policy(_))) => return Err(error.into()),
            failure => {
                if let Some(Err(why)) = failure {
                    self.warn(path, &redone_on_cpu(&why.to_string()));
                    bar.reset();
                }
                backend = Backend::Cpu;
                let cores = std::thread::available_parallelism().map_or(1, usize::from);
                pool::run(
                    files,
                    agent.clone(),
                    options,
                    &job,
                    self.arguments.workers.map_or(cores, usize::from),
                    &bar,
                )?
            }
        };
        let summary = Summary::of(&table, agent.env.success).context("no episodes were run")?;
        Ok(Evaluation {
            policy: path.clone(),
            setup,
            job,
            backend,
            table,
            summary,
            success: agent.env.success,
            seconds: started.elapsed().as_secs_f64(),
        })
    }
}

async fn run_on_gpu(
    gpu: &Gpu,
    agent: &Agent,
    job: &Job,
    bar: &ProgressBar,
) -> Result<EpisodeTable, GpuError> {
    agent.compile(gpu).await?.run(job, &mut |progress| bar.set_position(progress.episodes.into())).await
}
