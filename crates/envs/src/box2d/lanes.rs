//! Episodes side by side, each in a world of its own.

use crate::spec::Change;
use crate::{EnvSpec, Environment, Family};

pub trait Episode: Clone + 'static {
    type Task: Family + Clone;

    /// Includes the idle step with which Gymnasium's reset ends.
    fn new(task: &Self::Task, parameters: &[f64], seed: u64) -> Self;

    /// The reward, and the cause if it terminates.
    fn step(&mut self, action: &[f32]) -> (f64, Option<u8>);

    /// It ends with the observation.
    fn state(&self) -> &[f64];

    /// See [`Environment::margin`].
    fn margin(&self) -> f64;
}

#[derive(Clone)]
struct Lane<E> {
    episode: E,
    seed: u64,
    cause: u8,
}

#[derive(Clone)]
struct Lanes<E: Episode> {
    task: E::Task,
    parameters: Vec<f64>,
    lanes: Vec<Option<Lane<E>>>,
    observation_len: usize,
    hidden: &'static [usize],
    action_len: usize,
    /// The state of a lane that has had no episode.
    blank: Vec<f64>,
}

pub fn make<E: Episode>(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    Box::new(Lanes::<E> {
        task: env.data::<E::Task>().clone(),
        parameters: env.family.parameters().iter().map(|parameter| parameter.value).collect(),
        lanes: (0..count).map(|_| None).collect(),
        observation_len: env.observation_space.flat_len(),
        hidden: env.hidden,
        action_len: env.actions.len(),
        blank: vec![0.0; env.state.len()],
    })
}

impl<E: Episode> Environment for Lanes<E> {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.lanes[lane] = Some(Lane { episode: E::new(&self.task, &self.parameters, seed), seed, cause: 0 });
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let rows = observations.chunks_exact_mut(self.observation_len).zip(active).enumerate();
        for (lane, (row, _)) in rows.filter(|(_, (_, active))| **active) {
            row.iter_mut()
                .rev()
                .zip(self.state(lane).iter().rev())
                .for_each(|(seen, value)| *seen = *value as f32);
            self.hidden.iter().for_each(|&index| row[index] = 0.0);
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        for (lane, action) in actions.chunks_exact(self.action_len).enumerate() {
            if let Some(own) = self.lanes[lane].as_mut().filter(|_| active[lane]) {
                let (reward, cause) = own.episode.step(action);
                (rewards[lane], terminated[lane], own.cause) = (reward, cause.is_some(), cause.unwrap_or(0));
            }
        }
    }

    fn cause(&self, lane: usize) -> u8 {
        self.lanes[lane].as_ref().map_or(0, |own| own.cause)
    }

    fn state(&self, lane: usize) -> &[f64] {
        self.lanes[lane].as_ref().map_or(&self.blank, |own| own.episode.state())
    }

    fn margin(&self, lane: usize) -> f64 {
        self.lanes[lane].as_ref().map_or(f64::INFINITY, |own| own.episode.margin())
    }

    /// A reset takes a step, so it is done again under the new parameters.
    fn vary(&mut self, lane: usize, change: &mut Change) -> bool {
        let mut parameters = self.parameters.clone();
        change(&mut [], &mut parameters);
        self.lanes[lane].as_mut().map(|own| own.episode = E::new(&self.task, &parameters, own.seed)).is_some()
    }

    fn fork(&self) -> Option<Box<dyn Environment>> {
        Some(Box::new(self.clone()))
    }
}
