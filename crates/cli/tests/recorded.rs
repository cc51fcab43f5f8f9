//! Every command still answers as tools/fixtures/record_json.mjs recorded it, apart from added fields.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use episcope_testing::{fixture, items, read_json, text};
use serde_json::{Value, json};

/// Student's t goes through the platform's own exp and ln.
const INTERVAL_TOLERANCE: f64 = 1e-9;

/// In `recorded`, `$type` stands for any value of that type, and `$length` marks a sample of a list.
fn differences(now: Option<&Value>, recorded: &Value, tolerance: f64, path: &str) -> Vec<String> {
    let Some(now) = now else { return vec![format!("{path} is missing")] };
    let part = |key: &str, recorded| {
        let now =
            if now.is_array() { key.parse().ok().and_then(|at: usize| now.get(at)) } else { now.get(key) };
        let tolerance = if key == "ci95" { tolerance.max(INTERVAL_TOLERANCE) } else { tolerance };
        differences(now, recorded, tolerance, &format!("{path}.{key}"))
    };
    let length = now.as_array().map(Vec::len);
    let same = match recorded {
        Value::Object(_) if recorded["$type"] == "number" => now.is_number(),
        Value::Object(_) if recorded["$type"] == "string" => now.is_string(),
        Value::Object(parts)
            if (now.is_object() || now.is_array()) && recorded["$length"] == json!(length) =>
        {
            return parts
                .iter()
                .filter(|(key, _)| *key != "$length")
                .flat_map(|(key, one)| part(key, one))
                .collect();
        }
        Value::Array(list) if length == Some(list.len()) => {
            return list.iter().enumerate().flat_map(|(at, one)| part(&at.to_string(), one)).collect();
        }
        Value::Number(was) => now
            .as_f64()
            .zip(was.as_f64())
            .is_some_and(|(now, was)| (now - was).abs() <= tolerance * was.abs().max(1.0)),
        _ => now == recorded,
    };
    if same {
        Vec::new()
    } else {
        vec![format!("{path}: {:.200}, was {:.200}", now.to_string(), recorded.to_string())]
    }
}

#[test]
fn every_command_answers_as_recorded() {
    let folder = tempfile::tempdir().unwrap();
    let out = format!("{}/", folder.path().display());
    let mut link = String::new();
    let mut found = Vec::new();
    for record in items(&read_json(&fixture("recorded/program.json"))) {
        let name = text(&record["name"]);
        let words = items(&record["args"]).iter().map(text);
        let output = Command::new(env!("CARGO_BIN_EXE_episcope"))
            .current_dir(fixture("../.."))
            .args(
                words
                    .clone()
                    .map(|word| if word == "LINK" { link.clone() } else { word.replace("OUT/", &out) }),
            )
            .output()
            .unwrap();
        std::fs::write(format!("{out}{name}.json"), &output.stdout).unwrap();
        let [printed, message] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).replace(&out, "OUT/"));
        let json: Value = serde_json::from_str(&printed).unwrap_or_default();
        if let Some(made) = json["link"].as_str() {
            link = made.into();
        }
        let reply = json!({ "status": output.status.code(), "json": json, "message": message });
        let own =
            differences(Some(&reply), &record["reply"], record["tolerance"].as_f64().unwrap_or(0.0), name);
        if !own.is_empty() {
            let command = words.collect::<Vec<_>>().join(" ");
            found.push(format!("episcope {command}\n{message}  {}", own[..own.len().min(10)].join("\n  ")));
        }
    }
    assert!(found.is_empty(), "{}", found.join("\n\n"));
}
