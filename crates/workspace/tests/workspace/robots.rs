//! A user's own robot: its files and questions, its studies, and what is kept of it.

use episcope_core::protocol::{ReaderReply, ReaderRequest};
use episcope_core::robot::{Steer, TASK};
use episcope_figures::Pick;
use episcope_native::{Native, content};
use episcope_studies::robot::{panels, picked, sentences};
use episcope_testing::{assert_close, fixture, items, mujoco_packages, numbers, read_json};
use episcope_workspace::{File, Host, LinkContents, Options, Selection};
use serde_json::{Value, json};

use crate::support::{Tab, block_on, named, options};

const ANSWERS: &str = "activation=tanh last=none normalize=false";
const MODEL: [&str; 4] =
    ["stool/scene.xml", "stool/stool.xml", "stool/meshes/bumper.stl", "stool/meshes/cushion.stl"];
const CONTRACT: &str = "task/task.json";
const POLICY: &str = "task/model_200.safetensors";

fn file(name: &str) -> File {
    named(&fixture("own_robot").join(name), &format!("robot/{name}"))
}

fn written(path: &str, text: &str) -> File {
    Native::default().file_of(path, text.as_bytes()).expect("a file")
}

fn folder_without(left_out: &str) -> Vec<File> {
    MODEL.into_iter().chain([CONTRACT, POLICY]).filter(|name| *name != left_out).map(file).collect()
}

fn tab(files: Vec<File>) -> Tab {
    episcope_native::search_packages_in(vec![mujoco_packages()]);
    let tab = Tab::with(files);
    block_on(tab.apply(&options(ANSWERS))).expect("the answers");
    block_on(tab.refresh());
    tab
}

fn stool() -> Tab {
    tab(folder_without(""))
}

fn expected() -> Value {
    read_json(&fixture("own_robot/expected.json"))
}

fn returns(tab: &Tab) -> Vec<f64> {
    tab.run("horizon=40")[0].table().returns.clone()
}

fn facts(tab: &Tab, draft: Option<String>) -> Value {
    serde_json::from_str(&block_on(tab.robot_facts(tab.first(), draft)).expect("facts")).expect("JSON")
}

fn study(tab: &Tab, given: &[(&'static str, &str)]) -> Vec<Value> {
    let options = given.iter().fold(Options::default(), |all, (name, value)| all.with(name, value));
    let report = block_on(tab.robot_with(&options)).expect("a study");
    assert_eq!(report["errors"], json!([]));
    items(&report["studies"][0]["cells"]).into()
}

#[test]
fn a_missing_mesh_is_named_and_matters_only_if_it_collides() {
    let (whole, plain) = (returns(&stool()), tab(folder_without(MODEL[3])));
    assert_eq!(returns(&plain), whole);
    assert!(plain.statuses()[0].warnings[0].ends_with("only left out of the picture: cushion.stl."));

    let lacking = tab(folder_without(MODEL[2]));
    assert!(lacking.statuses()[0].errors[0].cause.contains("bumper.stl is missing"));
    let reloaded = lacking.reloaded();
    reloaded.drop_files(vec![File { path: "bumper.stl".into(), ..file(MODEL[2]) }]);
    assert_eq!(returns(&reloaded), whole);
}

#[test]
fn without_a_contract_it_asks_and_keeps_the_answer() {
    let (asking, task) = (tab(folder_without(CONTRACT)), expected()["task"]["task"].to_string());
    assert_eq!(asking.statuses()[0].questions[0].option, TASK);
    let model = &facts(&asking, None)["model"];
    assert_eq!(
        (&model["sensors"][1], &model["keyframes"]),
        (&json!({ "name": "accelerometer", "size": 3 }), &json!(["aside", "stand"]))
    );
    assert_eq!(
        items(&model["joints"]).iter().map(|own| own["limit"].clone()).collect::<Value>(),
        json!([0.8, 0.8, 0.7, null])
    );
    assert_eq!(facts(&asking, Some(task.clone()))["problem"], Value::Null);

    let asking = asking.reloaded();
    block_on(asking.answer(&[asking.first()], TASK, &task)).expect("an answer");
    let whole = returns(&stool());
    assert_eq!(returns(&asking), whole);
    asking.copies().iter().for_each(|copy| assert_eq!(returns(copy), whole));
}

#[test]
fn what_is_wrong_with_a_task_is_named() {
    let tab = stool();
    for (pointer, value, cause) in [
        ("/observation/0/term", json!("height_scan"), "the term 'height_scan' is not known"),
        ("/observation/3/name", json!("imu"), "no sensor 'imu'; it has gyro, accelerometer"),
        ("/observation/2/site", json!("nose"), "no site 'nose'"),
        (
            "/observation/6/history",
            json!(2),
            "takes 40, but the observation of the task that you gave has 36 numbers",
        ),
        ("/observation/3/scale", json!([1, 2]), "'sensor' has 2 values for 3 numbers"),
        ("/joints/1", json!("tail"), "no joint 'tail'"),
        ("/joints/1", json!("fl"), "'fl' is listed twice"),
        ("/joints/1", json!("#0"), "'#0' has no actuator"),
        ("/action/kd", Value::Null, "has a motor, so the action needs 'kd'"),
        ("/action/scale", json!([1, 2, 3]), "3 values for 4 joints"),
        ("/start", json!("home"), "no keyframe 'home'"),
        ("/fall", json!({ "contact": true }), "'fall.contact' is not known"),
        ("/push/every", json!(0.002), "more often than control steps"),
    ] {
        let mut task = expected()["task"]["task"].take();
        *task.pointer_mut(pointer).expect("a field") = value;
        let problem = facts(&tab, Some(task.to_string()))["problem"].to_string();
        assert!(problem.contains(cause), "{pointer}: {problem}");
    }
    let terms = json!([{ "term": "joint_pos", "history": 20 }]);
    let two = json!({ "decimation": 5, "joints": ["fl", "fr"], "action": { "kp": 1, "kd": 0 }, "observation": terms });
    assert!(
        facts(&tab, Some(two.to_string()))["problem"]
            .to_string()
            .contains("gives 4 numbers, but the task that you gave drives 2 joints")
    );
}

#[test]
fn several_scenes_are_a_question_and_one_without_a_floor_is_refused() {
    let scene = std::fs::read_to_string(fixture("own_robot/stool/scene.xml")).expect("the scene");
    let void = written(
        "robot/stool/void.xml",
        &scene.replace(r#"<geom name="floor" type="plane" size="0 0 1"/>"#, ""),
    );
    let tab = tab([folder_without(""), vec![void]].concat());
    assert_eq!(tab.statuses()[0].questions[0].values(), ["scene.xml", "void.xml"]);
    let outcome = block_on(tab.evaluate_with(&options("robot-model=void.xml"))).expect("an outcome");
    assert!(outcome.errors()[0].contains("no floor"), "{:?}", outcome.errors());
    assert_eq!(tab.run("horizon=40 robot-model=scene.xml")[0].table().returns, returns(&stool()));
}

#[test]
fn checkpoints_compare_and_share_one_copy_of_the_robot() {
    let tab = tab([folder_without(""), vec![file("task/model_100.safetensors")]].concat());
    let results = tab.run("checkpoint=all activation=tanh last=none normalize=false");
    assert_eq!((results.len(), block_on(tab.comparisons(&results)).expect("comparisons").len()), (2, 1));
    let parts = block_on(tab.save()).expect("it can be saved").parts;
    assert_eq!(parts.iter().filter(|part| part.path == "meshes/bumper.stl").count(), 1);
    for copy in tab.copies() {
        let again = copy.run("checkpoint=all");
        assert_eq!(
            again.iter().map(|own| own.table().returns.clone()).collect::<Vec<_>>(),
            results.iter().map(|own| own.table().returns.clone()).collect::<Vec<_>>()
        );
        assert_eq!(again[0].env_id(), results[0].env_id());
    }
}

#[test]
fn a_zipped_folder_runs_and_is_kept() {
    let bytes =
        |file: File| (file.path.clone(), content(&file).expect("a file").to_vec().expect("its bytes"));
    let request = ReaderRequest::Zip(folder_without("").into_iter().map(bytes).collect());
    let Ok(ReaderReply::Bytes(zip)) = block_on(Tab::new().ask_reader(request)) else { panic!("no zip") };
    let (zipped, whole) =
        (tab(vec![Native::default().file_of("robot.zip", &zip).expect("a file")]), returns(&stool()));
    assert_eq!(returns(&zipped), whole);
    zipped.copies().iter().for_each(|copy| assert_eq!(returns(copy), whole));
}

#[test]
fn the_same_policy_on_another_robot_is_another_source() {
    let (tab, body) =
        (stool(), std::fs::read_to_string(fixture("own_robot/stool/stool.xml")).expect("the body"));
    tab.run("");
    let heavy = self::tab(
        [
            folder_without(MODEL[1]),
            vec![written("robot/stool/stool.xml", &body.replace(r#"mass="2""#, r#"mass="3""#))],
        ]
        .concat(),
    );
    tab.drop_files(vec![heavy.file()]);
    assert_eq!(tab.sources().len(), 2);
}

#[test]
fn a_link_has_the_results_and_says_what_it_left_out() {
    let (sender, recipient) = (stool(), Tab::new());
    let result = sender.run("command=0.2,0,0").remove(0);
    let link = block_on(
        sender.link("https://example.org/", LinkContents { returns: true, episode: false, policies: true }),
    )
    .expect("a link");
    block_on(recipient.open_link(&link)).expect("it opens");
    let shown = recipient.shown_results().remove(0);
    assert_eq!((shown.summary(), shown.step_seconds()), (result.summary(), 0.02));
    assert!(recipient.shared()[0].stored.warnings[0].starts_with("The link left out the robot"));
    recipient.drop_files(folder_without(""));
    recipient.press_run();
    let rerun = recipient.shown_results().remove(0);
    assert!(rerun.evaluated().is_some_and(|own| matches!(own.reproduction, Some((true, _)))));
}

#[test]
fn findings_name_the_commands_and_the_joints() {
    let (tab, expected) = (stool(), expected());
    let result = tab.run("horizon=80").remove(0);
    let findings = block_on(tab.diagnosis(&result)).expect("findings").expect("some").findings;
    let text = |kind: &str| &findings.iter().find(|own| own.kind == kind).expect("a finding").text;
    // Only the third episode has no fall.
    let (measures, joints) = (
        &expected["task"]["episodes"][2]["measures"],
        &expected["task"]["episodes"][2]["saturation_by_joint"],
    );
    let [error, vx, most] =
        [&measures["linear_error"], &measures["command_vx"], &joints["fl"]].map(|own| numbers(own)[0]);
    assert!(
        text("tracking").contains(&format!("{error:.2} m/s at vx {vx:.2}, vy 0.10")),
        "{}",
        text("tracking")
    );
    assert!(
        text("joints").contains(&format!(": fl ({:.1}%), hl (", 100.0 * most))
            && !text("joints").contains("hr"),
        "{}",
        text("joints")
    );
}

#[test]
fn sweeps_change_the_robot_as_python_does_and_leave_it_as_it_was() {
    let tab = stool();
    let before = returns(&tab);
    for (name, sweep) in expected()["sweeps"].as_object().expect("sweeps") {
        let range = format!("{},{}", sweep["values"][0], sweep["values"][1]);
        let cells = study(
            &tab,
            &[
                ("view", "sweep"),
                ("sweep", name),
                ("sweep-range", &range),
                ("points", "2"),
                ("episodes", "1"),
                ("push-every", "0"),
            ],
        );
        for (cell, wanted) in cells.iter().zip(items(&sweep["measures"])) {
            for error in ["linear_error", "angular_error"] {
                assert_close(
                    &numbers(&cell[error]),
                    &numbers(&wanted[error]),
                    2e-4,
                    &format!("{name} {error}"),
                );
            }
        }
        assert_eq!(returns(&tab), before, "after {name}");
    }
}

#[test]
fn the_push_that_is_found_topples_it_in_its_own_direction() {
    let tab = stool();
    let cells = study(&tab, &[("view", "push"), ("directions", "4")]);
    let [withstood, toppled] = ["withstood", "toppled"].map(|key| numbers(&cells[1][key])[0]);
    assert!(withstood < toppled && withstood >= 0.9 * toppled, "{cells:?}");
    let shown = tab.robot_studies();
    assert!(sentences(&shown)[0].contains("The smallest push that topples it is"));
    let left = picked(&shown, 0, Pick { x: -toppled, y: 0.0, point: None }).expect("a push");
    assert_eq!(left.label, format!("pushed to its left at {toppled} m/s"));
    block_on(tab.open_robot_trial(left)).expect("its episode");
    let replay = block_on(tab.replay(tab.selection().expect("it is selected"))).expect("its steps");
    let sideways = &replay.trace.states[2].values;
    assert_close(&[sideways[100] - sideways[99]], &[toppled], 0.2, "the change of speed");
    assert!(replay.trace.steps() < 250);
}

#[test]
fn a_study_is_kept_and_shown_only_while_it_holds() {
    let tab = stool();
    study(&tab, &[("resolution", "2")]);
    let figures = panels(&tab.robot_studies());
    assert_eq!(figures.len(), 2);
    let (link, recipient) =
        (block_on(tab.link("https://example.org/", LinkContents::default())).expect("a link"), Tab::new());
    block_on(recipient.open_link(&link)).expect("it opens");
    for copy in tab.copies().iter().chain([&recipient]) {
        assert_eq!(copy.robot_studies()[0].study, tab.robot_studies()[0].study);
    }
    tab.change_robot_study("resolution", Some("3".into()));
    assert!(tab.robot_studies().is_empty());
    tab.change_robot_study("resolution", Some("2".into()));
    assert_eq!(tab.robot_studies().len(), 1);
    tab.change_scoring("seconds", Some("1.2".into()));
    block_on(tab.refresh());
    assert!(tab.robot_studies().is_empty());
}

#[test]
fn driving_by_hand_takes_the_steps_of_an_episode() {
    let tab = stool();
    let run = tab.run("command=0.3,0,0 push-every=0 horizon=30").remove(0);
    let trace = block_on(tab.replay(Selection { run, episode: 0 })).expect("an episode").trace.clone();
    let drive = |from, push, steps| {
        block_on(tab.drive(tab.first(), Steer { from, command: [0.3, 0.0, 0.0], push, steps }))
            .expect("steps")
    };
    let first = drive(None, [0.0; 2], 10);
    let second = drive(Some(first.clone()), [0.0; 2], 20);
    assert_eq!(
        second.positions,
        episcope_envs::robot::positions(&trace).iter().map(|own| own.values[30]).collect::<Vec<_>>()
    );
    let toppled = drive(Some(first), [0.0, 4.0], 100);
    assert!(toppled.fell && toppled.step < 110 && toppled.positions[1] > 0.2, "{toppled:?}");
}
