//! `episcope check`, as CI uses it.
#![allow(clippy::unwrap_used)]

use std::process::Command;

use episcope_testing::{assert_close, example, fixture, items, numbers, text};
use serde_json::{Value, json};
use tempfile::TempDir;

struct Folder(TempDir);

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{}", self.stderr))
    }

    #[track_caller]
    fn assert_unjudged(&self, cause: &str) {
        assert!(self.status == 1 && self.stderr.contains(cause), "{}: {}", self.status, self.stderr);
    }
}

impl Folder {
    /// `good.onnx` swings the pendulum up, and `poor.onnx` does not.
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, source) in [
            ("good.onnx", example("sac_Pendulum-v1.onnx")),
            ("poor.onnx", example("sac_early_Pendulum-v1.onnx")),
            ("asking.zip", fixture("policies/sb3/ppo_normalized_Pendulum-v1.zip")),
            ("cartpole.zip", example("ppo_CartPole-v1.zip")),
        ] {
            std::fs::copy(source, folder.0.path().join(name)).unwrap();
        }
        folder
    }

    fn run(&self, words: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_episcope"));
        let output =
            command.current_dir(&self.0).args(words.split(' ')).arg("--backend=cpu").output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), stdout, stderr }
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), bytes).unwrap();
    }
}

#[test]
fn the_status_says_whether_every_requirement_holds() {
    let folder = Folder::new();
    let check = |more: &str| folder.run(&format!("check cartpole.zip --episodes=4 --horizon=20 {more}"));
    assert_eq!(check("--require=mean>=20 --require=success_rate==100%").status, 0);
    let failed = check("--require=mean>=20 --require=min>20 --json");
    let (status, report) = (failed.status, failed.json());
    assert_eq!((status, &report["check"]["verdict"], &report["errors"]), (3, &json!("failed"), &json!([])));
    let outcomes = items(&report["check"]["requirements"]).iter();
    let outcomes: Vec<_> =
        outcomes.map(|one| json!([one["requirement"], one["value"], one["holds"]])).collect();
    assert_eq!(outcomes, [json!(["mean >= 20", 20.0, true]), json!(["min > 20", 20.0, false])]);
    assert_eq!(report["results"][0]["ends"], json!(vec!["time limit"; 4]));
}

#[test]
fn what_cannot_be_judged_never_passes_and_leaves_no_earlier_verdict() {
    let folder = Folder::new();
    folder.write("cut.json", r#"{"results": [{"#);
    folder.write("notes.txt", "nothing");
    for (words, cause) in [
        ("good.onnx", "nothing to check"),
        ("good.onnx --require=mean", "must be a figure"),
        ("good.onnx --require=maen<0", "no figure 'maen'. It has mean, std"),
        ("good.onnx cartpole.zip --require=success_rate>=0", "no figure 'success_rate'"),
        ("good.onnx asking.zip --require=mean<0", "question: asking.zip"),
        ("good.onnx missing.zip --require=mean<0", "missing.zip"),
        ("good.onnx --require=mean<0 --tolerance=1", "needs a --baseline"),
        ("good.onnx --baseline=poor.onnx --tolerance=-1", "not below 0"),
        ("good.onnx --baseline=missing.zip", "missing.zip"),
        ("good.onnx --baseline=cut.json", "not the whole output"),
        ("good.onnx --baseline=notes.txt", "the baseline notes.txt cannot be used"),
        ("good.onnx --baseline=cartpole.zip", "only on CartPole-v1"),
        ("good.onnx --baseline=asking.zip", "--baseline-vecnormalize"),
    ] {
        folder.write("summary.md", "## Episcope check: passed\n");
        let run = folder.run(&format!("check {words} --episodes=2 --horizon=5 --json --markdown=summary.md"));
        run.assert_unjudged(cause);
        assert_eq!(run.json()["check"]["verdict"], "unjudged");
        assert!(
            folder.read("summary.md").starts_with("## Episcope check: could not be judged\n\n- Error: "),
            "{words}"
        );
    }
    folder
        .run("check good.onnx --baseline=poor.onnx --episodes=1 --horizon=5")
        .assert_unjudged("two episodes");
    folder
        .run("check good.onnx --require=mean<0 --markdown=notes.txt")
        .assert_unjudged("--markdown cannot write");
}

#[test]
fn a_policy_a_result_and_a_workspace_are_the_same_baseline() {
    let folder = Folder::new();
    let seeds = "--episodes=10 --seed=7";
    let saved = folder.run(&format!("eval good.onnx {seeds} --json --save=good.episcope"));
    folder.write("good.json", &saved.stdout);
    // As PowerShell saves it.
    folder.write(
        "wide.json",
        Vec::from_iter(format!("\u{feff}{}", saved.stdout).encode_utf16().flat_map(u16::to_le_bytes)),
    );
    let theirs = numbers(&saved.json()["results"][0]["returns"]);
    for baseline in [format!("good.onnx {seeds}").as_str(), "good.json", "wide.json", "good.episcope"] {
        let run = folder.run(&format!("check poor.onnx --json --baseline={baseline}"));
        let report = run.json();
        assert_eq!((run.status, items(&report["results"]).len()), (3, 1), "{baseline}: {}", run.stderr);
        let ours = numbers(&report["results"][0]["returns"]);
        let differences: Vec<_> = ours.iter().zip(&theirs).map(|(ours, theirs)| ours - theirs).collect();
        let mean = differences.iter().sum::<f64>() / 10.0;
        // SciPy's t.ppf(0.975, 9).
        let margin = 2.262_157_162_798_205
            * (differences.iter().map(|own| (own - mean).powi(2)).sum::<f64>() / 90.0).sqrt();
        assert_close(
            &numbers(&report["check"]["comparisons"][0]["ci95"]),
            &[mean - margin, mean + margin],
            1e-6,
            baseline,
        );
        if baseline == "good.json" {
            let least_loss = -(mean + margin);
            let share = 100.0 * least_loss / (theirs.iter().sum::<f64>() / -10.0);
            for (factor, status) in [(0.99, 3), (1.01, 0)] {
                for tolerance in [format!("{}", factor * least_loss), format!("{}%", factor * share)] {
                    assert_eq!(
                        folder
                            .run(&format!("check poor.onnx --baseline=good.json --tolerance={tolerance}"))
                            .status,
                        status
                    );
                }
            }
        }
    }
    let same = |more: &str| folder.run(&format!("check good.onnx --baseline={more}"));
    assert_eq!(same("good.json --seed=9 --episodes=3 --require=difference.low==0").status, 0);
    same("good.json --seed=8").assert_unjudged("seeds 8 to 17, but the baseline on 7 to 16");
    same("good.json --horizon=5").assert_unjudged("horizon 5, but the baseline with 200");
    same("good.json --action-noise=0.1").assert_unjudged("action-noise 0.1, but the baseline with none");
    same("good.json --delay=1").assert_unjudged("delay 1, but the baseline with none");
    same("good.episcope --save=good.episcope").assert_unjudged("would replace the input");
    // A workspace holds its policy, which can play other episodes.
    assert_eq!(same("good.episcope --horizon=5 --require=difference==0").status, 0);
}

#[test]
fn a_baseline_runs_on_its_own_statistics() {
    let folder = Folder::new();
    folder.write("ours.json", r#"{"mean": [0, 0, 0], "var": [1, 1, 1]}"#);
    folder.write("theirs.json", r#"{"mean": [1, 1, 1], "var": [4, 4, 4]}"#);
    let short = "--episodes=2 --horizon=20 --json";
    let check = |more: &str| {
        folder.run(&format!("check good.onnx --vecnormalize=ours.json --baseline=poor.onnx {short}{more}"))
    };
    check("").assert_unjudged("--baseline-vecnormalize");
    let alone = folder.run(&format!("eval poor.onnx --vecnormalize=theirs.json {short}")).json();
    let compared = &check(" --baseline-vecnormalize=theirs.json").json()["check"]["comparisons"][0];
    assert_close(
        &numbers(&compared["baseline_mean"]),
        &numbers(&alone["results"][0]["summary"]["mean"]),
        1e-9,
        "mean",
    );
}

#[test]
fn a_failed_check_writes_its_summary_and_its_report() {
    let folder = Folder::new();
    std::fs::rename(folder.0.path().join("poor.onnx"), folder.0.path().join("[a]_b.onnx")).unwrap();
    let words =
        "--baseline=good.onnx --require=max<=0 --episodes=10 --markdown=summary.md --out=report --json";
    let run = folder.run(&format!("check [a]_b.onnx --env=Pendulum-v1 {words}"));
    assert_eq!((run.status, text(&run.json()["check"]["verdict"])), (3, "failed"), "{}", run.stderr);
    let summary = folder.read("summary.md");
    assert!(summary.starts_with("## Episcope check: failed 1 of 2 conditions\n"), "{summary}");
    assert!(
        summary.contains(r"| FAILED: worse than the baseline | \[a\]\_b.onnx | Pendulum-v1 | good.onnx |"),
        "{summary}"
    );
    assert!(folder.read("report/report.html").contains("is worse than the baseline"));
    assert!(folder.read("report/trials.csv").contains("baseline"));
}

#[test]
fn a_results_trial_gives_it_again() {
    let folder = Folder::new();
    for words in [
        "good.onnx --action-noise=0.2 --push=0.1 --discount=0.9",
        "cartpole.zip --stochastic",
        "asking.zip --normalize=false",
    ] {
        let first =
            folder.run(&format!("eval {words} --episodes=3 --seed=5 --horizon=40 --json")).json()["results"]
                [0]
            .take();
        let flag = |(name, value): (&String, &Value)| match value {
            _ if name == "backend" => None,
            Value::Bool(sampled) if name == "stochastic" => {
                Some(if *sampled { "--stochastic" } else { "--deterministic" }.into())
            }
            Value::Array(list) if list.is_empty() => None,
            Value::Array(list) => {
                Some(format!("--{name}={}", list.iter().map(text).collect::<Vec<_>>().join(",")))
            }
            _ => Some(format!("--{name}={}", value.as_str().map_or(value.to_string(), Into::into))),
        };
        let flags: Vec<String> = first["trial"].as_object().unwrap().iter().filter_map(flag).collect();
        let again = folder.run(&format!("eval {} {} --json", text(&first["policy"]), flags.join(" "))).json();
        assert_eq!(items(&first["ends"]).len(), 3);
        for field in ["trial", "returns", "ends", "measures"] {
            assert_eq!(again["results"][0][field], first[field], "{words}: {field}");
        }
    }
}
