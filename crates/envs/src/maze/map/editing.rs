//! What the maze editor does to a map.

use super::{Cell, Map, Tile};

impl Map {
    /// Moves the start or the goal, and puts anything else down unless one of those is in the way.
    pub fn draw(&mut self, cell: Cell, tile: Tile) {
        if self.index(cell).is_none() || matches!(self.at(cell), Tile::Start | Tile::Goal) {
            return;
        }
        let is_replaced = |old: Tile| {
            matches!((old, tile), (Tile::Start, Tile::Start) | (Tile::Goal | Tile::Candidate, Tile::Goal))
        };
        self.tiles.iter_mut().filter(|old| is_replaced(**old)).for_each(|old| *old = Tile::Floor);
        self.set(cell, tile);
    }

    /// Draws on every cell between two, each beside the last. The start and the goal only move to the end.
    pub fn stroke(&mut self, from: Cell, to: Cell, tile: Tile) {
        let (across, down) = (to.0 - from.0, to.1 - from.1);
        let mut cell = if matches!(tile, Tile::Start | Tile::Goal) { to } else { from };
        self.draw(cell, tile);
        while cell != to {
            let (gone_across, gone_down) = ((cell.0 - from.0).abs(), (cell.1 - from.1).abs());
            if (2 * gone_across + 1) * down.abs() < (2 * gone_down + 1) * across.abs() {
                cell.0 += across.signum();
            } else {
                cell.1 += down.signum();
            }
            self.draw(cell, tile);
        }
    }

    fn is_edge(&self, (x, y): Cell) -> bool {
        x == 0 || y == 0 || x + 1 == self.width as i32 || y + 1 == self.height() as i32
    }

    /// Keeps what fits. An outer wall moves with the edge, and a start or goal that is cut off comes inside.
    pub fn resized(&self, width: usize, height: usize) -> Self {
        let edge = || self.cells().filter(|(cell, _)| self.is_edge(*cell));
        let is_walled = 2 * edge().filter(|(_, tile)| *tile == Tile::Wall).count() > edge().count();
        let mut resized = if is_walled {
            Self::room(width, height)
        } else {
            Self { width, tiles: vec![Tile::Floor; width * height] }
        };
        for (cell, tile) in self.cells() {
            let is_outer_wall = match self.is_edge(cell) {
                true => tile == Tile::Wall,
                false => resized.is_edge(cell),
            };
            if !(is_walled && is_outer_wall) {
                resized.set(cell, tile);
            }
        }
        for tile in [Tile::Start, Tile::Goal, Tile::Candidate] {
            let Some((x, y)) = self.find(tile).next().filter(|_| resized.find(tile).next().is_none()) else {
                continue;
            };
            let free = resized.cells().filter(|(_, tile)| !matches!(tile, Tile::Start | Tile::Goal));
            let nearest = free
                .min_by_key(|&(cell, tile)| (tile != Tile::Floor, (cell.0 - x).abs() + (cell.1 - y).abs()));
            nearest.into_iter().for_each(|(cell, _)| resized.set(cell, tile));
        }
        resized
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn map(text: &str) -> Map {
        Map::parse(text).expect("a maze")
    }

    #[test]
    fn a_quick_stroke_leaves_no_gap() {
        let mut drawn = map("S..../...../....G");
        drawn.stroke((-3, 1), (9, 1), Tile::Wall);
        assert_eq!(drawn.text("/"), "S..../#####/....G");
        let mut drawn = map("S..../...../....G");
        drawn.stroke((4, 0), (0, 2), Tile::Lava);
        assert_eq!(drawn.text("/"), "S..LL/.LLL./LL..G");
        drawn.stroke((0, 0), (4, 1), Tile::Start);
        assert_eq!(drawn.text("/"), "...LL/.LLLS/LL..G");
    }

    #[test]
    fn resizing_keeps_the_start_and_the_goal() {
        for (before, (width, height), after) in [
            ("#####/#S#.#/#..G#/#####", (6, 4), "######/#S#..#/#..G.#/######"),
            ("S.#/.../#.G", (5, 3), "S.#../...../#.G.."),
            ("#####/S...#/#...G/#####", (6, 4), "######/S....#/#...G#/######"),
            ("#####/#S..#/#..G#/#####", (4, 4), "####/#S.#/#.G#/####"),
        ] {
            assert_eq!(map(before).resized(width, height).text("/"), after);
        }
        assert_eq!(map("#####/#..S#/#..G#/#####").resized(3, 3).check(), Ok(()));
    }
}
