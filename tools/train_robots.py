"""Trains the MuJoCo policies in public/examples. Usage: python -m tools.train_robots [NAME ...]"""

import sys
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO, SAC, HerReplayBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from tools.common import robots
from tools.common.episodes import outcomes, play, sb3_actor
from tools.common.files import REPOSITORY, check_anonymous, save_model

EXAMPLES = REPOSITORY / "public" / "examples"
# Checkpoints are chosen on other seeds than the reported ones.
VALIDATION_SEEDS = range(1000, 1008)


def train(model: Any, env_id: str, name: str, enough: float, interval: int, most_steps: int) -> None:
    """Keeps the checkpoint with the best greedy mean return, and stops at one that is good enough."""
    folder, best = EXAMPLES / name, -np.inf
    folder.mkdir(exist_ok=True)
    while best < enough and model.num_timesteps < most_steps:
        model.learn(interval, reset_num_timesteps=False)
        normalizer = model.get_vec_normalize_env()
        episodes = play(env_id, partial(sb3_actor, model, normalizer), VALIDATION_SEEDS)
        mean = np.mean(outcomes(episodes)["returns"])
        print(f"{env_id}, {model.num_timesteps} steps: {mean:.1f}", flush=True)
        if mean > best:
            best = mean
            save_model(model, folder / f"{type(model).__name__.lower()}_{env_id}.zip")
            normalizer.save(str(folder / "vecnormalize.pkl"))
    check_anonymous(folder)


def hopper() -> None:
    env = VecNormalize(make_vec_env("Hopper-v5", 16, seed=0))
    options = {"n_steps": 256, "batch_size": 256, "n_epochs": 8, "learning_rate": 6e-4, "gamma": 0.995}
    model = PPO("MlpPolicy", env, policy_kwargs={"log_std_init": -0.7}, seed=0, device="cpu", **options)
    train(model, "Hopper-v5", "hopper", enough=2800, interval=40_960, most_steps=1_500_000)


def fetch_reach() -> None:
    env = VecNormalize(make_vec_env("FetchReach-v4", seed=0), norm_reward=False)
    options = {"gamma": 0.95, "learning_rate": 1e-3, "learning_starts": 1000, "buffer_size": 20_000}
    model = SAC(
        "MultiInputPolicy",
        env,
        replay_buffer_class=HerReplayBuffer,
        policy_kwargs={"net_arch": [64, 64]},
        seed=0,
        device="cpu",
        **options,
    )
    train(model, "FetchReach-v4", "fetch_reach", enough=-3, interval=1000, most_steps=12_000)


def main() -> None:
    torch.set_num_threads(1)
    robots.register()
    runs = {run.__name__: run for run in (hopper, fetch_reach)}
    for name in sys.argv[1:] or runs:
        runs[name]()


if __name__ == "__main__":
    main()
