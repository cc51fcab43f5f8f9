//! Statistics over runs of the reference experiment and the reference tables of scores.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::process::Command;

use episcope_testing::{assert_close, items, numbers, read_json, reference, text};
use serde_json::{Value, json};

fn printed(folder: &Path, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_episcope"));
    let output = command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn answer(folder: &Path, arguments: &str) -> Value {
    serde_json::from_str(&printed(folder, &format!("{arguments} --json"))).unwrap()
}

#[test]
fn conformance_of_the_experiment() {
    let Some(folder) = reference("experiment") else { return };
    let expected = read_json(&folder.join("expected.json"));
    let finals =
        |method| [0, 1, 2].map(|seed| format!("runs/{method}/seed_{seed}/final_model.zip")).join(" ");
    let command = format!("eval {} {} --episodes 100", finals("lr_0.0003"), finals("lr_0.001"));
    let ours = &answer(&folder, &command)["statistics"];
    // The reference is rounded.
    let check = |ours: &Value, theirs: &Value, tolerance: f64| {
        let (ours, theirs) = (numbers(ours), numbers(theirs));
        let gaps: Vec<_> = ours.iter().zip(&theirs).map(|(ours, theirs)| ours - theirs).collect();
        assert_close(&gaps, &vec![0.0; theirs.len()], tolerance, &format!("{ours:?} against {theirs:?}"));
    };
    assert_eq!(items(&ours["cells"]).len(), 2);
    for (cell, method) in items(&ours["cells"]).iter().zip(["lr_0.0003", "lr_0.001"]) {
        check(&cell["returns"], &expected["final_means"][method], 1e-9);
        for key in ["mean", "sample_std", "ci95"] {
            check(&cell["return_over_runs"][key], &expected["over_runs"][method][key], 0.0051);
        }
    }
    let (difference, welch) = (&ours["differences"][0], &expected["welch"]);
    check(&difference["difference"]["value"], &welch["difference"], 0.0051);
    check(&difference["difference"]["ci95"], &welch["ci95"], 0.0051);
    check(&difference["p"], &welch["p"], 0.000_051);
    assert_eq!((&difference["method"], &difference["established"]), (&ours["methods"][1], &json!(false)));
    assert_eq!((&ours["aggregates"][0]["optimality_gap"], &ours["warnings"]), (&Value::Null, &json!([])));
    let words = printed(&folder, &command);
    for part in
        ["(95% interval -73 to 545; 3 runs each). This is not established (p = 0.083)", "355.8 +/- 128.5"]
    {
        assert!(words.contains(part), "{words}");
    }
}

#[test]
fn conformance_of_awkward_tables_of_scores() {
    let Some(folder) = reference("faults/scores") else { return };
    let stats = |paths: &str| answer(&folder, &format!("stats {paths} --resamples 100"));
    let counts =
        |all: &Value| items(&all["cells"]).iter().map(|cell| items(&cell["runs"]).len()).collect::<Vec<_>>();

    let namesakes = stats("ppo sac");
    assert_eq!(counts(&namesakes), [3; 4]);
    assert!(items(&namesakes["differences"]).iter().all(|one| text(&one["method"]).starts_with("sac")));
    assert_eq!(stats("with_settings.csv")["tasks"], json!(["Hopper"]));
    let totalled = stats("scores_total_row.csv");
    assert_eq!(
        (&totalled["methods"], &totalled["tasks"]),
        (&json!(["PPO", "SAC"]), &json!(["Hopper", "Walker"]))
    );
    assert_eq!(counts(&stats("scores_12000_rows.csv")), [600; 20]);
}
