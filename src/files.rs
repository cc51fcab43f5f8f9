//! Files from the file input, from a drop, and from the site itself.

use js_sys::{Array, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    DataTransfer, File, FileList, FileSystemDirectoryEntry, FileSystemEntry, FileSystemFileEntry, Response,
};

/// A handle on a file. Only workers read its content.
#[derive(Clone, Debug, PartialEq)]
pub struct Dropped {
    pub path: String,
    pub file: File,
}

impl From<File> for Dropped {
    fn from(file: File) -> Self {
        let in_folder = field(&file, "webkitRelativePath").as_string().filter(|path| !path.is_empty());
        Self { path: in_folder.unwrap_or_else(|| file.name()).replace('\\', "/"), file }
    }
}

pub async fn bytes_of(file: &File) -> Result<Vec<u8>, String> {
    JsFuture::from(file.array_buffer())
        .await
        .map(|bytes| Uint8Array::new(&bytes).to_vec())
        .map_err(|error| describe(&error))
}

impl Dropped {
    pub fn from_bytes(path: &str, bytes: &[u8]) -> Result<Self, String> {
        Self::holding(path, &Uint8Array::from(bytes))
    }

    fn holding(path: &str, content: &JsValue) -> Result<Self, String> {
        let file =
            File::new_with_blob_sequence(&Array::of1(content), path).map_err(|error| describe(&error))?;
        Ok(Self { path: path.into(), file })
    }

    /// A stretch of the file, without a name. Nothing is read.
    pub fn part(&self, start: u64, len: u64) -> Result<Self, String> {
        Self::holding(
            "",
            &self
                .file
                .slice_with_f64_and_f64(start as f64, (start + len) as f64)
                .map_err(|error| describe(&error))?
                .into(),
        )
    }

    /// Such as `.git` and the `._` files that macOS leaves.
    pub fn is_hidden(&self) -> bool {
        self.path.split('/').skip(1).any(|part| part.starts_with('.') && part != "..")
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.path == other.path
            && self.file.size() == other.file.size()
            && self.file.last_modified() == other.file.last_modified()
    }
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

pub fn from_list(list: Option<FileList>) -> Vec<Dropped> {
    list.map_or_else(Vec::new, |list| {
        (0..list.length()).filter_map(|index| list.get(index)).map(Dropped::from).collect()
    })
}

/// Must be called during the drop event, after which the browser empties `transfer`.
pub fn from_drop(transfer: &DataTransfer) -> impl Future<Output = Result<Vec<Dropped>, String>> + use<> {
    let items = transfer.items();
    let entries = (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
    let (entries, plain): (Vec<_>, _) = (entries.collect(), from_list(transfer.files()));
    async move {
        if entries.is_empty() {
            return Ok(plain);
        }
        walk(entries)
            .await
            .map_err(|error| format!("The dropped files could not be read ({}).", describe(&error)))
    }
}

async fn walk(mut pending: Vec<FileSystemEntry>) -> Result<Vec<Dropped>, JsValue> {
    let mut files = Vec::new();
    while let Some(entry) = pending.pop() {
        if entry.is_file() {
            let file_entry: &FileSystemFileEntry = entry.unchecked_ref();
            let file = Promise::new(&mut |resolve, reject| {
                file_entry.file_with_callback_and_callback(&resolve, &reject)
            });
            files.push(Dropped {
                path: entry.full_path().trim_start_matches('/').into(),
                file: JsFuture::from(file).await?.unchecked_into(),
            });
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
                    .filter(|child| !child.name().starts_with('.')),
            );
        }
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(files)
}

pub async fn fetch(url: &str) -> Result<Response, JsValue> {
    let response: Response =
        JsFuture::from(gloo::utils::window().fetch_with_str(url)).await?.unchecked_into();
    if response.ok() { Ok(response) } else { Err(format!("HTTP {}", response.status()).into()) }
}

pub async fn example(name: &str) -> Result<Dropped, String> {
    let download = async {
        let content = JsFuture::from(fetch(&format!("examples/{name}")).await?.blob()?).await?;
        // A fixed date makes a second download the same file.
        let options = web_sys::FilePropertyBag::new();
        options.set_last_modified(0.0);
        File::new_with_blob_sequence_and_options(&Array::of1(&content), name, &options)
    };
    download
        .await
        .map(Dropped::from)
        .map_err(|error| format!("The example {name} could not be downloaded ({}).", describe(&error)))
}
