//! Each fault gives a message that names its cause.

use episcope_containers::blob::InputFile;
use episcope_core::policy::{HeadKind, PolicyOptions, Runtime};

use crate::support::{Runner, file, fixture_agent, job, policy_bytes, try_agent};

#[track_caller]
fn assert_refused(files: &[InputFile], options: &PolicyOptions, cause: &str) {
    let message = try_agent(files, options).err().expect("the policy should be refused");
    assert!(message.contains(cause), "{message}");
}

#[test]
fn broken_files_are_refused_with_their_cause() {
    for (name, cause) in [
        ("broken/unsupported_operator.onnx", "unsupported operator: FancyAttention"),
        ("broken/random_pendulum.onnx", "draws random numbers"),
        ("broken/wide.onnx", "none has observations of 19 numbers"),
        ("broken/nan_weights_CartPole-v1.zip", "hold NaN"),
        ("broken/custom_extractor_CartPole-v1.zip", "feature extractor"),
        ("onnx/gaussian_pendulum.onnx", "'gaussian_pendulum.onnx.data', which is missing"),
    ] {
        assert_refused(&[file(name, policy_bytes(name))], &PolicyOptions::default(), cause);
    }
}

#[test]
fn truncated_files_are_called_so() {
    for name in ["sb3/ppo_CartPole-v1.zip", "onnx/logits_cartpole.onnx"] {
        let bytes = policy_bytes(name);
        assert_refused(&[file(name, &bytes[..bytes.len() / 2])], &PolicyOptions::default(), "cut short");
    }
    let name = "onnx/gaussian_pendulum.onnx";
    let files = [
        file(name, policy_bytes(name)),
        file(&format!("{name}.data"), &policy_bytes(&format!("{name}.data"))[..8]),
    ];
    assert_refused(&files, &PolicyOptions::default(), "cut short");
}

#[test]
fn a_policy_that_does_not_fit_is_told_why() {
    let files = [file("model.zip", policy_bytes("sb3/ppo_CartPole-v1.zip"))];
    let on = |env: &str| PolicyOptions { env: Some(env.into()), ..PolicyOptions::default() };
    assert_refused(&files, &on("Acrobot-v1"), "the policy takes 4 numbers, but an observation is 6 numbers");
    assert_refused(&files, &on("Pong-v5"), "Pong-v5 is not built in");
    assert_refused(
        &files,
        &PolicyOptions { head: Some(HeadKind::Beta), ..on("CartPole-v1") },
        "read as 'beta'",
    );
    assert_refused(&files, &PolicyOptions { normalize: Some(true), ..on("CartPole-v1") }, "no statistics");
    let mismatched = [files[0].clone(), file("norm.json", r#"{"mean": [0, 0], "var": [1, 1]}"#)];
    assert_refused(&mismatched, &PolicyOptions::default(), "observations of 2 numbers");
}

#[test]
fn nan_actions_fail_the_run_on_every_path() {
    for name in ["broken/nan_actions_pendulum.onnx", "broken/nan_logits_cartpole.onnx"] {
        for runtime in [Runtime::Kernels, Runtime::Tract] {
            let agent =
                fixture_agent(name, &PolicyOptions { runtime: Some(runtime), ..PolicyOptions::default() });
            for mut runner in Runner::all(&agent) {
                let message = runner.run(&job(&agent, 20)).expect_err(name);
                assert!(message.contains("NaN") && message.contains("seed"), "{message}");
            }
        }
    }
}
