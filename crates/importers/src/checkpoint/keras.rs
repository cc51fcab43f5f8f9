//! Keras 2 and 3: a `.keras` zip or an HDF5 file with the model's configuration, or its weights alone.

mod bare;
mod hdf5;
mod layers;
mod wiring;

use std::rc::Rc;

use episcope_containers::archive::Archive;
use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::sniff::Kind;
use episcope_containers::{Value, json};
use episcope_core::setting::{Form, SettingValues};

pub use self::hdf5::Hdf5;
use super::layout::mentions;
use super::{Checkpoint, Layout, graph};
use crate::importer::Candidate;
use episcope_policy::model::Model;
use episcope_policy::{Result, refusal};

const LARGEST_BYTES: u64 = 256 << 20;
const LARGEST_CONFIG_BYTES: u64 = 4 << 20;

pub(super) const LAYOUT: Layout = Layout { owns, ..Layout::single(|_| false) };

/// The names of the root's first groups and attributes lie near the start, so the reader needs no HDF5 library.
fn owns(file: &Candidate) -> bool {
    match file.kind {
        Some(Kind::Keras) => true,
        Some(Kind::Hdf5) => {
            file.name.ends_with(".weights.h5")
                || mentions(
                    file,
                    16 << 10,
                    &["keras_version\0", "layer_names\0", "model_weights\0", "vars\0\0\0\0layers\0"],
                )
        }
        _ => false,
    }
}

fn limited(what: &str, data: &Blob, most: u64) -> Result<()> {
    if data.len() > most { Err(refusal!("{what} exceeds the limit of {} MiB", most >> 20)) } else { Ok(()) }
}

pub fn extract(file: &Value, _: &[InputFile]) -> Result<(SettingValues, Value)> {
    let Value::Bytes(file) = file else { return Err(refusal!("this is no Keras file")) };
    limited("the Keras file", file, LARGEST_BYTES)?;
    let (saved, config, version) = if file.head(2)? == b"PK" {
        let archive = Archive::open(file)?;
        let member = |name: &str, most: u64| -> Result<Vec<u8>> {
            limited(name, &archive.member(name)?, most)?;
            Ok(archive.verified_bytes(name)?)
        };
        let text = |name: &str| {
            member(name, LARGEST_CONFIG_BYTES).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
        };
        let about = text("metadata.json").ok().and_then(|text| json::parse(&text).ok()).unwrap_or_default();
        let saved = Hdf5::get()?(member("model.weights.h5", LARGEST_BYTES)?)?;
        (saved, Some(text("config.json")?), about["keras_version"].as_str().map(str::to_owned))
    } else {
        let saved = Hdf5::get()?(file.to_vec()?)?;
        let [config, version] =
            ["model_config", "keras_version"].map(|name| saved.texts(name).first().cloned());
        (saved, config, version)
    };
    let Some(config) = config else { return bare::extract(&saved) };
    let version: String =
        version.unwrap_or_default().chars().take_while(|own| "0123456789.".contains(*own)).take(12).collect();
    wiring::translate(&json::parse(&config)?, &saved, format!("Keras {version}").trim_end())
}

pub fn build(checkpoint: &Rc<Checkpoint>, form: &mut Form) -> Result<Model> {
    if checkpoint.facts.get(bare::HEADS).is_some() {
        bare::build(checkpoint, form).inspect_err(|_| form.questions.clear())
    } else {
        graph::build(checkpoint, form)
    }
}
