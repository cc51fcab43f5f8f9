use std::any::Any;
use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use episcope_core::episode::{Channel, End, Success, Trace};
use episcope_core::goal::GoalLayout;
use episcope_core::problem::Problem;
use episcope_core::request::DEFAULT_EPISODES;
use episcope_core::scene::Scene;
use episcope_core::scoring::{Protocol, Scored};
use episcope_core::setting::{Form, Setting};
use episcope_core::space::Space;

use crate::Family;
use crate::analytic::Dynamics;
use crate::fit::Argument;
use crate::simulation::Simulation;

/// See [`Environment::vary`].
pub(crate) type Change<'a> = dyn FnMut(&mut [f64], &mut [f64]) + 'a;

/// Several independent copies of an environment, one to a lane. Buffers hold one row per lane, and the
/// rows of lanes that are not `active` are left alone.
pub trait Environment {
    fn reset(&mut self, lane: usize, seed: u64);

    /// The same, with the first of its draws taken from standard normal numbers, which a search can move.
    fn reset_from(&mut self, lane: usize, seed: u64, _normals: &[f32]) {
        self.reset(lane, seed);
    }

    /// For the next step only: one row for each lane, as [`Family::pushes`] describes it.
    fn push(&mut self, _pushes: &[f32]) {}

    /// The least distance to a limit at which an episode fails, as a share of that limit. It only guides a search,
    /// so it need not be exact.
    fn margin(&self, _lane: usize) -> f64 {
        f64::INFINITY
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]);

    /// `rewards` has one column for each of [`EnvSpec::rewards`]. The engine, not the environment, keeps
    /// the step limit.
    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]);

    /// The policy's own actions, before `step` gets them with any noise or delay. A robot observes these.
    fn decided(&mut self, _actions: &[f32]) {}

    /// What it has measured of a lane's episode, asked once that has ended. The names are the same for all.
    fn measures(&self, _lane: usize) -> Vec<(&'static str, f64)> {
        Vec::new()
    }

    /// Why a lane ended, asked only after `step` has set `terminated` for it. A simulation that diverged sets
    /// `terminated`, pays a reward of 0, and answers [`End::Failed`].
    fn end(&self, _lane: usize) -> End {
        End::Terminated
    }

    /// An index into [`EnvSpec::terminations`], asked only after `end` has answered [`End::Terminated`].
    fn cause(&self, _lane: usize) -> u8 {
        0
    }

    /// Whether the lane's last step succeeded. Only goal tasks and those with [`Success::Reported`] are asked.
    fn success(&self, _lane: usize) -> Option<bool> {
        None
    }

    /// The values named by [`EnvSpec::state`], from which a lane can be drawn.
    fn state(&self, lane: usize) -> &[f64];

    /// What [`EnvSpec::wgsl`] needs of a lane that has just been reset, beyond its state. All have equally many.
    fn shader_words(&self, _lane: usize) -> Vec<u32> {
        Vec::new()
    }

    /// Every lane's state, one after another, if the environment is analytic.
    fn states(&self) -> &[f64] {
        &[]
    }

    /// A lane's state and physical parameters, which an analytic environment lets one change after a reset.
    fn adjust(&mut self, _lane: usize) -> Option<(&mut [f64], &mut [f64])> {
        None
    }

    /// Lets a study change a lane that has just been reset: its state, which is empty unless the environment is
    /// analytic, and its [`EnvSpec::parameters`]. Tells whether it could.
    fn vary(&mut self, lane: usize, change: &mut Change) -> bool {
        self.adjust(lane).map(|(state, parameters)| change(state, parameters)).is_some()
    }

    /// A copy that carries on from here. Offering one spares a slow environment from starting an episode
    /// again to show an earlier step.
    fn fork(&self) -> Option<Box<dyn Environment>> {
        None
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quantity {
    pub name: Cow<'static, str>,
    pub unit: &'static str,
}

impl Quantity {
    pub const fn new(name: &'static str, unit: &'static str) -> Self {
        Self { name: Cow::Borrowed(name), unit }
    }

    pub fn named(name: String, unit: &'static str) -> Self {
        Self { name: name.into(), unit }
    }
}

/// One step of an episode, to be drawn.
pub struct Moment<'a> {
    /// Absent for a saved rollout.
    pub seed: Option<u64>,
    /// The whole episode, for paths; [`Self::step`] is a position in it.
    pub trace: &'a Trace,
    pub step: usize,
    pub state: &'a [f64],
    /// The last state of an episode has none.
    pub action: Option<&'a [f64]>,
}

impl Moment<'_> {
    /// A component of the state up to this step, for a trail. A longer one would only slow each frame.
    pub(crate) fn trail(&self, component: usize) -> &[f64] {
        const MOST_STEPS: usize = 10_000;
        let values = self.trace.states.get(component).map_or(&[][..], |channel| &channel.values);
        let so_far = &values[..values.len().min(self.step + 1)];
        &so_far[so_far.len().saturating_sub(MOST_STEPS)..]
    }
}

/// An environment with its settings, cheap to clone.
#[derive(Clone, Debug)]
pub struct Env(Held);

#[derive(Clone, Debug)]
enum Held {
    Registered(&'static EnvSpec),
    Configured(Arc<EnvSpec>),
}

impl From<&'static EnvSpec> for Env {
    fn from(spec: &'static EnvSpec) -> Self {
        Self(Held::Registered(spec))
    }
}

impl From<EnvSpec> for Env {
    fn from(spec: EnvSpec) -> Self {
        Self(Held::Configured(Arc::new(spec)))
    }
}

impl Deref for Env {
    type Target = EnvSpec;

    #[inline]
    fn deref(&self) -> &EnvSpec {
        match &self.0 {
            Held::Registered(spec) => spec,
            Held::Configured(spec) => spec,
        }
    }
}

pub(crate) type Configure = fn(&EnvSpec, &mut Form) -> Result<EnvSpec, Problem>;

#[derive(Clone, Debug)]
pub struct EnvSpec {
    /// With any settings that are not at their defaults.
    pub id: String,
    /// Its heading in menus.
    pub group: &'static str,
    pub family: Arc<dyn Family>,
    pub settings: Vec<Setting>,
    pub(crate) configure: Option<Configure>,
    pub(crate) arguments: &'static [Argument],
    pub observation_space: Space,
    pub action_space: Space,
    pub horizon: u32,
    /// The time that one step takes on screen at normal speed.
    pub step_seconds: f64,
    pub state: Vec<Quantity>,
    pub actions: Vec<Quantity>,
    /// The meaning of each discrete action.
    pub action_labels: Vec<String>,
    /// The components of the reward; the first is the one that is scored.
    pub rewards: Vec<Quantity>,
    /// Each reason for which it terminates, in a few words in the past tense, such as "pole fell left".
    pub terminations: &'static [&'static str],
    /// The mean return at which the task counts as solved: Gymnasium's `reward_threshold`.
    pub solved_at: Option<f64>,
    pub success: Option<Success>,
    /// The versions of any software behind it, which results record.
    pub made_with: Vec<(String, String)>,
    /// Whether its own evaluator samples actions.
    pub usually_sampled: bool,
    pub(crate) usual_episodes: u32,
    pub(crate) is_studied_first: bool,
    pub(crate) is_users_own: bool,
    /// Whether menus offer it as it is, and not only through an editor.
    pub is_offered: bool,
    /// Its steps outweigh a network's, so a wide batch gains nothing.
    pub is_slow: bool,
    /// Whether its actions are steer, gas and brake, the last two of which a policy may merge.
    pub has_pedals: bool,
    /// Whether Gymnasium gives its observations in double precision.
    pub observes_doubles: bool,
    /// The elements of the observation that are velocities.
    pub velocities: &'static [usize],
    /// The elements of the observation that always read zero.
    pub hidden: &'static [usize],
    pub(crate) simulation: Option<Simulation>,
    /// Present for analytic environments.
    pub dynamics: Option<Dynamics>,
}

impl EnvSpec {
    /// The caller fills in the spaces, the quantities and whatever else is not as usual.
    pub(crate) fn new(
        id: String,
        group: &'static str,
        family: impl Family,
        simulation: Option<Simulation>,
    ) -> Self {
        Self {
            id,
            group,
            family: Arc::new(family),
            settings: Vec::new(),
            configure: None,
            arguments: &[],
            observation_space: Space::Discrete { n: 1 },
            action_space: Space::Discrete { n: 1 },
            horizon: 1000,
            step_seconds: 1.0,
            state: Vec::new(),
            actions: vec![Quantity::new("action", "")],
            action_labels: Vec::new(),
            rewards: vec![Quantity::new("reward", "")],
            terminations: &["terminated"],
            solved_at: None,
            success: None,
            made_with: Vec::new(),
            usually_sampled: false,
            usual_episodes: DEFAULT_EPISODES,
            is_studied_first: false,
            is_users_own: false,
            is_offered: true,
            is_slow: false,
            has_pedals: false,
            observes_doubles: false,
            velocities: &[],
            hidden: &[],
            simulation,
            dynamics: None,
        }
    }

    /// Gives it one discrete action.
    pub(crate) fn with_choices(self, labels: &[&str]) -> Self {
        Self {
            action_space: Space::Discrete { n: labels.len() },
            actions: vec![Quantity::new("action", "")],
            action_labels: labels.iter().map(|&label| label.into()).collect(),
            ..self
        }
    }

    pub(crate) fn data_if<T: Family>(&self) -> Option<&T> {
        (&*self.family as &dyn Any).downcast_ref()
    }

    pub(crate) fn data<T: Family>(&self) -> &T {
        self.data_if().expect("an environment asks only for the data that it stored")
    }

    /// Draws a state outside any episode.
    pub fn picture(&self, state: &[f64], action: Option<&[f64]>) -> Option<Scene> {
        self.family.draw(&Moment { seed: Some(0), trace: &self.empty_trace(), step: 0, state, action })
    }

    /// What its episodes offer to be measured.
    pub fn scored(&self) -> Scored {
        let layout = GoalLayout::of(&self.observation_space);
        let observation_len = match (&layout, &self.observation_space) {
            (Some(layout), _) => layout.observation.len(),
            (None, Space::Image { .. }) => 0,
            (None, space) => space.flat_len(),
        };
        Scored {
            usual_goal: crate::foreign::usual_goal(&self.id),
            usual: if layout.is_some() { Protocol::Goal } else { Protocol::Plain },
            has_desired: layout.is_some(),
            achieved_len: layout.map(|layout| layout.achieved.len()),
            observation_len,
            reports_success: self.success == Some(Success::Reported),
            takes_noise: self.takes_action_noise(),
            usually_compatible: false,
            is_robot: self.is_robot(),
        }
    }

    /// The same task with the whole of its observation shown.
    pub fn unmasked(&self) -> Self {
        Self { hidden: &[], ..self.clone() }
    }

    /// The RL Zoo's `NoVel` form: the same task, with velocities observed as zero.
    pub(crate) fn without_velocities(&self) -> Self {
        Self { id: self.id.replace("-v", "NoVel-v"), hidden: self.velocities, ..self.clone() }
    }

    /// The id without its settings.
    pub fn base_id(&self) -> &str {
        self.id.split(':').next().unwrap_or_default()
    }

    /// The id without its settings and version.
    pub fn name(&self) -> &str {
        self.base_id().rsplit_once("-v").map_or(self.base_id(), |(name, _)| name)
    }

    /// A trace with this environment's channels and no steps yet.
    pub fn empty_trace(&self) -> Trace {
        let channels = |quantities: &[Quantity]| {
            let channel = |quantity: &Quantity| Channel {
                name: quantity.name.to_string(),
                unit: quantity.unit.into(),
                values: Vec::new(),
            };
            quantities.iter().map(channel).collect()
        };
        Trace {
            total_return: 0.0,
            end: End::Truncated,
            rewards: channels(&self.rewards),
            actions: channels(&self.actions),
            states: channels(&self.state),
            disturbances: Vec::new(),
        }
    }
}
