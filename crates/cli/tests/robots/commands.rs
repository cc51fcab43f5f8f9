//! The program on the example's folder.

use std::process::Command;

use episcope_testing::{assert_close, example, items, mujoco_packages, numbers, text};
use serde_json::{Value, json};

/// Whether it went well, and what it printed and said.
fn episcope(arguments: &[&str]) -> (bool, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_episcope"))
        .current_dir(example(""))
        .env("EPISCOPE_MUJOCO", mujoco_packages())
        .args(arguments.iter().flat_map(|words| words.split(' ')))
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.success(), stdout, stderr)
}

fn json(arguments: &[&str]) -> Value {
    let (is_sound, stdout, stderr) = episcope(&[arguments, &["--json"]].concat());
    assert!(is_sound, "{stderr}");
    serde_json::from_str(&stdout).unwrap()
}

#[test]
fn eval_takes_a_command_and_pushes_and_its_trial_repeats_it() {
    let report = json(&[
        "eval quadruped --command 0.5,0,0 --seconds 3 --episodes 2 --push-every 1 --push-speed 0:0.1",
    ]);
    let result = &report["results"][0];
    assert_close(&numbers(&result["measures"]["forward_speed"]), &[0.5; 2], 0.1, "speed");
    assert_eq!(
        (&result["measures"]["time_to_fall"], &result["ends"]),
        (&json!([null, null]), &json!(["time limit", "time limit"]))
    );
    assert_ne!(result["returns"][0], result["returns"][1]);
    assert!(items(&report["findings"]).iter().any(|finding| finding["kind"] == "tracking"));

    let mut again = Command::new(env!("CARGO_BIN_EXE_episcope"));
    again.current_dir(example("")).env("EPISCOPE_MUJOCO", mujoco_packages()).args([
        "eval",
        "quadruped",
        "--json",
    ]);
    for (name, value) in result["trial"].as_object().unwrap().iter().filter(|(name, _)| *name != "stochastic")
    {
        let value = if value.is_array() { &value[0] } else { value };
        again.arg(format!("--{name}={}", value.as_str().map_or(value.to_string(), Into::into)));
    }
    let again: Value = serde_json::from_slice(&again.output().unwrap().stdout).unwrap();
    assert_eq!(
        [&again["results"][0]["env"], &again["results"][0]["returns"]],
        [&result["env"], &result["returns"]]
    );
}

#[test]
fn a_cell_of_a_map_is_the_episode_of_its_command() {
    let report = json(&["robot quadruped --resolution 2 --seconds 2"]);
    let cell = &report["studies"][0]["cells"][1];
    assert_eq!([&cell["vx"], &cell["vy"], &cell["fell"]], [&json!(1.0), &json!(-0.4), &json!(false)]);
    let alone = json(&["eval quadruped --command 1,-0.4,0 --seconds 2 --episodes 1"]);
    assert_close(
        &numbers(&cell["linear_error"]),
        &numbers(&alone["results"][0]["measures"]["linear_error"]),
        1e-4,
        "error",
    );
}

#[test]
fn a_study_that_was_saved_is_in_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let [saved, out] =
        ["robot.episcope", "report"].map(|name| folder.path().join(name).display().to_string());
    let (is_sound, stdout, stderr) =
        episcope(&["robot quadruped --view push --directions 4 --strongest 0.25 --save", &saved]);
    assert!(is_sound && stdout.contains("No push of up to 0.25 m/s toppled it."), "{stdout}{stderr}");
    let (is_sound, _, stderr) = episcope(&["report", &saved, "--episodes 1 --out", &out]);
    assert!(is_sound, "{stderr}");
    assert!(std::fs::read_to_string(format!("{out}/robot-push.svg")).unwrap().contains("push forwards"));
    assert!(
        std::fs::read_to_string(format!("{out}/report.html")).unwrap().contains("No push of up to 0.25 m/s")
    );
}

#[test]
fn the_search_finds_falls_under_strong_pushes() {
    let report = json(&["stress quadruped --push 1 --seconds 1 --budget 100 --export"]);
    let search = &report["searches"][0];
    assert!(numbers(&search["probability"])[0] > 0.2, "{search}");
    assert!(text(&search["failures"][0]["ending"]).contains("tipped"), "{search}");
    let file: Value = serde_json::from_str(text(&search["failures"][0]["export"]["text"])).unwrap();
    assert_eq!((&file["env"], items(&file["pushes"][0]).len()), (&search["env"], 2));
}

#[test]
fn the_contract_is_shown_and_bad_options_are_named() {
    let report = json(&["robot quadruped --view contract"]);
    let slice = &report["robots"][0]["contract"]["observation"][4];
    assert_eq!(
        (text(&slice["term"]), &slice["start"], &slice["length"]),
        ("joint_pos", &json!(12), &json!(12))
    );
    assert!(episcope(&["robot quadruped --view contract"]).1.contains("joint_pos"));
    for (arguments, cause) in [
        ("eval quadruped --command 1,0", "'command' must be vx, vy and yaw"),
        ("eval quadruped --push-every 2", "needs 'push-speed'"),
        ("robot quadruped --view push --resolution 3", "'resolution' has no effect"),
        ("robot ppo_CartPole-v1.zip", "a robot's folder"),
    ] {
        let (is_sound, _, stderr) = episcope(&[arguments]);
        assert!(!is_sound && stderr.contains(cause), "{arguments}: {stderr}");
    }
}
