//! A Python environment's settings are arguments of its constructor.

use episcope_core::problem::Problem;
use episcope_core::request::MAX_HORIZON;
use episcope_core::setting::Form;
use episcope_core::task::{self, MAIN, TASK};

use super::{Bridged, Description};
use crate::EnvSpec;
use crate::registry::HORIZON;

/// The constructor's name for the task.
const SUBTASK: &str = "subtask";

impl Description {
    /// Whether the bridge's command line has set an argument.
    pub fn was_given(&self, name: &str) -> bool {
        self.given_arguments.iter().any(|given| given == name)
    }

    /// Whether an id may have a setting of this name.
    pub fn takes(&self, name: &str) -> bool {
        let is_open = self.takes_any_argument && self.fixed_arguments.iter().all(|fixed| fixed != name);
        match name {
            HORIZON => true,
            TASK => self.sub_tasks > 0,
            _ => is_open || self.arguments.iter().any(|(own, _)| own == name),
        }
    }
}

/// The bridge checks the values itself. This check only comes sooner.
fn argument(form: &mut Form, name: &str, default: Option<&str>) {
    let typed = form.text(name, name, default).unwrap_or_default();
    if form.settings.iter().all(|setting| setting.reason.is_empty()) {
        form.because("this and what follows are arguments of the constructor");
    }
    let value: String = typed.replace(',', ";").to_lowercase().split_whitespace().collect();
    let is_plain =
        |word: &str| ["", "true", "false", "null"].contains(&word) || word.parse().is_ok_and(f64::is_finite);
    if value.is_empty() || !value.split([';', '[', ']']).all(is_plain) {
        form.refuse("a number, true, false, null or a list of them; the bridge's --kwargs takes any value");
    }
    form.settings.last_mut().into_iter().for_each(|setting| setting.value = Some(value.clone()));
}

pub(super) fn configure(usual: &EnvSpec, form: &mut Form) -> Result<EnvSpec, Problem> {
    let (description, mut horizon) = (usual.data::<Bridged>().description, usual.horizon);
    if description.sub_tasks > 0 {
        form.task(TASK, "Task", description.sub_tasks, Some(MAIN));
    }
    if form.is_answered(HORIZON) {
        horizon = form.count(HORIZON, "Step limit", horizon, 1..=MAX_HORIZON);
    }
    for (name, default) in &description.arguments {
        let is_shown = !default.is_empty() && (name != SUBTASK || description.sub_tasks == 0);
        if is_shown || form.is_answered(name) {
            argument(form, name, Some(default.as_str()).filter(|default| !default.is_empty()));
        }
    }
    while let Some(name) = form.unread() {
        if !description.takes(name) {
            return Err(format!("the page cannot set its argument '{name:.40}'").into());
        }
        argument(form, name, None);
    }
    Ok(EnvSpec { horizon, ..usual.clone() })
}

impl EnvSpec {
    /// How the bridge is asked for it: by its name there, and the arguments that are not at their defaults.
    pub(super) fn address(&self) -> String {
        let mut address = self.data::<Bridged>().description.name.clone();
        for setting in self.settings.iter().filter(|setting| setting.is_changed()) {
            let value = setting.value.as_deref().unwrap_or_default();
            match setting.name.as_str() {
                HORIZON => {}
                TASK => address += &format!(":{SUBTASK}={}", task::canonical(value)),
                name => address += &format!(":{name}={value}"),
            }
        }
        address
    }
}
