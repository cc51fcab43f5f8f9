//! Times both backends on this machine, through the same loop as a run.

use std::sync::Arc;

use episcope_core::problem::{Problem, ProblemKind};
use episcope_core::protocol::{GpuInfo, Reading, Wanted};
use episcope_core::request::{Actions, Backend, Job, MAX_EPISODES, RunSettings};
use episcope_core::text::{abbreviated, counted, grouped};

use crate::dispatch::Dispatch;
use crate::tasks::Kind;
use crate::{File, Opening, Policy, Result, Source, Workspace};

/// A job is doubled until it takes this long, and is then timed so many times.
const SECONDS: f64 = 0.6;
pub const BENCHMARK_REPEATS: usize = 3;
pub const BENCHMARK_HEADER: [&str; 5] =
    ["Environment", "Network", "CPU, steps/s", "GPU, steps/s", "GPU self-test"];

impl Workspace {
    /// Of the policies in `files`, or else of the ticked ones. `show` gets the machine and the rows so far.
    pub async fn benchmark(
        &self,
        files: Option<Vec<File>>,
        show: &dyn Fn(&str, &[[String; 5]]),
    ) -> Result<()> {
        self.cancel();
        self.player.playing.set(false);
        let gpu = self.find_gpu().await?;
        let adapter = gpu.as_ref().map_or("no WebGPU".into(), |gpu| {
            format!("{}{}", gpu.name, if gpu.software { " (software)" } else { "" })
        });
        let (machine, mut rows) =
            (format!("{}; {adapter}", counted(self.worker_count(), "CPU worker")), Vec::new());
        show(&machine, &rows);
        let (apart, policies) = match files {
            Some(files) => {
                let apart = self.apart_with(files).await?;
                let policies = apart.policies();
                (apart, policies)
            }
            None => (self.apart(), self.selected_policies()),
        };
        for policy in &policies {
            rows.push(
                apart.benchmark_row(policy, gpu.as_ref()).await.map_err(|why| why.about(&policy.name))?,
            );
            show(&machine, &rows);
        }
        Ok(())
    }

    /// For work that is to leave no trace in this workspace.
    fn apart(&self) -> Self {
        let apart = Self::new(self.host.clone());
        apart.last_id.set(self.next_id() + (1 << 30));
        apart.workers.set(self.workers.get());
        apart
    }

    pub(crate) async fn apart_with(&self, files: Vec<File>) -> Result<Self> {
        let (apart, given) = (self.apart(), files.iter().map(|file| file.path.clone()).collect());
        apart
            .open(Opening {
                files,
                reading: Reading { wanted: Wanted::Policies, given, ..Reading::default() },
            })
            .await?;
        // Engines know a policy by its id.
        self.last_id.set(apart.last_id.get() - (1 << 30));
        Ok(apart)
    }

    async fn benchmark_row(
        &self,
        policy: &Source<Arc<Policy>>,
        gpu: Option<&GpuInfo>,
    ) -> Result<[String; 5]> {
        let settings = RunSettings::default();
        let described = self.describe_under(policy, &settings).await;
        let mut dispatch =
            Dispatch::new(policy.runnable(&settings), described.settled()?, Actions::Greedy, Kind::Quiet)?;
        let setup = dispatch.setup.clone();
        let job = Job {
            first_seed: 0,
            episodes: setup.lanes as u32,
            horizon: dispatch.env.horizon,
            stochastic: false,
        };
        let on_cpu = self.speed(&dispatch, job).await?;
        dispatch.backend = Backend::Gpu;
        let (on_gpu, test) = match (gpu, &setup.gpu_obstacle) {
            (None, _) => ("no adapter".into(), "–".into()),
            (_, Some(why)) => (why.clone(), "–".into()),
            (Some(gpu), None) => match self.test_backends(&dispatch.policy, job).await?.fault {
                Some(why) => ("not timed".into(), format!("failed: {why}")),
                None if gpu.software => ("not timed: a software adapter".into(), "passed".into()),
                None => (self.speed(&dispatch, job).await?, "passed".into()),
            },
        };
        let network = match setup.multiplications_per_step {
            0 => described.info.map(|info| info.architecture.clone()).unwrap_or_default(),
            count => format!("{} weights", grouped(count)),
        };
        Ok([episcope_envs::label(&dispatch.env.id), network, on_cpu, on_gpu, test])
    }

    async fn speed(&self, dispatch: &Dispatch, mut job: Job) -> Result<String> {
        let (mut rates, mut is_first) = (Vec::new(), true);
        while rates.len() < BENCHMARK_REPEATS {
            let started = self.host.seconds();
            let table = match self.play_episodes(dispatch, job).await {
                Err(Problem { kind: ProblemKind::Gpu, cause, .. }) => return Ok(cause),
                played => played?.0,
            };
            let seconds = self.host.seconds() - started;
            if rates.is_empty() && seconds < SECONDS && job.episodes < MAX_EPISODES {
                job.episodes = (job.episodes * if seconds < SECONDS / 8.0 { 8 } else { 2 }).min(MAX_EPISODES);
            } else if !is_first {
                // The first run also starts workers and compiles, so it never counts.
                let rate = table.steps() as f64 / seconds;
                rates.insert(rates.partition_point(|other| *other < rate), rate);
            }
            is_first = false;
        }
        let [least, median, most] =
            [0, BENCHMARK_REPEATS / 2, BENCHMARK_REPEATS - 1].map(|rank| abbreviated(rates[rank]));
        Ok(format!("{median} ({least} to {most})"))
    }
}
