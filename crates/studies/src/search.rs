//! The search for rare failures: its settings, and how what it found is said, drawn and exported.

mod export;
mod figures;
mod words;

use std::sync::Arc;

use episcope_core::disturbance;
use episcope_core::problem::Problem;
use episcope_core::question::Question;
use episcope_core::request::{BackendChoice, MAX_EPISODES, RunSettings};
use episcope_core::search::{Estimate, Search};
use episcope_core::setting::{Flag, FlagKind, Form};
use episcope_core::space::Space;
use episcope_core::statistics::Summary;
use episcope_core::text::sentence;
use episcope_envs::{EnvSpec, Quantity};

pub use self::export::export;
pub use self::figures::{curves, failure_panels};
pub use self::words::{about_failure, all_succeeded, comparisons, share};

/// Links and workspaces hold the settings under their names with this before them.
pub const PREFIX: &str = "stress-";
pub const DISTURBANCE: &str = "disturbance";
pub const NO_DISTURBANCE: &str = "none";
const BELOW: &str = "below";
const SMALLEST_BUDGET: u32 = 100;
/// On each side of the size that was asked for.
const MOST_CURVE_POINTS: usize = 4;

pub const FLAGS: &[Flag] = &[
    Flag::new(
        BELOW,
        "R",
        "An episode fails if its return is under R [default: if it misses the task's success]",
    ),
    Flag::new("budget", "EPISODES", "The most episodes for each search [default: as suits the task]")
        .of(FlagKind::Count),
    Flag::new(
        DISTURBANCE,
        "KIND",
        "Add push, action-noise or observation-noise, at its usual size for the task; a curve varies this one",
    ),
    Flag::new("size", "SD", "Another size for it"),
];

/// A search, with the name and colour that its source has now.
#[derive(Clone, Debug, PartialEq)]
pub struct Shown {
    pub source: u32,
    pub name: String,
    pub colour: usize,
    pub search: Arc<Search>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SearchPlan {
    /// As [`Search::settings`].
    pub settings: RunSettings,
    pub below: Option<f64>,
    /// The option that a curve varies, and its size.
    pub varied: Option<(&'static str, f64)>,
}

impl SearchPlan {
    /// The disturbances of `run` hold too. `usual` are the policy's plain episodes, from which a task without a
    /// success can get its `below`.
    pub fn read(
        env: &EnvSpec,
        run: &RunSettings,
        usual: Option<&Summary>,
        form: &mut Form,
    ) -> Result<Self, Problem> {
        let (offered, of_run) = (env.usual_disturbances(), disturbance::named_in(&run.scoring));
        let size_in_run =
            |name: &str| of_run.iter().find(|(own, _)| *own == name)?.1.trim().parse::<f64>().ok();
        let first = offered.iter().find(|(name, _)| of_run.is_empty() || size_in_run(name).is_some());
        let choices =
            offered.iter().map(|(name, _)| ((*name).into(), sentence(words::noun(name)).replace('.', "")));
        let choices = choices.chain([(NO_DISTURBANCE.into(), "Nothing more".into())]).collect();
        let chosen =
            form.among(DISTURBANCE, "Disturb by", choices, Some(first.map_or(NO_DISTURBANCE, |own| own.0)));
        let varied =
            offered.iter().find(|(name, _)| Some(*name) == chosen.as_deref()).map(|&(name, usual)| {
                let unit = if name == disturbance::PUSH { env.push_unit() } else { "" };
                let usual = size_in_run(name).unwrap_or_else(|| rounded(usual));
                let size = form.number("size", &Quantity::new("size", unit).label(), usual, 1e-9..=1e6);
                form.because("the standard deviation, in each step");
                (name, size)
            });

        let has_success = env.success.is_some() || env.family.can_fall();
        let (label, returns) = ("Fails below a return of", -1e12..=1e12);
        let below = match usual.filter(|_| !has_success) {
            Some(Summary { mean, min, .. }) => Some(form.number(
                BELOW,
                label,
                rounded(min - (0.5 * (mean - min)).max(0.1 * min.abs())),
                returns,
            )),
            None => form.optional_number(BELOW, label, returns),
        };
        form.because(match has_success {
            true => "if it is empty, the task itself says what a failure is",
            false => "this task has no success of its own",
        });
        form.if_blank(if has_success { "task's own" } else { "" });
        let usual_budget = usual_budget(env, run.horizon.unwrap_or(env.horizon));
        let budget = form.count("budget", "Budget (episodes)", usual_budget, SMALLEST_BUDGET..=MAX_EPISODES);
        form.check()?;
        if env.is_remote() {
            return Err(
                "the search does not run in Python environments; evaluate with disturbances instead".into()
            );
        }
        if form.is_answered("size") && varied.is_none() {
            return Err("'size' needs a 'disturbance'".into());
        }
        if below.is_none() && !has_success {
            let text = format!(
                "{} has no success of its own. Under which return has an episode failed?",
                env.base_id()
            );
            return Err(Problem::asking(vec![Question::new(BELOW, text)]));
        }
        let mut settings = RunSettings { episodes: budget, backend: BackendChoice::Cpu, ..run.clone() };
        varied.iter().for_each(|(name, size)| settings.scoring.set(name, Some(size.to_string())));
        settings.validate()?;
        Ok(Self { settings, below, varied })
    }

    /// Whether it would repeat that search.
    pub fn gives(&self, search: &Search) -> bool {
        let own = RunSettings { env: search.settings.env.clone(), ..self.settings.clone() };
        own == search.settings && self.below == search.terms.below
    }

    /// A point of the curve needs less precision than the answer.
    pub fn budget_of_point(&self) -> u32 {
        let budget = self.settings.episodes;
        (budget / 8).max(budget.min(8_000) / 4).max(budget.min(500))
    }

    /// Where the curve is to be measured next: up until a third fail, and then down until hardly any do.
    pub fn next_size(&self, curve: &[(f64, Estimate)]) -> Option<f64> {
        let ((_, middle), (least, lowest), (most, highest)) = (self.varied?, curve.first()?, curve.last()?);
        let has_room = |is_beyond: &dyn Fn(f64) -> bool| {
            curve.iter().filter(|(size, _)| is_beyond(*size)).count() < MOST_CURVE_POINTS
        };
        // The probability changes fastest where it is small.
        let factor = |estimate: &Estimate| match estimate.probability {
            None | Some(0.3..) => 2.0,
            Some(1e-3..) => 1.4,
            Some(_) => 1.25,
        };
        if highest.probability.is_none_or(|highest| highest < 0.3)
            && has_room(&|size| size > middle)
            && *most < 1e5
        {
            return Some(rounded(most * factor(highest)));
        }
        let goes_down =
            lowest.probability.is_some_and(|lowest| lowest > 1e-7) && has_room(&|size| size < middle);
        goes_down.then(|| rounded(least / factor(lowest)))
    }
}

/// About as much as a laptop plays in ten seconds, or in a minute where steps are slow.
fn usual_budget(env: &EnvSpec, horizon: u32) -> u32 {
    match (env.dynamics.is_some() || env.is_tabular(), horizon) {
        (true, ..=100) => 200_000,
        (true, ..=250) => 100_000,
        (true, ..=1_000) => 50_000,
        (true, _) => (50_000_000 / horizon).max(1_000),
        _ if matches!(env.observation_space, Space::Image { .. }) => 200,
        (_, ..=1_000) if !env.is_slow => 4_000,
        _ => 1_000,
    }
}

/// To two significant digits.
fn rounded(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}
