//! The dispatches that play one batch of episodes to their ends.

use std::time::Duration;

use episcope_core::disturbance::Disturbance;
use episcope_core::protocol::Progress;
use episcope_core::request::Job;
use episcope_core::study::{Study, Varied};
use web_time::Instant;
use wgpu::BufferUsages;

use super::pace::Pace;
use super::{Program, first_lane};
use crate::GpuError;

/// The words of `Settings` before its goal.
const SETTINGS_HEADER: usize = 12;

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Score = 0,
    Record = 1,
    Probe = 2,
}

pub(super) struct Batch<'a> {
    pub job: Job,
    pub mode: Mode,
    /// What the buffer of records holds at first.
    pub records: &'a [f32],
    /// One for each of the job's episodes, if they belong to a study.
    pub trials: Option<(&'a Study, &'a [u32])>,
    /// After this long, it is left unfinished.
    pub patience: Option<Duration>,
}

/// The episodes that are still running. A dispatch takes from the front, and puts back those that go on.
#[derive(Clone, Copy)]
struct Ring {
    front: u32,
    running: u32,
    /// Twice the batch, so that what is put back never overwrites what is being read.
    len: u32,
}

impl Batch<'_> {
    pub fn new(job: Job, mode: Mode) -> Self {
        Self { job, mode, records: &[], trials: None, patience: None }
    }

    /// `Settings` in `rollout.wgsl`.
    fn settings(
        &self,
        Pace { episodes, steps }: Pace,
        ring: Ring,
        delay: u32,
        program: &Program,
    ) -> Vec<u32> {
        let (Self { job, mode, .. }, study) = (self, self.trials.map(|(study, _)| study));
        let stops = study.is_none_or(|study| study.stops);
        let tolerance = study.map_or(-1.0, |study| study.goal.tolerance as f32).to_bits();
        let mut words = vec![episodes, steps, job.horizon, job.stochastic.into(), *mode as u32];
        words.extend([stops.into(), tolerance, delay]);
        words.extend([ring.front, ring.front + ring.running, ring.len, program.word_count as u32]);
        for goal in study.iter().map(|study| &study.goal) {
            for (index, target) in goal.target.iter().enumerate() {
                let [value, counts] = if target.is_nan() { [0.0; 2] } else { [*target as f32, 1.0] };
                words.extend([value, counts, goal.angles.contains(&index).into(), 0.0].map(f32::to_bits));
            }
        }
        words.resize(SETTINGS_HEADER + 4 * program.env.state.len(), 0);
        words
    }
}

impl Program {
    pub(super) fn longest_delay(&self, study: Option<&Study>) -> u32 {
        let swept = study.iter().flat_map(|study| &study.spans).find(|span| span.varied == Varied::Delay);
        swept.map_or(self.scoring.disturbances.each_step.delay, |span| span.range.1.ceil() as u32)
    }

    /// Start states are drawn on the CPU, by NumPy's generator. Gives the episodes, and the environment's words.
    fn starts(&self, batch: &Batch) -> Result<(Vec<u32>, Vec<u32>), GpuError> {
        let (mut episodes, mut words, mut lane) = (Vec::new(), Vec::new(), first_lane(&self.env)?);
        for episode in 0..batch.job.episodes {
            let trial = batch.trials.map(|(study, trials)| (study, trials[episode as usize]));
            let seed =
                trial.map_or(batch.job.first_seed + u64::from(episode), |(study, trial)| study.seed(trial));
            lane.reset(0, seed);
            words.extend(lane.shader_words(0));
            let mut fixed = if self.env.dynamics.is_some() { Vec::new() } else { lane.state(0).to_vec() };
            let (state, parameters) = lane.adjust(0).unwrap_or((&mut fixed, &mut []));
            self.scoring.disturbances.draw_parameters(seed, &[], parameters);
            let usual = self.scoring.disturbances.each_step;
            let disturbance = match (batch.mode, trial) {
                (Mode::Probe, _) => Disturbance::default(),
                (_, Some((study, trial))) => study.prepare(trial, usual, state, parameters),
                (_, None) => usual,
            };
            self.layout.write(&mut episodes, seed, disturbance, state, parameters);
        }
        Ok((episodes, words))
    }

    /// Gives the finished episodes and the records.
    pub(super) async fn play(
        &self,
        batch: &Batch<'_>,
        on_dispatch: &mut dyn FnMut(Progress),
    ) -> Result<(Vec<u32>, Vec<f32>), GpuError> {
        let (gpu, count) = (&self.gpu, batch.job.episodes);
        gpu.check()?;
        let (begun, delay) = (Instant::now(), self.longest_delay(batch.trials.map(|(study, _)| study)));
        let (mut ring, mut pace) = (
            Ring { front: 0, running: count, len: 2 * count },
            Pace { episodes: self.width.get(), steps: 1 },
        );
        let settings = gpu.buffer(BufferUsages::UNIFORM, &batch.settings(pace, ring, delay, self));
        let numbers: Vec<u32> = (0..ring.len).collect();
        let queues = vec![0; (count * delay) as usize * self.env.actions.len()];
        let (episodes, own) = self.starts(batch)?;
        let [episodes, recorded, tally, queues, numbers, own] =
            [&episodes, bytemuck::cast_slice(batch.records), &[], &queues, &numbers, &own]
                .map(|words| gpu.buffer(BufferUsages::STORAGE, words));
        let buffers = [&settings, &self.constants, &episodes, &recorded, &tally, &queues, &numbers, &own];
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

        while ring.running > 0
            && batch.patience.is_none_or(|patience| begun.elapsed() < patience || ring.front == 0)
        {
            let (started, taken) = (Instant::now(), pace.episodes.min(ring.running));
            gpu.write(&settings, &batch.settings(Pace { episodes: taken, ..pace }, ring, delay, self));
            gpu.write(&tally, &[0; 3]);
            self.dispatch(&bindings, taken);
            let [ended, steps, put_back, ..] = gpu.read(&tally).await?[..] else {
                return Err(super::layout::unfinished());
            };
            if ended.checked_add(put_back) != Some(taken) || (ended, steps) == (0, 0) {
                return Err(GpuError::Device("the GPU stopped making progress".into()));
            }
            pace = pace.next(started.elapsed().as_secs_f64(), gpu.wait_seconds, ring.running, self.most);
            (ring.front, ring.running) = ((ring.front + taken) % ring.len, ring.running - ended);
            on_dispatch(Progress { episodes: ended, steps: steps.into() });
        }
        self.width.set(pace.episodes);
        let words = gpu.read(&episodes).await?;
        let records = if batch.records.is_empty() { Vec::new() } else { gpu.read(&recorded).await? };
        // A browser would free these only when it next collects garbage.
        [episodes, recorded, queues, numbers, own].iter().for_each(wgpu::Buffer::destroy);
        Ok((words, records.into_iter().map(f32::from_bits).collect()))
    }

    fn dispatch(&self, bindings: &wgpu::BindGroup, episodes: u32) {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups(episodes.div_ceil(self.seats), 1, 1);
        drop(pass);
        self.gpu.queue.submit([encoder.finish()]);
    }
}
