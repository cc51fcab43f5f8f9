//! MuJoCo's tasks from the command line, and how its library is found.
#![allow(clippy::unwrap_used)]

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use episcope_testing::{assert_close, example, fixture, items, mujoco_packages, numbers, read_json, text};
use serde_json::{Value, json};

/// In an empty folder, which must stay so, and with no Python unless `variables` bring one.
fn eval(name: &str, flags: &str, variables: &[(&str, &Path)]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new(env!("CARGO_BIN_EXE_episcope"))
        .current_dir(&folder)
        .env("PATH", "")
        .env_remove("EPISCOPE_MUJOCO")
        .envs(variables.iter().copied())
        .args([OsStr::new("eval"), example(name).as_os_str()])
        .args(format!("--json {flags}").split(' '))
        .output()
        .unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(output.status.success(), report["errors"] == json!([]));
    report
}

fn refusal(variables: &[(&str, &Path)]) -> String {
    text(&eval("hopper", "--episodes=1 --horizon=2", variables)["errors"][0]).into()
}

#[test]
fn the_examples_score_as_in_stable_baselines3_whatever_the_number_of_workers() {
    let installed = [("EPISCOPE_MUJOCO", &*mujoco_packages())];
    for agent in items(&read_json(&fixture("robots/examples.json"))["agents"]) {
        let (name, expected) = (text(&agent["folder"]), numbers(&agent["returns"]));
        let report = eval(name, "--episodes=5 --workers=2", &installed);
        let result = &report["results"][0];
        assert_eq!((&result["env"], &report["warnings"]), (&agent["env"], &json!([])));
        assert_eq!(result["made_with"]["MuJoCo"], "4.1.0");
        assert_close(&numbers(&result["returns"]), &expected[..5], 0.01 * expected[0].abs(), name);
        let alone = eval(name, "--seed=3 --episodes=1 --workers=1", &installed);
        assert_eq!(alone["results"][0]["returns"][0], result["returns"][3]);
    }
}

#[test]
fn without_mujoco_a_message_says_how_to_get_it() {
    let message = refusal(&[]);
    assert!(message.contains("pip install") && message.contains("EPISCOPE_MUJOCO"), "{message}");
}

#[cfg(target_os = "linux")]
#[test]
fn it_is_found_in_the_python_in_use_and_by_the_systems_loader() {
    let (packages, python) = (mujoco_packages(), mujoco_packages().join("../linters/bin"));
    let library = packages.join("mujoco");
    let models = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(packages.join("gymnasium"), models.path().join("gymnasium")).unwrap();
    for variables in [
        [("PATH", &*python), ("PYTHONPATH", &*packages)],
        [("LD_LIBRARY_PATH", &*library), ("EPISCOPE_MUJOCO", models.path())],
    ] {
        assert_eq!(
            eval("hopper", "--episodes=1 --horizon=2", &variables)["results"][0]["lengths"],
            json!([2])
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn another_version_of_the_library_or_of_a_model_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("old.c"), r#"const char* mj_versionString(void) { return "3.2.7"; }"#)
        .unwrap();
    let mut cc = Command::new("cc");
    assert!(
        cc.current_dir(&folder)
            .args(["-shared", "-fPIC", "old.c", "-o", "libmujoco.so.3"])
            .status()
            .unwrap()
            .success()
    );
    let message = refusal(&[("EPISCOPE_MUJOCO", folder.path())]);
    assert!(
        message.contains("libmujoco.so.3 is version 3.2.7") && message.contains("mujoco==4.1.0"),
        "{message}"
    );

    let (assets, packages) = ("gymnasium/envs/mujoco/assets", mujoco_packages());
    let model = std::fs::read_to_string(packages.join(assets).join("hopper.xml")).unwrap();
    std::fs::create_dir_all(folder.path().join(assets)).unwrap();
    std::fs::write(folder.path().join(assets).join("hopper.xml"), model.replace("200.0", "100.0")).unwrap();
    let both = std::env::join_paths([folder.path(), &packages.join("mujoco")]).unwrap();
    let message = refusal(&[("EPISCOPE_MUJOCO", both.as_ref())]);
    assert!(message.contains("hopper.xml is missing or of another version"), "{message}");
}
