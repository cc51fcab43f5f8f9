//! What is known of environments by their names alone, whether or not they are built in.

/// Tasks that have the shapes of a built-in one, or its name within theirs.
pub const LOOKALIKES: [&str; 9] = [
    "LunarLander",
    "BipedalWalker",
    "InvertedPendulum",
    "InvertedDoublePendulum",
    "CartPoleSwingUp",
    "BulletEnv",
    "NoFrameskip",
    "AntMaze",
    "DoorKey",
];
/// Those of them that are surely no built-in task under another name.
pub const UNRELATED: &[&str] = LOOKALIKES.split_at(2).0;
/// Ids that begin so go on past their hyphens.
pub const PREFIXES: [&str; 4] = ["MiniGrid-", "MultiGrid-", "MiniHack-", "BabyAI-"];

/// Whether a return above 0 is known to mean "solved".
pub fn is_solved_if_paid(id: &str) -> bool {
    ["MultiGrid-", "MiniGrid-", "MiniHack-", "CustomMaze-"].iter().any(|start| id.starts_with(start))
}

/// The `goal-indices` and the `goal` of a fixed goal: SMORe's forward speeds.
pub fn usual_goal(id: &str) -> Option<(&'static str, &'static str)> {
    let goals = [("HalfCheetah-", ("8", "11")), ("Ant-", ("13", "5"))];
    goals.into_iter().find(|(start, _)| id.starts_with(start)).map(|(_, goal)| goal)
}

/// Why an id that is known elsewhere is not offered.
pub(crate) fn refusal(id: &str) -> Option<&'static str> {
    match id.to_lowercase() {
        id if id.starts_with("multigrid-") && id.contains("adversarial") => Some(
            "is for training: it starts as an empty room with no agent or goal, so nothing can be evaluated in it. Choose a maze such as MultiGrid-Labyrinth-v0",
        ),
        id if id.starts_with("minihack-") => Some(
            "needs the NetHack game, which runs only in Python: start episcope-bridge with it. Its logs and result files open",
        ),
        _ => None,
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
