//! The tensors of a policy that are off its action path.

use episcope_policy::weights::Weights;

/// The first tensor that is neither used nor known to be off the action path.
pub fn first_unexplained<'a>(weights: &Weights<'a>) -> Option<&'a str> {
    // These tell what kind of policy it is, or matter only to sampling.
    const OPTIONAL: [&str; 5] = [
        "value_net.",
        "sde_features_extractor.",
        "actor.sde_features_extractor.",
        "log_std",
        "actor.log_std",
    ];
    weights.unused().find(|key| {
        !is_critic(key) && !is_target(key) && !OPTIONAL.iter().any(|prefix| key.starts_with(prefix))
    })
}

pub fn is_critic(key: &str) -> bool {
    let owners = ["critic", "mlp_extractor.value_net.", "vf_features_extractor.", "lstm_critic."];
    owners.iter().any(|prefix| key.starts_with(prefix))
}

/// Whether a tensor belongs to a target network, which only training needs.
pub fn is_target(key: &str) -> bool {
    key.split('.').next().is_some_and(|owner| {
        ["critic_target", "actor_target", "q_net_target", "quantile_net_target"].contains(&owner)
    })
}
