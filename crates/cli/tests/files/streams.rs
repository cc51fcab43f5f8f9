//! Pipes, closed streams and machines without a display.

use episcope_testing::{example, fixture};

use crate::Folder;

#[test]
fn piped_files_read_as_those_on_disk() {
    let folder = Folder::with_policies(&["model.zip"]);
    folder.copy(&example("sac_Pendulum-v1.onnx"), "sac.onnx");
    folder.copy(&fixture("records/logs/sb3/progress.csv"), "progress.csv");
    for (file, flags) in [("model.zip", ""), ("sac.onnx", "--env Pendulum-v1")] {
        let returns = |line: String| {
            folder.run(&format!("{line} {flags} --episodes 3 --json")).succeeds().json()["results"][0]["returns"].take()
        };
        let expected = returns(format!("episcope eval {file}"));
        assert_eq!(expected.as_array().unwrap().len(), 3);
        for path in ["-", "/dev/stdin"] {
            assert_eq!(returns(format!("cat {file} | episcope eval {path}")), expected);
        }
    }
    let report = |line: &str, name: &str| folder.run(line).succeeds().json()["files"][name]["series"].take();
    let piped = report("cat progress.csv | episcope inspect - --json", "/dev/stdin");
    assert!(piped.is_object() && piped == report("episcope inspect progress.csv --json", "progress.csv"));
    folder.run("episcope eval model.zip --episodes 1 --save w && cat w | episcope show -").succeeds();
}

#[test]
fn a_pipe_that_lies_in_a_folder_is_left_alone() {
    let folder = Folder::with_policies(&["runs/model.zip"]);
    folder.run("mkfifo runs/queue && episcope eval runs --episodes 1").succeeds();
}

#[test]
fn an_error_that_nobody_reads_still_gives_its_status() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let status =
        std::process::Command::new(crate::PROGRAM).args(["eval", "absent.zip"]).stderr(writer).status();
    assert_eq!(status.unwrap().code(), Some(1));
}

#[test]
fn a_machine_without_a_display_gets_no_complaint() {
    let line =
        "unset XDG_RUNTIME_DIR DISPLAY WAYLAND_DISPLAY; episcope eval model.zip --backend gpu --episodes 1";
    let stderr = Folder::with_policies(&["model.zip"]).run(line).stderr();
    assert!(!stderr.contains("XDG_RUNTIME_DIR"), "{stderr}");
}
