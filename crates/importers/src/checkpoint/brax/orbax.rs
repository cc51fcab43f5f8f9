//! The arrays of an Orbax checkpoint: Zarr 2, in an OCDBT store.

use episcope_containers::blob::{Blob, InputFile};
use episcope_containers::{Array, ByteOrder, Element, Value, json};

use super::ocdbt::{self, Store};
use crate::checkpoint::graph::MOST_VALUES;
use episcope_policy::{Result, refusal};

const MOST_ARRAYS: usize = 1_000;

/// Those of Brax's statistics and networks, under their paths in the tree.
pub fn arrays(manifest: &Blob, files: &[InputFile]) -> Result<Vec<(String, Value)>> {
    let store = Store::open(manifest, files)?;
    if store.keys().any(|key| key.ends_with("/zarr.json")) {
        return Err(refusal!(
            "this Orbax checkpoint uses Zarr 3, which is not read; save it with use_zarr3=False"
        ));
    }
    let is_wanted = |name: &&str| {
        ["0.mean.", "0.std.", "1.", "2."].iter().any(|start| format!("{name}.").starts_with(start))
    };
    let names: Vec<_> =
        store.keys().filter_map(|key| key.strip_suffix("/.zarray")).filter(is_wanted).collect();
    if !names.iter().any(|name| name.starts_with("0.mean")) {
        return Err(refusal!(
            "this Orbax checkpoint is not one of Brax, and holds no network of a known layout"
        ));
    }
    if names.len() > MOST_ARRAYS {
        return Err(refusal!("the checkpoint exceeds the limit of {MOST_ARRAYS} arrays"));
    }
    let mut values_left = MOST_VALUES;
    names
        .into_iter()
        .map(|name| Ok((name.replace('.', "/"), array(&store, name, &mut values_left)?.into())))
        .collect()
}

fn array(store: &Store, name: &str, values_left: &mut usize) -> Result<Array> {
    let about = json::parse(&String::from_utf8_lossy(&store.get(&format!("{name}/.zarray"))?))?;
    let unread = |what: &str| refusal!("its array '{name:.100}' {what}, which is not read");
    let shape: Option<Vec<u64>> =
        about["shape"].as_array().and_then(|sizes| sizes.iter().map(|size| size.as_u64()).collect());
    let shape = shape.ok_or_else(|| unread("has no shape"))?;
    if about["chunks"] != about["shape"] {
        return Err(unread("is sharded"));
    }
    let element = match about["dtype"].as_str().unwrap_or_default() {
        _ if about["order"] != "C" || !about["filters"].is_null() => {
            return Err(unread("is transposed or filtered"));
        }
        "<f2" => Element::F16,
        "bfloat16" => Element::BF16,
        "<f4" => Element::F32,
        "<f8" => Element::F64,
        other => return Err(unread(&format!("has the type '{other:.20}'"))),
    };
    let count = usize::try_from(shape.iter().fold(1u64, |count, size| count.saturating_mul(*size)))
        .unwrap_or(usize::MAX);
    *values_left = values_left
        .checked_sub(count)
        .ok_or_else(|| refusal!("its networks exceed the limit of {MOST_VALUES} values"))?;
    let chunk = vec!["0"; shape.len().max(1)].join(about["dimension_separator"].as_str().unwrap_or("."));
    let (stored, len) = (store.get(&format!("{name}/{chunk}"))?, count * element.bytes());
    let bytes = match about["compressor"]["id"].as_str() {
        None => stored,
        Some("zstd") => ocdbt::inflate(&stored, len)?,
        Some(other) => return Err(unread(&format!("is compressed by {other:.20}"))),
    };
    Ok(Array::packed(Blob::from_bytes(bytes), element, ByteOrder::Little, &shape)?)
}
