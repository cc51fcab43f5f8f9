//! The small worker: it reads files and computes statistics, so that the page never freezes.

use episcope_core::histogram::Histogram;
use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::statistics::Summary;
use episcope_worker::{decode, encode, input_files};
use js_sys::Array;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
pub fn serve(request: Vec<u8>, files: &Array) -> Vec<u8> {
    encode(&decode(&request).map(|request| reply(request, files)))
}

fn reply(request: ReaderRequest, files: &Array) -> ReaderReply {
    match request {
        ReaderRequest::Discover => {
            ReaderReply::Discovered(episcope_policy::discover::discover(&input_files(files)))
        }
        ReaderRequest::Summarise(table, success) => ReaderReply::Summarised(Summary::of(&table, success)),
        ReaderRequest::Bin(samples, bins) => {
            ReaderReply::Binned(Histogram::of(&samples.iter().map(Vec::as_slice).collect::<Vec<_>>(), bins))
        }
        ReaderRequest::Sort(table, order) => ReaderReply::Sorted(table.rows(&order)),
    }
}
