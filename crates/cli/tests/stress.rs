//! `episcope stress` against probabilities that are known.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;

use episcope_testing::{items, numbers, read_json, reference};
use serde_json::Value;

fn stress(folder: &Path, arguments: &str) -> Value {
    let mut command = Command::new(env!("CARGO_BIN_EXE_episcope"));
    let output =
        command.current_dir(folder).args(["stress", "--json"]).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<Value>(&output.stdout).unwrap()["searches"][0].take()
}

fn is_within_twofold(search: &Value, truth: f64) -> bool {
    (0.5..=2.0).contains(&(numbers(&search["probability"])[0] / truth))
}

#[test]
fn the_plants_probabilities_are_met_and_covered_in_17_of_20_seeds() {
    let Some(folder) = reference("stress") else { return };
    for row in items(&read_json(&folder.join("expected.json"))["plant"]) {
        let (truth, mut near, mut covered, mut above) = (numbers(&row["probability"])[0], 0, 0, 0.0);
        for seed in 0..20 {
            let search = stress(
                &folder,
                &format!("gain.onnx plant.json --push {} --budget 200000 --seed {seed}", row["push"]),
            );
            let interval = numbers(&search["ci95"]);
            near += u32::from(is_within_twofold(&search, truth));
            covered += u32::from((interval[0]..=interval[1]).contains(&truth));
            let share = numbers(&search["endings"]["x1 passed its upper limit"])[0];
            above += share / 20.0;
            assert!((0.15..0.85).contains(&share) && items(&search["failures"]).len() == 2, "{search}");
            assert!(search["episodes"].as_u64().unwrap() <= 200_000);
            assert_eq!(search["method"], if truth > 1e-3 { "plain" } else { "splitting" });
        }
        assert!(near >= 17 && covered >= 17, "{row}: {near} near, {covered} covered");
        assert!((above - numbers(&row["share_above"])[0]).abs() < 0.07, "{row}: {above}");
    }
}

#[test]
fn the_zoos_cartpole_agent_fails_as_often_as_in_numpy() {
    let Some(folder) = reference("") else { return };
    for row in items(&read_json(&folder.join("stress/expected.json"))["cartpole"]) {
        let arguments = format!("zoo/ppo/CartPole-v1_1 --push {} --horizon 100 --budget 200000", row["push"]);
        let search = stress(&folder, &arguments);
        assert!(is_within_twofold(&search, numbers(&row["probability"])[0]), "{row}: {search}");
    }
}

#[test]
fn a_plant_that_cannot_fail_gets_a_bound() {
    let Some(folder) = reference("stress") else { return };
    for disturbances in ["", " --push 0.01", " --action-noise 0.001 --vary input-gain=0.9:1.1"] {
        let search = stress(&folder, &format!("gain.onnx plant.json --budget 20000{disturbances}"));
        assert!(search["probability"].is_null() && search["ci95"][1].as_f64().unwrap() > 0.0, "{search}");
        assert_eq!(search["failures"], serde_json::json!([]));
    }
}
