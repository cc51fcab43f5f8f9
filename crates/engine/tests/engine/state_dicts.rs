//! State dicts, whole modules and SB3 policy files against torch, and the statistics of numbered checkpoints.

use episcope_containers::blob::InputFile;
use episcope_core::policy::{Pairing, PolicyOptions};
use episcope_engine::Loaded;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value as Json;

use crate::support::{Runner, agent, asked, discover, file, job, policy_bytes, read, try_agent};

fn expected() -> Json {
    read_json(&fixture("state_dicts/expected.json"))
}

/// A case's file as it was saved, and as a link holds it before any question is answered.
fn forms(case: &Json) -> [[InputFile; 1]; 2] {
    let saved = [read(&fixture("state_dicts").join(text(&case["file"])))];
    let loaded = Loaded::read(&discover(&saved).policies[0], &saved, &Default::default());
    let packed = loaded.and_then(|loaded| loaded.pack());
    let packed = packed.unwrap_or_else(|error| panic!("{}: {error}", saved[0].path));
    [saved, [file("packed", packed)]]
}

/// A case's answers, less one.
fn options(case: &Json, left_out: &str) -> PolicyOptions {
    let env = if items(&case["observations"][0]).len() == 4 { "CartPole-v1" } else { "Pendulum-v1" };
    let mut options = PolicyOptions { env: Some(env.into()), ..PolicyOptions::default() };
    for (name, value) in
        case["answers"].as_object().into_iter().flatten().filter(|(name, _)| *name != left_out)
    {
        match name.as_str() {
            "normalize" => options.normalize = Some(value == "true"),
            _ => options.answers.set(name, Some(text(value).into())),
        }
    }
    options
}

#[test]
fn outputs_and_actions_match_torch_on_the_cpu_and_gpu_and_after_packing() {
    for case in items(&expected()["cases"]) {
        let (name, observations) = (text(&case["file"]), items(&case["observations"]));
        let [saved, packed] = forms(case).map(|files| agent(&files, &options(case, "")));
        assert!(saved.setup.warnings.is_empty(), "{name}: {:?}", saved.setup.warnings);
        for mut runner in [Runner::cpu(&saved), Runner::gpu(&saved), Runner::cpu(&packed)] {
            let reply = runner.probe(observations.iter().map(floats).collect(), false, false);
            if case["outputs"][0].is_array() {
                assert_close(&reply.outputs.concat(), &numbers(&case["outputs"]), 2e-5, name);
            }
            assert_close(&reply.actions.concat(), &numbers(&case["actions"]), 2e-5, name);
        }
    }
}

#[test]
fn what_the_file_cannot_tell_is_asked() {
    for case in items(&expected()["cases"]) {
        for (option, _) in case["answers"].as_object().unwrap() {
            for files in forms(case) {
                let asked = asked(&files, &options(case, option));
                assert!(asked.contains(option), "{}: {option}, {asked:?}", case["file"]);
            }
        }
    }
}

#[test]
fn what_cannot_be_run_is_refused_by_name() {
    for (name, cause) in expected()["refusals"].as_object().unwrap() {
        let why = try_agent(&[read(&fixture("state_dicts").join(name))], &PolicyOptions::default()).err();
        assert!(why.as_ref().is_some_and(|why| why.contains(text(cause))), "{name}: {why:?}");
    }
}

#[test]
fn each_checkpoint_takes_its_own_statistics_or_says_that_it_does_not() {
    let (model, statistics) =
        ("sb3/ppo_elu_Pendulum-v1.zip", "sb3/ppo_normalized_Pendulum-v1_vecnormalize.pkl");
    let models =
        [100, 1000, 1100].map(|step| file(&format!("run/rl_model_{step}_steps.zip"), policy_bytes(model)));
    let pickles = [100, 1000]
        .map(|step| file(&format!("run/rl_model_vecnormalize_{step}_steps.pkl"), policy_bytes(statistics)));
    let files = [&models[..], &pickles].concat();
    let pairs: Vec<_> =
        discover(&files).policies.into_iter().map(|policy| policy.statistics.unwrap()).collect();
    let expected = [(0, Pairing::Certain), (1, Pairing::Certain), (1, Pairing::Nearby)];
    assert_eq!(pairs, expected.map(|(index, pairing)| (pickles[index].path.clone(), pairing)));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_checkpoint_runs_or_is_refused(
        name in select(&["state_dicts/sac.pt", "state_dicts/dqn.safetensors", "state_dicts/norm_named.pth", "state_dicts/whole_tanh.pt", "state_dicts/statistics_lists.pt", "state_dicts/sb3_ppo_saved.pth", "mazes/runs/tiny_1/model.tar"][..]),
        place in any::<Index>(),
        byte in prop_oneof![0..9u8, any::<u8>()],
    ) {
        let mut bytes = std::fs::read(fixture(name)).unwrap();
        // Names and shapes come first.
        let place = place.index(bytes.len().min(1_500));
        bytes[place] = byte;
        match try_agent(&[file(name, bytes)], &PolicyOptions::default()) {
            Ok(agent) => drop(Runner::cpu(&agent).run(&job(&agent, 1))),
            Err(message) => prop_assert!(!message.is_empty()),
        }
    }
}
