//! The command line groups runs as the page does, and asks by flags.

use episcope_testing::{example, fixture};
use serde_json::json;

use crate::Folder;

#[test]
fn hidden_settings_are_found_for_folders_named_files_and_logs() {
    let folder = Folder::new();
    for (run, rate) in ["0.1", "0.1", "0.2"].into_iter().enumerate() {
        let home = format!("outputs/2024-03-01/10-2{run}-03");
        folder.copy(&example("sac_Pendulum-v1.onnx"), &format!("{home}/policy.onnx"));
        folder.copy(&fixture("records/logs/sb3/progress.csv"), &format!("{home}/logs/progress.csv"));
        folder.write(format!("{home}/.hydra/config.yaml"), format!("seed: {run}\nlr: {rate}\n"));
    }
    for paths in ["outputs", "outputs/*/*/policy.onnx"] {
        let report = folder.run(&format!("episcope eval {paths} --episodes 1 --json")).succeeds();
        assert_eq!(report.column("results", "method"), ["lr=0.1", "lr=0.1", "lr=0.2"]);
    }
    let groups = folder.run("episcope inspect outputs --json").succeeds().json()["groups"].take();
    assert_eq!(groups, json!({ "lr=0.1": ["10-20-03", "10-21-03"], "lr=0.2": ["10-22-03"] }));

    folder.write("outputs/2024-03-01/10-22-03/.hydra/config.yaml", "lr: [0.2\n");
    let broken = folder.run("episcope eval outputs --episodes 1 --json");
    assert!(
        broken.0.status.code() == Some(1)
            && broken.stderr().contains("config.yaml: Its settings were not used")
    );
}

#[test]
fn unclear_numbers_are_a_question_that_a_flag_answers() {
    let folder = Folder::new();
    for name in ["sac_5000.onnx", "sac_10000.onnx"] {
        folder.copy(&example("sac_Pendulum-v1.onnx"), name);
    }
    let asked = folder.run("episcope eval . --episodes 1 --json");
    assert!(asked.0.status.code() == Some(1) && asked.stderr().contains("--grouping seeds"));
    assert_eq!(asked.column("results", "method"), ["sac_5000", "sac_10000"]);
    let answered = folder.run("episcope eval . --episodes 1 --json --grouping seeds").succeeds();
    assert_eq!(answered.column("results", "method"), ["sac", "sac"]);
}
