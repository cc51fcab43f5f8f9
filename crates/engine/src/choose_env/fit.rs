//! Whether a policy's input and output fit an environment, and if not, why.

use episcope_core::policy::PolicyOptions;
use episcope_core::preprocess::Preprocessing;
use episcope_core::space::Space;
use episcope_core::text::counted;
use episcope_envs::EnvSpec;
use episcope_policy::interpret::interpret;
use episcope_policy::{PolicyError, Result, refusal};

use crate::Loaded;
use crate::arrange::Arrangement;

fn takes_observations(loaded: &Loaded, env: &EnvSpec, options: &PolicyOptions) -> bool {
    let is_as_long =
        loaded.adaptation.preprocessing.input_len(&env.observation_space) == Some(loaded.model.input_len);
    Arrangement::of(loaded, env, options).is_some()
        || (is_as_long && Arrangement::allows_plain(&loaded.model, env))
}

fn input_in_words(loaded: &Loaded) -> String {
    let declared = &loaded.model.declared;
    if let Some(space) =
        declared.observation_space.as_ref().filter(|space| !matches!(space, Space::Box { .. }))
    {
        return space.to_string();
    }
    if let Some(image) = declared.ready_pictures {
        return format!(
            "a {} × {} image with {}",
            image.height,
            image.width,
            counted(image.planes, "channel")
        );
    }
    match loaded.adaptation.preprocessing {
        Preprocessing { pixels: Some(_), .. } => "pictures".into(),
        Preprocessing { stack: 1, .. } => counted(loaded.model.input_len, "number"),
        Preprocessing { stack, .. } => {
            format!("{} in a stack of {stack}", counted(loaded.model.input_len, "number"))
        }
    }
}

pub(super) fn check_fit(loaded: &Loaded, env: &EnvSpec, options: &PolicyOptions) -> Result<()> {
    if !takes_observations(loaded, env, options) {
        return Err(refusal!(
            "the policy takes {}, but an observation is {}",
            input_in_words(loaded),
            env.observation_space
        ));
    }
    let actions = crate::adapt::action_space(loaded.adaptation.action_mapping, env)?;
    match &loaded.model.declared.action_space {
        Some(space) if !space.has_layout_of(&actions) => {
            Err(refusal!("the policy's action is {space}, but the environment's is {actions}"))
        }
        _ => interpret(&loaded.model, &actions, options).map(drop),
    }
}

pub(super) fn nothing_fits(loaded: &Loaded, options: &PolicyOptions) -> PolicyError {
    let closest = episcope_envs::all().iter().find(|env| takes_observations(loaded, env, options));
    if let Some(env) = closest.filter(|env| check_fit(loaded, env, options).is_ok()) {
        return refusal!(
            "it fits no environment here: {} has its shapes, but it seems to have been trained on another",
            env.id
        );
    }

    let why = match closest.and_then(|env| Some((env, check_fit(loaded, env, options).err()?))) {
        Some((env, why)) => format!("{} has its observation size; however, {why}", env.id),
        None => format!("none has observations of {}", input_in_words(loaded)),
    };
    refusal!("it fits no environment here: {why}. Any Python environment can be served by episcope-bridge")
}
