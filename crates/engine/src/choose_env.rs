//! Which environment a policy is for. Its file does not say, so shapes, names and traces of training decide.

mod fit;
mod names;
mod robots;

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_envs::{EnvSpec, car_racing};
use episcope_policy::model::Model;
use episcope_policy::zoo_config::{as_preprocessing, is_time_feature};
use episcope_policy::{PolicyError, Result, refusal};

use crate::Loaded;
use crate::arrange::Arrangement;
use fit::{check_fit, nothing_fits, with_its_actions, with_its_view};
pub(crate) use names::name_hints;
use names::{named_in, warn_of_other_version};

const USUAL_MAZE: &str = "MultiGrid-Labyrinth-v0";

type Env = &'static EnvSpec;

pub(crate) fn choose(
    loaded: &Loaded,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Decided<Env>> {
    let model = &loaded.model;
    model.declared.tasks.acting(&options.answers)?;
    let chosen = match &options.env {
        Some(id) => {
            let env = with_its_view(model, episcope_envs::find(id).map_err(PolicyError::Refused)?, warnings);
            let env =
                robots::with_its_version(loaded, with_its_actions(loaded, env, options), options, warnings);
            check_fit(loaded, env, options).map_err(|why| refusal!("it does not fit {}: {why}", env.id))?;
            Decided::by_user(env)
        }
        None => match crate::bridged::infer(loaded, &|env| check_fit(loaded, env, options).is_ok(), warnings)
            .or_else(|| robots::named(loaded, options))
        {
            Some(env) => env,
            None => infer(loaded, options, warnings)?,
        },
    };
    let env = robots::with_its_forces(loaded, chosen.value, warnings);
    robots::warn_of_version(loaded, env, warnings);
    let env = crate::tasks::scored(model, env, options, warnings)?;
    let chosen = Decided { value: env, ..chosen };
    let (preprocessing, actions) =
        (loaded.adaptation.preprocessing, crate::adapt::action_space(loaded.adaptation.action_mapping, env)?);
    let arrangement = Arrangement::of(loaded, env, options);
    let observations = model
        .declared
        .observation_space
        .as_ref()
        .filter(|_| preprocessing.keeps_observations() && arrangement.is_none());

    let spaces = [
        ("observation", observations, &env.observation_space),
        ("action", model.declared.action_space.as_ref(), &actions),
    ];
    for (what, saved, actual) in spaces {
        if saved.is_some_and(|saved| !saved.has_bounds_of(actual)) {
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
    let is_modelled = |change: &&String| match as_preprocessing(change) {
        Some(meaning) => {
            meaning.get("frame-stack").is_none() || preprocessing.stack > 1 || change.ends_with(" 1")
        }
        None if is_time_feature(change) => arrangement.as_ref().is_some_and(Arrangement::has_time),
        None => !env.hidden.is_empty() && change.contains("MaskVelocity"),
    };
    for change in loaded.config.env_changes.iter().filter(|change| !is_modelled(change)) {
        // Warnings go into links, and the setting's value may hold a path.
        let setting = change.split(':').next().unwrap_or_default();
        warnings.push(format!(
            "Its configuration changed the environment with '{setting}'. That is not done here."
        ));
    }
    Ok(chosen)
}

/// Only CarRacing gives pictures.
fn for_pictures(loaded: &Loaded, env: Env, warnings: &mut Vec<String>) -> Decided<Env> {
    let stated = [&loaded.model.declared.env, &loaded.config.env].into_iter().flatten();
    let named = stated
        .map(String::as_str)
        .chain(loaded.name_hints.rsplit('/').take(4))
        .find(|part| named_in(part, &[env]).is_some());
    let Some(part) = named else {
        warnings.push(format!(
            "{} is a guess: it is the only environment here that gives pictures.",
            env.base_id()
        ));
        return Decided::new(env, "a guess from its shapes");
    };
    if part.contains("CarRacing-v0") {
        warnings.push("It was made for CarRacing-v0, whose camera and pixels differ from v3's, and so may its score. The environment's setting camera=v0 gives that camera.".into());
    } else {
        warn_of_other_version(part, env, warnings);
    }
    Decided::new(env, format!("named in '{part:.60}'"))
}

fn infer(loaded: &Loaded, options: &PolicyOptions, warnings: &mut Vec<String>) -> Result<Decided<Env>> {
    let model = &loaded.model;
    let fits = |env: &Env| check_fit(loaded, env, options).is_ok();
    let has_pixels = loaded.adaptation.preprocessing.pixels.is_some();
    if let Some(needs) = &model.declared.needs {
        return Err(refusal!("{needs}"));
    }
    // Another environment would be a poor stand-in for one whose stated settings are wrong.
    if let Some(id) = model
        .declared
        .env
        .as_deref()
        .filter(|id| id.split_once(':').is_some_and(|(name, _)| episcope_envs::find(name).is_ok()))
    {
        episcope_envs::find(id).map_err(PolicyError::Refused)?;
    }

    let stated = [(&model.declared.env, "stated in the file"), (&loaded.config.env, "stated in args.yml")];
    for (id, reason) in stated.iter().filter_map(|(id, reason)| Some((id.as_ref()?, reason))) {
        match episcope_envs::find(id).ok().map(|env| with_its_actions(loaded, env, options)).filter(fits) {
            Some(env) => return Ok(Decided::new(env, *reason)),
            None if has_pixels && id.starts_with("CarRacing") => {}
            None => warnings
                .push(format!("It was trained on {id:.60}, which is not the environment that runs here.")),
        }
    }
    let racing = episcope_envs::find(car_racing::ID).map(|env| with_its_actions(loaded, env, options));
    if let Some(env) = racing.ok().filter(fits) {
        return Ok(for_pictures(loaded, env, warnings));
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
    let fitting: Vec<Env> =
        all().filter(fits).filter(|env| robots::is_plausible(loaded, env, options)).collect();
    if fitting.is_empty() {
        return Err(nothing_fits(loaded, options));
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

/// Whether the last observations of training held velocities, if they can tell.
fn saw_velocities(model: &Model, env: Env) -> Option<bool> {
    env.velocities.first()?;
    let has_velocity = |row: &[f32]| env.velocities.iter().any(|&index| row[index] != 0.0);
    let mut rows = model.declared.last_observations.chunks_exact(env.observation_space.flat_len()).peekable();
    rows.peek()?;
    if rows.any(has_velocity) {
        return Some(true);
    }
    // Zeros prove nothing where episodes start at rest.
    let (mut lane, mut start) = (env.unmasked().lanes(1), vec![0.0; env.observation_space.flat_len()]);
    lane.reset(0, 0);
    lane.observe(&[true], &mut start);
    has_velocity(&start).then_some(false)
}
