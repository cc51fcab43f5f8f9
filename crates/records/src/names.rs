//! What the name of a key or column says about its content.

use episcope_core::rollout::Meaning;
use episcope_core::text::letters_and_digits;

/// Names in the singular, in lower case and without separators.
const NAMES: &[(Meaning, &[&str])] = &[
    (Meaning::Observation, &["obs", "ob", "observation", "state", "obspth", "obse", "obsbuf"]),
    (Meaning::Frames, &["frame", "image", "pixel", "img", "rgb", "render", "video"]),
    (Meaning::Action, &["action", "act", "ac", "actbuf"]),
    (Meaning::Reward, &["reward", "rew", "rwd", "envreward", "nextreward", "rewbuf"]),
    (Meaning::Terminated, &["terminated", "termination", "terminal", "isterminal", "nextterminated"]),
    (Meaning::Truncated, &["truncated", "truncation", "timeout", "nexttruncated", "infotimelimittruncated"]),
    (Meaning::Done, &["done", "islast", "isdone", "nextdone", "donebuf", "episodeterminal"]),
    (Meaning::Start, &["episodestart", "isfirst"]),
    (
        Meaning::Episode,
        &["episode", "episodeid", "episodeindex", "episodeidx", "episodenumber", "ep", "trajid"],
    ),
    (Meaning::Lengths, &["length", "episodelength", "eplength", "trajlength"]),
    (
        Meaning::Environment,
        &["env", "envid", "envidx", "envindex", "worker", "agent", "agentid", "seed", "run"],
    ),
];

/// The meaning of a name that is listed, in the singular or plural and in any letter case.
pub(crate) fn exact_meaning(key: &str) -> Option<Meaning> {
    let name = letters_and_digits(key);
    let singular = name.strip_suffix('s').unwrap_or(&name);
    let row = NAMES.iter().find(|(_, names)| names.contains(&name.as_str()) || names.contains(&singular));
    row.map(|(meaning, _)| *meaning)
}

/// The meaning of a component, such as `obs_0`, `action[1]` or `observations/goal`.
pub(crate) fn component_meaning(key: &str) -> Option<Meaning> {
    let unnumbered = key.trim_end_matches(|letter: char| !letter.is_alphabetic());
    let group = key.split_once('/').and_then(|(group, _)| exact_meaning(group));
    let numbered = exact_meaning(unnumbered).filter(|_| unnumbered.len() < key.len());
    let can_have_parts = |meaning: &Meaning| matches!(meaning, Meaning::Observation | Meaning::Action);
    numbered
        .filter(|meaning| can_have_parts(meaning) || *meaning == Meaning::Reward)
        .or(group.filter(can_have_parts))
}

pub(crate) fn meaning(key: &str) -> Option<Meaning> {
    exact_meaning(key).or_else(|| component_meaning(key))
}

/// The meaning of a name's first word, as in `obs_angle`. It is too weak a sign to make a table a rollout.
pub(crate) fn prefix_meaning(key: &str) -> Option<Meaning> {
    const STATISTICS: &[&str] =
        &["mask", "prob", "logp", "logit", "mean", "std", "value", "low", "high", "next"];
    let (first, rest) = key.split_once(['_', '.', ' '])?;
    let rest = rest.to_lowercase();
    exact_meaning(first)
        .filter(|meaning| matches!(meaning, Meaning::Observation | Meaning::Action))
        .filter(|_| !STATISTICS.iter().any(|word| rest.contains(word)))
}

/// The letters of the textbooks. They too are weak signs: `r` is also a monitor file's return.
pub(crate) fn letter_meaning(key: &str) -> Option<Meaning> {
    match key.to_lowercase().as_str() {
        "s" | "o" => Some(Meaning::Observation),
        "a" => Some(Meaning::Action),
        "r" => Some(Meaning::Reward),
        _ => None,
    }
}

/// MuJoCo's joint positions, as in `infos/qpos` or `qpos_3`. Like observations, they make a file a rollout.
pub(crate) fn is_joint_positions(key: &str) -> bool {
    key.trim_end_matches(|letter: char| !letter.is_alphabetic()).ends_with("qpos")
}

pub(crate) fn is_end_flag(meaning: Meaning) -> bool {
    matches!(meaning, Meaning::Terminated | Meaning::Truncated | Meaning::Done)
}

pub(crate) fn marks_boundaries(meaning: Meaning) -> bool {
    is_end_flag(meaning) || matches!(meaning, Meaning::Start | Meaning::Episode)
}

/// The words of a name, in lower case.
pub(crate) fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
}

/// What a training loop keeps beside each episode's total.
pub(crate) fn is_of_training(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "eps",
        "epsilon",
        "exploration",
        "loss",
        "losse",
        "len",
        "length",
        "duration",
        "step",
        "timestep",
        "lr",
        "avg",
        "average",
        "moving",
        "running",
        "best",
    ];
    words(name).any(|word| WORDS.contains(&word.as_str()) || WORDS.contains(&word.trim_end_matches('s')))
}

pub(crate) fn is_q_table(name: &str) -> bool {
    let letters = letters_and_digits(name);
    let is_letter = words(name).any(|word| word == "q") && !letters.contains("learn");
    (is_letter || ["qtable", "qvalue", "qmatrix", "qfunction"].iter().any(|word| letters.contains(word)))
        && !["rew", "return", "score", "loss"].iter().any(|word| letters.contains(word))
}

/// Whether two names are equal but for letter case and separators.
pub(crate) fn same(a: &str, b: &str) -> bool {
    let letters =
        |name| str::chars(name).filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase);
    letters(a).eq(letters(b))
}

/// The number that a name ends with, as in `episode_10`.
pub(crate) fn trailing_number(name: &str) -> Option<u64> {
    name[name.trim_end_matches(|letter: char| letter.is_ascii_digit()).len()..].parse().ok()
}
