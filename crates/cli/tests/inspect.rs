//! `episcope inspect`, as scripts use it.

use std::process::Command;

use episcope_testing::{assert_close, fixture, numbers, read_json};

#[test]
fn a_broken_file_sets_the_status_but_spares_the_others() {
    let folder = fixture("records/rollouts");
    let inspect = |flags: &[&str]| {
        Command::new(env!("CARGO_BIN_EXE_episcope"))
            .current_dir(&folder)
            .arg("inspect")
            .args(flags)
            .output()
            .unwrap()
    };
    let output = inspect(&["same/flat.npz", "cyclic.pkl", "--json"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("error: cyclic.pkl"));
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let expected = numbers(&read_json(&folder.join("expected.json"))["same"]["returns"]);
    assert_close(&numbers(&report["files"]["same/flat.npz"]["returns"]), &expected, 1e-9, "returns");

    let output = inspect(&["same/flat.npz"]);
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains("a rollout of 3 episodes, 19 steps"));
}
