//! The page: the views of a workspace, and its host in the browser.

mod api;
mod bridge;
mod examples;
mod export;
mod files;
mod host;
mod hosted;
mod latest;
mod on_demand;
mod page;
mod playback;
mod start;
mod storage;
mod view;
mod viewing;
mod work;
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
