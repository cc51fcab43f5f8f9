//! The plants of Junnarkar, Yin, Gu, Arcak and Seiler, "Synthesis of Stabilizing Recurrent Equilibrium
//! Network Controllers" (CDC 2022), and linear plants of the user's own.
//!
//! - Observation: all of the state or some components, each divided by its limit if `normed`.
//! - Reward: from the state before the step and the clipped input.
//! - End: a component of the state passes its limit.
//! - Start: uniform in a box, from a stream of our own.

mod catalogue;
mod custom;
mod drawing;
mod matrix;
mod motion;

use std::sync::{Mutex, PoisonError};

use episcope_core::episode::{End, Success};
use episcope_core::problem::Problem;
use episcope_core::scene::Scene;
use episcope_core::setting::Form;
use episcope_core::space::Space;

pub use self::catalogue::{INVERTED_PENDULUM, LEARNED_PENDULUM, RESEARCH_CLASSES};
pub use self::custom::{LEARNED_MATRICES, LINEAR};
pub use self::matrix::Matrix;
pub use self::motion::Design;
use self::motion::Motion;
use crate::analytic::{self, Analytic, Region, Step};
use crate::fit::{Evidence, Fit, Guess};
use crate::real::Real;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Family, Moment, Pushes, Quantity, simulated};

const MOST_STATES: usize = 32;
const MOST_INPUTS: usize = 16;

episcope_core::choice! {
    Observation {
        Partial = "partial", "Partial";
        Full = "full", "Full state";
    }
}

/// The reward is `bonus − Σ states[i] x[i]² − input ‖f u‖² − excess max(0, ‖f u‖ − 0.5)`.
#[derive(Default)]
struct Reward {
    bonus: f64,
    states: Vec<f64>,
    input: f64,
    excess: f64,
}

pub(crate) struct Plant {
    motion: Motion,
    reward: Reward,
    factor: f64,
    dt: f64,
    /// The last step's number, counting from 0.
    last_step: u32,
    limits: Vec<f64>,
    input_limits: Vec<f64>,
    reset: Vec<f64>,
    /// C. A plant is first described with its partial one, not normalised.
    sensor: Matrix,
    state: Vec<Quantity>,
    inputs: Vec<Quantity>,
    plane: [usize; 2],
    picture: fn(&Plant, &[f64], Option<&[f64]>) -> Scene,
}

impl Analytic for Plant {
    fn start(&self, rng: &mut NumpyRng, state: &mut [f64]) {
        state.iter_mut().zip(&self.reset).for_each(|(value, reach)| *value = rng.uniform(-reach, *reach));
    }

    #[inline]
    fn step<R: Real>(&self, Step { parameters, state, action, pushes, rewards, .. }: Step<R>) -> R::Bool {
        let zero = R::from(0.0);
        let mut effort = zero;
        for (input, limit) in action.iter_mut().zip(&self.input_limits) {
            let limit = R::datum(*limit);
            *input = input.limited(-limit, limit);
            effort = effort + (*input * R::datum(self.factor)).squared();
        }
        let mut reward = R::datum(self.reward.bonus) - effort * R::datum(self.reward.input);
        for (value, weight) in state.iter().zip(&self.reward.states) {
            reward = reward - value.squared() * R::datum(*weight);
        }
        if self.reward.excess != 0.0 {
            let excess = effort.root() - 0.5;
            reward = reward - R::select(excess.above(zero), excess, zero) * R::datum(self.reward.excess);
        }
        rewards[0] = reward;
        action.iter_mut().zip(pushes).for_each(|(input, push)| *input = *input + *push);
        self.motion.advance(R::datum(self.dt), parameters, state, action);
        state
            .iter()
            .zip(&self.limits)
            .fold(R::never(), |left, (value, limit)| left | value.outside(R::datum(*limit)))
    }

    #[inline]
    fn observe<R: Real>(&self, state: &[R], observation: &mut [R]) {
        for (row, value) in observation.iter_mut().enumerate() {
            *value = self.sensor.add_row(0.0.into(), row, state);
        }
    }
}

impl Family for Plant {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        Some((self.picture)(self, moment.state, moment.action))
    }

    /// The component that is furthest out, for its limit.
    fn cause(&self, state: &[f64]) -> u8 {
        let reaches = (0..).zip(state.iter().zip(&self.limits).map(|(value, limit)| value / limit));
        let furthest = reaches.max_by(|a: &(u8, f64), b| a.1.abs().total_cmp(&b.1.abs()));
        furthest.map_or(0, |(component, reach)| 2 * component + u8::from(reach > 0.0))
    }

    #[inline]
    fn margin(&self, state: &[f64]) -> f64 {
        state
            .iter()
            .zip(&self.limits)
            .fold(1.0, |least, (value, limit)| (1.0 - value.abs() / limit).min(least))
    }

    fn pushes(&self) -> Option<Pushes> {
        Some(Pushes { on: self.inputs.clone(), usual: self.input_limits[0] / 2.0 })
    }

    fn start_draws(&self) -> usize {
        self.reset.len()
    }

    fn any_termination(&self) -> &'static str {
        "left the limits"
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

impl Fit for Plant {
    /// Each plant has many shapes.
    fn guess(&self, _env: &EnvSpec, _policy: &Evidence) -> Guess {
        Guess::LastResort
    }
}

impl Plant {
    /// Applies the settings of the observation. Without `normed`, its usual value, it cannot be normalised.
    fn observed(mut self, form: &mut Form, normed: Option<bool>) -> Self {
        if form.choice("observation", "Observation", Observation::Partial) == Observation::Full {
            self.sensor = Matrix::identity(self.limits.len());
        }
        if normed.is_some_and(|usual| form.flag("normed", "Divided by the limits", usual)) {
            for (row, reach) in self.observation_limits().into_iter().enumerate() {
                let columns = self.sensor.columns;
                self.sensor.values[row * columns..][..columns]
                    .iter_mut()
                    .for_each(|entry| *entry /= reach.max(1e-30));
            }
        }
        self
    }

    fn observation_limits(&self) -> Vec<f64> {
        let reach =
            |row: &[f64]| row.iter().zip(&self.limits).map(|(entry, limit)| entry.abs() * limit).sum();
        self.sensor.values.chunks(self.sensor.columns).map(reach).collect()
    }

    fn spec(self, id: &str, form: &mut Form) -> Result<EnvSpec, Problem> {
        let space =
            |limits: &[f64]| Space::symmetric(&limits.iter().map(|&limit| limit as f32).collect::<Vec<_>>());
        let region = Region {
            spread: 1.25,
            plane: self.plane,
            regulates: true,
            ..Region::around_origin(&self.limits, 1e-8)
        };
        let parameters = self.motion.parameters();
        let env = EnvSpec {
            is_studied_first: true,
            is_users_own: id == LINEAR,
            observation_space: space(&self.observation_limits()),
            action_space: space(&self.input_limits),
            horizon: self.last_step + 1,
            step_seconds: self.dt.clamp(0.01, 0.5),
            state: self.state.clone(),
            actions: self.inputs.clone(),
            terminations: terminations(&self.state),
            success: Some(Success::Ends(End::Truncated)),
            ..analytic::spec(id, "Control plants", self, parameters, region)
        };
        analytic::with_parameters_from(&env, form)
    }
}

/// Two for each component. A user names those of their own plant, so each list is made once and then kept.
fn terminations(state: &[Quantity]) -> &'static [&'static str] {
    static KEPT: Mutex<Vec<&[&str]>> = Mutex::new(Vec::new());
    let both =
        |own: &Quantity| ["lower", "upper"].map(|side| format!("{} passed its {side} limit", own.name));
    let names: Vec<String> = state.iter().flat_map(both).collect();
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    kept.iter().copied().find(|known| **known == *names).unwrap_or_else(|| {
        let list = &*names.into_iter().map(|name| &*name.leak()).collect::<Vec<_>>().leak();
        kept.push(list);
        list
    })
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let ids = RESEARCH_CLASSES.iter().map(|(_, id)| *id).chain([LINEAR]);
    let configure = |usual: &EnvSpec, form: &mut Form| describe(usual.base_id(), form);
    let usual = |id| Some(describe(id, &mut Form::new(&Default::default())).ok()?.with_settings(configure));
    ids.filter_map(usual).collect()
}

fn describe(id: &str, form: &mut Form) -> Result<EnvSpec, Problem> {
    let plant = if id == LINEAR { custom::linear(form) } else { catalogue::plant(id, form) };
    plant?.spec(id, form)
}

/// The linear model against which a controller for this plant is designed, if it is a plant.
pub fn design(env: &EnvSpec) -> Option<Design> {
    Some(env.data_if::<Plant>()?.design(&env.dynamics.as_ref()?.parameter_values()))
}
