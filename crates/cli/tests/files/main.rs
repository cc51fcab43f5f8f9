//! What the program does with the user's files: what it writes, what it cannot read, and what it gives away.
#![cfg(unix)]
#![allow(clippy::unwrap_used)]

mod companions;
mod folders;
mod grouping;
mod merging;
mod names;
mod outputs;
mod streams;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use episcope_testing::{example, items, text};
use serde_json::Value;

const PROGRAM: &str = env!("CARGO_BIN_EXE_episcope");

struct Folder(tempfile::TempDir);

struct Outcome(Output);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with_policies(names: &[&str]) -> Self {
        let folder = Self::new();
        names.iter().for_each(|name| folder.copy(&example("ppo_CartPole-v1.zip"), name));
        folder
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn write(&self, name: impl AsRef<Path>, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).and_then(|()| std::fs::write(path, bytes)).unwrap();
    }

    fn copy(&self, from: &Path, name: &str) {
        self.write(name, std::fs::read(from).unwrap());
    }

    fn link(&self, name: &str, to: &str) {
        std::os::unix::fs::symlink(to, self.path(name)).unwrap();
    }

    /// Every file with its content, hidden ones too.
    fn contents(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(self.0.path()).sort_by_file_name().into_iter().flatten();
        entries.filter_map(|entry| Some((entry.path().into(), std::fs::read(entry.path()).ok()?))).collect()
    }

    /// Runs a line of shell, in which `episcope` is the program.
    fn run(&self, line: &str) -> Outcome {
        let script = format!("episcope() {{ \"$0\" \"$@\"; }}; {line}");
        Outcome(
            Command::new("sh").current_dir(self.0.path()).args(["-c", &script, PROGRAM]).output().unwrap(),
        )
    }
}

impl Outcome {
    fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.0.stdout).into()
    }

    fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.0.stderr).into()
    }

    #[track_caller]
    fn succeeds(self) -> Self {
        assert!(self.0.status.success(), "{}", self.stderr());
        self
    }

    #[track_caller]
    fn fails_with(self, cause: &str) -> Self {
        assert!(
            self.0.status.code() == Some(1) && self.stderr().contains(cause),
            "{cause}: {}",
            self.stderr()
        );
        self
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.0.stdout).unwrap_or_else(|_| panic!("{}", self.stderr()))
    }

    /// One field of each entry of a list in the JSON.
    fn column(&self, list: &str, field: &str) -> Vec<String> {
        items(&self.json()[list]).iter().map(|entry| text(&entry[field]).into()).collect()
    }
}
