//! The first screen: where to drop files, and examples.

use futures::future::ready;
use leptos::prelude::*;

use super::controls::FileButton;
use super::header::open_example;
use super::scene::SceneView;
use super::workspace;
use crate::examples::{EXAMPLES, Example};
use crate::latest::latest;

#[component]
pub fn Welcome() -> impl IntoView {
    let workspace = workspace();
    leptos::task::spawn_local(crate::workers::warm_up());
    let has_drawings = latest(|| async { crate::on_demand::install_drawings().await.ok() });
    let card = move |(colour, example): (usize, &'static Example)| {
        let scene = Signal::derive(move || {
            has_drawings.track();
            (example.picture)().map(|scene| (scene, colour))
        });
        view! {
            <button class="example" on:click=move |_| open_example(workspace, example)>
                <span aria-hidden="true"><SceneView scene label=example.title /></span>
                <b>{example.title}</b>
                <small>{example.description}</small>
            </button>
        }
    };
    view! {
        <section class="drop-target">
            <h2>"Drop a policy, a rollout or training logs"</h2>
            <p>"Run thousands of episodes in this page, and watch the worst. Nothing is installed or uploaded."</p>
            <FileButton label="Choose files" class="primary" on_files=move |files| workspace.open_in_background(ready(Ok(files)), drop) />
            <dl>
                <dt>"Stable-Baselines3"</dt>
                <dd><code>".zip"</code> ", with its " <code>"vecnormalize.pkl"</code> ", or an RL Zoo folder"</dd>
                <dt>"ONNX"</dt>
                <dd><code>".onnx"</code> ", with its " <code>".onnx.data"</code></dd>
                <dt>"Checkpoints"</dt>
                <dd>"Q-tables, CleanRL and other state dicts, RLlib and HIU-SAC runs, or a whole folder of training runs"</dd>
                <dt>"Environments"</dt>
                <dd>"Classic control, Box2D, toy text, MuJoCo, Fetch, MiniGrid mazes, control plants and 2D navigation"</dd>
                <dt>"Your own robot"</dt>
                <dd>"A folder with its MJCF, meshes and policy, from mjlab, Unitree's trainers or MuJoCo Playground"</dd>
                <dt>"Python"</dt>
                <dd>{crate::bridge::offer()}</dd>
                <dt>"Rollouts"</dt>
                <dd>"NumPy, torch.save, pickle, safetensors, HDF5, Parquet, CSV or JSON, from any environment"</dd>
                <dt>"Logs"</dt>
                <dd>"TensorBoard, SB3, RLlib, W&B, MLflow, Trackio, printed lines or any table, as files, folders or zips; tables of scores"</dd>
            </dl>
        </section>
        <h3>"Or try an example"</h3>
        <div class="examples">{EXAMPLES.iter().enumerate().map(card).collect_view()}</div>
    }
}
