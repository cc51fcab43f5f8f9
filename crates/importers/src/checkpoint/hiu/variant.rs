//! `variant.json`, which names the environment, its parameters and the horizon.

use episcope_containers::blob::InputFile;
use episcope_containers::json;
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use serde_json::Value as Json;

use crate::checkpoint::ask_to_ignore;
use episcope_policy::model::Declared;
use episcope_policy::{Result, refusal};

pub const FILE: &str = "variant.json";
const LARGEST_BYTES: u64 = 1 << 20;
const NAVIGATION: &str = "navigation2d";

/// Each of `env_params`, and the settings of Navigation2D that take its numbers.
const PARAMETERS: [(&str, &[&str]); 12] = [
    ("init_position", &["init-x", "init-y"]),
    ("init_sigma", &["init-sigma"]),
    ("dynamics_sigma", &["dynamics-sigma"]),
    ("goal_position", &["goal-x", "goal-y"]),
    ("goal_threshold", &["goal-threshold"]),
    ("goal_reward", &["goal-reward"]),
    ("alpha", &["alpha"]),
    ("actuation_cost_coeff", &["actuation-cost"]),
    ("distance_cost_coeff", &["distance-cost"]),
    ("log_distance_cost_coeff", &["log-distance-cost"]),
    ("horizon", &["horizon"]),
    ("subtask", &["task"]),
];

pub(super) fn plain(text: &str) -> String {
    text.chars().filter(|letter| letter.is_ascii_alphanumeric() || "_-".contains(*letter)).take(40).collect()
}

pub fn read(file: &InputFile) -> Result<SettingValues> {
    if file.data.len() > LARGEST_BYTES {
        return Err(refusal!("{FILE} may have at most 1 MiB"));
    }
    let variant = json::parse(&episcope_policy::text::decode(&file.data.to_vec()?))
        .map_err(|why| refusal!("{FILE}: {why}"))?;
    let name = plain(variant["env_name"].as_str().ok_or_else(|| refusal!("{FILE} has no 'env_name'"))?);
    let algorithm = &variant["algo_params"];
    let mut facts = SettingValues::default().with("env-name", &name);
    let seed = [&algorithm["seed"], &variant["seed"], &variant["env_params"]["seed"]];
    facts.set("seed", seed.into_iter().find_map(Json::as_u64).map(|seed| seed.to_string()));
    facts.set("discount", algorithm["discount"].as_f64().map(|discount| discount.to_string()));
    if !name.eq_ignore_ascii_case(NAVIGATION) {
        return Ok(facts.with("arguments", super::arguments::of(&variant)));
    }
    let (mut id, mut unknown) = (NAVIGATION.to_owned(), Vec::new());
    for (key, value) in variant["env_params"].as_object().into_iter().flatten() {
        match PARAMETERS.iter().find(|(known, _)| known == key) {
            Some((_, names)) => id += &settings(key, value, names)?,
            None if ["seed", "render"].contains(&key.as_str()) => {}
            None => unknown.push(plain(key)),
        }
    }
    id += &settings("max_horizon", &algorithm["max_horizon"], &["max-horizon"])?;
    facts.set("unknown", unknown.chunks(8).next().map(|names| names.join(", ")));
    Ok(facts.with("env", id))
}

/// The part of an id that gives a value's numbers these names.
fn settings(key: &str, value: &Json, names: &[&str]) -> Result<String> {
    if value.is_null() || (key == "subtask" && value.as_f64() == Some(-1.0)) {
        return Ok(String::new());
    }
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let numbers: Option<Vec<f64>> = items.iter().map(Json::as_f64).collect();
    let expected = if names.len() == 1 { "a number" } else { "a list of two numbers" };
    let numbers = numbers.filter(|numbers| numbers.len() == names.len());
    let numbers = numbers.ok_or_else(|| refusal!("in {FILE}, '{key}' must be {expected}"))?;
    Ok(names.iter().zip(numbers).map(|(name, number)| format!(":{name}={number}")).collect())
}

/// `sizes` are those of the observation and the action.
pub fn declare(facts: &SettingValues, sizes: (usize, usize), form: &mut Form, declared: &mut Declared) {
    match (facts.get("env"), facts.get("env-name")) {
        (Some(id), _) => declared.env = Some(id.into()),
        (None, Some(name)) => {
            super::arguments::declare(name, facts.get("arguments").unwrap_or_default(), sizes, form, declared)
        }
        (None, None) if sizes == (2, 2) => {
            declared.env = Some(NAVIGATION.into());
            let text = format!(
                "There is no {FILE} to give the parameters of its task; open the whole log directory to use them. Should it run on the paper's navigation task?"
            );
            let id = episcope_envs::find(NAVIGATION).map_or(NAVIGATION.into(), |env| env.id.clone());
            declared.doubts.push(Question::new("env", text).or(id, "The paper's task"));
        }
        (None, None) => {
            declared.needs =
                Some(format!("there is no {FILE} to name its environment; open the whole log directory"));
        }
    }
    if let Some(names) = facts.get("unknown") {
        let text = format!(
            "The navigation task here has no such parameters as these in {FILE}: {names}. Should it run without them?"
        );
        ask_to_ignore(form, names, &text);
    }
}
