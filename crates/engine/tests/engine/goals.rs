//! Goal-conditioned policies and the measures of their episodes, against Python.

use episcope_containers::blob::InputFile;
use episcope_core::episode::EpisodeTable;
use episcope_core::measure::Metric;
use episcope_core::policy::PolicyOptions;
use episcope_core::request::{Job, RunSettings};
use episcope_core::statistics::Summary;
use episcope_engine::{Loaded, Simulator};
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value;

use crate::properties::damaged;
use crate::support::{Runner, agent, answers, discover, file, fixture_agent, read, try_agent};

const JOB: Job = Job { first_seed: 0, episodes: 8, horizon: 30, stochastic: false };

fn expected() -> Value {
    read_json(&fixture("goals/expected.json"))
}

fn files_of(case: &Value) -> Vec<InputFile> {
    items(&case["files"]).iter().map(|name| read(&fixture("goals").join(text(name)))).collect()
}

fn on_pendulum(scoring: &str) -> PolicyOptions {
    PolicyOptions { env: Some("Pendulum-v1".into()), scoring: answers(scoring), ..PolicyOptions::default() }
}

fn check(table: &EpisodeTable, case: &Value, name: &str) {
    assert_close(&table.returns, &numbers(&case["returns"]), 1e-3, name);
    assert_eq!(table.measures.len(), case["measures"].as_object().map_or(0, |all| all.len()));
    for measure in &table.measures {
        let ours: Vec<_> =
            measure.values.iter().map(|value| if value.is_nan() { -1.0 } else { *value }).collect();
        let theirs: Vec<_> = items(&case["measures"][&measure.name])
            .iter()
            .map(|value| value.as_f64().unwrap_or(-1.0))
            .collect();
        assert_close(&ours, &theirs, 1e-4, &format!("{name} {}", measure.name));
    }
}

#[test]
fn goal_policies_give_pythons_measures_and_survive_packing() {
    let expected = expected();
    let options = on_pendulum(text(&expected["scoring"]));
    for case in items(&expected["policies"]) {
        let files = files_of(case);
        let name = &files[0].path;
        let packed = Loaded::read(&discover(&files).policies[0], &files, &options.answers)
            .and_then(|loaded| loaded.pack());
        for files in [files.clone(), vec![file("packed", packed.unwrap())]] {
            // Few lanes, so that each plays several episodes.
            let table = Simulator::new(agent(&files, &options), 3).unwrap().run(&JOB, &mut drop).unwrap();
            check(&table, case, name);
            let summary = Summary::of(&table, None).unwrap();
            let (low, high) = summary.measure(Metric::FinalDistance).unwrap().ci95.unwrap();
            assert_close(&[low, high], &numbers(&case["final_distance_ci95"]), 1e-4, name);
            let last: Vec<_> = table.approaches.iter().map(|approach| approach.distances[30]).collect();
            assert_close(&last, &numbers(&case["measures"]["final_distance"]), 1e-4, name);
        }
    }
}

#[test]
fn both_backends_discount_as_numpy_does() {
    let timed = &expected()["policies"][0];
    let options = on_pendulum("discount=0.9 reward-offset=2");
    let table = Runner::cpu(&agent(&files_of(timed), &options)).run(&JOB).unwrap();
    assert_close(
        table.measure(Metric::Discounted).unwrap(),
        &numbers(&timed["discounted_with_offset_2"]),
        1e-3,
        "CPU",
    );

    for discount in [0.0, 0.97, 1.0] {
        let agent = fixture_agent(
            "onnx/beta_pendulum.onnx",
            &on_pendulum(&format!("discount={discount} reward-offset=2")),
        );
        let job = Job { horizon: 300, ..JOB };
        for mut runner in [Runner::cpu(&agent), Runner::gpu(&agent)] {
            let (table, rewards) =
                (runner.run(&job).unwrap(), runner.replay(&job.part(5, 1)).rewards.remove(0).values);
            let sum = rewards.iter().rev().fold(0.0, |later, reward| reward + 2.0 + discount * later);
            let ours =
                [Metric::Discounted, Metric::Undiscounted].map(|metric| table.measure(metric).unwrap()[5]);
            assert_close(&ours, &[sum, table.returns[5] + 600.0], 2e-3, "a replay's rewards");
        }
    }
}

#[test]
fn action_noise_has_its_deviation_and_is_replayed() {
    let noisy = fixture_agent("onnx/beta_pendulum.onnx", &on_pendulum("action-noise=0.1"));
    let quiet = fixture_agent("onnx/beta_pendulum.onnx", &on_pendulum(""));
    let (mut noisy, mut quiet) = (Runner::cpu(&noisy), Runner::cpu(&quiet));
    let first_action = |runner: &mut Runner, seed| {
        runner.replay(&Job { first_seed: seed, horizon: 1, ..JOB }).actions[0].values[0]
    };
    let pairs = (0..2_000).map(|seed| (first_action(&mut quiet, seed), first_action(&mut noisy, seed)));
    let gaps: Vec<_> = pairs
        .inspect(|(_, noisy)| assert!(noisy.abs() <= 2.0))
        .filter(|(quiet, _)| quiet.abs() < 1.5)
        .map(|(a, b)| b - a)
        .collect();
    let deviation = (gaps.iter().map(|gap| gap * gap).sum::<f64>() / gaps.len() as f64).sqrt();
    assert!(gaps.len() > 500 && (deviation - 0.1).abs() < 0.01, "{deviation}");
    assert_eq!(noisy.run(&JOB).unwrap().returns[6], noisy.replay(&JOB.part(6, 1)).total_return);
}

#[test]
fn a_fixed_goal_has_its_own_step_limit_and_bad_settings_are_named() {
    let files = files_of(&expected()["policies"][0]);
    let horizon =
        |scoring: &str| RunSettings::default().job(200, &agent(&files, &on_pendulum(scoring)).setup).horizon;
    assert_eq!(
        ["", "goal-indices=0 goal=1", "goal-indices=0 goal=1 compatible=true"].map(horizon),
        [200, 1000, 1001]
    );
    for (scoring, words) in [
        ("goal=1", "needs 'goal-indices' and 'goal'"),
        ("goal-indices=3 goal=1", "below the observation's length, 3"),
        ("goal-indices=0,1 goal=1", "the goal has length 1"),
        ("goal-indices=0 goal=up", "'goal' must be numbers"),
        ("protocol=goal", "needs achieved_goal and desired_goal"),
        ("discount=1.5", "'discount' must be a number from 0 to 1"),
    ] {
        let error = try_agent(&files, &on_pendulum(scoring)).err().unwrap_or_default();
        assert!(error.contains(words), "{scoring}: {error}");
    }
    let warnings = agent(&files, &on_pendulum("radius=1")).setup.warnings.join(" ");
    assert!(warnings.contains("'radius' does not apply"), "{warnings}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_flax_actor_is_refused_or_runs(changes in vec(any::<(Index, u8)>(), 0..4), cut: Option<Index>) {
        let mut bytes = damaged(std::fs::read(fixture("goals/actor")).unwrap(), &changes);
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len())));
        let options = PolicyOptions { normalize: Some(false), ..on_pendulum("goal-indices=0,1 goal=1,0") };
        match try_agent(&[file("actor", bytes)], &options) {
            Ok(agent) => drop(Runner::cpu(&agent).run(&JOB)),
            Err(message) => prop_assert!(!message.is_empty() && (cut.is_some() || !changes.is_empty())),
        }
    }
}
