//! A log's `env_params`, as arguments for an environment that runs in Python.

use episcope_core::setting::Form;
use episcope_core::task::TASK;
use episcope_core::text::letters_and_digits;
use episcope_envs::foreign::needs_of;
use episcope_envs::{EnvSpec, bridged};
use serde_json::Value as Json;

use super::variant::{FILE, plain};
use crate::checkpoint::ask_to_ignore;
use episcope_policy::model::Declared;

const MOST_ARGUMENTS: usize = 100;
const LONGEST_VALUE: usize = 1_000;

fn is_plain(value: &Json) -> bool {
    value.as_array().map_or(!value.is_string() && !value.is_object(), |items| items.iter().all(is_plain))
}

/// As the settings of an id. Text, which may be a path, is not kept: such a parameter has only its name.
pub fn of(variant: &Json) -> String {
    let mut settings = Vec::new();
    for (name, value) in variant["env_params"].as_object().into_iter().flatten().take(MOST_ARGUMENTS) {
        let spelt = Some(value.to_string().replace(',', ";"))
            .filter(|text| is_plain(value) && text.len() <= LONGEST_VALUE);
        match (name.as_str(), spelt) {
            ("seed" | "render", _) => {}
            ("subtask", _) => settings.extend(value.as_u64().map(|task| format!("{TASK}={task}"))),
            (_, Some(spelt)) => settings.push(format!("{}={spelt}", plain(name))),
            (_, None) => settings.push(plain(name)),
        }
    }
    settings
        .extend(variant["algo_params"]["max_horizon"].as_u64().map(|steps| format!("max-horizon={steps}")));
    settings.join(":")
}

/// Chooses the bridge's environment of these sizes, preferring one with the log's name, and gives it what it takes.
pub fn declare(
    env_name: &str,
    settings: &str,
    sizes: (usize, usize),
    form: &mut Form,
    declared: &mut Declared,
) {
    let fitting =
        || bridged::all().filter(|env| (env.observation_space.flat_len(), env.actions.len()) == sizes);
    let is_named = |env: &&EnvSpec| letters_and_digits(&env.id).contains(&letters_and_digits(env_name));
    let chosen = fitting().find(is_named).or_else(|| fitting().next());
    let Some((env, own)) = chosen.and_then(|env| Some((env, env.family.remote()?))) else {
        declared.needs = Some(needs_of(env_name));
        return;
    };
    let (mut id, mut unused) = (env.id.clone(), Vec::new());
    for setting in settings.split(':').filter(|setting| !setting.is_empty()) {
        match setting.split_once('=').map_or((setting, false), |(name, _)| (name, true)) {
            (name, true) if own.takes(name) => id += &format!(":{setting}"),
            (name, _) if own.was_given(name) => {}
            (name, _) => unused.push(name),
        }
    }
    if !unused.is_empty() {
        let names = unused.join(", ");
        let text = format!(
            "These parameters in {FILE} do not reach {}: {names}. The bridge's --variant passes them all. Should it run without them?",
            env.id
        );
        ask_to_ignore(form, &names, &text);
    }
    declared.env = Some(id);
}
