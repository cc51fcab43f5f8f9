//! What a file, or Minari's `metadata.json` beside it, says about the environment.

use episcope_containers::{Value, json};

use crate::limits::Budget;
use crate::structure::Fields;
use crate::{names, tensor, text};

#[derive(Default)]
pub(crate) struct Metadata {
    pub env: Option<String>,
    pub action_bounds: Vec<(f64, f64)>,
}

impl Metadata {
    pub fn of_fields(fields: &Fields) -> Self {
        let get = |name: &str| fields.iter().find(|(key, _)| names::same(key, name)).map(|(_, value)| value);
        let env = ["env_id", "env", "env_name"].into_iter().find_map(|name| get(name)?.as_str());
        Self { env: env.map(str::to_owned), action_bounds: bounds(get("action_low"), get("action_high")) }
    }

    /// Its spaces and environment are JSON texts inside the JSON.
    pub fn of_minari(text: &str) -> Option<Self> {
        let outer = json::parse(text).ok()?;
        let inner = |key: &str| Some(text::json_to_value(json::parse(outer.get(key)?.as_str()?).ok()?));
        let (actions, spec) = (inner("action_space")?, inner("env_spec").unwrap_or_default());
        let env = spec.get("id").and_then(Value::as_str).map(str::to_owned);
        Some(Self { env, action_bounds: bounds(actions.get("low"), actions.get("high")) })
    }
}

/// An infinite bound comes from JSON as a gap.
fn bounds(low: Option<&Value>, high: Option<&Value>) -> Vec<(f64, f64)> {
    let read = |value: Option<&Value>| tensor::numbers(value?, &Budget::for_file(0)).ok();
    let (low, high) = read(low).zip(read(high)).unwrap_or_default();
    low.into_iter()
        .zip(high)
        .map(|(low, high)| (low.max(f64::NEG_INFINITY), high.min(f64::INFINITY)))
        .collect()
}
