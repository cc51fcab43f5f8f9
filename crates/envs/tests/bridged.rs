//! The page's reading of what the bridge sends. `make test-bridge` tests the two together.

use std::sync::Once;

use episcope_core::problem::Problem;
use episcope_core::space::Space;
use episcope_envs::bridged::messages::{self, Move, Taping};
use episcope_envs::bridged::{self, Mirror};
use episcope_envs::{Env, Environment};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn reply(value: impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(&Ok::<_, String>(value)).expect("it is plain data")
}

fn find(id: &str) -> Result<Env, Problem> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let described = |name: &'static str| {
            let spaces = (Space::symmetric(&[1.0; 2]), Space::Discrete { n: 3 });
            let (none, rewards) = (Vec::<&str>::new(), vec!["first", "second"]);
            let steps = (200u32, 0.02, none.clone(), rewards, true, vec!["height"], false, (0, 0u32));
            let arguments = (vec![("gravity", "-10.0")], true, vec!["level"], vec!["level"], 2u32);
            (name, spaces, steps, (true, 16u32, 8u32), arguments, none, Some(195.0))
        };
        bridged::install(&reply(vec![described("Own-v0"), described("CartPole-v1")])).expect("a catalogue");
    });
    episcope_envs::find(id)
}

#[test]
fn a_built_in_environment_keeps_its_name() {
    let is_bridged = |id: &str| find(id).expect("it is listed").is_remote();
    assert_eq!(["Own-v0", "CartPole-v1", "CartPole-v1@python"].map(is_bridged), [true, false, true]);
}

#[test]
fn the_mark_for_solved_is_the_bridges() {
    assert_eq!(find("CartPole-v1@python").expect("it is listed").solved_at, Some(195.0));
}

#[test]
fn settings_become_arguments() {
    let env = find("Own-v0:task=1:max-horizon=7:size=[1, 2]:gravity=-10.0").expect("plain values");
    assert_eq!((env.id.as_str(), env.horizon), ("Own-v0:task=1:max-horizon=7:size=[1;2]", 7));
    let opening = String::from_utf8_lossy(&env.opening(1, Taping::Live, "")).into_owned();
    assert!(opening.contains("Own-v0:subtask=1:size=[1;2]"), "{opening}");
    assert!(find("Own-v0:level=3").is_err_and(|why| why.cause.contains("cannot set")));
    assert!(find("Own-v0:size=big").is_err_and(|why| why.cause.contains("--kwargs")));
}

#[test]
fn rows_go_to_the_lanes_that_moved() {
    let mut mirror = Mirror::new(&find("Own-v0").expect("it is listed"), 3);
    let moments = (vec![2u8], vec![-1.0, 0.25, 0.5, 1.0, 9.0], true, vec![3u8, 4]);
    mirror.receive(1, &[Move::Idle, Move::Step], &reply(moments)).expect("one row");
    let (mut rewards, mut ended) = ([0.0; 9], [false; 3]);
    mirror.step(&[false, false, true], &[], &mut rewards, &mut ended);
    assert_eq!((&rewards[6..], ended), (&[-1.0, 0.25, 0.5][..], [false, false, true]));
    assert_eq!((mirror.state(2), mirror.success(2)), (&[3.0, 4.0, 9.0][..], Some(true)));
}

proptest! {
    #![proptest_config(Config { cases: 512, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_reply_causes_a_panic(bytes in prop::collection::vec(prop_oneof![0u8..4, any::<u8>()], 0..60)) {
        let mirror = Mirror::new(&find("Own-v0").expect("it is listed"), 2);
        mirror.receive(0, &[Move::Reset, Move::Idle], &bytes).ok();
        bridged::install(&bytes).ok();
        if let Ok(frame) = messages::frame(&bytes) {
            prop_assert_eq!(frame.pixels.len(), frame.size.width * frame.size.height * 3);
        }
    }
}
