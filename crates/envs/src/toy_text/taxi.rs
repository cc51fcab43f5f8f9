//! Taxi: fetch a passenger from one of four stands, and take them to another (Dietterich, 2000).
//!
//! - Observation: ((row × 5 + column) × 5 + passenger) × 4 + destination; passenger 4 is aboard.
//! - Reward: −1 a step, 20 for the delivery, and −10 for a pick-up or drop-off that cannot be made.
//! - End: the delivery.

use episcope_core::episode::{End, Success};

use super::{Game, Outcome, chance};
use crate::EnvSpec;
use crate::fit::Argument::Sets;

pub(super) const STATES: usize = 500;
pub(super) const ABOARD: usize = 4;
/// Cells, counted row by row.
pub(super) const STANDS: [usize; 4] = [0, 4, 20, 23];
pub(super) const STAND_NAMES: [&str; 4] = ["R", "G", "Y", "B"];
/// The cells that have a wall on their right.
pub(super) const WALLS: [usize; 6] = [1, 6, 15, 17, 20, 22];

#[derive(Clone, Debug, Default)]
pub(super) struct Taxi {
    /// In rain, the chance of going as meant.
    rain: Option<f64>,
    /// The chance that the passenger changes destination as the taxi sets off.
    pub fickleness: Option<f64>,
}

#[derive(Clone, Copy)]
pub(super) struct Trip {
    pub cell: usize,
    pub passenger: usize,
    pub destination: usize,
}

impl Trip {
    pub fn of(state: usize) -> Self {
        Self { cell: state / 20, passenger: state / 4 % 5, destination: state % 4 }
    }

    pub fn state(self) -> usize {
        (self.cell * 5 + self.passenger) * 4 + self.destination
    }

    pub fn is_start(self) -> bool {
        self.passenger != ABOARD && self.passenger != self.destination
    }

    fn driven(self, action: usize) -> Self {
        let cell = match (action, self.cell) {
            (0, cell) if cell < 20 => cell + 5,
            (1, cell) if cell >= 5 => cell - 5,
            (2, cell) if cell % 5 < 4 && !WALLS.contains(&cell) => cell + 1,
            (3, cell) if cell % 5 > 0 && !WALLS.contains(&(cell - 1)) => cell - 1,
            (_, cell) => cell,
        };
        Self { cell, ..self }
    }
}

pub(super) fn spec() -> EnvSpec {
    with(Taxi::default()).with_settings(|_, form| {
        let is_rainy = form.flag("rainy", "Rain", false);
        let ahead = chance(form, "rainy-probability", "Chance of not skidding", 0.8);
        let is_fickle = form.flag("fickle", "Fickle passenger", false);
        let change = chance(form, "fickle-probability", "Chance of a new destination", 0.3);
        Ok(with(Taxi { rain: is_rainy.then_some(ahead), fickleness: is_fickle.then_some(change) }))
    })
}

fn with(taxi: Taxi) -> EnvSpec {
    let actions = ["south", "north", "east", "west", "pick up", "drop off"];
    EnvSpec {
        horizon: 200,
        arguments: &[
            Sets("is_rainy", "rainy"),
            Sets("rainy_probability", "rainy-probability"),
            Sets("fickle_passenger", "fickle"),
            Sets("fickle_probability", "fickle-probability"),
        ],
        terminations: &["delivered"],
        success: Some(Success::Ends(End::Terminated)),
        solved_at: (taxi.rain.is_none() && taxi.fickleness.is_none()).then_some(8.0),
        ..super::spec("Taxi-v4", Game::Taxi(taxi), STATES, &actions)
    }
}

impl Taxi {
    /// In the order of Gymnasium's `P`, which leaves out the passenger's change of mind.
    pub fn outcomes(&self, state: usize, action: usize, outcomes: &mut Vec<Outcome>) {
        let trip = Trip::of(state);
        let stand = STANDS.iter().position(|&cell| cell == trip.cell);
        let mut add = |chance, trip: Trip, reward, cause| {
            outcomes.push(Outcome { chance, next: trip.state(), reward, cause });
        };
        match (action, stand, self.rain) {
            (..4, _, None) => add(1.0, trip.driven(action), -1.0, None),
            (..4, _, Some(ahead)) => {
                let driven = trip.driven(action);
                add(ahead, driven, -1.0, None);
                for side in [[2, 3], [3, 2], [1, 0], [0, 1]][action] {
                    // A taxi that is blocked does not skid.
                    let skidded = if driven.cell == trip.cell { trip } else { trip.driven(side) };
                    add((1.0 - ahead) / 2.0, skidded, -1.0, None);
                }
            }
            (4, Some(stand), _) if trip.passenger == stand => {
                add(1.0, Trip { passenger: ABOARD, ..trip }, -1.0, None)
            }
            (5, Some(stand), _) if trip.passenger == ABOARD => {
                let (reward, cause) = if stand == trip.destination { (20.0, Some(0)) } else { (-1.0, None) };
                add(1.0, Trip { passenger: stand, ..trip }, reward, cause);
            }
            _ => add(1.0, trip, -10.0, None),
        }
    }
}
