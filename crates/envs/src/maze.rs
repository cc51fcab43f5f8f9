//! MultiGrid and MiniGrid mazes: find the goal, seeing only a few cells ahead.
//!
//! - Observation: `image`, three codes for each cell in view, and `direction`, the heading.
//! - Reward: 1 − 0.9 steps / limit on reaching the goal, and otherwise 0.
//! - End: the goal, lava, or the step limit.

pub(crate) mod draw;
mod lanes;
mod layouts;
mod level;
mod map;
mod sight;

use episcope_core::episode::Success;
use episcope_core::problem::Problem;
use episcope_core::request::{Job, MAX_HORIZON};
use episcope_core::rollout::Frame;
use episcope_core::scene::Scene;
use episcope_core::setting::Form;
use episcope_core::space::Space;
use episcope_core::text::{counted, grouped};

use self::level::{Plan, Pose};
pub use self::map::{Cell, LARGEST_SIDE, Map, Tile};
use self::sight::{Sight, WIDEST_VIEW};
use crate::fit::{Evidence, Fit, Variant};
use crate::registry::LIMIT;
use crate::simulation::Mazes;
use crate::wgsl::Wgsl;
use crate::{EnvSpec, Environment, Family, FloorPlan, Moment, Quantity, label, simulated};

pub const CUSTOM_ID: &str = "CustomMaze-v0";
const USUAL_ID: &str = "MultiGrid-Labyrinth-v0";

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

pub(crate) fn make(env: &EnvSpec, count: usize) -> Box<dyn Environment> {
    Box::new(lanes::Lanes::new(env.data(), count))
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
    maze.limit = form.count(LIMIT, "Step limit", maze.limit, 1..=MAX_HORIZON);
    Ok(spec(usual.id.clone(), maze))
}

fn spec(id: String, maze: Maze) -> EnvSpec {
    let side = maze.sight.side;
    let image = Space::Box {
        shape: vec![side, side, 3],
        low: vec![0.0; 3 * side * side],
        high: vec![255.0; 3 * side * side],
    };
    let direction = maze.shows_direction.then(|| ("direction".into(), Space::Discrete { n: 4 }));
    let has_lava = maze.level(0).0.find(Tile::Lava).next().is_some();
    let spec = EnvSpec {
        observation_space: Space::Dict(std::iter::once(("image".into(), image)).chain(direction).collect()),
        horizon: maze.limit,
        step_seconds: 0.08,
        state: ["column", "row", "heading"].map(|name| Quantity::new(name, "")).into(),
        terminations: if has_lava { &["reached goal", "stepped into lava"] } else { &["reached goal"] },
        success: Some(Success::Solved),
        usually_sampled: true,
        // Several are run at a time.
        usual_episodes: 100,
        is_users_own: id == CUSTOM_ID,
        is_offered: id != CUSTOM_ID,
        ..EnvSpec::new(id, "Mazes", maze, simulated(Mazes::get))
    };
    spec.with_choices(&["left", "right", "forward", "pick up", "drop", "toggle", "done"])
}

impl Maze {
    /// For the editor of mazes.
    pub fn of(env: &EnvSpec) -> Option<&Self> {
        env.data_if()
    }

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

pub(crate) fn wgsl(env: &EnvSpec) -> Option<Wgsl> {
    let maze = Maze::of(env)?;
    let (map, Sight { side, occlusion }) = (maze.outline(), maze.sight);
    let source = format!("const SIDE = {side}u;\n{}", include_str!("maze/maze.wgsl"));
    let data = vec![map.width as f64, map.height() as f64, maze.limit.into(), occlusion.into()];
    Some(Wgsl::unpushed(source, data, side * (3 * side + 4) + 1))
}

impl Family for Maze {
    fn draw(&self, moment: &Moment) -> Option<Scene> {
        crate::drawings::draw(self, moment)
    }

    fn draws_on_demand(&self) -> bool {
        true
    }

    fn sight(&self, observation: &[f32]) -> Option<Frame> {
        simulated(draw::frame).map(|frame| frame(observation))
    }

    fn floor_plan(&self) -> Option<FloorPlan> {
        let map = self.outline();
        let point = |(x, y): Cell| [x.into(), y.into()];
        Some(FloorPlan {
            columns: map.width,
            walls: map.tiles.iter().map(|tile| *tile == Tile::Wall).collect(),
            is_fixed: self.is_fixed(),
            marks: [
                ("start", map.find(Tile::Start).map(point).collect()),
                ("goal", map.goals().map(point).collect()),
                ("lava", map.find(Tile::Lava).map(point).collect()),
            ],
        })
    }

    fn fit(&self) -> Option<&dyn Fit> {
        simulated(self)
    }

    fn check(&self, env: &EnvSpec, job: &Job) -> Result<Option<String>, Problem> {
        if job.horizon > self.limit {
            let (name, limit) = (env.base_id(), grouped(self.limit.into()));
            return Err(format!(
                "the reward in {name} depends on its step limit, {limit}, so the horizon cannot be longer; use {name}:limit={}",
                job.horizon
            ).into());
        }
        let Plan::Fixed(map) = &self.plan else { return Ok(None) };
        if !map.is_solvable() {
            return Ok(Some("A goal of this maze cannot be reached from its start.".into()));
        }
        let starts = map.goals().count() * if self.heading == Heading::Usual { 4 } else { 1 };
        Ok((!job.stochastic && job.episodes as usize > starts).then(|| {
            format!(
                "With greedy actions a fixed maze like this has at most {}, however many are run, so intervals over episodes are too narrow. Sample the actions for more.",
                counted(starts, "distinct episode")
            )
        }))
    }
}

impl Fit for Maze {
    /// An agent's layers fix how far it sees, unless the user chose the view.
    fn variant_for(&self, env: &EnvSpec, policy: &Evidence) -> Option<Variant> {
        let len = policy.input_len;
        if env.id.contains(":view=") || env.id.contains(":direction=") {
            return None;
        }
        let id = format!("{}:view={}:direction={}", env.id, (len / 3).isqrt(), len % 3 == 1);
        let fitted = crate::find(&id).ok().filter(|own| own.observation_space.flat_len() == len)?;
        let warning = format!(
            "It cannot take the usual view of {}, so it runs on {}.",
            env.base_id(),
            label(&fitted.id)
        );
        (fitted.id != env.id).then_some(Variant { env: fitted, warning: Some(warning) })
    }

    /// An agent is trained on generated mazes, in order to be tested on others.
    fn stands_in(&self, env: &EnvSpec, named: Option<&str>) -> Option<&'static str> {
        (env.base_id() == USUAL_ID && named.is_none_or(|name| name.starts_with("MultiGrid-")))
            .then_some("the usual test maze; it fits every maze")
    }
}
