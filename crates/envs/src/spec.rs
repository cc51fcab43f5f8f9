use episcope_core::episode::{Channel, End, Trace};
use episcope_core::scene::Scene;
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

    /// The values named by [`EnvSpec::state`], from which a lane can be drawn.
    fn state(&self, lane: usize) -> &[f64];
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

#[derive(Clone, Debug)]
pub struct EnvSpec {
    pub id: String,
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
    /// The end that counts as a success, where the task has one.
    pub success: Option<End>,
    /// The elements of the observation that are velocities.
    pub velocities: &'static [usize],
    /// The elements of the observation that always read zero.
    pub hidden: &'static [usize],
    /// Makes the given number of lanes.
    pub make: fn(&EnvSpec, usize) -> Box<dyn Environment>,
    /// Draws a state and the action taken in it; the last state of an episode has none.
    pub draw: fn(&[f64], Option<&[f64]>) -> Scene,
    /// Present for analytic environments, which can also run on the GPU.
    pub dynamics: Option<Dynamics>,
}

impl EnvSpec {
    /// The RL Zoo's `NoVel` form: the same task, with velocities observed as zero.
    pub(crate) fn without_velocities(&self) -> Self {
        Self { id: self.id.replace("-v", "NoVel-v"), hidden: self.velocities, ..self.clone() }
    }

    /// The id without its version.
    pub fn name(&self) -> &str {
        self.id.rsplit_once("-v").map_or(&self.id, |(name, _)| name)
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
