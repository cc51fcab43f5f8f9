//! Which MuJoCo task a policy is for, and which version of its rules.

use episcope_core::text::letters_and_digits;

use super::robots::Kind;
use super::{ENGINE_VERSION, Task};
use crate::fit::{Evidence, Fit, Guess, Undecided, Variant};
use crate::{Env, EnvSpec, all, find};

/// The contact forces that end an observation of Ant or a humanoid on mujoco-py.
const FORCES: usize = 84;
/// Statistics that only ever saw zeros keep a variance of at most 10⁻⁷.
const DEVIATION_OF_ZEROS: f64 = 1e-3;

impl Fit for Task {
    fn is_named_in(&self, env: &EnvSpec, text: &str) -> bool {
        self.robot.is_named_in(text)
            && (!self.is_dense || letters_and_digits(text).contains(&letters_and_digits(env.name())))
    }

    /// Several robots once had other observations, so a policy gets the version that it can take.
    fn variant_for(&self, env: &EnvSpec, policy: &Evidence) -> Option<Variant> {
        if (policy.fits)(env) {
            return None;
        }
        let is_version = |other: &&EnvSpec| other.name() == env.name() && !other.is_remote();
        let fitting = all().iter().filter(is_version).find(|other| (policy.fits)(other))?;
        let warning =
            format!("It cannot take the observations of {}, so it runs on {}.", env.base_id(), fitting.id);
        Some(Variant { env: fitting.into(), warning: Some(warning) })
    }

    fn version_for(&self, versions: &[Env], named: Option<u32>) -> Option<Env> {
        let wanted = match (named, self.robot.kind) {
            // Its foot changed in v5.
            (Some(..5), Kind::Walker) => Some(4),
            (Some(..4), Kind::Humanoid | Kind::Standup) => self.robot.numb_version().map(u32::from),
            _ => named,
        };
        let is_wanted = |env: &&Env| env.data_if::<Self>().map(|task| task.version.into()) == wanted;
        versions.iter().find(is_wanted).or(versions.first()).cloned()
    }

    fn about_version(&self, env: &EnvSpec, named: Option<u32>) -> Option<String> {
        let (name, id, version) = (env.name(), env.base_id(), named.unwrap_or(self.version.into()));
        (version < if self.robot.is_fetch() { 2 } else { 4 }).then(|| {
            format!(
                "It was made for {name}-v{version}, on mujoco-py. Its score here is on {id} with MuJoCo {ENGINE_VERSION}."
            )
        })
    }

    fn guess(&self, env: &EnvSpec, policy: &Evidence) -> Guess {
        let is_of_robot =
            |other: &&EnvSpec| other.data_if::<Self>().is_some_and(|task| task.robot.name == self.robot.name);
        let newest = all().iter().filter(is_of_robot).find(|other| (policy.fits)(other));
        let is_bounded = |(low, high): &(f32, f32)| low.abs().min(*high) < 1e30;
        let was_bounded = policy.observation_space.is_some_and(|space| space.bounds().iter().all(is_bounded));
        // These two have the same shapes, but Walker2d's first value is its height, which training keeps above 0.8.
        let height =
            policy.means.first().copied().or(policy.last_observations.first().map(|&seen| seen.into()));
        let has_its_height = match self.robot.kind {
            Kind::Walker => height.is_none_or(|height| height > 0.7),
            Kind::Cheetah => height.is_none_or(|height| height <= 0.7),
            _ => true,
        };
        if newest.is_none_or(|newest| newest.id != env.id) || !has_its_height || was_bounded {
            return Guess::RuledOut;
        }
        // Many tasks that are not built in have a robot's sizes, but few also observe in double precision.
        if self.robot.is_fetch() || policy.observes_doubles == Some(true) {
            Guess::Likely
        } else {
            Guess::Unproven
        }
    }

    /// Gives an agent from mujoco-py contact forces only if it saw any in training.
    fn settle(&self, env: Env, policy: &Evidence, is_chosen: bool) -> Result<Variant, Undecided> {
        let len = env.observation_space.flat_len();
        let is_like_old =
            |&version: &u8| self.robot.observation_len_in(version) == len && !env.id.contains(':');
        let Some(old) = self.robot.numb_version().filter(is_like_old) else {
            return Ok(Variant { env, warning: None });
        };
        let (rows, first_force) = (policy.last_observations.chunks_exact(len), len - FORCES);
        let saw_forces = match policy.deviations.get(first_force..) {
            Some(deviations) => Some(deviations.iter().any(|&spread| spread > DEVIATION_OF_ZEROS)),
            // In the air a robot feels nothing, so zeros here prove little.
            None => rows.flat_map(|row| &row[first_force..]).any(|&force| force != 0.0).then_some(true),
        };
        let older = |setting: &str| find(&format!("{}-v{old}{setting}", env.name())).unwrap_or(env.clone());
        let (numb, feeling) = (older(""), older(":contact-forces=true"));
        let zeros =
            "Its statistics show that it saw only zeros for the contact forces, so it gets zeros here.";
        // A humanoid's v4 has the same observation, always with real forces.
        let is_old = self.version == old;
        match saw_forces {
            Some(false) if is_old || !is_chosen => Ok(Variant { env: numb, warning: Some(zeros.into()) }),
            Some(true) if is_old => Ok(Variant { env: feeling, warning: None }),
            None if is_old && !is_chosen => Err(Undecided {
                text: "Most agents trained on mujoco-py saw only zeros for the contact forces, and its files do not show whether it did.",
                likely: vec![numb, feeling],
            }),
            _ => Ok(Variant { env, warning: None }),
        }
    }

    fn with_argument(&self, env: &Env, name: &str, value: &str, requested: &str) -> Option<Env> {
        if name != "reward_type" || !self.robot.is_fetch() {
            return env.with_listed_argument(name, value, requested);
        }
        let kind = if value == "dense" { "Dense" } else { "" };
        find(&env.id.replacen(env.name(), &format!("{}{kind}", self.robot.name), 1)).ok()
    }
}
