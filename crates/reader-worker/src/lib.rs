//! The small worker: it reads files and computes statistics, so that the page never freezes.

use std::cell::RefCell;

use episcope_core::problem::Problem;
use episcope_core::protocol::ReaderReply;
use episcope_reader::{Datasets, InputFile, Nothing};
use episcope_worker::{decode, encode, input_files, module};
use js_sys::Array;
use wasm_bindgen::prelude::*;

const NOT_LOADED: &str = "part of the reader could not be loaded; check the connection, and try again";

thread_local! {
    static DATASETS: RefCell<Datasets> = RefCell::default();
}

module!(importers: episcope_reader::Importers, episcope_reader::Pairer, episcope_reader::TableLogs);
// With the importers, so that no long file is read and then read again for want of them.
module!(
    records: super::Supply, episcope_reader::Opening, episcope_reader::Records, episcope_reader::Npy, episcope_reader::YamlParser,
    episcope_reader::Importers, episcope_reader::Pairer, episcope_reader::TableLogs
);
module!(viewing: episcope_reader::Viewing);
module!(analysis: episcope_reader::Analysis);
module!(exports: episcope_reader::Exports);
module!(hdf5: episcope_reader::Hdf5);
module!(parquet: episcope_reader::Parquet);
module!(trackers: episcope_reader::Trackers);

#[wasm_bindgen]
pub async fn serve(request: Vec<u8>, files: Array) -> Vec<u8> {
    encode(&serve_with_parts(&request, &input_files(&files)).await)
}

/// Takes another reader's reply to `ReadAhead`.
#[wasm_bindgen]
pub fn supply(reply: Vec<u8>) {
    if let Ok(take) = Supply::get() {
        take(&reply);
    }
}

episcope_core::part!(Supply, "the reader of long tables", keep_stretch as fn(&[u8]));

fn keep_stretch(reply: &[u8]) {
    if let Ok(Ok::<_, Problem>(ReaderReply::Stretch(stretch))) = decode(reply) {
        DATASETS.with_borrow_mut(|datasets| datasets.ahead.extend(stretch));
    }
}

/// Files are about to be chosen, so the code for the slowest kind can come meanwhile.
#[wasm_bindgen(js_name = expectFiles)]
pub async fn expect_files() {
    if records::fetch().await.is_ok() {
        viewing::fetch().await.ok();
    }
}

async fn serve_with_parts(request: &[u8], files: &[InputFile]) -> Result<ReaderReply, Problem> {
    // Only a lone policy needs none of this, and much else would be slow to read twice.
    if !matches!(files, [] | [_]) {
        records::fetch().await?;
    }
    loop {
        let request = decode(request)?;
        let reply =
            DATASETS.with_borrow_mut(|datasets| episcope_reader::serve(request, files, &Nothing, datasets));
        // What else was missed may not be needed once the files have been told apart.
        if importers::fetch_if_missed().await? {
            records::forget_misses();
            continue;
        }
        // Without one of these, the reply says so of each file or request that needs it.
        let optional = [
            viewing::fetch_if_missed().await,
            analysis::fetch_if_missed().await,
            exports::fetch_if_missed().await,
            hdf5::fetch_if_missed().await,
            parquet::fetch_if_missed().await,
            trackers::fetch_if_missed().await,
        ];
        if !records::fetch_if_missed().await? && !optional.contains(&Ok(true)) {
            return reply;
        }
    }
}
