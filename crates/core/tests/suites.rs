//! Runs, methods and checkpoints from paths, the choice among them, and paired differences.

use episcope_core::request::Job;
use episcope_core::setting::SettingValues;
use episcope_core::suite::{CheckpointId, Chooser, Score, analyse, places};
use episcope_testing::{assert_close, fixture, numbers, read_json};

fn described(paths: &[&str]) -> Vec<String> {
    let describe =
        |place: CheckpointId| format!("{} {} {} {:?}", place.method, place.run, place.checkpoint, place.step);
    places(paths).into_iter().map(describe).collect()
}

#[test]
fn paths_tell_method_run_and_step() {
    let cases: [(&[&str], &[&str]); 8] = [
        (
            &["logs/demo_0/model.tar", "logs/demo_7/model_300.tar"],
            &["demo demo_0 model None", "demo demo_7 model_300 Some(300)"],
        ),
        (
            &["a/ppo_1/checkpoints/rl_model_500_steps.zip", "a/ppo_1/best_model.zip"],
            &["ppo ppo_1 rl_model_500_steps Some(500)", "ppo ppo_1 best_model None"],
        ),
        (
            &["sac_9_steps.zip", "sac.zip", "ppo_3.onnx"],
            &["sac sac sac_9_steps Some(9)", "sac sac sac None", "ppo ppo_3 ppo_3 None"],
        ),
        (
            &["zoo/ppo/CartPole-v1_1/CartPole-v1.zip", "zoo/a2c/CartPole-v1_2/best_model.zip"],
            &[
                "ppo/CartPole-v1 ppo/CartPole-v1_1 CartPole-v1 None",
                "a2c/CartPole-v1 a2c/CartPole-v1_2 best_model None",
            ],
        ),
        (&["x/ren/checkpoint_000012/checkpoint-12"], &["ren ren checkpoint_000012 Some(12)"]),
        (
            &["nav/models/itr_025/policy.pt", "nav/models/last_itr/policy.pt"],
            &["nav nav itr_025 Some(25)", "nav nav last_itr None"],
        ),
        (
            &["batch_64/model.zip", "batch_128/model.zip"],
            &["batch_64 batch_64 model None", "batch_128 batch_128 model None"],
        ),
        (
            &["dqn/1/agent.pt", "dqn/2/agent.pt", "big/1/agent.pt"],
            &["dqn dqn/1 agent None", "dqn dqn/2 agent None", "big big/1 agent None"],
        ),
    ];
    cases.into_iter().for_each(|(paths, expected)| assert_eq!(described(paths), expected));
}

#[test]
fn runs_are_chosen_by_name_checkpoint_and_number() {
    let paths = [
        "run_10/model.tar",
        "run_2/model_9.tar",
        "run_2/model_10.tar",
        "run_1/model.tar",
        "run_1/model_9.tar",
        "run-other_3/model.tar",
        "latest/model.tar",
    ];
    let places = places(&paths);
    let places: Vec<_> = places.iter().collect();
    let choose = |answers: &[(&str, &str)]| {
        let answers =
            answers.iter().fold(SettingValues::default(), |all, (name, value)| all.with(name, value));
        Chooser::new(&places, &answers).choose(&|_| true, &mut |index| index != 3)
    };
    assert_eq!(choose(&[]), Ok(vec![5, 3, 2, 0]));
    assert_eq!(choose(&[("prefix", "run")]), Ok(vec![3, 2, 0]));
    assert_eq!(choose(&[("prefix", "run-o")]), Ok(vec![5]));
    assert_eq!(choose(&[("runs", "run_[12]"), ("checkpoint", "all")]), Ok(vec![4, 3, 1, 2]));
    assert_eq!(choose(&[("checkpoint", "9")]), choose(&[("checkpoint", "model_9.tar")]));
    // The unreadable first seed is reported, and the next takes its place.
    assert_eq!(choose(&[("prefix", "run"), ("max-seeds", "1")]), Ok(vec![3, 2]));
    assert!(choose(&[("prefix", "walk")]).unwrap_err().cause.contains("run_10"));
    assert!(choose(&[("checkpoint", "77")]).unwrap_err().cause.contains("model_9"));
}

#[test]
fn the_paired_interval_matches_scipy_on_the_seeds_that_both_played() {
    let expected = &read_json(&fixture("scores/expected.json"))["paired"];
    let score = |name: &str, first_seed: u64, returns: Vec<f64>| Score {
        name: name.into(),
        place: places(&[name]).remove(0),
        job: Some(Job { first_seed, episodes: returns.len() as u32, horizon: 9, stochastic: false }),
        returns,
        ..Score::default()
    };
    let (first, second) = (numbers(&expected["first"]), numbers(&expected["second"]));
    let scores = vec![score("a", 3, [&[9.0, 9.0], &first[..]].concat()), score("b", 5, second.clone())];
    let paired = analyse(scores, &[], &SettingValues::default(), |_| false).paired.remove(0);
    assert_close(
        &<[f64; 2]>::from(paired.difference.ci95.unwrap()),
        &numbers(&expected["ci95"]),
        1e-9,
        "interval",
    );
    let gap = |index: &usize| (first[*index] - second[*index]).abs();
    let widest = (0..first.len()).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap();
    assert_eq!(paired.largest[0], (5 + widest as u64, first[widest], second[widest]));
}
