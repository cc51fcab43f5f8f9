//! `episcope eval`: every policy on every environment. One failure does not stop the others.

use std::cell::LazyCell;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Error, Result, bail};
use episcope_core::episode::EpisodeTable;
use episcope_core::report::{EvalReport, Evaluation, about, redone_on_cpu};
use episcope_core::request::{Backend, Job, RunSettings};
use episcope_core::statistics::Summary;
use episcope_engine::{Agent, Loaded};
use episcope_gpu::{Gpu, GpuError};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::arguments::EvalArguments;
use crate::inputs::{self, Found};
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
    let Found { policies, mut errors, warnings } =
        inputs::find_policies(&arguments.paths, arguments.corrections.vecnormalize.as_deref())?;
    if policies.is_empty() && errors.is_empty() {
        bail!("no Stable-Baselines3 zip or ONNX policy was found in the paths given");
    }
    let csv = arguments.csv.as_deref().map(output::create_csv).transpose()?;

    let mut evaluator =
        Evaluator { arguments, settings, gpu: LazyCell::new(|| pollster::block_on(Gpu::find())), warnings };
    let mut evaluations = Vec::new();
    for files in &policies {
        let outcomes = match inputs::load(files).map(Rc::new) {
            Ok(loaded) => evaluator
                .settings
                .environments()
                .into_iter()
                .map(|env| evaluator.evaluate(&loaded, env))
                .collect(),
            Err(error) => vec![Err(error)],
        };
        for outcome in outcomes {
            match outcome {
                Ok(evaluation) => evaluations.push(evaluation),
                Err(error) => errors.push(about(&files.model, &format!("{error:#}"))),
            }
        }
    }

    evaluator.warnings.iter().for_each(|warning| eprintln!("warning: {warning}"));
    errors.iter().for_each(|error| eprintln!("error: {error}"));
    if let Some(csv) = csv {
        output::write_csv(csv, &evaluations)?;
    }
    if arguments.json {
        output::print_json(&EvalReport::new(&evaluations, &evaluator.warnings, &errors))?;
    } else {
        output::print_results(&evaluations)?;
    }
    Ok(if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Evaluator<'_> {
    fn warn(&mut self, path: &str, warning: &str) {
        let warning = about(path, warning);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    fn evaluate(&mut self, loaded: &Rc<Loaded>, env: Option<String>) -> Result<Evaluation> {
        let (path, options) = (&loaded.files.model, self.arguments.options(env));
        let agent = Rc::new(Agent::new(loaded, &options)?);
        let setup = agent.setup.clone();
        setup.warnings_for(self.settings.stochastic).iter().for_each(|warning| self.warn(path, warning));
        let job = self.settings.job(agent.env.horizon, setup.sampling.is_some());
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
                    loaded,
                    agent.clone(),
                    &options,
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
