//! Tasks. A policy may act for several, and an environment may score several; the two are chosen apart.

use crate::setting::{Form, SettingValues};

pub const MAIN: &str = "main";
/// The policy's settings.
pub const POLICY_TASK: &str = "policy-task";
pub const ENV_TASK: &str = "env-task";
/// The setting of an environment that has tasks.
pub const TASK: &str = "task";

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
