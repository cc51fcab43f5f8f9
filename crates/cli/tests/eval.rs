//! The program, as scripts use it.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;

use episcope_testing::{assert_close, example, fixture, items, numbers, read_json, reference, text};
use serde_json::Value;

struct Outcome {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

impl Outcome {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }
}

fn eval(folder: &Path, arguments: &str) -> Outcome {
    let output = Command::new(env!("CARGO_BIN_EXE_episcope"))
        .current_dir(folder)
        .arg("eval")
        .args(arguments.split(' '))
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { succeeded: output.status.success(), stdout, stderr }
}

fn check_folder(folder: &Path, cases: &[Value], episodes: usize) {
    let report = eval(folder, &format!(". --episodes {episodes} --json")).json();
    assert_eq!(items(&report["results"]).len(), cases.len());
    assert_eq!(report["warnings"], serde_json::json!([]));
    for case in cases {
        let result = items(&report["results"])
            .iter()
            .find(|result| text(&result["policy"]) == format!("./{}", text(&case["path"])))
            .unwrap();
        assert_eq!(result["env"], case["env_id"]);
        assert_close(
            &numbers(&result["returns"]),
            &numbers(&case["returns"])[..episodes],
            0.01,
            text(&case["path"]),
        );
    }
}

#[test]
fn a_folder_gives_every_policy_its_own_environment_and_statistics() {
    let folder = fixture("policies/sb3");
    check_folder(&folder, items(&read_json(&folder.join("expected.json"))["agents"]), 5);
}

#[test]
fn conformance_of_the_zoo_as_one_folder() {
    let Some(zoo) = reference("zoo") else { return };
    let expected = read_json(&zoo.join("expected.json"));
    check_folder(&zoo, &[items(&expected["agents"]), items(&expected["constructed"])].concat(), 10);
}

#[test]
fn files_beside_a_named_policy_are_found() {
    let report = eval(
        &fixture("policies"),
        "sb3/ppo_normalized_Pendulum-v1.zip onnx/gaussian_pendulum.onnx --episodes 1 --json",
    )
    .json();
    assert_eq!([&report["results"][0]["normalize"], &report["results"][1]["normalize"]], [true, false]);
}

#[test]
fn worker_counts_change_no_bit() {
    let returns = |workers: u32| {
        let arguments =
            format!("sac_Pendulum-v1.onnx --episodes 500 --stochastic --workers {workers} --json");
        numbers(&eval(&example(""), &arguments).json()["results"][0]["returns"])
    };
    assert_eq!(returns(1), returns(3));
}

#[test]
fn flags_reach_the_report_and_the_csv() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy(example("ppo_CartPole-v1.zip"), folder.path().join("=1+1.zip")).unwrap();
    let flags = "--env CartPole-v1,CartPoleNoVel-v1 --episodes 2 --seed 7 --horizon 5 --deterministic --backend gpu --csv out.csv";
    let report = eval(folder.path(), &format!("=1+1.zip {flags} --json")).json();
    let result = &report["results"][1];
    assert_eq!([text(&result["env"]), text(&result["backend"])], ["CartPoleNoVel-v1", "gpu"]);
    assert_eq!((numbers(&result["seed"]), numbers(&result["lengths"])), (vec![7.0], vec![5.0, 5.0]));
    let csv = std::fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert_eq!(
        csv.lines().nth(2),
        Some("'=1+1.zip,CartPole-v1,8,5.0,5,false,1+1,'=1+1,11264,true,time limit")
    );
}

#[test]
fn one_failure_sets_the_status_but_spares_the_others() {
    let outcome =
        eval(&fixture("policies"), "broken/unsupported_operator.onnx sb3/ppo_CartPole-v1.zip --episodes 3");
    assert!(!outcome.succeeded);
    assert!(
        outcome.stderr.contains("unsupported_operator.onnx") && outcome.stderr.contains("FancyAttention")
    );
    assert!(outcome.stdout.contains("ppo_CartPole-v1.zip") && outcome.stdout.contains("worst 5%"));
}

#[test]
fn bad_requests_name_their_cause() {
    for (arguments, cause) in [
        ("absent.zip", "cannot read absent.zip"),
        ("sampling.json", "not a Stable-Baselines3 zip"),
        ("sb3 --episodes 0", "number of episodes"),
        ("sb3 --env Pong-v5", "start `episcope-bridge ALE/Pong-v5`"),
        ("onnx/lstm_cartpole.onnx --backend gpu --runtime tract", "runs through tract"),
    ] {
        let outcome = eval(&fixture("policies"), arguments);
        assert!(!outcome.succeeded && outcome.stderr.contains(cause), "{arguments}: {}", outcome.stderr);
    }
}
