//! What both workers share: dropped files as lazy byte sources, and messages as bytes.
//! `public/worker.js` loads a worker's module and calls its `serve`.

use episcope_core::problem::Problem;
use std::io;

use episcope_containers::blob::{Blob, InputFile, ReadAt};
use js_sys::{Array, Uint8Array};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = reportCrash)]
    fn report_crash(message: &str);
}

/// A panic cannot be caught in WebAssembly, so the page is told, and replaces the worker.
#[wasm_bindgen(start)]
fn report_panics() {
    std::panic::set_hook(Box::new(|panic| report_crash(panic.payload_as_str().unwrap_or("a panic"))));
}

/// Declares a module that the build splits off, with all that its parts reach. `fetch_if_missed` installs them, and tells
/// whether any had been missed. The caller has a `NOT_LOADED`.
#[macro_export]
macro_rules! module {
    ($module:ident: $($part:path),+) => {
        mod $module {
            use wasm_split_helpers::{SplitLoaderError, wasm_split};

            #[wasm_split($module, fallible)]
            fn install() -> Result<(), SplitLoaderError> {
                $(<$part>::link().install();)+
                Ok(())
            }

            pub async fn fetch() -> Result<(), episcope_core::problem::Problem> {
                install().await.map_err(|_| super::NOT_LOADED.into())
            }

            /// Tells whether there were any.
            pub fn forget_misses() -> bool {
                false $(| <$part>::was_missed())+
            }

            pub async fn fetch_if_missed() -> Result<bool, episcope_core::problem::Problem> {
                if forget_misses() { fetch().await.map(|()| true) } else { Ok(false) }
            }
        }
    };
}

struct DroppedFile(web_sys::Blob);

impl ReadAt for DroppedFile {
    fn size(&self) -> u64 {
        self.0.size() as u64
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let slice = self.0.slice_with_f64_and_f64(offset as f64, (offset + buffer.len() as u64) as f64);
        let read = slice.and_then(|slice| web_sys::FileReaderSync::new()?.read_as_array_buffer(&slice));
        let bytes = read
            .ok()
            .map(|bytes| Uint8Array::new(&bytes))
            .filter(|bytes| bytes.length() as usize == buffer.len());
        bytes
            .ok_or_else(|| {
                io::Error::other("the file has changed or moved since it was opened; open it again")
            })?
            .copy_to(buffer);
        Ok(())
    }
}

/// `files` holds pairs of a path and a `File`.
pub fn input_files(files: &Array) -> Vec<InputFile> {
    let file = |pair: JsValue| {
        let pair: Array = pair.unchecked_into();
        InputFile {
            path: pair.get(0).as_string().unwrap_or_default(),
            data: Blob::new(DroppedFile(pair.get(1).unchecked_into())),
        }
    };
    files.iter().map(file).collect()
}

pub fn decode<T: DeserializeOwned>(request: &[u8]) -> Result<T, Problem> {
    postcard::from_bytes(request)
        .map_err(|_| "the page and its workers are of different versions; reload the page".into())
}

pub fn encode<T: Serialize>(reply: &Result<T, Problem>) -> Vec<u8> {
    let failure = |error| {
        postcard::to_stdvec(&Err::<T, Problem>(format!("the reply could not be written ({error})").into()))
    };
    postcard::to_stdvec(reply).or_else(failure).expect("text can always be written")
}
