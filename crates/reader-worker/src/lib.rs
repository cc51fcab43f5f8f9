//! The small worker: it reads files and computes statistics, so that the page never freezes.

use std::cell::RefCell;

use episcope_reader::{Datasets, Hdf5, Nothing};
use episcope_worker::{decode, encode, input_files};
use js_sys::Array;
use wasm_bindgen::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

thread_local! {
    static DATASETS: RefCell<Datasets> = RefCell::default();
}

/// The build moves what this reaches into a module of its own.
#[wasm_split(hdf5, fallible)]
fn hdf5() -> Result<Hdf5, SplitLoaderError> {
    Ok(Hdf5::link())
}

#[wasm_bindgen]
pub async fn serve(request: Vec<u8>, files: Array) -> Vec<u8> {
    let files = input_files(&files);
    loop {
        let reply = decode(&request).and_then(|request| {
            DATASETS.with_borrow_mut(|datasets| episcope_reader::serve(request, &files, &Nothing, datasets))
        });
        // If it cannot be fetched, the reply says so of each file that needs it.
        if !Hdf5::was_missed() || hdf5().await.map(Hdf5::install).is_err() {
            return encode(&reply);
        }
    }
}
