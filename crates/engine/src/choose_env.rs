//! Which environment a policy is for. Its file does not say, so shapes, names and traces of training decide.

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::text::{counted, letters_and_digits};
use episcope_envs::EnvSpec;
use episcope_policy::interpret::interpret;
use episcope_policy::model::Model;
use episcope_policy::{PolicyError, Result, refusal};

use crate::Loaded;

const USUAL_MAZE: &str = "MultiGrid-Labyrinth-v0";

type Env = &'static EnvSpec;

pub(crate) fn choose(
    loaded: &Loaded,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Decided<Env>> {
    let model = &loaded.model;
    let chosen = match &options.env {
        Some(id) => {
            let env = with_its_view(model, episcope_envs::find(id).map_err(PolicyError::Refused)?, warnings);
            check_fit(model, env, options).map_err(|why| refusal!("it does not fit {}: {why}", env.id))?;
            Decided::by_user(env)
        }
        None => infer(loaded, options, warnings)?,
    };
    let env = chosen.value;
    let spaces = [
        ("observation", &model.declared.observation_space, &env.observation_space),
        ("action", &model.declared.action_space, &env.action_space),
    ];
    for (what, saved, actual) in spaces {
        if saved.as_ref().is_some_and(|saved| !saved.has_bounds_of(actual)) {
            warnings.push(format!("It was trained with other {what} bounds than {}'s, so perhaps on another environment or through a wrapper.", env.id));
        }
    }
    match saw_velocities(model, env) {
        Some(false) if env.hidden.is_empty() => warnings.push(format!(
            "In training it saw no velocities, but {} shows them. Its NoVel form may be meant.",
            env.id
        )),
        Some(true) if !env.hidden.is_empty() && options.env.is_none() => {
            warnings.push(format!("In training it saw velocities, but {} hides them.", env.id))
        }
        _ => {}
    }
    let is_modelled = |change: &&String| !env.hidden.is_empty() && change.contains("MaskVelocity");
    for change in loaded.config.env_changes.iter().filter(|change| !is_modelled(change)) {
        // Warnings go into links, and the setting's value may hold a path.
        let setting = change.split(':').next().unwrap_or_default();
        warnings.push(format!(
            "Its configuration changed the environment with '{setting}'. That is not done here."
        ));
    }
    Ok(chosen)
}

/// A maze agent's layers fix how far it sees.
fn with_its_view(model: &Model, env: Env, warnings: &mut Vec<String>) -> Env {
    let Some(fitted) = env.maze_for_input(model.input_len).filter(|fitted| fitted.id != env.id) else {
        return env;
    };
    warnings.push(format!(
        "It cannot take the usual view of {}, so it runs on {}.",
        env.base_id(),
        episcope_envs::label(&fitted.id)
    ));
    fitted
}

fn check_fit(model: &Model, env: Env, options: &PolicyOptions) -> Result<()> {
    if model.input_len != env.observation_space.flat_len() {
        return Err(refusal!(
            "the policy takes {}, but an observation is {}",
            counted(model.input_len, "number"),
            env.observation_space
        ));
    }
    match &model.declared.action_space {
        Some(space) if !space.has_layout_of(&env.action_space) => {
            Err(refusal!("the policy's action is {space}, but the environment's is {}", env.action_space))
        }
        _ => interpret(model, &env.action_space, options).map(drop),
    }
}

fn infer(loaded: &Loaded, options: &PolicyOptions, warnings: &mut Vec<String>) -> Result<Decided<Env>> {
    let model = &loaded.model;
    let fits = |env: &Env| check_fit(model, env, options).is_ok();
    let stated = [(&model.declared.env, "stated in the file"), (&loaded.config.env, "stated in args.yml")];
    for (id, reason) in stated.iter().filter_map(|(id, reason)| Some((id.as_ref()?, reason))) {
        match episcope_envs::find(id).ok().filter(fits) {
            Some(env) => return Ok(Decided::new(env, *reason)),
            None => warnings
                .push(format!("It was trained on {id:.60}, which is not the environment that runs here.")),
        }
    }
    let all = || episcope_envs::all().iter();
    if let Some(usual) = all()
        .find(|env| env.id == USUAL_MAZE && env.maze_for_input(model.input_len).is_some_and(|env| fits(&env)))
    {
        let mazes: Vec<Env> = all().filter(|env| env.maze().is_some()).collect();
        let named = loaded
            .name_hints
            .rsplit('/')
            .take(4)
            .find_map(|part| Some((named_in(part, &mazes)?, format!("named in '{part}'"))));
        let (env, reason) = named.unwrap_or((usual, "the usual test maze; it fits every maze".into()));
        return Ok(Decided::new(with_its_view(model, env, warnings), reason));
    }
    let fitting: Vec<Env> = all().filter(fits).collect();
    if fitting.is_empty() {
        return Err(nothing_fits(model, options));
    }
    let named = loaded
        .name_hints
        .rsplit('/')
        .take(4)
        .find_map(|part| named_in(part, &fitting).map(|env| (env, part)));
    if let Some((env, part)) = named {
        warn_of_other_version(part, env, warnings);
        let is_open = env.hidden.is_empty() && model.recurrent && saw_velocities(model, env).is_none();
        if is_open {
            warnings.push(format!("A recurrent policy may be for the NoVel form of {}, which has the same shapes. Choose the environment to be sure.", env.id));
        }
        return Ok(Decided::new(env, format!("named in '{part}'")));
    }

    let is_plausible = |env: &Env| env.hidden.is_empty() == saw_velocities(model, env).unwrap_or(true);
    // Each plant has many shapes, so one is guessed only if nothing else fits.
    let is_plant = |env: &Env| env.family == episcope_envs::plants::FAMILY;
    let is_candidate = |env: &Env| is_plausible(env) && (!is_plant(env) || fitting.iter().all(is_plant));
    match fitting.iter().copied().filter(is_candidate).collect::<Vec<_>>()[..] {
        [env]
            if model.declared.observation_space.is_some()
                && (!model.recurrent || saw_velocities(model, env).is_some()) =>
        {
            Ok(Decided::new(env, "its saved spaces match"))
        }
        [env] => {
            warnings.push(format!("{} is a guess from the shapes alone, which its NoVel form and other environments share. Choose the environment to be sure.", env.id));
            Ok(Decided::new(env, "a guess from its shapes"))
        }
        ref several => {
            let ids: Vec<_> = several.iter().map(|env| env.id.as_str()).collect();
            Err(refusal!("its shapes fit {}; choose the environment", ids.join(" and ")))
        }
    }
}

fn nothing_fits(model: &Model, options: &PolicyOptions) -> PolicyError {
    let closest = episcope_envs::all().iter().find(|env| env.observation_space.flat_len() == model.input_len);
    let why = match closest.and_then(|env| Some((env, check_fit(model, env, options).err()?))) {
        Some((env, why)) => format!("{} has its observation size, but {why}", env.id),
        None => format!("none has observations of {}", counted(model.input_len, "number")),
    };
    refusal!("it fits no environment here: {why}")
}

/// The parts of a path that inference could use.
pub(crate) fn name_hints(path: &str) -> String {
    let all: Vec<Env> = episcope_envs::all().iter().collect();
    let mut parts: Vec<_> = path.rsplit('/').take(4).filter(|part| named_in(part, &all).is_some()).collect();
    parts.reverse();
    parts.join("/")
}

/// The environment with the longest name that occurs in a file's or folder's name.
fn named_in(part: &str, fitting: &[Env]) -> Option<Env> {
    let letters = letters_and_digits(part);
    fitting
        .iter()
        .copied()
        .filter(|env| letters.contains(&letters_and_digits(env.name())))
        .max_by_key(|env| env.name().len())
}

fn warn_of_other_version(part: &str, env: Env, warnings: &mut Vec<String>) {
    let prefix = format!("{}-v", env.name());
    let version =
        part.split_once(&prefix).and_then(|(_, rest)| rest.chars().next()).filter(char::is_ascii_digit);
    if let Some(id) = version.map(|digit| format!("{prefix}{digit}")).filter(|id| *id != env.id) {
        warnings.push(format!(
            "Its name says {id}, but {} runs here; the step limit or dynamics may differ.",
            env.id
        ));
    }
}

/// Whether the last observations of training held velocities, if they can tell.
fn saw_velocities(model: &Model, env: Env) -> Option<bool> {
    env.velocities.first()?;
    let has_velocity = |row: &[f32]| env.velocities.iter().any(|&index| row[index] != 0.0);
    let mut rows = model.declared.last_observations.chunks_exact(model.input_len).peekable();
    rows.peek()?;
    if rows.any(has_velocity) {
        return Some(true);
    }
    // Zeros prove nothing where episodes start at rest.
    let (mut lane, mut start) = (env.unmasked().lanes(1), vec![0.0; model.input_len]);
    lane.reset(0, 0);
    lane.observe(&[true], &mut start);
    has_velocity(&start).then_some(false)
}
