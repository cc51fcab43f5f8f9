//! What the agent sees: a square ahead of it, column first. It stands in the middle of the last row.

use super::level::Pose;
use super::map::{Cell, Map, Tile};

pub const WIDEST_VIEW: usize = 15;

#[derive(Clone, Copy, Debug)]
pub struct Sight {
    pub side: usize,
    /// Whether walls hide what lies behind them.
    pub occlusion: bool,
}

impl Sight {
    pub fn cell(self, pose: Pose, column: usize, row: usize) -> Cell {
        let ((x, y), (forward_x, forward_y)) = (pose.cell, pose.forward());
        let (ahead, right) = ((self.side - 1 - row) as i32, column as i32 - self.side as i32 / 2);
        (x + ahead * forward_x - right * forward_y, y + ahead * forward_y + right * forward_x)
    }

    /// Calls `see` with each column and row, in order, and its tile unless that is hidden.
    pub fn look(self, map: &Map, pose: Pose, mut see: impl FnMut(usize, usize, Option<Tile>)) {
        let (last, middle) = (self.side - 1, self.side / 2);
        let tile = |column, row| {
            if (column, row) == (middle, last) { Tile::Floor } else { map.at(self.cell(pose, column, row)) }
        };
        // One bit for each column.
        let mut visible = [if self.occlusion { 0u16 } else { u16::MAX }; WIDEST_VIEW];
        visible[last] |= 1 << middle;
        for row in (0..=last).rev().filter(|_| self.occlusion) {
            let rightwards = (0..last).map(|column| (column, column + 1));
            for (column, next) in rightwards.chain((1..=last).rev().map(|column| (column, column - 1))) {
                if visible[row] >> column & 1 == 1 && tile(column, row) != Tile::Wall {
                    visible[row] |= 1 << next;
                    if row > 0 {
                        visible[row - 1] |= 1 << next | 1 << column;
                    }
                }
            }
        }
        for column in 0..=last {
            for (row, bits) in visible[..=last].iter().enumerate() {
                see(column, row, (bits >> column & 1 == 1).then(|| tile(column, row)));
            }
        }
    }
}

/// MiniGrid's kind, colour and state.
pub fn code(tile: Option<Tile>) -> [f32; 3] {
    match tile {
        None => [0.0; 3],
        Some(Tile::Wall) => [2.0, 5.0, 0.0],
        Some(Tile::Goal) => [8.0, 1.0, 0.0],
        Some(Tile::Lava) => [9.0, 0.0, 0.0],
        Some(_) => [1.0, 0.0, 0.0],
    }
}
