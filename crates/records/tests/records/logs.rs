use episcope_core::curves::{ChartRequest, XAxis, chart};
use episcope_records::{inspect, open};
use episcope_testing::{assert_close, example, numbers};

use crate::support::*;

#[test]
fn the_files_of_a_stable_baselines3_folder_are_one_run() {
    let run = only_run(&fixtures("logs/sb3"));
    assert_eq!(run.return_series.as_deref(), Some("rollout/ep_rew_mean"));
    for (series, expected) in expected("logs")["sb3"].as_object().unwrap() {
        let curve = curve(&run, series);
        assert_close(&curve.x, &numbers(&expected[0]), 0.0, series);
        assert_close(&curve.y, &numbers(&expected[1]), 1e-9, series);
    }
    assert_eq!(run.series_names().filter(|name| name.starts_with("rollout/ep_rew_mean")).count(), 1);
}

#[test]
fn event_files_in_one_folder_are_one_run_in_order_of_time() {
    let run = only_run(&fixtures("logs/resumed"));
    let returns = curve(&run, "charts/episodic_return");
    assert_eq!(returns.x, [0.0, 1.0, 2.0, 3.0, 2.0, 3.0, 4.0]);
    assert_eq!(returns.y, [100.0, 101.0, 102.0, 103.0, 202.0, 203.0, 204.0]);
    assert_eq!(curve(&run, "tensor").y[1], 0.25);
    assert_eq!(curve(&run, "double").y[1], 1.0 / 3.0);
    assert_says(&run.warnings, "skipped 1 record of text");
}

#[test]
fn a_cut_last_record_ends_an_event_file() {
    let whole = fixtures("logs/resumed/events.out.tfevents.b")[0].data.to_vec().unwrap();
    let run = only_run(&[file("events", &whole[..whole.len() - 5])]);
    assert_eq!(return_points(&run).len(), 4);
    assert_says(&run.warnings, "cut short");
}

#[test]
fn a_damaged_event_is_not_read_as_another_number() {
    let mut bytes = fixtures("logs/resumed/events.out.tfevents.b")[0].data.to_vec().unwrap();
    let value = bytes.windows(4).position(|window| window == 101f32.to_le_bytes()).unwrap();
    bytes[value + 2] ^= 1;
    let run = only_run(&[file("events", bytes)]);
    assert_eq!(curve(&run, "charts/episodic_return").y, [100.0, 102.0, 103.0]);
    assert_says(&run.warnings, "1 record with damaged content");
}

#[test]
fn a_zip_becomes_runs_grouped_by_seed() {
    let opened = open(&fixtures("logs/runs.zip"));
    let groups: Vec<_> = opened.logs.iter().map(|run| run.group.as_str()).collect();
    assert_eq!(groups, ["logs/runs.zip/a2c", "logs/runs.zip/a2c", "logs/runs.zip/other"]);
    assert_says(&inspect(&opened).warnings, "README.md: skipped");
    let gzipped = only_run(&fixtures("logs/progress.csv.gz"));
    assert_eq!(return_points(&gzipped), return_points(&opened.logs[0]));
}

#[test]
fn named_files_in_one_folder_are_runs_of_their_own() {
    let monitor = "#{\"t_start\": 1.0}\nr,l,t\r\n5,5,0.1\r\n";
    let files =
        ["ppo_seed0.monitor.csv", "ppo_seed1.monitor.csv", "sac.monitor.csv"].map(|name| file(name, monitor));
    let groups: Vec<_> = open_all(&files).logs.into_iter().map(|run| run.group).collect();
    assert_eq!(groups, ["ppo", "ppo", "sac"]);
}

#[test]
fn rllib_names_of_the_new_stack_and_late_keys_are_found() {
    let text = r#"{"training_iteration": 1, "num_env_steps_sampled_lifetime": 100, "hostname": 7, "config": {"lr": 0.1}}
{"training_iteration": 2, "num_env_steps_sampled_lifetime": 200, "env_runners": {"episode_return_mean": NaN}}
{"training_iteration": 3, "num_env_steps_sampled_lifetime": 300, "env_runners": {"episode_return_mean": 9.5}}"#;
    let run = only_run(&[file("result.json", text)]);
    assert_eq!(return_points(&run), [(300.0, 9.5)]);
    assert_eq!(run.info().series, ["training_iteration", "env_runners/episode_return_mean"]);
    assert_eq!(only_run(&[file("result.json", text.lines().last().unwrap())]).writer, "RLlib");
}

#[test]
fn spinning_up_falls_back_to_its_test_return() {
    let run = only_run(&[file("progress.txt", "Epoch\tAverageTestEpRet\tTotalEnvInteracts\n1\t-3\t4000\n")]);
    assert_eq!(return_points(&run), [(4000.0, -3.0)]);
}

#[test]
fn a_long_table_is_split_by_seed_and_method() {
    let rows = ["ppo,0", "ppo,1", "sac,0"].map(|run| format!("{run},10,1\n{run},20,2\n")).concat();
    let runs = open_all(&[file("all.csv", format!("algo,seed,step,reward\n{rows}"))]).logs;
    let names: Vec<_> = runs.iter().map(|run| (run.name.as_str(), run.group.as_str())).collect();
    assert_eq!(
        names,
        [("all/ppo seed 0", "all/ppo"), ("all/ppo seed 1", "all/ppo"), ("all/sac seed 0", "all/sac")]
    );
    assert_eq!(return_points(&runs[2]), [(10.0, 1.0), (20.0, 2.0)]);
}

#[test]
fn an_episodes_length_or_seed_is_not_taken_for_an_axis_or_a_run() {
    let run = only_run(&[file("a.csv", "episode,seed,steps,return\n1,5,30,1\n2,5,10,2\n3,6,20,3\n")]);
    assert_eq!(return_points(&run), [(1.0, 1.0), (2.0, 2.0), (3.0, 3.0)]);
}

#[test]
fn steps_that_go_backwards_are_kept_and_marked() {
    let run = only_run(&[file("a.csv", "step,reward\n1,1\n2,2\n3,3\n2,4\n3,5\n")]);
    assert_eq!(curve(&run, "reward").y, [1.0, 2.0, 3.0, 4.0, 5.0]);
    assert_says(&run.warnings, "go backwards 1 time");
    assert_eq!(chart(&[&run], &ChartRequest::default()).lines[0].restarts, [2.0]);
}

#[test]
fn the_x_axis_can_be_chosen() {
    let run =
        only_run(&[file("a.csv", "step,_timestamp,epoch,reward\n10,1700000000,1,\n20,1700000005,2,7\n")]);
    let x = |x_axis| chart(&[&run], &ChartRequest { x_axis, ..ChartRequest::default() }).lines[0].curve.x[0];
    let axes = [XAxis::Steps, XAxis::Seconds, XAxis::Index, XAxis::Series("epoch".into())];
    assert_eq!(axes.map(x), [20.0, 5.0, 0.0, 2.0]);
    let absent = ChartRequest { series: Some("loss".into()), ..ChartRequest::default() };
    assert_eq!(chart(&[&run], &absent).missing, [0]);
}

#[test]
fn a_dict_of_lists_is_a_log_unless_it_has_actions() {
    let run = only_run(&[file("a.json", r#"{"step": [1, 2], "reward": [5, 6], "lr": 0.1}"#)]);
    assert_eq!(return_points(&run), [(1.0, 5.0), (2.0, 6.0)]);
    assert_eq!(
        open(&[file("params.json", r#"{"lr": 0.1, "pi": [64, 64], "vf": [64, 64]}"#)]).skipped.len(),
        1
    );
}

#[test]
fn the_example_logs_are_two_groups_of_three_seeds() {
    let runs = open_all(&files_under(&example(""), "logs.zip")).logs;
    let lines = chart(&runs.iter().collect::<Vec<_>>(), &ChartRequest::default()).lines;
    let groups: Vec<_> = lines.iter().map(|line| (line.name.as_str(), line.runs.len())).collect();
    assert_eq!(groups, [("logs.zip/a2c", 3), ("logs.zip/ppo", 3)]);
}
