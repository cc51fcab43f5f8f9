"""Times SB3's `evaluate_policy` on the Hopper example, on one core, and prints steps per second as JSON.

Usage: python -m tools.bench.mujoco_baselines
"""

import json
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from tools.common.files import REPOSITORY

FOLDER = REPOSITORY / "public" / "examples" / "hopper"
EPISODES, REPEATS = 8, 3


def steps_per_second(environments: int) -> float:
    env = VecNormalize.load(str(FOLDER / "vecnormalize.pkl"), make_vec_env("Hopper-v5", environments, seed=0))
    env.training = False
    model = PPO.load(FOLDER / "ppo_Hopper-v5.zip", device="cpu")
    started = time.perf_counter()
    _, lengths = evaluate_policy(model, env, n_eval_episodes=EPISODES, return_episode_rewards=True)
    return sum(map(int, lengths)) / (time.perf_counter() - started)


def main() -> None:
    torch.set_num_threads(1)
    batches = {"single": 1, "batched": EPISODES}
    print(json.dumps({name: [steps_per_second(n) for _ in range(REPEATS)] for name, n in batches.items()}))


if __name__ == "__main__":
    main()
