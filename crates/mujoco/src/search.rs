//! Where MuJoCo and the packages with its models may lie. Never in the current folder, which may be a stranger's.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use episcope_envs::mujoco::ENGINE_VERSION;

/// Paths, written as in `PATH`: the library, its folder, or folders of Python packages.
pub const VARIABLE: &str = "EPISCOPE_MUJOCO";

static GIVEN: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);

/// For a caller that is Python itself: where its packages are. Otherwise the Python on the `PATH` is asked.
pub fn search_packages_in(folders: Vec<PathBuf>) {
    *GIVEN.lock().unwrap_or_else(PoisonError::into_inner) = Some(folders);
}

fn listed_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect()
}

fn module_path_of(python: &str) -> Option<Vec<PathBuf>> {
    let mut command = Command::new(python);
    command.args(["-X", "utf8", "-c", "import sys; print(*sys.path, sep='\\n')"]);
    let output = command.stdin(Stdio::null()).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).lines().map(PathBuf::from).collect())
}

fn python_packages() -> Vec<PathBuf> {
    static ASKED: OnceLock<Vec<PathBuf>> = OnceLock::new();
    let ask = || ["python", "python3"].into_iter().filter_map(module_path_of).flatten().collect();
    let given = GIVEN.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let mut folders = given.unwrap_or_else(|| ASKED.get_or_init(ask).clone());
    folders.retain(|folder| folder.is_absolute());
    folders
}

/// Python is asked only once the variable's folders have been tried.
fn then_in_python(first: Vec<PathBuf>, within: &'static str) -> impl Iterator<Item = PathBuf> {
    first
        .into_iter()
        .chain(std::iter::once_with(python_packages).flatten().map(move |folder| folder.join(within)))
}

pub fn package_folders() -> impl Iterator<Item = PathBuf> {
    then_in_python(listed_in(VARIABLE), "")
}

/// The files to try, the likeliest first. They may be of any version.
pub fn libraries() -> impl Iterator<Item = PathBuf> {
    let around = |path: PathBuf| [path.clone(), path.join("mujoco"), path.join("lib"), path.join("bin")];
    let named = listed_in(VARIABLE).into_iter().filter_map(|path| std::path::absolute(path).ok());
    then_in_python(named.flat_map(around).collect(), "mujoco")
        .flat_map(|path| libraries_at(&path))
        .chain(of_the_system())
}

fn libraries_at(path: &Path) -> Vec<PathBuf> {
    if path.is_file() {
        return vec![path.into()];
    }
    let is_library = |name: &str| name == "mujoco.dll" || name.starts_with("libmujoco.");
    let entries = path.read_dir().into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().to_str().is_some_and(is_library))
        .map(|entry| entry.path())
        .collect()
}

/// Given a bare name, the loaders of macOS and Windows would look in the current folder too.
fn of_the_system() -> Vec<PathBuf> {
    let folders = if cfg!(windows) {
        listed_in("PATH")
    } else if cfg!(target_os = "macos") {
        [listed_in("DYLD_LIBRARY_PATH"), vec!["/usr/local/lib".into(), "/opt/homebrew/lib".into()]].concat()
    } else {
        return vec![format!("libmujoco.so.{ENGINE_VERSION}").into(), "libmujoco.so".into()];
    };
    folders
        .iter()
        .filter(|folder| folder.is_absolute() && folder.is_dir())
        .flat_map(|folder| libraries_at(folder))
        .collect()
}
