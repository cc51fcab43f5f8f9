//! Probes and per-seed returns against those recorded from Stable-Baselines3 and ONNX Runtime.

use std::path::Path;
use std::rc::Rc;

use episcope_core::episode::End;
use episcope_core::policy::{HeadKind, PolicyOptions, Runtime};

use episcope_engine::Agent;
use episcope_testing::{assert_close, example, fixture, floats, items, numbers, read_json, reference, text};
use serde_json::Value;

use crate::support::{Runner, agent, files, job};

fn check_returns(runner: &mut Runner, agent: &Agent, case: &Value, name: &str) {
    let expected = numbers(&case["returns"]);
    let table = runner.run(&job(agent, expected.len())).unwrap_or_else(|error| panic!("{name}: {error}"));
    if matches!(runner, Runner::Gpu(_)) {
        // A balanced pole is unstable: within a few seconds it grows a rounding error into another course.
        let is_comparable = |(_, expected): &(f64, f64)| agent.env.name() != "CartPole" || *expected <= 150.0;
        let (actual, expected): (Vec<_>, Vec<_>) =
            table.returns.into_iter().zip(expected).filter(is_comparable).unzip();
        // Acrobot is chaotic, so in single precision one episode in ten may differ.
        let differing = actual.iter().zip(&expected).filter(|(a, b)| (*a - *b).abs() > 0.05).count();
        let allowed = if agent.env.name() == "Acrobot" { expected.len() / 10 } else { 0 };
        return assert!(differing <= allowed, "{name}: {actual:?}, expected {expected:?}");
    }
    assert_close(&table.lengths, &numbers(&case["lengths"]), 0.0, name);
    assert_close(&table.returns, &expected, 0.01, name);
    if !case["terminated"].is_null() {
        let terminated: Vec<u8> = table.ends.iter().map(|&end| u8::from(end == End::Terminated)).collect();
        assert_close(&terminated, &numbers(&case["terminated"]), 0.0, name);
    }
}

fn check_probes(runner: &mut Runner, agent: &Agent, probes: &Value, name: &str) {
    let reply =
        runner.probe(items(&probes["obs"]).iter().map(floats).collect(), probes["sequential"] == true, false);
    assert_close(&reply.actions.concat(), &numbers(&probes["action"]), 1e-4, name);
    if probes["output"].is_null() {
        return;
    }
    let squash =
        |value: &f32| if agent.head.kind == HeadKind::SquashedGaussian { value.tanh() } else { *value };
    for (actual, expected) in reply.outputs.iter().zip(items(&probes["output"]).iter().map(numbers)) {
        assert_close(&actual[..expected.len()].iter().map(squash).collect::<Vec<_>>(), &expected, 1e-4, name);
    }
}

/// Nothing is supplied but the files: the environment and the head must be inferred.
fn check_agents(folder: &Path, cases: &Value, make: fn(&Rc<Agent>) -> Option<Runner>) {
    for case in items(cases) {
        let name = text(&case["path"]);
        let statistics = case["vecnormalize"].as_str().map(|path| folder.join(path));
        let agent = agent(&files(&folder.join(name), statistics.as_deref()), &PolicyOptions::default());
        assert_eq!(agent.env.id, text(&case["env_id"]), "{name}");
        assert_eq!(agent.setup.warnings, [""; 0], "{name}");
        let Some(mut runner) = make(&agent) else { continue };
        if !case["probes"].is_null() {
            check_probes(&mut runner, &agent, &case["probes"], name);
        }
        check_returns(&mut runner, &agent, case, name);
    }
}

fn on_cpu(agent: &Rc<Agent>) -> Option<Runner> {
    Some(Runner::cpu(agent))
}

fn on_gpu(agent: &Rc<Agent>) -> Option<Runner> {
    agent.setup.gpu_obstacle.is_none().then(|| Runner::gpu(agent))
}

/// Returns the files that only tract can run.
fn check_exports(
    folder: &Path,
    statistics_folder: &Path,
    runners: fn(&Rc<Agent>) -> Vec<Runner>,
) -> Vec<String> {
    let mut tract_only = Vec::new();
    for case in items(&read_json(&folder.join("expected.json"))["policies"]) {
        let name = text(&case["file"]);
        let statistics = case["vecnormalize"].as_str().map(|path| statistics_folder.join(path));
        let files = files(&folder.join(name), statistics.as_deref());
        // No file can tell whether a Gaussian is squashed.
        let head = (case["head"] == "squashed-gaussian").then_some(HeadKind::SquashedGaussian);
        let inferred = agent(&files, &PolicyOptions { head, ..PolicyOptions::default() });
        assert_eq!(inferred.env.id, text(&case["env_id"]), "{name}");
        let mut runtimes = vec![Runtime::Tract];
        match inferred.setup.runtime.value {
            Runtime::Kernels => runtimes.push(Runtime::Kernels),
            Runtime::Tract => tract_only.push(name.to_owned()),
        }
        for runtime in runtimes {
            let options = PolicyOptions { head, runtime: Some(runtime), ..PolicyOptions::default() };
            let whole = agent(&files, &options);
            // The recorded inputs are already normalised.
            let raw = agent(&files, &PolicyOptions { normalize: Some(false), ..options });
            for mut runner in runners(&whole) {
                check_returns(&mut runner, &whole, case, name);
                if statistics.is_none() {
                    check_cases(&mut runner, &raw, case, name);
                }
            }
            check_cases(&mut Runner::cpu(&raw), &raw, case, name);
        }
    }
    tract_only
}

fn check_cases(runner: &mut Runner, agent: &Agent, policy: &Value, name: &str) {
    let cases = items(&policy["cases"]);
    let observation =
        |case: &Value| floats(&case["inputs"].get("obs").unwrap_or(&case["inputs"]["input"])["data"]);
    let is_recurrent = policy["state"].as_array().is_some_and(|states| !states.is_empty());
    let reply = runner.probe(cases.iter().map(observation).collect(), is_recurrent, false);
    for (case, (output, action)) in cases.iter().zip(reply.outputs.iter().zip(&reply.actions)) {
        let expected: Vec<_> =
            agent.setup.outputs.iter().flat_map(|output| numbers(&case["outputs"][output]["data"])).collect();
        assert_close(output, &expected, 1e-4, name);
        assert_close(action, &numbers(&case["action"]), 1e-4, name);
    }
}

fn check_fixture_agents(make: fn(&Rc<Agent>) -> Option<Runner>) {
    for folder in ["policies/sb3", "policies/exported"].map(fixture) {
        check_agents(&folder, &read_json(&folder.join("expected.json"))["agents"], make);
    }
}

#[test]
fn every_algorithm_and_activation_matches_on_the_cpu() {
    check_fixture_agents(on_cpu);
}

#[test]
fn every_algorithm_and_activation_matches_on_the_gpu() {
    check_fixture_agents(on_gpu);
}

#[test]
fn the_examples_match_on_both_backends() {
    for make in [on_cpu, on_gpu] {
        check_agents(&example(""), &read_json(&fixture("examples.json"))["agents"], make);
    }
}

#[test]
fn exports_match_and_only_a_convolution_needs_tract() {
    let folder = fixture("policies/onnx");
    assert_eq!(check_exports(&folder, &folder, Runner::all), ["conv_cartpole.onnx"]);
}

/// A software adapter takes minutes over the reference policies, so only the browser tests run those on one.
#[test]
fn conformance_of_the_zoo() {
    let Some(zoo) = reference("zoo") else { return };
    let expected = read_json(&zoo.join("expected.json"));
    check_agents(&zoo, &expected["agents"], on_cpu);
    check_agents(&zoo, &expected["constructed"], on_cpu);
}

#[test]
fn conformance_of_exports_on_tract_and_the_kernels() {
    let (Some(onnx), Some(zoo)) = (reference("onnx"), reference("zoo")) else { return };
    assert_eq!(check_exports(&onnx, &zoo, |agent| vec![Runner::cpu(agent)]), [""; 0]);
}
