//! RNN and REN controllers: their matrices, steps and portraits, and what happens when their files are wrong.
#![allow(clippy::unwrap_used)]

use std::rc::Rc;

use episcope_containers::blob::InputFile;
use episcope_core::policy::{PolicyFormat, PolicyOptions, Scaling};
use episcope_core::study::{Breakdown, ControllerReport};
use episcope_engine::{Agent, Loaded};
use episcope_testing::{assert_close, fixture, items, numbers, read_json, reference, text};
use proptest::prelude::*;
use serde_json::Value;

use crate::support::{
    Runner, agent, answering, answers, asked, discover, file, job, run_files, study, try_agent,
};

const REN: &str = "ren/checkpoint_000010/checkpoint-10";

fn own(model: &str) -> Vec<InputFile> {
    run_files(&fixture("controllers"), model)
}

fn load(files: &[InputFile], settings: &str) -> Loaded {
    Loaded::read(&discover(files).policies[0], files, &answers(settings)).unwrap()
}

fn probes(expected: &Value) -> Vec<Vec<f64>> {
    items(&expected["probes"])
        .iter()
        .map(|probe| [numbers(&probe["xi"]), numbers(&probe["y"])].concat())
        .collect()
}

/// Each quantity must be within a thousandth of its own largest entry, however small that is.
fn check_report(report: &ControllerReport, expected: &Value, what: &str) {
    let close = |actual: &[f64], expected: &[f64], name: &str| {
        let largest = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        assert_close(actual, expected, 1e-3 * largest, &format!("{what} {name}"));
    };
    assert_eq!(report.matrices.len(), 9);
    for (name, rows) in &report.matrices {
        close(&rows.concat(), &numbers(&expected["matrices"][name]), name);
    }
    for (parts, probe) in report.probes.iter().zip(items(&expected["probes"])) {
        for (part, name) in parts[2..].iter().zip(["z", "u", "xi_next"]) {
            close(&part.iter().map(|&value| value.into()).collect::<Vec<_>>(), &numbers(&probe[name]), name);
        }
    }
}

fn check_flags(agent: &Rc<Agent>, settings: &str, expected: &Value, what: &str) {
    let study = study(agent, settings);
    for mut runner in Runner::all(agent) {
        let flags: Vec<f64> =
            runner.study(&study).unwrap().iter().map(|outcome| study.goal.is_met(outcome).into()).collect();
        assert_eq!(flags, numbers(&expected["converged"]), "{what}");
    }
}

#[test]
fn every_form_gives_its_matrices_probes_and_portrait() {
    for case in items(&read_json(&fixture("controllers/expected.json"))["controllers"]) {
        let (path, files) = (text(&case["path"]), own(text(&case["path"])));
        check_report(&load(&files, "").controller(&probes(case)).unwrap().unwrap(), case, path);
        let agent = agent(&files, &PolicyOptions::default());
        assert_eq!((agent.env.id.as_str(), &agent.setup.warnings[..]), ("InvertedPendulumPlant-v0", &[][..]));
        check_flags(&agent, "grid=5", case, path);
    }
}

#[test]
fn conformance_of_the_reference_controllers() {
    let Some(root) = reference("control") else { return };
    let whole = ["ren", "rnn", "ren_learned"]
        .map(|run| ["checkpoint_000001/checkpoint-1", "state_dict.pt"].map(|name| (run, name)));
    for (run, name) in whole.into_iter().flatten().chain([("rnn", "state_dict_direct.pt")]) {
        let (path, expected) = (format!("{run}/{name}"), read_json(&root.join(run).join("expected.json")));
        let files = run_files(&root, &path);
        check_report(&load(&files, "").controller(&probes(&expected)).unwrap().unwrap(), &expected, &path);
        let plain = agent(&files, &PolicyOptions::default());
        assert_eq!((plain.env.id.as_str(), &plain.setup.warnings[..]), ("InvertedPendulumPlant-v0", &[][..]));
        check_flags(&plain, "", &expected, &path);

        let portrait = study(&plain, "");
        let outcomes = Runner::cpu(&plain).study(&portrait).unwrap();
        for (outcome, state) in outcomes.iter().zip(numbers(&expected["final_states"]).chunks(2)) {
            assert_close(
                &outcome.final_state,
                state,
                if portrait.goal.is_met(outcome) { 1e-8 } else { 0.5 },
                &path,
            );
        }
        let states = |outcomes: &[episcope_core::study::EpisodeOutcome],
                      cell: &Value,
                      count: usize|
         -> Vec<f64> {
            let trace = outcomes[(numbers(cell)[0] * 7.0 + numbers(cell)[1]) as usize].trace.clone().unwrap();
            (0..count).flat_map(|step| [0, 1].map(|component| trace.states[component].values[step])).collect()
        };
        for trajectory in items(&expected["trajectories"]) {
            assert_close(
                &states(&outcomes, &trajectory["cell"], 201),
                &numbers(&trajectory["states"]),
                0.05,
                &path,
            );
        }
        let scaled =
            agent(&files, &PolicyOptions { scaling: Some(Scaling::Rescale), ..PolicyOptions::default() });
        let (outcomes, first) =
            (Runner::cpu(&scaled).study(&portrait).unwrap(), &expected["with_action_scaling"]);
        assert_close(&states(&outcomes, &first["cell"], 11), &numbers(&first["first_states"]), 1e-3, &path);
        assert_eq!(outcomes.iter().filter(|outcome| portrait.goal.is_met(outcome)).count(), 1, "{path}");
    }
}

#[test]
fn every_checkpoint_of_a_run_is_found_and_survives_packing() {
    let files = [own("ren/checkpoint_000009/checkpoint-9"), own(REN)[..1].into()].concat();
    let discovery = discover(&files);
    assert!(discovery.others.is_empty());
    let reports = discovery.policies.iter().map(|policy| {
        let loaded = Loaded::read(policy, &files, &answers("")).unwrap();
        let packed = [file("packed", loaded.pack().unwrap())];
        assert_eq!(discover(&packed).policies[0].format, PolicyFormat::Packed);
        assert_eq!(load(&packed, "").controller(&[]), loaded.controller(&[]));
        loaded.controller(&[]).unwrap()
    });
    assert!(matches!(&reports.collect::<Vec<_>>()[..], [early, late] if early != late));
}

#[test]
fn missing_or_wrong_params_get_a_question() {
    let refusal = |files: &[InputFile], settings: &str| {
        try_agent(files, &answering(settings)).err().unwrap_or_default()
    };
    let (weights, params) =
        (own(REN)[0].clone(), std::fs::read_to_string(fixture("controllers/ren/params.json")).unwrap());
    let open = asked(std::slice::from_ref(&weights), &answering(""));
    assert_eq!(open, ["plant", "normed", "activation", "state-size", "scaling"]);
    for (old, new, cause) in [
        ("\"hidden_size\": 6", "\"hidden_size\": 8", "hidden_size is 8"),
        ("\"state_size\": 2", "\"state_size\": 3", "state_size is 3"),
        ("ProjRENModel", "ProjRNNModel", "describes an RNN"),
        ("InvertedPendulumEnv", "PendubotEnv", "has 4 states"),
        ("InvertedPendulumEnv", "RocketEnv", "RocketEnv"),
        ("partial", "full", "has 2 observations"),
        ("Tanh", "ReLU", "ReLU"),
        ("\"normed\": true,", "", "Set 'normed'"),
        ("}", ",}", "trailing comma"),
    ] {
        let why = refusal(&[weights.clone(), file("ren/params.json", params.replace(old, new))], "");
        assert!(why.contains(cause), "{new}: {why}");
    }
    assert!(refusal(&own("filtered/checkpoint_000001/checkpoint-1"), "").contains("MeanStdFilter"));

    let (bare, settings) =
        ([weights.clone()], "plant=InvertedPendulumPlant-v0 normed=true activation=tanh state-size=2");
    assert_eq!(load(&bare, settings).controller(&[]), load(&own(REN), "").controller(&[]));
    assert_eq!(asked(&bare, &answering(settings)), ["scaling"]);
    let linearised = params.replace("InvertedPendulumEnv", "LinearizedInvertedPendulumEnv");
    let unstable = [weights.clone(), file("ren/params.json", linearised)];
    assert!(refusal(&unstable, "").contains("does not stabilise"), "{}", refusal(&unstable, ""));
    let confirmed = agent(&unstable, &answering("plant=LinearizedPendulumPlant-v0"));
    assert!(confirmed.setup.warnings[0].contains("does not stabilise"), "{:?}", confirmed.setup.warnings);
}

#[test]
fn a_root_that_substitution_misses_is_found_and_a_missing_one_is_reported() {
    let expected = &read_json(&fixture("controllers/expected.json"))["stiff"];
    let report = load(&own("stiff.pt"), "activation=tanh")
        .controller(&[numbers(&expected["probe"])])
        .unwrap()
        .unwrap();
    assert_close(&report.probes[0][2], &numbers(&expected["z"]), 1e-6, "z");

    let rootless = agent(
        &own("rootless.pt"),
        &PolicyOptions {
            scaling: Some(Scaling::Clip),
            ..answering("activation=leaky-relu plant=InvertedPendulumPlant-v0 normed=true")
        },
    );
    assert!(Runner::cpu(&rootless).run(&job(&rootless, 4)).unwrap_err().contains("no root"));
    let portrait = study(&rootless, "grid=3");
    let ends: Vec<_> =
        Runner::cpu(&rootless).study(&portrait).unwrap().iter().map(|outcome| outcome.end).collect();
    // From the origin, z stays zero.
    assert_eq!(ends.iter().filter(|end| **end == Err(Breakdown::Unsolved)).count(), 8);
    assert!(Runner::gpu(&rootless).study(&portrait).unwrap_err().contains("no root"));
}

#[test]
fn a_plant_file_is_held_as_scipy_holds_it() {
    let plant = |text: &str| discover(&[file("plant.json", text)]).plants.remove(0).1;
    let text = std::fs::read_to_string(fixture("controllers/linear_pendulum.json")).unwrap();
    let env = episcope_envs::find(&plant(&text).unwrap()).unwrap();
    let (design, expected) =
        (episcope_envs::plants::design(&env).unwrap(), read_json(&fixture("controllers/expected.json")));
    assert_close(&design.a.values, &numbers(&expected["linear_pendulum"]["A"]), 1e-12, "A");
    assert_close(&design.b.values, &numbers(&expected["linear_pendulum"]["B"]), 1e-12, "B");
    assert_eq!(env.state[1].name, "rate");
    let broken = |text: &str| discover(&[file("mine.json", text)]).plants.remove(0).1.unwrap_err();
    assert!(
        broken(&format!("{},}}", text.trim_end().trim_end_matches('}'))).cause.contains("trailing comma")
    );
    assert!(broken(&text.replace('"', "'")).cause.contains("key must be a string"));
    assert!(
        plant(&text.replace("continuous", "continous")).unwrap_err().cause.contains("no field 'continous'")
    );
    assert!(plant(r#"{"A": [[1]], "B": [[1]], "x_max": 1, "u_max": 1}"#).unwrap_err().cause.contains("'dt'"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: prop::test_runner::RngSeed::Fixed(6), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn damaged_files_never_panic(target in 0..3usize, edits in prop::collection::vec((any::<prop::sample::Index>(), prop::sample::select(b"0-9e.,[]\"x\0\xff".to_vec())), 1..4)) {
        let mut files = own(REN);
        files.extend((target == 2).then(|| file("ren/plant.json", std::fs::read(fixture("controllers/linear_pendulum.json")).unwrap())));
        let mut bytes = files[target].data.to_vec().unwrap();
        edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut bytes) = byte);
        files[target] = file(&files[target].path, bytes);
        if let Ok(agent) = try_agent(&files, &PolicyOptions::default()) {
            Runner::cpu(&agent).run(&episcope_core::request::Job { horizon: 3, ..job(&agent, 1) }).ok();
        }
    }
}
