//! The map and start of one episode. The draws are ours, not MiniGrid's.

use super::map::{Cell, Map, Tile};
use crate::rng::NumpyRng;

#[derive(Clone, Debug)]
pub enum Plan {
    Fixed(Map),
    /// Rows and columns of `river` divide a square into rooms, with one way through.
    Crossing {
        side: usize,
        rivers: usize,
        river: Tile,
    },
    FourRooms,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pose {
    pub cell: Cell,
    /// East, south, west or north.
    pub heading: usize,
}

impl Pose {
    pub fn forward(self) -> Cell {
        [(1, 0), (0, 1), (-1, 0), (0, -1)][self.heading % 4]
    }
}

fn below(rng: &mut NumpyRng, count: usize) -> usize {
    (rng.random() * count as f64) as usize
}

fn take<T>(rng: &mut NumpyRng, items: &mut Vec<T>) -> T {
    items.swap_remove(below(rng, items.len()))
}

impl Plan {
    /// What all episodes share.
    pub fn outline(&self) -> Map {
        match self {
            Self::Fixed(map) => map.clone(),
            Self::Crossing { side, .. } => {
                let mut map = Map::room(*side, *side);
                map.set((1, 1), Tile::Start);
                map.set((*side as i32 - 2, *side as i32 - 2), Tile::Goal);
                map
            }
            Self::FourRooms => Map::room(19, 19),
        }
    }

    /// The map has one start and one goal.
    pub fn level(&self, seed: u64) -> (Map, Pose) {
        let (mut map, rng) = (self.outline(), &mut NumpyRng::new(seed));
        let mut heading = below(rng, 4);
        match *self {
            Self::Fixed(_) => {
                let mut goals: Vec<_> = map.goals().collect();
                goals.iter().for_each(|&cell| map.set(cell, Tile::Floor));
                map.set(take(rng, &mut goals), Tile::Goal);
            }
            Self::Crossing { rivers, river, .. } => {
                cross(&mut map, rivers, river, rng);
                heading = 0;
            }
            Self::FourRooms => divide(&mut map, rng),
        }
        let cell = map.find(Tile::Start).next().unwrap_or_default();
        (map, Pose { cell, heading })
    }
}

fn cross(map: &mut Map, rivers: usize, river: Tile, rng: &mut NumpyRng) {
    let last = map.width as i32 - 1;
    let cell =
        |axis: usize, along: i32, across: i32| if axis == 0 { (along, across) } else { (across, along) };
    let mut free: Vec<_> = (2..last - 1).step_by(2).flat_map(|at| [(0, at), (1, at)]).collect();
    let mut chosen: Vec<(usize, i32)> = (0..rivers).map(|_| take(rng, &mut free)).collect();
    for &(axis, at) in &chosen {
        (1..last).for_each(|across| map.set(cell(axis, at, across), river));
    }
    let limits = [0, 1].map(|axis| {
        (0..=last).filter(|&at| at % last == 0 || chosen.contains(&(axis, at))).collect::<Vec<_>>()
    });
    let mut room = [0, 0];
    while !chosen.is_empty() {
        let (axis, _) = take(rng, &mut chosen);
        let (from, to) = (limits[1 - axis][room[1 - axis]], limits[1 - axis][room[1 - axis] + 1]);
        room[axis] += 1;
        let gap = from + 1 + below(rng, (to - from - 1) as usize) as i32;
        map.set(cell(axis, limits[axis][room[axis]], gap), Tile::Floor);
    }
}

fn divide(map: &mut Map, rng: &mut NumpyRng) {
    for at in 1..18 {
        map.set((9, at), Tile::Wall);
        map.set((at, 9), Tile::Wall);
    }
    for first in [1, 10] {
        map.set((9, first + below(rng, 8) as i32), Tile::Floor);
        map.set((first + below(rng, 8) as i32, 9), Tile::Floor);
    }
    let mut free: Vec<_> = map.find(Tile::Floor).collect();
    map.set(take(rng, &mut free), Tile::Start);
    map.set(take(rng, &mut free), Tile::Goal);
}
