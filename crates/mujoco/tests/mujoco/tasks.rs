//! The same traces and tolerances as in tests/browser/mujoco.test.mjs.

use episcope_core::request::Played;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use serde_json::Value;

fn play(env: &str, seed: u64, actions: &[Value], states: &[Vec<f64>]) -> Played {
    crate::load();
    let env = episcope_envs::find(env).unwrap();
    episcope_mujoco::load_task(&env).unwrap();
    episcope_engine::watch::play(&env, seed, &actions.iter().map(floats).collect::<Vec<_>>(), states).unwrap()
}

#[test]
fn every_task_and_version_follows_gymnasium_from_its_seeded_resets() {
    for trace in items(&read_json(&fixture("robots/traces.json"))["traces"]) {
        let env = text(&trace["env"]);
        let played = play(env, 0, items(&trace["actions"]), &[]);
        assert_close(&played.rewards, &numbers(&trace["rewards"]), 1e-5, env);
        assert_close(played.observations.last().unwrap(), &numbers(&trace["last_obs"]), 1e-5, env);
        assert_eq!(played.terminated, trace["terminated"], "{env}");
        for (seed, reset) in [1, 2, 3, 1 << 32].into_iter().zip(trace["resets"].as_array().unwrap()) {
            assert_close(&play(env, seed, &[], &[]).observations[0], &numbers(reset), 1e-6, env);
        }
    }
}

#[test]
fn the_ten_reference_traces_meet_their_tolerances() {
    let Some(folder) = reference("mujoco/traces") else { return };
    let traces: Vec<_> = folder.read_dir().unwrap().map(|entry| read_json(&entry.unwrap().path())).collect();
    assert_eq!(traces.len(), 10);
    for trace in &traces {
        items(&trace["episodes"]).iter().for_each(|episode| check_episode(text(&trace["env"]), episode));
    }
}

fn check_episode(env: &str, episode: &Value) {
    let (seed, actions) = (episode["seed"].as_u64().unwrap(), items(&episode["actions"]));
    let has_goal = episode["desired_goal"].is_array();
    let rows = |keys: &[&str]| -> Vec<Vec<f64>> {
        let row = |step: usize| {
            let goals =
                [&episode["achieved_goal"][step], &episode["desired_goal"]].into_iter().filter(|_| has_goal);
            goals.chain(keys.iter().map(|key| &episode[key][step])).flat_map(numbers).collect()
        };
        (0..=actions.len()).map(row).collect()
    };
    let most = if env == "FetchSlide-v4" && episode["action_source"] != "random" { 20 } else { 50 };
    let steps = actions.len().min(most);
    let (played, states) = (play(env, seed, &actions[..steps], &[]), rows(&["qpos", "qvel"]));
    assert_close(&played.states[0], &states[0], if has_goal { 1e-9 } else { 1e-14 }, env);
    assert_close(&played.observations.concat(), &rows(&["obs"])[..=steps].concat(), 1e-5, env);
    assert_close(
        &played.rewards,
        &numbers(&episode["reward"])[..steps],
        if has_goal { 0.0 } else { 1e-5 },
        env,
    );
    assert_eq!(played.terminated, episode["terminated"][steps - 1], "{env}");
    if has_goal {
        let successes: Vec<_> =
            numbers(&episode["success"])[..steps].iter().map(|&flag| flag != 0.0).collect();
        assert_eq!(played.successes, successes, "{env}");
    } else {
        let stepwise = play(env, seed, actions, &states[..actions.len()]);
        assert_close(&stepwise.states.concat(), &states.concat(), 1e-8, env);
    }
}
