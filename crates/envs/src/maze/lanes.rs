//! Moving through a maze.

use super::Maze;
use super::level::Pose;
use super::map::{Map, Tile};
use super::sight::code;
use crate::Environment;

#[derive(Clone)]
struct Walk {
    map: Map,
    pose: Pose,
    steps: u32,
    state: [f64; 3],
}

impl Walk {
    fn new(maze: &Maze, seed: u64) -> Self {
        let (map, pose) = maze.level(seed);
        let mut walk = Self { map, pose, steps: 0, state: [0.0; 3] };
        walk.stand(pose);
        walk
    }

    fn stand(&mut self, pose: Pose) {
        (self.pose, self.state) = (pose, [pose.cell.0.into(), pose.cell.1.into(), pose.heading as f64]);
    }
}

pub struct Lanes {
    maze: Maze,
    walks: Vec<Walk>,
}

impl Lanes {
    pub fn new(maze: &Maze, lanes: usize) -> Self {
        Self { walks: vec![Walk::new(maze, 0); lanes], maze: maze.clone() }
    }
}

impl Environment for Lanes {
    fn reset(&mut self, lane: usize, seed: u64) {
        self.walks[lane] = Walk::new(&self.maze, seed);
    }

    fn observe(&self, active: &[bool], observations: &mut [f32]) {
        let Maze { sight, shows_direction, .. } = self.maze;
        let image_len = 3 * sight.side * sight.side;
        let rows =
            self.walks.iter().zip(observations.chunks_exact_mut(image_len + usize::from(shows_direction)));
        for ((walk, row), _) in rows.zip(active).filter(|(_, active)| **active) {
            let (image, direction) = row.split_at_mut(image_len);
            let cells = image.as_chunks_mut().0;
            sight.look(&walk.map, walk.pose, |column, row, tile| {
                cells[column * sight.side + row] = code(tile)
            });
            direction.fill(walk.pose.heading as f32);
        }
    }

    fn step(&mut self, active: &[bool], actions: &[f32], rewards: &mut [f64], terminated: &mut [bool]) {
        for (lane, walk) in self.walks.iter_mut().enumerate().filter(|(lane, _)| active[*lane]) {
            let (Pose { cell, heading }, forward) = (walk.pose, walk.pose.forward());
            let ahead = (cell.0 + forward.0, cell.1 + forward.1);
            walk.steps += 1;
            walk.stand(match actions[lane] as usize {
                0 => Pose { cell, heading: (heading + 3) % 4 },
                1 => Pose { cell, heading: (heading + 1) % 4 },
                2 if walk.map.at(ahead) != Tile::Wall => Pose { cell: ahead, heading },
                _ => walk.pose,
            });
            let (tile, limit) = (walk.map.at(walk.pose.cell), f64::from(self.maze.limit));
            // One division, so that the return is the nearest number to 1 − 0.9 steps / limit.
            let paid = (10.0 * limit - 9.0 * f64::from(walk.steps)) / (10.0 * limit);
            rewards[lane] = if tile == Tile::Goal { paid } else { 0.0 };
            terminated[lane] = matches!(tile, Tile::Goal | Tile::Lava);
        }
    }

    fn cause(&self, lane: usize) -> u8 {
        let Walk { map, pose, .. } = &self.walks[lane];
        (map.at(pose.cell) == Tile::Lava).into()
    }

    fn shader_words(&self, lane: usize) -> Vec<u32> {
        let bits = |tile: &Tile| match tile {
            Tile::Wall => 1,
            Tile::Lava => 2,
            Tile::Goal => 3,
            _ => 0,
        };
        let packed = |tiles: &[Tile]| tiles.iter().rfold(0, |word, tile| word << 2 | bits(tile));
        self.walks[lane].map.tiles.chunks(16).map(packed).collect()
    }

    fn state(&self, lane: usize) -> &[f64] {
        &self.walks[lane].state
    }
}
