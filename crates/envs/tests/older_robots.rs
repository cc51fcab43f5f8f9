//! Which version of a MuJoCo task an older agent is given.

use episcope_envs::fit::Evidence;
use episcope_envs::{Env, all, find};

const HUMANOID_LEN: usize = 376;
const FORCES: usize = 84;

fn versions(name: &str, len: usize) -> Vec<Env> {
    all()
        .iter()
        .filter(|env| env.name() == name && env.observation_space.flat_len() == len)
        .map(Env::from)
        .collect()
}

#[test]
fn a_named_version_leads_to_the_nearest_with_its_observation() {
    for (name, named, len, expected) in [
        ("Humanoid", 2, HUMANOID_LEN, "Humanoid-v3"),
        ("Humanoid", 3, HUMANOID_LEN, "Humanoid-v3"),
        ("Humanoid", 4, HUMANOID_LEN, "Humanoid-v4"),
        ("HumanoidStandup", 2, HUMANOID_LEN, "HumanoidStandup-v2"),
        ("InvertedDoublePendulum", 2, 11, "InvertedDoublePendulum-v4"),
        ("InvertedPendulum", 4, 4, "InvertedPendulum-v4"),
        ("Pusher", 4, 23, "Pusher-v5"),
    ] {
        let versions = versions(name, len);
        assert_eq!(versions[0].fit().version_for(&versions, Some(named)).expect(name).id, expected);
    }
}

#[test]
fn a_humanoid_gets_the_contact_forces_that_it_saw() {
    for (id, force_deviation, is_chosen, expected) in [
        ("Humanoid-v3", Some(0.0), false, Some("Humanoid-v3")),
        ("Humanoid-v3", Some(9.0), false, Some("Humanoid-v3:contact-forces=true")),
        ("Humanoid-v3", None, false, None),
        ("Humanoid-v3", None, true, Some("Humanoid-v3")),
        ("Humanoid-v4", Some(0.0), false, Some("Humanoid-v3")),
        ("Humanoid-v4", Some(0.0), true, Some("Humanoid-v4")),
        ("Humanoid-v4", Some(9.0), false, Some("Humanoid-v4")),
        ("Humanoid-v4", None, false, Some("Humanoid-v4")),
        ("HumanoidStandup-v4", Some(0.0), false, Some("HumanoidStandup-v2")),
    ] {
        let all_of = |force: f64| [vec![1.0; HUMANOID_LEN - FORCES], vec![force; FORCES]].concat();
        let deviations = force_deviation.map(all_of).unwrap_or_default();
        let policy = Evidence {
            input_len: HUMANOID_LEN,
            fits: &|_| true,
            observation_space: None,
            observes_doubles: None,
            last_observations: &[],
            means: &[],
            deviations: &deviations,
        };
        let env = find(id).expect(id);
        let settled =
            env.fit().settle(env.clone(), &policy, is_chosen).ok().map(|variant| variant.env.id.clone());
        assert_eq!(settled.as_deref(), expected, "{id}, {force_deviation:?}, {is_chosen}");
    }
}
