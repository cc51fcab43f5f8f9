//! The plants against the research code's traces, one step at a time, since they are unstable.

use episcope_envs::plants::{Matrix, design};
use episcope_envs::{EnvSpec, find};
use episcope_testing::{assert_close, floats, items, numbers, read_json, reference};

const PLANTS: [(&str, &str); 7] = [
    ("cartpole", "CartpolePlant-v0"),
    ("inverted_pendulum", "InvertedPendulumPlant-v0"),
    ("linearized_inverted_pendulum", "LinearizedPendulumPlant-v0"),
    ("other_inverted_pendulum", "OtherPendulumPlant-v0"),
    ("pendubot", "PendubotPlant-v0"),
    ("power_grid", "PowerGridPlant-v0"),
    ("vehicle_lateral", "VehicleLateralPlant-v0"),
];

/// The next state, the reward, and whether it failed.
fn step(env: &EnvSpec, state: &[f64], action: &[f32]) -> (Vec<f64>, f64, bool) {
    let (mut lane, mut reward, mut failed) = (env.lanes(1).expect("runnable"), [0.0], [false]);
    lane.adjust(0).expect("a plant is analytic").0.copy_from_slice(state);
    lane.step(&[true], action, &mut reward, &mut failed);
    (lane.state(0).to_vec(), reward[0], failed[0])
}

#[track_caller]
fn assert_near<T: Copy + Into<f64>>(actual: &[T], expected: &[f64], what: &str) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (actual, expected) in actual.iter().zip(expected) {
        assert_close(&[*actual], &[*expected], 1e-5 * (1.0 + expected.abs()), what);
    }
}

#[test]
fn conformance_of_every_trace() {
    let Some(folder) = reference("control/traces") else { return };
    for (name, id) in PLANTS {
        for episode in items(&read_json(&folder.join(format!("{name}.json")))["episodes"]) {
            let config = episode["config"].as_object().expect("settings");
            let settings = config.iter().filter(|(key, _)| *key != "normed" || !name.starts_with("other"));
            let id = settings
                .fold(id.to_owned(), |id, (key, value)| format!("{id}:{key}={value}").replace('"', ""));
            let (env, states) = (find(&id).expect("the settings hold"), items(&episode["states"]));
            for (state, observation) in states.iter().zip(items(&episode["obs"])) {
                assert_near(
                    &env.observation_of(&numbers(state)).expect("analytic"),
                    &numbers(observation),
                    &id,
                );
            }
            for (index, action) in items(&episode["actions"]).iter().enumerate() {
                let (next, reward, failed) = step(&env, &numbers(&states[index]), &floats(action));
                let what = format!("{id} step {index}");
                assert_near(&next, &numbers(&states[index + 1]), &what);
                assert_near(&[reward], &numbers(&episode["rewards"][index]), &what);
                assert_eq!(episode["done"][index], failed || index + 1 == env.horizon as usize, "{what}");
            }
        }
    }
}

#[test]
fn conformance_of_the_matrices_and_the_learned_plant() {
    let Some(path) = reference("control/plants.json") else { return };
    let plants = read_json(&path);
    for (name, id) in PLANTS.into_iter().filter(|(name, _)| plants[name].get("B").is_some()) {
        let design = design(&find(id).expect("listed")).expect("a plant");
        assert_near(&design.a.values, &numbers(&plants[name]["A"]), name);
        assert_near(&design.b.values, &numbers(&plants[name]["B"]), name);
    }
    let learned = find("LearnedPendulumPlant-v0").expect("listed");
    for probe in items(&plants["learned_inverted_pendulum"]["probes"]) {
        assert_near(
            &step(&learned, &numbers(&probe["x"]), &floats(&probe["u"])).0,
            &numbers(&probe["x_next"]),
            "learned",
        );
    }
}

#[test]
fn a_linear_plant_follows_its_settings() {
    let env = find("LinearPlant-v0:A=1 2;0 0.5:B=0;2:C=0 4:x_max=10 1:u_max=0.25").expect("it is sound");
    assert_eq!(step(&env, &[1.0, 1.0], &[9.0]), (vec![3.0, 1.0], 1.0 - 0.005 - 0.5, false));
    assert!(step(&env, &[9.0, 1.0], &[0.0]).2);
    assert_eq!(env.observation_of(&[1.0, 0.5]), Some(vec![2.0]));
    assert_eq!(find(&env.id).map(|again| again.id.clone()), Ok(env.id.clone()));
    let refusal = |settings: &str| find(&format!("LinearPlant-v0:{settings}")).expect_err("it is unsound");
    assert!(refusal("A=1 2").cause.contains("square"));
    assert!(refusal("B=1").cause.contains("'B' has 1 rows, but needs 2"));
    assert!(refusal("x_max=1 0").cause.contains("positive"));
    assert!(refusal("A=nan").cause.contains("finite"));
    assert_eq!(Matrix::parse("1 2;3 4.5").map(|matrix| matrix.to_string()).as_deref(), Some("1 2;3 4.5"));
}

#[test]
fn settings_change_a_shaders_data_and_not_its_source() {
    let wgsl = |id: &str| {
        let env = find(id).expect("listed");
        env.wgsl().expect("analytic")
    };
    let (usual, other) =
        (wgsl("InvertedPendulumPlant-v0"), wgsl("InvertedPendulumPlant-v0:factor=0.8:mass=1:dt=0.1"));
    assert_eq!(usual.source, other.source);
    assert_ne!(usual.data, other.data);
}

#[test]
fn a_plant_is_freed_once_nothing_holds_it() {
    let plant =
        |gain: u32| find(&format!("LinearPlant-v0:B=0;{gain}:states=place;speed")).expect("it is sound");
    let (held, dropped) = (plant(0), std::sync::Arc::downgrade(&plant(1).family));
    (2..200).map(plant).for_each(drop);
    assert!(dropped.upgrade().is_none());
    assert_eq!(held.state[1].name, "speed");
}
