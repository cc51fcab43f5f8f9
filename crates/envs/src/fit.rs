//! A family's own rules on which policies fit it. The engine compares the shapes, and asks here for the rest.

use episcope_core::space::Space;
use episcope_core::text::letters_and_digits;

use crate::registry::HORIZON;
use crate::{Env, EnvSpec, find};

/// What is known of a policy that is looking for its environment.
pub struct Evidence<'a> {
    pub input_len: usize,
    /// Whether its input and output suit an environment.
    pub fits: &'a dyn Fn(&EnvSpec) -> bool,
    pub observation_space: Option<&'a Space>,
    pub observes_doubles: Option<bool>,
    /// Those of training, row by row.
    pub last_observations: &'a [f32],
    /// Of each input in training. Both are empty if there are no statistics.
    pub means: &'a [f64],
    pub deviations: &'a [f64],
}

/// Another form of an environment, with a sentence for the user if they would not expect it.
pub struct Variant {
    pub env: Env,
    pub warning: Option<String>,
}

/// Why it is not known which of some environments is meant.
pub struct Undecided {
    pub text: &'static str,
    pub likely: Vec<Env>,
}

/// What a policy's shapes are worth when nothing names its environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guess {
    RuledOut,
    /// Only if nothing else fits.
    LastResort,
    /// To be confirmed, even if nothing else fits.
    Unproven,
    Likely,
}

/// An argument of `gymnasium.make`, or an attribute in Python.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// With the setting that it is here.
    Sets(&'static str, &'static str),
    /// With the only value that it can have here.
    Fixed(&'static str, &'static str),
}

/// Each `env` is the environment that gave these rules.
pub trait Fit {
    /// Whether the name of a file or folder, which holds no id, mentions it.
    fn is_named_in(&self, env: &EnvSpec, text: &str) -> bool {
        letters_and_digits(text).contains(&letters_and_digits(env.name()))
    }

    /// The form that the policy can take, if that is another.
    fn variant_for(&self, _env: &EnvSpec, _policy: &Evidence) -> Option<Variant> {
        None
    }

    /// Why it is the one for a policy that fits it, and that names no environment, or one that does not fit.
    fn stands_in(&self, _env: &EnvSpec, _named: Option<&str>) -> Option<&'static str> {
        None
    }

    /// The best of the `versions` that fit, the newest first, if it will do for the one that was named.
    fn version_for(&self, _versions: &[Env], _named: Option<u32>) -> Option<Env> {
        None
    }

    /// What a reader should know of its score, given the version that the policy names.
    fn about_version(&self, _env: &EnvSpec, _named: Option<u32>) -> Option<String> {
        None
    }

    fn guess(&self, _env: &EnvSpec, _policy: &Evidence) -> Guess {
        Guess::Likely
    }

    /// Whether an observation has a form that normalising it would have spoilt.
    fn looks_raw(&self, _observation: &[f32]) -> bool {
        false
    }

    /// Decides settings that shapes cannot. `is_chosen` if the user asked for just this id.
    fn settle(&self, env: Env, _policy: &Evidence, _is_chosen: bool) -> Result<Variant, Undecided> {
        Ok(Variant { env, warning: None })
    }

    /// See [`Env::with_argument`].
    fn with_argument(&self, env: &Env, name: &str, value: &str, requested: &str) -> Option<Env> {
        env.with_listed_argument(name, value, requested)
    }
}

struct ByShapes;

impl Fit for ByShapes {}

impl EnvSpec {
    pub fn fit(&self) -> &dyn Fit {
        self.family.fit().unwrap_or(&ByShapes)
    }

    /// Its name, whether or not it shows velocities or pays a dense reward.
    pub fn task_name(&self) -> &str {
        self.name().trim_end_matches("NoVel").trim_end_matches("Dense")
    }
}

impl Env {
    /// As `gymnasium.make` would have it, if that can be done. A setting stays if this id or the `requested`
    /// one names it.
    pub fn with_argument(&self, name: &str, value: &str, requested: &str) -> Option<Self> {
        match (name, value) {
            ("max_episode_steps", "null") => Some(self.clone()),
            ("max_episode_steps", _) => self.with_open_setting(HORIZON, value, requested),
            _ => self.fit().with_argument(self, name, value, requested),
        }
    }

    pub(crate) fn with_listed_argument(&self, name: &str, value: &str, requested: &str) -> Option<Self> {
        self.arguments.iter().find_map(|argument| match *argument {
            Argument::Sets(own, setting) if own == name => self.with_open_setting(setting, value, requested),
            Argument::Fixed(own, only) if (own, only) == (name, value) => Some(self.clone()),
            _ => None,
        })
    }

    pub(crate) fn with_open_setting(&self, setting: &str, value: &str, requested: &str) -> Option<Self> {
        let is_named = [&self.id, requested].iter().any(|id| id.contains(&format!(":{setting}=")));
        if is_named { Some(self.clone()) } else { find(&self.id_with(setting, Some(value))).ok() }
    }

    /// The same task and settings, with velocities observed as zero.
    pub fn with_velocities_masked(&self) -> Option<Self> {
        if !self.hidden.is_empty() {
            return Some(self.clone());
        }
        find(&self.id.replacen(self.name(), &format!("{}NoVel", self.name()), 1)).ok()
    }
}
