//! `params/agent.yaml`, in which Isaac Lab and its kin leave the settings of rsl_rl, rl_games and skrl.

use episcope_containers::blob::InputFile;
use episcope_core::setting::SettingValues;
use yaml_rust2::Yaml;

use super::trainer::UNSTATED;
use crate::discover::Tree;
use crate::zoo_config::{self, LARGEST_BYTES};
use episcope_policy::Result;

/// How many folders above the checkpoint's, and the name there. The last is IsaacGymEnvs'.
const PLACES: [(usize, &str); 5] = [
    (0, "params/agent.yaml"),
    (0, "agent.yaml"),
    (1, "params/agent.yaml"),
    (1, "agent.yaml"),
    (1, "config.yaml"),
];

pub fn in_run(model: &str, tree: &Tree) -> Vec<String> {
    Vec::from_iter(PLACES.iter().find_map(|(up, name)| tree.find(model, *up, name)))
}

/// Outside Isaac Lab the file may have any name.
pub fn in_run_or_given(model: &str, tree: &Tree) -> Vec<String> {
    Vec::from_iter(in_run(model, tree).pop().or_else(|| tree.only_given(is_yaml)))
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".yml")
}

/// `read` declines settings that are not those of the checkpoint. The facts then say only why there are none.
pub fn facts(
    companions: &[InputFile],
    read: &dyn Fn(&Yaml) -> Result<Option<SettingValues>>,
) -> Result<SettingValues> {
    let without = |why: &str| SettingValues::default().with(UNSTATED, why);
    let Some(file) = companions.iter().find(|file| is_yaml(&file.path)) else {
        return Ok(without("The run's params/agent.yaml is missing."));
    };
    Ok(match zoo_config::entries(&file.data.head(LARGEST_BYTES + 1)?) {
        Ok(entries) => {
            let all = entries.into_iter().map(|(key, value)| (Yaml::String(key), value));
            let other = "The YAML file that came with it does not describe its layers.";
            read(&Yaml::Hash(all.collect()))?.unwrap_or_else(|| without(other))
        }
        Err(why) => without(&format!("The YAML file that came with it cannot be used, because {why}.")),
    })
}

pub fn number(value: &Yaml) -> Option<f64> {
    value.as_f64().or(value.as_i64().map(|whole| whole as f64))
}

/// A finite number above 0, as a fact holds it.
pub fn positive(value: &Yaml) -> Option<String> {
    number(value).filter(|number| number.is_finite() && *number > 0.0).map(|number| number.to_string())
}

pub fn lists(value: &Yaml, widths: &[usize]) -> bool {
    let listed = value.as_vec().map(|items| items.iter().map(number));
    listed.is_some_and(|listed| listed.eq(widths.iter().map(|width| Some(*width as f64))))
}
