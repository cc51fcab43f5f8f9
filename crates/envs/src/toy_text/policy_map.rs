//! A policy's greedy action and a value in each state, on the game's board.

use episcope_core::exact::StateValue;
use episcope_core::scene::{Ink, Point, Scene};
use episcope_core::text::{decimals_for, fixed};

use super::Game;
use super::draw::{board, centre, grid, rectangle, town};
use super::taxi::{ABOARD, STAND_NAMES, Trip};
use crate::EnvSpec;

/// How far the second of two boards lies to the right.
const TOWN_SHIFT: f64 = 5.5;
const HAND_SHIFT: f64 = 12.0;

/// The trip of a state, as it was before the passenger boarded.
fn trip_of(state: Option<f64>) -> Trip {
    let trip = Trip::of(state.unwrap_or(1.0) as usize);
    if trip.is_start() { trip } else { Trip { passenger: (trip.destination + 1) % 4, ..trip } }
}

impl Game {
    fn empty_map(&self, trip: Trip) -> Scene {
        match self {
            Self::Walk(walk) => grid(walk, Ink::Faint),
            Self::Taxi(_) => {
                let mut scene = Scene::new([-0.6, -4.6], [4.6 + TOWN_SHIFT, 1.1]);
                let [from, to] = [trip.passenger, trip.destination].map(|stand| STAND_NAMES[stand]);
                for (shift, title) in [(0.0, format!("Waiting at {from}")), (TOWN_SHIFT, "Aboard".into())] {
                    town(&mut scene, shift, trip);
                    scene.text(Ink::Solid, [shift + 2.0, 0.8], 0.3, format!("{title}, bound for {to}"));
                }
                scene
            }
            Self::Blackjack(_) => {
                let mut scene = board(22, 18);
                scene.view = [[-1.6, scene.view[0][1]], [scene.view[1][0], 2.3]];
                for (shift, title, least) in [(0.0, "No usable ace", 4), (HAND_SHIFT, "Usable ace", 12)] {
                    let mut write = |x: f64, y, text| scene.text(Ink::Solid, [shift + x, y], 0.5, text);
                    write(4.5, 1.8, format!("{title}: sum by dealer's card"));
                    write(0.0, 0.9, "A".into());
                    (2..=10).for_each(|card| write(f64::from(card - 1), 0.9, card.to_string()));
                    (least..=21).for_each(|sum| write(-1.0, f64::from(sum - 21), sum.to_string()));
                }
                scene
            }
        }
    }

    /// Absent for a state of another trip.
    fn place(&self, observation: &[f32], shown: Trip) -> Option<Point> {
        match (self, observation) {
            (Self::Walk(walk), &[state]) => Some(centre(state as usize, walk.columns)),
            (Self::Taxi(_), &[state]) => {
                let trip = Trip::of(state as usize);
                let [x, y] = centre(trip.cell, 5);
                (trip.destination == shown.destination && [shown.passenger, ABOARD].contains(&trip.passenger))
                    .then(|| [x + TOWN_SHIFT * f64::from(trip.passenger == ABOARD), y])
            }
            (_, &[sum, open, ace]) => {
                Some([f64::from(open - 1.0) + HAND_SHIFT * f64::from(ace), f64::from(sum - 21.0)])
            }
            _ => None,
        }
    }

    fn draw_action(&self, scene: &mut Scene, action: usize, [x, y]: Point) {
        let [right, down] = match (self, action) {
            (Self::Walk(walk), _) => walk.direction(action),
            (Self::Taxi(_), ..4) => [[0, 1], [0, -1], [1, 0], [-1, 0]][action],
            (Self::Taxi(_), _) => {
                return scene.text(
                    Ink::Solid,
                    [x, y],
                    0.22,
                    if action == 4 { "pick up" } else { "drop off" }.into(),
                );
            }
            _ => {
                return scene.text(
                    Ink::Solid,
                    [x, y + 0.08],
                    0.45,
                    if action == 0 { "S" } else { "H" }.into(),
                );
            }
        }
        .map(|part| part as f64);
        scene.arrow(0.05, vec![[x - 0.19 * right, y + 0.19 * down], [x + 0.06 * right, y - 0.06 * down]]);
    }
}

impl EnvSpec {
    /// Shades each state by its `value`, and frames those with a better action. A game with too many states
    /// for one board shows those that go with an episode's `start`.
    pub fn policy_map(
        &self,
        states: &[StateValue],
        value: fn(&StateValue) -> Option<f64>,
        start: Option<f64>,
    ) -> Option<Scene> {
        let (game, trip): (&Game, _) = (self.data_if()?, trip_of(start));
        let mut shown: Vec<_> = states
            .iter()
            .filter_map(|state| Some((game.place(&state.observation, trip)?, value(state)?, state)))
            .collect();
        // A natural follows the soft 21 that it looks like.
        shown.dedup_by_key(|(place, ..)| *place);
        shown.first()?;
        let (low, high) =
            shown.iter().fold((f64::MAX, f64::MIN), |(low, high), own| (low.min(own.1), high.max(own.1)));
        let (mut scene, decimals) = (game.empty_map(trip), decimals_for(high.max(-low), 3).min(2));
        let height = if let Game::Blackjack(_) = game { 0.32 } else { 0.22 };
        for (place @ [x, y], value, state) in shown {
            let share = if high > low { (value - low) / (high - low) } else { 0.0 };
            rectangle(&mut scene, Ink::Rgba([0x56, 0xb4, 0xe9, (170.0 * share) as u8]), place, [0.46; 2]);
            if state.better.is_some() {
                let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]];
                scene.line(Ink::Limit, 0.05, corners.map(|[right, up]| [x + 0.45 * right, y + 0.45 * up]));
            }
            game.draw_action(&mut scene, state.greedy, [x, y + 0.1]);
            scene.text(Ink::Solid, [x, y - 0.28], height, fixed(value, decimals).replace('-', "−"));
        }
        Some(scene)
    }
}
