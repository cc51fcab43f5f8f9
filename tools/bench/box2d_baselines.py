"""Times SB3's `evaluate_policy` in Gymnasium on one core, and prints steps per second as JSON.

Usage: python -m tools.bench.box2d_baselines POLICY ENV EPISODES REPEATS
"""

import json
import sys
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


def steps_per_second(model: PPO, env_id: str, environments: int, episodes: int) -> float:
    env = make_vec_env(env_id, environments, seed=0)
    started = time.perf_counter()
    _, lengths = evaluate_policy(model, env, n_eval_episodes=episodes, return_episode_rewards=True)
    return sum(map(int, lengths)) / (time.perf_counter() - started)


def main() -> None:
    torch.set_num_threads(1)
    path, env_id, episodes, repeats = sys.argv[1:]
    model = PPO.load(path, device="cpu")
    speeds = {
        name: [steps_per_second(model, env_id, environments, int(episodes)) for _ in range(int(repeats))]
        for name, environments in {"single": 1, "batched": 8}.items()
    }
    print(json.dumps(speeds))


if __name__ == "__main__":
    main()
