//! The shipped examples. `public/examples/README.md` says how each was made.

pub struct Example {
    pub title: &'static str,
    pub description: &'static str,
    pub files: &'static [&'static str],
    /// The environment, state and action of its picture.
    pub picture: (&'static str, &'static [f64], &'static [f64]),
}

pub const EXAMPLES: &[Example] = &[
    Example {
        title: "CartPole",
        description: "A PPO zip that sometimes fails",
        files: &["ppo_CartPole-v1.zip"],
        picture: ("CartPole-v1", &[0.5, 0.0, 0.13, 0.0], &[1.0]),
    },
    Example {
        title: "Pendulum",
        description: "Two SAC checkpoints, as ONNX",
        files: &["sac_Pendulum-v1.onnx", "sac_early_Pendulum-v1.onnx"],
        picture: ("Pendulum-v1", &[-0.7, 0.0], &[1.5]),
    },
    Example {
        title: "Acrobot",
        description: "A PPO zip that swings up",
        files: &["ppo_Acrobot-v1.zip"],
        picture: ("Acrobot-v1", &[1.2, 1.1, 0.0, 0.0], &[2.0]),
    },
    Example {
        title: "Mountain car",
        description: "A tiny ARS policy, as ONNX",
        files: &["ars_MountainCarContinuous-v0.onnx"],
        picture: ("MountainCarContinuous-v0", &[-0.05, 0.0], &[0.9]),
    },
];
