"""Times CarRacing-v3 in Gymnasium, alone and under the study's full-size network in torch, on one core.

Usage: python -m tools.bench.racing_baselines FOLDER

Saves that network, with random weights, and a policy that costs nothing, for Episcope to run.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import gymnasium as gym
import numpy as np
import torch
from torch import nn

from tools.common.racing import STACK, StudyPolicy, shrink, unmerged

STEPS = 300
REPEATS = 3
CRAWL = np.array([0, 0.01, 0], np.float32)


class Crawler(nn.Module):
    """Takes the whole frame, and looks at three of its values."""

    def forward(self, frame: torch.Tensor) -> torch.Tensor:
        return frame[:, 0, 0] * 1e-9 + torch.from_numpy(CRAWL)


def steps_per_second(act: Callable[[np.ndarray], np.ndarray]) -> list[float]:
    env, speeds = gym.make("CarRacing-v3"), []
    for seed in range(REPEATS):
        frame, _ = env.reset(seed=seed)
        started = time.perf_counter()
        for _ in range(STEPS):
            frame = env.step(act(frame))[0]
        speeds.append(STEPS / (time.perf_counter() - started))
    return speeds


def main() -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    torch.manual_seed(0)
    folder, policy, stack = Path(sys.argv[1]), StudyPolicy(), list[np.ndarray]()
    torch.save([policy, None], folder / "study_CarRacing-v3.pt")
    frames = (torch.zeros(1, 96, 96, 3),)
    torch.onnx.export(
        Crawler(), frames, folder / "crawler_CarRacing-v3.onnx", output_names=["action"], dynamo=False
    )

    def drive(frame: np.ndarray) -> np.ndarray:
        stack[:] = [*stack[1:], shrink(frame)] if stack else [shrink(frame)] * STACK
        with torch.inference_mode():
            return unmerged(policy(torch.from_numpy(np.array([stack], np.float32)))[0][0].numpy())

    print(json.dumps({"crawler": steps_per_second(lambda _: CRAWL), "study": steps_per_second(drive)}))


if __name__ == "__main__":
    main()
