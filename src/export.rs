//! Files that the user takes away.

mod paper;
mod replay;
mod report;
mod video;

use episcope_core::problem::Problem;
use gloo::timers::callback::Timeout;
use js_sys::Array;
use wasm_bindgen::JsCast;
use web_sys::{Blob, HtmlAnchorElement, Url};

pub use self::paper::{Export, TableFormat, Write, figure_name, write};
pub use self::replay::{ReplayFormat, replays, still, stills};
pub use self::report::{WriteReport, report};
use episcope_workspace::File;

/// Letters, digits and a little punctuation, which every file system takes.
pub fn file_stem(name: &str) -> String {
    let words: Vec<_> = name
        .split(|letter: char| !letter.is_alphanumeric() && letter != '-')
        .filter(|word| !word.is_empty())
        .collect();
    format!("{:.80}", words.join("_").trim_start_matches('-'))
}

pub fn offer(name: &str, parts: &[File]) -> Result<(), Problem> {
    let click = || {
        let url = Url::create_object_url_with_blob(&Blob::new_with_blob_sequence(
            &parts.iter().map(crate::files::object).collect::<Array>(),
        )?)?;
        let anchor: HtmlAnchorElement = gloo::utils::document().create_element("a")?.unchecked_into();
        anchor.set_href(&url);
        anchor.set_download(name);
        anchor.click();
        Timeout::new(60_000, move || drop(Url::revoke_object_url(&url))).forget();
        Ok(())
    };
    click().map_err(crate::files::problem)
}

pub fn offer_bytes(name: &str, bytes: &[u8]) -> Result<(), Problem> {
    offer(name, &[crate::files::from_bytes(name, bytes)?])
}
