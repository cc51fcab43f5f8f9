//! The maze with the path so far, and beside it what the agent sees.

use episcope_core::rollout::{Frame, FrameSize};
use episcope_core::scene::{Ink, Point, Scene};

use super::Maze;
use super::level::Pose;
use super::map::{Cell, Map, Tile};
use crate::Moment;

const LAVA: Ink = Ink::Rgba([0xf0, 0x7a, 0x22, 0xff]);
const IN_VIEW: Ink = Ink::Rgba([0x56, 0xb4, 0xe9, 0x40]);
const HIDDEN: Ink = Ink::Rgba([0x20, 0x24, 0x2c, 0xff]);

/// Where cells go: the centre of the first, and their size.
#[derive(Clone, Copy)]
struct Board(Point, f64);

impl Board {
    fn centre(self, (x, y): Cell) -> Point {
        [self.0[0] + self.1 * f64::from(x), self.0[1] - self.1 * f64::from(y)]
    }

    fn fill(self, scene: &mut Scene, ink: Ink, cell: Cell, share: f64) {
        let ([x, y], half) = (self.centre(cell), self.1 * share / 2.0);
        scene.polygon(
            ink,
            [[x - half, y - half], [x + half, y - half], [x + half, y + half], [x - half, y + half]],
        );
    }

    fn tile(self, scene: &mut Scene, cell: Cell, tile: Option<Tile>) {
        // Walls overlap a little, or seams would show between them.
        let (ink, share) = match tile {
            None => (HIDDEN, 1.04),
            Some(Tile::Wall) => (Ink::Outline, 1.04),
            Some(Tile::Lava) => (LAVA, 0.94),
            Some(_) => (Ink::Faint, 0.94),
        };
        self.fill(scene, ink, cell, share);
        match tile {
            Some(Tile::Goal) => scene.disc(Ink::Goal, self.centre(cell), 0.42 * self.1),
            Some(Tile::Candidate) => scene.disc(Ink::Goal, self.centre(cell), 0.2 * self.1),
            _ => {}
        }
    }

    fn agent(self, scene: &mut Scene, pose: Pose) {
        let ([x, y], (east, south)) = (self.centre(pose.cell), pose.forward());
        let (forward_x, forward_y) = (self.1 * f64::from(east), -self.1 * f64::from(south));
        let corner = |ahead: f64, left: f64| {
            [x + ahead * forward_x - left * forward_y, y + ahead * forward_y + left * forward_x]
        };
        scene.polygon(Ink::Agent, [corner(0.46, 0.0), corner(-0.36, 0.4), corner(-0.36, -0.4)]);
    }
}

const MAP: Board = Board([0.0, 0.0], 1.0);

impl Map {
    pub fn scene(&self) -> Scene {
        let mut scene = Scene::new([-0.5, 0.5 - self.height() as f64], [self.width as f64 - 0.5, 0.5]);
        self.cells().for_each(|(cell, tile)| MAP.tile(&mut scene, cell, Some(tile)));
        scene
    }
}

pub fn draw(maze: &Maze, moment: &Moment) -> Scene {
    // A saved rollout has no seed, so only what all episodes share is known.
    let map = moment.seed.map_or_else(|| maze.plan.outline(), |seed| maze.level(seed).0);
    let pose =
        Pose { cell: (moment.state[0] as i32, moment.state[1] as i32), heading: moment.state[2] as usize };
    let mut scene = map.scene();
    if map.index(pose.cell).is_none() {
        return scene;
    }
    if moment.seed.is_some() {
        let (height, side) = (map.height() as f64, maze.sight.side as f64);
        let size = 0.5 * height / side;
        let inset = Board(
            [map.width as f64 + 0.06 * height + size / 2.0, 0.5 - (height - size * (side - 1.0)) / 2.0],
            size,
        );
        scene.view[1][0] = inset.0[0] + size * side;
        maze.sight.look(&map, pose, |column, row, tile| {
            inset.tile(&mut scene, (column as i32, row as i32), tile);
            let cell = maze.sight.cell(pose, column, row);
            if tile.is_some() && map.index(cell).is_some() {
                MAP.fill(&mut scene, IN_VIEW, cell, 1.0);
            }
        });
        inset.agent(&mut scene, Pose { cell: (side as i32 / 2, side as i32 - 1), heading: 3 });
    }
    let mut path: Vec<Point> = moment.trail(0).iter().zip(moment.trail(1)).map(|(&x, &y)| [x, -y]).collect();
    path.dedup();
    scene.line(Ink::Agent, 0.14, path);
    MAP.agent(&mut scene, pose);
    scene
}

/// The observation holds three codes for each cell, column first, and perhaps a direction. The agent is in the
/// middle of the last row, facing up.
pub fn frame(observation: &[f32]) -> Frame {
    let side = (observation.len() / 3).isqrt();
    let colour = |cell: usize| match observation[3 * (cell % side * side + cell / side)] as u8 {
        _ if cell == side * side - 1 - side / 2 => [214, 39, 40],
        1 => [235; 3],
        2 => [100; 3],
        8 => [44, 160, 44],
        9 => [255, 128, 0],
        _ => [0; 3],
    };
    let size = FrameSize { width: side, height: side, channels: 3, planes: 1 };
    Frame { size, pixels: (0..side * side).flat_map(colour).collect(), range: (0.0, 255.0) }
}
