//! `?open=`: files on a web server, and models on the Hugging Face Hub.

use episcope_core::problem::Problem;
use episcope_core::text::{abbreviated, file_name};
use js_sys::{Array, JSON, Uint8Array, decode_uri_component};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    ReadableStreamDefaultReader, RequestCredentials, RequestInit, RequestMode, Response, Url, UrlSearchParams,
};

use crate::files::{describe, field};
use episcope_workspace::File;

const HUB: &str = "https://huggingface.co";
const MOST_BYTES: f64 = (1u64 << 31) as f64;

/// The values of the address's `open` parameters.
pub fn requested() -> Vec<String> {
    let parameters =
        UrlSearchParams::new_with_str(&gloo::utils::window().location().search().unwrap_or_default());
    parameters
        .iter()
        .flat_map(|parameters| parameters.get_all("open"))
        .filter_map(|value| value.as_string())
        .collect()
}

fn own_origin() -> String {
    gloo::utils::window().location().origin().unwrap_or_default()
}

/// `owner/name`, unless the name ends as a file's does.
fn is_model_id(target: &str) -> bool {
    let is_word = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
    };
    let is_file = |name: &str| {
        name.rsplit_once('.')
            .is_some_and(|(_, end)| end.starts_with(char::is_alphabetic) && !end.contains('-'))
    };
    target.split_once('/').is_some_and(|(owner, name)| is_word(owner) && is_word(name) && !is_file(name))
}

fn resolve(target: &str) -> Result<Url, Problem> {
    let base = gloo::utils::window().location().href().unwrap_or_default();
    let url = Url::new_with_base(if is_model_id(target) { HUB } else { target }, &base).ok();
    Ok(url
        .filter(|url| ["http:", "https:"].contains(&url.protocol().as_str()))
        .ok_or_else(|| format!("{target} is neither a web address nor a Hugging Face model id."))?)
}

/// The other origins that opening the targets would contact.
pub fn other_origins(targets: &[String]) -> Vec<String> {
    let mut origins: Vec<_> = targets
        .iter()
        .flat_map(|target| resolve(target))
        .map(|url| url.origin())
        .filter(|origin| *origin != own_origin())
        .collect();
    origins.sort();
    origins.dedup();
    origins
}

/// A model gives its policy, statistics and settings.
pub async fn download(target: &str, on_progress: &dyn Fn(String)) -> Result<Vec<File>, Problem> {
    if !is_model_id(target) {
        let url = resolve(target)?;
        let path = decode_uri_component(&url.pathname()).map_or_else(|_| url.pathname(), String::from);
        return Ok(vec![file(&url.href(), path.trim_start_matches('/'), on_progress).await?]);
    }
    let listing = fetch(&format!("{HUB}/api/models/{target}")).await?;
    let listing =
        async { JSON::parse(&JsFuture::from(listing.text()?).await?.as_string().unwrap_or_default()) };
    let siblings = field(
        &listing.await.map_err(|_| format!("Hugging Face gave no list of files for {target}."))?,
        "siblings",
    );
    let names = siblings
        .dyn_into::<Array>()
        .unwrap_or_default()
        .into_iter()
        .filter_map(|sibling| field(&sibling, "rfilename").as_string());
    let is_wanted = |name: &String| {
        let is_statistics = name.ends_with(".pkl") && name.contains("norm");
        let is_policy = [".zip", ".onnx", ".onnx.data"].iter().any(|end| name.ends_with(end))
            && !name.contains("metrics");
        !name.contains('/') && (is_policy || is_statistics || name == "config.yml" || name == "args.yml")
    };
    let mut files = Vec::new();
    for name in names.filter(is_wanted) {
        let url = format!("{HUB}/{target}/resolve/main/{}", js_sys::encode_uri_component(&name));
        files.push(file(&url, &format!("{target}/{name}"), on_progress).await?);
    }
    if files.is_empty() {
        Err(format!("{target} holds no Stable-Baselines3 zip or ONNX policy.").into())
    } else {
        Ok(files)
    }
}

async fn fetch(url: &str) -> Result<Response, Problem> {
    let (options, is_own) = (RequestInit::new(), resolve(url)?.origin() == own_origin());
    // The user was not asked about this address, so it may not redirect to another origin.
    options.set_mode(if is_own { RequestMode::SameOrigin } else { RequestMode::Cors });
    options.set_credentials(RequestCredentials::SameOrigin);
    let response: Response = JsFuture::from(gloo::utils::window().fetch_with_str_and_init(url, &options)).await.map(JsCast::unchecked_into).map_err(|_| {
        let cause = if is_own { "it redirects to another site" } else { "it does not let other sites read its files (CORS)" };
        format!("{url} could not be fetched: the server cannot be reached, or {cause}. Download the file and drop it here.")
    })?;
    match response.status() {
        200..300 => Ok(response),
        404 => Err(format!("{url} was not found (404). Check the address.").into()),
        status @ (401 | 403) => Err(format!("{url} is private, or does not exist ({status}).").into()),
        status => Err(format!("{url} could not be fetched: the server answered {status}.").into()),
    }
}

async fn file(url: &str, path: &str, on_progress: &dyn Fn(String)) -> Result<File, Problem> {
    let response = fetch(url).await?;
    let header = |name: &str| response.headers().get(name).ok().flatten().unwrap_or_default();
    if header("content-type").starts_with("text/html") {
        return Err(
            format!("{url} is a web page, not the file itself. Use its raw or download address.").into()
        );
    }
    let total = header("content-length")
        .parse()
        .map(|bytes| format!(" of {}B", abbreviated(bytes)))
        .unwrap_or_default();
    let read = async {
        let (chunks, mut received) = (Array::new(), 0.0);
        let reader: ReadableStreamDefaultReader =
            response.body().ok_or("it is empty")?.get_reader().unchecked_into();
        while let Ok(chunk) = field(&JsFuture::from(reader.read()).await?, "value").dyn_into::<Uint8Array>() {
            received += f64::from(chunk.length());
            if received > MOST_BYTES {
                drop(reader.cancel());
                return Err("it exceeds the limit of 2 GiB".into());
            }
            chunks.push(&chunk);
            on_progress(format!("Downloading {}: {}B{total}", file_name(path), abbreviated(received)));
        }
        web_sys::File::new_with_u8_array_sequence(&chunks, path)
    };
    Ok(read
        .await
        .map(|file| crate::files::at(path, file))
        .map_err(|error: JsValue| format!("{url} could not be downloaded ({}).", describe(&error)))?)
}
