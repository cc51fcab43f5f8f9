//! The dictionary observations of a `MultiInputPolicy`, whose extractor joins the entries in their saved order.

use episcope_containers::Value;
use episcope_core::space::Space;
use serde_json::{Value as Json, json};

use episcope_policy::{Result, refusal};

pub const MOST_VALUES: usize = 1 << 16;

/// `field` is as [`packed`] wrote it, or else the space is in `pickled`.
pub fn read(field: &Json, pickled: &Value) -> Result<Space> {
    let from_packed = |entry: &Json| {
        let space = match entry[2].as_array() {
            Some(counts) => {
                choices(&counts.iter().map(|n| n.as_f64().unwrap_or(0.0) as f32).collect::<Vec<_>>())
            }
            None => entry_space(entry[1].as_u64()?.try_into().ok()?, entry[2] == true),
        };
        Some((entry[0].as_str()?.to_owned(), space?))
    };
    let from_pickle = |(key, space): (&str, &Value)| {
        let found = match space.class_name().and_then(|class| class.rsplit('.').next()) {
            Some("Box") => {
                let low = space.get("low").and_then(Value::as_array).filter(|low| low.shape().len() < 3);
                low.and_then(|low| entry_space(low.count().try_into().ok()?, false))
            }
            Some("MultiBinary") => switches(space).and_then(|len| entry_space(len, false)),
            _ if !starts_at_zero(space) => None,
            Some("MultiDiscrete") => {
                space.get("nvec").and_then(|counts| choices(&counts.as_array()?.to_f32().ok()?))
            }
            Some("Discrete") => {
                space.get("n").and_then(Value::as_f64).and_then(|n| entry_space(n as usize, true))
            }
            _ => None,
        };
        let refused = || {
            refusal!(
                "its observation '{key:.40}' is neither a vector nor a choice counted from 0; export the policy to ONNX"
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

/// A multi-discrete space, from its `nvec`.
pub fn choices(counts: &[f32]) -> Option<Space> {
    let is_sound =
        counts.iter().all(|count| *count >= 1.0) && (1.0..=MOST_VALUES as f32).contains(&counts.iter().sum());
    is_sound.then(|| Space::MultiDiscrete(counts.iter().map(|count| *count as usize).collect()))
}

/// The size of a pickled `MultiBinary`.
pub fn switches(space: &Value) -> Option<usize> {
    let sizes = space.get("_shape").or(space.get("shape"))?.as_list()?;
    sizes.iter().try_fold(1usize, |len, size| len.checked_mul(size.as_f64()? as usize))
}

pub fn starts_at_zero(space: &Value) -> bool {
    let starts = |start: &Value| {
        start.as_f64().map(|start| vec![start as f32]).or_else(|| start.as_array()?.to_f32().ok())
    };
    space.get("start").and_then(starts).is_none_or(|starts| starts.iter().all(|start| *start == 0.0))
}

pub fn packed(entries: &[(String, Space)]) -> Json {
    let entry = |(key, space): &(String, Space)| match space {
        Space::MultiDiscrete(counts) => json!([key, features_len(space), counts]),
        _ => json!([key, features_len(space), matches!(space, Space::Discrete { .. })]),
    };
    json!({ ":type:": "<class 'Dict'>", "entries": entries.iter().map(entry).collect::<Vec<_>>() })
}

/// What the network reads of an observation. Each choice is one-hot.
pub fn features_len(space: &Space) -> usize {
    match space {
        Space::Dict(entries) => entries.iter().map(|(_, space)| features_len(space)).sum(),
        Space::Discrete { .. } | Space::MultiDiscrete(_) => space.options().iter().sum(),
        other => other.flat_len(),
    }
}
