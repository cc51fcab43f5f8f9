//! MuJoCo's native library, found at run time, so that the program builds and starts without it.

mod layout;
#[expect(unsafe_code)]
mod library;
#[expect(unsafe_code)]
mod messages;
mod search;
#[expect(unsafe_code)]
mod simulation;
mod tasks;

use std::rc::Rc;

use episcope_core::problem::Problem;
use episcope_envs::{EnvSpec, mujoco};

pub use crate::search::search_packages_in;

/// Lets this thread compile models.
pub fn load() -> Result<(), Problem> {
    if !mujoco::is_installed() {
        mujoco::install(Rc::new(simulation::Engine(library::shared()?)));
    }
    Ok(())
}

/// Provides this thread with an environment's built-in model, if it has one.
pub fn load_task(env: &EnvSpec) -> Result<(), Problem> {
    if let Some(model) = env.missing_physics() {
        load()?;
        mujoco::provide(model, tasks::compile(model)?);
    }
    Ok(())
}

/// The words on each line of a generated table.
fn rows(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    table.lines().filter(|line| !line.starts_with('#')).map(|line| line.split(' ').collect())
}
