//! The task on which a policy is scored.

use episcope_core::policy::PolicyOptions;
use episcope_core::task::{self, ENV_TASK, MAIN, TASK};
use episcope_envs::Env;
use episcope_policy::model::Model;

use episcope_policy::{PolicyError, Result, refusal};

/// The task that was asked for; else the one in a chosen environment's id; else the policy's own.
pub(crate) fn scored(
    model: &Model,
    env: Env,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Env> {
    let trained = model
        .declared
        .env
        .as_deref()
        .and_then(|id| episcope_envs::find(id).ok())
        .map(|env| env.id_with(TASK, None));
    let is_passed_over =
        |id: &String| !env.tasks().is_empty() && env.id_with(TASK, None) == env.base_id() && id.contains(':');
    warnings.extend(trained.filter(is_passed_over).map(|id| {
        format!(
            "It was trained on {}. Its score here is with the usual parameters, as chosen.",
            episcope_envs::label(&id)
        )
    }));
    let usual = model
        .info
        .settings
        .iter()
        .find(|setting| setting.name == ENV_TASK)
        .and_then(|setting| setting.default.as_deref());
    let (tasks, own) = (
        env.tasks(),
        Some(task::acting(&options.answers)).filter(|own| *own != MAIN).or(usual).unwrap_or(MAIN),
    );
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
        .map_err(PolicyError::from)
}
