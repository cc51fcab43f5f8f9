//! The five reference folders, to the tolerances of their README.

use episcope_envs::robot::{bare, positions};
use episcope_testing::{assert_close, floats, items, numbers, read_json, reference};
use episcope_workspace::{Options, RunResult, Workspace};
use pollster::block_on;
use serde_json::{Value, json};

use crate::{files_in, first_trace, measure, observations, opened, run, written};

/// Of the speed, of the errors, of the distance, power and cost as a share, and of the saturation.
type Tolerances = [f64; 4];
const TIGHT: Tolerances = [1e-3, 1e-3, 1e-3, 5e-5];
const LOOSE: Tolerances = [0.03, 0.02, 0.06, f64::INFINITY];

fn commanded(command: &Value) -> Options {
    Options::default().with("episodes", 1).with("command", command)
}

fn check_outcome(result: &RunResult, expected: &Value, [speed, error, share, saturation]: Tolerances) {
    assert_eq!(measure(result, "fell", 0), numbers(&expected["fell"])[0]);
    let wanted = |name: &str| expected[name].as_f64().unwrap();
    let relative = ["distance", "power", "cost_of_transport"].map(|name| (name, share * wanted(name)));
    let absolute = [
        ("forward_speed", speed),
        ("linear_error", error),
        ("angular_error", error),
        ("saturation", saturation),
    ];
    for (name, tolerance) in absolute.into_iter().chain(relative) {
        assert_close(&[measure(result, name, 0)], &[wanted(name)], tolerance, name);
    }
}

/// Gives the id of its environment.
fn check_trace(workspace: &Workspace, expected: &Value) -> String {
    let trace = &expected["trace"];
    let result = run(workspace, commanded(&trace["command"]).with("horizon", 10));
    let own = first_trace(workspace, &result);
    let poses = (0..=10).flat_map(|step| positions(&own).iter().map(move |channel| channel.values[step]));
    assert_close(&poses.collect::<Vec<_>>(), &numbers(&trace["qpos"]), 1e-3, "qpos");
    assert_close(&own.action_rows(), &numbers(&trace["action"]), 1e-3, "action");
    let seen = observations(workspace, &result, items(&trace["action"]).iter().map(floats).collect());
    for (step, wanted) in items(&trace["obs"]).iter().enumerate() {
        assert_close(
            &numbers(&seen[step]),
            &numbers(wanted),
            if step == 0 { 1e-6 } else { 1e-3 },
            "observation",
        );
    }
    let facts: Value =
        serde_json::from_str(&block_on(workspace.robot_facts(result.source, None)).unwrap()).unwrap();
    let joints: Value = items(&facts["contract"]["actions"]).iter().map(|own| own["joint"].clone()).collect();
    assert_eq!(
        (&joints, &facts["contract"]["observation_size"]),
        (&expected["joints"], &expected["observation_size"])
    );
    assert_close(&numbers(&facts["contract"]["mass"]), &numbers(&expected["mass"]), 1e-5, "mass");
    assert_eq!(result.warnings, [""; 0]);
    bare(result.env_id()).into()
}

fn with_push(expected: &Value, push: Value) -> String {
    let mut task = expected["task"].clone();
    task["push"] = push;
    task.to_string()
}

/// `contract` is the trainer's file, whose place the `task.json` takes.
fn check_folder(name: &str, contract: &str, tolerances: Tolerances) {
    let Some(folder) = reference(&format!("robots/{name}")) else { return };
    let (expected, mut files) = (read_json(&folder.join("expected.json")), files_in(&folder));
    let own = opened(files.clone());
    files.retain(|file| !file.path.ends_with(contract));
    files.push(written(&format!("{name}/task.json"), &expected["task"].to_string()));
    let restated = opened(files);
    assert_eq!(check_trace(&own, &expected), check_trace(&restated, &expected));
    for outcome in items(&expected["outcomes"]) {
        let [result, again] =
            [&own, &restated].map(|workspace| run(workspace, commanded(&outcome["command"])));
        check_outcome(&result, outcome, tolerances);
        assert_eq!(result.table().returns, again.table().returns);
    }

    let (seeded, options) = (&expected["seeded"], Options::default().with("episodes", 1));
    let pushed = options
        .clone()
        .with("push-every", &seeded["push"]["every"])
        .with("push-speed", &seeded["push"]["speed"]);
    let result = run(&own, pushed);
    let command = ["command_vx", "command_vy", "command_yaw"].map(|name| measure(&result, name, 0));
    assert_close(&command, &numbers(&seeded["command"]), 1e-12, "command");
    check_outcome(&result, &seeded["outcome"], LOOSE);
    let stated = run(&own, options.with("task", with_push(&expected, seeded["push"].clone())));
    assert_eq!(stated.table().returns, result.table().returns);
}

/// For each speed, what is expected and the time to fall at each angle.
fn pushes(name: &str) -> Vec<(Value, Vec<f64>)> {
    let Some(folder) = reference(&format!("robots/{name}")) else { return Vec::new() };
    let (expected, workspace) = (read_json(&folder.join("expected.json")), opened(files_in(&folder)));
    let at_speed = |push: &Value| {
        let time = |eighths: u32| {
            let task =
                with_push(&expected, json!({ "every": 2, "speed": push["speed"], "angle": 45 * eighths }));
            measure(
                &run(&workspace, commanded(&json!([0.5, 0, 0])).with("seconds", 4).with("task", task)),
                "time_to_fall",
                0,
            )
        };
        (push.clone(), (0..8).map(time).collect())
    };
    items(&expected["pushes"]).iter().map(at_speed).collect()
}

fn falls(times: &[f64]) -> f64 {
    times.iter().filter(|time| !time.is_nan()).count() as f64
}

fn check_falls(pushes: &[(Value, Vec<f64>)]) {
    for (expected, times) in pushes {
        assert_close(
            &[falls(times)],
            &numbers(&expected["falls"]),
            1.0,
            &format!("falls at {}", expected["speed"]),
        );
    }
}

#[test]
fn go1_of_playground() {
    check_folder("go1-playground", "task.json", LOOSE);
}

#[test]
fn h1_of_unitree_rl_gym() {
    check_folder("h1-rl-gym", "h1.yaml", TIGHT);
}

#[test]
fn g1_of_unitree_rl_lab() {
    check_folder("g1-rl-lab", "deploy.yaml", TIGHT);
}

#[test]
fn anymal_of_mjlab() {
    check_folder("anymal-mjlab", "task.json", TIGHT);
}

#[test]
fn g1_of_mjlab() {
    check_folder("g1-mjlab", "task.json", LOOSE);
}

#[test]
fn pushes_topple_go1_as_they_should() {
    for (expected, times) in pushes("go1-playground") {
        match expected["speed"].as_f64().unwrap() {
            1.0 => assert_eq!(falls(&times), 0.0),
            8.0 => assert!(falls(&times) >= 7.0, "{times:?}"),
            _ => {}
        }
    }
}

#[test]
fn pushes_topple_h1_when_they_should() {
    let pushes = pushes("h1-rl-gym");
    check_falls(&pushes);
    for (expected, times) in pushes {
        for (wanted, time) in
            items(&expected["time_to_fall"]).iter().zip(times).filter(|(_, time)| !time.is_nan())
        {
            assert_close(&[time], &[wanted.as_f64().unwrap_or(time)], 0.04 + 1e-9, "time to fall");
        }
    }
}

#[test]
fn pushes_topple_the_others_as_they_should() {
    ["g1-rl-lab", "anymal-mjlab", "g1-mjlab"].iter().for_each(|name| check_falls(&pushes(name)));
}

#[test]
fn each_folder_of_one_drop_gets_its_own_robot() {
    let Some(all) = reference("robots") else { return };
    let workspace = opened(files_in(&all));
    let outcome =
        block_on(workspace.evaluate_with(&Options::default().with("episodes", 1).with("horizon", 1)))
            .unwrap();
    assert_eq!((outcome.results.len(), outcome.errors(), &outcome.warnings), (5, Vec::new(), &Vec::new()));
    for result in &outcome.results {
        let name = result.evaluated().unwrap().evaluation.policy.split('/').nth(1).unwrap();
        let joints: Value = first_trace(&workspace, result).actions.into_iter().map(|own| own.name).collect();
        assert_eq!(joints, read_json(&all.join(name).join("expected.json"))["joints"]);
    }
}
