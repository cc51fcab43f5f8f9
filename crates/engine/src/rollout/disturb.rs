//! The stages of the rollout loop that disturb an episode. One that no episode has needed costs a single test.

use std::collections::VecDeque;

use episcope_core::disturbance::{Disturbance, Disturbances};
use episcope_core::episode::Trace;
use episcope_core::noise::{Noise, Stream};
use episcope_core::request::Job;
use episcope_envs::Environment;

use super::{Lane, Simulator};
use crate::Agent;

pub(super) struct Disturber {
    sizes: Vec<Disturbance>,
    /// The largest of each kind in this job so far.
    largest: Disturbance,
    /// For each lane, the actions that have been decided but have yet to arrive, one after another.
    queues: Vec<VecDeque<f32>>,
    pushes: Vec<f32>,
    bounds: Vec<(f32, f32)>,
    hidden: &'static [usize],
    is_discrete: bool,
}

impl Disturber {
    pub fn new(agent: &Agent, lanes: usize) -> Self {
        Self {
            sizes: vec![Disturbance::default(); lanes],
            largest: Disturbance::default(),
            queues: vec![VecDeque::new(); lanes],
            pushes: vec![0.0; lanes * agent.env.push_channels().len()],
            bounds: agent.env.action_space.bounds(),
            hidden: agent.env.hidden,
            is_discrete: agent.head.is_discrete(),
        }
    }

    /// Before a job.
    pub fn clear(&mut self) {
        self.largest = Disturbance::default();
    }

    pub fn start(&mut self, lane: usize, sizes: Disturbance) {
        self.sizes[lane] = sizes;
        self.queues[lane].clear();
        self.largest = Disturbance {
            push: self.largest.push.max(sizes.push),
            observation_noise: self.largest.observation_noise.max(sizes.observation_noise),
            action_noise: self.largest.action_noise.max(sizes.action_noise),
            delay: self.largest.delay.max(sizes.delay),
        };
    }

    #[inline]
    pub fn add_observation_noise(&self, lanes: &[Lane], active: &[bool], observations: &mut [f32]) {
        if self.largest.observation_noise == 0.0 {
            return;
        }
        for (lane, row) in observations.chunks_exact_mut(observations.len() / lanes.len()).enumerate() {
            let size = self.sizes[lane].observation_noise;
            if active[lane] && size > 0.0 {
                let mut noise = lanes[lane].noise(Stream::Observation);
                for (index, value) in row.iter_mut().enumerate() {
                    let noise = size * noise.normal();
                    *value += if self.hidden.contains(&index) { 0.0 } else { noise };
                }
            }
        }
    }

    /// To the action as the policy hands it over, within its bounds. Replays show `chosen`, so that changes too.
    #[inline]
    pub fn add_action_noise(&self, lanes: &[Lane], active: &[bool], chosen: &mut [f32], actions: &mut [f32]) {
        if self.largest.action_noise == 0.0 {
            return;
        }
        let len = self.bounds.len();
        for (lane, row) in actions.chunks_exact_mut(len).enumerate() {
            let size = self.sizes[lane].action_noise;
            if active[lane] && size > 0.0 {
                let mut noise = lanes[lane].noise(Stream::ActionNoise);
                for (action, &(low, high)) in row.iter_mut().zip(&self.bounds) {
                    *action = (action.clamp(low, high) + size * noise.normal()).clamp(low, high);
                }
                chosen[lane * len..][..len].copy_from_slice(row);
            }
        }
    }

    /// Puts the actions that arrive in this step in `actions`, not clipped, and tells whether it did.
    #[inline]
    pub fn delay(&mut self, active: &[bool], chosen: &[f32], actions: &mut [f32]) -> bool {
        if self.largest.delay == 0 {
            return false;
        }
        actions.copy_from_slice(chosen);
        for (lane, action) in actions.chunks_exact_mut(self.bounds.len()).enumerate() {
            let (queue, delay) = (&mut self.queues[lane], self.sizes[lane].delay);
            if active[lane] && delay > 0 {
                // Until the first action arrives there is no input; a discrete one has no such value, and starts at once.
                for _ in 0..if queue.is_empty() { delay } else { 0 } {
                    queue.extend(action.iter().map(|&first| if self.is_discrete { first } else { 0.0 }));
                }
                queue.extend(action.iter());
                action.fill_with(|| queue.pop_front().unwrap_or_default());
            }
        }
        true
    }

    /// Just before a step.
    #[inline]
    pub fn push(&mut self, lanes: &[Lane], active: &[bool], env: &mut dyn Environment) {
        if self.largest.push == 0.0 {
            return;
        }
        let len = self.pushes.len() / lanes.len();
        for (lane, row) in self.pushes.chunks_exact_mut(len).enumerate().filter(|(lane, _)| active[*lane]) {
            let mut noise = lanes[lane].noise(Stream::Push);
            row.fill_with(|| self.sizes[lane].push * noise.normal());
        }
        env.push(&self.pushes);
    }
}

impl Simulator {
    /// Starts the episode that a lane has been given.
    pub(super) fn reset_env(&mut self, lane: usize) {
        let (Lane { seed, point, .. }, none) = (&self.lanes[lane], Disturbances::default());
        let is_twin = point.as_ref().is_some_and(|point| point.is_twin);
        let disturbances = if is_twin { &none } else { &self.agent.setup.scoring.disturbances };
        match point {
            Some(point) => self.env.reset_from(lane, *seed, point.start()),
            None => self.env.reset(lane, *seed),
        }
        if !disturbances.drawn.is_empty() {
            let normals = point.as_ref().map_or(&[][..], |point| point.normals(Stream::Parameters, 0));
            self.env
                .vary(lane, &mut |_, parameters| disturbances.draw_parameters(*seed, normals, parameters));
        }
        self.disturber.start(lane, disturbances.each_step);
    }
}

/// Gives a replay the pushes of its seed, which are the same on either backend.
pub fn add_pushes(mut trace: Trace, agent: &Agent, job: &Job) -> Trace {
    let (env, size, seed) = (&agent.env, agent.setup.scoring.disturbances.each_step.push, job.first_seed);
    if size > 0.0 {
        trace.disturbances = env.push_channels();
        for step in 0..trace.steps() as u32 {
            let mut noise = Noise::of(Stream::Push, seed, step);
            trace
                .disturbances
                .iter_mut()
                .for_each(|channel| channel.values.push((size * noise.normal()).into()));
        }
    }
    trace
}
