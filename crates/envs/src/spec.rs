use std::any::Any;
use std::sync::Arc;

use episcope_core::episode::{Channel, End, Success, Trace};
use episcope_core::goal::GoalLayout;
use episcope_core::problem::Problem;
use episcope_core::scene::Scene;
use episcope_core::scoring::{Protocol, Scored};
use episcope_core::setting::{Form, Setting};
use episcope_core::space::Space;

use crate::analytic::Dynamics;

/// Several independent copies of an environment, one to a lane. Buffers hold one row per lane, and the
/// rows of lanes that are not `active` are left alone.
pub trait Environment {
    fn reset(&mut self, lane: usize, seed: u64);

    fn observe(&self, active: &[bool], observations: &mut [f32]);

    /// `rewards` has one column for each of [`EnvSpec::rewards`]. The engine, not the environment, keeps
    /// the step limit.
    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]);

    /// Why a lane ended, asked only after `step` has set `terminated` for it. A simulation that diverged sets
    /// `terminated`, pays a reward of 0, and answers [`End::Failed`].
    fn end(&self, _lane: usize) -> End {
        End::Terminated
    }

    /// Whether the lane's last step succeeded. Only goal tasks and those with [`Success::Reported`] are asked.
    fn success(&self, _lane: usize) -> Option<bool> {
        None
    }

    /// The values named by [`EnvSpec::state`], from which a lane can be drawn.
    fn state(&self, lane: usize) -> &[f64];

    /// Every lane's state, one after another, if the environment is analytic.
    fn states(&self) -> &[f64] {
        &[]
    }

    /// A lane's state and physical parameters, which an analytic environment lets one change after a reset.
    fn adjust(&mut self, _lane: usize) -> Option<(&mut [f64], &mut [f64])> {
        None
    }

    /// A copy that carries on from here. Offering one spares a slow environment from starting an episode
    /// again to show an earlier step.
    fn fork(&self) -> Option<Box<dyn Environment>> {
        None
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    pub name: &'static str,
    pub unit: &'static str,
}

impl Quantity {
    pub const fn new(name: &'static str, unit: &'static str) -> Self {
        Self { name, unit }
    }
}

/// One step of an episode, to be drawn.
pub struct Moment<'a> {
    pub env: &'a EnvSpec,
    /// Absent for a saved rollout.
    pub seed: Option<u64>,
    /// The whole episode, for paths; [`Self::step`] is a position in it.
    pub trace: &'a Trace,
    pub step: usize,
    pub state: &'a [f64],
    /// The last state of an episode has none.
    pub action: Option<&'a [f64]>,
}

pub type Env = &'static EnvSpec;

pub(crate) type Make = fn(&EnvSpec, usize) -> Box<dyn Environment>;
pub(crate) type Configure = fn(&EnvSpec, &mut Form) -> Result<EnvSpec, Problem>;

#[derive(Clone, Debug)]
pub struct EnvSpec {
    /// With any settings that are not at their defaults.
    pub id: String,
    /// Its heading in menus.
    pub family: &'static str,
    pub settings: Vec<Setting>,
    pub(crate) configure: Option<Configure>,
    /// Whatever `make` and `draw` need to know, in a type of the environment's own.
    pub(crate) data: Arc<dyn Any + Send + Sync>,
    pub observation_space: Space,
    pub action_space: Space,
    pub horizon: u32,
    /// The time that one step takes on screen at normal speed.
    pub step_seconds: f64,
    pub state: &'static [Quantity],
    pub actions: &'static [Quantity],
    /// The meaning of each discrete action.
    pub action_labels: &'static [&'static str],
    /// The components of the reward; the first is the one that is scored.
    pub rewards: &'static [Quantity],
    /// What termination means, in a word or two.
    pub termination: &'static str,
    pub success: Option<Success>,
    /// The versions of any software behind it, which results record.
    pub made_with: Vec<(String, String)>,
    /// Whether its own evaluator samples actions.
    pub usually_sampled: bool,
    /// The elements of the observation that are velocities.
    pub velocities: &'static [usize],
    /// The elements of the observation that always read zero.
    pub hidden: &'static [usize],
    #[cfg_attr(not(feature = "simulation"), expect(dead_code))]
    pub(crate) make: Option<Make>,
    pub draw: fn(&Moment) -> Scene,
    /// Present for analytic environments, which can also run on the GPU.
    pub dynamics: Option<Dynamics>,
}

impl EnvSpec {
    /// Makes the given number of lanes.
    #[cfg(feature = "simulation")]
    pub fn lanes(&self, count: usize) -> Box<dyn Environment> {
        self.make.expect("the feature keeps it")(self, count)
    }

    pub(crate) fn data<T: Any>(&self) -> &T {
        self.data.downcast_ref().expect("an environment asks only for the data that it stored")
    }

    /// Draws a state outside any episode.
    pub fn picture(&self, state: &[f64], action: Option<&[f64]>) -> Scene {
        (self.draw)(&Moment { env: self, seed: Some(0), trace: &self.empty_trace(), step: 0, state, action })
    }

    /// What its episodes offer to be measured.
    pub fn scored(&self) -> Scored<'_> {
        let layout = GoalLayout::of(&self.observation_space);
        let observation_len = match (&layout, &self.observation_space) {
            (Some(layout), _) => layout.observation.len(),
            (None, Space::Image { .. }) => 0,
            (None, space) => space.flat_len(),
        };
        Scored {
            env: &self.id,
            usual: if layout.is_some() { Protocol::Goal } else { Protocol::Plain },
            has_desired: layout.is_some(),
            achieved_len: layout.map(|layout| layout.achieved.len()),
            observation_len,
            reports_success: self.success == Some(Success::Reported),
            takes_noise: matches!(self.action_space, Space::Box { .. }),
            usually_compatible: false,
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
                name: quantity.name.into(),
                unit: quantity.unit.into(),
                values: Vec::new(),
            };
            quantities.iter().map(channel).collect()
        };
        Trace {
            total_return: 0.0,
            end: End::Truncated,
            rewards: channels(self.rewards),
            actions: channels(self.actions),
            states: channels(self.state),
        }
    }
}
