//! `episcope gpu`: checks the GPU against the CPU and times both, on policies that the program holds itself.

use anyhow::{Context, Result};
use episcope_core::request::Actions::{self, Greedy, Sampled};
use episcope_envs::rng::NumpyRng;
use episcope_native::in_memory;
use episcope_workspace::{BENCHMARK_HEADER, File, GPU_CHECK_HEADER, Workspace};

use crate::output::print_table;

macro_rules! examples {
    ($($path:literal),+) => {
        vec![$(in_memory($path, include_bytes!(concat!("../../../public/examples/", $path)))),+]
    };
}

/// Random values, so that it takes every action somewhere.
fn q_table(shape: &[usize]) -> Vec<File> {
    fn nested(shape: &[usize], rng: &mut NumpyRng) -> serde_json::Value {
        match shape {
            [] => rng.random().into(),
            [len, inner @ ..] => (0..*len).map(|_| nested(inner, rng)).collect(),
        }
    }
    vec![in_memory("q_table.json", nested(shape, &mut NumpyRng::new(0)).to_string().as_bytes())]
}

/// Tells whether all checks passed.
pub async fn run(workspace: &Workspace) -> Result<bool> {
    let gpu = workspace.find_gpu().await?.context("there is no GPU adapter here")?;
    tell!("Checking {}{}", gpu.name, if gpu.software { ", a software adapter" } else { "" });
    let (cart_pole, acrobot) = (examples!("ppo_CartPole-v1.zip"), examples!("ppo_Acrobot-v1.zip"));
    let pendulum = examples!("sac_Pendulum-v1.onnx");
    let maze = examples!("mazes/oracle_0/model.tar", "mazes/oracle_0/meta.json");
    let cases: [(Vec<File>, &str, Actions); 11] = [
        (cart_pole.clone(), "CartPole-v1", Sampled),
        (acrobot.clone(), "Acrobot-v1", Greedy),
        (pendulum.clone(), "Pendulum-v1", Greedy),
        (examples!("ars_MountainCarContinuous-v0.onnx"), "MountainCarContinuous-v0", Greedy),
        (examples!("control/ren/ren.pt", "control/ren/params.json"), "InvertedPendulumPlant-v0", Greedy),
        (maze.clone(), "MiniGrid-SimpleCrossingS9N2-v0:limit=100", Sampled),
        (maze.clone(), "MiniGrid-LavaCrossingS9N1-v0:view=5:direction=true:limit=100", Sampled),
        (examples!("q-learning_FrozenLake-v1.pkl"), "FrozenLake-v1", Greedy),
        (q_table(&[48, 4]), "CliffWalkingSlippery-v1", Greedy),
        (q_table(&[500, 6]), "Taxi-v4:rainy=true:fickle=true", Greedy),
        (q_table(&[32, 11, 2, 2]), "Blackjack-v1", Greedy),
    ];
    let mut checks = Vec::new();
    for (files, env, actions) in cases {
        checks.push(workspace.check_gpu(files, env, actions).await.with_context(|| format!("on {env}"))?);
    }
    print_table(&GPU_CHECK_HEADER, checks.iter().map(|check| check.row.to_vec()), 3)?;

    tell!("Timing both backends");
    let rows = std::cell::RefCell::new(Vec::new());
    let timed = [cart_pole, pendulum, acrobot, maze].concat();
    workspace.benchmark(Some(timed), &|_, so_far| *rows.borrow_mut() = so_far.to_vec()).await?;
    print_table(&BENCHMARK_HEADER, rows.take().into_iter().map(Vec::from), 5)?;
    Ok(checks.iter().all(|check| check.has_passed))
}
