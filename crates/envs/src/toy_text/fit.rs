//! Which policies fit a game, and what their files leave open.

use episcope_core::problem::Problem;

use super::Game;
use super::walk::{LAKE, MAP, SLIPPERY};
use crate::fit::{Evidence, Fit, Guess, Variant};
use crate::{Env, EnvSpec, find, label};

impl Game {
    fn is_lake(&self) -> bool {
        matches!(self, Self::Walk(walk) if !walk.is_cliff)
    }
}

impl Fit for Game {
    /// The large lake is often made under the small one's id.
    fn variant_for(&self, env: &EnvSpec, policy: &Evidence) -> Option<Variant> {
        if env.base_id() != LAKE || env.id.contains(":map=") || (policy.fits)(env) {
            return None;
        }
        let large = find(&env.id_with(MAP, Some("8x8"))).ok().filter(|large| (policy.fits)(large))?;
        Some(Variant { env: large, warning: None })
    }

    /// Earlier versions have the same states and actions.
    fn version_for(&self, versions: &[Env], _: Option<u32>) -> Option<Env> {
        versions.first().cloned()
    }

    fn guess(&self, env: &EnvSpec, policy: &Evidence) -> Guess {
        match policy.observation_space {
            // It has an id of its own.
            _ if env.id.contains(":map=") => Guess::RuledOut,
            Some(space) if !space.options().is_empty() => Guess::Likely,
            _ if policy.input_len == env.observation_space.options().iter().sum::<usize>() => Guess::Unproven,
            _ => Guess::RuledOut,
        }
    }

    /// A map of another size was some other policy's.
    fn with_argument(&self, env: &Env, name: &str, value: &str, requested: &str) -> Option<Env> {
        let changed = env.with_listed_argument(name, value, requested)?;
        (changed.observation_space == env.observation_space).then_some(changed)
    }
}

/// The lake with the user's map. `env` keeps its other settings, if it is a lake.
pub fn own_lake(env: Option<&EnvSpec>, map: &str) -> Result<Env, Problem> {
    let usual = find(LAKE)?;
    let lake = env.filter(|env| env.data_if().is_some_and(Game::is_lake)).unwrap_or(&usual);
    find(&lake.id_with(MAP, Some(&map.replace(':', "/"))))
}

impl EnvSpec {
    /// Where neither form is the usual one, the ids and labels of the slippery form and of the other.
    pub fn slippery_or_not(&self) -> Option<[(String, String); 2]> {
        self.data_if().filter(|game: &&Game| game.is_lake())?;
        let name = label(&self.id_with(SLIPPERY, None));
        Some(
            [("true", "slippery"), ("false", "not slippery")]
                .map(|(value, words)| (self.id_with(SLIPPERY, Some(value)), format!("{name}, {words}"))),
        )
    }
}
