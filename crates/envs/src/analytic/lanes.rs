//! An analytic environment on the CPU, in double precision.

use std::sync::Arc;

use episcope_core::noise::{Noise, Stream};

use super::{Analytic, Step};
use crate::rng::NumpyRng;
use crate::{EnvSpec, Environment};

/// Room on the stack for one lane's action, observation or noise.
pub(crate) const MAX_WIDTH: usize = 32;

pub(super) struct Lanes<E> {
    equations: Arc<E>,
    usual_parameters: Vec<f64>,
    parameters: Vec<f64>,
    states: Vec<f64>,
    /// Each lane's seed and step.
    clocks: Vec<(u64, u32)>,
    state_len: usize,
    observation_len: usize,
    action_len: usize,
    reward_len: usize,
    hidden: &'static [usize],
}

impl<E: Analytic> Lanes<E> {
    pub fn new(spec: &EnvSpec, lanes: usize) -> Self {
        let usual_parameters = spec.dynamics.as_ref().map(|own| own.parameter_values()).unwrap_or_default();
        Self {
            equations: spec.data.clone().downcast().expect("an analytic environment stores its equations"),
            parameters: usual_parameters.repeat(lanes),
            usual_parameters,
            states: vec![0.0; lanes * spec.state.len()],
            clocks: vec![(0, 0); lanes],
            state_len: spec.state.len(),
            observation_len: spec.observation_space.flat_len(),
            action_len: spec.actions.len(),
            reward_len: spec.rewards.len(),
            hidden: spec.hidden,
        }
    }
}

impl<E: Analytic> Environment for Lanes<E> {
    fn reset(&mut self, lane: usize, seed: u64) {
        let count = self.usual_parameters.len();
        self.parameters[lane * count..][..count].copy_from_slice(&self.usual_parameters);
        self.clocks[lane] = (seed, 0);
        let state = &mut self.states[lane * self.state_len..][..self.state_len];
        self.equations.start(&mut NumpyRng::new(seed), state);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let exact = &mut [0.0; MAX_WIDTH][..self.observation_len];
        let rows = self.states.chunks_exact(self.state_len).zip(observations.chunks_exact_mut(exact.len()));
        for ((state, row), _) in rows.zip(active).filter(|(_, active)| **active) {
            self.equations.observe(state, exact);
            for (element, value) in row.iter_mut().zip(&*exact) {
                *element = *value as f32;
            }
            for &index in self.hidden {
                row[index] = 0.0;
            }
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        let (action, noise) = (&mut [0.0; MAX_WIDTH][..self.action_len], &mut [0.0; MAX_WIDTH][..E::NOISES]);
        let count = self.usual_parameters.len();
        let rows = self.states.chunks_exact_mut(self.state_len).zip(actions.chunks_exact(self.action_len));
        for (lane, (state, row)) in rows.enumerate().filter(|(lane, _)| active[*lane]) {
            for (element, value) in action.iter_mut().zip(row) {
                *element = f64::from(*value);
            }
            if E::NOISES > 0 {
                let (seed, step) = &mut self.clocks[lane];
                let mut stream = Noise::of(Stream::Dynamics, *seed, *step);
                noise.fill_with(|| stream.normal().into());
                *step += 1;
            }
            let parameters = &self.parameters[lane * count..][..count];
            let rewards = &mut rewards[lane * self.reward_len..][..self.reward_len];
            terminated[lane] = self.equations.step(Step { parameters, state, action, noise, rewards });
        }
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.states[lane * self.state_len..][..self.state_len]
    }

    fn adjust(&mut self, lane: usize) -> Option<(&mut [f64], &mut [f64])> {
        let count = self.usual_parameters.len();
        Some((
            &mut self.states[lane * self.state_len..][..self.state_len],
            &mut self.parameters[lane * count..][..count],
        ))
    }
}
