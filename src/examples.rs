//! The shipped examples. `public/examples/README.md` says how each was made.

use std::f64::consts::FRAC_PI_2;

use episcope_core::scene::{Ink, Scene, towards};

use crate::page::Page;

pub struct Example {
    pub title: &'static str,
    pub description: &'static str,
    pub files: &'static [&'static str],
    pub picture: fn() -> Option<Scene>,
    /// Changes the settings before the first run.
    pub prepare: fn(Page),
}

fn moment(env: &str, state: &[f64], action: f64) -> Option<Scene> {
    episcope_envs::find(env).ok()?.picture(state, Some(&[action]))
}

fn film_strip() -> Option<Scene> {
    let mut scene = Scene::new([-0.1, -0.7], [3.3, 1.7]);
    for (left, lean) in [(0.0, 0.05), (1.1, 0.2), (2.2, 0.4)] {
        scene.polygon(Ink::Faint, [[left, 0.0], [left + 1.0, 0.0], [left + 1.0, 1.0], [left, 1.0]]);
        scene.line(Ink::Outline, 0.12, [[left + 0.35, 0.2], [left + 0.55, 0.2]]);
        scene.line(
            Ink::Agent,
            0.06,
            [[left + 0.45, 0.26], towards([left + 0.45, 0.26], FRAC_PI_2 - lean, 0.58)],
        );
    }
    Some(scene)
}

fn learning_curve() -> Option<Scene> {
    let mut scene = Scene::new([-0.05, -0.12], [1.05, 0.72]);
    let curve = |height: f64| {
        (0..=30).map(|step| f64::from(step) / 30.0).map(move |x| [x, 0.05 + height * x * x * (3.0 - 2.0 * x)])
    };
    scene.polygon(Ink::Faint, curve(0.62).chain(curve(0.38).rev()).collect::<Vec<_>>());
    scene.line(Ink::Outline, 0.008, [[0.0, 0.68], [0.0, 0.0], [1.0, 0.0]]);
    scene.line(Ink::Agent, 0.02, curve(0.5).collect::<Vec<_>>());
    Some(scene)
}

fn spirals() -> Option<Scene> {
    let mut scene = Scene::new([-1.3, -1.0], [1.3, 1.0]);
    for turn in [0.0, 1.0, 2.0, 3.0] {
        let along = |step: u8| {
            towards(
                [0.0; 2],
                turn * FRAC_PI_2 - f64::from(step) * 0.15,
                (1.0 - f64::from(step) / 30.0).powi(2) * 0.95,
            )
        };
        scene.line(Ink::Goal, 0.035, (0..=30).map(along).collect::<Vec<_>>());
        scene.disc(Ink::Goal, along(0), 0.06);
    }
    for side in [-1.0, 1.0] {
        scene.dashed(
            Ink::Limit,
            0.035,
            [[0.55 * side, 0.9 * side], [0.95 * side, 0.62 * side], [1.4 * side, 0.7 * side]],
        );
    }
    Some(scene)
}

fn hopper() -> Option<Scene> {
    let mut scene = Scene::new([-1.0, -0.1], [1.0, 1.6]);
    scene.line(Ink::Outline, 0.02, [[-1.2, 0.0], [1.2, 0.0]]);
    scene.dashed(Ink::Outline, 0.025, [[-1.1, 0.08], [-0.9, 0.24], [-0.65, 0.32], [-0.35, 0.33]]);
    let joints = [[0.2, 1.5], [0.12, 1.12], [0.14, 0.7], [-0.05, 0.28]];
    scene.line(Ink::Agent, 0.11, joints);
    scene.line(Ink::Agent, 0.11, [[-0.16, 0.33], [0.19, 0.17]]);
    joints[1..].iter().for_each(|&joint| scene.disc(Ink::Solid, joint, 0.035));
    Some(scene)
}

fn quadruped() -> Option<Scene> {
    let mut scene = Scene::new([-0.95, -0.1], [0.95, 1.1]);
    scene.line(Ink::Outline, 0.015, [[-1.1, 0.0], [1.1, 0.0]]);
    for (ink, stride) in [(Ink::Outline, -0.14), (Ink::Agent, 0.14)] {
        for (hip, ahead) in [(-0.42, -stride), (0.36, stride)] {
            scene.line(ink, 0.07, [[hip, 0.62], [hip - 0.22 + ahead, 0.34], [hip + ahead, 0.04]]);
        }
    }
    scene.line(Ink::Agent, 0.22, [[-0.42, 0.68], [0.4, 0.68], [0.56, 0.74]]);
    [-0.42, 0.36].iter().for_each(|&hip| scene.disc(Ink::Solid, [hip, 0.64], 0.04));
    Some(scene)
}

fn lake() -> Option<Scene> {
    let mut scene = Scene::new([-0.6, -0.6], [3.6, 3.6]);
    for cell in 0..16u8 {
        let [x, y] = [cell % 4, 3 - cell / 4].map(f64::from);
        scene.polygon(
            Ink::Faint,
            [[x - 0.46, y - 0.46], [x + 0.46, y - 0.46], [x + 0.46, y + 0.46], [x - 0.46, y + 0.46]],
        );
        match cell {
            5 | 7 | 11 | 12 => scene.disc(Ink::Outline, [x, y], 0.36),
            9 => scene.disc(Ink::Agent, [x, y], 0.26),
            15 => scene.disc(Ink::Goal, [x, y], 0.3),
            _ => {}
        }
    }
    Some(scene)
}

fn arm() -> Option<Scene> {
    let mut scene = Scene::new([-0.3, -0.05], [1.3, 1.1]);
    scene.polygon(Ink::Faint, [[0.5, 0.0], [1.2, 0.0], [1.2, 0.3], [0.5, 0.3]]);
    scene.line(Ink::Outline, 0.2, [[-0.2, 0.1], [0.15, 0.1], [-0.05, 0.1], [-0.05, 0.9]]);
    let joints = [[0.05, 0.7], [0.35, 0.95], [0.72, 0.88], [0.72, 0.66]];
    scene.line(Ink::Agent, 0.08, joints);
    scene.line(Ink::Agent, 0.035, [[0.66, 0.52], [0.66, 0.62], [0.78, 0.62], [0.78, 0.52]]);
    joints[..3].iter().for_each(|&joint| scene.disc(Ink::Solid, joint, 0.025));
    scene.disc(Ink::Goal, [1.0, 0.46], 0.055);
    Some(scene)
}

pub const EXAMPLES: &[Example] = &[
    Example {
        title: "LunarLander",
        description: "A PPO zip that mostly lands",
        files: &["ppo_LunarLander-v3.zip"],
        picture: || episcope_envs::find("LunarLander-v3").ok()?.family.postcard(),
        prepare: drop,
    },
    Example {
        title: "CartPole",
        description: "A PPO zip that sometimes fails",
        files: &["ppo_CartPole-v1.zip"],
        picture: || moment("CartPole-v1", &[0.5, 0.0, 0.13, 0.0], 1.0),
        prepare: drop,
    },
    Example {
        title: "Pendulum",
        description: "Two SAC checkpoints, as ONNX",
        files: &["sac_Pendulum-v1.onnx", "sac_early_Pendulum-v1.onnx"],
        picture: || moment("Pendulum-v1", &[-0.7, 0.0], 1.5),
        prepare: drop,
    },
    Example {
        title: "Acrobot",
        description: "A PPO zip that swings up",
        files: &["ppo_Acrobot-v1.zip"],
        picture: || moment("Acrobot-v1", &[1.2, 1.1, 0.0, 0.0], 2.0),
        prepare: drop,
    },
    Example {
        title: "Mountain car",
        description: "A tiny ARS policy, as ONNX",
        files: &["ars_MountainCarContinuous-v0.onnx"],
        picture: || moment("MountainCarContinuous-v0", &[-0.05, 0.0], 0.9),
        prepare: drop,
    },
    Example {
        title: "Frozen lake",
        description: "A Q-table, with its exact value",
        files: &["q-learning_FrozenLake-v1.pkl"],
        picture: lake,
        prepare: drop,
    },
    Example {
        title: "Hopper",
        description: "A PPO zip on real MuJoCo, in 3D",
        files: &["hopper/ppo_Hopper-v5.zip", "hopper/vecnormalize.pkl"],
        picture: hopper,
        prepare: drop,
    },
    Example {
        title: "Quadruped",
        description: "A robot's folder, to test and drive",
        files: &["quadruped/quadruped.xml", "quadruped/task.json", "quadruped/trot.onnx"],
        picture: quadruped,
        prepare: drop,
    },
    Example {
        title: "FetchReach",
        description: "A goal-conditioned SAC agent",
        files: &["fetch_reach/sac_FetchReach-v4.zip", "fetch_reach/vecnormalize.pkl"],
        picture: arm,
        prepare: drop,
    },
    Example {
        title: "Maze suite",
        description: "Two methods, three seeds, four mazes",
        files: &[
            "mazes/follower_0/model.tar",
            "mazes/follower_1/model.tar",
            "mazes/follower_2/model.tar",
            "mazes/oracle_0/model.tar",
            "mazes/oracle_1/model.tar",
            "mazes/oracle_2/model.tar",
        ],
        picture: || moment("MultiGrid-Maze-v0", &[7.0, 3.0, 0.0], 2.0),
        prepare: |workspace| {
            let mazes = [
                "MultiGrid-SixteenRooms-v0",
                "MultiGrid-Labyrinth-v0",
                "MultiGrid-Maze-v0",
                "MiniGrid-FourRooms-v0",
            ];
            workspace.settings.write().env = mazes.map(Into::into).into();
        },
    },
    Example {
        title: "Car racing",
        description: "Gaussian and Beta, by imitation",
        files: &["gaussian_CarRacing-v3.onnx", "beta_CarRacing-v3.onnx"],
        picture: || episcope_envs::find("CarRacing-v3").ok()?.family.postcard(),
        prepare: drop,
    },
    Example {
        title: "Navigation",
        prepare: drop,
        description: "A multi-task HIU-SAC log directory",
        files: &[
            "navigation/variant.json",
            "navigation/progress.csv",
            "navigation/models/itr_000/policy.pt",
            "navigation/models/itr_000/qf1.pt",
            "navigation/models/itr_025/policy.pt",
            "navigation/models/itr_025/qf1.pt",
            "navigation/models/itr_050/policy.pt",
            "navigation/models/itr_050/qf1.pt",
            "navigation/models/last_itr/policy.pt",
            "navigation/models/last_itr/qf1.pt",
        ],
        picture: || {
            // The labels would be too small to read.
            let mut scene = moment("Navigation2D", &[3.0, 2.5], 0.0)?;
            scene.shapes.retain(|(_, shape)| !matches!(shape, episcope_core::scene::Shape::Text { .. }));
            Some(scene)
        },
    },
    Example {
        title: "Phase portraits",
        description: "Where a REN and an RNN fail",
        files: &[
            "control/ren/ren.pt",
            "control/ren/params.json",
            "control/rnn/rnn.pt",
            "control/rnn/params.json",
        ],
        picture: spirals,
        prepare: drop,
    },
    Example {
        title: "Saved rollout",
        description: "Episodes with frames, as .npz",
        files: &["rollout_cartpole.npz"],
        picture: film_strip,
        prepare: drop,
    },
    Example {
        title: "Training logs",
        description: "PPO and A2C, three seeds each",
        files: &["logs.zip"],
        picture: learning_curve,
        prepare: drop,
    },
];
