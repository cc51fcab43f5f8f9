//! Distributions, values and Q maps, against Stable-Baselines3 and SciPy.

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::episode::{Channel, End, Trace};
use episcope_core::examination::{Examined, Recording, StepQuery, StepReport};
use episcope_core::policy::{HeadKind, PolicyOptions, Scaling, Spread};
use episcope_core::request::{Job, RunSettings};
use episcope_core::setting::SettingValues;
use episcope_core::space::Space;
use episcope_engine::{Examiner, Loaded};
use episcope_policy::head::{Head, Sampler};
use episcope_saved::envelope::{POLICY, seal, unseal};
use episcope_saved::packed::{self, Weights};
use episcope_testing::{assert_close, fixture, floats, items, numbers, read_json, text};
use serde_json::Value;

use crate::support::{Runner, agent, discover, file, files, read};

pub fn expected() -> Value {
    read_json(&fixture("examination/expected.json"))
}

pub fn loaded(files: &[InputFile]) -> Rc<Loaded> {
    Rc::new(Loaded::read(&discover(files).policies[0], files, &SettingValues::default()).expect("it loads"))
}

fn examiner(files: &[InputFile]) -> Examiner {
    Examiner::new(&loaded(files), &PolicyOptions::default()).expect("it can be examined")
}

pub fn ask(examiner: &mut Examiner, question: StepQuery) -> StepReport {
    match examiner.examine(&question).expect("it is examined") {
        Examined::Found(report) => *report,
        other => panic!("{other:?}"),
    }
}

pub fn typed(observation: &Value) -> StepQuery {
    StepQuery { answers: SettingValues::default().with("observation", observation), ..StepQuery::default() }
}

/// A rollout that holds these observations, and a reward of 1 for each.
pub fn saved(observations: &Value, step: usize) -> StepQuery {
    let rows: Vec<_> = items(observations).iter().map(numbers).collect();
    let channel = |values: Vec<f64>| Channel { values, ..Channel::default() };
    let states =
        (0..rows[0].len()).map(|column| channel(rows.iter().map(|row| row[column]).collect())).collect();
    let rewards = vec![channel(vec![1.0; rows.len()])];
    let trace =
        Trace { total_return: rows.len() as f64, end: End::Terminated, rewards, states, ..Trace::blank() };
    let recording =
        Recording { env: String::new(), seed: None, trace, frames: Vec::new(), observations: Vec::new() };
    StepQuery { episode: Some(1), recording: Some(recording), step, ..StepQuery::default() }
}

fn check_critic(files: &[InputFile], case: &Value) {
    let (mut examiner, what) = (examiner(files), text(&case["path"]));
    let report = ask(&mut examiner, saved(&case["obs"], 0));
    assert_close(&report.course.value, &numbers(&case["value"]), 1e-4, what);
    assert_close(&report.course.followed, &[3.940_399, 2.9701, 1.99, 1.0], 1e-6, what);
    if !case["q_curves"].is_null() {
        let values: Vec<_> = report.q_maps.iter().flat_map(|map| map.values.clone()).collect();
        assert_close(&values, &numbers(&case["q_curves"]), 1e-4, what);
    }
    if !case["entropy"].is_null() {
        assert_close(&report.course.entropy, &numbers(&case["entropy"]), 1e-3, what);
    }
    // The recording is not needed again.
    let later = ask(&mut examiner, StepQuery { episode: Some(1), step: 2, ..StepQuery::default() });
    assert_eq!(later.value, Some(report.course.value[2]));
    let choices = later.choices.unwrap_or_default();
    for (key, ours) in [("probabilities", choices.probabilities), ("q_values", choices.q_values)] {
        case[key].get(2).into_iter().for_each(|theirs| assert_close(&ours, &numbers(theirs), 1e-4, what));
    }
}

fn packed(files: &[InputFile]) -> Vec<InputFile> {
    vec![file("packed", loaded(files).pack().expect("it packs"))]
}

#[test]
fn critics_match_stable_baselines_before_and_after_packing() {
    for case in items(&expected()["critics"]) {
        let files =
            files(&fixture(text(&case["path"])), case["vecnormalize"].as_str().map(fixture).as_deref());
        check_critic(&files, case);
        check_critic(&packed(&files), case);
    }
}

#[test]
fn an_onnx_critic_takes_the_place_of_the_policys_own() {
    let expected = expected();
    let curves = |algorithm: &str| {
        let is_it = |case: &&Value| text(&case["path"]).ends_with(&format!("/{algorithm}_Pendulum-v1.zip"));
        items(&expected["critics"]).iter().find(is_it).expect("a case")
    };
    for (name, case) in
        [("sac_twins", curves("sac")), ("sac_critic", curves("sac")), ("tqc_critic", curves("tqc"))]
    {
        let pair = [
            read(&fixture("policies/sb3/td3_Pendulum-v1.zip")),
            read(&fixture(&format!("examination/{name}.onnx"))),
        ];
        assert_eq!(discover(&pair).policies.len(), 1, "{name}");
        for files in [pair.to_vec(), packed(&pair)] {
            let maps = ask(&mut examiner(&files), typed(&case["obs"][0])).q_maps;
            assert_close(
                &maps.iter().flat_map(|map| map.values.clone()).collect::<Vec<_>>(),
                &numbers(&case["q_curves"]),
                1e-4,
                name,
            );
        }
    }
    let misfit =
        [read(&fixture("policies/sb3/ppo_CartPole-v1.zip")), read(&fixture("examination/sac_twins.onnx"))];
    let report = ask(&mut examiner(&misfit), StepQuery::default());
    assert!(
        report.choices.is_some() && report.notes[0].contains("the policy's observation has 4"),
        "{:?}",
        report.notes
    );
}

#[test]
fn a_policy_packed_without_its_critic_says_so() {
    for name in ["sac_Pendulum-v1", "ppo_shared_net_CartPole-v1"] {
        let bytes = loaded(&[read(&fixture(&format!("policies/sb3/{name}.zip")))]).pack().expect("it packs");
        let mut policy: packed::Policy = unseal(POLICY, &bytes).expect("it opens");
        let Weights::Sb3 { data, tensors, .. } = &mut policy.weights else { panic!("another kind") };
        *data = data.replace("\"gamma\"", "\"other\"");
        tensors.retain(|tensor| {
            !tensor.name.starts_with("critic") && !tensor.name.contains("extractor.value_net")
        });
        let report = ask(&mut examiner(&[file(name, seal(POLICY, &policy).unwrap())]), StepQuery::default());
        assert!(report.value.is_none() && report.entropy.is_some());
        assert!(report.notes[0].contains("an earlier version of Episcope saved it without its critic"));
    }
}

#[test]
fn densities_tails_and_entropies_match_scipy() {
    for case in items(&expected()["distributions"]) {
        let kind: HeadKind = text(&case["head"]).parse().expect("a head");
        let sampler =
            if kind == HeadKind::Beta { Sampler::Distribution } else { Sampler::Normal(Spread::Std) };
        let scaling = if kind == HeadKind::Gaussian { Scaling::Clip } else { Scaling::Rescale };
        let marginal = &Head::new(kind, sampler, scaling, &Space::symmetric(&[2.0]), 2)
            .marginals(&floats(&case["output"]))
            .expect("sound")[0];
        let mut ours: Vec<_> =
            numbers(&case["actions"]).into_iter().map(|action| marginal.density(action)).collect();
        ours.extend([marginal.outside(-2.0, 2.0), marginal.entropy().expect("it has a spread")]);
        assert_close(
            &ours,
            &[&case["density"], &case["outside"], &case["entropy"]].map(numbers).concat(),
            1e-6,
            text(&case["head"]),
        );
    }
}

#[test]
fn histograms_hold_every_sample_and_agree_with_the_actions_that_are_taken() {
    for name in [
        "sb3/ppo_elu_Pendulum-v1.zip",
        "sb3/sac_Pendulum-v1.zip",
        "sb3/ppo_sde_squash_Pendulum-v1.zip",
        "onnx/beta_pendulum.onnx",
    ] {
        let (files, observation) = (files(&fixture("policies").join(name), None), vec![0.6, 0.8, -1.0]);
        let component = &ask(&mut examiner(&files), typed(&observation.clone().into())).components[0];
        assert_eq!((component.counts.iter().sum::<u32>(), component.bin_width), (5_000, 0.01), "{name}");
        let taken = Runner::cpu(&agent(&files, &PolicyOptions::default()))
            .probe(vec![observation; 5_000], false, true)
            .actions;
        let mut below = 0.0;
        for (bin, count) in (1..).zip(&component.counts) {
            let edge = component.first_edge + f64::from(bin) * 0.01;
            below += f64::from(*count);
            let theirs = taken.iter().filter(|action| f64::from(action[0]) < edge).count() as f64;
            // The two-sample Kolmogorov–Smirnov bound at one in a thousand.
            assert!(
                edge.abs() > 1.995 || (below - theirs).abs() < 195.0,
                "{name} at {edge}: {below}, {theirs}"
            );
        }
        let clipped = taken.iter().filter(|action| action[0].abs() == 2.0).count() as f64 / 5_000.0;
        assert!(component.family != "Gaussian" || (clipped - component.outside).abs() < 0.02, "{name}");
    }
}

#[test]
fn a_recurrent_policy_chooses_at_each_step_what_it_chose_in_the_episode() {
    let files = files(&fixture("policies/sb3/ppo_lstm_PendulumNoVel-v1.zip"), None);
    let (agent, mut examiner) = (agent(&files, &PolicyOptions::default()), examiner(&files));
    let trace =
        Runner::cpu(&agent).replay(&Job { first_seed: 3, episodes: 1, horizon: 150, stochastic: false });
    let recording = Recording {
        env: agent.env.id.clone(),
        seed: Some(3),
        trace: trace.clone(),
        frames: Vec::new(),
        observations: Vec::new(),
    };
    for step in [149, 0, 64, 7] {
        let report = ask(
            &mut examiner,
            StepQuery { episode: Some(1), recording: Some(recording.clone()), step, ..StepQuery::default() },
        );
        assert_eq!(report.components[0].greedy, trace.actions[0].values[step]);
    }
}

#[test]
fn a_pixel_policy_is_given_what_it_saw_in_the_episode_even_under_frame_skip() {
    let files = files(&episcope_testing::example("beta_CarRacing-v3.onnx"), None);
    let options =
        PolicyOptions { answers: SettingValues::default().with("frame-skip", 3), ..PolicyOptions::default() };
    let agent = agent(&files, &options);
    let trace =
        Runner::cpu(&agent).replay(&Job { first_seed: 3, episodes: 1, horizon: 40, stochastic: false });
    let loaded = Loaded::read(&discover(&files).policies[0], &files, &options.answers).expect("it loads");
    let mut examiner = Examiner::new(&Rc::new(loaded), &options).expect("it can be examined");
    let recording = Recording {
        env: agent.env.id.clone(),
        seed: Some(3),
        trace: trace.clone(),
        frames: Vec::new(),
        observations: Vec::new(),
    };
    for step in [0, 4, 38] {
        let report = ask(
            &mut examiner,
            StepQuery { episode: Some(1), recording: Some(recording.clone()), step, ..StepQuery::default() },
        );
        assert_close(&[report.components[0].greedy], &[trace.actions[0].values[step]], 1e-5, "the steering");
        assert_eq!(report.frame.map(|frame| frame.pixels.len()), Some(agent.input_len()));
    }
}

#[test]
fn state_maps_hold_what_a_typed_observation_gives() {
    let mut examiner = examiner(&files(&fixture("policies/sb3/sac_Pendulum-v1.zip"), None));
    let answers = SettingValues::default().with("state-x", 1).with("state-y", 0);
    let found = examiner
        .map_states(&answers, None, &RunSettings { episodes: 2, horizon: Some(9), ..RunSettings::default() })
        .expect("analytic");
    assert_eq!((found.wraps, found.paths.len(), found.paths[0].len()), ([false, true], 2, 10));
    let (map, column, row) = (&found.maps[0], 5, 30);
    let (spin, angle) = (map.x.values[column], map.y.values[row]);
    let report = ask(&mut examiner, typed(&vec![angle.cos(), angle.sin(), spin].into()));
    let cells = [0, 1].map(|index| found.maps[index].values[row * map.x.values.len() + column]);
    assert_close(&cells, &[report.value.expect("a critic"), report.components[0].greedy], 1e-5, "cells");
}

#[test]
fn a_bad_setting_is_named_and_the_rest_still_works() {
    let mut examiner = examiner(&files(&fixture("policies/sb3/sac_Pendulum-v1.zip"), None));
    for (name, value) in
        [("observation", "1, 2, 3, 4"), ("observation", "nan"), ("samples", "0"), ("q-step", "-1")]
    {
        let report = ask(
            &mut examiner,
            StepQuery { answers: SettingValues::default().with(name, value), ..StepQuery::default() },
        );
        assert!(
            report.refusal.is_some_and(|why| why.starts_with(&format!("'{name}' must be")))
                && report.q_maps.len() == 2
        );
    }
}
