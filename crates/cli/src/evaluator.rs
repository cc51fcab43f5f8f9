//! Runs one policy on one environment, on the backend that suits it.

use std::cell::LazyCell;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Error, Result};
use episcope_core::episode::EpisodeTable;
use episcope_core::policy::{PolicyFiles, PolicyOptions};
use episcope_core::report::{Evaluation, about, redone_on_cpu};
use episcope_core::request::{Backend, BackendChoice, BackendTest, Job, RunSettings};
use episcope_core::statistics::Summary;
use episcope_core::suite::CheckpointId;
use episcope_engine::{Agent, Loaded, Simulator, test_backends};
use episcope_gpu::{Gpu, GpuError};
use episcope_policy::PolicyError;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::pool;

pub struct Evaluator {
    settings: RunSettings,
    workers: Option<u16>,
    gpu: LazyCell<Option<Gpu>>,
    pub warnings: Vec<String>,
}

impl Evaluator {
    pub fn new(settings: RunSettings, workers: Option<u16>) -> Self {
        Self {
            settings,
            workers,
            gpu: LazyCell::new(|| pollster::block_on(Gpu::find())),
            warnings: Vec::new(),
        }
    }

    fn warn(&mut self, path: &str, warning: &str) {
        let warning = about(path, warning);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// `caption` stands beside the progress bar.
    pub fn evaluate(
        &mut self,
        (files, place): (&PolicyFiles, &CheckpointId),
        caption: String,
        loaded: &Rc<Loaded>,
        options: &PolicyOptions,
    ) -> Result<Evaluation> {
        let path = &files.model;
        let agent = Rc::new(Agent::new(loaded, options)?);
        let setup = agent.setup.clone();
        setup
            .check(self.settings.actions)
            .map_err(PolicyError::Asks)?
            .iter()
            .for_each(|warning| self.warn(path, warning));
        let job = self.settings.job(agent.env.horizon, &setup);
        agent.env.check(&job).map_err(Error::msg)?.iter().for_each(|warning| self.warn(path, warning));
        let gpu = if self.settings.backend.may_use_gpu(&setup, &job) { self.gpu.clone() } else { None };
        let (mut backend, warning) =
            choose_backend(self.settings.backend, gpu.as_ref(), &agent, &job, self.workers)?;
        warning.iter().for_each(|warning| self.warn(path, warning));

        let style = ProgressStyle::with_template("{wide_msg} {bar:30} {human_pos} / {human_len}")?;
        let bar = ProgressBar::new(job.episodes.into())
            .with_style(style)
            .with_message(caption)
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
                pool::run(files, agent.clone(), options, &job, self.workers.map_or(cores, usize::from), &bar)?
            }
        };
        let summary = Summary::of(&table, agent.env.success).context("no episodes were run")?;
        summary.failure_warning(agent.env.base_id()).iter().for_each(|warning| self.warn(path, warning));
        Ok(Evaluation {
            policy: path.clone(),
            place: place.clone(),
            info: loaded.model.info.clone(),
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

/// `gpu` is the adapter that was found, if it may be used. A GPU that fails its self-test gives a warning.
pub fn choose_backend(
    choice: BackendChoice,
    gpu: Option<&Gpu>,
    agent: &Rc<Agent>,
    job: &Job,
    workers: Option<u16>,
) -> Result<(Backend, Option<String>)> {
    let backend = choice.resolve(&agent.setup, gpu.map(|gpu| &gpu.info)).map_err(Error::msg)?;
    let Some(gpu) = gpu.filter(|_| (choice, backend) == (BackendChoice::Auto, Backend::Gpu)) else {
        return Ok((backend, None));
    };
    let mut simulator = Simulator::of(agent.clone())?;
    let test = match pollster::block_on(async {
        test_backends(&mut simulator, &agent.compile(gpu).await?, job).await
    }) {
        Err(GpuError::Device(why)) => BackendTest::failed(why),
        outcome => outcome?,
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    Ok(test.verdict(workers.map_or(cores, usize::from)))
}

async fn run_on_gpu(
    gpu: &Gpu,
    agent: &Agent,
    job: &Job,
    bar: &ProgressBar,
) -> Result<EpisodeTable, GpuError> {
    agent.compile(gpu).await?.run(job, &mut |progress| bar.set_position(progress.episodes.into())).await
}
