"""Prepares the three jobs of the benchmark, each as an SB3 zip and an ONNX file, and prints them as JSON.

Usage: python -m tools.bench.jobs FOLDER CARTPOLE_ZIP
"""

import contextlib
import json
import sys
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import SAC
from torch import nn

from tools.bench.sb3_script import actor_layers, load
from tools.export_onnx import export

EXAMPLES = Path(__file__).parents[2] / "public/examples"
PENDULUM_STEPS = 10_000


def pendulum(folder: Path) -> Path:
    """SAC at its defaults, really trained: speed depends on how many of its ReLU units are on."""
    path = folder / "sac_Pendulum-v1.zip"
    if not path.exists():
        torch.set_num_threads(1)
        SAC("MlpPolicy", "Pendulum-v1", seed=0, device="cpu").learn(PENDULUM_STEPS).save(path)
    return path


def prepare(folder: Path, env_id: str, path: Path, episodes: int) -> dict[str, Any]:
    onnx = folder / f"{env_id}.onnx"
    model = load(path, env_id)
    export(model, env_id, onnx, is_raw=True)
    layers = actor_layers(model)
    multiplications = sum(layer.weight.numel() for layer in layers if isinstance(layer, nn.Linear))
    tanhs = sum(layer.out_features for layer, after in pairwise(layers) if isinstance(after, nn.Tanh))
    return {
        "env": env_id,
        "zip": str(path),
        "onnx": str(onnx),
        "episodes": episodes,
        "multiplications": multiplications,
        "tanhs": tanhs,
    }


def main() -> None:
    folder, cartpole = map(Path, sys.argv[1:])
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.redirect_stdout(sys.stderr):
        jobs = [
            prepare(folder, "CartPole-v1", cartpole, 20_000),
            prepare(folder, "Pendulum-v1", pendulum(folder), 10_000),
            prepare(folder, "Acrobot-v1", EXAMPLES / "ppo_Acrobot-v1.zip", 40_000),
        ]
    print(json.dumps(jobs))


if __name__ == "__main__":
    main()
