"""Trains two quick Stable-Baselines3 agents and records the example logs and rollout.

Run from the repository root: python tools/record_examples.py
It takes a few minutes on one core, and needs pygame to draw the frames.
"""

import tempfile
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from PIL import Image
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.logger import configure

EXAMPLES = Path("public/examples")
ENV_ID = "CartPole-v1"
LOGGED_STEPS = 40_000
# An agent that is only half trained has both good and bad episodes to look at.
RECORDED_STEPS = 10_000


def train(algorithm: str, seed: int, folder: Path, steps: int) -> BaseAlgorithm:
    envs = make_vec_env(ENV_ID, 8, seed=seed, monitor_dir=str(folder))
    model: BaseAlgorithm
    if algorithm == "ppo":
        model, log_interval = PPO("MlpPolicy", envs, n_steps=128, batch_size=256, seed=seed), 1
    else:
        model, log_interval = A2C("MlpPolicy", envs, seed=seed), 25
    model.set_logger(configure(str(folder), ["csv"]))
    return model.learn(steps, log_interval=log_interval)


def record(model: BaseAlgorithm, episodes: int) -> dict[str, Any]:
    env = gym.make(ENV_ID, render_mode="rgb_array", max_episode_steps=200)
    steps: dict[str, list[Any]] = defaultdict(list)
    for seed in range(episodes):
        observation, _ = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            action, _ = model.predict(observation, deterministic=False)
            value = model.policy.predict_values(model.policy.obs_to_tensor(observation)[0])  # type: ignore
            steps["frames"].append(np.asarray(Image.fromarray(np.asarray(env.render())).reduce(5)))
            steps["obs"].append(observation)
            steps["action"].append(action)
            steps["value"].append(value.item())
            observation, reward, terminated, truncated, _ = env.step(int(action))
            steps["reward"].append(reward)
            steps["terminated"].append(terminated)
            steps["truncated"].append(truncated)
    return {"env_id": ENV_ID} | {key: np.array(values) for key, values in steps.items()}


def write_logs() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for algorithm in ["ppo", "a2c"]:
            for seed in range(3):
                train(algorithm, seed, Path(scratch, algorithm, f"seed_{seed}"), LOGGED_STEPS)
        with zipfile.ZipFile(EXAMPLES / "logs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for path in sorted(Path(scratch).rglob("*.csv")):
                archive.write(path, path.relative_to(scratch))


def write_rollout() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        model = train("ppo", 0, Path(scratch), RECORDED_STEPS)
    np.savez_compressed(EXAMPLES / "rollout_cartpole.npz", **record(model, episodes=6))


if __name__ == "__main__":
    torch.set_num_threads(1)
    EXAMPLES.mkdir(parents=True, exist_ok=True)
    write_logs()
    write_rollout()
