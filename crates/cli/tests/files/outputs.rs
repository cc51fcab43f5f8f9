//! Nothing is destroyed.

use std::io::BufRead;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use episcope_testing::{example, fixture, numbers};

use crate::{Folder, PROGRAM};

const EVAL: &str = "episcope eval a.zip --episodes 2";

#[test]
fn a_bad_path_is_refused_before_the_run_and_nothing_changes() {
    let folder = Folder::with_policies(&["a.zip", "b.zip", "run/model.zip"]);
    folder.write("run/config.yml", "");
    folder.write("progress.csv", "step,reward\n1,2\n");
    folder
        .run(&format!("{EVAL} --save w --csv old.csv --json >piece; ln w hard; cp w kept; chmod a-w kept"))
        .succeeds();
    folder.link("soft", "w");
    folder.link("loop", "loop");
    folder.link("to-new", "new");
    let before = folder.contents();
    for (arguments, cause) in [
        ("--save *.zip", "is not a workspace"),
        ("a.zip --csv b.zip", "is not a CSV of episodes"),
        ("a.zip --csv progress.csv", "is not a CSV of episodes"),
        ("a.zip --csv w", "is not a CSV of episodes"),
        ("a.zip --save old.csv", "is not a workspace"),
        ("a.zip --save run/../a.zip", "would replace the input a.zip"),
        ("run --csv run/config.yml", "cannot write run/config.yml"),
        ("w --save ./w", "would replace the input"),
        ("w --save soft", "would replace the input"),
        ("soft --save hard", "would replace the input"),
        ("a.zip --save kept", "read-only"),
        ("a.zip --save run", "it is a folder"),
        ("a.zip --save new/", "names a folder"),
        ("a.zip --save absent/w", "its folder cannot be found"),
        ("a.zip --csv a.zip/x", "cannot write a.zip/x"),
        ("a.zip --save loop", "cannot write loop"),
        ("a.zip --save new --csv run/../new", "both name"),
        ("a.zip --save new --csv to-new", "both name"),
        ("a.zip --csv old.csv >>old.csv", "what is printed goes there"),
        ("a.zip --results b.zip", "cannot write to the folder"),
    ] {
        let outcome = folder.run(&format!("episcope eval --episodes 2 {arguments}")).fails_with(cause);
        assert_eq!(outcome.stdout(), "", "it ran all the same");
    }
    folder.run("episcope inspect w --save w").fails_with("would replace the input");
    folder.run("episcope inspect . --save progress.csv").fails_with("would replace the input");
    folder.run("episcope merge piece --save piece").fails_with("would replace the input");
    folder.run("episcope merge piece --save a.zip").fails_with("is not a workspace");
    assert!(folder.run("episcope tasks a.zip --results out").stderr().contains("unexpected argument"));
    assert!(folder.contents() == before);
}

#[test]
fn an_earlier_output_is_replaced_through_its_link_and_keeps_its_permissions() {
    let folder = Folder::with_policies(&["a.zip"]);
    folder.link("latest", "w");
    folder.run(&format!("umask 022; touch out.csv; {EVAL} --save latest --csv out.csv")).succeeds();
    let mode = || folder.path("w").metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(), 0o644);
    folder.run("chmod 640 w; episcope eval . --episodes 3 --save latest --csv out.csv").succeeds();
    assert!(folder.path("latest").is_symlink() && mode() == 0o640);
    assert_eq!(numbers(&folder.run("episcope show w --json").json()["results"][0]["returns"]).len(), 3);
    assert_eq!((folder.read("out.csv").lines().count(), folder.contents().len()), (4, 4));
}

#[test]
fn devices_and_pipes_are_written_as_they_are() {
    let folder = Folder::with_policies(&["a.zip"]);
    let piped = folder.run(&format!("{EVAL} --csv /dev/stdout --save /dev/null")).succeeds().stdout();
    assert!(piped.starts_with("policy,env,seed") && piped.contains("worst 5%"));
    folder.run(&format!("echo first >log; {EVAL} --csv /dev/stdout >>log")).succeeds();
    let log = String::from_utf8(folder.read("log")).unwrap();
    assert!(log.starts_with("first\npolicy,env,seed") && log.contains("worst 5%"));
    folder.run(&format!("mkfifo pipe; cat pipe >w & {EVAL} --save pipe; wait; episcope show w")).succeeds();
}

#[test]
fn a_failed_run_leaves_the_old_files_and_keeps_what_it_finished_beside_them() {
    let folder = Folder::with_policies(&["a.zip"]);
    folder.write("broken.zip", "PK");
    let flags = "--episodes 3 --save w.episcope --csv out.csv";
    folder.run(&format!("{EVAL} --save w.episcope --csv out.csv")).succeeds();
    let before = folder.contents();
    folder.run(&format!("episcope eval broken.zip {flags}")).fails_with("broken.zip");
    folder.run("episcope inspect broken.zip --save w.episcope").fails_with("broken.zip");
    assert!(folder.contents() == before);

    folder.run(&format!("episcope eval a.zip broken.zip {flags}")).fails_with("w_partial.episcope");
    assert!(before.iter().all(|old| folder.contents().contains(old)));
    assert_eq!(folder.run("episcope show w_partial.episcope --json").column("results", "policy"), ["a.zip"]);
    assert_eq!(folder.read("out_partial.csv").lines().count(), 4);
}

#[test]
fn a_write_that_fails_leaves_the_old_files_and_still_prints_the_results() {
    let folder = Folder::with_policies(&["a.zip"]);
    folder.run(&format!("{EVAL} --save w --csv out.csv")).succeeds();
    let before = folder.contents();
    for flags in ["--save w", "--csv out.csv", "--results . --accumulator none"] {
        let line = format!("ulimit -f 1; episcope eval a.zip --episodes 300 --horizon 20 --json {flags}");
        assert_eq!(folder.run(&line).fails_with("cannot write").column("results", "policy"), ["a.zip"]);
        assert!(folder.contents() == before, "{flags}");
    }
}

#[test]
fn an_interrupted_run_leaves_the_old_files() {
    let folder = Folder::with_policies(&["a.zip"]);
    folder.run(&format!("{EVAL} --save w --csv out.csv")).succeeds();
    let before = folder.contents();
    let mut child = Command::new(PROGRAM)
        .current_dir(folder.path(""))
        .args("eval a.zip --save w --csv out.csv --episodes 1000000 --workers 1 --backend cpu".split(' '))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    // The run has begun once the program catches SIGINT, whose bit is the second.
    let is_running = || {
        let caught =
            folder.run(&format!("sed -n 's/^SigCgt:.*\\(.\\)$/\\1/p' /proc/{}/status", child.id())).stdout();
        u8::from_str_radix(caught.trim(), 16).map_or(true, |bits| bits & 2 != 0)
    };
    while !is_running() {}
    folder.run(&format!("kill -INT {}", child.id())).succeeds();
    assert!(!child.wait().unwrap().success() && folder.contents() == before);
}

#[test]
fn show_lists_rollouts_and_logs_as_inspect_found_them() {
    let folder = Folder::new();
    folder.copy(&example("rollout_cartpole.npz"), "rollout.npz");
    folder.copy(&fixture("records/logs/sb3/progress.csv"), "ppo/progress.csv");
    let found = folder.run("episcope inspect . --json --save w").succeeds().json()["files"].take();
    let shown = folder.run("episcope show w --json").succeeds();
    assert_eq!([shown.column("rollouts", "name"), shown.column("logs", "name")], [["rollout.npz"], ["ppo"]]);
    assert_eq!(shown.json()["rollouts"][0]["returns"], found["./rollout.npz"]["returns"]);
    let series = "rollout/ep_rew_mean";
    assert_eq!(shown.json()["logs"][0]["series"][series], found["./ppo/progress.csv"]["series"][series]);
    let text = folder.run("episcope show w").succeeds().stdout();
    assert!(
        text.contains("rollout.npz: a rollout of") && text.contains("ppo: a log") && text.contains(series)
    );
}
