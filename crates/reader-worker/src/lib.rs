//! The small worker: it reads files and computes statistics, so that the page never freezes.

use std::cell::RefCell;

use episcope_reader::{Datasets, Nothing};
use episcope_worker::{decode, encode, input_files};
use js_sys::Array;
use wasm_bindgen::prelude::*;

thread_local! {
    static DATASETS: RefCell<Datasets> = RefCell::default();
}

#[wasm_bindgen]
pub fn serve(request: Vec<u8>, files: &Array) -> Vec<u8> {
    encode(&decode(&request).and_then(|request| {
        DATASETS.with_borrow_mut(|datasets| {
            episcope_reader::serve(request, &input_files(files), &Nothing, datasets)
        })
    }))
}
