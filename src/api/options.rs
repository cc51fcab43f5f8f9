//! From a JavaScript object to options.

use episcope_core::setting::FlagKind;
use episcope_core::text::letters_and_digits;
use episcope_workspace::flags::Group;
use episcope_workspace::{OptionValue, Options, Result};
use js_sys::{Array, Object};
use wasm_bindgen::prelude::*;

use crate::files::{dropped, field};

/// A misspelt option is refused, because ignoring it would give a wrong result in silence.
pub fn read(object: &JsValue, groups: &[Group]) -> Result<Options> {
    let (mut options, flags) = (Options::default(), || groups.iter().flat_map(|(_, flags)| *flags));
    if object.is_undefined() || object.is_null() {
        return Ok(options);
    }
    for key in Object::keys(object.dyn_ref::<Object>().ok_or("The options must be an object.")?)
        .iter()
        .filter_map(|key| key.as_string())
    {
        // `max-seeds` may be written `maxSeeds` or `max_seeds`.
        let flag = flags().find(|flag| letters_and_digits(flag.name) == letters_and_digits(&key));
        let names = || flags().map(|flag| flag.name).collect::<Vec<_>>().join(", ");
        let (flag, value) = (
            flag.ok_or_else(|| format!("There is no option '{key}'. Choose from {}.", names()))?,
            field(object, &key),
        );
        // Numbers, truth values and lists become the text that the flag would take.
        let text = |value: JsValue| String::from(Array::of1(&value).join(""));
        let value = match (flag.kind, value.dyn_ref::<web_sys::File>(), value.dyn_ref::<Array>()) {
            _ if value.is_undefined() => continue,
            _ if value.is_null() => OptionValue::Null,
            (FlagKind::File, Some(file), _) => OptionValue::Files(vec![dropped(file.clone())]),
            (FlagKind::Names, _, Some(items)) => OptionValue::List(items.iter().map(text).collect()),
            _ => OptionValue::Text(text(value)),
        };
        options.0.push((flag.name, value));
    }
    Ok(options)
}

/// A bare number is a row of one.
pub fn rows(object: &JsValue, name: &str) -> Result<Vec<Vec<f64>>> {
    let row = |row: JsValue| {
        if row.is_object() { Array::from(&row) } else { Array::of1(&row) }
            .iter()
            .map(|value| value.as_f64())
            .collect()
    };
    let value = field(object, name);
    let rows = if value.is_undefined() || value.is_null() {
        Some(Vec::new())
    } else {
        value.dyn_ref::<Array>().and_then(|rows| rows.iter().map(row).collect())
    };
    Ok(rows.ok_or_else(|| format!("The option '{name}' must be a list of lists of numbers."))?)
}
