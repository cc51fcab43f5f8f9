//! The dictionary observations of a `MultiInputPolicy`, whose extractor joins the entries in their saved order.

use episcope_core::space::Space;
use episcope_formats::Value;
use serde_json::{Value as Json, json};

use crate::{Result, refusal};

const MOST_VALUES: usize = 1 << 16;

/// `field` is as [`packed`] wrote it, or else the space is in `pickled`.
pub fn read(field: &Json, pickled: &Value) -> Result<Space> {
    let from_packed = |entry: &Json| {
        let len = entry[1].as_u64()?.try_into().ok()?;
        Some((entry[0].as_str()?.to_owned(), entry_space(len, entry[2] == true)?))
    };
    let from_pickle = |(key, space): (&str, &Value)| {
        let found = match space.class_name().and_then(|class| class.rsplit('.').next()) {
            Some("Box") => {
                let low = space.get("low").and_then(Value::as_array).filter(|low| low.shape().len() < 3);
                low.and_then(|low| entry_space(low.count().try_into().ok()?, false))
            }
            Some("Discrete") => {
                space.get("n").and_then(Value::as_f64).and_then(|n| entry_space(n as usize, true))
            }
            _ => None,
        };
        let refused = || {
            refusal!(
                "its observation '{key:.40}' is neither a vector nor a choice; export the policy to ONNX"
            )
        };
        found.map(|space| (key.to_owned(), space)).ok_or_else(refused)
    };
    let entries = match field["entries"].as_array() {
        Some(entries) => entries.iter().map(from_packed).collect::<Option<Vec<_>>>().unwrap_or_default(),
        None => pickled
            .get("spaces")
            .map(Value::entries)
            .unwrap_or_default()
            .into_iter()
            .map(from_pickle)
            .collect::<Result<_>>()?,
    };
    if entries.is_empty() {
        Err(refusal!("its observation space cannot be read"))
    } else {
        Ok(Space::Dict(entries))
    }
}

/// The bounds of an entry do not reach the network.
fn entry_space(len: usize, is_discrete: bool) -> Option<Space> {
    let space =
        || if is_discrete { Space::Discrete { n: len } } else { Space::symmetric(&vec![f32::INFINITY; len]) };
    (1..=MOST_VALUES).contains(&len).then(space)
}

pub fn packed(entries: &[(String, Space)]) -> Json {
    let entry = |(key, space): &(String, Space)| {
        json!([key, entry_len(space), matches!(space, Space::Discrete { .. })])
    };
    json!({ ":type:": "<class 'Dict'>", "entries": entries.iter().map(entry).collect::<Vec<_>>() })
}

/// A discrete entry is one-hot.
fn entry_len(space: &Space) -> usize {
    if let Space::Discrete { n } = space { *n } else { space.flat_len() }
}

/// What the network reads of an observation.
pub fn features_len(space: &Space) -> usize {
    match space {
        Space::Dict(entries) => entries.iter().map(|(_, space)| entry_len(space)).sum(),
        other => other.flat_len(),
    }
}
