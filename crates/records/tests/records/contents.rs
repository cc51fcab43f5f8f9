//! What a file holds: a replay buffer, a learning curve or a policy. Where it does not show, there is a question.

use episcope_core::rollout::{Mapping, TimeAxis};
use episcope_records::{InputFile, Opened, inspect, open, open_with};
use episcope_testing::{assert_close, numbers};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

/// Checks that the file gives no number and asks for the option, and then opens it with the answer.
#[track_caller]
fn answered(files: &[InputFile], option: &str, answer: &str) -> Opened {
    let report = inspect(&open(files));
    assert!(report.files.is_empty(), "{:?}", report.files);
    assert_eq!(report.questions[0].option, option);
    assert!(report.questions[0].choices.iter().any(|choice| choice == answer));
    let mut mapping = Mapping::default();
    mapping.correct(option, Some(answer)).unwrap();
    let opened = open_with(files, &|_| mapping.clone());
    assert!(opened.questions.is_empty() && opened.errors.is_empty());
    opened
}

fn totals() -> Vec<f64> {
    numbers(&expected("contents")["totals"])
}

fn values(points: Vec<(f64, f64)>) -> Vec<f64> {
    points.into_iter().map(|(_, value)| value).collect()
}

#[test]
fn replay_buffers_give_each_environments_episodes_in_order_of_time() {
    let expected = expected("contents")["buffers"].take();
    let opened = open_all(&fixtures("contents/buffers"));
    let report = inspect(&opened);
    assert_eq!(report.files.len(), expected.as_object().unwrap().len(), "{:?}", report.questions);
    for (name, expected) in expected.as_object().unwrap() {
        let actual = &report.files[&format!("contents/buffers/{name}")];
        assert_close(&actual.returns, &numbers(&expected["returns"]), 1e-6, name);
        assert_close(&actual.unfinished, &numbers(&expected["unfinished"]), 0.0, name);
    }
    for rollout in &opened.rollouts {
        for episode in 0..rollout.info().episodes {
            let trace = rollout.trace(episode).unwrap();
            assert_eq!(trace.actions[0].values.len(), trace.steps(), "{}", rollout.info().path);
            // Each reward is 1 more than the cart's velocity, so this checks that the rows stay together.
            let velocities: Vec<_> = trace.states[1].values.iter().map(|velocity| velocity + 1.0).collect();
            assert_close(
                &velocities[1..trace.steps()],
                &trace.rewards[0].values[1..],
                1e-6,
                &rollout.info().path,
            );
        }
    }
}

#[test]
fn a_buffer_whose_position_lies_outside_it_is_refused() {
    let mut bytes = fixtures("contents/buffers/sb3_part_filled.pkl")[0].data.to_vec().unwrap();
    let position = bytes.windows(6).position(|window| window == b"pos\x94K\x1f").unwrap();
    bytes[position + 5] = 200;
    assert!(error_of(&[file("a.pkl", bytes)]).contains("does not fit its arrays"));
}

#[test]
fn totals_are_a_learning_curve_where_anything_shows_it() {
    for name in [
        "all_actions.npz",
        "appended.monitor.csv",
        "arrays",
        "epsilons.pkl",
        "lengths.json",
        "losses.npz",
        "q_learning.npz",
        "total_rewards.npy",
    ] {
        let opened = open_all(&fixtures(&format!("contents/curves/{name}")));
        assert!(opened.rollouts.is_empty() && opened.questions.is_empty(), "{name}");
        assert_eq!(values(return_points(&opened.logs[0])), totals(), "{name}");
    }
}

#[test]
fn a_monitor_file_without_a_header_is_drawn_against_its_steps() {
    let bytes = fixtures("contents/curves/appended.monitor.csv")[0].data.to_vec().unwrap();
    let run = only_run(&[file("renamed.csv", bytes)]);
    assert_eq!(curve(&run, "r").x, numbers(&expected("contents")["steps"]));
    assert_eq!(run.warnings, [""; 0]);
    let rising = only_run(&[file("a.csv", "5,1,0.1\n6,2,0.2\n5,3,0.3\n7,4,0.4\n8,5,0.5\n")]);
    assert!(rising.find("r").is_none());
}

#[test]
fn a_bare_array_is_a_question() {
    let files = fixtures("contents/rewards.npy");
    assert_eq!(values(return_points(&answered(&files, "rewards", "totals").logs[0])), totals());
    assert_eq!(
        answered(&files, "rewards", "steps").rollouts[0].table().returns,
        [totals().iter().sum::<f64>()]
    );
    let episode = "[0, 0, 0, 0, 0, 0, 0, 0]";
    let states = episode.replace('0', "[0]");
    for beside in [
        r#""gamma": 0.9"#.into(),
        r#""terminated": [true, false]"#.into(),
        r#""final_position": [[0, 1], [2, 3]]"#.into(),
        format!(r#""actions": [{episode}, {episode}], "obs": [{states}, {states}]"#),
    ] {
        answered(&[file("a.json", format!(r#"{{"rewards": [9, 7], {beside}}}"#))], "rewards", "totals");
    }
}

#[test]
fn flags_in_a_row_may_mark_the_episodes_that_reached_the_limit() {
    let totals = [vec![20.0; 17], vec![500.0; 3]].concat();
    let flags: Vec<_> = totals.iter().map(|total| *total == 500.0).collect();
    let files = [file("a.json", format!(r#"{{"rewards": {totals:?}, "truncated": {flags:?}}}"#))];
    assert_eq!(values(return_points(&answered(&files, "rewards", "totals").logs[0])), totals);
}

#[test]
fn the_totals_of_several_runs_stay_apart() {
    let runs = open_all(&fixtures("contents/two_seeds.npy")).logs;
    assert_eq!((runs.len(), &runs[0].group), (2, &runs[1].group));
    assert_eq!(values(return_points(&runs[0])), totals());
    let text = r#"{"dqn": {"rewards": [1, 2]}, "ppo": {"rewards": [3, 4, 5]}}"#;
    let runs = answered(&[file("a.json", text)], "rewards", "totals").logs;
    let curves: Vec<_> = runs.iter().map(|run| (run.group.as_str(), values(return_points(run)))).collect();
    assert_eq!(curves, [("a/dqn", vec![1.0, 2.0]), ("a/ppo", vec![3.0, 4.0, 5.0])]);
    let episodes = text.replace("dqn", "episode_0").replace("ppo", "episode_1");
    assert_eq!(only_rollout(&[file("a.json", episodes)]).table().returns, [3.0, 12.0]);
}

#[test]
fn q_tables_and_keras_models_are_named() {
    let opened = open(&fixtures("contents/policies"));
    assert_eq!(opened.skipped.len(), 5);
    for skipped in opened.skipped {
        let kind = if skipped.file.path.contains("keras") { "a Keras model" } else { "a Q-table" };
        assert!(skipped.cause.to_string().contains(kind), "{skipped}");
    }
}

#[test]
fn printed_tables_give_the_rounded_numbers_of_the_csv_beside_them() {
    let [printed, exact] =
        ["log.txt", "progress.csv"].map(|name| only_run(&fixtures(&format!("contents/printed/{name}"))));
    let [printed_curve, exact_curve] = [&printed, &exact].map(|run| curve(run, "rollout/ep_rew_mean"));
    assert_eq!(printed_curve.x, exact_curve.x);
    assert_close(&printed_curve.y, &exact_curve.y, 0.051, "means");
    assert_eq!(printed.warnings, [""; 0]);
    assert_eq!(return_points(&only_run(&fixtures("contents/printed"))), return_points(&exact));
}

#[test]
fn time_is_the_axis_along_which_observations_are_smooth() {
    let rollout = only_rollout(&fixtures("contents/wide.npz"));
    assert_close(
        &rollout.episodes().all.returns,
        &numbers(&expected("contents")["wide"]["returns"]),
        1e-6,
        "returns",
    );
}

#[test]
fn time_is_shown_by_the_flags_or_asked() {
    let with_flags = |flags: &str| {
        let ones = "[[1, 1, 1, 1], [1, 1, 1, 1], [1, 1, 1, 1]]";
        [file("a.json", format!(r#"{{"action": {ones}, "reward": {ones}, "done": {flags}}}"#))]
    };
    let together = only_rollout(&with_flags("[[0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 0, 0]]"));
    assert_eq!((together.info().time_axis.value, together.table().returns), (TimeAxis::First, vec![2.0; 4]));
    let unclear = with_flags("[[0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]]");
    assert_eq!(answered(&unclear, "time-axis", "second").rollouts[0].table().returns, [3.0]);
    assert_eq!(answered(&unclear, "time-axis", "first").rollouts[0].table().returns, [1.0]);
}

#[test]
fn a_time_limit_that_no_flag_marks_is_asked() {
    let episode = |steps: usize, is_real: bool| {
        "0,1,0\n".repeat(steps - 1) + if is_real { "0,1,1\n" } else { "0,1,0\n" }
    };
    let table =
        |episodes: &[String]| [file("a.csv", format!("action,reward,terminated\n{}", episodes.concat()))];
    let joined = table(&[episode(30, true), episode(200, false), episode(40, true)]);
    assert_eq!(answered(&joined, "time-limit", "200").rollouts[0].table().returns, [30.0, 200.0, 40.0]);
    assert_eq!(answered(&joined, "time-limit", "none").rollouts[0].table().returns, [30.0, 240.0]);
    assert_eq!(only_rollout(&table(&[episode(30, true), episode(200, true)])).table().returns, [30.0, 200.0]);
}

#[test]
fn reset_rows_that_sparse_rewards_hide_are_asked() {
    let step = |reward: u8| {
        format!(
            "{{\"action\": [0, 0], \"reward\": [{reward}, {reward}], \"terminated\": [{reward}, {reward}], \"truncated\": [0, 0]}}\n"
        )
    };
    let files = [file("a.jsonl", [0, 0, 1, 0, 0, 0, 1, 0].map(step).concat())];
    assert_eq!(answered(&files, "drop-reset-rows", "true").rollouts[0].table().lengths, [3; 4]);
}

#[test]
fn parts_with_ends_inside_and_flags_that_do_not_fit_are_asked() {
    let batches = r#"[{"action": [0, 0, 0], "reward": [1, 2, 4], "done": [1, 0, 1]}, {"action": [0], "reward": [8], "done": [1]}]"#;
    assert_eq!(
        answered(&[file("a.json", batches)], "boundaries", "flags").rollouts[0].table().returns,
        [1.0, 6.0, 8.0]
    );
    answered(
        &[file("a.json", r#"{"action": [0, 0, 0], "reward": [1, 2, 4], "done": [1, 1]}"#)],
        "boundaries",
        "structure",
    );
}

#[test]
fn a_reward_is_told_from_a_next_state_that_is_a_number() {
    for steps in ["[0, 2, 0.5, 4, false], [4, 1, 1, 8, true]", "[0, 2, 4, 0.5, false], [4, 1, 8, 1, true]"] {
        assert_eq!(only_rollout(&[file("a.json", format!("[{steps}]"))]).table().returns, [1.5]);
    }
}

#[test]
fn black_frames_open_however_well_they_compress() {
    let rollout = only_rollout(&fixtures("contents/dark.npz"));
    assert_eq!(rollout.frame(0, 0, 699).unwrap().pixels, [0; 210 * 160 * 3]);
}

#[test]
fn a_decimal_mark_that_does_not_show_is_asked() {
    let files = [file("a.csv", "step;reward\n1.000;3\n")];
    assert_eq!(return_points(&answered(&files, "decimal-mark", "comma").logs[0]), [(1000.0, 3.0)]);
    assert_eq!(return_points(&answered(&files, "decimal-mark", "point").logs[0]), [(1.0, 3.0)]);
}

#[test]
fn settings_and_totals_are_no_tasks_or_methods() {
    let shape = |files: &[InputFile]| {
        let tasks = |tasks: Vec<(String, Vec<f64>, Vec<f64>)>| {
            tasks.into_iter().map(|task| task.0).collect::<Vec<_>>().join(" ")
        };
        let tables = open_all(files).scores.into_iter();
        tables
            .map(|table| format!("{}: {} on {}", table.method, table.runs.len(), tasks(table.tasks)))
            .collect::<Vec<_>>()
    };
    let settings = "seed,lr,wall_clock_s,kappa,Hopper,time_pilot,Mean\n0,0.1,90,3,5,1,3\n1,0.1,91,3,5,3,4\n2,0.1,92,3,5,5,5\n";
    assert_eq!(shape(&[file("a.csv", settings)]), ["a: 3 on Hopper time_pilot"]);
    assert_eq!(shape(&[file("a.csv", "run,x\nfirst,1\nsecond,3\nMean,2\nStd,1\n")]), ["a: 2 on x"]);
    let total = [file("a.csv", "method,task,seed,score\nmean,x,0,1\nmean,x,1,3\nTotal,,1,4\n")];
    assert_eq!(shape(&total), ["mean: 2 on x"]);
    assert_eq!(open_all(&total).log_files[0].series["score"].mean, 2.0);
    let namesakes = ["ppo/scores.csv", "sac/scores.csv"].map(|path| file(path, "seed,x\n0,1\n"));
    assert_eq!(shape(&namesakes), ["ppo/scores: 1 on x", "sac/scores: 1 on x"]);
    let rows: String =
        (0..12_000).map(|row| format!("m{},t{},{},1\n", row % 2, row / 2 % 10, row / 20)).collect();
    assert_eq!(
        shape(&[file("a.csv", format!("method,task,seed,score\n{rows}"))])[1],
        "m1: 600 on t0 t1 t2 t3 t4 t5 t6 t7 t8 t9"
    );
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn printed_tables_give_back_their_numbers(rows in proptest::collection::vec((-999i32..999, "[a-z |-]{0,9}"), 1..9)) {
        let print = |(value, remark): &(i32, String)| format!("x{remark}\r\n--------\r\n| eval/ |   |\r\n|    mean_reward | {value} |\r\n--------\r\n");
        let run = only_run(&[file("out.log", rows.iter().map(print).collect::<String>())]);
        prop_assert_eq!(curve(&run, "eval/mean_reward").y, rows.iter().map(|row| f64::from(row.0)).collect::<Vec<_>>());
    }
}
