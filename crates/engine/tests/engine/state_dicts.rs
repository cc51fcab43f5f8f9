//! MLPs from state dicts against torch, and the statistics of numbered checkpoints.

use episcope_core::policy::{Pairing, PolicyOptions};
use episcope_core::setting::Answers;
use episcope_policy::discover::discover;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Runner, agent, file, job, policy_bytes, read, try_agent};

#[test]
fn outputs_and_actions_match_torch() {
    for case in items(&read_json(&fixture("state_dicts/expected.json"))["cases"]) {
        let (name, observations) = (text(&case["file"]), items(&case["observations"]));
        let answers = case["answers"]
            .as_object()
            .unwrap()
            .iter()
            .fold(Answers::default(), |all, (key, value)| all.with(key, text(value)));
        let agent = agent(
            &[read(&fixture("state_dicts").join(name))],
            &PolicyOptions { answers, ..Default::default() },
        );
        let reply = Runner::cpu(&agent).probe(observations.iter().map(floats).collect(), false, false);
        assert_close(&reply.outputs.concat(), &numbers(&case["outputs"]), 1e-5, name);
        assert_close(&reply.actions.concat(), &numbers(&case["actions"]), 1e-5, name);
    }
}

#[test]
fn what_the_file_cannot_tell_is_asked() {
    let load =
        |name: &str, options: &PolicyOptions| try_agent(&[read(&fixture("state_dicts").join(name))], options);
    let usual = PolicyOptions::default();
    assert!(load("deep.safetensors", &usual).err().unwrap().contains("set 'activation'"));
    assert!(load("forked.pth", &usual).err().unwrap().contains("set 'layers' from model.trunk.0 (3 → 6)"));
    let says_so = |options: &PolicyOptions| {
        load("ppo_continuous_action.cleanrl_model", options)
            .unwrap()
            .setup
            .warnings
            .iter()
            .any(|warning| warning.contains("statistics"))
    };
    assert!(says_so(&usual) && !says_so(&PolicyOptions { normalize: Some(false), ..usual }));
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
        name in select(&["state_dicts/sac.pt", "state_dicts/dqn.safetensors", "mazes/runs/tiny_1/model.tar"][..]),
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
