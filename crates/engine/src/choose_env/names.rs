//! The environments that a policy's files name.

use episcope_core::text::letters_and_digits;
use episcope_envs::foreign::{LOOKALIKES, PREFIXES, module_of};
use episcope_envs::{Env, EnvSpec};
use episcope_policy::{PolicyError, Result};

use crate::Loaded;

/// What may stand before an id, or before a version that is no environment's.
const OTHER_WORDS: [&str; 26] = [
    "recurrentppo",
    "ppo",
    "a2c",
    "trpo",
    "ars",
    "qrdqn",
    "dqn",
    "sac",
    "tqc",
    "ddpg",
    "td3",
    "best",
    "final",
    "model",
    "policy",
    "agent",
    "actor",
    "run",
    "test",
    "checkpoint",
    "experiment",
    "exp",
    "baseline",
    "mlp",
    "lstm",
    "net",
];

pub(crate) struct Mention<'a> {
    /// A stated id, or the name of a file or folder.
    pub text: &'a str,
    /// The environment's name within it.
    pub name: String,
    pub version: Option<u32>,
    /// It is written as an id, so it means just that environment.
    pub is_id: bool,
    pub reason: String,
}

impl<'a> Mention<'a> {
    /// The surest of those in its metadata, its configuration, its name and its folders.
    pub fn nearest(loaded: &'a Loaded) -> Option<Self> {
        let stated = [
            (&loaded.model.declared.env, "stated in the file"),
            (&loaded.training.env, "stated in args.yml"),
        ];
        let stated = stated.into_iter().find_map(|(id, reason)| {
            let (text, reason) = (id.as_deref()?, reason.into());
            let id = text.split(':').next()?;
            let versioned =
                id.rsplit_once("-v").and_then(|(name, version)| Some((name, version.parse().ok()?)));
            let (name, version) = versioned.map_or((id, None), |(name, version)| (name, Some(version)));
            Some(Self { text, name: name.into(), version, is_id: true, reason })
        });
        stated.or_else(|| loaded.name_hints.rsplit('/').take(4).find_map(Self::within))
    }

    fn within(text: &'a str) -> Option<Self> {
        let reason = format!("named in '{text:.60}'");
        if let Some((name, version)) = id_within(text) {
            return Some(Self { text, name: name.into(), version: Some(version), is_id: true, reason });
        }
        let letters = letters_and_digits(text);
        let is_named = |name: &&str| letters.contains(&letters_and_digits(name));
        let known = episcope_envs::all().iter().filter(|env| env.fit().is_named_in(env, text));
        let name = known
            .map(|env| env.name())
            .chain(LOOKALIKES.into_iter().filter(is_named))
            .max_by_key(|name| name.len())?;
        let after = letters.split_once(&format!("{}v", letters_and_digits(name))).map(|(_, rest)| rest);
        let version = after.and_then(|rest| rest.chars().next()?.to_digit(10));
        Some(Self { text, name: name.into(), version, is_id: false, reason })
    }

    /// The environment of a stated id that has settings. If they are wrong, any other would be a poor stand-in.
    pub fn with_settings(&self) -> Result<Option<Env>> {
        let has_settings = self.text.contains(':') && episcope_envs::find(&self.id()).is_ok();
        has_settings.then(|| episcope_envs::find(self.text).map_err(PolicyError::from)).transpose()
    }

    pub fn names(&self, env: &EnvSpec) -> bool {
        letters_and_digits(&self.name) == letters_and_digits(env.name())
    }

    /// As `MountainCar` may stand for `MountainCarContinuous`.
    pub fn may_mean(&self, env: &EnvSpec) -> bool {
        !self.is_id && letters_and_digits(env.name()).contains(&letters_and_digits(&self.name))
    }

    /// No task here is that one under another name.
    pub fn is_another_task(&self) -> bool {
        module_of(&self.name).is_some()
    }

    pub fn id(&self) -> String {
        let name: String = self.name.chars().take(60).collect();
        self.version.map_or(name.clone(), |version| format!("{name}-v{version}"))
    }
}

/// The name and version in `ppo_CartPole-v1_1`, but not in `model-v2`.
fn id_within(text: &str) -> Option<(&str, u32)> {
    text.match_indices("-v").find_map(|(end, _)| {
        let rest = &text[end + 2..];
        let version =
            rest[..rest.find(|letter: char| !letter.is_ascii_digit()).unwrap_or(rest.len())].parse().ok()?;
        let before = &text[..end];
        let word = before.rsplit(|letter: char| !letter.is_ascii_alphanumeric()).next()?;
        let mut name =
            PREFIXES.iter().find_map(|prefix| Some(&before[before.find(prefix)?..])).unwrap_or(word);
        let is_known =
            |name: &str| episcope_envs::all().iter().any(|env| env.name().eq_ignore_ascii_case(name));
        while let Some(other) =
            OTHER_WORDS.iter().find(|other| !is_known(name) && name.to_ascii_lowercase().starts_with(**other))
        {
            name = &name[other.len()..];
        }
        let is_like_an_id =
            name.starts_with(|letter: char| letter.is_ascii_uppercase()) && name.contains(char::is_lowercase);
        // `Half_Cheetah-v4` has more of its name before the word.
        let is_a_part = !is_known(name)
            && episcope_envs::all().iter().any(|env| {
                env.name().len() > name.len()
                    && letters_and_digits(before).ends_with(&letters_and_digits(env.name()))
            });
        ((is_known(name) || is_like_an_id) && !is_a_part).then_some((name, version))
    })
}

/// The mentions in a path, without the rest of it.
pub(crate) fn name_hints(path: &str) -> String {
    let nearest = path.rsplit('/').take(4).find_map(Mention::within);
    nearest.map_or_else(String::new, |mention| match (mention.is_id, mention.version) {
        (false, Some(version)) => format!("{}_v{version}", mention.name),
        _ => mention.id(),
    })
}
