//! Times both backends on this machine, through the same path as a run.

use episcope_core::policy::{PolicyFiles, PolicyFormat};
use episcope_core::protocol::{EngineReply, GpuInfo};
use episcope_core::request::{Job, MAX_EPISODES};
use episcope_core::text::{abbreviated, counted};
use leptos::prelude::*;

use super::backend::{find_gpu, test_backends};
use super::evaluate::seconds_now;
use super::task::Task;
use super::{Policy, Workspace};
use crate::workers::{cores, expect_reply};

const EXAMPLES: [(&str, PolicyFormat); 3] = [
    ("ppo_CartPole-v1.zip", PolicyFormat::Sb3Zip),
    ("sac_Pendulum-v1.onnx", PolicyFormat::Onnx),
    ("ppo_Acrobot-v1.zip", PolicyFormat::Sb3Zip),
];
/// A job is doubled until it takes this long, and is then timed so many times.
const SECONDS: f64 = 0.6;
const REPEATS: usize = 3;

pub const BENCHMARK_HEADER: [&str; 5] =
    ["Environment", "Network", "CPU, steps/s", "GPU, steps/s", "GPU self-test"];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Benchmark {
    pub machine: String,
    pub rows: Vec<[String; 5]>,
}

impl Benchmark {
    pub fn markdown(&self) -> String {
        let line = |cells: &[String; 5]| format!("| {} |\n", cells.join(" | "));
        let head = [BENCHMARK_HEADER.map(Into::into), ["---"; 5].map(Into::into)];
        let browser = gloo::utils::window().navigator().user_agent().unwrap_or_default();
        let table: String = head.iter().chain(&self.rows).map(line).collect();
        format!(
            "Episcope {}: {}\n{browser}\n\n{table}\nMedian (least to most) of {REPEATS} runs.\n",
            env!("CARGO_PKG_VERSION"),
            self.machine
        )
    }
}

impl Workspace {
    /// Of the ticked policies, or else of three examples. `shown` follows it as it goes.
    pub async fn benchmark(self, is_of_ticked: bool, shown: RwSignal<Benchmark>) -> Result<(), String> {
        self.cancel();
        self.playback.playing.set(false);
        let (gpu, workers) = (find_gpu().await?, self.workers.get_untracked().unwrap_or_else(cores));
        let adapter = gpu.as_ref().map_or("no WebGPU".into(), |gpu| {
            format!("{}{}", gpu.name, if gpu.software { " (software)" } else { "" })
        });
        shown.set(Benchmark {
            machine: format!("{}; {adapter}", counted(workers, "CPU worker")),
            rows: Vec::new(),
        });
        let mut policies = if is_of_ticked { self.selected_policies() } else { Vec::new() };
        for (name, format) in EXAMPLES.into_iter().filter(|_| !is_of_ticked) {
            let file = crate::files::example(name).await?;
            let files = PolicyFiles {
                format,
                model: file.path.clone(),
                parts: Vec::new(),
                statistics: None,
                configs: Vec::new(),
            };
            policies.push(Policy::new(self.next_id(), name.into(), 0, Default::default(), files, vec![file]));
        }
        for policy in &policies {
            let row = self
                .benchmark_row(policy, gpu.as_ref())
                .await
                .map_err(|why| format!("{}: {why}", policy.name))?;
            shown.write().rows.push(row);
        }
        Ok(())
    }

    async fn benchmark_row(self, policy: &Policy, gpu: Option<&GpuInfo>) -> Result<[String; 5], String> {
        let (reference, (info, setup)) = (policy.reference(None), policy.describe(None).await?);
        let setup = setup?;
        let env = episcope_envs::find(&setup.env.value)?;
        let first =
            Job { first_seed: 0, episodes: setup.lanes as u32, horizon: env.horizon, stochastic: false };
        let speed = async |is_on_gpu: bool| {
            let (mut job, mut rates) = (first, Vec::new());
            // The first run also starts workers and compiles, so it never counts.
            for round in 0.. {
                let task =
                    Task { workspace: self, policy, reference: &reference, job, started: seconds_now() };
                let table = match is_on_gpu {
                    true => match task.on_gpu(false).await? {
                        EngineReply::GpuFailed(why) => return Ok(why),
                        reply => expect_reply!(Ok::<_, String>(reply), EngineReply::Ran(table) => table)?,
                    },
                    false => task.on_cpu(&env, setup.lanes).await?.0,
                };
                let seconds = seconds_now() - task.started;
                if rates.is_empty() && seconds < SECONDS && job.episodes < MAX_EPISODES {
                    job.episodes =
                        (job.episodes * if seconds < SECONDS / 8.0 { 8 } else { 2 }).min(MAX_EPISODES);
                } else if round > 0 {
                    let rate = table.steps() as f64 / seconds;
                    rates.insert(rates.partition_point(|other| *other < rate), rate);
                }
                if rates.len() == REPEATS {
                    break;
                }
            }
            let [least, median, most] = [0, REPEATS / 2, REPEATS - 1].map(|rank| abbreviated(rates[rank]));
            Ok::<_, String>(format!("{median} ({least} to {most})"))
        };
        let on_cpu = speed(false).await?;
        let (on_gpu, test) = match (gpu, &setup.gpu_obstacle) {
            (None, _) => ("no adapter".into(), "–".into()),
            (_, Some(why)) => (why.clone(), "–".into()),
            (Some(gpu), None) => match test_backends(&reference, &policy.contents, first).await?.fault {
                Some(why) => ("not timed".into(), format!("failed: {why}")),
                None if gpu.software => ("not timed: a software adapter".into(), "passed".into()),
                None => (speed(true).await?, "passed".into()),
            },
        };
        let network = match setup.multiplications_per_step {
            0 => info.architecture,
            count => format!("{} weights", episcope_core::text::grouped(count)),
        };
        Ok([episcope_envs::label(&env.id), network, on_cpu, on_gpu, test])
    }
}
