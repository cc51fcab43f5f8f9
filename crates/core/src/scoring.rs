//! What is measured of episodes beside their return, whether they are evaluated or imported.

mod tally;

use serde::{Deserialize, Serialize};

pub use self::tally::{Gap, Tally};
use crate::choice::Choice;
use crate::disturbance::{ACTION_NOISE, ACTION_NOISE_FLAG, Disturbances};
use crate::measure::{Measure, Metric};
use crate::problem::Problem;
use crate::robot::{Conditions, ROBOT_FLAGS};
use crate::setting::{Flag, Form, SettingValues};

crate::choice! {
    #[derive(Default)]
    Protocol {
        #[default]
        Plain = "none", "Return only";
        Goal = "goal", "The task's own goal";
        FixedGoal = "fixed-goal", "A goal that you set";
    }
}

pub const SCORING_FLAGS: &[Flag] = &[
    Flag::new(
        "discount",
        "GAMMA",
        "Also report the discounted return [default: 0.99 in a goal task, 0.999 for a fixed goal]",
    ),
    Flag::new(
        "reward-offset",
        "X",
        "What is added to each reward in those returns [default: 1 in the Test/ keys, else 0]",
    ),
    Flag::new(
        "protocol",
        "KIND",
        "How goals are scored: goal (the task's own), fixed-goal (one that you set) or none [default: as the task suggests]",
    ),
    Flag::new("goal-indices", "I,I", "The elements of the observation that are to reach a fixed goal"),
    Flag::new("goal", "X,X", "That goal"),
    Flag::new(
        "radius",
        "R",
        "A step succeeds if it ends nearer than this [default: the task's own rule; 0.5 for a fixed goal]",
    ),
    Flag::new("compatible", "BOOL", "Take 50 steps past any end, or 1001 for a fixed goal"),
    ACTION_NOISE_FLAG,
];

const GOAL_STEPS: u32 = 50;
const FIXED_GOAL_STEPS: u32 = 1_000;

/// What the episodes offer.
#[derive(Clone, Copy, Default)]
pub struct Scored {
    /// The `goal-indices` and the `goal` of a fixed goal, if the task has such.
    pub usual_goal: Option<(&'static str, &'static str)>,
    pub usual: Protocol,
    /// The length of the achieved goal, if there is one.
    pub achieved_len: Option<usize>,
    pub has_desired: bool,
    pub observation_len: usize,
    /// Whether its steps say if they succeeded.
    pub reports_success: bool,
    /// Noise cannot be added to discrete actions, nor to recorded ones.
    pub takes_noise: bool,
    /// Whether [`ROBOT_FLAGS`] apply.
    pub is_robot: bool,
    pub usually_compatible: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scoring {
    pub protocol: Protocol,
    pub discount: Option<f64>,
    /// As the user set it. Without one, only the `Test/` keys have an offset.
    pub offset: Option<f64>,
    /// Empty where the task's own achieved or desired goal holds.
    pub goal_indices: Vec<usize>,
    pub goal: Vec<f64>,
    pub radius: Option<f64>,
    pub compatible: bool,
    /// Read apart from the rest, since it takes an environment.
    pub disturbances: Disturbances,
    pub reports_success: bool,
    /// The settings in force, which give the same scoring when they are read again.
    pub answers: SettingValues,
    pub warnings: Vec<String>,
}

impl Scoring {
    /// For callers that do not show the settings.
    pub fn of(answers: &SettingValues, scored: Scored) -> Result<Self, Problem> {
        Self::read(&mut Form::new(answers), scored)
    }

    pub fn read(form: &mut Form, scored: Scored) -> Result<Self, Problem> {
        if scored.is_robot {
            // The environment acts on them. Here they join the settings that are shown and stored.
            Conditions::read(form);
        }
        let has_own_goal = form.is_answered("goal") || form.is_answered("goal-indices");
        let usual = if has_own_goal { Protocol::FixedGoal } else { scored.usual };
        let protocol = form.choice("protocol", "Scored by", usual);
        let mut scoring = Self { protocol, reports_success: scored.reports_success, ..Self::default() };
        if protocol == Protocol::FixedGoal {
            scoring.read_fixed_goal(form, scored);
        }
        scoring.read_rewards(form);
        if protocol != Protocol::Plain {
            scoring.compatible = form.flag("compatible", "Fixed number of steps", scored.usually_compatible);
            form.because("it takes 50 steps whatever happens, or 1001 towards a fixed goal");
        }
        form.check()?;
        scoring.check_goals(scored)?;
        for setting in &form.settings {
            let is_implied =
                ["", "none", "false", "0"].contains(&setting.default.as_deref().unwrap_or_default());
            scoring
                .answers
                .set(&setting.name, setting.value.clone().filter(|_| setting.is_changed() || !is_implied));
        }
        let is_ignored =
            |name: &&str| form.is_answered(name) && form.settings.iter().all(|setting| setting.name != *name);
        let is_read_apart = |name: &str| name == ACTION_NOISE && scored.takes_noise;
        let ignored = SCORING_FLAGS
            .iter()
            .chain(ROBOT_FLAGS)
            .map(|flag| flag.name)
            .filter(is_ignored)
            .filter(|name| !is_read_apart(name));
        scoring.warnings = ignored
            .map(|name| format!("'{name}' does not apply to these episodes, and is ignored."))
            .collect();
        Ok(scoring)
    }

    fn read_fixed_goal(&mut self, form: &mut Form, scored: Scored) {
        let usual = scored.usual_goal.filter(|_| scored.achieved_len.is_none());
        let is_index =
            |number: f64| number.fract() == 0.0 && (0.0..scored.observation_len as f64).contains(&number);
        let indices = numbers(form, ("goal-indices", "Goal indices"), usual.map(|usual| usual.0));
        if !indices.iter().copied().all(is_index) {
            form.refuse(&format!("whole numbers below the observation's length, {}", scored.observation_len));
        }
        form.if_blank(if scored.achieved_len.is_some() { "achieved_goal" } else { "0, 1" });
        form.because("the elements of the observation that are to reach the goal, counted from 0");
        self.goal_indices = indices.iter().map(|&index| index as usize).collect();
        self.goal = numbers(form, ("goal", "Goal"), usual.map(|usual| usual.1));
        form.if_blank(if scored.has_desired { "desired_goal" } else { "0.5, 1" });
    }

    fn read_rewards(&mut self, form: &mut Form) {
        const RADII: std::ops::RangeInclusive<f64> = 0.0..=1e12;
        const OFFSETS: std::ops::RangeInclusive<f64> = -1e12..=1e12;
        match self.protocol {
            Protocol::Plain => {
                self.discount = form.optional_number("discount", "Discount", 0.0..=1.0);
                form.if_blank("none");
            }
            Protocol::Goal => {
                self.radius = form.optional_number("radius", "Radius", RADII);
                form.if_blank("task's own");
                self.discount = Some(form.number("discount", "Discount", 0.99, 0.0..=1.0));
            }
            Protocol::FixedGoal => {
                self.radius = Some(form.number("radius", "Radius", 0.5, RADII));
                self.discount = Some(form.number("discount", "Discount", 0.999, 0.0..=1.0));
            }
        }
        self.offset = form.optional_number("reward-offset", "Reward offset", OFFSETS);
        form.if_blank(if self.protocol == Protocol::Goal { "usual" } else { "0" });
        form.because("it is added to each reward in the measures; the return itself never changes");
    }

    fn check_goals(&self, scored: Scored) -> Result<(), Problem> {
        let achieved_len = Some(self.goal_indices.len()).filter(|len| *len > 0).or(scored.achieved_len);
        let desired_len = Some(self.goal.len())
            .filter(|len| *len > 0)
            .or(scored.achieved_len.filter(|_| scored.has_desired));
        match (self.protocol, achieved_len.zip(desired_len)) {
            (Protocol::Plain, _) => Ok(()),
            (Protocol::Goal, None) => {
                Err("the protocol 'goal' needs achieved_goal and desired_goal; for a goal of your own, choose 'fixed-goal'".into())
            }
            (_, None) => Err("a fixed goal needs 'goal-indices' and 'goal'".into()),
            (_, Some((ours, theirs))) if ours != theirs => {
                Err(format!("the goal has length {theirs}, but what is to reach it has length {ours}").into())
            }
            _ => Ok(()),
        }
    }

    /// The protocol's step limit, if it is not the task's.
    pub fn horizon(&self) -> Option<u32> {
        match self.protocol {
            Protocol::FixedGoal => Some(FIXED_GOAL_STEPS + u32::from(self.compatible)),
            Protocol::Goal if self.compatible => Some(GOAL_STEPS),
            _ => None,
        }
    }

    /// Empty if episodes need no [`Tally`].
    pub fn metrics(&self) -> Vec<Metric> {
        use Metric::*;
        let reaching = [Success, SuccessAnyStep, StepsToSuccess, ShareAtGoal];
        match self.protocol {
            Protocol::Plain => {
                let returns =
                    self.discount.map(|_| Discounted).into_iter().chain(self.offset.map(|_| Undiscounted));
                reaching.into_iter().filter(|_| self.reports_success).chain(returns).collect()
            }
            Protocol::Goal => {
                let compatible = [TestDiscounted, TestUndiscounted, TestSuccess, TestDistance];
                [&[FinalMetres, LeastMetres][..], &reaching, &[Discounted], &compatible].concat()
            }
            Protocol::FixedGoal => {
                [&[FinalDistance, LeastDistance][..], &reaching, &[Discounted, Undiscounted]].concat()
            }
        }
    }

    pub fn blank_measures(&self, episodes: usize) -> Vec<Measure> {
        self.metrics().iter().map(|metric| Measure::blank(metric.name(), episodes)).collect()
    }
}

/// A list as people type it: `8`, `1, 2` or `[1 2]`.
fn numbers(form: &mut Form, (name, label): (&str, &str), default: Option<&str>) -> Vec<f64> {
    let text = form.text(name, label, default).unwrap_or_default().replace('−', "-");
    let items = text.split([',', ' ', '[', ']']).filter(|item| !item.is_empty());
    let numbers: Option<Vec<f64>> =
        items.map(|item| item.parse().ok().filter(|number: &f64| number.is_finite())).collect();
    if numbers.is_none() {
        form.refuse("numbers with commas between them");
    }
    numbers.unwrap_or_default()
}
