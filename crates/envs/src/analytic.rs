//! Environments whose step is a pure, branch-free function of parameters, state and action.

use std::marker::PhantomData;

use episcope_core::episode::{End, Success};
use episcope_core::scene::Scene;
use episcope_core::space::Space;

use crate::real::Real;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Environment, Quantity, simulated};

/// Room on the stack for one lane's action or observation.
const MAX_WIDTH: usize = 16;

pub struct Outcome<R: Real> {
    pub reward: R,
    pub terminated: R::Bool,
}

/// The constants are those of [`EnvSpec`].
pub trait Analytic: 'static {
    const ID: &'static str;
    const HORIZON: u32;
    const STEP_SECONDS: f64;
    /// Physical constants and their usual values, in the order in which `step` gets them.
    const PARAMETERS: &'static [(Quantity, f64)];
    const STATE: &'static [Quantity];
    const ACTIONS: &'static [Quantity];
    const ACTION_LABELS: &'static [&'static str] = &[];
    const VELOCITIES: &'static [usize];
    const TERMINATION: &'static str = "terminated";
    const SUCCESS: Option<End>;

    fn observation_space() -> Space;

    fn action_space() -> Space {
        Space::Discrete { n: Self::ACTION_LABELS.len() }
    }

    fn start(rng: &mut NumpyRng, state: &mut [f64]);

    /// A discrete action arrives as its index.
    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R]) -> Outcome<R>;

    fn observe<R: Real>(state: &[R], observation: &mut [R]) {
        observation.copy_from_slice(state);
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene;
}

/// Takes parameters, state and action.
pub type Step = fn(&[f64], &mut [f64], &[f64]) -> Outcome<f64>;

/// An [`Analytic`] environment without its type.
#[derive(Clone, Copy, Debug)]
pub struct Dynamics {
    pub parameters: &'static [(Quantity, f64)],
    pub start: fn(&mut NumpyRng, &mut [f64]),
    pub step: Step,
    pub observe: fn(&[f64], &mut [f64]),
    pub wgsl: fn() -> String,
}

impl Dynamics {
    pub fn usual_parameters(&self) -> Vec<f64> {
        self.parameters.iter().map(|(_, value)| *value).collect()
    }
}

pub(crate) fn spec<E: Analytic>() -> EnvSpec {
    const REWARD: &[Quantity] = &[Quantity::new("reward", "")];
    EnvSpec {
        id: E::ID.into(),
        family: "Classic control",
        settings: Vec::new(),
        configure: None,
        data: std::sync::Arc::new(()),
        observation_space: E::observation_space(),
        action_space: E::action_space(),
        horizon: E::HORIZON,
        step_seconds: E::STEP_SECONDS,
        state: E::STATE,
        actions: E::ACTIONS,
        action_labels: E::ACTION_LABELS,
        rewards: REWARD,
        termination: E::TERMINATION,
        success: E::SUCCESS.map(Success::Ends),
        usually_sampled: false,
        velocities: E::VELOCITIES,
        hidden: &[],
        make: simulated(|spec, lanes| Box::new(Lanes::<E>::new(spec, lanes))),
        draw: |moment| E::draw(moment.state, moment.action),
        dynamics: simulated(Dynamics {
            parameters: E::PARAMETERS,
            start: E::start,
            step: E::step::<f64>,
            observe: E::observe::<f64>,
            wgsl: crate::wgsl::functions::<E>,
        }),
    }
}

struct Lanes<E> {
    parameters: Vec<f64>,
    states: Vec<f64>,
    observation_len: usize,
    hidden: &'static [usize],
    environment: PhantomData<E>,
}

impl<E: Analytic> Lanes<E> {
    fn new(spec: &EnvSpec, lanes: usize) -> Self {
        Self {
            parameters: spec.dynamics.map(|dynamics| dynamics.usual_parameters()).unwrap_or_default(),
            states: vec![0.0; lanes * E::STATE.len()],
            observation_len: spec.observation_space.flat_len(),
            hidden: spec.hidden,
            environment: PhantomData,
        }
    }
}

impl<E: Analytic> Environment for Lanes<E> {
    fn reset(&mut self, lane: usize, seed: u64) {
        E::start(&mut NumpyRng::new(seed), &mut self.states[lane * E::STATE.len()..][..E::STATE.len()]);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let mut exact = [0.0; MAX_WIDTH];
        let rows =
            self.states.chunks_exact(E::STATE.len()).zip(observations.chunks_exact_mut(self.observation_len));
        for ((state, row), _) in rows.zip(active).filter(|(_, active)| **active) {
            E::observe(state, &mut exact[..row.len()]);
            for (element, value) in row.iter_mut().zip(&exact) {
                *element = *value as f32;
            }
            for &index in self.hidden {
                row[index] = 0.0;
            }
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        let mut action = [0.0; MAX_WIDTH];
        let rows = self.states.chunks_exact_mut(E::STATE.len()).zip(actions.chunks_exact(E::ACTIONS.len()));
        for (lane, (state, row)) in rows.enumerate().filter(|(lane, _)| active[*lane]) {
            for (element, value) in action.iter_mut().zip(row) {
                *element = f64::from(*value);
            }
            let outcome = E::step(&self.parameters, state, &action[..row.len()]);
            rewards[lane] = outcome.reward;
            terminated[lane] = outcome.terminated;
        }
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.states[lane * E::STATE.len()..][..E::STATE.len()]
    }
}

/// The first `N` values, for taking apart with a pattern.
#[inline]
pub(crate) fn unpack<R: Copy, const N: usize>(values: &[R]) -> [R; N] {
    std::array::from_fn(|index| values[index])
}
