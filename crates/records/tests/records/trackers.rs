//! The files of Weights & Biases, MLflow and Trackio.

use episcope_containers::unpack::unpack;
use episcope_core::log::TrainingRun;
use episcope_records::{InputFile, open};
use episcope_testing::{assert_close, items, numbers, read_json, reference, text};
use serde_json::Value;

use crate::support::{
    assert_says, curve, error_of, expected, file, files_under, fixtures, only_run, open_all,
};

/// The fixtures as the trackers left them, before they were compressed.
pub fn tracked(name: &str) -> Vec<InputFile> {
    let entries =
        unpack(&fixtures(&format!("trackers/{name}"))).into_iter().filter(|entry| !entry.is_unpacked);
    let short = |path: &str| path.replace("trackers/", "").replace("mlruns.zip/", "");
    entries.map(|entry| InputFile { path: short(&entry.file.path), data: entry.file.data }).collect()
}

fn bytes_of(name: &str) -> Vec<u8> {
    tracked(name)[0].data.to_vec().unwrap()
}

#[track_caller]
pub fn assert_points(run: &TrainingRun, expected: &Value) {
    for (name, points) in expected.as_object().unwrap() {
        let actual: Vec<_> = curve(run, name).points().flat_map(|(x, y)| [x, y]).collect();
        assert_eq!(
            actual,
            items(points).iter().flat_map(numbers).collect::<Vec<_>>(),
            "{}: {name}",
            run.name
        );
    }
}

#[test]
fn every_reference_file_gives_its_runs_series_and_settings() {
    let Some(root) = reference("trackers") else { return };
    for log in items(&read_json(&root.join("expected.json"))["logs"]) {
        let path = text(&log["file"]);
        let opened = open(&files_under(&root, path.strip_suffix("/pendulum.db").unwrap_or(path)));
        assert_eq!((opened.logs.len(), opened.errors.len()), (items(&log["runs"]).len(), 0), "{path}");
        for wanted in items(&log["runs"]) {
            let is_it =
                |run: &&TrainingRun| wanted["name"].as_str().is_none_or(|name| run.name.ends_with(name));
            let run = opened.logs.iter().find(is_it).unwrap();
            assert_eq!(run.return_series.as_deref(), Some("rollout/ep_rew_mean"), "{path}");
            for (key, value) in wanted["config"].as_object().into_iter().flatten() {
                assert_eq!(opened.settings[&run.name][key], *value, "{path}");
            }
            let all = wanted["series"].as_object().unwrap();
            assert_eq!(run.series_names().count(), all.len(), "{path}");
            for (name, series) in all {
                let points: Vec<_> = curve(run, name).points().map(|(x, y)| [x, y]).collect();
                let [count, gaps] = ["count", "non_finite"].map(|key| series[key].as_u64().unwrap() as usize);
                assert_eq!(points.len(), count - gaps, "{path}: {name}");
                let ends = [numbers(&series["first"]), numbers(&series["last"])].concat();
                assert_eq!([points[0], points[points.len() - 1]].concat(), ends, "{path}: {name}");
                let mean = points.iter().map(|[_, y]| y).sum::<f64>() / points.len() as f64;
                assert_close(&[mean], &numbers(&series["mean"]), 1e-9, name);
            }
        }
    }
    let whole = files_under(&root, "wandb")[0].data.to_vec().unwrap();
    let live = only_run(&[file("run.wandb", &whole[..100_000])]);
    assert_eq!(curve(&live, "rollout/ep_rew_mean").len(), 258);
}

#[test]
fn each_tracker_gives_what_was_logged() {
    let runs = expected("trackers")["runs"].take();
    for name in ["wandb", "mlflow.db.gz", "mlruns.zip", "trackio"] {
        let opened = open(&tracked(name));
        assert_eq!((opened.logs.len(), opened.errors.len()), (4, 0), "{name}: {:?}", opened.errors);
        assert!(opened.has_secrets);
        for run in &opened.logs {
            assert_points(run, &runs[run.name.trim_start_matches("trackio/")]);
            assert_eq!(run.series_names().count(), 2, "{name}");
            assert_eq!(run.return_series.as_deref(), Some("charts/return"));
            let seconds = run.blocks[0].seconds.as_ref().unwrap();
            assert!(seconds.is_sorted() && (0.0..60.0).contains(&seconds[0]), "{name}: {seconds:?}");
        }
    }
}

#[test]
fn a_deleted_run_is_left_out_and_named() {
    assert_says(&open_all(&tracked("mlflow.db.gz")).logs[0].warnings, "skipped 1 run marked as deleted");
    let skipped: Vec<_> = open(&tracked("mlruns.zip")).skipped.iter().map(ToString::to_string).collect();
    assert_eq!(skipped.len(), 1);
    assert_says(&skipped, "marked as deleted");
}

#[test]
fn the_axis_is_the_declared_one_or_a_step_that_was_logged_or_else_the_count_of_calls() {
    let opened = open_all(&tracked("axes.wandb.gz"));
    let run = &opened.logs[0];
    assert_points(run, &expected("trackers")["axes"]);
    let axes =
        ["eval/score", "reward", "loss"].map(|name| run.find(name).unwrap().0.steps.clone().unwrap().name);
    assert_eq!(axes, ["epoch", "global_step", "_step"]);
    assert_says(&run.warnings, "\"global_step\" is the x axis");
    assert_eq!((&*run.name, &*run.group), ("sac", "sac"), "its name held the user and the host");
    assert_eq!(opened.settings["sac"]["seed"], 7);
}

#[test]
fn a_run_of_wandb_counts_once_with_its_link_and_its_own_files_and_goes_on_when_resumed() {
    let run = bytes_of("wandb");
    let mut files = vec![
        file("wandb/debug.log", "step 1 loss 3\nstep 2 loss 2\nstep 3 loss 1\n"),
        file("wandb/latest-run/run-r0.wandb", &run),
        file("wandb/run-20260101_000000-r0/files/output.log", "Episode 1, Reward: 2\nEpisode 2, Reward: 3\n"),
        file("wandb/run-20260101_000000-r0/files/wandb-summary.json", "{\"reward\": 3}"),
        file("wandb/run-20260101_000000-r0/run-r0.wandb", &run),
    ];
    assert_eq!(curve(&only_run(&files), "charts/return").len(), 12);
    files.push(file("wandb/run-20260102_000000-r0/run-r0.wandb", &run));
    assert_eq!(curve(&only_run(&files), "charts/return").len(), 24);
    files.push(file("wandb/run-20260103_000000-r9/run-r9.wandb", &run));
    let names: Vec<_> = open_all(&files).logs.into_iter().map(|run| [run.name, run.group]).collect();
    assert_eq!(names, [["dry-wind/run_1", "dry-wind"], ["dry-wind/run_2", "dry-wind"]]);
}

#[test]
fn a_cut_or_damaged_run_of_wandb_keeps_its_sound_records() {
    let mut bytes = bytes_of("axes.wandb.gz");
    let cut = only_run(&[file("run.wandb", &bytes[..bytes.len() - 3_001])]);
    assert!((1..12).contains(&curve(&cut, "reward").len()));
    assert_says(&cut.warnings, "cut short");
    assert_says(&[open(&[file("run.wandb", &bytes[..9])]).skipped[0].to_string()], "no logged numbers");
    bytes[40_000] ^= 1;
    let damaged = only_run(&[file("run.wandb", &bytes)]);
    assert_points(&damaged, &expected("trackers")["axes"]);
    assert_says(&damaged.warnings, "skipped 1 part of up to 32 KiB");
    bytes[8] ^= 1;
    assert!(error_of(&[file("run.wandb", &bytes[..20_000])]).contains("no record has the right checksum"));
}

#[test]
fn the_latest_rows_are_in_the_wal_file() {
    let [database, wal] = <[InputFile; 2]>::try_from(tracked("trackio")).unwrap();
    let [database, wal] = if wal.path.ends_with("-wal") { [database, wal] } else { [wal, database] };
    let alone = open_all(std::slice::from_ref(&database)).logs;
    assert_eq!(alone.len(), 2);
    assert_says(&alone[0].warnings, "ends in -wal");
    assert!(error_of(std::slice::from_ref(&wal)).contains("together with its .db file"));

    let mut bytes = wal.data.to_vec().unwrap();
    let with = |bytes: &[u8]| [database.clone(), file(&wal.path, bytes)];
    assert_says(&open_all(&with(&bytes[..bytes.len() - 9])).logs[0].warnings, "cut short");
    bytes[100] ^= 1;
    let damaged = open_all(&with(&bytes)).logs;
    assert_eq!(damaged.len(), 2);
    assert_says(&damaged[0].warnings, "damaged or unfinished");
    bytes[9] ^= 1;
    assert!(error_of(&with(&bytes)).contains("does not fit the database"));
}

#[test]
fn a_cut_or_circular_database_is_refused() {
    let mut bytes = bytes_of("mlflow.db.gz");
    for len in [50, bytes.len() / 2] {
        assert!(error_of(&[file("mlflow.db", &bytes[..len])]).contains("SQLite database is cut short"));
    }
    // The first page lists the pages of the schema, and now itself among them.
    assert_eq!(bytes[100], 5);
    bytes[108..112].copy_from_slice(&1u32.to_be_bytes());
    assert!(error_of(&[file("mlflow.db", &bytes)]).contains("larger than its file"));
}

#[test]
fn mlflow_s_old_and_cut_lines_are_read_and_a_metric_without_steps_goes_by_row() {
    let meta =
        "artifact_uri: file:///a\nexperiment_id: '0'\nlifecycle_stage: active\nrun_name: 'it''s: old'\n";
    let run = only_run(&[
        file("mlruns/0/f0/meta.yaml", meta),
        file("mlruns/0/f0/metrics/reward", "1000 5.0\r\n2000 6.0\r\n3000 7.0 0 data 1f\r\n4000 8"),
    ]);
    assert_eq!(run.name, "it's: old");
    assert_eq!(curve(&run, "reward").points().collect::<Vec<_>>(), [(0.0, 5.0), (1.0, 6.0), (2.0, 7.0)]);
    assert_says(&run.warnings, "cut short");
    assert!(error_of(&[file("f0/meta.yaml", &meta[..30])]).contains("cut short or damaged"));
}
