//! A compiled task, and the dispatches that run it.

use episcope_core::episode::{End, EpisodeTable, Trace};
use episcope_core::protocol::Progress;
use episcope_core::request::{Job, Probe, ProbeReply};
use episcope_envs::EnvSpec;
use episcope_envs::analytic::Dynamics;
use episcope_envs::rng::NumpyRng;
use episcope_policy::head::BadOutput;
use web_time::Instant;
use wgpu::BufferUsages;

use crate::{Gpu, GpuError, Task, shader};

const WORKGROUP_SIZE: u32 = 64;
/// Far below the shortest watchdog, and short enough for smooth progress.
const DISPATCH_SECONDS: f64 = 0.05;
/// Mesa's software driver silently leaves a shader's loops after 65,535 turns in all.
const SOFTWARE_ITERATIONS: usize = 60_000;
/// The words of `Episode` in `rollout.wgsl` that precede the state.
const HEADER_WORDS: usize = 6;

#[derive(Clone, Copy)]
enum Mode {
    Score = 0,
    Record = 1,
    Probe = 2,
}

/// Scoring, replays and probes share the one pipeline, so they share its arithmetic.
pub struct Program {
    gpu: Gpu,
    env: &'static EnvSpec,
    dynamics: Dynamics,
    output_len: usize,
    pipeline: wgpu::ComputePipeline,
    constants: wgpu::Buffer,
    /// The most episodes in one dispatch.
    pub batch: u32,
    most_steps: u32,
}

struct Played {
    table: EpisodeTable,
    last_state: Vec<f32>,
    records: Vec<f32>,
}

impl Program {
    pub async fn new(gpu: &Gpu, task: &Task<'_>) -> Result<Self, GpuError> {
        let dynamics = task.env.dynamics.filter(|_| task.network.next_state.is_none());
        let dynamics = dynamics.ok_or_else(|| {
            GpuError::Policy("the GPU runs only feed-forward policies on analytic environments".into())
        })?;
        let shader = shader::generate(task, &dynamics);
        let has_loop_limit = gpu.info.software && cfg!(not(target_arch = "wasm32"));
        let most_steps =
            if has_loop_limit { SOFTWARE_ITERATIONS / shader.iterations_per_step } else { 4_096 };
        if most_steps == 0 {
            return Err(GpuError::Device("the network is too large for this software adapter".into()));
        }

        let scope = gpu.device.push_error_scope(wgpu::ErrorFilter::Validation);
        let source = wgpu::ShaderSource::Wgsl(shader.source.into());
        let module = gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source });
        let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        if let Some(error) = scope.pop().await {
            return Err(GpuError::Device(format!("the GPU refused the shader: {error}")));
        }
        // Even a single step of a whole batch has to stay short.
        let iterations_per_dispatch = if gpu.info.software { 1 << 21 } else { 1 << 27 };
        Ok(Self {
            gpu: gpu.clone(),
            env: task.env,
            dynamics,
            output_len: task.head.width,
            pipeline,
            constants: gpu.buffer(BufferUsages::STORAGE, bytemuck::cast_slice(&shader.constants)),
            batch: (iterations_per_dispatch / shader.iterations_per_step)
                .next_power_of_two()
                .clamp(64, 1 << 18) as u32,
            most_steps: most_steps as u32,
        })
    }

    pub async fn run(
        &self,
        job: &Job,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<EpisodeTable, GpuError> {
        let mut table = EpisodeTable::blank(job.episodes as usize, 1);
        let mut progress = Progress::default();
        for first in (0..job.episodes).step_by(self.batch as usize) {
            let part = job.part(first, self.batch.min(job.episodes - first));
            let mut on_dispatch = |done: Progress| {
                progress = progress + done;
                on_progress(progress);
            };
            table.paste(first as usize, &self.play(&part, Mode::Score, &[], &mut on_dispatch).await?.table);
        }
        Ok(table)
    }

    /// Every step of the job's first episode.
    pub async fn replay(&self, job: &Job) -> Result<Trace, GpuError> {
        let mut trace = self.env.empty_trace();
        let row_len = trace.states.len() + trace.actions.len() + 1;
        let played = self
            .play(&job.part(0, 1), Mode::Record, &vec![0.0; job.horizon as usize * row_len], &mut drop)
            .await?;
        for row in played.records.chunks_exact(row_len).take(played.table.lengths[0] as usize) {
            let channels = trace.states.iter_mut().chain(&mut trace.actions).chain(&mut trace.rewards);
            channels.zip(row).for_each(|(channel, value)| channel.values.push((*value).into()));
        }
        trace
            .states
            .iter_mut()
            .zip(played.last_state)
            .for_each(|(channel, value)| channel.values.push(value.into()));
        Ok(Trace { total_return: played.table.returns[0], end: played.table.ends[0], ..trace })
    }

    pub async fn probe(&self, probe: &Probe) -> Result<ProbeReply, GpuError> {
        let observation_len = self.env.observation_space.flat_len();
        probe.validate(observation_len).map_err(GpuError::Policy)?;
        let reply_len = self.output_len + self.env.actions.len();
        let padded = |row: &Vec<f32>| [row.as_slice(), &vec![0.0; reply_len]].concat();
        let mut reply = ProbeReply::default();
        for (index, observations) in probe.observations.chunks(self.batch as usize).enumerate() {
            let first_seed = probe.seed + index as u64 * u64::from(self.batch);
            let job = Job {
                first_seed,
                episodes: observations.len() as u32,
                horizon: 1,
                stochastic: probe.stochastic,
            };
            let played = self
                .play(&job, Mode::Probe, &observations.iter().flat_map(padded).collect::<Vec<_>>(), &mut drop)
                .await?;
            for row in played.records.chunks_exact(observation_len + reply_len).take(observations.len()) {
                let (output, action) = row[observation_len..].split_at(self.output_len);
                reply.outputs.push(output.to_vec());
                reply.actions.push(action.to_vec());
            }
        }
        Ok(reply)
    }

    /// Start states are drawn on the CPU, by NumPy's generator.
    fn starts(&self, job: &Job) -> Vec<u32> {
        let (mut words, mut state) = (Vec::new(), vec![0.0; self.env.state.len()]);
        for seed in job.first_seed..job.first_seed + u64::from(job.episodes) {
            state.fill(0.0);
            (self.dynamics.start)(&mut NumpyRng::new(seed), &mut state);
            words.extend([seed as u32, (seed >> 32) as u32, 0, 0, 0, 0]);
            words.extend(state.iter().map(|&value| (value as f32).to_bits()));
        }
        words
    }

    async fn play(
        &self,
        job: &Job,
        mode: Mode,
        records: &[f32],
        on_dispatch: &mut dyn FnMut(Progress),
    ) -> Result<Played, GpuError> {
        let gpu = &self.gpu;
        gpu.check()?;
        let settings = gpu.buffer(BufferUsages::UNIFORM, &[0; 8]);
        let [episodes, recorded, tally] = [&self.starts(job), bytemuck::cast_slice(records), &[]]
            .map(|words| gpu.buffer(BufferUsages::STORAGE, words));
        let buffers = [&settings, &self.constants, &episodes, &recorded, &tally];
        let entries: Vec<_> = (0..)
            .zip(buffers)
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let layout = self.pipeline.get_bind_group_layout(0);
        let bindings = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });

        let (mut ended, mut steps) = (0, 1);
        while ended < job.episodes {
            let started = Instant::now();
            gpu.write(&settings, &[job.episodes, steps, job.horizon, job.stochastic.into(), mode as u32]);
            gpu.write(&tally, &[0, 0]);
            self.dispatch(&bindings, job.episodes);
            let counts = gpu.read(&tally).await?;
            if counts[..2] == [0, 0] {
                return Err(GpuError::Device("the GPU stopped making progress".into()));
            }
            ended += counts[0];
            on_dispatch(Progress { episodes: counts[0], steps: counts[1].into() });
            let growth = (DISPATCH_SECONDS / started.elapsed().as_secs_f64().max(1e-4)).min(4.0);
            steps = ((f64::from(steps) * growth).round() as u32).clamp(1, self.most_steps);
        }
        let words = gpu.read(&episodes).await?;
        let records = if records.is_empty() { Vec::new() } else { gpu.read(&recorded).await? };
        // A browser would free these only when it next collects garbage.
        [episodes, recorded].iter().for_each(wgpu::Buffer::destroy);
        let floats = |words: &[u32]| words.iter().copied().map(f32::from_bits).collect();
        let row_len = HEADER_WORDS + self.env.state.len();
        Ok(Played {
            table: outcomes(job, &words, row_len)?,
            last_state: floats(&words[HEADER_WORDS..row_len]),
            records: floats(&records),
        })
    }

    fn dispatch(&self, bindings: &wgpu::BindGroup, episodes: u32) {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(episodes.div_ceil(WORKGROUP_SIZE), 1, 1);
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }
}

/// Reads `Episode` structures, with the status numbers of `rollout.wgsl`.
fn outcomes(job: &Job, words: &[u32], row_len: usize) -> Result<EpisodeTable, GpuError> {
    let mut table = EpisodeTable::default();
    for (seed, row) in (job.first_seed..).zip(words.chunks_exact(row_len)) {
        let (length, status) = (row[2], row[3]);
        let failure = |why: BadOutput| GpuError::Policy(format!("{why} (seed {seed}, step {length})"));
        table.ends.push(match status {
            1 => return Err(failure(BadOutput::NotFinite)),
            2 => return Err(failure(BadOutput::NoSuchAction)),
            3 => return Err(failure(BadOutput::Negative)),
            4 => End::Terminated,
            5 => End::Truncated,
            _ => return Err(GpuError::Device("the GPU left an episode unfinished".into())),
        });
        table.lengths.push(length);
        table.returns.push(f64::from(f32::from_bits(row[4])) + f64::from(f32::from_bits(row[5])));
    }
    Ok(table)
}
