//! A maze as it is drawn or typed: x runs right and y down.

mod editing;

use episcope_core::problem::Problem;
use episcope_core::text::counted;

pub const LARGEST_SIDE: usize = 64;
const LONGEST_TEXT_BYTES: usize = 64 << 10;
/// Between the rows in an id.
const ROW_BREAK: char = '/';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tile {
    Floor,
    Wall,
    Lava,
    Start,
    Goal,
    /// One of these is drawn as the goal of each episode.
    Candidate,
}

impl Tile {
    pub const ALL: [Self; 6] =
        [Self::Floor, Self::Wall, Self::Lava, Self::Start, Self::Goal, Self::Candidate];

    pub fn letter(self) -> char {
        ['.', '#', 'L', 'S', 'G', 'g'][self as usize]
    }

    fn of(letter: char) -> Option<Self> {
        Some(match letter {
            '.' | ' ' | '0' | '_' | '-' | '·' => Self::Floor,
            '#' | 'W' | 'w' | 'X' | 'x' | '1' | '█' => Self::Wall,
            'L' | 'l' | '~' => Self::Lava,
            'S' | 's' | 'A' | 'a' => Self::Start,
            'G' => Self::Goal,
            'g' => Self::Candidate,
            _ => return None,
        })
    }
}

pub type Cell = (i32, i32);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Map {
    pub width: usize,
    pub tiles: Vec<Tile>,
}

impl Map {
    /// Floor within a wall.
    pub fn room(width: usize, height: usize) -> Self {
        let is_edge = |x: usize, y: usize| x == 0 || y == 0 || x + 1 == width || y + 1 == height;
        let tile = |at: usize| if is_edge(at % width, at / width) { Tile::Wall } else { Tile::Floor };
        Self { width, tiles: (0..width * height).map(tile).collect() }
    }

    pub(super) fn walled(inner: &[&str]) -> Self {
        let mut map = Self::room(inner[0].len() + 2, inner.len() + 2);
        for (y, row) in (1..).zip(inner) {
            (1..).zip(row.chars().filter_map(Tile::of)).for_each(|(x, tile)| map.set((x, y), tile));
        }
        map
    }

    /// Takes rows of letters, also as a list in Python or JSON, with spaces between cells, or under a title.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        if text.len() > LONGEST_TEXT_BYTES {
            return Err(format!("a maze may have at most {LARGEST_SIDE} rows and columns").into());
        }
        let text =
            text.trim_start_matches('\u{feff}').replace("\",", "\n").replace("',", "\n").replace("],", "\n");
        let is_syntax = |letter: char| "\"'[],;\t".contains(letter);
        let lines = text.split(['\n', '\r', ROW_BREAK]).map(|line| line.replace(is_syntax, ""));
        let mut lines: Vec<String> =
            lines.map(|line| line.trim().into()).filter(|line: &String| !line.is_empty()).collect();
        if lines.first().is_some_and(|title| title.contains("-v")) {
            lines.remove(0);
        }
        if lines.iter().all(|line| line.chars().skip(1).step_by(2).all(|letter| letter == ' ')) {
            lines.iter_mut().for_each(|line| *line = line.chars().step_by(2).collect());
        }
        let width = lines.first().ok_or("the maze is empty")?.chars().count();
        if width.max(lines.len()) > LARGEST_SIDE {
            return Err(format!("a maze may have at most {LARGEST_SIDE} rows and columns").into());
        }
        let mut tiles = Vec::new();
        for (row, line) in (1..).zip(&lines) {
            for letter in line.chars() {
                tiles.push(Tile::of(letter).ok_or_else(|| {
                    format!("row {row} of the maze has {letter:?}; use # for a wall, . for floor, S for the start, G for the goal and L for lava")
                })?);
            }
            if tiles.len() != row * width {
                return Err(format!(
                    "row {row} of the maze has {}, but the first has {width}",
                    counted(line.chars().count(), "cell")
                )
                .into());
            }
        }
        Ok(Self { width, tiles })
    }

    /// Whether an episode can be set in it.
    pub fn check(&self) -> Result<(), Problem> {
        match [Tile::Start, Tile::Goal, Tile::Candidate].map(|tile| self.find(tile).count()) {
            [1, 1, 0] | [1, 0, (1..)] => Ok(()),
            [1, ..] => Err("the maze needs one goal (G), or else cells from which one is drawn (g)".into()),
            [starts, ..] => Err(format!("the maze needs one start (S), but has {starts}").into()),
        }
    }

    /// Whether every goal can be reached from the start.
    pub fn is_solvable(&self) -> bool {
        let (mut flooded, mut frontier) = (self.clone(), self.find(Tile::Start).collect::<Vec<_>>());
        while let Some((x, y)) = frontier.pop() {
            if !matches!(flooded.at((x, y)), Tile::Wall | Tile::Lava) {
                flooded.set((x, y), Tile::Wall);
                frontier.extend([(x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1)]);
            }
        }
        flooded.goals().next().is_none()
    }

    pub fn text(&self, row_break: &str) -> String {
        let rows =
            self.tiles.chunks(self.width).map(|row| row.iter().map(|tile| tile.letter()).collect::<String>());
        rows.collect::<Vec<_>>().join(row_break)
    }

    /// The id of the environment that has this map.
    pub fn id(&self) -> String {
        format!("{}:layout={}", super::CUSTOM_ID, self.text(&ROW_BREAK.to_string()))
    }

    pub fn height(&self) -> usize {
        self.tiles.len() / self.width
    }

    pub fn index(&self, (x, y): Cell) -> Option<usize> {
        ((0..self.width as i32).contains(&x) && (0..self.height() as i32).contains(&y))
            .then(|| y as usize * self.width + x as usize)
    }

    /// All is wall beyond the edge.
    pub fn at(&self, cell: Cell) -> Tile {
        self.index(cell).map_or(Tile::Wall, |index| self.tiles[index])
    }

    pub fn set(&mut self, cell: Cell, tile: Tile) {
        self.index(cell).into_iter().for_each(|index| self.tiles[index] = tile);
    }

    pub fn cells(&self) -> impl Iterator<Item = (Cell, Tile)> {
        self.tiles
            .iter()
            .enumerate()
            .map(|(at, &tile)| (((at % self.width) as i32, (at / self.width) as i32), tile))
    }

    pub fn find(&self, wanted: Tile) -> impl Iterator<Item = Cell> {
        self.cells().filter(move |(_, tile)| *tile == wanted).map(|(cell, _)| cell)
    }

    pub fn goals(&self) -> impl Iterator<Item = Cell> {
        self.find(Tile::Goal).chain(self.find(Tile::Candidate))
    }
}
