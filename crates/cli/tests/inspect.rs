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

#[test]
fn a_question_names_its_flags_and_they_answer_it() {
    let folder = fixture("records");
    let inspect = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_episcope"));
        let output = command.current_dir(&folder).args(["inspect", "--json"]).args(flags).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        (output.status.code(), report, String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let (status, report, said) = inspect(&["contents/rewards.npy"]);
    assert_eq!((status, &report["files"]), (Some(1), &serde_json::json!({})));
    assert_eq!(report["questions"][0]["file"], "contents/rewards.npy");
    assert_eq!(report["questions"][0]["choices"], serde_json::json!(["totals", "steps"]));
    assert!(said.contains("--rewards totals"), "{said}");

    let (status, report, _) =
        inspect(&["contents/rewards.npy", "--rewards", "totals", "--groups", "mine=rew*"]);
    let totals = numbers(&read_json(&folder.join("contents/expected.json"))["totals"]);
    assert_eq!(status, Some(0));
    assert_eq!(
        report["files"]["contents/rewards.npy"]["series"]["rewards"]["last"],
        totals[totals.len() - 1]
    );
    assert_eq!(report["groups"]["mine"][0], "contents/rewards");

    let (_, report, _) = inspect(&["rollouts/unnamed.npz", "--meaning", "arr_1=reward,arr_2=done"]);
    let expected = numbers(&read_json(&folder.join("rollouts/expected.json"))["same"]["returns"]);
    assert_close(&numbers(&report["files"]["rollouts/unnamed.npz"]["returns"]), &expected, 1e-9, "returns");
}
