//! What cannot be read in a folder.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use episcope_testing::{example, fixture};

use crate::Folder;

const EVAL: &str = "episcope eval runs --episodes 2 --json";
const GOOD: &str = "runs/ppo_1/model.zip";

#[test]
fn a_checkpoint_that_is_not_whole_is_reported_and_the_rest_run() {
    let start = |path: &std::path::Path| std::fs::read(path).unwrap()[..700].to_vec();
    let (zip, onnx) = (start(&example("ppo_CartPole-v1.zip")), start(&example("sac_Pendulum-v1.onnx")));
    let torch = start(&fixture("records/rollouts/weights.pt"));
    let tensors = [&60u64.to_le_bytes()[..], b"{\"actor.weight\":{\"dtype\""].concat();
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n";
    for (name, bytes, cause) in [
        ("model.zip", &[][..], "is empty"),
        ("ppo.pt", &[], "is empty"),
        ("checkpoint-20", &[], "is empty"),
        ("policy.onnx", &[], "is empty"),
        ("model.zip", &zip, ""),
        ("model.zip", &zip[..2], ""),
        ("model.zip", &[0; 4096], ""),
        ("policy.onnx", &onnx, ""),
        ("ppo.pt", &torch, ""),
        ("ppo.safetensors", &tensors, ""),
        ("model.zip", pointer, "Git LFS"),
    ] {
        let (folder, path) = (Folder::with_policies(&[GOOD]), format!("runs/ppo_2/{name}"));
        folder.write(&path, bytes);
        let outcome = folder.run(EVAL).fails_with(&format!("error: {path}")).fails_with(cause);
        assert_eq!(outcome.column("results", "policy"), [GOOD]);
        assert_eq!(outcome.stderr().lines().count(), 1, "{}", outcome.stderr());
    }
}

#[test]
fn an_empty_checkpoint_is_reported_even_if_a_later_one_runs() {
    let folder = Folder::new();
    folder.copy(&fixture("mazes/runs/tiny_1/model.tar"), "runs/tiny_1/model.tar");
    folder.write("runs/tiny_1/model_5.tar", "");
    assert_eq!(folder.run(EVAL).fails_with("model_5.tar").column("results", "checkpoint"), ["model"]);
}

#[test]
fn what_may_hide_a_run_is_reported() {
    // No permission stops root, but a path can be too long for anyone.
    let deep = "n=$(printf %0200d 0); for i in $(seq 22); do mkdir -p next && mv runs/deep next/$n; mv next runs/deep; done";
    for (preparation, cause) in [
        ("ln -s /absent/ppo_2 runs/ppo_2", "runs/ppo_2: It is a link to something that is not there"),
        ("ln -s absent runs/lr0.01", "runs/lr0.01"),
        ("ln -s absent runs/best_model.zip", "runs/best_model.zip"),
        ("ln -s self.zip runs/self.zip", "runs/self.zip: It cannot be read"),
        (&format!("mkdir runs/deep; {deep}"), "It cannot be read"),
    ] {
        let folder = Folder::with_policies(&[GOOD]);
        folder.copy(&fixture("records/logs/sb3/progress.csv"), "runs/ppo_1/progress.csv");
        folder.run(preparation).succeeds();
        assert_eq!(folder.run(EVAL).fails_with(cause).column("results", "policy"), [GOOD]);
        assert!(folder.run("episcope inspect runs").fails_with(cause).stdout().contains("a log"));
        folder.run("episcope examine runs").fails_with(cause);
    }
}

#[test]
fn bystanders_stop_nothing() {
    let folder = Folder::with_policies(&[GOOD]);
    folder.write(OsStr::from_bytes(b"runs/caf\xe9.txt"), "notes");
    folder.write(OsStr::from_bytes(b"runs/\xff\xfe/progress.csv"), "step,reward\n1,2\n2,3\n");
    folder.write("runs/ppo_1/done", "");
    for (name, to) in [
        ("up", ".."),
        ("self", "self"),
        ("debug.log", "absent"),
        ("latest-run", "absent"),
        (".lock", "absent"),
    ] {
        folder.link(&format!("runs/ppo_1/{name}"), to);
    }
    folder.run("mkfifo runs/pipe").succeeds();
    for line in [EVAL, &format!("episcope eval {GOOD} --episodes 2 --json")] {
        let outcome = folder.run(line).succeeds();
        assert_eq!(
            (outcome.column("results", "policy"), outcome.stderr()),
            (vec![GOOD.into()], String::new())
        );
    }
    assert!(folder.run("episcope inspect runs").succeeds().stdout().contains("progress.csv: a log"));

    folder.write(OsStr::from_bytes(b"runs/caf\xe9.zip"), folder.read(GOOD));
    assert_eq!(folder.run(EVAL).succeeds().column("results", "policy"), ["runs/caf\u{fffd}.zip", GOOD]);
}
