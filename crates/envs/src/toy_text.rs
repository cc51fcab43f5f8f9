//! Gymnasium's toy-text tasks: few states, and transitions that are known. The state is the observation.
//!
//! Each game has a file with its settings and rules. The page's first download has only the settings.

mod blackjack;
mod draw;
mod fit;
mod lanes;
mod planning;
mod policy_map;
mod shader;
mod taxi;
mod walk;

use std::any::Any;

use episcope_core::scene::Scene;
use episcope_core::setting::Form;
use episcope_core::space::Space;

use self::blackjack::Blackjack;
pub use self::fit::own_lake;
pub use self::planning::{Outcome, State};
pub(crate) use self::shader::wgsl;
use self::taxi::Taxi;
use self::walk::Walk;
use crate::fit::Fit;
use crate::simulation::Games;
use crate::{EnvSpec, Environment, Family, Moment, Quantity, drawings, simulated};

const GROUP: &str = "Toy text";

#[derive(Clone, Debug)]
enum Game {
    Walk(Walk),
    Taxi(Taxi),
    Blackjack(Blackjack),
}

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    Box::new(lanes::Lanes::new(env.data(), count))
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let mut specs = walk::specs();
    specs.extend([taxi::spec(), blackjack::spec()]);
    specs
}

/// What all of the games share. `id` has no settings.
fn spec(id: &str, game: Game, states: usize, actions: &[&str]) -> EnvSpec {
    let spec = EnvSpec {
        observation_space: Space::Discrete { n: states },
        step_seconds: 0.25,
        state: vec![Quantity::new("state", "")],
        ..EnvSpec::new(id.into(), GROUP, game, simulated(Games::get))
    };
    spec.with_choices(actions)
}

fn chance(form: &mut Form, name: &str, label: &str, usual: f64) -> f64 {
    form.number(name, label, usual, 0.0..=1.0)
}

pub(crate) fn draw_if_own(family: &dyn Any, moment: &Moment) -> Option<Scene> {
    Some(draw::draw(family.downcast_ref()?, moment))
}

impl Family for Game {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }
}

impl EnvSpec {
    /// Whether its states are few enough to be listed; see [`Self::states`].
    pub fn is_tabular(&self) -> bool {
        self.data_if::<Game>().is_some()
    }
}
