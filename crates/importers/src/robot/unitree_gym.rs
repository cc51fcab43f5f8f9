//! The YAML of unitree_rl_gym's `deploy_mujoco.py`. The terms are only in that script.

use episcope_envs::mujoco::Model;
use episcope_envs::robot::Task;
use episcope_envs::robot::task::{MOST_DECIMATION, Signal, Term};

use super::field::{ANY, Field, GAINS, PERIODS, Result};

const FIELDS: &str = "policy_path xml_path simulation_duration simulation_dt control_decimation kps kds default_angles ang_vel_scale dof_pos_scale dof_vel_scale action_scale cmd_scale num_actions num_obs cmd_init";
const CLOCK_SECONDS: f64 = 0.8;

pub(super) fn read(root: &Field, source: &str, model: &Model) -> Result<Task> {
    root.only(FIELDS)?;
    let scaled = |signal: Signal, key: &str| -> Result<Term> {
        Ok(Term { scale: root.required(key)?.numbers(ANY)?, ..signal.into() })
    };
    let terms = vec![
        scaled(Signal::AngularVelocity, "ang_vel_scale")?,
        Signal::Gravity(None).into(),
        scaled(Signal::Command, "cmd_scale")?,
        scaled(Signal::JointPositions, "dof_pos_scale")?,
        scaled(Signal::JointVelocities, "dof_vel_scale")?,
        Signal::LastAction.into(),
        Signal::Clock { period: CLOCK_SECONDS, phases: vec![0.0, 0.25] }.into(),
    ];
    let actuators = model.actuators.len();
    let sizes = [
        ("num_actions", actuators, "the model's actuators"),
        ("num_obs", 11 + 3 * actuators, "the terms of Unitree's script"),
    ];
    for (key, size, what) in sizes {
        if let Some(stated) = root.get(key).filter(|own| own.value.as_f64() != Some(size as f64)) {
            return Err(stated.refusal(&format!("{size}, which {what} come to")));
        }
    }
    Ok(Task {
        timestep: Some(root.required("simulation_dt")?.number(PERIODS)?),
        rest: Some(root.required("default_angles")?.numbers(ANY)?),
        scale: root.required("action_scale")?.numbers(ANY)?,
        kp: Some(root.required("kps")?.numbers(GAINS)?),
        kd: Some(root.required("kds")?.numbers(GAINS)?),
        assumed: vec![
            "the terms of Unitree's script, with a clock of 0.8 s".into(),
            "the usual ranges of commands".into(),
        ],
        ..Task::new(
            source,
            root.required("control_decimation")?.count(1..=MOST_DECIMATION as usize)? as u32,
            terms,
        )
    })
}
