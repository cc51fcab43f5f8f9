//! Settings, clicks and thumbnails, with outcomes that are made up.
#![allow(clippy::unwrap_used)]

use episcope_core::episode::{End, Trace};
use episcope_core::problem::Problem;
use episcope_core::request::Backend;
use episcope_core::setting::{Form, SettingValues};
use episcope_figures::{Layout, Pick};
use episcope_studies::panels::{panels, picked};
use episcope_studies::{FLAGS, Plan, PolicyStudy, thumbnail};
use proptest::prelude::*;

fn answers(text: &str) -> SettingValues {
    text.split(' ')
        .filter_map(|pair| pair.split_once('='))
        .fold(SettingValues::default(), |all, (name, value)| all.with(name, value))
}

fn plan(env: &str, settings: &str) -> Result<Plan, Problem> {
    Plan::strictly(episcope_envs::find(env).unwrap(), &answers(settings), false)
}

/// Starts with a positive angle converge. Only the first `played` trials, coarse to fine, have outcomes.
fn policy_study(settings: &str, played: usize) -> PolicyStudy {
    let plan = plan("InvertedPendulumPlant-v0", settings).unwrap();
    let mut outcomes = vec![None; plan.study.trials() as usize];
    for trial in plan.study.coarse_to_fine().into_iter().take(played) {
        let state = [f64::from(plan.study.place(trial)[0] <= 0.0), 0.0];
        outcomes[trial as usize] =
            Some(plan.study.outcome(Trace::blank(), Ok(End::Truncated), [1, 0], &state));
    }
    let (policy, name) = ("a".into(), "a".into());
    PolicyStudy {
        policy,
        name,
        colour: 0,
        plan,
        scaling: None,
        backend: Backend::Cpu,
        controller: None,
        seconds: 0.0,
        outcomes,
    }
}

#[test]
fn every_setting_of_every_view_has_a_flag() {
    for env in episcope_envs::all().iter().filter(|env| env.dynamics.is_some()) {
        for view in ["portrait", "map show=settling", "comparison", "sweep versus=delay"] {
            let answers = answers(&format!("view={view}"));
            let mut form = Form::new(&answers);
            assert!(Plan::read(env.into(), &mut form, true).is_ok(), "{} {view}", env.id);
            assert!(form.settings.iter().all(|setting| FLAGS.iter().any(|flag| flag.name == setting.name)));
        }
    }
}

#[test]
fn bad_settings_name_their_cause() {
    for (settings, cause) in [
        ("grid=0", "from 1 to 256"),
        ("y=angle", "another component"),
        ("target=0", "2 numbers"),
        ("tolerance=-1", "at least 0"),
        ("starts=1,2;3", "pairs"),
        ("view=sweep sweep-range=0,1", "within"),
        ("view=sweep versus=delay points=256 episodes=1000", "at most"),
        ("view=comparison length=1000000", "too many steps"),
    ] {
        let why = plan("InvertedPendulumPlant-v0", settings).unwrap_err();
        assert!(why.cause.contains(cause), "{settings}: {why}");
    }
    assert!(plan("MultiGrid-Maze-v0", "").unwrap_err().cause.contains("no equations"));
}

#[test]
fn a_map_is_whole_from_its_first_trials_and_a_click_finds_its_cell() {
    let coarse = policy_study("view=map resolution=64", 4).summary();
    assert_eq!(coarse.values, [[0.0; 2048], [1.0; 2048]].concat());
    assert!(coarse.headline.contains("so far"));

    let summaries = [policy_study("view=map resolution=5", 25).summary()];
    assert_eq!(summaries[0].headline, "40.0% converge");
    let pick = picked(&summaries, &panels(&summaries), 0, Pick { x: 2.1, y: -9.0, point: None }).unwrap();
    assert_eq!(
        (pick.cell, pick.place.map(|value| (value * 1e4).round())),
        (Some(15), [19_635.0, -100_000.0])
    );
}

#[test]
fn a_sketch_keeps_a_portraits_flags_and_a_maps_shape() {
    let sketched = |settings: &str, coarseness| {
        let summary = policy_study(settings, usize::MAX).summary();
        let copy = thumbnail::decode(
            &thumbnail::encode(std::slice::from_ref(&summary), coarseness),
            &answers(settings),
        )
        .remove(0);
        assert_eq!(copy.headline, summary.headline);
        (summary.values, copy.values)
    };
    let (flags, copy) = sketched("grid=60", thumbnail::COARSEST);
    assert_eq!(flags, copy);
    assert_eq!(sketched("view=map", thumbnail::COARSEST).1, [[0.0; 512], [1.0; 512]].concat());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: prop::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_sketch_never_panics(view in prop::sample::select(vec!["portrait", "map", "comparison", "sweep", "sweep versus=noise"]), edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..3)) {
        let mut letters: Vec<_> = thumbnail::encode(&[policy_study("view=map resolution=4", 16).summary()], 0).chars().collect();
        edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut letters) = byte.into());
        let summaries = thumbnail::decode(&String::from_iter(letters), &answers(&format!("view={view}")));
        let shown = panels(&summaries);
        for (index, panel) in shown.iter().enumerate() {
            let pick = panel.figure.pick(&Layout::new(&panel.figure, (300.0, 300.0), false), (150.0, 150.0));
            picked(&summaries, &shown, index, pick);
        }
    }
}
