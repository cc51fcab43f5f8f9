//! Move a point to a goal: the multi-task navigation problem of Esteban, Rozo and Caldwell (2019).
//!
//! - Observation: the position, within ±7. The action is a velocity, within ±1.
//! - Reward: for each task, minus the costs of its distance before the step and of the action. The main task
//!   measures the distance to the goal, sub-task 0 the gap in x, and sub-task 1 the gap in y.
//! - End: the scored task's distance is within the threshold; with `horizon`, only that many steps and one more.
//! - Start and motion have Gaussian noise, from streams of our own.

pub(crate) mod drawing;
#[cfg(all(test, feature = "simulation"))]
mod tests;

use std::f64::consts::TAU;

use episcope_core::episode::{End, Success};
use episcope_core::request::MAX_HORIZON;
use episcope_core::scene::Scene;
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_core::task::{self, TASK};

use crate::analytic::{self, Analytic, Region, Step, pushed, unpack};
use crate::real::Real;
use crate::rng::NumpyRng;
use crate::{EnvSpec, Family, Moment, Pushes, Quantity};

const ID: &str = "Navigation2D";
const WALL: f64 = 7.0;
/// The `task` under which a sub-policy is scored on its own task, and any other policy on the main one.
const OWN_TASK: &str = "own";

/// The step is counted only where it ends the episode.
const STATE: &[Quantity] = &[Quantity::new("x", ""), Quantity::new("y", ""), Quantity::new("step", "")];
const ACTIONS: &[Quantity] = &[Quantity::new("x velocity", ""), Quantity::new("y velocity", "")];
const REWARDS: &[Quantity] = &[
    Quantity::new("reward", ""),
    Quantity::new("main task reward", ""),
    Quantity::new("sub-task 0 reward", ""),
    Quantity::new("sub-task 1 reward", ""),
];
const DYNAMICS_SIGMA: Quantity = Quantity::new("dynamics sigma", "");

pub struct Navigation {
    /// 0 for the main task, then the sub-tasks.
    scored: usize,
    init: [f64; 2],
    init_sigma: f64,
    goal: [f64; 2],
    threshold: f64,
    goal_reward: f64,
    alpha: f64,
    actuation_cost: f64,
    distance_cost: f64,
    log_distance_cost: f64,
    horizon: Option<u32>,
}

impl Navigation {
    /// For each task.
    fn distances<R: Real>(&self, position: &[R]) -> [R; 3] {
        let [x, y] = [0, 1].map(|axis| position[axis] - R::datum(self.goal[axis]));
        [(x.squared() + y.squared()).root(), x.magnitude(), y.magnitude()]
    }

    fn cost_of_distance<R: Real>(&self, distance: R) -> R {
        let logarithm = (distance / R::datum(self.alpha) + 1.0).logarithm();
        distance * R::datum(self.distance_cost) + logarithm * R::datum(self.log_distance_cost)
    }
}

impl Analytic for Navigation {
    const NOISES: usize = 2;

    fn start(&self, rng: &mut NumpyRng, state: &mut [f64]) {
        let (radius, angle) = ((-2.0 * libm::log(1.0 - rng.random())).sqrt(), TAU * rng.random());
        state.fill(0.0);
        for (axis, share) in [angle.cosine(), angle.sine()].into_iter().enumerate() {
            state[axis] = (self.init[axis] + self.init_sigma * radius * share).clamp(-WALL, WALL);
        }
    }

    #[inline]
    fn step<R: Real>(&self, Step { parameters, state, action, pushes, noise, rewards }: Step<R>) -> R::Bool {
        let ([sigma], threshold) = (unpack(parameters), R::datum(self.threshold));
        let velocity = [0, 1].map(|axis| action[axis].limited((-1.0).into(), 1.0.into()));
        let effort = (velocity[0].squared() + velocity[1].squared()) * R::datum(self.actuation_cost);
        for (task, distance) in self.distances(state).into_iter().enumerate() {
            let missed = R::select(distance.at_least(threshold), R::datum(self.goal_reward), 0.0.into());
            rewards[1 + task] =
                -(self.cost_of_distance(distance) + effort * if task == 0 { 1.0 } else { 0.5 } + missed);
        }
        rewards[0] = rewards[1 + self.scored];
        for axis in 0..2 {
            state[axis] = (state[axis] + pushed(velocity[axis], pushes.get(axis)) + sigma * noise[axis])
                .limited((-WALL).into(), WALL.into());
        }
        match self.horizon {
            Some(horizon) => {
                state[2] = state[2] + 1.0;
                state[2].above(R::datum(horizon.into()))
            }
            None => threshold.at_least(self.distances(state)[self.scored]),
        }
    }

    fn observe<R: Real>(&self, state: &[R], observation: &mut [R]) {
        observation.copy_from_slice(&state[..2]);
    }
}

impl Family for Navigation {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        crate::drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn pushes(&self) -> Option<Pushes> {
        Some(Pushes { on: ACTIONS.into(), usual: 0.1 })
    }

    fn start_draws(&self) -> usize {
        2
    }
}

impl Navigation {
    fn read(form: &mut Form) -> Self {
        let tasks = task::names(2).map(|name| (task::label(&name), name)).map(|(label, name)| (name, label));
        let choices = std::iter::once((OWN_TASK.into(), "The policy's own".into())).chain(tasks);
        let scored = form.among(TASK, "Task", choices.collect(), Some(OWN_TASK));
        let mut number =
            |name: &str, label: &str, usual: f64, least: f64| form.number(name, label, usual, least..=1e9);
        Self {
            scored: scored.and_then(|name| name.parse().ok()).map_or(0, |sub_task: usize| sub_task + 1),
            init: [number("init-x", "Start x", 4.0, -1e9), number("init-y", "Start y", 4.0, -1e9)],
            init_sigma: number("init-sigma", "Start sigma", 0.1, 0.0),
            goal: [number("goal-x", "Goal x", -2.0, -1e9), number("goal-y", "Goal y", -2.0, -1e9)],
            threshold: number("goal-threshold", "Goal threshold", 0.1, 0.0),
            goal_reward: number("goal-reward", "Goal reward", 0.0, -1e9),
            alpha: number("alpha", "Alpha", 0.1, 1e-12),
            actuation_cost: number("actuation-cost", "Actuation cost", 5.0, 0.0),
            distance_cost: number("distance-cost", "Distance cost", 1.0, 0.0),
            log_distance_cost: number("log-distance-cost", "Log distance cost", 2.0, 0.0),
            horizon: form.optional_count("horizon", "End after this step, not at the goal", 0..=MAX_HORIZON),
        }
    }
}

fn describe(form: &mut Form) -> EnvSpec {
    let equations = Navigation::read(form);
    let sigma = form.number(&DYNAMICS_SIGMA.key(), &DYNAMICS_SIGMA.label(), 0.1, 0.0..=1e9);
    let (state, ends_at_goal) =
        (&STATE[..2 + usize::from(equations.horizon.is_some())], equations.horizon.is_none());
    let mut region = Region::around_origin(&[WALL, WALL], equations.threshold);
    region.target = [0, 1]
        .map(|axis| if [0, axis + 1].contains(&equations.scored) { equations.goal[axis] } else { f64::NAN })
        .into();
    // Starts are Gaussian; this holds all but about one in 200.
    let reach = |centre: f64, sigmas: f64| (centre + sigmas * equations.init_sigma).clamp(-WALL, WALL);
    region.starts = equations.init.map(|centre| (reach(centre, -3.0), reach(centre, 3.0))).into();
    if let Some(horizon) = equations.horizon {
        region.starts.push((0.0, 0.0));
        region.view.push((0.0, f64::from(horizon) + 1.0));
        region.target.push(f64::NAN);
    }
    EnvSpec {
        observation_space: Space::symmetric(&[WALL as f32; 2]),
        action_space: Space::symmetric(&[1.0; 2]),
        horizon: form.count("max-horizon", "Step limit", 30, 1..=MAX_HORIZON),
        step_seconds: 0.2,
        state: state.into(),
        actions: ACTIONS.into(),
        rewards: REWARDS.into(),
        terminations: if ends_at_goal { &["at the goal"] } else { &["horizon"] },
        success: ends_at_goal.then_some(Success::Ends(End::Terminated)),
        ..analytic::spec(ID, "Multi-task", equations, &[(DYNAMICS_SIGMA, sigma)], region)
    }
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    vec![describe(&mut Form::new(&Default::default())).with_settings(|_, form| Ok(describe(form)))]
}

impl EnvSpec {
    /// The tasks that it can score. An ordinary environment lists none.
    pub fn tasks(&self) -> Vec<&str> {
        let choices =
            self.settings.iter().filter(|setting| setting.name == TASK).flat_map(|setting| &setting.choices);
        choices.map(|(name, _)| name.as_str()).filter(|name| *name != OWN_TASK).collect()
    }

    /// The name of the task that it scores.
    pub fn task(&self) -> &str {
        let chosen = self
            .settings
            .iter()
            .find(|setting| setting.name == TASK)
            .and_then(|setting| setting.value.as_deref());
        chosen.filter(|name| *name != OWN_TASK).unwrap_or(task::MAIN)
    }
}
