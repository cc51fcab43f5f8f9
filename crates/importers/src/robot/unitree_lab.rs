//! `params/deploy.yaml` of unitree_rl_lab and unitree_rl_mjlab.

use episcope_core::text::{brief, counted};
use episcope_envs::mujoco::Model;
use episcope_envs::robot::Task;
use episcope_envs::robot::task::{MOST_DECIMATION, MOST_HISTORY, Signal, Term, UNBOUNDED};
use serde_json::Value as Json;

use super::field::{ANY, Field, GAINS, PERIODS, Result, SPEEDS};
use super::joint_of_actuator;

/// The field that tells this layout from unitree_rl_gym's.
pub(super) const MARK: &str = "joint_ids_map";
const FIELDS: &str =
    "joint_ids_map step_dt stiffness damping default_joint_pos commands actions observations";
const ACTION: &str = "JointPositionAction";
const MOST_ACTUATORS: usize = 10_000;
/// The offsets and the default pose are rounded apart.
const POSE_TOLERANCE: f64 = 1e-4;

pub(super) fn read(root: &Field, source: &str, model: &Model) -> Result<Task> {
    root.only(FIELDS)?;
    let actuators = root.required(MARK)?.list(|own| own.count(0..=MOST_ACTUATORS))?;
    let joints = actuators.iter().map(|&at| joint_of_actuator(model, at)).collect::<Result<_>>()?;
    // Alone among the lists, these are in the actuators' order.
    let gains = |key: &str| -> Result<Vec<f64>> {
        let all = root.required(key)?.list(|own| own.number(GAINS))?;
        let lacking =
            |at: usize| format!("'{key}' has {}, so none for actuator {at}", counted(all.len(), "value"));
        Ok(actuators
            .iter()
            .map(|&at| all.get(at).copied().ok_or_else(|| lacking(at)))
            .collect::<std::result::Result<_, _>>()?)
    };
    let step = root.required("step_dt")?.number(PERIODS)?;
    let decimation = (step / model.timestep).round_ties_even().max(1.0);
    if decimation > f64::from(MOST_DECIMATION) {
        return Err(format!(
            "'step_dt' is over {MOST_DECIMATION} of the model's steps of {} s",
            brief(model.timestep)
        )
        .into());
    }
    let rest = root.required("default_joint_pos")?.numbers(ANY)?;
    let mut task = Task {
        timestep: Some(step / decimation),
        joints: Some(joints),
        kp: Some(gains("stiffness")?),
        kd: Some(gains("damping")?),
        ..Task::new(source, decimation as u32, Vec::new())
    };
    read_action(&root.required("actions")?, &rest, &mut task)?;
    read_observations(&root.required("observations")?, &mut task)?;
    let ranges =
        ["commands", "base_velocity", "ranges"].iter().try_fold(root.clone(), |field, key| field.get(key));
    for (key, range) in ["lin_vel_x", "lin_vel_y", "ang_vel_z"].iter().zip(&mut task.command) {
        match ranges.as_ref().and_then(|ranges| ranges.get(key)) {
            Some(own) => *range = own.range(SPEEDS)?,
            None => task.assumed.push(format!("the usual range of {key}")),
        }
    }
    Ok(Task { rest: Some(rest), ..task })
}

fn read_action(actions: &Field, rest: &[f64], task: &mut Task) -> Result<()> {
    actions.only(ACTION)?;
    let action = actions.required(ACTION)?;
    action.only("clip joint_names scale offset joint_ids")?;
    task.scale = action.optional("scale", |own| own.numbers(ANY))?.unwrap_or(vec![1.0]);
    task.clip = action.optional("clip", Field::clips)?.unwrap_or(vec![UNBOUNDED]);
    let offset = action.optional("offset", |own| own.numbers(ANY))?.unwrap_or(vec![0.0]);
    let are_near =
        rest.iter().zip(offset.iter().cycle()).all(|(rest, offset)| (rest - offset).abs() <= POSE_TOLERANCE);
    if !are_near || ![1, rest.len()].contains(&offset.len()) {
        return Err("the action's 'offset' must equal 'default_joint_pos'".into());
    }
    // Python's slice of everything is written as three nulls.
    let are_all = |ids: &Vec<Json>| {
        *ids == [Json::Null, Json::Null, Json::Null]
            || (ids.len() == rest.len() && ids.iter().enumerate().all(|(at, id)| *id == at))
    };
    match action.get("joint_ids").filter(|ids| !ids.value.as_array().is_some_and(are_all)) {
        Some(ids) => Err(ids.refusal("all the joints, in order")),
        None => Ok(()),
    }
}

fn read_observations(observations: &Field, task: &mut Task) -> Result<()> {
    for (name, field) in observations.entries()? {
        let signal = match name {
            "use_gym_history" | "scale_first" => continue,
            "base_ang_vel" => Signal::AngularVelocity,
            "projected_gravity" => Signal::Gravity(None),
            "velocity_commands" => Signal::Command,
            "joint_pos_rel" => Signal::JointPositions,
            "joint_vel_rel" => Signal::JointVelocities,
            "last_action" => Signal::LastAction,
            "gait_phase" => {
                let period = field.required("params")?.required("period")?.number(PERIODS)?;
                Signal::Clock { period, phases: vec![0.0, 0.25] }
            }
            _ => {
                return Err(format!(
                    "the term '{name:.60}' is not known; a task.json can describe a sensor or a clock"
                )
                .into());
            }
        };
        field.only("params clip scale history_length")?;
        task.observation.push(Term {
            signal,
            clip: field.optional("clip", Field::clip)?.unwrap_or(UNBOUNDED),
            scale: field.optional("scale", |own| own.numbers(ANY))?.unwrap_or(vec![1.0]),
            history: field.optional("history_length", |own| own.count(0..=MOST_HISTORY))?.unwrap_or(1).max(1),
        });
    }
    task.is_by_frame = observations.optional("use_gym_history", Field::truth)?.unwrap_or_default();
    task.scales_first = observations.optional("scale_first", Field::truth)?.unwrap_or_default();
    Ok(())
}
