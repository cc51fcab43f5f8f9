//! The arguments of `gymnasium.make`, as settings of the environments here.

use crate::registry::HORIZON;
use crate::{EnvSpec, find};

/// A task, an argument or attribute in Python, and the setting that it is here.
const SETTINGS: [(&str, &str, &str); 10] = [
    ("Pendulum", "g", "gravity"),
    ("Pendulum", "m", "mass"),
    ("Pendulum", "l", "length"),
    ("CartPole", "gravity", "gravity"),
    ("CartPole", "force_mag", "force"),
    ("MountainCar", "gravity", "gravity"),
    ("MountainCar", "force", "force"),
    ("MountainCarContinuous", "power", "power"),
    ("CarRacing", "continuous", "continuous"),
    ("Ant", "use_contact_forces", "contact-forces"),
];

/// Arguments that cannot be changed here, with the values that they have anyway.
const DEFAULTS: [(&str, &str); 8] = [
    ("sutton_barto_reward", "false"),
    ("goal_velocity", "0"),
    ("domain_randomize", "false"),
    ("lap_complete_percent", "0.95"),
    ("verbose", "false"),
    ("verbose", "0"),
    ("exclude_current_positions_from_observation", "true"),
    ("terminate_when_unhealthy", "true"),
];

impl EnvSpec {
    /// Its name, whether or not it shows velocities or pays a dense reward.
    pub fn task_name(&self) -> &str {
        self.name().trim_end_matches("NoVel").trim_end_matches("Dense")
    }

    /// `None` if the argument cannot be applied. A setting stays if this id or the `requested` one names it.
    pub fn with_argument(&'static self, name: &str, value: &str, requested: &str) -> Option<&'static Self> {
        let setting = match (name, self.bridged()) {
            ("max_episode_steps", _) if value == "null" => return Some(self),
            ("max_episode_steps", _) if self.maze().is_none() => HORIZON,
            (_, Some(own)) if own.description.was_given(name) => return Some(self),
            (_, Some(_)) => name,
            ("reward_type", None) if self.mujoco().is_some_and(|task| task.robot.is_fetch()) => {
                let kind = if value == "dense" { "Dense" } else { "" };
                return find(&self.id.replacen(self.name(), &format!("{}{kind}", self.task_name()), 1)).ok();
            }
            _ if DEFAULTS.contains(&(name, value)) => return Some(self),
            _ => SETTINGS.iter().find(|(task, own, _)| (*task, *own) == (self.task_name(), name))?.2,
        };
        if [&self.id, requested].iter().any(|id| id.contains(&format!(":{setting}="))) {
            return Some(self);
        }
        find(&self.id_with(setting, Some(value))).ok()
    }

    /// The same task and settings, with velocities observed as zero.
    pub fn with_velocities_masked(&'static self) -> Option<&'static Self> {
        if !self.hidden.is_empty() {
            return Some(self);
        }
        find(&self.id.replacen(self.name(), &format!("{}NoVel", self.name()), 1)).ok()
    }
}
