//! Gymnasium's classic control tasks.

mod acrobot;
mod cartpole;
mod mountain_car;
mod mountain_car_continuous;
mod pendulum;

use episcope_core::episode::{End, Success};
use episcope_core::scene::{Point, Scene};
use episcope_core::space::Space;

pub(crate) use self::acrobot::Acrobot;
pub(crate) use self::cartpole::CartPole;
pub(crate) use self::mountain_car::MountainCar;
pub(crate) use self::mountain_car_continuous::MountainCarContinuous;
pub(crate) use self::pendulum::Pendulum;
use crate::analytic::{self, Analytic, Region, Step};
use crate::fit::Argument;
use crate::real::Real;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Family, Moment, Pushes, Quantity};

pub(crate) const GROUP: &str = "Classic control";

struct Outcome<R: Real> {
    reward: R,
    terminated: R::Bool,
}

/// An analytic environment of fixed sizes, without noise. The constants are those of [`EnvSpec`].
trait Classic: Send + Sync + 'static {
    const ID: &'static str;
    const HORIZON: u32;
    const STEP_SECONDS: f64;
    /// Physical constants and their usual values, in the order in which `step` gets them.
    const PARAMETERS: &'static [(Quantity, f64)];
    const ARGUMENTS: &'static [Argument] = &[];
    const STATE: &'static [Quantity];
    const ACTIONS: &'static [Quantity];
    const ACTION_LABELS: &'static [&'static str] = &[];
    const VELOCITIES: &'static [usize];
    const TERMINATIONS: &'static [&'static str] = &["terminated"];
    const SOLVED_AT: Option<f64> = None;
    const SUCCESS: Option<End>;
    /// What a push acts on, and its usual deviation.
    const PUSH: (Quantity, f64);

    fn observation_space() -> Space;

    fn action_space() -> Space {
        Space::Discrete { n: Self::ACTION_LABELS.len() }
    }

    fn region() -> Region;

    fn start(rng: &mut NumpyRng, state: &mut [f64]);

    fn step<R: Real>(parameters: &[R], state: &mut [R], action: &[R], push: Option<&R>) -> Outcome<R>;

    fn observe<R: Real>(state: &[R], observation: &mut [R]) {
        let len = Self::STATE.len();
        observation[..len].copy_from_slice(&state[..len]);
    }

    fn cause(_state: &[f64]) -> u8 {
        0
    }

    fn margin(_state: &[f64]) -> f64 {
        f64::INFINITY
    }

    fn draw(state: &[f64], action: Option<&[f64]>) -> Scene;

    fn push_place(_state: &[f64]) -> Option<Point> {
        None
    }
}

pub(crate) struct Task<E>(E);

impl<E: Classic> Analytic for Task<E> {
    fn start(&self, rng: &mut NumpyRng, state: &mut [f64]) {
        E::start(rng, state);
    }

    #[inline]
    fn step<R: Real>(&self, step: Step<R>) -> R::Bool {
        let outcome = E::step(step.parameters, step.state, step.action, step.pushes.first());
        step.rewards[0] = outcome.reward;
        outcome.terminated
    }

    #[inline]
    fn observe<R: Real>(&self, state: &[R], observation: &mut [R]) {
        E::observe(state, observation);
    }
}

impl<E: Classic> Family for Task<E> {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        Some(E::draw(moment.state, moment.action))
    }

    fn cause(&self, state: &[f64]) -> u8 {
        E::cause(state)
    }

    #[inline]
    fn margin(&self, state: &[f64]) -> f64 {
        E::margin(state)
    }

    fn pushes(&self) -> Option<Pushes> {
        Some(Pushes { on: vec![E::PUSH.0], usual: E::PUSH.1 })
    }

    fn push_place(&self, state: &[f64]) -> Option<Point> {
        E::push_place(state)
    }

    fn start_draws(&self) -> usize {
        E::STATE.len()
    }
}

fn spec<E: Classic>(task: E) -> EnvSpec {
    let env = EnvSpec {
        observation_space: E::observation_space(),
        action_space: E::action_space(),
        horizon: E::HORIZON,
        step_seconds: E::STEP_SECONDS,
        state: E::STATE.into(),
        actions: E::ACTIONS.into(),
        action_labels: E::ACTION_LABELS.iter().map(|&label| label.into()).collect(),
        arguments: E::ARGUMENTS,
        terminations: E::TERMINATIONS,
        solved_at: E::SOLVED_AT,
        success: E::SUCCESS.map(Success::Ends),
        velocities: E::VELOCITIES,
        ..analytic::spec(E::ID, GROUP, Task(task), E::PARAMETERS, E::region())
    };
    env.with_settings(analytic::with_parameters_from)
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let fully_observed =
        [spec(CartPole), spec(Pendulum), spec(Acrobot), spec(MountainCar), spec(MountainCarContinuous)];
    let without_velocities: Vec<_> = fully_observed.iter().map(EnvSpec::without_velocities).collect();
    let short_cartpole = EnvSpec {
        id: "CartPole-v0".into(),
        horizon: 200,
        solved_at: Some(195.0),
        ..fully_observed[0].clone()
    };
    fully_observed.into_iter().chain(without_velocities).chain([short_cartpole]).collect()
}
