//! The toy-text tasks against Gymnasium's episodes, and against dynamic programming in NumPy on its `P`.

use episcope_core::request::Job;
use episcope_envs::{all, find};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;

fn recorded() -> Vec<Value> {
    items(&read_json(&fixture("toy_text/expected/rules.json"))["environments"]).into()
}

#[test]
fn every_task_has_gymnasiums_limit_and_mark() {
    let recorded = recorded();
    for env in all().iter().filter(|env| env.is_tabular()) {
        let theirs = recorded.iter().find(|own| own["id"] == env.id).expect("it is recorded");
        assert_eq!(theirs["horizon"], env.horizon, "{}", env.id);
        assert_eq!(env.solved_at, theirs["reward_threshold"].as_f64(), "{}", env.id);
    }
}

#[test]
fn a_seed_and_actions_give_gymnasiums_episode() {
    for theirs in recorded() {
        let env = find(text(&theirs["id"])).expect("it is built in");
        assert_eq!(theirs["id"], env.id);
        let (mut lane, mut observation) =
            (env.lanes(1).expect("runnable"), vec![0.0; env.observation_space.flat_len()]);
        for episode in items(&theirs["episodes"]) {
            let what = format!("{} from seed {}", env.id, episode["seed"]);
            let (mut rewards, mut terminated) = (Vec::new(), [false]);
            lane.reset(0, episode["seed"].as_u64().expect("a seed"));
            let mut states = lane.state(0).to_vec();
            for action in floats(&episode["actions"]) {
                assert!(!terminated[0], "{what}");
                let mut reward = [0.0];
                lane.step(&[true], &[action], &mut reward, &mut terminated);
                lane.observe(&[true], &mut observation);
                assert_close(&observation, lane.state(0), 0.0, &what);
                assert!(env.picture(lane.state(0), Some(&[action.into()])).is_some());
                rewards.extend(reward);
                states.extend(lane.state(0));
            }
            assert_close(&states, &numbers(&episode["observations"]), 0.0, &what);
            assert_close(&rewards, &numbers(&episode["rewards"]), 0.0, &what);
            assert_eq!(episode["terminated"], terminated[0], "{what}");
            let paid = rewards[rewards.len() - 1];
            let fits = match env.terminations[usize::from(lane.cause(0))] {
                "won" | "delivered" => paid > 0.0,
                "drew" => paid == 0.0,
                "lost" => paid < 0.0 && lane.state(0)[0] <= 21.0,
                "went bust" => lane.state(0)[0] > 21.0,
                "fell into a hole" => paid <= 0.0,
                _ => paid > 0.0 || lane.state(0) == [47.0],
            };
            assert!(fits || !terminated[0], "{what}");
        }
    }
}

#[test]
fn exact_values_are_numpys() {
    for theirs in recorded() {
        let (env, expected) = (find(text(&theirs["id"])).expect("it is built in"), &theirs["exact"]);
        let Some(states) = env.states() else {
            assert!(expected.is_null(), "{}", env.id);
            continue;
        };
        let uneven = |observation: &[f32]| {
            let sum = observation.iter().sum::<f32>() as usize;
            let weights = (0..env.action_labels.len()).map(|action| ((3 * sum + 5 * action) % 7 + 1) as f64);
            weights.clone().map(|weight| weight / weights.clone().sum::<f64>()).collect()
        };
        let policy: Vec<Vec<f64>> = states.iter().map(|state| uneven(&state.observation)).collect();
        let job = Job { first_seed: 0, episodes: 1, horizon: env.horizon, stochastic: true };
        let (exact, values) = env.solve(&states, &policy, &job).expect("it is small");
        for (name, ours) in [
            ("expected_return", exact.expected_return),
            ("success_rate", exact.success_rate),
            ("optimal_return", exact.optimal_return),
            ("optimal_success_rate", exact.optimal_success_rate),
            ("state_count", exact.state_count as f64),
            ("worse_count", exact.worse.len() as f64),
        ] {
            assert_close(&[ours], &numbers(&expected[name]), 1e-8, &format!("{} {name}", env.id));
        }
        for (ours, theirs) in exact.worse.iter().zip(items(&expected["worse"])) {
            let observation = ours.observation.iter().map(|&value| f64::from(value));
            let row: Vec<_> = observation.chain([ours.loss, ours.visits]).collect();
            assert_close(&row, &numbers(theirs), 1e-8, &env.id);
        }
        assert!(env.policy_map(&values, |state| Some(state.expected_return), None).is_some());
    }
}

#[test]
fn walking_into_a_wall_for_ever_is_a_worse_choice() {
    let env = find("FrozenLake-v1:map=SFG:slippery=false").expect("a lake");
    let (states, job) =
        (env.states().expect("states"), Job { first_seed: 0, episodes: 1, horizon: 100, stochastic: false });
    let policy = [vec![0.0, 0.0, 1.0, 0.0], vec![0.0, 0.0, 0.0, 1.0]];
    let (exact, _) = env.solve(&states, &policy, &job).expect("it is small");
    let [choice] = &exact.worse[..] else { panic!("{exact:?}") };
    assert_eq!((&*choice.action, &*choice.better), ("up", "right"));
    assert_close(&[exact.expected_return, exact.optimal_return, choice.cost()], &[0.0, 1.0, 1.0], 1e-12, "");
}

#[test]
fn a_map_has_one_id_and_a_bad_one_is_refused() {
    assert_eq!(
        find("FrozenLake-v1:map=['sfff', 'fhfh', 'fffh', 'hffg']").expect("a lake").id,
        "FrozenLake-v1"
    );
    for map in ["", "SF/F", "FF/FG", "SX/FG", "5x5"] {
        let cause = find(&format!("FrozenLake-v1:map={map}")).expect_err("it is no map").cause;
        assert!(cause.contains("equal rows of S, F, H and G"), "{cause}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn on_any_map_the_chances_of_an_action_add_up_to_one(map in "[SFHG]{3}(/[SFHG]{3}){0,3}[SFé/]?") {
        let states = find(&format!("FrozenLake-v1:map={map}")).ok().and_then(|env| env.states());
        for outcomes in states.iter().flatten().flat_map(|state| &state.outcomes) {
            prop_assert!((outcomes.iter().map(|outcome| outcome.chance).sum::<f64>() - 1.0).abs() < 1e-12);
        }
    }
}
