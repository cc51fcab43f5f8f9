"""Trains the policies in public/examples. Usage: python -m tools.train_examples [NAME ...]

Also records SB3's own returns for them in tests/fixtures/examples.json.
"""

import json
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from sb3_contrib import ARS
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from tools.common.episodes import NewActor, outcomes, play, sb3_actor
from tools.common.files import FIXTURES, REPOSITORY, check_anonymous, save_model, write_json
from tools.export_onnx import export

EXAMPLES = REPOSITORY / "public" / "examples"
EXPECTED = FIXTURES / "examples.json"
REPORTED_SEEDS = range(100)
RECORDED_EPISODES = 20
# Checkpoints are chosen on other seeds than the reported ones.
VALIDATION_SEEDS = range(1000, 1020)

Checkpoints = Iterator[tuple[str, Any]]
"""File names, each with the model as it should be saved under that name."""


def greedy(model: Any) -> NewActor:
    return partial(sb3_actor, model, model.get_vec_normalize_env())


def learn_until(model: Any, env_id: str, low: float, high: float, interval: int) -> None:
    """Trains until a checkpoint's greedy mean return lies between `low` and `high`."""
    for _ in range(40):
        model.learn(interval, reset_num_timesteps=False)
        mean = np.mean(outcomes(play(env_id, greedy(model), VALIDATION_SEEDS))["returns"])
        print(f"  {env_id}, {model.num_timesteps} steps: {mean:.1f}", flush=True)
        if low <= mean <= high:
            return
    raise RuntimeError(f"no checkpoint on {env_id} scored between {low} and {high}")


def cartpole() -> Checkpoints:
    model = PPO("MlpPolicy", make_vec_env("CartPole-v1", 4, seed=0), n_steps=256, seed=0, device="cpu")
    # Short of the perfect 500, so that there are failures to look at.
    learn_until(model, "CartPole-v1", 420, 480, interval=1024)
    yield "ppo_CartPole-v1.zip", model


def acrobot() -> Checkpoints:
    env = make_vec_env("Acrobot-v1", 16, seed=0)
    options = {"n_steps": 128, "batch_size": 128, "n_epochs": 4, "gae_lambda": 0.94, "learning_rate": 1e-3}
    model = PPO("MlpPolicy", env, seed=0, device="cpu", **options)
    learn_until(model, "Acrobot-v1", -85, 0, interval=20_480)
    yield "ppo_Acrobot-v1.zip", model


def pendulum() -> Checkpoints:
    options = {"learning_rate": 2e-3, "gamma": 0.98, "policy_kwargs": {"net_arch": [64, 64]}}
    model = SAC("MlpPolicy", "Pendulum-v1", buffer_size=50_000, seed=0, device="cpu", **options)
    learn_until(model, "Pendulum-v1", -900, -250, interval=600)
    yield "sac_early_Pendulum-v1.onnx", model
    model.learn(4000, reset_num_timesteps=False)
    learn_until(model, "Pendulum-v1", -175, 0, interval=1000)
    yield "sac_Pendulum-v1.onnx", model


def mountain_car() -> Checkpoints:
    env_id = "MountainCarContinuous-v0"
    env = VecNormalize(make_vec_env(env_id, seed=0), norm_reward=False)
    # Wide perturbations, since timid ones never reach the flag and so learn to stand still.
    model = ARS(
        "LinearPolicy", env, n_delta=4, n_top=2, delta_std=0.5, learning_rate=0.1, seed=0, device="cpu"
    )
    model.learn(20_000)
    learn_until(model, env_id, 90, 100, interval=5000)
    # As ONNX, which holds the observation statistics too.
    yield f"ars_{env_id}.onnx", model


def publish(name: str, model: Any) -> dict[str, Any]:
    path = EXAMPLES / name
    env_id = path.stem.rsplit("_", 1)[1]
    if path.suffix == ".onnx":
        export(model, env_id, path, model.get_vec_normalize_env())
    else:
        save_model(model, path)
    episodes = play(env_id, greedy(model), REPORTED_SEEDS)
    returns = np.array(outcomes(episodes)["returns"])
    print(f"{name}: {model.num_timesteps} steps, mean {returns.mean():.1f}, worst {returns.min():.1f}")
    entry = {"path": name, "algo": type(model).__name__.lower(), "env_id": env_id, "vecnormalize": None}
    return entry | outcomes(episodes[:RECORDED_EPISODES])


def main() -> None:
    torch.set_num_threads(1)
    runs = {run.__name__: run for run in (cartpole, acrobot, pendulum, mountain_car)}
    names = sys.argv[1:] or list(runs)
    if unknown := set(names) - set(runs):
        sys.exit(f"unknown examples {sorted(unknown)}; choose from {list(runs)}")

    EXAMPLES.mkdir(parents=True, exist_ok=True)
    earlier = json.loads(EXPECTED.read_text())["agents"] if EXPECTED.exists() else []
    entries = {entry["path"]: entry for entry in earlier}
    for name in names:
        for file_name, model in runs[name]():
            entries[file_name] = publish(file_name, model)
            write_json(EXPECTED, {"agents": [entries[path] for path in sorted(entries)]})
    check_anonymous(EXAMPLES)


if __name__ == "__main__":
    main()
