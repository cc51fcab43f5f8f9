//! What trainers' series are called in a figure. A name that is not known stays as it was logged.

pub const RETURN_TITLE: &str = "Episode return";

/// A title, and the names that it stands for. No trainer logs two of one title.
const TITLES: [(&str, &str); 26] = [
    (RETURN_TITLE, "r|return|episode_return|episode_reward|episodic_return|charts/episodic_return"),
    ("Episode length", "l|episode_length|episodic_length|charts/episodic_length"),
    (
        "Mean episode return",
        "rollout/ep_rew_mean|eprewmean|episode_reward_mean|env_runners/episode_return_mean|AverageEpRet|mean_episode_return",
    ),
    ("Mean episode length", "rollout/ep_len_mean|eplenmean|episode_len_mean|env_runners/episode_len_mean"),
    ("Evaluation return", "eval/mean_reward|evaluation/Average Returns|AverageTestEpRet"),
    ("Evaluation episode length", "eval/mean_ep_length"),
    ("Mean evaluation return", "results"),
    ("Mean evaluation episode length", "ep_lengths"),
    ("Success rate", "rollout/success_rate"),
    ("Evaluation success rate", "eval/success_rate"),
    ("Exploration rate", "rollout/exploration_rate"),
    (
        "Environment steps",
        "time/total_timesteps|timesteps|total_timesteps|timesteps_total|global_step|TotalEnvInteracts",
    ),
    ("Time (s)", "t|seconds"),
    ("Training time (s)", "time/time_elapsed|time_total_s"),
    ("Steps per second", "time/fps|charts/SPS"),
    ("Learning rate", "train/learning_rate|charts/learning_rate"),
    ("Total loss", "train/loss"),
    ("Value loss", "train/value_loss|losses/value_loss"),
    ("Policy loss", "train/policy_gradient_loss|train/policy_loss|losses/policy_loss"),
    ("Actor loss", "train/actor_loss|losses/actor_loss"),
    ("Critic loss", "train/critic_loss|losses/qf_loss"),
    ("Entropy loss", "train/entropy_loss"),
    ("Approximate KL divergence", "train/approx_kl|losses/approx_kl"),
    ("Clip fraction", "train/clip_fraction|losses/clipfrac"),
    ("Explained variance", "train/explained_variance|losses/explained_variance"),
    ("Gradient updates", "train/n_updates"),
];

pub fn series_title(name: &str) -> &str {
    let known = TITLES.iter().find(|(_, names)| names.split('|').any(|known| known == name));
    known.map_or(name, |(title, _)| title)
}

/// For [`super::Chart::x_label`], where several names may mean the same.
pub fn axis_title(label: &str) -> String {
    let mut titles = Vec::new();
    for title in label.split(" / ").map(series_title) {
        titles.extend((!titles.contains(&title)).then_some(title));
    }
    titles.join(" / ")
}
