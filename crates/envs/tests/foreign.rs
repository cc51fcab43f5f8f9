//! The advice for an id that is not built in.

use episcope_envs::foreign::{bridge_command, module_of};

#[test]
fn the_command_imports_what_registers_the_id() {
    for (id, target) in [
        ("PongNoFrameskip-v4", "ale_py:PongNoFrameskip-v4"),
        ("Breakout-v4", "ale_py:Breakout-v4"),
        ("ALE/Tetris-v5", "ALE/Tetris-v5"),
        ("ALE-Tetris-v5", "ALE/Tetris-v5"),
        ("Pong-v5", "ALE/Pong-v5"),
        ("HopperBulletEnv-v0", "pybullet_envs_gymnasium:HopperBulletEnv-v0"),
        ("AntMaze_UMaze-v5", "gymnasium_robotics:AntMaze_UMaze-v5"),
        ("PandaReach-v3", "panda_gym:PandaReach-v3"),
        ("MiniGrid-DoorKey-5x5-v0", "MiniGrid-DoorKey-5x5-v0"),
        ("Balance-v0", "Balance-v0"),
    ] {
        assert_eq!(bridge_command(id), format!("episcope-bridge {target}"));
    }
}

#[test]
fn only_a_whole_and_plain_id_enters_the_command() {
    for id in
        ["", "BulletEnv", "Pong-v", "two words-v0", "a;b-v0", "$(a)-v0", "--port-v0", "Pong-v5\n", "é-v1"]
    {
        assert_eq!(bridge_command(id), "episcope-bridge ID", "{id}");
    }
}

#[test]
fn no_built_in_task_is_taken_for_another_suites() {
    for env in episcope_envs::all() {
        assert_eq!(module_of(env.name()), None, "{}", env.id);
    }
}

#[test]
fn an_unknown_id_is_named_with_its_command() {
    for id in ["HopperBulletEnv-v0", "ALE/Pong-v5", "MiniHack-Room-15x15-v0"] {
        let why = episcope_envs::find(id).expect_err("it is not built in").to_string();
        assert!(why.contains(id) && why.contains(&format!("`{}`", bridge_command(id))), "{why}");
    }
}
