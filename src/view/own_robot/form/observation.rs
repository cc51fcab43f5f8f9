//! The terms of a draft's observation, in their order.

use std::sync::Arc;

use leptos::prelude::*;
use serde_json::{Value, json};

use super::draft::{Draft, Kind};
use super::fields::{choice, field};
use crate::view::own_robot::facts::{TERMS, count, items, slice, term_label, text};

/// How many numbers each term gives, with its history.
pub fn sizes(draft: Draft, model: &Value) -> Vec<usize> {
    let joints = draft.get("joints").as_array().map_or(items(&model["joints"]).len(), Vec::len);
    let size = |term: &Value| {
        let sensor = || items(&model["sensors"]).iter().find(|sensor| sensor["name"] == term["name"]);
        let frame = match term["term"].as_str().unwrap_or_default() {
            "lin_vel" | "ang_vel" | "gravity" | "command" => 3,
            "joint_pos" | "joint_vel" | "last_action" => joints,
            "clock" => items(&term["phases"]).len(),
            "sensor" => sensor().map_or(0, |sensor| count(&sensor["size"])),
            _ => 0,
        };
        frame * count(&term["history"]).clamp(1, 10_000)
    };
    items(&draft.get("observation")).iter().map(size).collect()
}

pub fn observation(draft: Draft, model: Arc<Value>) -> AnyView {
    let own = model.clone();
    let sizes = Memo::new(move |_| sizes(draft, &own));
    let has_sensors = !items(&model["sensors"]).is_empty();
    let first_sensor = model["sensors"][0]["name"].clone();
    let adder = |(name, label): (&'static str, &'static str)| {
        let term = match name {
            "sensor" => json!({ "term": name, "name": first_sensor }),
            "clock" => json!({ "term": name, "phases": [0, 0.25] }),
            _ => json!({ "term": name }),
        };
        view! {
            <button type="button" class="small" hidden=name == "sensor" && !has_sensors aria-label=format!("Add {}", label.to_lowercase())
                on:click=move |_| draft.change_terms(|terms| terms.push(term.clone()))>"+ " {label}</button>
        }
    };
    let has_history = move || items(&draft.get("observation")).iter().any(|term| count(&term["history"]) > 1);
    view! {
        <div class="terms">
            <For each=move || 0..sizes.read().len() key=|index| *index children=move |index| row(draft, index, sizes, model.clone()) />
        </div>
        <div class="adders">{TERMS.map(adder).into_iter().collect_view()}</div>
        <div class="options" hidden=move || !has_history()>
            {choice(draft, "History runs by", "history_order".into(), "term (the usual)".into(), vec!["frame".into()])}
        </div>
    }
    .into_any()
}

fn row(draft: Draft, index: usize, sizes: Memo<Vec<usize>>, model: Arc<Value>) -> AnyView {
    let path = move |key: &str| format!("observation/{index}/{key}");
    let term = Memo::new(move |_| draft.get(&path("term")));
    let label = move || term_label(&term.read());
    let numbers = move |label, key, blank: &str| field(draft, label, path(key), Kind::Numbers, blank.into());
    let details = move || match term.read().as_str().unwrap_or_default() {
        "sensor" => {
            let names = items(&model["sensors"]).iter().map(|sensor| text(&sensor["name"])).collect();
            vec![choice(draft, "Name", path("name"), "Choose…".into(), names)]
        }
        "gravity" => {
            let names = items(&model["sites"]).iter().map(text).collect();
            vec![choice(draft, "As seen from", path("site"), "The base".into(), names)]
        }
        "clock" => vec![
            numbers("Period (s)", "period", "required"),
            field(draft, "Phases", path("phases"), Kind::NumberList, "required".into()),
        ],
        _ => Vec::new(),
    };
    let place = move || {
        let sizes = sizes.read();
        // Frames interleave the terms, so that only their sizes can be told.
        match (sizes.get(index), draft.get("history_order") == "frame") {
            (Some(&size), false) => slice(sizes[..index].iter().sum(), size),
            (Some(size), true) => format!("{size} in all"),
            (None, _) => String::new(),
        }
    };
    let tool = move |sign: &'static str, verb: &'static str, other: Option<usize>| {
        let act = move |_| {
            draft.change_terms(|terms| match other {
                Some(other) => terms.swap(index, other),
                None => drop(terms.remove(index)),
            })
        };
        view! {
            <button type="button" class="icon" aria-label=move || format!("{verb}: {}", label()) on:click=act
                disabled=move || other.is_some_and(|other| other >= sizes.read().len())>{sign}</button>
        }
    };
    view! {
        <div role="group" aria-label=label>
            <span class="term"><b>{label}</b> <small>{place}</small></span>
            <span class="details">{details}</span>
            <span class="treatment">{numbers("Clip", "clip", "low, high")} {numbers("Scale", "scale", "1")} {numbers("History", "history", "1")}</span>
            <span class="tools">{tool("↑", "Move up", Some(index.wrapping_sub(1)))} {tool("↓", "Move down", Some(index + 1))} {tool("×", "Remove", None)}</span>
        </div>
    }
    .into_any()
}
