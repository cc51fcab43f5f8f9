use std::path::Path;

use episcope_containers::blob::Blob;
use episcope_core::curves::{Curve, XAxis, curve_of};
use episcope_core::log::TrainingRun;
use episcope_records::{InputFile, Opened, Rollout, open};
use episcope_testing::{fixture, read_json};

/// The file, or all the files in the folder, with paths that start at `relative`.
pub fn files_under(root: &Path, relative: &str) -> Vec<InputFile> {
    let path = root.join(relative);
    if !path.is_dir() {
        return vec![InputFile { path: relative.to_owned(), data: Blob::from_path(&path).unwrap() }];
    }
    let mut names: Vec<_> = path.read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    names.iter().flat_map(|name| files_under(root, &format!("{relative}/{}", name.display()))).collect()
}

pub fn fixtures(relative: &str) -> Vec<InputFile> {
    files_under(&fixture("records"), relative)
}

pub fn expected(folder: &str) -> serde_json::Value {
    read_json(&fixture(&format!("records/{folder}/expected.json")))
}

pub fn file(path: &str, content: impl AsRef<[u8]>) -> InputFile {
    InputFile { path: path.to_owned(), data: Blob::from_bytes(content.as_ref().to_vec()) }
}

#[track_caller]
pub fn open_all(files: &[InputFile]) -> Opened {
    let opened = open(files);
    assert!(
        opened.errors.is_empty() && opened.skipped.is_empty(),
        "{:?} {:?}",
        opened.errors,
        opened.skipped
    );
    opened
}

#[track_caller]
pub fn only_run(files: &[InputFile]) -> TrainingRun {
    let mut runs = open_all(files).logs;
    assert_eq!(runs.len(), 1);
    runs.remove(0)
}

#[track_caller]
pub fn only_rollout(files: &[InputFile]) -> Rollout {
    let mut rollouts = open_all(files).rollouts;
    assert_eq!(rollouts.len(), 1);
    rollouts.remove(0)
}

#[track_caller]
pub fn error_of(files: &[InputFile]) -> String {
    let opened = open(files);
    assert_eq!(opened.errors.len(), 1, "{}: {:?}", files[0].path, opened.skipped);
    opened.errors[0].to_string()
}

#[track_caller]
pub fn curve(run: &TrainingRun, series: &str) -> Curve {
    curve_of(run, series, &XAxis::Steps).unwrap().0
}

#[track_caller]
pub fn return_points(run: &TrainingRun) -> Vec<(f64, f64)> {
    curve(run, run.return_series.as_ref().unwrap()).points().collect()
}

#[track_caller]
pub fn assert_says(messages: &[String], words: &str) {
    assert!(messages.iter().any(|message| message.contains(words)), "{messages:?} lacks {words:?}");
}
