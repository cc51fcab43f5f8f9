//! MultiGrid and MiniGrid mazes: find the goal, seeing only a few cells ahead.
//!
//! - Observation: `image`, three codes for each cell in view, and `direction`, the heading.
//! - Reward: 1 − 0.9 steps / limit on reaching the goal, and otherwise 0.
//! - End: the goal, lava, or the step limit.

mod draw;
mod lanes;
mod layouts;
mod level;
mod map;
mod sight;

use std::sync::Arc;

use episcope_core::episode::Success;
use episcope_core::problem::Problem;
use episcope_core::request::{Job, MAX_HORIZON};
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_core::text::{counted, grouped};

use self::level::{Plan, Pose};
pub use self::map::{Cell, LARGEST_SIDE, Map, Tile};
use self::sight::{Sight, WIDEST_VIEW};
use crate::{EnvSpec, Quantity, simulated};

pub const CUSTOM_ID: &str = "CustomMaze-v0";

episcope_core::choice! {
    Heading {
        East = "east", "East";
        South = "south", "South";
        West = "west", "West";
        North = "north", "North";
        Usual = "usual", "The maze's own";
    }
}

#[derive(Clone, Debug)]
pub struct Maze {
    plan: Plan,
    sight: Sight,
    shows_direction: bool,
    heading: Heading,
    limit: u32,
}

pub(crate) fn specs() -> Vec<EnvSpec> {
    let maze = |plan: Plan, view: usize, limit: usize| Maze {
        sight: Sight { side: view, occlusion: !matches!(plan, Plan::Fixed(_)) },
        plan,
        shows_direction: view == 5,
        heading: Heading::Usual,
        limit: limit as u32,
    };
    let fixed = |rows: &[&str]| maze(Plan::Fixed(Map::walled(rows)), 5, 2 * (rows.len() + 2).pow(2));
    let mut mazes =
        Vec::from(layouts::FIXED.map(|(name, rows)| (format!("MultiGrid-{name}-v0"), fixed(rows))));
    for (kind, river, view) in [("Simple", Tile::Wall, 5), ("Lava", Tile::Lava, 7)] {
        for (side, rivers) in [(9, 1), (9, 2), (9, 3), (11, 5)] {
            let id = format!("MiniGrid-{kind}CrossingS{side}N{rivers}-v0");
            mazes.push((id, maze(Plan::Crossing { side, rivers, river }, view, 4 * side * side)));
        }
    }
    mazes.push(("MiniGrid-FourRooms-v0".into(), maze(Plan::FourRooms, 5, 100)));
    mazes.push((
        CUSTOM_ID.into(),
        fixed(&["S......", ".......", "#####..", ".......", "..#####", ".......", "......G"]),
    ));
    mazes.into_iter().map(|(id, maze)| spec(id, maze).with_settings(configure)).collect()
}

/// Why an id that is known elsewhere is not offered.
pub(crate) fn refusal(id: &str) -> Option<&'static str> {
    match id.to_lowercase() {
        id if id.starts_with("multigrid-") && id.contains("adversarial") => Some(
            "is for training: it starts as an empty room with no agent or goal, so nothing can be evaluated in it. Choose a maze such as MultiGrid-Labyrinth-v0",
        ),
        id if id.starts_with("minihack-") => Some(
            "needs the NetHack game, which runs only in Python: start episcope-bridge with it. Its logs and result files open",
        ),
        _ => None,
    }
}

fn configure(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let mut maze: Maze = usual.data::<Maze>().clone();
    if usual.id == CUSTOM_ID {
        let map = Map::parse(
            &form.text("layout", "Layout", Some(&maze.plan.outline().text("/"))).unwrap_or_default(),
        )?;
        map.check()?;
        (maze.limit, maze.plan) = (2 * map.tiles.len() as u32, Plan::Fixed(map));
    }
    maze.sight.side =
        form.count("view", "Cells in view", maze.sight.side as u32, 3..=WIDEST_VIEW as u32) as usize;
    if maze.sight.side.is_multiple_of(2) {
        form.refuse("odd");
    }
    maze.sight.occlusion = form.flag("occlusion", "Walls hide what is behind", maze.sight.occlusion);
    maze.shows_direction = form.flag("direction", "The heading is observed", maze.shows_direction);
    maze.heading = form.choice("heading", "First heading", maze.heading);
    maze.limit = form.count("limit", "Step limit", maze.limit, 1..=MAX_HORIZON);
    Ok(spec(usual.id.clone(), maze))
}

fn spec(id: String, maze: Maze) -> EnvSpec {
    const STATE: &[Quantity] =
        &[Quantity::new("column", ""), Quantity::new("row", ""), Quantity::new("heading", "")];
    const ACTIONS: &[Quantity] = &[Quantity::new("action", "")];
    const REWARDS: &[Quantity] = &[Quantity::new("reward", "")];
    let side = maze.sight.side;
    let image = Space::Box {
        shape: vec![side, side, 3],
        low: vec![0.0; 3 * side * side],
        high: vec![255.0; 3 * side * side],
    };
    let direction = maze.shows_direction.then(|| ("direction".into(), Space::Discrete { n: 4 }));
    let has_lava = maze.level(0).0.find(Tile::Lava).next().is_some();
    EnvSpec {
        id,
        family: "Mazes",
        settings: Vec::new(),
        configure: None,
        observation_space: Space::Dict(std::iter::once(("image".into(), image)).chain(direction).collect()),
        action_space: Space::Discrete { n: 7 },
        horizon: maze.limit,
        step_seconds: 0.08,
        state: STATE,
        actions: ACTIONS,
        action_labels: &["left", "right", "forward", "pick up", "drop", "toggle", "done"],
        rewards: REWARDS,
        termination: if has_lava { "goal or lava" } else { "goal" },
        success: Some(Success::Solved),
        made_with: Vec::new(),
        usually_sampled: true,
        velocities: &[],
        hidden: &[],
        make: simulated(|env, lanes| Box::new(lanes::Lanes::new(env.data(), lanes))),
        draw: draw::draw,
        dynamics: None,
        data: Arc::new(maze),
    }
}

impl Maze {
    fn level(&self, seed: u64) -> (Map, Pose) {
        let (map, pose) = self.plan.level(seed);
        (
            map,
            if self.heading == Heading::Usual {
                pose
            } else {
                Pose { heading: self.heading as usize, ..pose }
            },
        )
    }

    /// The map of one episode.
    pub fn map(&self, seed: u64) -> Map {
        self.level(seed).0
    }

    /// What all episodes share.
    pub fn outline(&self) -> Map {
        self.plan.outline()
    }

    pub fn is_fixed(&self) -> bool {
        matches!(self.plan, Plan::Fixed(_))
    }
}

impl EnvSpec {
    pub fn maze(&self) -> Option<&Maze> {
        self.data.downcast_ref()
    }

    /// This maze with the view that gives observations of a length, unless the user chose its view.
    pub fn maze_for_input(&self, len: usize) -> Option<&'static Self> {
        let side = (len / 3).isqrt();
        let is_free =
            self.maze().is_some() && !self.id.contains(":view=") && !self.id.contains(":direction=");
        let id = format!("{}:view={side}:direction={}", self.id, len % 3 == 1);
        is_free.then(|| crate::find(&id).ok()).flatten().filter(|env| env.observation_space.flat_len() == len)
    }

    /// Refuses a job that would give wrong numbers, and gives a warning for one whose numbers may mislead.
    pub fn check(&self, job: &Job) -> Result<Option<String>, Problem> {
        let Some(maze) = self.maze() else { return Ok(None) };
        if job.horizon > maze.limit {
            let (name, limit) = (self.base_id(), grouped(maze.limit.into()));
            return Err(format!(
                "the reward in {name} depends on its step limit, {limit}, so the horizon cannot be longer; use {name}:limit={}",
                job.horizon
            ).into());
        }
        let Plan::Fixed(map) = &maze.plan else { return Ok(None) };
        if !map.is_solvable() {
            return Ok(Some("A goal of this maze cannot be reached from its start.".into()));
        }
        let starts = map.goals().count() * if maze.heading == Heading::Usual { 4 } else { 1 };
        Ok((!job.stochastic && job.episodes as usize > starts).then(|| {
            format!(
                "With greedy actions a fixed maze like this has at most {}, however many are run, so intervals over episodes are too narrow. Sample the actions for more.",
                counted(starts, "distinct episode")
            )
        }))
    }
}
