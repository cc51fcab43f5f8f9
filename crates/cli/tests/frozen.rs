//! Each kind of policy, as a release saved it, still gives the returns that it gave then.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};
use serde_json::Value;

#[test]
fn every_kind_of_saved_policy_runs_as_it_did() {
    let folder = fixture("saved/v3/kinds");
    for case in items(&read_json(&folder.join("expected.json"))) {
        let file = format!("{}.episcope", text(&case["name"]));
        let output = Command::new(env!("CARGO_BIN_EXE_episcope"))
            .current_dir(&folder)
            .args(["eval", &file, "--json"])
            .args(items(&case["flags"]).iter().map(text))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(report["results"][0]["env"], case["env"], "{file}");
        assert_close(&numbers(&report["results"][0]["returns"]), &numbers(&case["returns"]), 0.0, &file);
    }
}
