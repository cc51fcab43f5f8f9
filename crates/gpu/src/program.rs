//! A compiled task, and what can be asked of it.

mod batch;
mod layout;
mod pace;

use std::cell::Cell;
use std::time::Duration;

use episcope_core::episode::{End, EpisodeTable, Trace};
use episcope_core::protocol::Progress;
use episcope_core::request::{Job, Probe, ProbeReply};
use episcope_core::scoring::{Scoring, Tally};
use episcope_core::study::{Breakdown, Detail, EpisodeOutcome, Study};
use episcope_envs::{Env, EnvSpec, Environment};
use episcope_policy::head::BadOutput;
use web_time::Instant;
use wgpu::BufferUsages;

use self::batch::{Batch, Mode};
use self::layout::{Finished, Layout};
use self::pace::Pace;
use crate::{Gpu, GpuError, Task, shader};

/// Mesa's software driver silently leaves a shader's loops after 65,535 turns in all.
const SOFTWARE_ITERATIONS: usize = 60_000;
/// Half of what WebGPU lets one binding hold.
const MOST_BUFFER_WORDS: usize = 1 << 24;
const MOST_BATCH: usize = 1 << 18;
const MOST_WORKGROUPS: u32 = 65_535;

/// Scoring, studies, replays and probes share the one pipeline, so they share its arithmetic.
pub struct Program {
    gpu: Gpu,
    env: Env,
    scoring: Box<Scoring>,
    layout: Layout,
    /// The environment's own, for each episode.
    word_count: usize,
    output_len: usize,
    pipeline: wgpu::ComputePipeline,
    constants: wgpu::Buffer,
    /// The most episodes that are on the device at once.
    pub batch: u32,
    /// The episodes of one workgroup: fewer than its threads if it computes the network as a tile.
    pub seats: u32,
    most: Pace,
    /// How many episodes the last dispatch could take, from which the next batch starts.
    width: Cell<u32>,
}

impl Program {
    pub async fn new(gpu: &Gpu, task: &Task<'_>) -> Result<Self, GpuError> {
        let equations =
            task.env.wgsl().ok_or_else(|| GpuError::Policy("the environment runs only on the CPU".into()))?;
        let shader = shader::generate(task, &equations);
        let has_loop_limit = gpu.info.software && cfg!(not(target_arch = "wasm32"));
        let most_steps = if has_loop_limit {
            SOFTWARE_ITERATIONS / (shader.iterations_per_step + shader.spare_iterations)
        } else {
            4_096
        };
        if most_steps == 0 {
            return Err(GpuError::Device("the network is too large for this software adapter".into()));
        }
        let layout = Layout::new(&task.env, task.outputs.state_len());
        let word_count = first_lane(&task.env)?.shader_words(0).len();
        let seats = shader.seats as u32;
        let queue_len = task.scoring.disturbances.each_step.delay as usize * task.env.actions.len();
        Ok(Self {
            gpu: gpu.clone(),
            env: task.env.clone(),
            scoring: Box::new(task.scoring.clone()),
            output_len: task.head.width,
            pipeline: gpu.pipeline(shader.source).await?,
            constants: gpu.buffer(BufferUsages::STORAGE, bytemuck::cast_slice(&shader.constants)),
            batch: MOST_BATCH.min(MOST_BUFFER_WORDS / layout.len().max(queue_len).max(word_count)) as u32,
            word_count,
            seats,
            most: Pace { episodes: MOST_WORKGROUPS * seats, steps: most_steps as u32 },
            width: Cell::new(Pace::FIRST.episodes),
            layout,
        })
    }

    pub async fn run(
        &self,
        job: &Job,
        on_progress: &mut dyn FnMut(Progress),
    ) -> Result<EpisodeTable, GpuError> {
        let mut table = EpisodeTable::blank(job.episodes as usize, self.env.rewards.len());
        table.measures = self.scoring.blank_measures(table.len());
        let (mut progress, metrics) = (Progress::default(), self.scoring.metrics());
        for first in (0..job.episodes).step_by(self.batch as usize) {
            let part = job.part(first, self.batch.min(job.episodes - first));
            let mut on_dispatch = |done: Progress| {
                progress = progress + done;
                on_progress(progress);
            };
            let (episodes, _) = self.play(&Batch::new(part, Mode::Score), &mut on_dispatch).await?;
            for (row, episode) in (first as usize..).zip(self.layout.read(&episodes)) {
                (table.ends[row], table.lengths[row]) = (episode.scored_end()?, episode.length());
                if table.ends[row] == End::Terminated {
                    let of_state =
                        self.env.dynamics.as_ref().map(|_| self.env.family.cause(&episode.state()));
                    table.set_cause(row, self.env.terminations, of_state.unwrap_or(episode.cause()));
                }
                let columns = std::iter::once(&mut table.returns).chain(&mut table.component_returns);
                columns.enumerate().for_each(|(component, column)| column[row] = episode.total(component));
                Tally::of_sums(&self.scoring, episode.length(), episode.discounted(), episode.total(0))
                    .finish(&self.scoring, &metrics, &mut table, row);
            }
        }
        Ok(table)
    }

    /// The steps per second of the job's start, which is played for about so long. The first dispatches only
    /// feel their way, so the second half of that time counts.
    pub async fn speed(&self, job: &Job, seconds: f64) -> Result<f64, GpuError> {
        const MOST_EPISODES: u32 = 1 << 16;
        let part = job.part(0, job.episodes.min(self.batch).min(MOST_EPISODES));
        let batch =
            Batch { patience: Some(Duration::from_secs_f64(seconds)), ..Batch::new(part, Mode::Score) };
        let (started, mut marks) = (Instant::now(), vec![(0.0, 0)]);
        let mut mark = |done: Progress| {
            marks.push((started.elapsed().as_secs_f64(), marks[marks.len() - 1].1 + done.steps))
        };
        self.play(&batch, &mut mark).await?;
        let (end, steps) = marks[marks.len() - 1];
        // A batch that ends sooner is timed whole, with the drawing of its start states.
        let (start, before) =
            marks.iter().rfind(|(time, _)| end >= seconds && *time <= end / 2.0).copied().unwrap_or_default();
        Ok((steps - before) as f64 / (end - start).max(1e-6))
    }

    /// Every step of the job's first episode.
    pub async fn replay(&self, job: &Job) -> Result<Trace, GpuError> {
        let blank = vec![0.0; job.horizon as usize * self.step_len()];
        let batch = Batch { records: &blank, ..Batch::new(job.part(0, 1), Mode::Record) };
        let (episodes, records) = self.play(&batch, &mut drop).await?;
        let episode = self.layout.read(&episodes).next().ok_or_else(layout::unfinished)?;
        Ok(Trace { end: episode.scored_end()?, ..self.trace(&episode, &records) })
    }

    /// Gives the outcomes in the order of `trials`.
    pub async fn study(&self, study: &Study, trials: &[u32]) -> Result<Vec<EpisodeOutcome>, GpuError> {
        let keeps_steps = study.detail == Detail::Steps;
        let record_len = if keeps_steps { study.job.horizon as usize * self.step_len() } else { 0 };
        let queue_len = self.longest_delay(Some(study)) as usize * self.env.actions.len();
        let most = (MOST_BUFFER_WORDS / record_len.max(queue_len).max(1)).clamp(1, self.batch as usize);
        let mut outcomes = Vec::new();
        for trials in trials.chunks(most) {
            let job = Job { episodes: trials.len() as u32, ..study.job };
            let (mode, records) =
                (if keeps_steps { Mode::Record } else { Mode::Score }, &vec![0.0; trials.len() * record_len]);
            let (episodes, records) = self
                .play(&Batch { records, trials: Some((study, trials)), ..Batch::new(job, mode) }, &mut drop)
                .await?;
            for (index, episode) in self.layout.read(&episodes).enumerate() {
                let end = match episode.end()? {
                    Err(BadOutput::NotFinite) => Err(Breakdown::Overflow),
                    _ => Ok(episode.scored_end()?),
                };
                let trace = match keeps_steps {
                    true => self.trace(&episode, &records[index * record_len..]),
                    false => Trace { total_return: episode.total(0), ..Trace::blank() },
                };
                outcomes.push(study.outcome(
                    trace,
                    end,
                    [episode.length(), episode.last_away()],
                    &episode.state(),
                ));
            }
        }
        Ok(outcomes)
    }

    fn step_len(&self) -> usize {
        self.env.state.len() + self.env.actions.len() + self.env.rewards.len()
    }

    fn trace(&self, episode: &Finished, records: &[f32]) -> Trace {
        let mut trace = self.env.empty_trace();
        for row in records.chunks_exact(self.step_len()).take(episode.length() as usize) {
            let channels = trace.states.iter_mut().chain(&mut trace.actions).chain(&mut trace.rewards);
            channels.zip(row).for_each(|(channel, value)| channel.values.push((*value).into()));
        }
        trace.states.iter_mut().zip(episode.state()).for_each(|(channel, value)| channel.values.push(value));
        Trace { total_return: episode.total(0), ..trace }
    }

    pub async fn probe(&self, probe: &Probe) -> Result<ProbeReply, GpuError> {
        let observation_len = self.env.observation_space.flat_len();
        probe.validate(observation_len).map_err(|why| GpuError::Policy(why.cause))?;
        let reply_len = self.output_len + self.env.actions.len();
        let padded = |row: &Vec<f32>| [row.as_slice(), &vec![0.0; reply_len]].concat();
        let most = if probe.sequential { probe.observations.len() } else { self.batch as usize };
        let mut reply = ProbeReply::default();
        for (index, observations) in probe.observations.chunks(most).enumerate() {
            let count = observations.len() as u32;
            let (episodes, horizon) = if probe.sequential { (1, count) } else { (count, 1) };
            let first_seed = probe.seed + (index * most) as u64;
            let job = Job { first_seed, episodes, horizon, stochastic: probe.stochastic };
            let records = &observations.iter().flat_map(padded).collect::<Vec<_>>();
            let (episodes, records) =
                self.play(&Batch { records, ..Batch::new(job, Mode::Probe) }, &mut drop).await?;
            self.layout.read(&episodes).try_for_each(|episode| episode.scored_end().map(drop))?;
            for row in records.chunks_exact(observation_len + reply_len).take(observations.len()) {
                let (output, action) = row[observation_len..].split_at(self.output_len);
                reply.outputs.push(output.to_vec());
                reply.actions.push(action.to_vec());
            }
        }
        Ok(reply)
    }
}

fn first_lane(env: &EnvSpec) -> Result<Box<dyn Environment>, GpuError> {
    env.lanes(1).map_err(|problem| GpuError::Policy(problem.to_string()))
}
