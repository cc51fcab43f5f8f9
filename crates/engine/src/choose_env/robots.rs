//! Which MuJoCo task a policy is for, and which version of its rules.

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::text::letters_and_digits;
use episcope_envs::mujoco::Task;

use super::{Env, check_fit};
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

/// The texts that may name its environment, the surest first, each with how to cite it.
fn mentions(loaded: &Loaded) -> impl Iterator<Item = (&str, String)> {
    let stated =
        [(&loaded.model.declared.env, "stated in the file"), (&loaded.config.env, "stated in args.yml")];
    let stated = stated.into_iter().filter_map(|(id, reason)| Some((id.as_deref()?, reason.to_owned())));
    stated.chain(loaded.name_hints.rsplit('/').take(4).map(|part| (part, format!("named in '{part:.60}'"))))
}

/// The digit in `Hopper-v3`, `hopper_v3` or `HopperV3`.
fn version_in(text: &str, env: Env) -> Option<u8> {
    let letters = letters_and_digits(text);
    let (_, rest) = letters.split_once(&format!("{}v", letters_and_digits(env.name())))?;
    Some(rest.chars().next()?.to_digit(10)? as u8)
}

pub(super) fn named(loaded: &Loaded, options: &PolicyOptions) -> Option<Decided<Env>> {
    mentions(loaded).find_map(|(text, reason)| {
        // Settings in a stated id are kept.
        if let Ok(env) = episcope_envs::find(text)
            && text.contains(':')
        {
            return env
                .mujoco()
                .and(check_fit(loaded, env, options).ok())
                .map(|()| Decided::new(env, reason));
        }
        let is_dense = letters_and_digits(text).contains("dense");
        let is_named = |env: Env, task: &Task| {
            task.robot.is_named_in(text)
                && (!task.robot.is_fetch() || env.name().ends_with("Dense") == is_dense)
        };
        let fitting: Vec<Env> = versions(loaded, options, is_named).collect();
        let wanted = match version_in(text, fitting.first()?) {
            // Its foot changed in v5.
            Some(..5) if fitting[0].name() == "Walker2d" => Some(4),
            version => version,
        };
        let same = fitting.iter().find(|env| env.mujoco().map(|task| task.version) == wanted);
        Some(Decided::new(*same.unwrap_or(&fitting[0]), reason))
    })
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
    let is_for_another = declared.env.is_some() || loaded.config.env.is_some();
    newest.is_some_and(|newest| newest.id == env.id) && has_its_height && !was_bounded && !is_for_another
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
pub(super) fn with_its_forces(loaded: &Loaded, env: Env, warnings: &mut Vec<String>) -> Env {
    if env.id != "Ant-v3" {
        return env;
    }
    let rows = loaded.model.declared.last_observations.chunks_exact(env.observation_space.flat_len());
    let saw_forces = match deviations_and_means(loaded) {
        Some((deviations, _)) => {
            Some(deviations[FIRST_FORCE..].iter().any(|&spread| spread > DEVIATION_OF_ZEROS))
        }
        // In the air an ant feels nothing, so zeros here prove little.
        None => rows.flat_map(|row| &row[FIRST_FORCE..]).any(|&force| force != 0.0).then_some(true),
    };
    warnings.push(match saw_forces {
        Some(true) => return episcope_envs::find(&env.id_with("contact-forces", Some("true"))).unwrap_or(env),
        Some(false) => "Its statistics show that it saw only zeros for Ant's contact forces, so it gets zeros here.",
        None => "It gets zeros for Ant's contact forces, as most agents for Ant-v3 did in training. If it saw real ones, set contact-forces=true.",
    }.into());
    env
}

pub(super) fn warn_of_version(loaded: &Loaded, env: Env, warnings: &mut Vec<String>) {
    let Some(task) = env.mujoco() else { return };
    let version = mentions(loaded).find_map(|(text, _)| version_in(text, env));
    let first_with_this_engine = if task.robot.is_fetch() { 2 } else { 4 };
    let (name, id) = (env.name(), env.base_id());
    warnings.extend(match version.unwrap_or(task.version) {
        old if old < first_with_this_engine => Some(format!(
            "It was made for {name}-v{old}, on mujoco-py. Here it runs on {id} with MuJoCo {}, so its score may differ from a published one.",
            episcope_envs::mujoco::ENGINE_VERSION
        )),
        other if other != task.version => {
            Some(format!("It was made for {name}-v{other}, but runs on {id}, whose rules differ a little."))
        }
        _ => None,
    });
}
