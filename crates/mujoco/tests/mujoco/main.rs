//! MuJoCo's native library: the built-in tasks against Gymnasium, and users' models.
#![allow(clippy::unwrap_used)]

mod files;
mod models;
mod tasks;

use episcope_core::problem::Problem;
use episcope_envs::mujoco::{self, Compiled};

fn load() {
    episcope_mujoco::search_packages_in(vec![episcope_testing::mujoco_packages()]);
    episcope_mujoco::load().unwrap();
}

/// The first file is the model.
fn compile(files: &[(&str, &str)]) -> Result<Compiled, Problem> {
    load();
    let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
    mujoco::compile(files[0].0, &files)
}

#[track_caller]
fn refusal(files: &[(&str, &str)]) -> Problem {
    compile(files).err().expect("a refusal")
}
