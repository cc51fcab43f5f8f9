//! The task on which a policy is scored, and every policy task's return on every one.

use std::rc::Rc;

use episcope_core::examination::TaskMatrix;
use episcope_core::policy::PolicyOptions;
use episcope_core::request::Job;
use episcope_core::statistics::Summary;
use episcope_core::task::{self, ENV_TASK, MAIN, POLICY_TASK, TASK};
use episcope_envs::EnvSpec;
use episcope_policy::model::LANES;

use episcope_policy::{PolicyError, Result, refusal};

use crate::{Agent, Loaded, Simulator};

/// The task that was asked for; else that of a chosen environment; else the acting sub-policy's own.
pub(crate) fn scored(env: &'static EnvSpec, options: &PolicyOptions) -> Result<&'static EnvSpec> {
    let (tasks, own) = (env.tasks(), task::acting(&options.answers));
    let is_chosen = options.env.as_ref().is_some_and(|id| id.contains(&format!(":{TASK}=")));
    let wanted = match options.answers.get(ENV_TASK).map(task::canonical) {
        Some(MAIN) if tasks.is_empty() => return Ok(env),
        Some(_) if tasks.is_empty() => {
            return Err(refusal!("{} has no sub-tasks, so '{ENV_TASK}' must be main", env.base_id()));
        }
        Some(wanted) if tasks.contains(&wanted) => wanted,
        Some(wanted) => {
            return Err(refusal!("'{ENV_TASK}' must be one of {}, not '{wanted:.40}'", tasks.join(", ")));
        }
        None if !is_chosen && own != MAIN && tasks.contains(&own) => own,
        None => return Ok(env),
    };
    episcope_envs::find(&env.id_with(TASK, Some(wanted).filter(|name| *name != MAIN)))
        .map_err(PolicyError::Refused)
}

/// Every cell has the same seeds.
pub fn task_matrix(loaded: &Rc<Loaded>, options: &PolicyOptions, job: &Job) -> Result<TaskMatrix> {
    let env = Agent::new(loaded, options)?.env;

    let mut matrix = TaskMatrix {
        policy: String::new(),
        env: env.id_with(TASK, None),
        policy_tasks: loaded.model.declared.tasks.names(),
        env_tasks: env.tasks().into_iter().map(Into::into).collect(),
        seed: job.first_seed,
        episodes: job.episodes,
        stochastic: job.stochastic,
        returns: Vec::new(),
    };
    if matrix.env_tasks.is_empty() {
        return Err(refusal!("{} has only one task", env.base_id()));
    }
    for acting in &matrix.policy_tasks {
        let cell = |scored: &String| {
            let answers = options.answers.clone().with(POLICY_TASK, acting).with(ENV_TASK, scored);
            let agent = Agent::new(loaded, &PolicyOptions { answers, outputs: None, ..options.clone() })?;
            let table = Simulator::new(Rc::new(agent), LANES)?.run(job, &mut drop)?;
            let summary = Summary::of(&table, None).ok_or_else(|| refusal!("no episodes were run"))?;
            let (low, high) = summary.ci95.unwrap_or((f64::NAN, f64::NAN));
            Ok([summary.mean, low, high])
        };
        matrix.returns.push(matrix.env_tasks.iter().map(cell).collect::<Result<_>>()?);
    }
    Ok(matrix)
}
