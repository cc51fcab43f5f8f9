//! `episcope report`, and a report as a workspace.

use std::path::Path;
use std::process::{Command, Output};

use episcope_testing::{example, items, read_json, reference};
use serde_json::Value;

fn run(folder: &Path, arguments: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_episcope"))
        .current_dir(folder)
        .args(arguments)
        .output()
        .expect("it starts")
}

fn printed(folder: &Path, arguments: &[&str]) -> String {
    let output = run(folder, arguments);
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("text")
}

fn refusal(folder: &Path, arguments: &[&str]) -> String {
    let output = run(folder, arguments);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8_lossy(&output.stderr).into()
}

fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(name)).unwrap_or_else(|_| panic!("no {name}"))
}

fn folder_of_runs() -> tempfile::TempDir {
    let folder = tempfile::tempdir().expect("a folder");
    std::fs::create_dir(folder.path().join("runs")).expect("a folder");
    for name in ["ppo_CartPole-v1.zip", "logs.zip"] {
        std::fs::copy(example(name), folder.path().join("runs").join(name)).expect("a copy");
    }
    folder
}

#[test]
fn conformance_of_the_experiments_report() {
    let Some(experiment) = reference("experiment") else { return };
    let (folder, runs) = (tempfile::tempdir().expect("a folder"), experiment.join("runs"));
    let said = printed(folder.path(), &["report", &runs.to_string_lossy(), "--episodes=100", "--out=paper"]);
    assert!(said.to_lowercase().contains("not established"), "{said}");
    let expected = read_json(&experiment.join("expected.json"));
    let methods = read(folder.path(), "paper/methods.csv");
    let numbers: Vec<f64> = methods.split([',', '\n']).filter_map(|field| field.parse().ok()).collect();
    for method in expected["over_runs"].as_object().expect("methods").values() {
        for figure in items(&method["ci95"]).iter().chain([&method["mean"], &method["sample_std"]]) {
            let figure = figure.as_f64().expect("a number");
            assert!(numbers.iter().any(|own| (own - figure).abs() < 0.006), "{figure} is not in {methods}");
        }
    }
    for name in ["methods.tex", "methods.md", "differences.tex", "training.pdf", "training.svg"] {
        assert!(folder.path().join("paper").join(name).is_file(), "{name}");
    }
    assert!(!read(folder.path(), "paper/report.html").contains(&*experiment.to_string_lossy()));
}

#[test]
fn a_report_opens_again_with_its_numbers_and_its_text_stays_text() {
    let folder = folder_of_runs();
    let (here, note) = (folder.path(), "</p><script>alert(1)</script>\nid=\"episcope-workspace\">AAAA<");
    let runs = here.join("runs").to_string_lossy().into_owned();
    printed(
        here,
        &["report", &runs, "--episodes=7", "--seed=3", "--out=out", "--title=<λ> & co", "--note", note],
    );
    let page = read(here, "out/report.html");
    assert!(page.contains("<h1>&lt;λ&gt; &amp; co</h1>") && !page.contains("<script>alert"));
    assert!(
        page.contains("data-episode=") && page.contains("3–9") && !page.contains(&*here.to_string_lossy())
    );

    let json = |arguments: &[&str]| serde_json::from_str::<Value>(&printed(here, arguments)).expect("JSON");
    let (shown, fresh) = (
        json(&["show", "out/report.html", "--json"]),
        json(&["eval", "runs", "--episodes=7", "--seed=3", "--json"]),
    );
    assert_eq!(shown["results"][0]["returns"], fresh["results"][0]["returns"]);
    assert_eq!((shown["title"].as_str(), shown["note"].as_str()), (Some("<λ> & co"), Some(note)));
    assert!(!items(&shown["curves"]).is_empty());

    std::fs::write(here.join("cut.html"), &page[..page.len() - 60]).expect("a copy");
    assert!(refusal(here, &["show", "cut.html"]).contains("damaged"));
}

#[test]
fn a_workspaces_results_and_title_stand_unless_other_episodes_are_asked_for() {
    let folder = folder_of_runs();
    let here = folder.path();
    printed(here, &["eval", "runs", "--episodes=5", "--seed=20", "--title=Mine", "--save=w.episcope"]);
    for (more, seeds) in [(&[][..], "20–24"), (&["runs"], "20–24"), (&["--episodes=2"], "0–1")] {
        printed(here, &[&["report", "w.episcope", "--out=out"], more].concat());
        let trials = read(here, "out/trials.csv");
        assert!(trials.lines().count() == 2 && trials.contains(seeds), "{more:?}: {trials}");
        assert!(read(here, "out/report.html").contains("<h1>Mine</h1>"));
    }
}

#[test]
fn only_an_earlier_report_is_replaced_and_only_by_a_whole_one() {
    let folder = folder_of_runs();
    let (here, line) = (folder.path(), ["report", "runs", "--episodes=2", "--out=runs/paper"]);
    printed(here, &line);
    let first = read(here, "runs/paper/report.html");
    printed(here, &line);
    assert!(read(here, "runs/paper/report.html") == first, "its own files were read as runs");

    std::fs::write(here.join("runs/model.zip"), "").expect("an empty checkpoint");
    assert!(refusal(here, &line).contains("Nothing was written"));
    assert!(read(here, "runs/paper/report.html") == first);

    std::fs::write(here.join("trials.csv"), "mine").expect("a file");
    assert!(
        refusal(here, &["report", "runs/ppo_CartPole-v1.zip", "--episodes=2", "--out=."])
            .contains("name another folder")
    );
    assert!(read(here, "trials.csv") == "mine" && !here.join("report.html").exists());
    assert!(refusal(here, &["report", "runs", "--out=runs"]).contains("must not be a folder that is read"));
}
