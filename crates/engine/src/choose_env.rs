//! Which environment a policy is for: the one that its files name, or else the only one with its shapes.

mod fit;
mod names;
mod robots;

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::question::Question;
use episcope_envs::{EnvSpec, car_racing};
use episcope_policy::model::Model;
use episcope_policy::{PolicyError, Result, refusal};

use crate::Loaded;
use crate::doubts::Doubts;
use fit::{check_fit, nothing_fits, with_its_actions, with_its_view};
pub(crate) use names::{Mention, name_hints};

const USUAL_MAZE: &str = "MultiGrid-Labyrinth-v0";

type Env = &'static EnvSpec;

pub(crate) fn choose(loaded: &Loaded, options: &PolicyOptions, doubts: &mut Doubts) -> Result<Decided<Env>> {
    let (model, mention) = (&loaded.model, Mention::nearest(loaded));
    model.declared.tasks.acting(&options.answers)?;
    let warnings = &mut doubts.warnings;
    let chosen = match &options.env {
        Some(id) => {
            let env = with_its_view(model, episcope_envs::find(id).map_err(PolicyError::from)?, warnings);
            let env =
                robots::with_its_version(loaded, with_its_actions(loaded, env, options), options, warnings);
            check_fit(loaded, env, options).map_err(|why| refusal!("it does not fit {}: {why}", env.id))?;
            Decided::by_user(env)
        }
        None => {
            match crate::bridged::infer(mention.as_ref(), &|env| check_fit(loaded, env, options).is_ok())? {
                Some(env) => env,
                None => infer(loaded, mention.as_ref(), options, warnings)?,
            }
        }
    };
    let env = robots::with_its_forces(loaded, chosen.value, options, warnings)?;
    warnings.extend(other_version(mention.as_ref(), env));
    Ok(Decided { value: crate::tasks::scored(model, env, options, warnings)?, ..chosen })
}

/// `text` says why it is not known. The answer may be any environment; `likely` are offered.
pub(crate) fn question(text: &str, likely: &[Env]) -> PolicyError {
    let question = Question::new("env", format!("{text} Which environment shall it run on?"));
    let offer = |question: Question, env: &Env| question.or(&env.id, episcope_envs::label(&env.id));
    PolicyError::Asks(vec![likely.iter().take(8).fold(question, offer)])
}

/// The result is a true score on the version that it names, but a reader may expect the other's.
fn other_version(mention: Option<&Mention>, env: Env) -> Option<String> {
    let named = mention.filter(|mention| mention.names(env)).and_then(|mention| mention.version);
    let (name, id) = (env.name(), env.base_id());
    let version = named.filter(|version| format!("{name}-v{version}") != id.trim_end_matches("@python"));
    match env.mujoco() {
        Some(task) if named.unwrap_or(task.version.into()) < if task.robot.is_fetch() { 2 } else { 4 } => {
            Some(format!(
                "It was made for {name}-v{}, on mujoco-py. Its score here is on {id} with MuJoCo {}.",
                named.unwrap_or(task.version.into()),
                episcope_envs::mujoco::ENGINE_VERSION
            ))
        }
        _ => version.filter(|_| mention.is_some_and(|mention| mention.is_id)).map(|version| {
            format!(
                "It was made for {name}-v{version}. Its score here is on {}.",
                episcope_envs::label(&env.id)
            )
        }),
    }
}

fn infer(
    loaded: &Loaded,
    mention: Option<&Mention>,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Decided<Env>> {
    let model = &loaded.model;
    if let Some(needs) = &model.declared.needs {
        return Err(refusal!("{needs}"));
    }
    // A stated id may have settings. If they are wrong, another environment would be a poor stand-in.
    if let Some(mention) =
        mention.filter(|mention| mention.text.contains(':') && episcope_envs::find(&mention.id()).is_ok())
    {
        let env =
            with_its_actions(loaded, episcope_envs::find(mention.text).map_err(PolicyError::from)?, options);
        check_fit(loaded, env, options)
            .map_err(|why| refusal!("it does not fit {}: {why}", env.base_id()))?;
        return Ok(Decided::new(env, &mention.reason));
    }
    let adapted =
        |env: Env| with_its_actions(loaded, env.maze_for_input(model.input_len).unwrap_or(env), options);
    let built_in = episcope_envs::all().iter().filter(|env| env.bridged().is_none());
    let fitting: Vec<Env> =
        built_in.map(adapted).filter(|env| check_fit(loaded, env, options).is_ok()).collect();
    let usual_maze = fitting.iter().find(|env| env.base_id() == USUAL_MAZE);
    // A maze agent is trained on generated mazes, in order to be tested on others.
    let is_generator = |mention: &&Mention| {
        usual_maze.is_some()
            && mention.name.starts_with("MultiGrid-")
            && !fitting.iter().any(|env| mention.names(env))
    };
    let chosen = match (mention.filter(|mention| !is_generator(mention)), usual_maze) {
        (Some(mention), _) => named(loaded, mention, &fitting, options)?,
        (None, Some(env)) => Decided::new(*env, "the usual test maze; it fits every maze"),
        (None, None) => by_shapes(loaded, &fitting, options)?,
    };
    if chosen.value.maze().is_some() {
        with_its_view(
            model,
            episcope_envs::find(chosen.value.base_id()).map_err(PolicyError::from)?,
            warnings,
        );
    }
    Ok(chosen)
}

fn named(
    loaded: &Loaded,
    mention: &Mention,
    fitting: &[Env],
    options: &PolicyOptions,
) -> Result<Decided<Env>> {
    let (id, model) = (mention.id(), &loaded.model);
    let mut versions: Vec<Env> = fitting.iter().copied().filter(|env| mention.names(env)).collect();
    if versions.is_empty() {
        versions.extend(fitting.iter().copied().find(|env| mention.may_mean(env)));
    }
    let Some(&newest) = versions.first() else {
        let text = match episcope_envs::all().iter().find(|env| mention.names(env)) {
            Some(env) => {
                let why =
                    check_fit(loaded, env, options).err().map(|why| format!(": {why}")).unwrap_or_default();
                format!(
                    "{id} is {}, but it does not fit that{why}{}.",
                    mention.reason,
                    unknown_wrappers(loaded)
                )
            }
            None => format!(
                "It was trained on {id}, which is not built in; episcope-bridge can serve any Python environment."
            ),
        };
        return Err(match fitting {
            [] => refusal!("{text}"),
            _ if mention.is_another_task() => question(&text, &[]),
            _ => question(&text, &likeliest(loaded, fitting, options)),
        });
    };
    let same = versions
        .iter()
        .copied()
        .find(|env| mention.version.is_some() && env.base_id().eq_ignore_ascii_case(&id));
    let env = match (same, mention.version) {
        _ if newest.mujoco().is_some() => robots::version(mention, &versions),
        (Some(env), _) => env,
        (None, Some(0)) if newest.base_id() == car_racing::ID => {
            episcope_envs::find(&newest.id_with("camera", Some("v0"))).map_err(PolicyError::from)?
        }
        (None, Some(_)) if mention.is_id && newest.base_id() != car_racing::ID => {
            return Err(question(
                &format!("It was trained on {id}, a version that is not built in."),
                &versions,
            ));
        }
        _ => newest,
    };
    match saw_velocities(model, env) {
        Some(false) if env.hidden.is_empty() => {
            let reason = format!("{}; its last observations have no velocities", mention.reason);
            Ok(Decided::new(env.with_velocities_masked().unwrap_or(env), reason))
        }
        Some(true) if !env.hidden.is_empty() => {
            let text = format!(
                "{id} is {}, but its last observations have the velocities that this hides.",
                mention.reason
            );
            Err(question(&text, &[likeliest(loaded, fitting, options), vec![env]].concat()))
        }
        _ => Ok(Decided::new(env, &mention.reason)),
    }
}

fn unknown_wrappers(loaded: &Loaded) -> String {
    use episcope_importers::zoo_config::Change;
    let names = loaded.training.changes.iter().filter(|change| matches!(change, Change::Unknown(_)));
    names.map(|name| format!("; it was trained with {name}, which cannot be done here")).take(1).collect()
}

/// Of the environments that fit, those that its traces of training allow, each in its newest version.
fn likeliest(loaded: &Loaded, fitting: &[Env], options: &PolicyOptions) -> Vec<Env> {
    let model = &loaded.model;
    let is_newest = |env: &Env| {
        fitting.iter().find(|other| other.name() == env.name()).is_some_and(|first| first.id == env.id)
    };
    let is_plausible = |env: &Env| match saw_velocities(model, env) {
        Some(saw) => saw == env.hidden.is_empty(),
        None => (env.hidden.is_empty() || model.recurrent) && robots::is_plausible(loaded, env, options),
    };
    let (plants, others): (Vec<_>, Vec<_>) = fitting
        .iter()
        .copied()
        .filter(is_newest)
        .filter(is_plausible)
        .partition(|env| env.family == episcope_envs::plants::FAMILY);
    // Each plant has many shapes, so one is guessed only if nothing else fits.
    if others.is_empty() { plants } else { others }
}

fn by_shapes(loaded: &Loaded, fitting: &[Env], options: &PolicyOptions) -> Result<Decided<Env>> {
    let declared = &loaded.model.declared;
    match likeliest(loaded, fitting, options)[..] {
        [] => Err(nothing_fits(loaded, options)),
        // Many tasks that are not built in have a robot's sizes, but few also observe in double precision.
        [env]
            if env.mujoco().is_some_and(|task| !task.robot.is_fetch())
                && declared.observes_doubles != Some(true) =>
        {
            Err(question("Its files name no environment, and its shapes alone prove little.", &[env]))
        }
        [env] if declared.observation_space.is_some() => Ok(Decided::new(env, "its saved spaces match")),
        [env] => Ok(Decided::new(env, "assumed: the only task here with its shapes")),
        ref several => Err(question("Its files name no environment, and several have its shapes.", several)),
    }
}

/// Whether the last observations of training held velocities, if they can tell.
fn saw_velocities(model: &Model, env: Env) -> Option<bool> {
    env.velocities.first()?;
    let has_velocity = |row: &[f32]| env.velocities.iter().any(|&index| row[index] != 0.0);
    let len = env.observation_space.flat_len();
    let mut rows = model.declared.last_observations.chunks_exact(len).peekable();
    rows.peek().filter(|_| model.input_len == len)?;
    if rows.any(has_velocity) {
        return Some(true);
    }
    // Zeros prove nothing where episodes start at rest.
    let (mut lane, mut start) = (env.unmasked().lanes(1), vec![0.0; len]);
    lane.reset(0, 0);
    lane.observe(&[true], &mut start);
    has_velocity(&start).then_some(false)
}
