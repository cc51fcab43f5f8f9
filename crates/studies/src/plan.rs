//! From a view's settings to the study that fills it.

mod axes;
mod numbers;
mod simulated;

use episcope_core::choice::Choice;
use episcope_core::problem::Problem;
use episcope_core::request::Job;
use episcope_core::setting::{Flag, Form, SettingValues};
use episcope_core::study::{Detail, Goal, Study};
use episcope_envs::analytic::Dynamics;
use episcope_envs::{Env, EnvSpec, label};

use self::numbers::numbers;
pub(crate) use self::numbers::parse;

/// Values that the steps of a view's trials may come to, if they are kept.
const MOST_RECORDED: u64 = 4_000_000;
const MOST_TRIALS: u64 = 1 << 21;

episcope_core::choice! {
    View {
        Portrait = "portrait", "Phase portrait";
        Map = "map", "Outcome map";
        Comparison = "comparison", "Comparison";
        Sweep = "sweep", "Robustness sweep";
    }
}

episcope_core::choice! {
    Measure {
        Convergence = "convergence", "Convergence";
        Return = "return", "Return";
        Settling = "settling", "Settling time";
    }
}

episcope_core::choice! {
    Verdict {
        Target = "target", "It ends at the target";
        Success = "success", "The task succeeds";
    }
}

episcope_core::choice! {
    Area {
        Near = "near", "Near the task's own";
        All = "all", "All over";
    }
}

episcope_core::choice! {
    Lines {
        Short = "short", "Their first steps";
        Whole = "whole", "Whole episodes";
    }
}

/// The setting that says where a map looks.
pub const AREA: &str = "area";
pub(crate) const LINES: &str = "lines";

pub const FLAGS: &[Flag] = &[
    Flag::new("view", "VIEW", "portrait (the default), map, comparison or sweep"),
    Flag::new("x", "NAME", "The state component along the x axis"),
    Flag::new("y", "NAME", "The state component along the y axis"),
    Flag::new(AREA, "KIND", "A task's map is near its own starts (the default), or over all states"),
    Flag::new("x-range", "LOW,HIGH", "The starts along the x axis"),
    Flag::new("y-range", "LOW,HIGH", "The starts along the y axis"),
    Flag::new("grid", "N", "A portrait has N × N starts [default: 7]"),
    Flag::new(
        LINES,
        "KIND",
        "A portrait of CartPole or Acrobot has short lines (the default), or whole ones",
    ),
    Flag::new("resolution", "N", "A map has N × N starts [default: 256]"),
    Flag::new("others", "X,X,…", "The state from which the components that are not drawn start"),
    Flag::new("starts", "X,Y;X,Y", "Further starts of a portrait"),
    Flag::new(
        "sweep",
        "NAME",
        "What a sweep varies: a physical parameter, noise, delay, push or action-noise",
    ),
    Flag::new("sweep-range", "LOW,HIGH", "Its range"),
    Flag::new("versus", "NAME", "A second thing that a sweep varies"),
    Flag::new("versus-range", "LOW,HIGH", "Its range"),
    Flag::new("points", "N", "Values along each axis of a sweep [default: 16]"),
    Flag::new(
        "episodes",
        "N",
        "Starts of a comparison [default: 10], or at each point of a sweep [default: 50]",
    ),
    Flag::new("seed", "FIRST", "The seed of the first episode"),
    Flag::new("length", "STEPS", "Steps from each start"),
    Flag::new("show", "MEASURE", "What a map or sweep shows: convergence, return or settling"),
    Flag::new("verdict", "KIND", "What counts as converged: target, or the task's own success"),
    Flag::new("target", "X,X,…", "The state to reach; 'any' leaves a component free"),
    Flag::new("tolerance", "GAP", "How near the target each component must end [default: 1e-8 for a plant]"),
    Flag::new(
        "pass-mark",
        "RETURN",
        "From where a lander's or walker's episode succeeds [default: 200; 300]",
    ),
    Flag::new("failure-rule", "BOOL", "Whether the environment may end an episode early"),
];

#[derive(Clone, Debug)]
pub struct Plan {
    pub env: Env,
    pub view: View,
    pub measure: Measure,
    pub study: Study,
    /// What a portrait shows of each axis.
    pub window: [(f64, f64); 2],
    /// The length at which a portrait's lines are cut, in widths of the picture.
    pub trail: Option<f64>,
}

impl Plan {
    /// An answer that the view does not read is refused, since it would have no effect.
    pub fn strictly(env: Env, answers: &SettingValues, stochastic: bool) -> Result<Self, Problem> {
        let mut form = Form::new(answers);
        let plan = Self::read(env, &mut form, stochastic)?;
        let Some(name) = form.unread() else { return Ok(plan) };
        let names: Vec<_> = form.settings.iter().map(|setting| setting.name.as_str()).collect();
        Err(format!("'{name}' has no effect on this {}, which takes {}", plan.view.name(), names.join(", "))
            .into())
    }

    pub fn read(env: Env, form: &mut Form, stochastic: bool) -> Result<Self, Problem> {
        let usual_view = if env.dynamics.is_some() { View::Portrait } else { View::Sweep };
        let (view, parameters) = (form.choice("view", "View", usual_view), env.parameters());
        let dynamics = env.dynamics.as_ref();
        if dynamics.is_none() && parameters.is_empty() {
            let needed = "these views need a plant, a classic control task, a lander or a walker";
            return Err(format!("{} has no equations of motion; {needed}", label(&env.id)).into());
        }
        let is_grid = matches!(view, View::Portrait | View::Map);
        let no_starts = || format!("{} cannot be started in a chosen state; try the sweep", label(&env.id));
        let axes = match view {
            View::Sweep => axes::swept(&env, form),
            View::Comparison => axes::Axes::default(),
            _ => axes::plane(&env, dynamics.ok_or_else(no_starts)?, view, form)?,
        };
        let trail = dynamics.and_then(|own| own.region.trail).filter(|_| view == View::Portrait);
        let trail = trail.filter(|_| form.choice(LINES, "Lines", Lines::Short) == Lines::Short);
        let usual_episodes = if view == View::Sweep { 50 } else { 10 };
        let episodes =
            if is_grid { 1 } else { form.count("episodes", "Episodes", usual_episodes, 1..=100_000) };
        let is_random = !is_grid || stochastic || dynamics.is_some_and(|own| own.noises > 0);
        let first_seed = if is_random { form.count("seed", "First seed", 0, 0..=u32::MAX).into() } else { 0 };
        // A plant's own episodes may be too short to converge in, and record one state fewer than they step.
        let usual_length = match view {
            _ if !env.is_studied_first() || view == View::Sweep => env.horizon,
            View::Comparison => env.horizon.max(201),
            _ => env.horizon.max(201) - 1,
        };
        let horizon = form.count("length", "Length (steps)", usual_length, 1..=1_000_000);
        let measure = match view {
            View::Map => form.choice("show", "Show", Measure::Convergence),
            View::Sweep => form.choice("show", "Show", Measure::Return),
            _ => Measure::Convergence,
        };
        let goal = match dynamics {
            Some(dynamics) => goal(&env, dynamics, view, measure, form),
            None => simulated::goal(&env, view, measure, form)?,
        };
        let stops = goal.success.is_some()
            || form.flag(
                "failure-rule",
                "End an episode when it fails",
                view == View::Sweep || dynamics.is_none_or(|own| !own.region.regulates),
            );
        form.check()?;

        let job = Job { first_seed, episodes, horizon, stochastic };
        let axes::Axes { spans, extra_cells, start, window } = axes;
        let mut study = Study { spans, extra_cells, job, start, stops, goal, detail: Detail::Nothing };
        let trials = (u64::from(study.grid_cells()) + study.extra_cells.len() as u64) * u64::from(episodes);
        let channels = (env.state.len() + env.actions.len() + env.rewards.len()) as u64;
        let can_record = trials * u64::from(horizon) * channels <= MOST_RECORDED && trials <= 2_000;
        study.detail = match view {
            _ if trials > MOST_TRIALS => return Err("a view may have at most 2,097,152 episodes".into()),
            View::Portrait | View::Comparison if can_record => Detail::Steps,
            View::Comparison => {
                return Err("that is too many steps to draw; take fewer episodes or steps".into());
            }
            View::Portrait => Detail::FinalState,
            _ => Detail::Nothing,
        };
        Ok(Self { env, view, measure, study, window, trail })
    }

    /// The study of one trial's every step.
    pub fn episode(&self, place: [f64; 2], seed: u64) -> (Study, u32) {
        let job = Job { first_seed: seed, episodes: 1, ..self.study.job };
        let study = Study { extra_cells: vec![place], job, detail: Detail::Steps, ..self.study.clone() };
        (study, self.study.grid_cells())
    }

    /// As much work as the study, for choosing a backend.
    pub fn workload(&self) -> Job {
        Job { episodes: self.study.trials(), ..self.study.job }
    }

    /// What the two verdicts are called, the bad one first.
    pub(crate) fn verdicts(&self) -> [&'static str; 2] {
        if self.study.goal.success.is_some() {
            ["fails", "succeeds"]
        } else {
            ["does not converge", "converges"]
        }
    }

    /// Whether summaries of the two can share axes.
    pub fn is_like(&self, other: &Self) -> bool {
        self.env.state == other.env.state
            && self.env.actions == other.env.actions
            && self.study.spans == other.study.spans
    }
}

fn goal(env: &EnvSpec, dynamics: &Dynamics, view: View, measure: Measure, form: &mut Form) -> Goal {
    let region = &dynamics.region;
    let (mut target, mut tolerance, mut success) = (region.target.clone(), region.tolerance, None);
    if view != View::Comparison {
        let has_target = form.is_answered("target") || form.is_answered("tolerance");
        let usual = if has_target || (region.regulates && view != View::Sweep) {
            Verdict::Target
        } else {
            Verdict::Success
        };
        success =
            env.success.filter(|_| form.choice("verdict", "A start counts if", usual) == Verdict::Success);
    }
    // Settling needs a target even where success is to last out.
    if view != View::Comparison && (success.is_none() || measure == Measure::Settling) {
        target = numbers(form, "target", "Target", &target, true);
        form.because("a value for each state component; 'any' leaves one free");
        tolerance = numbers(form, "tolerance", "Tolerance", &[tolerance], false)[0];
        if tolerance < 0.0 {
            form.refuse("at least 0");
        }
    }
    Goal { target, tolerance, angles: region.angles.into(), success, pass_mark: None }
}
