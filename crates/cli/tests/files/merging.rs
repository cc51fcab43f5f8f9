//! Shards are of one run only if everything that makes the score is the same.

use episcope_testing::{example, fixture};

use crate::Folder;

#[test]
fn shards_with_other_statistics_or_outputs_are_refused() {
    let folder = Folder::new();
    folder.copy(&example("sac_Pendulum-v1.onnx"), "sac.onnx");
    for name in ["gaussian_pendulum.onnx", "gaussian_pendulum.onnx.data"] {
        folder.copy(&fixture("policies/onnx").join(name), name);
    }
    folder.write("kept/a.json", r#"{"mean": [0, 0, 0], "var": [1, 1, 2]}"#);
    folder.write("kept/same.json", r#"{"var": [1.0, 1.0, 2.0], "mean": [0, 0, 0]}"#);
    folder.write("kept/b.json", r#"{"mean": [0, 0, 0], "var": [1, 1, 3]}"#);
    folder.write("kept/clipped.json", r#"{"mean": [0, 0, 0], "var": [1, 1, 2], "clip_obs": 1}"#);
    let merge = |policy: &str, first: &str, second: &str| {
        let eval = format!("episcope eval {policy} --episodes 4 --horizon 9 --json");
        folder.run(&format!("{eval} --shard 0/2 {first} >0 && {eval} --shard 1/2 {second} >1")).succeeds();
        folder.run("episcope merge 0 1")
    };
    let first = "--vecnormalize kept/a.json";
    merge("sac.onnx", first, "--vecnormalize kept/same.json").succeeds();
    for second in ["--vecnormalize kept/b.json", "--vecnormalize kept/clipped.json", "--normalize false"] {
        merge("sac.onnx", first, second).fails_with("different statistics");
    }
    merge("sac.onnx", "--frame-skip 1", "--frame-skip 2").fails_with("'settings'");
    merge("gaussian_pendulum.onnx --normalize false", "--spread std", "--spread log-std")
        .fails_with("'spread'");
}

#[test]
fn shards_from_different_folders_merge() {
    let names = [
        "node1/runs/ppo_1/model.zip",
        "node1/runs/ppo_2/model.zip",
        "node2/runs/ppo_1/model.zip",
        "node2/runs/ppo_2/model.zip",
    ];
    let folder = Folder::with_policies(&names);
    let eval = "episcope eval --episodes 6 --horizon 300 --stochastic --json";
    folder
        .run(&format!("{eval} $PWD/node1/runs --shard 0/2 >0; {eval} node2/runs --shard 1/2 >1"))
        .succeeds();
    let [merged, whole] = ["episcope merge 1 0 --json", &format!("{eval} $PWD/node1/runs")]
        .map(|line| folder.run(line).succeeds());
    assert_eq!(merged.column("results", "policy"), whole.column("results", "policy"));
    assert_eq!(merged.json()["statistics"], whole.json()["statistics"]);
}

#[test]
fn a_policy_that_awaits_an_answer_is_not_left_out_in_silence() {
    let folder = Folder::with_policies(&["a.zip"]);
    folder.run("episcope eval a.zip --episodes 2 --save w").succeeds();
    folder.copy(&fixture("policies/sb3/ppo_normalized_Pendulum-v1.zip"), "b.zip");
    let old = folder.read("w");
    folder.run("episcope eval a.zip b.zip --episodes 3 --json --save w >piece").fails_with("question: b.zip");
    folder.run("episcope merge piece --save w").fails_with("error: b.zip: It did not run");
    assert!(folder.read("w") == old);
}
