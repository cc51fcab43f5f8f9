//! A robot's model and contract as JSON, for the inspector, the form and `episcope robot`.

use episcope_core::choice::Choice;
use episcope_core::policy::PolicyOptions;
use episcope_core::problem::Problem;
use episcope_core::text::{brief, file_name, sentence};
use episcope_envs::mujoco::Drive;
use episcope_envs::robot::task::{Signal, Term};
use episcope_envs::robot::{Driven, Robot};
use episcope_importers::robot::Contract;
use episcope_importers::robot::task_file::{self, clip_json};
use serde_json::{Value as Json, json};

use super::machines::Assembled;
use super::{RobotFiles, check_sizes};
use crate::Loaded;

/// `draft` is the text of a `task.json`, which is checked in place of the contract.
pub(super) fn of(
    loaded: &Loaded,
    files: &RobotFiles,
    options: &PolicyOptions,
    draft: Option<&str>,
) -> Result<Json, Problem> {
    let assembled = files.assembled()?;
    let robot = match draft {
        Some(text) => files.bind(&Contract::of_answer(text)).map(Into::into),
        None => files.bound(),
    };
    let checked = robot.clone().and_then(|robot| {
        check_sizes(loaded, &robot, options)?;
        robot.env_for(None, &Default::default())
    });
    let in_words = |problem: Problem| {
        problem.questions().first().map_or(sentence(&problem.cause), |own| own.text.clone())
    };
    let robot = robot.ok();
    Ok(json!({
        "model": model(&assembled),
        "policy": { "inputs": loaded.model.input_len, "outputs": loaded.model.outputs.first().map(|output| output.width) },
        "problem": checked.err().map(in_words),
        "task": robot.as_ref().map(|robot| task_file::text(&with_model(robot, file_name(&assembled.main)))),
        "contract": robot.as_deref().map(contract),
    }))
}

/// The task as a file that names its model.
pub(super) fn with_model(robot: &Robot, model: &str) -> Json {
    let fields = task_file::write(&robot.task).as_object().cloned().unwrap_or_default();
    Json::Object([("model".into(), model.into())].into_iter().chain(fields).collect())
}

/// What is not finite becomes null.
fn driven(own: &Driven) -> Json {
    let drive = match own.actuator.drive {
        Drive::Motor { .. } => "motor",
        Drive::Position { .. } => "position",
        Drive::Other => "other",
    };
    json!({
        "name": own.joint.name,
        "actuator": own.actuator.name,
        "drive": drive,
        "rest": own.rest,
        "kp": own.kp,
        "kd": own.kd,
        "limit": own.limit[1].min(-own.limit[0]),
    })
}

fn model(Assembled { machine, main, .. }: &Assembled) -> Json {
    let model = &machine.model;
    let start = model.keyframes.first().map_or(&model.rest, |key| &key.positions);
    let names = |names: &mut dyn Iterator<Item = &String>| {
        names.filter(|name| !name.is_empty()).cloned().collect::<Json>()
    };
    let sensors = model.sensors.iter().filter(|own| !own.name.is_empty());
    json!({
        "file": file_name(main),
        "timestep": model.timestep,
        "integrator": model.integrator.name(),
        "keyframes": names(&mut model.keyframes.iter().map(|own| &own.name)),
        "sites": names(&mut model.sites.iter().map(|own| &own.name)),
        "sensors": sensors.map(|own| json!({ "name": own.name, "size": own.len })).collect::<Json>(),
        "missing": machine.missing.iter().map(|path| file_name(path)).collect::<Json>(),
        "joints": Driven::all(model, start).iter().map(driven).collect::<Json>(),
    })
}

fn contract(robot: &Robot) -> Json {
    let (task, mut start) = (&robot.task, 0);
    let slice = |(Term { signal, clip, scale, history }, size): (&Term, usize)| {
        let length = if task.is_by_frame { size } else { size * history };
        let detail = match signal {
            Signal::Gravity(Some(name)) | Signal::Sensor(name) => name.clone(),
            Signal::Clock { period, .. } => format!("{} s", brief(*period)),
            _ => String::new(),
        };
        start += length;
        json!({
            "start": start - length,
            "length": length,
            "term": signal.name(),
            "detail": detail,
            "size": size,
            "history": history,
            "scale": if scale.iter().all(|other| *other == scale[0]) { &scale[..scale.len().min(1)] } else { scale },
            "clip": clip_json(*clip),
        })
    };
    let action = |own: &Driven| {
        let mut fields = driven(own);
        (fields["joint"], fields["scale"], fields["clip"]) =
            (own.joint.name.as_str().into(), own.scale.into(), clip_json(own.clip));
        fields
    };
    let stated = task_file::write(task);
    json!({
        "source": task.source,
        "assumed": task.assumed,
        "warnings": robot.warnings,
        "timestep": robot.timestep(),
        "decimation": task.decimation,
        "step_seconds": robot.step_seconds(),
        "integrator": stated["integrator"],
        "start": task.start,
        "base": robot.machine.model.bodies[robot.base.body].name,
        "mass": robot.total_mass(),
        "seconds": task.seconds,
        "history_order": if task.is_by_frame { "frame" } else { "term" },
        "scale_first": task.scales_first,
        "command": stated["command"],
        "fall": { "tilt": task.fall_degrees, "height": task.fall_height },
        "push": stated["push"],
        "observation_size": robot.observation_len(),
        "observation": task.observation.iter().zip(robot.term_sizes()).map(slice).collect::<Json>(),
        "actions": robot.joints.iter().map(action).collect::<Json>(),
    })
}
