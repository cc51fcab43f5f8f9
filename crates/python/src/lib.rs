//! `episcope._native`. It runs the command line's own commands, so Python has their options and their JSON.
//! `python/episcope/_native.pyi` gives its types.

// A test program would have no Python to link to. The package's tests are in Python.
#![cfg(not(test))]

mod call;
mod exhibits;
mod trial;

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;

use episcope_cli::embedded;
use episcope_core::protocol::Wanted;
use episcope_core::setting::FlagKind;
use episcope_native::Native;
use episcope_workspace::{Host, Options, Workspace};
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde_json::json;

use crate::call::{Call, Output};

fn workspace(host: Native) -> Workspace {
    Workspace::new(Rc::new(host))
}

/// For each command its flags, each with whether it is a switch.
#[pyfunction]
fn commands() -> Vec<(&'static str, Vec<(&'static str, bool)>)> {
    let mut all = Vec::new();
    for (name, _, _, groups) in episcope_cli::arguments::declarations() {
        let flags = groups.into_iter().flat_map(|(_, flags)| flags);
        all.push((name, flags.map(|flag| (flag.name, matches!(flag.kind, FlagKind::Switch))).collect()));
    }
    all
}

/// Where MuJoCo and its models are looked for.
#[pyfunction]
fn search_packages_in(folders: Vec<PathBuf>) {
    episcope_native::search_packages_in(folders);
}

/// JSON about a built-in environment.
#[pyfunction]
fn environment(id: &str) -> Option<String> {
    let env = episcope_envs::find(id).ok()?;
    let (observations, actions) = (&env.observation_space, &env.action_space);
    Some(json!({ "horizon": env.horizon, "observations": observations, "actions": actions }).to_string())
}

#[pyfunction]
fn run_in_terminal(catalogue: &[u8], words: Vec<OsString>) -> PyResult<Call> {
    Call::start(catalogue, async move |host, _| {
        Ok(json!(episcope_cli::run_in_terminal(words, host).await).into())
    })
}

#[pyfunction]
fn run(catalogue: &[u8], words: Vec<OsString>, keeps: bool, spreads: bool) -> PyResult<Call> {
    Call::start(catalogue, async move |mut host: Native, caller| {
        host.play_elsewhere = spreads.then(|| trial::ask_of(caller));
        let answer = embedded::run(&workspace(host), words, keeps).await?;
        let about = serde_json::to_string(&answer)?;
        Ok(Output { about, json: answer.transcript.json, bytes: answer.workspace })
    })
}

#[pyfunction]
fn probe(catalogue: &[u8], words: Vec<OsString>, rows: Vec<Vec<f32>>, is_sequential: bool) -> PyResult<Call> {
    Call::start(catalogue, async move |host, _| {
        Ok(embedded::probe(&workspace(host), words, rows, is_sequential).await?.into())
    })
}

#[pyfunction]
fn files(words: Vec<OsString>) -> PyResult<Call> {
    Call::start(&[], async move |host, _| Ok(json!(embedded::files(&workspace(host), words).await?).into()))
}

/// The page's `play`.
#[pyfunction]
fn play_actions(env: String, seed: u64, actions: Vec<Vec<f32>>) -> PyResult<Call> {
    Call::start(&[], async move |host, _| {
        let options = Options::default().with("env", env).with("seed", seed);
        let about = workspace(host).play_actions(&options, actions, Vec::new()).await?;
        Ok(Output { about, ..Output::default() })
    })
}

#[pyfunction]
fn exhibits_of(catalogue: &[u8], saved: Vec<u8>) -> PyResult<Call> {
    Call::start(catalogue, async move |host: Native, _| {
        let file = host.file_of("saved.episcope", &saved)?;
        let workspace = workspace(host);
        workspace.open_workspace_file(&file, Wanted::Everything).await?;
        Ok(exhibits::of(&workspace).await?.into())
    })
}

#[pyfunction]
fn play_part(
    catalogue: &[u8],
    request: String,
    files: Vec<(String, Vec<u8>)>,
    first: u32,
    count: u32,
) -> PyResult<Call> {
    Call::start(catalogue, async move |host: Native, _| {
        Ok(Output { bytes: trial::play(&host, &request, &files, first, count).await?, ..json!(null).into() })
    })
}

#[pyfunction]
fn join_parts(py: Python<'_>, parts: Vec<Vec<u8>>) -> (Bound<'_, PyBytes>, bool) {
    let (reply, is_whole) = py.detach(|| trial::join(&parts));
    (PyBytes::new(py, &reply), is_whole)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::call::Call;
    #[pymodule_export]
    use super::trial::Trial;
    #[pymodule_export]
    use super::{
        commands, environment, exhibits_of, files, join_parts, play_actions, play_part, probe, run,
        run_in_terminal, search_packages_in,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
