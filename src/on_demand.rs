//! The parts of the app that neither the first screen nor a shared summary needs. The build moves all that
//! only [`views`] or [`api`] reaches into modules of their own, which are fetched on first use.

use leptos::wasm_split::{SplitLoaderError, wasm_split};

use crate::api::Call;
use crate::view::BuildPart;
use episcope_core::problem::Problem;

#[wasm_split(views, wasm_split_path = leptos::wasm_split, fallible)]
fn views() -> Result<BuildPart, SplitLoaderError> {
    Ok(crate::view::build_part)
}

#[wasm_split(api, wasm_split_path = leptos::wasm_split, fallible)]
fn api() -> Result<Call, SplitLoaderError> {
    Ok(crate::api::call)
}

pub async fn load_views() -> Result<BuildPart, Problem> {
    views().await.map_err(not_loaded)
}

pub async fn load_api() -> Result<Call, Problem> {
    api().await.map_err(not_loaded)
}

/// A failed download is tried again by the next call.
fn not_loaded(_: SplitLoaderError) -> Problem {
    Problem::unavailable("Part of the page could not be loaded; check the connection, or reload the page.")
}
