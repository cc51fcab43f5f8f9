//! What is different about fitting a policy to an environment that runs in Python.

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::setting::{Answers, Form};
use episcope_core::space::Space;
use episcope_core::text::letters_and_digits;
use episcope_envs::EnvSpec;
use episcope_envs::bridged::{self, RECORD};
use episcope_policy::model::{Model, PIXEL_LANES};
use episcope_policy::{Result, refusal};

use crate::Loaded;
use crate::rollout::is_recorded;

type Env = &'static EnvSpec;

/// With so many inputs the network outweighs the environment, and is better shared among workers.
const LARGE_INPUT_LEN: usize = 1_000;

/// Someone who started a bridge means its environments, unless the policy names a built-in one that it lacks.
pub(crate) fn infer(
    loaded: &Loaded,
    fits: &dyn Fn(Env) -> bool,
    warnings: &mut Vec<String>,
) -> Option<Decided<Env>> {
    let fitting: Vec<Env> = bridged::all().filter(|env| fits(env)).collect();
    let first = *fitting.first()?;
    let has_name = |env: &Env, id: &str| env.bridged().is_some_and(|own| own.description.name == id);
    let stated =
        [(&loaded.model.declared.env, "stated in the file"), (&loaded.config.env, "stated in args.yml")];
    let stated = stated.into_iter().find_map(|(id, reason)| Some((id.as_deref()?, reason)));
    if let Some((id, reason)) = stated {
        if let Some(env) = fitting.iter().find(|env| has_name(env, id)) {
            return Some(Decided::new(env, reason));
        }
        if let Some(env) = episcope_envs::find(id).ok().filter(|env| fits(env)) {
            return env.bridged().map(|_| Decided::new(env, reason));
        }
    }
    for part in loaded.name_hints.rsplit('/').take(4) {
        let is_named =
            |env: &Env| letters_and_digits(part).contains(&letters_and_digits(env.name())) && fits(env);
        // The bridge's come first in the registry, and the last of equals wins.
        if let Some(env) =
            episcope_envs::all().iter().rev().filter(is_named).max_by_key(|env| env.name().len())
        {
            return env.bridged().map(|_| Decided::new(env, format!("named in '{part:.60}'")));
        }
    }
    if let Some((id, _)) = stated {
        warnings.push(format!("It was trained on {id:.60}, but runs on {}.", first.id));
    } else if fitting.len() > 1 {
        warnings.push(format!(
            "It fits several of the bridge's environments, and runs on the first, {}.",
            first.id
        ));
    }
    Some(Decided::new(first, "the bridge serves it, and the shapes fit"))
}

/// Whether the environments in Python give a policy's pictures ready-made, as Atari's wrappers do.
fn has_prepared_pictures(model: &Model) -> bool {
    let is_prepared = |env: Env| match env.observation_space {
        Space::Image { channels: 3, channels_first: false, .. } => false,
        ref space => space.flat_len() == model.input_len,
    };
    model.declared.image.is_some() && bridged::all().any(is_prepared)
}

/// Adds the bridge's setting to a model's own, and takes away the guesses that suit only CarRacing.
pub(crate) fn describe(model: &mut Model, answers: &Answers) {
    if bridged::all().next().is_none() {
        return;
    }
    let mut form = Form::new(answers);
    form.flag(RECORD, "Record episodes", false);
    form.because("the bridge keeps every step, for a Python environment that cannot replay");
    model.info.settings.extend(form.settings);

    if has_prepared_pictures(model) {
        let scale = model.declared.preprocessing.iter().find_map(|stated| stated.value.get("pixel-scale"));
        if scale != Some("bytes") {
            model.declared.warnings.push(
                "It is given pictures just as the Python environment gives them. If training scaled them, put that step in the environment.".into(),
            );
        }
        model.declared.ready_pictures = model.declared.image.take();
        model.declared.preprocessing.clear();
    } else if bridged::all().any(|env| matches!(env.observation_space, Space::Image { .. })) {
        let unmerged = Answers::default().with("action-mapping", "unmerged");
        model.declared.preprocessing.push(Decided::new(unmerged, "as the Python environment takes them"));
    }
}

pub(crate) fn lanes(env: Env, model: &Model) -> Option<usize> {
    let copies = env.bridged()?.description.copies.max(1);
    Some(if model.input_len < LARGE_INPUT_LEN { copies } else { copies.min(PIXEL_LANES) })
}

pub(crate) fn warning(env: Env, options: &PolicyOptions) -> Option<String> {
    env.bridged().filter(|own| !own.description.reproduces)?;
    let consequence = match is_recorded(options) {
        true => "another run will give other numbers. These episodes were recorded, and replay as they were",
        false => {
            "replays and reruns will differ. To watch the episodes that were scored, set 'Record episodes'"
        }
    };
    Some(format!("{} does not reproduce an episode from its seed, so {consequence}.", env.base_id()))
}

/// For work that cannot wait for the bridge between steps.
pub(crate) fn refuse(env: &EnvSpec) -> Result<()> {
    env.bridged()
        .map_or(Ok(()), |_| Err(refusal!("{} runs in Python, where this cannot be done", env.base_id())))
}
