//! What holds for every environment, and what is said of one that there is not.

use episcope_envs::{all, find};

#[test]
fn an_unknown_id_is_answered_with_the_nearest() {
    for (typed, advice) in [
        ("CartPole-v2", "Did you mean CartPole-v1"),
        ("Pendlum-v1", "Did you mean Pendulum-v1"),
        ("labyrinth", "Did you mean MultiGrid-Labyrinth-v0"),
        ("Nowhere-v0", "'Nowhere-v0'. `episcope envs` lists"),
        ("学习", "'学习'. `episcope envs` lists"),
    ] {
        let cause = find(typed).expect_err("there is none").cause;
        assert!(cause.contains(advice) && cause.len() < 250, "{cause}");
    }
}

#[test]
fn the_starts_that_pictures_mark_are_those_that_episodes_have() {
    const SEEDS: u64 = 1_000;
    for env in all() {
        let starts = env.dynamics.iter().flat_map(|dynamics| &dynamics.region.starts);
        for (component, &(low, high)) in starts.enumerate() {
            let mut lane = env.lanes(1).expect("runnable");
            let start = |seed| {
                lane.reset(0, seed);
                lane.state(0)[component]
            };
            let values: Vec<_> = (0..SEEDS).map(start).collect();
            let outside = values.iter().filter(|value| !(low..=high).contains(value)).count();
            let slack = 0.1 * (high - low);
            assert!(outside <= 10, "{} {component}", env.id);
            assert!(values.iter().any(|value| *value <= low + slack), "{} {component}", env.id);
            assert!(values.iter().any(|value| *value >= high - slack), "{} {component}", env.id);
        }
    }
}
