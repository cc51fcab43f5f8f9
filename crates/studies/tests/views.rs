//! Settings, clicks and thumbnails, with outcomes that are made up.
#![allow(clippy::unwrap_used)]

use episcope_core::episode::{End, Trace};
use episcope_core::problem::Problem;
use episcope_core::request::Backend;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::study::{EpisodeOutcome, Study};
use episcope_figures::{Layout, Mark, Panel, Pick};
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
    let outcome = |study: &Study, [angle, _]: [f64; 2]| {
        study.outcome(Trace::blank(), Ok(End::Truncated), [1, 0], &[f64::from(angle <= 0.0), 0.0])
    };
    made_up(plan("InvertedPendulumPlant-v0", settings).unwrap(), played, outcome)
}

fn made_up(plan: Plan, played: usize, outcome: impl Fn(&Study, [f64; 2]) -> EpisodeOutcome) -> PolicyStudy {
    let mut outcomes = vec![None; plan.study.trials() as usize];
    for trial in plan.study.coarse_to_fine().into_iter().take(played) {
        outcomes[trial as usize] = Some(outcome(&plan.study, plan.study.place(trial)));
    }
    let (policy, name) = ("a".into(), "a".into());
    PolicyStudy {
        disturbances: Vec::new(),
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

/// The pole stays up if it starts within 0.025 rad.
fn cartpole(settings: &str) -> PolicyStudy {
    made_up(plan("CartPole-v1", settings).unwrap(), usize::MAX, |study, [angle, _]| {
        let end = if angle.abs() < 0.025 { End::Truncated } else { End::Terminated };
        let mut outcome = study.outcome(Trace::blank(), Ok(end), [1, 0], &[0.0; 4]);
        outcome.trace = None;
        outcome
    })
}

#[test]
fn a_tasks_map_marks_its_own_starts_and_says_what_each_share_is_of() {
    // Of 100 columns from −0.15 to 0.15, 34 lie within ±0.05 and 16 within ±0.025.
    let summary = cartpole("view=map resolution=100").summary();
    assert_eq!(summary.headline, "47.1% succeed in the box of the task's own starts, 16.0% on the whole map");
    assert!(
        summary.note.ends_with("every start has cart position 0 and cart velocity 0"),
        "{}",
        summary.note
    );
    let shown = panels(&[summary]);
    assert_eq!(shown[0].figure.legend().last().unwrap().0, "the task's own starts");

    for settings in ["x-range=0,1", "others=1,0,0,0", "area=all"] {
        let elsewhere = cartpole(&format!("view=map resolution=20 {settings}"));
        assert_eq!(elsewhere.share_of_own_starts(), None);
        assert!(elsewhere.summary().headline.ends_with("of the starts on this map succeed"));
    }
    assert_eq!(cartpole("grid=3").summary().headline, "3 of 9 starts on this grid succeed");
    let valley = plan("MountainCar-v0", "view=map").unwrap().study.spans[1].range;
    assert!((valley.1 - 0.014).abs() < 1e-12 && valley.0 == -valley.1);
}

#[test]
fn a_link_that_does_not_say_where_its_map_looks_is_over_all_states() {
    let summary = cartpole("view=map resolution=4 area=all").summary();
    let copy = thumbnail::decode(&thumbnail::encode(&[summary], 0), &answers("view=map resolution=4"));
    assert_eq!(copy[0].plan.study.spans[1].range, (-3.0, 3.0));
}

#[test]
fn a_portrait_cuts_a_line_that_chatters() {
    let longest = |settings: &str| {
        let plan = plan("CartPole-v1", settings).unwrap();
        let mut trace = plan.env.empty_trace();
        for step in 0..=100 {
            let state = [0.0, 0.0, 0.0, 0.3 * f64::from(step % 2)];
            trace.states.iter_mut().zip(state).for_each(|(channel, value)| channel.values.push(value));
        }
        trace
            .actions
            .iter_mut()
            .chain(&mut trace.rewards)
            .for_each(|channel| channel.values = vec![1.0; 100]);
        let outcome =
            |study: &Study, _| study.outcome(trace.clone(), Ok(End::Truncated), [100, 0], &[0.0; 4]);
        made_up(plan, 1, outcome).summary().lines[0].points.len()
    };
    assert_eq!([longest("grid=1"), longest("grid=1 lines=whole")], [11, 101]);
}

#[test]
fn a_controller_that_diverges_leaves_the_colours_to_the_others() {
    let summary = |total: fn(f64) -> f64| {
        let plan = plan("InvertedPendulumPlant-v0", "view=map show=return resolution=5 x-range=0,4").unwrap();
        let outcome = |study: &Study, [angle, _]: [f64; 2]| {
            study.outcome(
                Trace { total_return: total(angle), ..Trace::blank() },
                Ok(End::Truncated),
                [1, 0],
                &[0.0; 2],
            )
        };
        made_up(plan, usize::MAX, outcome).summary()
    };
    let scale = |panel: &Panel| match &panel.figure.series[0].mark {
        Mark::Heat(map) => map.scale(),
        _ => panic!("it is not a map"),
    };
    let (sound, poor) = (summary(|angle| 200.0 - 10.0 * angle), summary(|angle| -100.0 * angle));
    let both = [sound.clone(), summary(|angle| 190.0 - 1e9 * angle)];
    let shown = panels(&both);
    assert_eq!(Vec::from_iter(shown.iter().map(scale)), [(160.0, 200.0), (160.0, 200.0), (-40.0, 40.0)]);
    assert_eq!(
        [&*shown[0].figure.caption, &*shown[1].figure.caption],
        ["", "The darkest colour stands for 160 or less."]
    );
    let linked = thumbnail::decode(&thumbnail::encode(&both, 0), &answers("view=map show=return"));
    assert_eq!(scale(&panels(&linked)[0]).0, 160.0);
    assert_eq!(scale(&panels(&[sound, poor])[0]), (-400.0, 200.0));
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
