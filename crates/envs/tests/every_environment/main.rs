//! What must hold for every environment in the registry, and that none of Gymnasium's is missing from it.

mod toy_physics;

use std::collections::HashSet;

use episcope_core::episode::End;
use episcope_core::scene::Shape;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_envs::rng::NumpyRng;
use episcope_envs::{EnvSpec, Environment, Footage, Moment, all, find};
use episcope_testing::{assert_close, fixture, items, numbers, read_json, text};
use serde_json::Value;

/// All that a lane shows after a reset or a step.
#[derive(Clone, Debug, PartialEq)]
struct Step {
    action: Vec<f32>,
    rewards: Vec<f64>,
    observation: Vec<f32>,
    state: Vec<f64>,
    ending: Option<(End, u8)>,
}

fn random_action(space: &Space, rng: &mut NumpyRng) -> Vec<f32> {
    let draw = |(low, high): (f32, f32)| match space.options() {
        [] => rng.uniform(low.max(-3.0).into(), high.min(3.0).into()) as f32,
        _ => rng.uniform(0.0, f64::from(high) + 1.0).floor() as f32,
    };
    space.bounds().into_iter().map(draw).collect()
}

/// One episode in each lane, with random actions that follow from its seed. Lane `i` waits for `i` steps first.
fn play(env: &EnvSpec, lanes: &mut dyn Environment, seeds: &[u64]) -> Vec<Vec<Step>> {
    let most_steps =
        if matches!(env.observation_space, Space::Image { .. }) && env.is_slow { 4 } else { 120 };
    let (count, seen_len, reward_len) = (seeds.len(), env.observation_space.flat_len(), env.rewards.len());
    let mut rngs: Vec<_> = seeds.iter().map(|&seed| NumpyRng::new(seed)).collect();
    let mut episodes = vec![Vec::<Step>::new(); count];
    seeds.iter().enumerate().for_each(|(lane, &seed)| lanes.reset(lane, seed));
    for turn in 0..=most_steps + count {
        let goes_on = |lane: usize| {
            let steps: &[Step] = &episodes[lane];
            let has_ended = steps.last().is_some_and(|step| step.ending.is_some());
            turn == 0 || (turn > lane && !has_ended && steps.len() <= most_steps.min(env.horizon as usize))
        };
        let active: Vec<bool> = (0..count).map(goes_on).collect();
        let choose = |(rng, &is_active): (&mut NumpyRng, &bool)| match is_active {
            true => random_action(&env.action_space, rng),
            false => vec![0.0; env.action_space.flat_len()],
        };
        let actions: Vec<Vec<f32>> = rngs.iter_mut().zip(&active).map(choose).collect();
        let (mut rewards, mut terminated) = (vec![0.0; count * reward_len], vec![false; count]);
        if turn > 0 {
            lanes.step(&active, &actions.concat(), &mut rewards, &mut terminated);
        }
        let mut observations = vec![f32::NAN; count * seen_len];
        lanes.observe(&active, &mut observations);
        for lane in (0..count).filter(|&lane| active[lane]) {
            episodes[lane].push(Step {
                action: actions[lane].clone(),
                rewards: rewards[lane * reward_len..][..reward_len].to_vec(),
                observation: observations[lane * seen_len..][..seen_len].to_vec(),
                state: lanes.state(lane).to_vec(),
                ending: terminated[lane].then(|| (lanes.end(lane), lanes.cause(lane))),
            });
        }
    }
    episodes
}

fn episode(env: &EnvSpec, seed: u64) -> Vec<Step> {
    toy_physics::provide_for(env);
    play(env, &mut *env.lanes(1).expect("runnable"), &[seed]).remove(0)
}

fn assert_distinct<'a>(names: impl IntoIterator<Item = &'a str>, what: &str) {
    let mut seen = HashSet::new();
    for name in names {
        assert!(!name.trim().is_empty() && seen.insert(name.to_lowercase()), "{what}: '{name}'");
    }
}

#[test]
fn everything_has_a_name_of_its_own() {
    assert_distinct(all().iter().map(|env| &*env.id), "ids");
    for env in all() {
        let id = &env.id;
        assert_eq!(find(&id.to_lowercase()).expect("its own id").id, *id);
        for quantities in [&env.state, &env.actions, &env.rewards] {
            assert!(!quantities.is_empty(), "{id}");
            assert_distinct(quantities.iter().map(|quantity| &*quantity.name), id);
        }
        assert_distinct(env.terminations.iter().copied(), id);
        assert_distinct(env.action_labels.iter().map(String::as_str), id);
        assert_distinct(env.settings.iter().map(|setting| &*setting.name), id);
        assert_eq!(env.actions.len(), env.action_space.flat_len(), "{id}");
        assert_eq!(env.action_labels.len(), env.action_space.options().iter().sum::<usize>(), "{id}");
        assert!(!env.group.is_empty() && env.horizon > 0 && env.step_seconds > 0.0, "{id}");
    }
}

#[test]
fn an_episode_follows_from_its_seed_in_any_lane_and_after_any_other() {
    for env in all() {
        let alone = [5, 6].map(|seed| episode(env, seed));
        let mut lanes = env.lanes(3).expect("runnable");
        for order in [[0, 1, 0], [1, 0, 1]] {
            let together = play(env, &mut *lanes, &order.map(|index| 5 + index as u64));
            assert!(together == order.map(|index: usize| alone[index].clone()), "{}", env.id);
        }
        assert!(alone[0] != alone[1], "{}", env.id);
    }
}

#[test]
fn steps_keep_to_the_description() {
    for env in all() {
        let (id, bounds) = (&env.id, env.observation_space.bounds());
        let is_whole = !matches!(env.observation_space, Space::Box { .. } | Space::Dict(_));
        let steps = episode(env, 7);
        assert!(steps.len() > 1, "{id}");
        for Step { rewards, observation, state, ending, .. } in steps {
            assert_eq!(state.len(), env.state.len(), "{id}");
            assert!(rewards.iter().chain(&state).all(|value| value.is_finite()), "{id}");
            // Gymnasium's own boxes do not hold every observation.
            for (value, (low, high)) in observation.iter().zip(&bounds) {
                assert!(value.is_finite(), "{id}");
                assert!(
                    !is_whole || (value.fract() == 0.0 && (low..=high).contains(&value)),
                    "{id}: {value}"
                );
            }
            if let Some((end, cause)) = ending {
                assert!(end == End::Terminated && usize::from(cause) < env.terminations.len(), "{id}");
                assert_ne!(
                    env.terminations[usize::from(cause)],
                    "terminated",
                    "{id} does not say why it ended"
                );
            }
        }
    }
}

#[test]
fn the_first_and_last_steps_are_drawn() {
    for env in all() {
        let (steps, mut trace) = (episode(env, 8), env.empty_trace());
        let wide = |values: &[f32]| values.iter().map(|&value| f64::from(value)).collect::<Vec<_>>();
        for (index, step) in steps.iter().enumerate() {
            let taken = trace.actions.iter_mut().zip(wide(&step.action));
            let outcome =
                taken.chain(trace.rewards.iter_mut().zip(step.rewards.clone())).filter(|_| index > 0);
            let values = outcome.chain(trace.states.iter_mut().zip(step.state.clone()));
            values.for_each(|(channel, value)| channel.values.push(value));
        }
        for step in [0, steps.len() - 1] {
            if let Some(model) = env.family.physics_model() {
                let answers = SettingValues::default();
                let footage = Footage::find(&trace, &[], &[&env.id], &mut Form::new(&answers));
                let pose = footage.unwrap_or_else(|| panic!("{} has no robot", env.id)).pose(step);
                assert!(pose.model.starts_with(model), "{}: {}", env.id, pose.model);
                assert!(steps[step].state.windows(pose.joints.len()).any(|part| part == pose.joints));
                continue;
            }
            let action = steps.get(step + 1).map(|next| wide(&next.action));
            let state = &steps[step].state;
            let moment = Moment { seed: Some(8), trace: &trace, step, state, action: action.as_deref() };
            let scene = env.family.draw(&moment).unwrap_or_else(|| panic!("{} has no drawing", env.id));
            let is_finite = |shape: &Shape| match shape {
                Shape::Polygon { points } | Shape::Line { points, .. } => {
                    points.as_flattened().iter().all(|value| value.is_finite())
                }
                Shape::Disc { centre, .. } | Shape::Text { centre, .. } => {
                    centre.iter().all(|value| value.is_finite())
                }
            };
            assert!(
                scene.shapes.len() > 1 && scene.shapes.iter().all(|(_, shape)| is_finite(shape)),
                "{}",
                env.id
            );
        }
    }
}

fn assert_space(space: &Space, expected: &Value, what: &str) {
    assert_eq!(expected["len"], space.flat_len(), "{what}");
    assert_eq!(expected["is_discrete"], !space.options().is_empty(), "{what}");
    let bounds = space.bounds().into_iter().flat_map(<[f32; 2]>::from);
    for (bound, expected) in bounds.zip(numbers(&expected["bounds"]).into_iter().cycle()) {
        assert_close(&[f64::from(bound).clamp(-1e30, 1e30)], &[expected], 1e-5, what);
    }
}

#[test]
fn all_that_gymnasium_registers_is_here_as_it_is_there() {
    let registered = read_json(&fixture("registry.json"));
    for expected in items(&registered["environments"]) {
        let id = text(&expected["id"]);
        let env = find(id).unwrap_or_else(|_| panic!("{id} is not built in"));
        assert_eq!(env.id, id);
        assert_space(&env.observation_space, &expected["observation"], id);
        assert_space(&env.action_space, &expected["action"], id);
        // Where Gymnasium has no step limit, any will do.
        assert!(expected["horizon"].is_null() || expected["horizon"] == env.horizon, "{id}");
        // Pusher's threshold of 0 is out of reach, since each of its rewards is negative.
        let threshold = expected["reward_threshold"].as_f64().filter(|_| id != "Pusher-v5");
        assert_eq!(env.solved_at, threshold, "{id}");
        if !expected["start"].is_null() {
            let start = &episode(&env, registered["seed"].as_u64().expect("a seed"))[0];
            assert_close(&start.observation, &numbers(&expected["start"]), 1e-6, id);
        }
    }
}
