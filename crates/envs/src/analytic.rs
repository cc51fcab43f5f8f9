//! Environments whose step is a pure, branch-free function of parameters, state, action and noise.

mod lanes;
mod wide;

use episcope_core::problem::Problem;
use episcope_core::setting::Form;

use crate::real::Real;
use crate::rng::NumpyRng;
use crate::simulation::{Equations, Make};
use crate::wgsl::{Wgsl, functions};
use crate::{EnvSpec, Environment, Family, Quantity, simulated};

pub struct Step<'a, R> {
    /// In the order of [`Dynamics::parameters`]. They may differ from one episode to the next.
    pub parameters: &'a [R],
    pub state: &'a mut [R],
    /// A discrete action arrives as its index. It may be clipped in place.
    pub action: &'a mut [R],
    /// One for each action, to be added once that has been clipped and paid for. Empty in an undisturbed step.
    pub pushes: &'a [R],
    /// [`Analytic::NOISES`] standard normal numbers, which depend only on the seed and the step.
    pub noise: &'a [R],
    /// One for each of [`EnvSpec::rewards`].
    pub rewards: &'a mut [R],
}

/// The equations. Numbers that come from settings should enter them through [`Real::datum`].
pub trait Analytic: Family {
    const NOISES: usize = 0;

    fn start(&self, rng: &mut NumpyRng, state: &mut [f64]);

    /// Tells whether the episode has terminated.
    fn step<R: Real>(&self, step: Step<R>) -> R::Bool;

    fn observe<R: Real>(&self, state: &[R], observation: &mut [R]) {
        observation.copy_from_slice(state);
    }
}

/// Where portraits and maps look, unless the user says otherwise. Lists have one entry per state component.
#[derive(Clone, Debug)]
pub struct Region {
    pub view: Vec<(f64, f64)>,
    /// How many times wider than the view the grid of starts is.
    pub spread: f64,
    /// Where the task's own episodes start. Empty if they are not to be marked.
    pub starts: Vec<(f64, f64)>,
    /// How far a portrait follows each start, in widths of the picture, where whole episodes would tangle.
    pub trail: Option<f64>,
    /// The two components that are drawn.
    pub plane: [usize; 2],
    /// NaN where any value will do.
    pub target: Vec<f64>,
    pub tolerance: f64,
    /// Whether reaching the target, rather than the task's own success, is the usual verdict.
    pub regulates: bool,
    /// The components for which a full turn makes no difference.
    pub angles: &'static [usize],
}

impl Region {
    /// The box within ± `limits`, with the origin as its target.
    pub fn around_origin(limits: &[f64], tolerance: f64) -> Self {
        Self {
            view: limits.iter().map(|&limit| (-limit, limit)).collect(),
            spread: 1.0,
            starts: Vec::new(),
            trail: None,
            plane: [0, 1.min(limits.len() - 1)],
            target: vec![0.0; limits.len()],
            tolerance,
            regulates: false,
            angles: &[],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Dynamics {
    /// Physical constants, which a sweep can vary, with the values in force.
    pub parameters: Vec<(Quantity, f64)>,
    pub region: Region,
    pub noises: usize,
}

impl Dynamics {
    pub fn parameter_values(&self) -> Vec<f64> {
        self.parameters.iter().map(|(_, value)| *value).collect()
    }
}

/// The parts of an [`EnvSpec`] that follow from its equations, which become its family. The caller fills in
/// the spaces, quantities and the rest.
pub(crate) fn spec<E: Analytic>(
    id: &str,
    group: &'static str,
    equations: E,
    parameters: &[(Quantity, f64)],
    region: Region,
) -> EnvSpec {
    EnvSpec {
        dynamics: Some(Dynamics { parameters: parameters.to_vec(), region, noises: E::NOISES }),
        ..EnvSpec::new(id.into(), group, equations, simulated(Equations::get))
    }
}

/// Gives a generic function for an environment's kind of equations. A spec holds no such pointer, since all of the
/// equations would then be in the engine's first download.
macro_rules! for_equations {
    ($env:expr, $function:ident) => {{
        use crate::classic::{Acrobot, CartPole, MountainCar, MountainCarContinuous, Pendulum, Task};
        use crate::{navigation::Navigation, plants::Plant};
        for_equations!($env, $function:
            Task<CartPole>, Task<Pendulum>, Task<Acrobot>, Task<MountainCar>, Task<MountainCarContinuous>, Plant, Navigation)
    }};
    ($env:expr, $function:ident: $($equations:ty),+) => {
        $(if $env.data_if::<$equations>().is_some() { Some($function::<$equations> as _) } else)+ { None }
    };
}

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    fn make_for<E: Analytic>(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
        Box::new(lanes::Lanes::<E>::new(env, count))
    }
    let make: Option<Make> = for_equations!(env, make_for);
    make.expect("every kind of equations is listed")(env, count)
}

pub(crate) fn wgsl(env: &EnvSpec) -> Option<Wgsl> {
    let trace: Option<fn(&EnvSpec) -> Wgsl> = for_equations!(env, functions);
    Some(trace?(env))
}

/// Makes each physical parameter a setting.
pub(crate) fn with_parameters_from(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let mut env = usual.clone();
    for (quantity, value) in env.dynamics.iter_mut().flat_map(|dynamics| &mut dynamics.parameters) {
        *value = form.number(&quantity.key(), &quantity.label(), *value, quantity.least_value()..=1e9);
    }
    Ok(env)
}

impl Quantity {
    /// Its name in flags and ids.
    pub fn key(&self) -> String {
        self.name.replace(' ', "-")
    }

    pub fn label(&self) -> String {
        let name = self
            .name
            .get(..1)
            .map_or(self.name.to_string(), |first| first.to_ascii_uppercase() + &self.name[1..]);
        if self.unit.is_empty() { name } else { format!("{name} ({})", self.unit) }
    }

    /// The equations divide by masses, lengths and the like.
    pub fn least_value(&self) -> f64 {
        let divisors = ["mass", "length", "inertia", "speed"];
        if divisors.iter().any(|word| self.name.ends_with(word)) { 1e-6 } else { 0.0 }
    }
}

impl EnvSpec {
    /// What a policy sees in a state of an analytic environment.
    pub fn observation_of(&self, state: &[f64]) -> Option<Vec<f32>> {
        let (mut lane, mut observation) = (self.lanes(1).ok()?, vec![0.0; self.observation_space.flat_len()]);
        let own = lane.adjust(0).filter(|(own, _)| own.len() == state.len())?.0;
        own.copy_from_slice(state);
        lane.observe(&[true], &mut observation);
        Some(observation)
    }
}

/// Without a push nothing is added, not even zero, so that undisturbed steps keep their very bits.
#[inline(always)]
pub(crate) fn pushed<R: Real>(input: R, push: Option<&R>) -> R {
    push.map_or(input, |&push| input + push)
}

/// The first `N` values, for taking apart with a pattern.
#[inline]
pub(crate) fn unpack<R: Copy, const N: usize>(values: &[R]) -> [R; N] {
    std::array::from_fn(|index| values[index])
}
