//! The list of environments, and ids with settings.
//!
//! An id such as `Name:factor=0.8:normed=false` describes an environment wholly, so settings travel with it
//! through flags, messages, results and links.

use std::sync::{LazyLock, Mutex, PoisonError};

use episcope_core::problem::Problem;
use episcope_core::request::MAX_HORIZON;
use episcope_core::setting::{Form, Setting, SettingValues};
use episcope_core::text::letters_and_digits;

use crate::{Env, EnvSpec, classic};

/// The setting that gives an environment another step limit.
pub(crate) const HORIZON: &str = "max-horizon";
/// The one that takes its place where the limit is part of the reward.
pub(crate) const LIMIT: &str = "limit";
const LONGEST_ID_BYTES: usize = 100_000;

static REGISTRY: LazyLock<Vec<EnvSpec>> = LazyLock::new(|| {
    let families = [
        classic::specs(),
        crate::plants::specs(),
        crate::box2d::specs(),
        crate::car_racing::specs(),
        crate::mujoco::specs(),
        crate::toy_text::specs(),
        crate::navigation::specs(),
        crate::maze::specs(),
    ];
    let built_in = families.concat();
    [crate::bridged::specs(crate::bridged::installed(), &built_in), built_in].concat()
});

/// The last few that were asked for with settings, since views ask again at every frame.
static RECENT: Mutex<Vec<(String, Env)>> = Mutex::new(Vec::new());
const MOST_RECENT: usize = 64;

/// Every environment, at its usual settings.
pub fn all() -> &'static [EnvSpec] {
    #[cfg(not(target_family = "wasm"))]
    if let Some(own) = crate::bridged::Registry::of_thread() {
        return own;
    }
    &REGISTRY
}

/// Finds an environment by its id, whose name may be in any letter case.
pub fn find(id: &str) -> Result<Env, Problem> {
    if let Some(robot) = crate::robot::find(id.trim()) {
        return Ok(robot);
    }
    let (name, settings) = id.trim().split_once(':').unwrap_or((id.trim(), ""));
    let usual = all().iter().find(|env| env.id.eq_ignore_ascii_case(name)).ok_or_else(|| unknown(name))?;
    if settings.is_empty() {
        return Ok(usual.into());
    }
    if id.len() > LONGEST_ID_BYTES {
        return Err("An environment's settings may have at most 100,000 characters.".into());
    }
    let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
    // Two calls from Python may give one name to different environments.
    let served = |env: &EnvSpec| env.family.remote().map(std::ptr::from_ref);
    if let Some((_, env)) = recent.iter().find(|(other, env)| other == id && served(env) == served(usual)) {
        return Ok(env.clone());
    }
    let env = Env::from(configure(usual, settings).map_err(|why| format!("{}: {why}.", usual.id))?);
    recent.truncate(MOST_RECENT - 1);
    recent.insert(0, (id.into(), env.clone()));
    Ok(env)
}

/// The id in its usual spelling, but with any setting of a classic, Box2D or toy-text task that was given its
/// default. That overrules the value that a policy was trained with.
pub fn requested(id: &str) -> Result<String, Problem> {
    Ok(with_defaults(&*find(id)?, &|name| id.contains(&format!(":{name}="))))
}

/// Requests the very environment that a result bears, whatever its policy was trained with.
pub fn exactly(id: &str) -> String {
    // The rest of a robot's id repeats settings of the run.
    let id = if crate::robot::is_robot(id) { crate::robot::bare(id) } else { id };
    find(id).map_or_else(|_| id.into(), |env| with_defaults(&env, &|_| true))
}

fn with_defaults(env: &EnvSpec, is_named: &dyn Fn(&str) -> bool) -> String {
    let is_kept = |setting: &&Setting| {
        (env.group == classic::GROUP || env.is_tabular() || !env.family.parameters().is_empty())
            && !setting.is_changed()
            && setting.value.is_some()
            && is_named(&setting.name)
    };
    env.settings.iter().filter(is_kept).fold(env.id.clone(), with_setting)
}

fn with_setting(id: String, setting: &Setting) -> String {
    format!("{id}:{}={}", setting.name, setting.value.as_deref().unwrap_or_default())
}

fn unknown(name: &str) -> String {
    if let Some(why) = crate::foreign::refusal(name) {
        return format!("{name:.80} {why}.");
    }
    let advice = match &nearest(name)[..] {
        [] => String::new(),
        [only] => format!(" Did you mean {only}?"),
        [others @ .., last] => format!(" Did you mean {} or {last}?", others.join(", ")),
    };
    let serving = crate::foreign::how_to_serve(name);
    format!("There is no environment '{name:.80}'.{advice} `episcope envs` lists them all. {serving}")
}

/// The few ids that are most like a name, the likeliest first.
fn nearest(name: &str) -> Vec<&'static str> {
    const MOST: usize = 3;
    const LEAST_LIKENESS: f64 = 0.6;
    let wanted = letters_and_digits(&format!("{name:.80}"));
    let likeness = |id: &str| {
        let own = letters_and_digits(id);
        let is_part = wanted.len() > 2 && own.contains(&wanted);
        f64::from(is_part) + strsim::normalized_levenshtein(&wanted, &own)
    };
    let mut rest: Vec<_> = all().iter().map(|env| (likeness(&env.id), env.id.as_str())).collect();
    rest.retain(|(likeness, _)| *likeness >= LEAST_LIKENESS);
    let next = || {
        let best = (0..rest.len()).min_by(|&a, &b| rest[b].0.total_cmp(&rest[a].0))?;
        Some(rest.remove(best).1)
    };
    std::iter::from_fn(next).take(MOST).collect()
}

fn configure(usual: &EnvSpec, settings: &str) -> Result<EnvSpec, Problem> {
    let mut answers = SettingValues::default();
    for setting in settings.split(':') {
        let (name, value) =
            setting.split_once('=').ok_or_else(|| format!("'{setting:.40}' is not NAME=VALUE"))?;
        answers.set(name, Some(value.into()));
    }
    let mut form = Form::new(&answers);
    let mut env = usual.configure.map_or_else(|| Ok(usual.clone()), |configure| configure(usual, &mut form));
    let has_own_limit = form.settings.iter().any(|setting| [HORIZON, LIMIT].contains(&&*setting.name));
    if let Some(env) = env.as_mut().ok().filter(|_| form.is_answered(HORIZON) && !has_own_limit) {
        env.horizon = form.count(HORIZON, "Step limit", env.horizon, 1..=MAX_HORIZON);
    }
    form.check()?;
    let env = env?;
    if let Some(name) = form.unread() {
        let names: Vec<_> = form.settings.iter().map(|setting| setting.name.as_str()).collect();
        let names = if names.is_empty() { HORIZON.into() } else { names.join(", ") };
        return Err(format!("it has no setting '{name:.40}', only {names}").into());
    }
    let changed = form.settings.iter().filter(|setting| setting.is_changed());
    let id = changed.fold(usual.id.clone(), with_setting);
    Ok(EnvSpec { id, settings: form.settings, configure: usual.configure, ..env })
}

impl EnvSpec {
    /// Gives an environment settings. `configure` reads them, and may start from the usual environment.
    pub(crate) fn with_settings(self, configure: crate::spec::Configure) -> Self {
        let answers = SettingValues::default();
        let mut form = Form::new(&answers);
        let usual = configure(&self, &mut form).unwrap_or_else(|_| self.clone());
        Self { id: self.id, settings: form.settings, configure: Some(configure), ..usual }
    }

    /// The id of this environment with one setting changed, or put back.
    pub fn id_with(&self, name: &str, value: Option<&str>) -> String {
        let others =
            self.id.split(':').filter(|part| part.split_once('=').is_none_or(|(own, _)| own != name));
        let changed = value.map(|value| format!("{name}={value}"));
        others.chain(changed.as_deref()).collect::<Vec<_>>().join(":")
    }
}

/// An id for the screen: long values, such as a matrix or a maze, give way to a checksum.
pub fn label(id: &str) -> String {
    const LONGEST_SETTING: usize = 32;
    let mut parts = id.split(':');
    let name = parts.next().unwrap_or_default();
    let (long, mut short): (Vec<_>, Vec<_>) =
        parts.partition(|part| part.len() > LONGEST_SETTING || name == crate::plants::LINEAR);
    let mix = |sum: u32, byte: u8| (sum ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    let checksum = format!("#{:04x}", long.concat().bytes().fold(0x811c_9dc5, mix) >> 16);
    short.extend((!long.is_empty()).then_some(checksum.as_str()));
    if short.is_empty() { name.into() } else { format!("{name} ({})", short.join(", ")) }
}
