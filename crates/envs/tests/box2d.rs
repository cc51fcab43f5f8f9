//! LunarLander and BipedalWalker against recordings of Gymnasium, whose observations they must give to the bit.
#![allow(clippy::unwrap_used)]

use episcope_core::scene::{Ink, Scene, Shape};
use episcope_envs::rng::NumpyRng;
use episcope_envs::{Env, Environment, Moment, find};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, reference, text};
use serde_json::Value;

const IDS: [&str; 4] =
    ["LunarLander-v3", "LunarLanderContinuous-v3", "BipedalWalker-v3", "BipedalWalkerHardcore-v3"];

fn made(episode: &Value) -> Env {
    episode["kwargs"].as_object().unwrap().iter().fold(
        find(text(&episode["env_id"])).unwrap(),
        |env, (name, value)| {
            env.with_argument(name, &value.to_string(), "").unwrap_or_else(|| panic!("{name}={value}"))
        },
    )
}

fn observation(env: &Env, lane: &dyn Environment) -> Vec<f32> {
    let mut observation = vec![0.0; env.observation_space.flat_len()];
    lane.observe(&[true], &mut observation);
    observation
}

/// Plays its actions in a lane that has been reset.
fn check_steps(env: &Env, lane: &mut dyn Environment, episode: &Value) {
    let (what, actions) = (format!("{} on seed {}", env.id, episode["seed"]), items(&episode["actions"]));
    let (mut seen, mut rewards, mut terminated) = (vec![observation(env, lane)], Vec::new(), [false]);
    for action in actions {
        assert!(!terminated[0], "{what} ends at step {}", rewards.len());
        let mut reward = [0.0];
        lane.step(&[true], &floats(action), &mut reward, &mut terminated);
        seen.push(observation(env, lane));
        rewards.push(reward[0]);
    }
    for (index, expected) in items(&episode["observations"]).iter().enumerate() {
        let step = episode["observed_steps"][index].as_u64().map_or(index, |step| step as usize);
        assert_eq!(seen[step], floats(expected), "{what}, step {step}");
    }
    match env.name().starts_with("Bipedal") {
        true => assert_close(&floats(&episode["rewards"]), &rewards, 0.0, &what),
        false => assert_close(&rewards, &numbers(&episode["rewards"]), 1e-12, &what),
    }
    assert_eq!(episode["terminated"], terminated[0], "{what}");
    if let Some(ending) = episode["ending"].as_str() {
        assert_eq!(env.terminations[usize::from(lane.cause(0))], ending, "{what}");
    }
}

fn check_episode(episode: &Value) {
    let env = made(episode);
    let mut lane = env.lanes(1).expect("runnable");
    lane.reset(0, episode["seed"].as_u64().unwrap());
    check_steps(&env, &mut *lane, episode);
}

#[test]
fn traces_and_endings_match() {
    items(&read_json(&fixture("box2d/traces.json"))["episodes"]).iter().for_each(check_episode);
}

#[test]
fn conformance_of_traces() {
    let Some(folder) = reference("box2d/traces") else { return };
    for id in IDS {
        items(&read_json(&folder.join(format!("{id}.json")))).iter().for_each(check_episode);
    }
}

#[test]
fn a_varied_lane_plays_as_if_it_had_been_made_so() {
    let (traces, mut varied) = (read_json(&fixture("box2d/traces.json")), 0);
    for episode in items(&traces["episodes"]) {
        let env = made(episode);
        let values = |env: &Env| env.parameters().iter().map(|parameter| parameter.value).collect::<Vec<_>>();
        let is_kind =
            |part: &&str| !part.contains('=') || ["continuous=true", "hardcore=true"].contains(part);
        let usual = find(&env.id.split(':').filter(is_kind).collect::<Vec<_>>().join(":")).unwrap();
        if values(&usual) != values(&env) {
            let mut lane = usual.lanes(1).expect("runnable");
            lane.reset(0, episode["seed"].as_u64().unwrap());
            assert!(lane.vary(0, &mut |_, parameters| parameters.copy_from_slice(&values(&env))));
            check_steps(&usual, &mut *lane, episode);
            varied += 1;
        }
    }
    assert_eq!(varied, 4);
}

#[test]
fn the_zoos_masked_lander_sees_no_velocities() {
    let traces = read_json(&fixture("box2d/traces.json"));
    let mut episode = traces["episodes"][0].clone();
    episode["env_id"] = "LunarLanderNoVel-v3".into();
    for observation in episode["observations"].as_array_mut().unwrap() {
        [2, 3, 5].into_iter().for_each(|index| observation[index] = 0.into());
    }
    check_episode(&episode);
}

#[test]
fn gravity_is_refused_where_gymnasium_refuses_it() {
    for gravity in ["-12", "0", "3", "nan"] {
        assert!(
            find(&format!("LunarLander-v3:gravity={gravity}")).unwrap_err().cause.contains("'gravity' must")
        );
    }
}

#[test]
fn a_default_that_is_asked_for_overrules_training() {
    let requested = episcope_envs::requested("LunarLander-v3:gravity=-10").unwrap();
    let trained =
        |requested| find(IDS[0]).unwrap().with_argument("gravity", "-8", requested).unwrap().id.clone();
    assert_eq!([trained(&requested), trained("")], ["LunarLander-v3", "LunarLander-v3:gravity=-8"]);
}

#[test]
fn the_limits_of_the_parameters_keep_the_state_finite() {
    let mut rng = NumpyRng::new(0);
    for (seed, id) in (0..24).zip(IDS.iter().cycle()) {
        let env = find(id).unwrap();
        let (mut lane, parameters) = (env.lanes(1).expect("runnable"), env.parameters());
        lane.reset(0, seed);
        lane.vary(0, &mut |_, values| {
            for (value, parameter) in values.iter_mut().zip(&parameters) {
                *value = if rng.random() < 0.5 { parameter.limits.0 } else { parameter.limits.1 };
            }
        });
        for _ in 0..40 {
            let mut draw = || match env.action_labels.len() {
                0 => rng.uniform(-1.0, 1.0) as f32,
                choices => rng.integer(0, choices as i32) as f32,
            };
            let (action, mut reward) = (env.actions.iter().map(|_| draw()).collect::<Vec<_>>(), [0.0]);
            lane.step(&[true], &action, &mut reward, &mut [false]);
            assert!(
                lane.state(0).iter().chain(&reward).all(|value| value.is_finite()),
                "{id} on seed {seed}"
            );
        }
    }
}

fn lines(scene: &Scene, wanted: Ink) -> impl Iterator<Item = &[[f64; 2]]> {
    scene.shapes.iter().filter_map(move |(ink, shape)| match shape {
        Shape::Line { points, .. } if *ink == wanted => Some(&points[..]),
        _ => None,
    })
}

fn height_at(surface: &[[f64; 2]], x: f64) -> f64 {
    let [from, to] = surface.windows(2).find(|edge| x <= edge[1][0]).unwrap() else { unreachable!() };
    from[1] + (to[1] - from[1]) * (x - from[0]) / (to[0] - from[0])
}

/// The scene at the end of a recorded episode's first steps.
fn drawn(episode: &Value, steps: usize) -> (Scene, Vec<f64>) {
    let (env, seed) = (made(episode), episode["seed"].as_u64());
    let mut lane = env.lanes(1).expect("runnable");
    lane.reset(0, seed.unwrap());
    for action in items(&episode["actions"]).iter().take(steps) {
        lane.step(&[true], &floats(action), &mut [0.0], &mut [false]);
    }
    let moment = Moment { seed, trace: &env.empty_trace(), step: 0, state: lane.state(0), action: None };
    (env.family.draw(&moment).unwrap(), lane.state(0).to_vec())
}

#[test]
fn the_ground_that_is_drawn_is_the_one_that_is_felt() {
    let traces = read_json(&fixture("box2d/traces.json"));
    let first = |id: &str| items(&traces["episodes"]).iter().find(|episode| episode["env_id"] == id).unwrap();

    let (landed, _) = drawn(first("LunarLander-v3"), usize::MAX);
    let surface = lines(&landed, Ink::Outline).next().unwrap();
    let feet: Vec<_> =
        lines(&landed, Ink::Goal).chain(lines(&landed, Ink::Solid)).filter_map(|leg| leg.get(2)).collect();
    assert_close(
        &feet.iter().map(|[x, y]| y - height_at(surface, *x)).collect::<Vec<_>>(),
        &[0.07; 2],
        0.06,
        "feet",
    );

    let (walking, state) = drawn(first("BipedalWalker-v3"), 400);
    let below = height_at(lines(&walking, Ink::Outline).next().unwrap(), state[0]);
    assert!(state[0] > 12.0, "it has left the flat start");
    assert_close(&[state[1] - below], &[state[16] * 160.0 / 30.0], 1e-4, "the first ray");
}
