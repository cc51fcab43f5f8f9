"""SB3's `evaluate_policy` with 16 environments, in steps per second, as JSON.

python -m tools.bench.bridge_baselines MODEL.zip ENV EPISODES REPEATS
"""

import json
import sys
import time
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

ENVIRONMENTS = 16


def speeds(model: Any, env_id: str, kind: Any, episodes: int, repeats: int) -> list[float]:
    # Otherwise each of the subprocesses would import torch anew.
    options = {"start_method": "fork"} if kind is SubprocVecEnv else {}
    envs = make_vec_env(env_id, ENVIRONMENTS, seed=0, vec_env_cls=kind, vec_env_kwargs=options)
    evaluate_policy(model, envs, ENVIRONMENTS)
    found = []
    for _ in range(repeats):
        started = time.perf_counter()
        lengths = evaluate_policy(model, envs, episodes, return_episode_rewards=True)[1]
        found.append(sum(lengths) / (time.perf_counter() - started))
    envs.close()
    return found


if __name__ == "__main__":
    path, env_id, episodes, repeats = sys.argv[1:]
    model, counts = PPO.load(path, device="cpu"), (int(episodes), int(repeats))
    print(
        json.dumps(
            {kind.__name__: speeds(model, env_id, kind, *counts) for kind in (DummyVecEnv, SubprocVecEnv)}
        )
    )
