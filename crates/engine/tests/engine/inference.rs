//! What is inferred from names and neighbours, and what is asked.

use episcope_core::policy::{HeadKind, Pairing, PolicyOptions};
use episcope_core::request::Actions;
use episcope_testing::{fixture, items, read_json, reference, text};

use crate::support::{agent, discover, file, fixture_agent, policy_bytes, try_agent};

const NORMALISED: &str = "sb3/ppo_normalized_Pendulum-v1.zip";
/// It has no original observation, so only names can pair it.
const UNTELLING: &str = "sb3/ppo_elu_Pendulum-v1.zip";
const STATISTICS: &str = "sb3/ppo_normalized_Pendulum-v1_vecnormalize.pkl";

#[test]
fn what_a_file_cannot_tell_is_a_question() {
    let asked = |name: &str, source: &str| {
        try_agent(&[file(name, policy_bytes(source))], &PolicyOptions::default()).err().unwrap_or_default()
    };
    assert!(asked("model.zip", NORMALISED).contains("Set 'normalize' to 'false'"));
    assert!(asked("model.onnx", "onnx/lstm_cartpole.onnx").contains("'CartPole-v1' or 'CartPoleNoVel-v1'"));
    assert!(
        asked("pendulum.onnx", "onnx/squashed_pendulum.onnx").contains("'squashed-gaussian' or 'gaussian'")
    );
    let fixed_spread = fixture_agent("onnx/gaussian_pendulum.onnx", &PolicyOptions::default());
    assert_eq!(fixed_spread.head.kind, HeadKind::Gaussian);
}

#[test]
fn the_only_task_with_its_shapes_is_assumed_and_shown() {
    let setup =
        &agent(&[file("model.onnx", policy_bytes("onnx/logits_cartpole.onnx"))], &PolicyOptions::default())
            .setup;
    assert_eq!((&setup.env.value[..], setup.check(Actions::Sampled)), ("CartPole-v1", Ok(Vec::new())));
    assert!(setup.env.reason.starts_with("assumed"));
}

#[test]
fn a_zip_under_any_name_finds_its_environment() {
    for case in items(&read_json(&fixture("policies/sb3/expected.json"))["agents"]) {
        let bytes = policy_bytes(&format!("sb3/{}", text(&case["path"])));
        let options = PolicyOptions { normalize: Some(false), ..PolicyOptions::default() };
        assert_eq!(agent(&[file("best_model.zip", bytes)], &options).env.id, text(&case["env_id"]));
    }
}

#[test]
fn conformance_of_questions_for_lone_zoo_zips() {
    let Some(zoo) = reference("zoo") else { return };
    for case in items(&read_json(&zoo.join("expected.json"))["agents"]) {
        let bytes = std::fs::read(zoo.join(text(&case["path"]))).unwrap();
        match try_agent(&[file("model.zip", bytes)], &PolicyOptions::default()) {
            Ok(agent) => assert!(
                agent.env.id == text(&case["env_id"]) && case["vecnormalize"].is_null(),
                "{}",
                case["path"]
            ),
            Err(why) => assert!(
                why.contains("'normalize'") && case["vecnormalize"].is_string(),
                "{}: {why}",
                case["path"]
            ),
        }
    }
}

#[test]
fn statistics_go_to_the_policy_that_they_belong_to() {
    let paths = [
        "zoo/Pendulum-v1.zip",
        "zoo/best_model.zip",
        "zoo/Pendulum-v1/vecnormalize.pkl",
        "steps/rl_model_100_steps.zip",
        "steps/rl_model_200_steps.zip",
        "steps/rl_model_300_steps.zip",
        "steps/rl_model_vecnormalize_100_steps.pkl",
        "steps/rl_model_vecnormalize_200_steps.pkl",
        "alone/model.zip",
        "alone/vec_normalize.pkl",
        "without/model.zip",
    ];
    let files = paths
        .map(|path| file(path, policy_bytes(if path.ends_with("zip") { UNTELLING } else { STATISTICS })));
    let paired: Vec<_> = discover(&files).policies.into_iter().map(|policy| policy.statistics).collect();
    let with = |index: usize, pairing| Some((paths[index].to_owned(), pairing));
    let (certain, nearby) = (Pairing::Certain, Pairing::Nearby);
    assert_eq!(
        paired,
        [
            with(2, certain),
            with(2, nearby),
            with(6, certain),
            with(7, certain),
            with(7, nearby),
            with(9, certain),
            None
        ]
    );
}
