//! Why episodes end, and the marks for solved, against Gymnasium.

use episcope_envs::{EnvSpec, find};
use episcope_testing::{fixture, items, read_json, text};

/// Holds one action until the episode terminates.
fn ending(env: &EnvSpec, state: Option<&[f64]>, action: &[f32]) -> &'static str {
    let (mut lane, mut terminated) = (env.lanes(1).expect("runnable"), [false]);
    lane.reset(0, 0);
    state.iter().for_each(|state| lane.adjust(0).expect("it is analytic").0.copy_from_slice(state));
    for _ in 0..env.horizon {
        lane.step(&[true], action, &mut vec![0.0; env.rewards.len()], &mut terminated);
        if terminated[0] {
            return env.terminations[usize::from(lane.cause(0))];
        }
    }
    "time limit"
}

#[test]
fn the_marks_for_solved_are_gymnasiums() {
    let recorded = read_json(&fixture("endings.json"));
    let mut compared = 0;
    for env in episcope_envs::all() {
        if let Some(mark) = recorded["solved_at"].get(env.id.replace("NoVel", "")) {
            // Pusher pays less than 0 at every step, so Gymnasium's mark of 0 says nothing.
            let mark = mark.as_f64().filter(|&mark| env.name() != "Pusher" || mark != 0.0);
            assert_eq!(env.solved_at, mark, "{}", env.id);
            compared += 1;
        }
    }
    assert!(compared >= 24, "{compared}");
}

#[test]
fn cartpole_says_which_limit_was_passed_and_on_which_side() {
    let (env, recorded) = (find("CartPole-v1").expect("built in"), read_json(&fixture("endings.json")));
    for (action, expected) in items(&recorded["pushes"]).iter().enumerate() {
        assert_eq!(ending(&env, None, &[action as f32]), text(expected));
    }
    assert_eq!(ending(&env, Some(&[-2.39, -1.0, 0.0, 0.0]), &[0.0]), "left the track on the left");
    assert_eq!(ending(&env, Some(&[2.39, 1.0, 0.0, 0.0]), &[1.0]), "left the track on the right");
}

#[test]
fn a_plant_names_the_component_that_left_its_limits() {
    let env = find(episcope_envs::plants::LINEAR).expect("built in");
    let [first, second] = [0, 1].map(|index| &env.state[index].name);
    assert_eq!(ending(&env, Some(&[-5.0, 0.0]), &[0.0]), format!("{first} passed its lower limit"));
    assert_eq!(ending(&env, Some(&[0.0, 5.0]), &[0.0]), format!("{second} passed its upper limit"));
}
