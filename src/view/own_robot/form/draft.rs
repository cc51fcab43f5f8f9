//! A `task.json` while it is being typed. Whatever no field shows stays as it came.

use js_sys::Reflect;
use leptos::prelude::*;
use serde_json::{Map, Value};
use wasm_bindgen::JsValue;

use crate::files::field;
use crate::view::workspace;

/// The way to a value: keys of objects and positions in lists, between slashes.
pub type Path = String;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// One number, or a list of them.
    Numbers,
    /// A list even if there is only one.
    NumberList,
    Names,
    Name,
}

#[derive(Clone, Copy)]
pub struct Draft(pub RwSignal<Value>);

impl Draft {
    pub fn get(self, path: &str) -> Value {
        self.0.read().pointer(&format!("/{path}")).cloned().unwrap_or_default()
    }

    /// Null takes the value out.
    pub fn set(self, path: &str, value: Value) {
        set(&mut self.0.write(), path, value);
    }

    pub fn change_terms(self, change: impl FnOnce(&mut Vec<Value>)) {
        let mut terms = untrack(|| self.get("observation")).as_array().cloned().unwrap_or_default();
        change(&mut terms);
        self.set("observation", terms.into());
    }

    pub fn text(self) -> String {
        self.0.read().to_string()
    }
}

fn set(within: &mut Value, path: &str, value: Value) {
    let (key, rest) = path.split_once('/').map_or((path, None), |(key, rest)| (key, Some(rest)));
    if let (Value::Array(items), Some(rest)) = (&mut *within, rest) {
        key.parse()
            .ok()
            .and_then(|index: usize| items.get_mut(index))
            .into_iter()
            .for_each(|item| set(item, rest, value.clone()));
        return;
    }
    if !within.is_object() {
        *within = Map::new().into();
    }
    match rest {
        Some(rest) => set(&mut within[key], rest, value),
        None => within[key] = value,
    }
    if let Value::Object(fields) = within {
        fields.retain(|_, value| !value.is_null() && value.as_object().is_none_or(|inner| !inner.is_empty()));
    }
}

/// A list may be pasted from Python or YAML. What is no number stays text, for the engine to name.
pub fn parse(text: &str, kind: Kind) -> Value {
    let is_gap = |letter: char| ",;[]()'\"".contains(letter) || letter.is_whitespace();
    let uncommented = text.lines().map(|line| line.split("# ").next().unwrap_or_default());
    let words = uncommented.flat_map(|line| line.split(is_gap)).filter(|word| !["", "-"].contains(word));
    let number = |word: &str| match (word.parse::<i64>(), word.replace('−', "-").parse::<f64>()) {
        (Ok(whole), _) => whole.into(),
        (_, Ok(number)) if number.is_finite() => number.into(),
        _ if word == "null" => Value::Null,
        _ => word.into(),
    };
    let mut items: Vec<Value> =
        words.map(|word| if kind == Kind::Names { word.into() } else { number(word) }).collect();
    match kind {
        Kind::Name if !text.is_empty() => text.into(),
        _ if items.is_empty() => Value::Null,
        Kind::Numbers if items.len() == 1 => items.remove(0),
        _ => items.into(),
    }
}

pub fn written(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => {
            let item = |item: &Value| if item.is_null() { "null".into() } else { written(item) };
            items.iter().map(item).collect::<Vec<_>>().join(", ")
        }
        other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
    }
}

/// The tab's storage, and a policy's key in it.
fn place(id: u32) -> (JsValue, String) {
    let hash = untrack(|| workspace().policy(id)).and_then(|policy| policy.hash.clone());
    (field(&gloo::utils::window(), "sessionStorage"), format!("episcope task {}", hash.unwrap_or_default()))
}

/// A draft that is not in use outlives the dialog and a reload.
pub fn keep(id: u32, text: &str) {
    let (storage, key) = place(id);
    Reflect::set(&storage, &key.into(), &text.into()).ok();
}

pub fn kept(id: u32) -> Option<Value> {
    let (storage, key) = place(id);
    serde_json::from_str(&field(&storage, &key).as_string()?).ok()
}
