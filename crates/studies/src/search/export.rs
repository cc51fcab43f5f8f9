//! A failure as its start and its disturbances, within a Python script where Gymnasium has the task.

use episcope_core::disturbance::DELAY;
use episcope_core::episode::Channel;
use episcope_core::problem::Problem;
use episcope_core::search::{Failure, Search};
use serde_json::{Map, Value, json};

const SCRIPT: &str = include_str!("reproduce.py");
/// Where the script takes the data.
const BLANK: &str = r#"json.loads("{}")"#;

/// The ending of the file's name, and its text.
pub fn export(search: &Search, failure: &Failure) -> Result<(&'static str, String), Problem> {
    let played = failure.played.as_ref().ok_or("Play this failure first.")?;
    let (env, trace) = (episcope_envs::find(&search.env)?, &played.trace);
    let rows = |channels: &[Channel], kind: &str| {
        let own = Vec::from_iter(channels.iter().filter(|channel| channel.name.starts_with(kind)));
        let row = |step: usize| own.iter().map(|channel| json!(channel.values.get(step))).collect::<Value>();
        if own.is_empty() { Value::Null } else { (0..trace.steps()).map(row).collect() }
    };
    // A robot is nothing without its contract.
    let base = if env.is_robot() { &env.id } else { env.base_id() };
    let (mut parameters, usual) = (Map::new(), episcope_envs::find(base)?.parameters());
    for (index, (own, &value)) in env.parameters().iter().zip(&played.parameters).enumerate() {
        if usual.get(index).is_none_or(|usual| usual.value != value) {
            parameters.insert(own.quantity.key(), value.into());
        }
    }
    let is_parameter = |name: &str| env.parameters().iter().any(|own| own.quantity.key() == name);
    let settings = env.settings.iter().filter(|setting| setting.is_changed() && !is_parameter(&setting.name));
    let delay = search.settings.scoring.get(DELAY).and_then(|delay| delay.trim().parse::<f64>().ok());
    let data = json!({
        "env": base,
        "settings": Map::from_iter(settings.map(|setting| (setting.name.clone(), json!(setting.value)))),
        "parameters": parameters,
        "hidden": env.hidden,
        "horizon": search.terms.horizon,
        "seed": played.seed,
        "start": trace.state_at(0).filter(|_| env.family.start_draws() > 0),
        "delay": delay.unwrap_or(0.0) as u32,
        "pushes": rows(&trace.disturbances, "push"),
        "observation_noise": rows(&trace.disturbances, "observation"),
        "action_noise": rows(&trace.disturbances, "action"),
        "actions": rows(&trace.actions, ""),
        "ending": failure.ending,
        "steps": failure.steps,
        "return": failure.total_return,
        "last_state": trace.state_at(trace.steps()),
    });
    // JSON's escapes are all Python's too, so the data stays text whatever it holds.
    let literal = Value::from(data.to_string());
    Ok(match env.is_gymnasiums() {
        true => ("py", SCRIPT.replacen(BLANK, &format!("json.loads({literal})"), 1)),
        false => ("json", data.to_string()),
    })
}
