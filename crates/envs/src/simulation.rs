//! The code that steps each family, which an engine fetches with its first episode.

use episcope_core::part;
use episcope_core::problem::Problem;

use crate::{EnvSpec, Environment, analytic, box2d, car_racing, maze, mujoco, robot, toy_text};

pub(crate) type Make = fn(&EnvSpec, usize) -> Box<dyn Environment>;

/// The `get` of one of the parts below.
pub(crate) type Simulation = fn() -> Result<Make, Problem>;

part!(Equations, "the classic tasks and plants", analytic::make as Make);
part!(Landers, "the lander", box2d::lander::make as Make);
part!(Walkers, "the walker", box2d::walker::make as Make);
part!(Races, "the racing car", car_racing::make as Make);
part!(Mazes, "the mazes", maze::make as Make);
part!(Games, "the toy-text tasks", toy_text::make as Make);
part!(MujocoTasks, "the MuJoCo tasks", mujoco::make as Make);
part!(OwnRobots, "the code for robots", robot::make as Make);

impl EnvSpec {
    /// Fails if it needs files, physics or code that no host has provided.
    pub fn check_runnable(&self) -> Result<(), Problem> {
        self.maker().map(drop)
    }

    /// Makes the given number of lanes, if it is runnable.
    pub fn lanes(&self, count: usize) -> Result<Box<dyn Environment>, Problem> {
        Ok(self.maker()?(self, count))
    }

    fn maker(&self) -> Result<Make, Problem> {
        let why = match self.simulation {
            None => "runs only with the files of its folder",
            Some(_) if self.missing_physics().is_some() => "needs MuJoCo, which has not been loaded",
            Some(get) => return get(),
        };
        Err(format!("{} {why}", self.base_id()).into())
    }
}
