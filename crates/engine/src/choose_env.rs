//! Which environment a policy is for: the one that its files name, or else the only one with its shapes.

mod fit;
mod names;

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::question::Question;
use episcope_envs::fit::{Evidence, Guess, Variant};
use episcope_envs::foreign::how_to_serve;
use episcope_envs::{Env, EnvSpec};
use episcope_policy::model::Model;
use episcope_policy::{PolicyError, Result, refusal};

use crate::Loaded;
use crate::doubts::Doubts;
use fit::{check_fit, nothing_fits};
pub(crate) use names::{Mention, name_hints};

pub(crate) fn choose(loaded: &Loaded, options: &PolicyOptions, doubts: &mut Doubts) -> Result<Decided<Env>> {
    let (model, mention) = (&loaded.model, Mention::nearest(loaded));
    model.declared.tasks.acting(&options.answers)?;
    let warnings = &mut doubts.warnings;
    let statistics = loaded.statistics.as_ref().and_then(|read| read.as_ref().ok()?.as_ref());
    let statistics = statistics.filter(|statistics| statistics.mean.len() == model.input_len);
    let policy = Evidence {
        input_len: model.input_len,
        fits: &|env| check_fit(loaded, env, options).is_ok(),
        observation_space: model.declared.observation_space.as_ref(),
        observes_doubles: model.declared.observes_doubles,
        last_observations: &model.declared.last_observations,
        means: statistics.map_or(&[], |statistics| &statistics.mean),
        deviations: statistics.map_or(&[], |statistics| &statistics.deviation),
    };
    let Decided { value: env, reason } = match &options.env {
        Some(id) => {
            let env = episcope_envs::find(id).map_err(PolicyError::from)?;
            let Variant { env, warning } =
                env.fit().variant_for(&env, &policy).unwrap_or(Variant { env, warning: None });
            warnings.extend(warning);
            check_fit(loaded, &env, options).map_err(|why| refusal!("it does not fit {}: {why}", env.id))?;
            Decided::by_user(env)
        }
        None => match crate::bridged::infer(mention.as_ref(), policy.fits)? {
            Some(env) => env,
            None => infer(loaded, &policy, mention.as_ref(), options, warnings)?,
        },
    };
    let settled = env.fit().settle(env.clone(), &policy, options.env.as_ref() == Some(&env.id));
    let Variant { env, warning } = settled.map_err(|open| question(open.text, &open.likely))?;
    warnings.extend(warning.into_iter().chain(other_version(mention.as_ref(), &env)));
    Ok(Decided::new(crate::tasks::scored(model, env, options, warnings)?, reason))
}

/// `text` says why it is not known. The answer may be any environment; `likely` are offered.
pub(crate) fn question(text: &str, likely: &[Env]) -> PolicyError {
    let question = Question::new("env", format!("{text} Which environment shall it run on?"));
    let offer = |question: Question, env: &Env| crate::tabular::offer(question, env);
    PolicyError::Asks(vec![likely.iter().take(8).fold(question, offer)])
}

/// The result is a true score on the version that it names, but a reader may expect the other's.
fn other_version(mention: Option<&Mention>, env: &EnvSpec) -> Option<String> {
    let mention = mention.filter(|mention| mention.names(env));
    env.fit().about_version(env, mention.and_then(|mention| mention.version)).or_else(|| {
        let named = format!("{}-v{}", env.name(), mention.filter(|mention| mention.is_id)?.version?);
        (named != env.family.remote().map_or(env.base_id(), |remote| &remote.name)).then(|| {
            format!("It was made for {named}. Its score here is on {}.", episcope_envs::label(&env.id))
        })
    })
}

fn infer(
    loaded: &Loaded,
    policy: &Evidence,
    mention: Option<&Mention>,
    options: &PolicyOptions,
    warnings: &mut Vec<String>,
) -> Result<Decided<Env>> {
    if let Some(needs) = &loaded.model.declared.needs {
        return Err(refusal!("{needs}"));
    }
    // Other versions are in the registry themselves.
    let variant = |env: &Env| {
        env.fit().variant_for(env, policy).filter(|variant| variant.env.base_id() == env.base_id())
    };
    if let Some(mention) = mention
        && let Some(env) = mention.with_settings()?
    {
        let env =
            variant(&env).filter(|variant| variant.warning.is_none()).map_or(env, |variant| variant.env);
        check_fit(loaded, &env, options)
            .map_err(|why| refusal!("it does not fit {}: {why}", env.base_id()))?;
        return Ok(Decided::new(env, &mention.reason));
    }
    let built_in = episcope_envs::all().iter().filter(|env| !env.is_remote()).map(Env::from);
    let adapted = built_in.map(|env| variant(&env).map_or(env, |variant| variant.env));
    let fitting: Vec<Env> = adapted.filter(|env| (policy.fits)(env)).collect();
    let is_named = mention.is_some_and(|mention| fitting.iter().any(|env| mention.names(env)));
    let stand_in = fitting.iter().filter(|_| !is_named).find_map(|env| {
        Some(Decided::new(env.clone(), env.fit().stands_in(env, mention.map(|mention| &*mention.name))?))
    });
    let chosen = match (stand_in, mention) {
        (Some(stand_in), _) => stand_in,
        (None, Some(mention)) => named(loaded, policy, mention, &fitting, options)?,
        (None, None) => by_shapes(loaded, policy, &fitting, options)?,
    };
    let usual = episcope_envs::find(chosen.value.base_id()).map_err(PolicyError::from)?;
    warnings.extend(variant(&usual).and_then(|variant| variant.warning));
    Ok(chosen)
}

fn named(
    loaded: &Loaded,
    policy: &Evidence,
    mention: &Mention,
    fitting: &[Env],
    options: &PolicyOptions,
) -> Result<Decided<Env>> {
    let (id, model) = (mention.id(), &loaded.model);
    let mut versions: Vec<Env> = fitting.iter().filter(|env| mention.names(env)).cloned().collect();
    if versions.is_empty() {
        versions.extend(fitting.iter().find(|env| mention.may_mean(env)).cloned());
    }
    let Some(newest) = versions.first() else {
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
            None => format!("It was trained on {id}, which is not built in. {}", how_to_serve(&id)),
        };
        return Err(match fitting {
            [] => refusal!("{text}"),
            _ if mention.is_another_task() => question(&text, &[]),
            _ => question(&text, &likeliest(model, policy, fitting)),
        });
    };
    let is_same = |env: &&Env| mention.version.is_some() && env.base_id().eq_ignore_ascii_case(&id);
    let env =
        match newest.fit().version_for(&versions, mention.version).or(versions.iter().find(is_same).cloned())
        {
            Some(env) => env,
            None if mention.is_id && mention.version.is_some() => {
                return Err(question(
                    &format!("It was trained on {id}, a version that is not built in. {}", how_to_serve(&id)),
                    &versions,
                ));
            }
            None => newest.clone(),
        };
    match saw_velocities(model, &env) {
        Some(false) if env.hidden.is_empty() => {
            let reason = format!("{}; its last observations have no velocities", mention.reason);
            Ok(Decided::new(env.with_velocities_masked().unwrap_or(env), reason))
        }
        Some(true) if !env.hidden.is_empty() => {
            let text = format!(
                "{id} is {}, but its last observations have the velocities that this hides.",
                mention.reason
            );
            Err(question(&text, &[likeliest(model, policy, fitting), vec![env]].concat()))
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
fn likeliest(model: &Model, policy: &Evidence, fitting: &[Env]) -> Vec<Env> {
    let is_newest = |env: &&Env| {
        fitting.iter().find(|other| other.name() == env.name()).is_some_and(|first| first.id == env.id)
    };
    let guess = |env: &Env| env.fit().guess(env, policy);
    let is_plausible = |env: &&Env| match saw_velocities(model, env) {
        _ if guess(env) == Guess::RuledOut => false,
        Some(saw) => saw == env.hidden.is_empty(),
        None => env.hidden.is_empty() || model.recurrent,
    };
    let plausible = fitting.iter().filter(is_newest).filter(is_plausible).cloned();
    let (last_resorts, others): (Vec<_>, Vec<_>) = plausible.partition(|env| guess(env) == Guess::LastResort);
    if others.is_empty() { last_resorts } else { others }
}

fn by_shapes(
    loaded: &Loaded,
    policy: &Evidence,
    fitting: &[Env],
    options: &PolicyOptions,
) -> Result<Decided<Env>> {
    match &likeliest(&loaded.model, policy, fitting)[..] {
        [] => Err(nothing_fits(loaded, options)),
        only @ [env] if env.fit().guess(env, policy) == Guess::Unproven => {
            Err(question("Its files name no environment, and its shapes alone prove little.", only))
        }
        [env] if policy.observation_space.is_some() => {
            Ok(Decided::new(env.clone(), "its saved spaces match"))
        }
        [env] => Ok(Decided::new(env.clone(), "assumed: the only task here with its shapes")),
        several => Err(question("Its files name no environment, and several have its shapes.", several)),
    }
}

/// Whether the last observations of training held velocities, if they can tell.
fn saw_velocities(model: &Model, env: &EnvSpec) -> Option<bool> {
    env.velocities.first()?;
    let has_velocity = |row: &[f32]| env.velocities.iter().any(|&index| row[index] != 0.0);
    let len = env.observation_space.flat_len();
    let mut rows = model.declared.last_observations.chunks_exact(len).peekable();
    rows.peek().filter(|_| model.input_len == len)?;
    if rows.any(has_velocity) {
        return Some(true);
    }
    // Zeros prove nothing where episodes start at rest.
    let (mut lane, mut start) = (env.unmasked().lanes(1).ok()?, vec![0.0; len]);
    lane.reset(0, 0);
    lane.observe(&[true], &mut start);
    has_velocity(&start).then_some(false)
}
