//! The part of the app that neither the first screen nor a shared summary needs. The build moves all that
//! only [`parts`] reaches into a module of its own, which is fetched on first use.

use leptos::wasm_split::{SplitLoaderError, wasm_split};

use crate::view::BuildPart;

#[derive(Clone, Copy)]
pub struct Parts {
    pub view: BuildPart,
    pub call: crate::api::Call,
}

#[wasm_split(views, wasm_split_path = leptos::wasm_split, fallible)]
fn parts() -> Result<Parts, SplitLoaderError> {
    Ok(Parts { view: crate::view::build_part, call: crate::api::call })
}

/// A failed download is tried again by the next call.
pub async fn load() -> Result<Parts, String> {
    parts()
        .await
        .map_err(|_| "Part of the page could not be loaded; check the connection, or reload the page.".into())
}
