//! Suites from the command line.
#![allow(clippy::unwrap_used)]

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use episcope_testing::{fixture, items, numbers, text};
use serde_json::Value;

const SUITE: &str =
    "eval runs --env MultiGrid-MiniMaze-v0,MiniGrid-FourRooms-v0 --maze maze.txt --episodes 150 --json";

/// A folder of the test's own, with a copy of the runs and a small maze.
fn workplace(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::remove_dir_all(&folder).ok();
    for entry in walkdir::WalkDir::new(fixture("mazes/runs"))
        .into_iter()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let copy = folder.join(entry.path().strip_prefix(fixture("mazes")).unwrap());
        std::fs::create_dir_all(copy.parent().unwrap())
            .and_then(|()| std::fs::copy(entry.path(), copy))
            .unwrap();
    }
    std::fs::write(folder.join("maze.txt"), "S...\r\n.#L.\r\n...G\r\n").unwrap();
    folder
}

fn episcope(folder: &Path, arguments: &str) -> Output {
    Command::new(env!("CARGO_BIN_EXE_episcope"))
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap()
}

/// Without the times, which always differ.
fn report(output: &Output) -> Value {
    let mut report: Value = serde_json::from_slice(&output.stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    for result in report["results"].as_array_mut().into_iter().flatten() {
        result["seconds"].take();
    }
    report
}

#[test]
fn the_solved_rate_does_not_depend_on_the_workers() {
    let folder = workplace("workers");
    let [one, five] =
        [1, 5].map(|workers| report(&episcope(&folder, &format!("{SUITE} --workers {workers}"))));
    assert_eq!(one, five);
    assert_eq!(items(&one["results"]).len(), 9);
    for result in items(&one["results"]) {
        let solved = numbers(&result["returns"]).iter().filter(|value| **value > 0.0).count();
        assert_eq!(
            (&result["metrics"]["solved_rate"], &result["stochastic"]),
            (&(solved as f64 / 150.0).into(), &true.into())
        );
    }
    assert!((0.05..0.95).contains(&numbers(&one["results"][2]["metrics"]["solved_rate"])[0]));
    assert_eq!(one["statistics"]["methods"], serde_json::json!(["tiny-plain", "tiny"]));
}

#[test]
fn shards_merge_into_exactly_the_whole_and_gaps_are_refused() {
    let folder = workplace("shards");
    for index in 0..4 {
        std::fs::write(
            folder.join(index.to_string()),
            episcope(&folder, &format!("{SUITE} --shard {index}/4")).stdout,
        )
        .unwrap();
    }
    assert_eq!(report(&episcope(&folder, "merge 2 0 3 1 --json")), report(&episcope(&folder, SUITE)));
    std::fs::write(
        folder.join("greedy"),
        episcope(&folder, &format!("{SUITE} --shard 3/4 --deterministic")).stdout,
    )
    .unwrap();
    for (pieces, cause) in [
        ("0 1 3", "75 to 111 are in no"),
        ("0 1 2", "112 to 149 are in no"),
        ("0 0 1 2 3", "more than one"),
        ("0 1 2 greedy", "'stochastic'"),
    ] {
        let output = episcope(&folder, &format!("merge {pieces}"));
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{pieces}"
        );
    }
}

#[test]
fn result_files_are_never_overwritten_and_give_the_same_statistics() {
    let folder = workplace("results");
    let run =
        |flags: &str| report(&episcope(&folder, &format!("{SUITE} --prefix tiny --results out{flags}")));
    let [whole, ..] = ["", " --accumulator none", ""].map(run);
    for arguments in [
        "out/tiny-model-agent.csv",
        "out/tiny-model-agent_redo.csv --episodes-per-run 150",
        "out/tiny-model-agent_redo2.csv",
    ] {
        let read: Value =
            serde_json::from_slice(&episcope(&folder, &format!("stats {arguments} --json")).stdout).unwrap();
        for (ours, theirs) in items(&read["cells"]).iter().zip(items(&whole["statistics"]["cells"])) {
            assert_eq!(
                (&ours["task"], &ours["rates"], &ours["returns"]),
                (&theirs["task"], &theirs["rates"], &theirs["returns"])
            );
        }
        assert_eq!(read["aggregates"][0]["iqm"], whole["statistics"]["aggregates"][0]["iqm"]);
    }
}

#[test]
fn an_unreadable_checkpoint_is_reported_and_the_rest_run() {
    let folder = workplace("unreadable");
    let path = folder.join("runs/tiny_0/model.tar");
    std::fs::write(&path, &std::fs::read(&path).unwrap()[..5_000]).unwrap();
    let output = episcope(&folder, "eval runs --prefix tiny --max-seeds 1 --episodes 2 --json");
    let report = report(&output);
    assert!(!output.status.success() && text(&report["errors"][0]).starts_with("runs/tiny_0/model.tar"));
    assert!(!report["warnings"].as_array().unwrap().contains(&report["errors"][0]));
    assert_eq!(
        items(&report["results"]).iter().map(|result| text(&result["run"])).collect::<Vec<_>>(),
        ["tiny_1"]
    );
}

#[test]
fn all_checkpoints_of_a_run_make_a_curve_and_no_secret_is_printed_or_saved() {
    let folder = workplace("curve");
    let output = episcope(&folder, "eval runs/tiny_0 --checkpoint all --episodes 4 --json --save saved");
    assert_eq!(report(&output)["statistics"]["curves"][0]["steps"], serde_json::json!([5, 20]));
    let inspected = episcope(&folder, "inspect runs --json");
    for bytes in [
        output.stdout,
        output.stderr,
        inspected.stdout,
        inspected.stderr,
        std::fs::read(folder.join("saved")).unwrap(),
    ] {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("not-a-real")
                && !String::from_utf8_lossy(&bytes).contains("WANDB")
        );
    }
}
