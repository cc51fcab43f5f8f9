//! A user's own robot, with real MuJoCo and ONNX policies.
#![allow(clippy::unwrap_used)]

mod commands;
mod conformance;
mod contracts;

use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use episcope_native::{Native, file_at};
use episcope_testing::mujoco_packages;
use episcope_workspace::{File, Host, Options, RunResult, Workspace};
use pollster::block_on;

/// As a drop of the folder names them.
fn files_in(folder: &Path) -> Vec<File> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    let named = |entry: walkdir::DirEntry| {
        let path = entry.path().strip_prefix(folder.parent().unwrap()).unwrap().to_str().unwrap().into();
        File { path, ..file_at(entry.path()).unwrap() }
    };
    entries.filter(|entry| entry.file_type().is_file()).map(named).collect()
}

fn written(path: &str, text: &str) -> File {
    Native::default().file_of(path, text.as_bytes()).unwrap()
}

fn opened(files: Vec<File>) -> Workspace {
    episcope_native::search_packages_in(vec![mujoco_packages()]);
    let workspace = Workspace::new(Rc::new(Native::default()));
    block_on(workspace.open_dropped(files)).unwrap();
    workspace
}

/// On one worker, which then has the robot for any later request.
fn run(workspace: &Workspace, options: Options) -> Arc<RunResult> {
    let outcome = block_on(workspace.evaluate_with(&options.with("workers", 1))).unwrap();
    outcome.check().unwrap().results.remove(0)
}

/// NaN where the episode has none.
fn measure(result: &RunResult, name: &str, row: usize) -> f64 {
    result.table().measures.iter().find(|measure| measure.name == name).unwrap().values[row]
}

/// Before each step of the first episode, and after the last.
fn observations(workspace: &Workspace, result: &RunResult, actions: Vec<Vec<f32>>) -> serde_json::Value {
    let options = Options::default().with("env", result.env_id());
    let played = block_on(workspace.play_actions(&options, actions, Vec::new())).unwrap();
    serde_json::from_str::<serde_json::Value>(&played).unwrap()["observations"].take()
}

fn first_trace(workspace: &Workspace, result: &Arc<RunResult>) -> episcope_core::episode::Trace {
    let selection = episcope_workspace::Selection { run: result.clone(), episode: 0 };
    block_on(workspace.replay(selection)).unwrap().trace.clone()
}
