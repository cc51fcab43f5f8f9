//! The metadata that mjlab writes into an ONNX file: lists apart by commas, with semicolons within an entry.

use episcope_containers::blob::Blob;
use episcope_core::text::counted;
use episcope_envs::mujoco::{Integrator, Model};
use episcope_envs::robot::Task;
use episcope_envs::robot::task::{MOST_HISTORY, Signal, Term};
use prost::Message;
use serde_json::Value as Json;

use super::field::{ANY, Field, GAINS, Result};
use crate::zoo_config::LARGEST_BYTES;

const NAMES: &str = "observation_names";
const JOINTS: &str = "joint_names";

/// As much of an ONNX model as holds them.
#[derive(Message)]
struct Annotated {
    #[prost(message, repeated, tag = "14")]
    metadata: Vec<Entry>,
}

#[derive(Message)]
struct Entry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

/// Each key with its list.
pub(super) fn metadata(file: &Blob) -> Option<Json> {
    let mut entries = Annotated::decode(&file.to_vec().ok()?[..]).ok()?.metadata;
    entries.retain(|entry| entry.value.len() <= LARGEST_BYTES);
    [NAMES, JOINTS].iter().all(|key| entries.iter().any(|entry| entry.key == *key)).then_some(())?;
    let number = |text: &str| text.trim().parse::<f64>().map_or_else(|_| Json::from(text), Json::from);
    let list = |Entry { key, value }: &Entry| {
        let item = |text: &str| match text.contains(';') {
            _ if key.ends_with("_names") => text.trim().into(),
            true => text.split(';').map(number).collect(),
            false => number(text),
        };
        (key.clone(), value.split(',').map(item).collect::<Json>())
    };
    Some(Json::Object(entries.iter().map(list).collect()))
}

/// A scene's export puts `robot/` before each name.
fn in_model<'a>(name: &str, names: impl Iterator<Item = &'a String> + Clone) -> Option<String> {
    let spellings = [name.into(), format!("robot/{name}")];
    let plain = spellings.into_iter().find(|spelling: &String| names.clone().any(|own| own == spelling));
    let mut prefixed = names.filter(|own| own.split_once('/').is_some_and(|(_, rest)| rest == name));
    plain.or(prefixed.next().filter(|_| prefixed.next().is_none()).cloned())
}

pub(super) fn read(root: &Field, source: &str, model: &Model) -> Result<Task> {
    if model.actuators.is_empty() {
        return Err("the joints have actuators, but the model has none; use the scene that mjlab's export-scene writes".into());
    }
    let mut assumed =
        vec!["4 physics steps of 0.005 s, implicitfast".into(), "the usual ranges of commands".into()];
    let mut sensor =
        |name: &str, of_base: Signal| match in_model(name, model.sensors.iter().map(|own| &own.name)) {
            Some(name) => Signal::Sensor(name),
            None => {
                assumed.push(format!("the base's velocity, for want of the sensor {name}"));
                of_base
            }
        };
    let mut terms = Vec::new();
    for name in root.required(NAMES)?.list(Field::text)? {
        terms.push(Term::from(match name.as_str() {
            "base_lin_vel" => sensor("imu_lin_vel", Signal::LinearVelocity),
            "base_ang_vel" => sensor("imu_ang_vel", Signal::AngularVelocity),
            "projected_gravity" => Signal::Gravity(None),
            "joint_pos" => Signal::JointPositions,
            "joint_vel" => Signal::JointVelocities,
            "actions" => Signal::LastAction,
            "command" => Signal::Command,
            _ => {
                return Err(format!(
                    "the term '{name:.60}' is not known; a task.json can describe a sensor or a clock"
                )
                .into());
            }
        }));
    }
    adjust(root, &mut terms)?;
    let joint = |field: &Field| {
        let name = field.text()?;
        Ok(in_model(&name, model.joints.iter().map(|own| &own.name)).unwrap_or(name))
    };
    Ok(Task {
        timestep: Some(0.005),
        integrator: Some(Integrator::ImplicitFast),
        joints: Some(root.required(JOINTS)?.list(joint)?),
        rest: Some(root.required("default_joint_pos")?.numbers(ANY)?),
        scale: root.required("action_scale")?.numbers(ANY)?,
        kp: root.optional("joint_stiffness", |own| own.numbers(GAINS))?,
        kd: root.optional("joint_damping", |own| own.numbers(GAINS))?,
        assumed,
        ..Task::new(source, 4, terms)
    })
}

/// By the keys of newer files.
fn adjust(root: &Field, terms: &mut [Term]) -> Result<()> {
    let mut unflattened = vec![false; terms.len()];
    for (key, field) in root.entries()? {
        let Some(property) = key.strip_prefix("observation_terms_") else { continue };
        let items = field.list(|item| Ok(item.clone()))?;
        if items.len() != terms.len() {
            return Err(format!(
                "'{key:.60}' has {} for {}",
                counted(items.len(), "value"),
                counted(terms.len(), "term")
            )
            .into());
        }
        for ((term, item), is_unflattened) in terms.iter_mut().zip(items).zip(&mut unflattened) {
            match property {
                "scale" => term.scale = item.numbers(ANY)?,
                "clip" => term.clip = item.clip()?,
                "history_length" => term.history = item.count(0..=MOST_HISTORY)?.max(1),
                "flatten_history_dim" => *is_unflattened = item.count(0..=1)? == 0,
                _ => return Err(format!("the field '{key:.60}' is not known").into()),
            }
        }
    }
    match terms.iter().zip(unflattened).find(|(term, is_unflattened)| *is_unflattened && term.history > 1) {
        Some(_) => Err("a history is not flattened, as 'observation_terms_flatten_history_dim' says; a task.json can give its order".into()),
        None => Ok(()),
    }
}
