//! Parity with Gymnasium, one step at a time from recorded states, so that chaos cannot break it.

use std::path::Path;

use episcope_envs::rng::NumpyRng;
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};

fn check_every_environment(folder: &Path) {
    for env in episcope_envs::all().iter().filter(|env| env.group == "Classic control") {
        let recorded = read_json(
            &folder.join(format!("{}.json", env.id.replace("NoVel", "").replace("Pole-v0", "Pole-v1"))),
        );
        let masked = |mut observation: Vec<f64>| {
            env.hidden.iter().for_each(|&index| observation[index] = 0.0);
            observation
        };
        for reset in items(&recorded["resets"]) {
            let (mut lane, mut observation) =
                (env.lanes(1).expect("runnable"), vec![0.0; env.observation_space.flat_len()]);
            lane.reset(0, text(&reset["seed"]).parse().expect("a seed"));
            lane.observe(&[true], &mut observation);
            assert_close(lane.state(0), &numbers(&reset["state"]), 0.0, &env.id);
            assert_close(&observation, &masked(numbers(&reset["obs"])), 1e-7, &env.id);
        }
        let (mut lane, mut reward, mut terminated) = (env.lanes(1).expect("runnable"), [0.0], [false]);
        // Gymnasium computes this one's state, and Pendulum's cost of effort, in single precision.
        let state_tolerance = if env.id.starts_with("MountainCarContinuous") { 2e-7 } else { 1e-11 };
        for episode in items(&recorded["episodes"]) {
            let mut state = numbers(&episode["initial_state"]);
            for (step, action) in items(&episode["actions"]).iter().enumerate() {
                lane.adjust(0).expect("it is analytic").0.copy_from_slice(&state);
                lane.step(&[true], &floats(action), &mut reward, &mut terminated);
                let (expected, what) = (numbers(&episode["state"][step]), format!("{} step {step}", env.id));
                assert_close(lane.state(0), &expected, state_tolerance, &what);
                assert_close(&reward, &numbers(&episode["reward"][step]), 1e-9, &what);
                assert_eq!(episode["terminated"][step], terminated[0], "{what}");
                state = expected;
            }
        }
    }
}

#[test]
fn resets_and_steps_match() {
    check_every_environment(&fixture("gymnasium"));
}

#[test]
fn conformance_of_resets_and_steps() {
    if let Some(folder) = reference("gymnasium") {
        check_every_environment(&folder);
    }
}

#[test]
fn conformance_of_the_generator() {
    let Some(path) = reference("gymnasium/rng.json") else { return };
    for case in items(&read_json(&path)["seeds"]) {
        let Ok(seed) = text(&case["seed"]).parse() else { continue };
        let (mut rng, expected) = (NumpyRng::new(seed), numbers(&case["random"]));
        assert_close(&expected.iter().map(|_| rng.random()).collect::<Vec<_>>(), &expected, 0.0, "random");
    }
}
