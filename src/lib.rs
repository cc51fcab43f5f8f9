//! The page: state, components and worker clients. Numerics and parsing live in the workers.

mod api;
mod bridge;
mod examples;
mod export;
mod files;
mod hosted;
mod latest;
mod model;
mod on_demand;
mod storage;
mod view;
mod workers;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
    if let Some(notice) = gloo::utils::document().get_element_by_id("loading") {
        notice.remove();
    }
    leptos::mount::mount_to_body(view::App);
}
