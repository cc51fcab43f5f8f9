//! Environments in the names of files and folders.

use episcope_core::text::letters_and_digits;

use super::Env;

/// The parts of a path that inference could use.
pub(crate) fn name_hints(path: &str) -> String {
    let all: Vec<Env> = episcope_envs::all().iter().collect();
    let mut parts: Vec<_> = path.rsplit('/').take(4).filter(|part| named_in(part, &all).is_some()).collect();
    parts.reverse();
    parts.join("/")
}

/// The environment with the longest name that occurs in a file's or folder's name.
pub(super) fn named_in(part: &str, fitting: &[Env]) -> Option<Env> {
    let letters = letters_and_digits(part);
    fitting
        .iter()
        .copied()
        .filter(|env| match env.mujoco() {
            Some(task) => task.robot.is_named_in(part),
            None => letters.contains(&letters_and_digits(env.name())),
        })
        .max_by_key(|env| env.name().len())
}

pub(super) fn warn_of_other_version(part: &str, env: Env, warnings: &mut Vec<String>) {
    let prefix = format!("{}-v", env.name());
    let version =
        part.split_once(&prefix).and_then(|(_, rest)| rest.chars().next()).filter(char::is_ascii_digit);
    if let Some(id) = version.map(|digit| format!("{prefix}{digit}")).filter(|id| id != env.base_id()) {
        warnings.push(format!(
            "Its name says {id}, but {} runs here; the step limit or dynamics may differ.",
            env.id
        ));
    }
}
