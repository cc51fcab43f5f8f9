//! Each kind of contract on a small robot, against tools/fixtures/own_robot.py.

use episcope_testing::{assert_close, fixture, items, numbers, read_json};
use episcope_workspace::{File, Options, Workspace};
use pollster::block_on;
use serde_json::Value;

use crate::{files_in, first_trace, measure, observations, opened, run, written};

fn folders(names: &[&str]) -> Vec<File> {
    names.iter().flat_map(|name| files_in(&fixture("own_robot").join(name))).collect()
}

fn check(workspace: &Workspace, case: &str, options: Options) -> Vec<String> {
    let expected = &read_json(&fixture("own_robot/expected.json"))[case];
    let result = run(workspace, options.with("episodes", 3).with("seconds", 1.6));
    for (row, episode) in items(&expected["episodes"]).iter().enumerate() {
        assert_close(&result.table().returns[row..=row], &numbers(&episode["return"]), 1e-4, "return");
        for (name, wanted) in episode["measures"].as_object().unwrap() {
            match measure(&result, name, row) {
                value if wanted.is_null() => assert!(value.is_nan(), "{name} is {value}"),
                value => assert_close(&[value], &numbers(wanted), 1e-3, &format!("{case} {row} {name}")),
            }
        }
    }
    let actions = first_trace(workspace, &result).action_rows().chunks(4).take(3).map(Into::into).collect();
    let wanted = numbers(&expected["episodes"][0]["fourth_observation"]);
    assert_close(&numbers(&observations(workspace, &result, actions)[3]), &wanted, 1e-5, "observation");
    result.warnings.clone()
}

/// By the trainer's own contract, and by the `task.json` that is written of it.
fn check_both(case: &str, files: Vec<File>) -> Vec<String> {
    let workspace = opened(files);
    let warnings = check(&workspace, case, Options::default());
    let facts = block_on(workspace.robot_facts(workspace.sources()[0].id, None)).unwrap();
    let (before, facts) = (workspace.environments_in_use(), serde_json::from_str::<Value>(&facts).unwrap());
    workspace_takes(&workspace, written("task.json", facts["task"].as_str().unwrap()));
    check(&workspace, case, Options::default());
    assert_eq!(workspace.environments_in_use(), before);
    assert_eq!(workspace.statuses()[0].setup.as_ref().unwrap().env.reason, "from task.json");
    warnings
}

fn workspace_takes(workspace: &Workspace, file: File) {
    assert!(block_on(workspace.open_dropped(vec![file])).unwrap().is_runnable);
}

#[test]
fn a_task_file_with_every_term() {
    let mut files = folders(&["stool", "task"]);
    files.retain(|file| !file.path.contains("model_100"));
    let options = Options::default().with("activation", "tanh").with("last", "none").with("normalize", false);
    assert_eq!(check(&opened(files), "task", options), [""; 0]);
}

#[test]
fn a_deploy_yaml_with_a_clock_clips_and_both_switches() {
    assert_eq!(check_both("lab", folders(&["stool", "lab"])), [""; 0]);
}

#[test]
fn the_yaml_of_unitree_rl_gym() {
    assert_eq!(check_both("gym", folders(&["stool", "gym"])), [""; 0]);
}

#[test]
fn mjlabs_metadata_with_scales_clips_and_history_but_no_sensors() {
    let warnings = check_both("mjlab", folders(&["mjlab"]));
    assert!(
        matches!(&warnings[..], [only] if only.contains("kp of 'robot/hr' is 10, not 12")),
        "{warnings:?}"
    );
}

fn error_of(files: Vec<File>) -> String {
    opened(files).statuses()[0].errors[0].sentence()
}

#[test]
fn mjlabs_policy_names_the_model_that_it_needs() {
    let mut policy = folders(&["mjlab"]);
    policy.retain(|file| file.path.ends_with(".onnx"));
    assert!(error_of(policy.clone()).contains("no MuJoCo model came with it"));
    let raw = written(
        "robot.xml",
        r#"<mujoco><worldbody><body><freejoint/><geom size="1"/></body></worldbody></mujoco>"#,
    );
    assert!(error_of([policy.clone(), vec![raw]].concat()).contains("export-scene"));

    let workspace = opened(policy);
    workspace_takes(&workspace, folders(&["mjlab"]).remove(1));
    check(&workspace, "mjlab", Options::default());
}

#[test]
fn several_contracts_each_go_with_their_own_policy() {
    let workspace = opened(folders(&["stool", "lab", "gym"]));
    let reasons: Vec<_> =
        workspace.statuses().iter().map(|own| own.setup.as_ref().unwrap().env.reason.clone()).collect();
    assert_eq!(reasons, ["from stool.yaml", "from deploy.yaml"]);
}

#[test]
fn a_model_that_merely_lies_beside_another_policy_changes_nothing() {
    let cartpole = episcope_native::file_at(&episcope_testing::example("ppo_CartPole-v1.zip")).unwrap();
    assert_eq!(opened([vec![cartpole], folders(&["stool"])].concat()).environments_in_use(), ["CartPole-v1"]);
}

#[test]
fn an_rsl_rl_checkpoint_drives_it_unscaled() {
    let expected = read_json(&fixture("trainers/rsl_rl_6/expected.json"));
    let task = r#"{ "decimation": 5, "joints": ["fl"], "action": { "kp": 1, "kd": 0 }, "observation": [{ "term": "command" }] }"#;
    let workspace = opened(
        [folders(&["stool", "../trainers/rsl_rl_6/plain"]), vec![written("task.json", task)]].concat(),
    );
    let options = Options::default().with("episodes", 1).with("horizon", 1).with("activation", "elu");
    let result = run(&workspace, options.with("command", &expected["observations"]["Pendulum-v1"][0]));
    let wanted = numbers(&expected["cases"][0]["actions"][0]);
    assert_close(&first_trace(&workspace, &result).action_rows(), &wanted, 1e-5, "action");
}
