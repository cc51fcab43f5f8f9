//! The boards, with cells of side 1 whose first is centred on the origin.

use episcope_core::scene::{Ink, Point, Scene};

use super::Game;
use super::taxi::{STAND_NAMES, STANDS, Trip, WALLS};
use super::walk::Walk;
use crate::Moment;

const ICE: Ink = Ink::Rgba([0x56, 0xb4, 0xe9, 0x38]);
const WATER: Ink = Ink::Rgba([0x17, 0x3f, 0x6b, 0xff]);
const CHASM: Ink = Ink::Rgba([0x5a, 0x42, 0x32, 0xff]);

pub(super) fn centre(cell: usize, columns: usize) -> Point {
    [(cell % columns) as f64, -((cell / columns) as f64)]
}

pub(super) fn rectangle(scene: &mut Scene, ink: Ink, [x, y]: Point, [across, up]: Point) {
    scene.polygon(
        ink,
        vec![[x - across, y - up], [x + across, y - up], [x + across, y + up], [x - across, y + up]],
    );
}

pub(super) fn board(columns: usize, rows: usize) -> Scene {
    Scene::new([-0.6, 0.4 - rows as f64], [columns as f64 - 0.4, 0.6])
}

/// `ground` fills the cells that can be stood on.
pub(super) fn grid(walk: &Walk, ground: Ink) -> Scene {
    let mut scene = board(walk.columns, walk.tiles.len() / walk.columns);
    for (cell, tile) in walk.tiles.iter().enumerate() {
        let at @ [x, y] = centre(cell, walk.columns);
        rectangle(&mut scene, if *tile == b'H' && walk.is_cliff { CHASM } else { ground }, at, [0.48; 2]);
        match tile {
            b'H' if !walk.is_cliff => scene.disc(WATER, at, 0.38),
            b'G' => {
                scene.line(Ink::Solid, 0.05, vec![[x - 0.18, y - 0.32], [x - 0.18, y + 0.32]]);
                scene.polygon(
                    Ink::Goal,
                    vec![[x - 0.16, y + 0.34], [x + 0.34, y + 0.15], [x - 0.16, y - 0.04]],
                );
            }
            b'S' => scene.text(Ink::Solid, [x - 0.34, y + 0.33], 0.22, "S".into()),
            _ => {}
        }
    }
    scene
}

/// The taxi's town, `shift` cells to the right.
pub(super) fn town(scene: &mut Scene, shift: f64, trip: Trip) {
    for cell in 0..25 {
        let [x, y] = centre(cell, 5);
        let (x, stand) = (x + shift, STANDS.iter().position(|&stand| stand == cell));
        rectangle(scene, Ink::Faint, [x, y], [0.48; 2]);
        if stand == Some(trip.destination) {
            scene.disc(Ink::Goal, [x + 0.32, y + 0.32], 0.14);
        }
        if let Some(stand) = stand {
            scene.text(Ink::Solid, [x - 0.33, y + 0.32], 0.28, STAND_NAMES[stand].into());
        }
        if WALLS.contains(&cell) {
            scene.line(Ink::Solid, 0.07, vec![[x + 0.5, y - 0.5], [x + 0.5, y + 0.5]]);
        }
    }
}

pub(super) fn draw(game: &Game, moment: &Moment) -> Scene {
    let at = |index: usize| moment.state.get(index).map_or(0, |&value| value as usize);
    let path = |scene: &mut Scene, states_in_cell: usize, columns: usize| {
        let cells = moment.trail(0).iter().map(|&state| centre(state as usize / states_in_cell, columns));
        scene.line(Ink::Agent, 0.06, cells.collect::<Vec<_>>());
    };
    match game {
        Game::Walk(walk) => {
            let mut scene = grid(walk, if walk.is_cliff { Ink::Faint } else { ICE });
            let place @ [x, y] = centre(at(0), walk.columns);
            path(&mut scene, 1, walk.columns);
            scene.disc(Ink::Agent, place, 0.25);
            if let Some([action]) = moment.action {
                let [right, down] = walk.direction(*action as usize).map(|part| 0.3 * part as f64);
                scene.arrow(0.05, vec![place, [x + right, y - down]]);
            }
            scene
        }
        Game::Taxi(_) => {
            let (mut scene, trip) = (board(5, 5), Trip::of(at(0)));
            let place @ [x, y] = centre(trip.cell, 5);
            town(&mut scene, 0.0, trip);
            path(&mut scene, 20, 5);
            rectangle(&mut scene, Ink::Agent, [x, y - 0.1], [0.32, 0.11]);
            rectangle(&mut scene, Ink::Agent, place, [0.18, 0.16]);
            scene.disc(Ink::Solid, [x - 0.18, y - 0.23], 0.07);
            scene.disc(Ink::Solid, [x + 0.18, y - 0.23], 0.07);
            let waiting = STANDS.get(trip.passenger).map(|&cell| centre(cell, 5));
            let [x, y] = waiting.map_or([x, y + 0.07], |[x, y]| [x + 0.36, y]);
            scene.disc(Ink::Solid, [x, y], 0.07);
            rectangle(&mut scene, Ink::Solid, [x, y - 0.16], [0.07, 0.08]);
            scene
        }
        Game::Blackjack(_) => {
            let mut scene = Scene::new([-2.0, -1.3], [2.0, 1.1]);
            let open = if at(1) == 1 { "A".into() } else { at(1).to_string() };
            let own = if at(2) == 1 { "Player, with an ace as 11" } else { "Player" };
            for (x, ink, title, number) in
                [(-1.0, Ink::Agent, own, at(0).to_string()), (1.0, Ink::Solid, "Dealer shows", open)]
            {
                rectangle(&mut scene, Ink::Faint, [x, 0.0], [0.5, 0.65]);
                scene.text(ink, [x, 0.0], 0.6, number);
                scene.text(Ink::Solid, [x, 0.85], 0.16, title.into());
            }
            let paid = moment.trace.total_return;
            let words = match moment.action {
                Some([0.0]) => "stick",
                Some(_) => "hit",
                None if at(0) > 21 => "went bust",
                None if paid > 0.0 => "won",
                None if paid < 0.0 => "lost",
                None if paid == 0.0 && moment.step > 0 => "drew",
                None => "",
            };
            scene.text(Ink::Solid, [0.0, -1.0], 0.26, words.into());
            scene
        }
    }
}
