//! Recorded episodes, stepped with the noise that they had.

use episcope_testing::{assert_close, items, numbers, read_json, reference};
use serde_json::Value;

use super::*;

fn configured(episode: &Value) -> crate::Env {
    let parameters = &episode["env_params"];
    let settings = [
        ("dynamics-sigma", &parameters["dynamics_sigma"]),
        ("goal-reward", &parameters["goal_reward"]),
        ("horizon", &parameters["horizon"]),
        ("task", &episode["env_task"]),
    ];
    let given = settings.iter().filter(|(_, value)| !value.is_null());
    crate::find(&given.fold(ID.to_owned(), |id, (name, value)| format!("{id}:{name}={value}")))
        .expect("valid")
}

fn check(episode: &Value) {
    let env = configured(episode);
    let (equations, parameters) =
        (env.data::<Navigation>(), env.dynamics.as_ref().expect("analytic").parameter_values());
    for (step, action) in items(&episode["actions"]).iter().enumerate() {
        let (mut state, mut rewards) =
            ([numbers(&episode["states"][step]), vec![step as f64]].concat(), [0.0; 4]);
        let (action, noise, what) =
            (&mut numbers(action), &numbers(&episode["noise"][step]), format!("{} step {step}", env.id));
        let is_done = equations.step(Step {
            pushes: &[],
            parameters: &parameters,
            state: &mut state,
            action,
            noise,
            rewards: &mut rewards,
        });
        let expected =
            [&episode["states"][step + 1], &episode["rewards"][step], &episode["reward_vectors"][step]]
                .map(numbers)
                .concat();
        for (actual, expected) in
            [state[0], state[1], rewards[0], rewards[2], rewards[3]].into_iter().zip(expected)
        {
            assert_close(&[actual], &[expected], 1e-5 * (1.0 + expected.abs()), &what);
        }
        assert_eq!(episode["done"][step], is_done, "{what}");
        if equations.horizon.is_none() {
            let reached = equations.distances(&state).map(|distance| distance <= equations.threshold);
            assert_eq!(episode["done_vectors"][step], Value::from(&reached[1..]), "{what}");
        }
    }
}

#[test]
fn conformance_of_traces_and_rollouts() {
    let Some(folder) = reference("multitask") else { return };
    items(&read_json(&folder.join("navigation_traces.json"))["episodes"]).iter().for_each(check);
    items(&read_json(&folder.join("expected.json"))["runs"]["navigation2d-hiusac-p"]["last_itr"]["rollouts"])
        .iter()
        .for_each(check);
}

#[test]
fn starts_and_steps_have_the_stated_noise() {
    let mut lane = crate::find("navigation2d:init-sigma=0.5:dynamics-sigma=0.25")
        .expect("valid")
        .lanes(1)
        .expect("runnable");
    let mut squares = [0.0; 4];
    for seed in 0..4_000 {
        lane.reset(0, seed);
        let start = lane.state(0).to_vec();
        lane.step(&[true], &[0.0, 0.0], &mut [0.0; 4], &mut [false]);
        let gaps = [start[0] - 4.0, start[1] - 4.0, lane.state(0)[0] - start[0], lane.state(0)[1] - start[1]];
        squares.iter_mut().zip(gaps).for_each(|(sum, gap)| *sum += gap * gap / 4_000.0);
    }
    assert_close(&squares.map(f64::sqrt), &[0.5, 0.5, 0.25, 0.25], 0.015, "deviations");
}
