//! The names that each training tool gives to progress, time and return.

use crate::names::same;

pub(super) const MONITOR: &str = "Stable-Baselines3 monitor";
pub(super) const HIU_SAC: &str = "HIU-SAC";
pub(super) const EVENTS: &str = "TensorBoard events";
pub(super) const TENSORBOARD_EXPORT: &str = "TensorBoard export";
pub(super) const WANDB_CHART: &str = "Weights & Biases chart";
pub(crate) const PRINTED: &str = "printed tables";
pub(crate) const PRINTED_LINES: &str = "printed lines";
pub(super) const LISTS: &str = "lists of numbers";
pub(super) const PLAIN: &str = "table";

/// A column that only this tool writes, and the tool.
const SIGNATURES: &[(&str, &str)] = &[
    ("time/total_timesteps", "Stable-Baselines3"),
    ("misc/total_timesteps", "OpenAI Baselines"),
    ("training_iteration", "RLlib"),
    ("timesteps_total", "RLlib"),
    ("exploration/num steps total", "rlkit"),
    ("TotalEnvSteps", "garage"),
    ("TotalEnvInteracts", "Spinning Up"),
    ("_tick", "torchbeast"),
    ("Accumulated Training Steps", HIU_SAC),
    ("_runtime", "Weights & Biases history"),
];

/// Best first: steps of the environment, then rounds of training, then counts of log calls.
const STEPS: &[&str] = &[
    "time/total_timesteps",
    "misc/total_timesteps",
    "num_env_steps_sampled_lifetime",
    "timesteps_total",
    "exploration/num steps total",
    "expl/num steps total",
    "TotalEnvSteps",
    "TotalEnvInteracts",
    "total_timesteps",
    "global_step",
    "total_frames",
    "total_steps",
    "env_steps",
    "env_step",
    "environment_steps",
    "num_timesteps",
    "timesteps",
    "timestep",
    "step",
    "steps",
    "frames",
    "frame",
    "num_steps",
    "training_step",
    "training_iteration",
    "iteration",
    "iter",
    "epoch",
    "update",
    "updates",
    "episode",
    "episodes",
    "generation",
    "_step",
    "_tick",
];

const SECONDS: &[&str] = &[
    "time_total_s",
    "time/time_elapsed",
    "misc/time_elapsed",
    "_runtime",
    "time/total (s)",
    "Wall time",
    "_time",
    "_timestamp",
    "timestamp",
    "time_elapsed",
    "elapsed",
    "seconds",
    "Time",
];

/// Best first. These also match after a prefix, such as `ray/tune/`.
const RETURNS: &[&str] = &[
    "rollout/ep_rew_mean",
    "eval/mean_reward",
    "eprewmean",
    "env_runners/episode_return_mean",
    "episode_reward_mean",
    "evaluation/Average Returns",
    "eval/Average Returns",
    "Test Returns Mean",
    "AverageEpRet",
    "AverageTestEpRet",
    "mean_episode_return",
    "episodic_return",
    "AverageReturn",
    "episode_return",
    "episode_reward",
    "ep_rew_mean",
    "return",
    "returns",
    "reward",
    "rewards",
    "score",
];

pub(super) fn writer_of<'a>(names: impl Iterator<Item = &'a str> + Clone) -> &'static str {
    let has = |wanted: &str| names.clone().any(|name| name.eq_ignore_ascii_case(wanted));
    SIGNATURES.iter().find(|(column, _)| has(column)).map_or(PLAIN, |(_, writer)| writer)
}

/// The place of a name in a list, and how many folders come before the part that matches.
fn rank(name: &str, list: &[&str]) -> Option<(usize, usize)> {
    let tails = std::iter::once(name).chain(name.match_indices('/').map(|(slash, _)| &name[slash + 1..]));
    // A leading underscore marks a logger's own counter: `_step` is not `step`.
    let place = |tail: &str| {
        list.iter().position(|known| same(known, tail) && known.starts_with('_') == tail.starts_with('_'))
    };
    tails.take(8).enumerate().filter_map(|(depth, tail)| Some((place(tail)?, depth))).min()
}

pub(crate) fn step_rank(name: &str) -> Option<(usize, usize)> {
    rank(name, STEPS)
}

/// Whether a name counts rounds of training or episodes, rather than steps of the environment.
pub(crate) fn counts_rounds(name: &str) -> bool {
    step_rank(name).map(|(place, _)| place) >= STEPS.iter().position(|known| *known == "training_step")
}

pub(super) fn is_printed(writer: &str) -> bool {
    writer == PRINTED || writer == PRINTED_LINES
}

pub(crate) fn is_step_name(name: &str) -> bool {
    step_rank(name).is_some()
}

pub(super) fn seconds_rank(name: &str) -> Option<usize> {
    SECONDS.iter().position(|known| same(known, name))
}

/// Lower is more likely to be the return curve.
pub(crate) fn return_rank(name: &str) -> Option<(usize, usize)> {
    let lower = name.to_lowercase();
    let has_any = |words: &[&str]| words.iter().any(|word| lower.contains(word));
    let is_like_return = has_any(&["return", "reward", "score", "_rew", "epret"])
        && !has_any(&["std", "min", "max", "loss", "var", "scale", "threshold"]);
    rank(name, RETURNS).or(is_like_return.then_some((RETURNS.len(), name.len())))
}
