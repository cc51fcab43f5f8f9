//! What is known of environments by their names alone, whether or not they are built in.

/// Tasks that have the shapes of a built-in one, or its name within theirs.
pub const LOOKALIKES: [&str; 5] = ["CartPoleSwingUp", "BulletEnv", "NoFrameskip", "AntMaze", "DoorKey"];
/// Ids that begin so go on past their hyphens and underscores.
pub const PREFIXES: [&str; 8] =
    ["MiniGrid-", "MultiGrid-", "MiniHack-", "BabyAI-", "ALE-", "AntMaze_", "PointMaze_", "HandManipulate"];

/// Each Python module, with the beginnings or ends of the names that importing it registers.
const MODULES: [(&str, &str); 6] = [
    ("pybullet_envs_gymnasium", "BulletEnv"),
    (
        ATARI,
        "ALE NoFrameskip Asteroids BeamRider Breakout Enduro MsPacman Pong Qbert RoadRunner Seaquest SpaceInvaders",
    ),
    ("gymnasium_robotics", "AntMaze PointMaze HandReach HandManipulate AdroitHand FrankaKitchen"),
    ("panda_gym", "PandaReach PandaPush PandaSlide PandaPickAndPlace PandaStack PandaFlip"),
    ("highway_env", "highway roundabout parking intersection racetrack"),
    ("minigrid", "BabyAI"),
];
const ATARI: &str = "ale_py";

/// The Python module that registers a name, if it is of a well-known suite that is not built in.
pub fn module_of(name: &str) -> Option<&'static str> {
    let is_marked = |mark: &str| name.starts_with(mark) || name.ends_with(mark);
    MODULES.into_iter().find(|(_, marks)| marks.split(' ').any(is_marked)).map(|(module, _)| module)
}

/// The command that serves an id. It is meant to be pasted into a shell, so an id that is incomplete, or holds more
/// than an id's usual characters, gives way to a placeholder.
pub fn bridge_command(id: &str) -> String {
    let is_plain = id.len() <= 80
        && id.starts_with(|letter: char| letter.is_ascii_alphanumeric())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_/.".contains(&byte));
    let versioned = id.rsplit_once("-v").filter(|(_, version)| is_plain && version.parse::<u32>().is_ok());
    let Some((name, version)) = versioned else { return "episcope-bridge ID".into() };
    match module_of(name) {
        // A file's name cannot hold the slash, and the bridge imports this module by itself.
        Some(ATARI) if version == "5" => {
            format!("episcope-bridge ALE/{}", id.trim_start_matches("ALE").trim_start_matches(['-', '/']))
        }
        Some(module) => format!("episcope-bridge {module}:{id}"),
        None => format!("episcope-bridge {id}"),
    }
}

/// The sentence that ends a message about an id that is not built in.
pub fn how_to_serve(id: &str) -> String {
    format!("To run it in Python, start `{}`.", bridge_command(id))
}

/// Whether a return above 0 is known to mean "solved".
pub fn is_solved_if_paid(id: &str) -> bool {
    ["MultiGrid-", "MiniGrid-", "MiniHack-", "CustomMaze-"].iter().any(|start| id.starts_with(start))
}

/// The mean minus standard deviation with which Hugging Face's Deep RL course passes a lander.
pub fn course_mark(id: &str) -> Option<f64> {
    id.starts_with("LunarLander-v").then_some(200.0)
}

/// The `goal-indices` and the `goal` of a fixed goal: SMORe's forward speeds.
pub fn usual_goal(id: &str) -> Option<(&'static str, &'static str)> {
    let goals = [("HalfCheetah-", ("8", "11")), ("Ant-", ("13", "5"))];
    goals.into_iter().find(|(start, _)| id.starts_with(start)).map(|(_, goal)| goal)
}

/// Why an id that is known elsewhere is not offered.
pub(crate) fn refusal(id: &str) -> Option<String> {
    match id.to_lowercase() {
        lower if lower.starts_with("multigrid-") && lower.contains("adversarial") => Some(
            "is for training: it starts as an empty room with no agent or goal, so nothing can be evaluated in it. Choose a maze such as MultiGrid-Labyrinth-v0".into(),
        ),
        lower if lower.starts_with("minihack-") => Some(format!(
            "needs the NetHack game, which runs only in Python: start `{}`. Its logs and result files open",
            bridge_command(id)
        )),
        lower if lower == "pusher-v4" => {
            Some("needs MuJoCo 2, and Gymnasium refuses it on any later one. Choose Pusher-v5".into())
        }
        _ => {
            module_of(id.rsplit_once("-v")?.0)?;
            Some(format!("is not built in. {}", how_to_serve(id).trim_end_matches('.')))
        }
    }
}

/// Why an environment that an HIU-SAC log names, other than navigation, does not run here.
pub fn needs_of(env_name: &str) -> String {
    let lack = match env_name.to_lowercase().as_str() {
        "reacher" | "pusher" | "centauro" => {
            "needs the PyBullet simulator and the robolearn_envs package, which run only in Python"
        }
        _ => "is not an environment here",
    };
    format!(
        "it was trained on '{env_name:.40}', which {lack}; start episcope-bridge to run it. Its curves, and its policy and Q maps at a typed observation, need no simulator"
    )
}
