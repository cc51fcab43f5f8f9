//! What is different about fitting a policy to an environment that runs in Python.

use episcope_core::policy::{Decided, PolicyOptions};
use episcope_core::question::Question;
use episcope_core::setting::{Form, SettingValues};
use episcope_core::space::Space;
use episcope_envs::bridged::{self, RECORD};
use episcope_envs::{Env, EnvSpec};
use episcope_policy::model::{Model, PIXEL_LANES};
use episcope_policy::{Result, refusal};

use crate::choose_env::{Mention, question};
use crate::rollout::is_recorded;

/// With so many inputs the network outweighs the environment, and is better shared among workers.
const LARGE_INPUT_LEN: usize = 1_000;

/// No built-in environment forbids an action, but one in Python may, and the bridge does not pass that on.
pub(crate) fn about_action_mask(env: &EnvSpec, model: &Model, answers: &SettingValues) -> Option<Question> {
    let input = env.family.remote().and(model.declared.action_mask.as_ref())?;
    let text = format!(
        "Its input '{input}' takes the legal actions, which the environment's observation does not hold. If they vary, put them in the observation under that name. Is every action always legal?"
    );
    let answer = format!("{},{input}=ones", answers.get("feed").unwrap_or_default());
    Some(Question::new("feed", text).or(answer.trim_start_matches(','), "Every action is always legal"))
}

/// Someone who started a bridge means its environments, unless the policy names a built-in one that it lacks.
pub(crate) fn infer(
    mention: Option<&Mention>,
    fits: &dyn Fn(&EnvSpec) -> bool,
) -> Result<Option<Decided<Env>>> {
    let fitting: Vec<Env> = bridged::all().filter(|env| fits(env)).map(Env::from).collect();
    let Some(mention) = mention.filter(|_| !fitting.is_empty()) else {
        return match &fitting[..] {
            [] => Ok(None),
            [env] => Ok(Some(Decided::new(env.clone(), "the bridge serves it, and the shapes fit"))),
            _ => Err(question("It fits several of the bridge's environments.", &fitting)),
        };
    };
    if let Some(env) = mention.with_settings()? {
        return Ok(env.is_remote().then(|| Decided::new(env, &mention.reason)));
    }
    let has_id = |env: &&Env| {
        env.family.remote().is_some_and(|own| [&mention.id(), mention.text].contains(&&*own.name))
    };
    if let Some(env) = fitting.iter().find(has_id).or(fitting.iter().find(|env| mention.names(env))) {
        return Ok(Some(Decided::new(env.clone(), &mention.reason)));
    }
    if episcope_envs::all().iter().any(|env| mention.names(env) && fits(env)) {
        return Ok(None);
    }
    if let [env] = fitting.iter().filter(|env| mention.may_mean(env)).collect::<Vec<_>>()[..] {
        return Ok(Some(Decided::new(env.clone(), &mention.reason)));
    }
    Err(question(
        &format!("It was trained on {}, which the bridge does not serve under that name.", mention.id()),
        &fitting,
    ))
}

/// Whether the environments in Python give a policy's pictures ready-made, as Atari's wrappers do.
fn has_prepared_pictures(model: &Model) -> bool {
    let is_prepared = |env: &EnvSpec| match env.observation_space {
        Space::Image { channels: 3, channels_first: false, .. } => false,
        ref space => space.flat_len() == model.input_len,
    };
    model.declared.image.is_some() && bridged::all().any(is_prepared)
}

/// Adds the bridge's setting to a model's own, and takes away the guesses that suit only built-in environments.
pub(crate) fn describe(model: &mut Model, answers: &SettingValues) {
    if bridged::all().next().is_none() {
        return;
    }
    let mut form = Form::new(answers);
    form.flag(RECORD, "Record episodes", false);
    form.because("the bridge keeps every step, for a Python environment that cannot replay");
    model.info.settings.extend(form.settings);

    if has_prepared_pictures(model) {
        model.declared.ready_pictures = model.declared.image.take();
        model
            .declared
            .preprocessing
            .iter_mut()
            .for_each(|stated| stated.value.0.retain(|(name, _)| name == "pixel-scale"));
    } else if bridged::all().any(|env| matches!(env.observation_space, Space::Image { .. })) {
        let unmerged = SettingValues::default().with("action-mapping", "unmerged");
        model.declared.preprocessing.push(Decided::new(unmerged, "as the Python environment takes them"));
    }
}

pub(crate) fn lanes(env: &EnvSpec, model: &Model) -> Option<usize> {
    let copies = env.remote_copies()?.max(1);
    Some(if model.input_len < LARGE_INPUT_LEN { copies } else { copies.min(PIXEL_LANES) })
}

pub(crate) fn warning(env: &EnvSpec, options: &PolicyOptions) -> Option<String> {
    env.family.remote().filter(|own| !own.reproduces)?;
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
    env.family
        .remote()
        .map_or(Ok(()), |_| Err(refusal!("{} runs in Python, where this cannot be done", env.base_id())))
}
