//! Files from the file input, from a drop, and from the site itself.

use std::sync::Arc;

use episcope_core::problem::Problem;
use episcope_workspace::{File, Result};
use js_sys::{Array, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DataTransfer, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry, Response,
};

pub fn at(path: &str, file: web_sys::File) -> File {
    File {
        path: path.into(),
        len: file.size() as u64,
        stamp: file.last_modified() as u64,
        handle: Arc::new(file),
    }
}

pub fn dropped(file: web_sys::File) -> File {
    let in_folder = field(&file, "webkitRelativePath").as_string().filter(|path| !path.is_empty());
    at(&in_folder.unwrap_or_else(|| file.name()).replace('\\', "/"), file)
}

pub fn object(file: &File) -> &web_sys::File {
    file.handle.downcast_ref().expect("a host is given only the files that it made")
}

pub fn holding(path: &str, content: &JsValue) -> Result<File> {
    Ok(at(path, web_sys::File::new_with_blob_sequence(&Array::of1(content), path).map_err(problem)?))
}

pub fn from_bytes(path: &str, bytes: &[u8]) -> Result<File> {
    holding(path, &Uint8Array::from(bytes))
}

pub fn problem(error: JsValue) -> Problem {
    Problem::unavailable(describe(&error))
}

/// A property, or `undefined`.
pub fn field(object: &JsValue, key: &str) -> JsValue {
    Reflect::get(object, &key.into()).unwrap_or_default()
}

pub fn describe(error: &JsValue) -> String {
    field(error, "message")
        .as_string()
        .or_else(|| error.as_string())
        .unwrap_or_else(|| "an unknown error".into())
}

pub fn from_list(list: Option<FileList>) -> Vec<File> {
    list.map_or_else(Vec::new, |list| {
        (0..list.length()).filter_map(|index| list.get(index)).map(dropped).collect()
    })
}

/// Must be called during the drop event, after which the browser empties `transfer`.
pub fn from_drop(transfer: &DataTransfer) -> impl Future<Output = Result<Vec<File>>> + use<> {
    let items = transfer.items();
    let entries = (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
    let (entries, plain): (Vec<_>, _) = (entries.collect(), from_list(transfer.files()));
    async move {
        if entries.is_empty() {
            return Ok(plain);
        }
        walk(entries).await.map_err(|error| {
            Problem::unavailable(format!("The dropped files could not be read ({}).", describe(&error)))
        })
    }
}

async fn walk(mut pending: Vec<FileSystemEntry>) -> std::result::Result<Vec<File>, JsValue> {
    let mut files = Vec::new();
    while let Some(entry) = pending.pop() {
        if entry.is_file() {
            let file_entry: &FileSystemFileEntry = entry.unchecked_ref();
            let file = Promise::new(&mut |resolve, reject| {
                file_entry.file_with_callback_and_callback(&resolve, &reject)
            });
            files.push(at(
                entry.full_path().trim_start_matches('/'),
                JsFuture::from(file).await?.unchecked_into(),
            ));
            continue;
        }
        // A folder is listed a hundred entries at a time.
        let reader = entry.unchecked_ref::<FileSystemDirectoryEntry>().create_reader();
        loop {
            let listing = Promise::new(&mut |resolve, reject| {
                drop(reader.read_entries_with_callback_and_callback(&resolve, &reject))
            });
            let children: Array = JsFuture::from(listing).await?.unchecked_into();
            if children.length() == 0 {
                break;
            }
            pending.extend(
                children
                    .iter()
                    .map(JsCast::unchecked_into::<FileSystemEntry>)
                    .filter(|child| !episcope_core::text::is_hidden(&child.name())),
            );
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

pub async fn fetch(url: &str) -> std::result::Result<Response, JsValue> {
    let response: Response =
        JsFuture::from(gloo::utils::window().fetch_with_str(url)).await?.unchecked_into();
    if response.ok() { Ok(response) } else { Err(format!("HTTP {}", response.status()).into()) }
}

pub async fn example(name: &str) -> Result<File> {
    let download = async {
        let content = JsFuture::from(fetch(&format!("examples/{name}")).await?.blob()?).await?;
        // A fixed date makes a second download the same file.
        let options = web_sys::FilePropertyBag::new();
        options.set_last_modified(0.0);
        web_sys::File::new_with_blob_sequence_and_options(&Array::of1(&content), name, &options)
    };
    download.await.map(dropped).map_err(|error| {
        Problem::unavailable(format!("The example {name} could not be downloaded ({}).", describe(&error)))
    })
}
