//! What the engine tells of a robot, its policy and their contract.

use episcope_core::problem::Problem;
use episcope_workspace::Result;
use serde_json::Value;

use crate::view::controls::minus;
use crate::view::workspace;

/// `draft` is the text of a `task.json`, to be checked in place of the contract.
pub async fn facts(id: u32, draft: Option<String>) -> Result<Value> {
    serde_json::from_str(&workspace().robot_facts(id, draft).await?).map_err(Problem::invalid)
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn count(value: &Value) -> usize {
    value.as_f64().unwrap_or(0.0) as usize
}

/// To four digits. What is absent is a dash.
pub fn number(value: &Value) -> String {
    let rounded = |value: f64| format!("{value:.3e}").parse().unwrap_or(value).to_string();
    value.as_f64().map_or("–".into(), |value| minus(rounded(value)))
}

pub fn range(value: &Value) -> String {
    match items(value) {
        [low, high] if low == high => number(low),
        [low, high] => {
            let end = |end: &Value, open: &str| if end.is_null() { open.into() } else { number(end) };
            format!("{} to {}", end(low, "−∞"), end(high, "∞"))
        }
        _ => number(value),
    }
}

/// The positions of a slice, counted from 0.
pub fn slice(start: usize, length: usize) -> String {
    match length {
        0 => "–".into(),
        1 => start.to_string(),
        _ => format!("{start}–{}", start.saturating_add(length - 1)),
    }
}

/// The names in `task.json`, with what each is.
pub const TERMS: [(&str, &str); 9] = [
    ("lin_vel", "Linear velocity"),
    ("ang_vel", "Angular velocity"),
    ("gravity", "Gravity"),
    ("command", "Command"),
    ("joint_pos", "Joint positions"),
    ("joint_vel", "Joint velocities"),
    ("last_action", "Last action"),
    ("clock", "Clock"),
    ("sensor", "Sensor"),
];

pub fn term_label(term: &Value) -> String {
    TERMS.iter().find(|(name, _)| term == name).map_or_else(|| text(term), |(_, label)| (*label).into())
}
