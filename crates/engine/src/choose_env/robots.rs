//! Which MuJoCo task a policy is for, and which version of its rules.

use episcope_core::policy::PolicyOptions;
use episcope_envs::mujoco::Task;
use episcope_policy::Result;

use super::{Env, Mention, check_fit};
use crate::Loaded;

/// Where Ant's contact forces start in its observation.
const FIRST_FORCE: usize = 27;
/// Statistics that only ever saw zeros keep a variance of at most 10⁻⁷.
const DEVIATION_OF_ZEROS: f64 = 1e-3;

/// Every version of a task that the policy fits, the newest first.
fn versions<'a>(
    loaded: &'a Loaded,
    options: &'a PolicyOptions,
    is_wanted: impl Fn(Env, &Task) -> bool + 'a,
) -> impl Iterator<Item = Env> + 'a {
    episcope_envs::all().iter().filter(move |env| {
        env.mujoco().is_some_and(|task| is_wanted(env, task)) && check_fit(loaded, env, options).is_ok()
    })
}

/// `versions` are those of the named task that the policy fits, the newest first.
pub(super) fn version(mention: &Mention, versions: &[Env]) -> Env {
    let wanted = match mention.version {
        // Its foot changed in v5.
        Some(..5) if versions[0].name() == "Walker2d" => Some(4),
        version => version,
    };
    versions.iter().find(|env| env.mujoco().map(|task| task.version.into()) == wanted).unwrap_or(&versions[0])
}

/// Whether its shapes, and what it saw in training, suggest this task. Any other kind of environment passes.
pub(super) fn is_plausible(loaded: &Loaded, env: Env, options: &PolicyOptions) -> bool {
    let (Some(task), declared) = (env.mujoco(), &loaded.model.declared) else { return true };
    let newest = versions(loaded, options, |_, other| other.robot.name == task.robot.name).next();
    let is_bounded = |(low, high): &(f32, f32)| low.abs().min(*high) < 1e30;
    let was_bounded =
        declared.observation_space.as_ref().is_some_and(|space| space.bounds().iter().all(is_bounded));
    // These two have the same shapes, but Walker2d's first value is its height, which training keeps above 0.8.
    let height = deviations_and_means(loaded).map(|(_, means)| means[0]);
    let height = height.or(declared.last_observations.first().map(|&height| height.into()));
    let has_its_height = match task.robot.name {
        "Walker2d" => height.is_none_or(|height| height > 0.7),
        "HalfCheetah" => height.is_none_or(|height| height <= 0.7),
        _ => true,
    };
    newest.is_some_and(|newest| newest.id == env.id) && has_its_height && !was_bounded
}

fn deviations_and_means(loaded: &Loaded) -> Option<(&[f64], &[f64])> {
    let statistics = loaded.statistics.as_ref()?.as_ref().ok()?.as_ref()?;
    (statistics.mean.len() == loaded.model.input_len).then_some((&statistics.deviation, &statistics.mean))
}

/// Ant and Reacher once had other observations, so a policy gets the version that it can take.
pub(super) fn with_its_version(
    loaded: &Loaded,
    env: Env,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Env {
    if env.mujoco().is_none() || check_fit(loaded, env, options).is_ok() {
        return env;
    }
    let Some(fitting) = versions(loaded, options, |other, _| other.name() == env.name()).next() else {
        return env;
    };
    warnings.push(format!(
        "It cannot take the observations of {}, so it runs on {}.",
        env.base_id(),
        fitting.id
    ));
    fitting
}

/// Gives an agent for Ant-v3 contact forces only if it saw any in training.
pub(super) fn with_its_forces(
    loaded: &Loaded,
    env: Env,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Env> {
    if env.id != "Ant-v3" {
        return Ok(env);
    }
    let rows = loaded.model.declared.last_observations.chunks_exact(env.observation_space.flat_len());
    let saw_forces = match deviations_and_means(loaded) {
        Some((deviations, _)) => {
            Some(deviations[FIRST_FORCE..].iter().any(|&spread| spread > DEVIATION_OF_ZEROS))
        }
        // In the air an ant feels nothing, so zeros here prove little.
        None => rows.flat_map(|row| &row[FIRST_FORCE..]).any(|&force| force != 0.0).then_some(true),
    };
    let feeling = episcope_envs::find(&env.id_with("contact-forces", Some("true"))).unwrap_or(env);
    match saw_forces {
        Some(true) => return Ok(feeling),
        Some(false) => warnings.push(
            "Its statistics show that it saw only zeros for Ant's contact forces, so it gets zeros here."
                .into(),
        ),
        None if options.env.as_deref() == Some(&env.id) => {}
        None => {
            let text = "Most agents for Ant-v3 saw only zeros for the contact forces, and its files do not show whether it did.";
            return Err(super::question(text, &[env, feeling]));
        }
    }
    Ok(env)
}
