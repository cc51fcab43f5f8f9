//! Tasks. A policy may act for several, and an environment may score several; the two are chosen apart.

use crate::setting::{Form, SettingValues};

pub const MAIN: &str = "main";
/// The policy's settings.
pub const POLICY_TASK: &str = "policy-task";
pub const ENV_TASK: &str = "env-task";
/// The setting of an environment that has tasks.
pub const TASK: &str = "task";

/// The writer of a log with a column for each task.
pub const LOG_WRITER: &str = "HIU-SAC";

/// `main`, and the numbers of the sub-tasks.
pub fn names(sub_tasks: usize) -> impl Iterator<Item = String> {
    std::iter::once(MAIN.into()).chain((0..sub_tasks).map(|index| index.to_string()))
}

pub fn label(name: &str) -> String {
    if name == MAIN { "Main task".into() } else { format!("Sub-task {name}") }
}

/// Research code writes −1 for the main task.
pub fn canonical(name: &str) -> &str {
    match name.trim() {
        name if name == "-1" || name.eq_ignore_ascii_case(MAIN) => MAIN,
        name => name,
    }
}

/// The policy task that a policy's answers choose.
pub fn acting(answers: &SettingValues) -> &str {
    answers.get(POLICY_TASK).map_or(MAIN, canonical)
}

impl Form<'_> {
    pub fn task(
        &mut self,
        name: &str,
        title: &str,
        sub_tasks: usize,
        default: Option<&str>,
    ) -> Option<String> {
        let choices = names(sub_tasks).map(|name| (name.clone(), label(&name)));
        self.among(name, title, choices.collect(), default)
    }
}

/// Why an environment that an HIU-SAC log names, other than navigation, does not run here.
pub fn needs_of(env_name: &str) -> String {
    let lack = match env_name.to_lowercase().as_str() {
        "reacher" | "pusher" | "centauro" => {
            "needs the PyBullet simulator and the robolearn_envs package, which run only in Python"
        }
        _ => "is not an environment here",
    };
    format!(
        "it was trained on '{env_name:.40}', which {lack}; start episcope-bridge to run it. Its curves, and its policy and Q maps at a typed observation, need no simulator"
    )
}
