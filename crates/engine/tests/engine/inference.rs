//! What is inferred from names and neighbours, and what gives a warning.

use episcope_core::policy::{Pairing, PolicyOptions};
use episcope_policy::discover::discover;
use episcope_policy::zoo_config::ZooConfig;
use episcope_testing::{fixture, items, read_json, reference, text};

use crate::support::{agent, file, policy_bytes};

const NORMALISED: &str = "sb3/ppo_normalized_Pendulum-v1.zip";
const STATISTICS: &str = "sb3/ppo_normalized_Pendulum-v1_vecnormalize.pkl";

fn warnings(name: &str, source: &str) -> String {
    agent(&[file(name, policy_bytes(source))], &PolicyOptions::default()).setup.warnings.join(" ")
}

#[test]
fn what_a_file_cannot_tell_gives_a_warning() {
    assert!(warnings("model.zip", NORMALISED).contains("Add vecnormalize.pkl"));
    assert!(warnings("model.onnx", "onnx/logits_cartpole.onnx").contains("a guess from the shapes"));
    assert!(warnings("cartpole.onnx", "onnx/lstm_cartpole.onnx").contains("NoVel"));
    assert!(warnings("pendulum.onnx", "onnx/squashed_pendulum.onnx").contains("squashed-gaussian"));
    assert!(warnings("CartPole-v0.zip", "sb3/ppo_CartPole-v1.zip").contains("says CartPole-v0"));
}

#[test]
fn a_zip_under_any_name_finds_its_environment() {
    for case in items(&read_json(&fixture("policies/sb3/expected.json"))["agents"]) {
        let bytes = policy_bytes(&format!("sb3/{}", text(&case["path"])));
        let setup = agent(&[file("best_model.zip", bytes)], &PolicyOptions::default()).setup.clone();
        let is_flagged = setup.warnings.iter().any(|warning| warning.contains("NoVel"));
        assert!(setup.env.value == text(&case["env_id"]) || is_flagged, "{}", case["path"]);
    }
}

#[test]
fn conformance_of_warnings_for_lone_zoo_zips() {
    let Some(zoo) = reference("zoo") else { return };
    for case in items(&read_json(&zoo.join("expected.json"))["agents"]) {
        let bytes = std::fs::read(zoo.join(text(&case["path"]))).unwrap();
        let setup = agent(&[file("model.zip", bytes)], &PolicyOptions::default()).setup.clone();
        assert_eq!(setup.env.value, text(&case["env_id"]));
        assert_eq!(setup.warnings.len(), usize::from(case["vecnormalize"].is_string()), "{}", case["path"]);
        assert!(setup.warnings.iter().all(|warning| warning.contains("vecnormalize.pkl")));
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
        .map(|path| file(path, policy_bytes(if path.ends_with("zip") { NORMALISED } else { STATISTICS })));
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

#[test]
fn a_zoo_config_tells_of_normalisation_and_wrappers() {
    let pairs = "!!python/object/apply:collections.OrderedDict\n- - - env_wrapper\n    - my.Wrapper\n  - - normalize\n    - '{''norm_obs'': False}'\n";
    let mapping = "\u{feff}normalize: dict(norm_obs=False)  # rewards only\r\nenv_wrapper:\r\n  - my.Wrapper\r\nenv_kwargs: null\r\n";
    for text in [pairs, mapping] {
        let mut config = ZooConfig::default();
        config.read(text.as_bytes());
        assert_eq!(config.normalizes_observations, Some(false));
        assert_eq!(config.env_changes, ["env_wrapper: my.Wrapper"]);
    }
    let files = [
        file("model.zip", policy_bytes("sb3/sac_Pendulum-v1.zip")),
        file("config.yml", "normalize: true\nframe_stack: 4\n"),
    ];
    let warnings = agent(&files, &PolicyOptions::default()).setup.warnings.join(" ");
    assert!(warnings.contains("statistics are missing") && warnings.contains("'frame_stack'"), "{warnings}");
}
