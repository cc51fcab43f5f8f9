//! The small worker: it reads files and computes statistics, so that the page never freezes.

use std::cell::RefCell;

use episcope_reader::{Datasets, Nothing};
use episcope_worker::{decode, encode, input_files};
use js_sys::Array;
use wasm_bindgen::prelude::*;
use wasm_split_helpers::{SplitLoaderError, wasm_split};

thread_local! {
    static DATASETS: RefCell<Datasets> = RefCell::default();
}

/// The build moves what each part reaches into a module of its own, under this name.
macro_rules! parts {
    ($($module:ident: $part:ident),+) => {
        $(
            #[wasm_split($module, fallible)]
            fn $module() -> Result<episcope_reader::$part, SplitLoaderError> {
                Ok(episcope_reader::$part::link())
            }
        )+

        /// Tells whether any has come.
        async fn fetch_missed_parts() -> bool {
            let mut has_come = false;
            $(
                if episcope_reader::$part::was_missed() {
                    has_come |= $module().await.map(episcope_reader::$part::install).is_ok();
                }
            )+
            has_come
        }
    };
}

parts!(viewing: Viewing, analysis: Analysis, exports: Exports, hdf5: Hdf5, parquet: Parquet, trackers: Trackers);

#[wasm_bindgen]
pub async fn serve(request: Vec<u8>, files: Array) -> Vec<u8> {
    let files = input_files(&files);
    loop {
        let reply = decode(&request).and_then(|request| {
            DATASETS.with_borrow_mut(|datasets| episcope_reader::serve(request, &files, &Nothing, datasets))
        });
        // If a part cannot be fetched, the reply says so of each file or request that needs it.
        if !fetch_missed_parts().await {
            return encode(&reply);
        }
    }
}
