"""Times 1,000 CartPole episodes of a live model in Episcope and in `evaluate_policy`, and prints JSON.

python -m tools.bench.live_model MODEL.zip
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import episcope
from tools.bench.sb3_script import load

ENV, EPISODES = "CartPole-v1", 1000
# Each divides the episodes, so that no environment is left to finish alone.
BATCHES = (50, 250, 1000)


def timed(play: Callable[[], Any], repeats: int) -> dict[str, float]:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        lengths = play()
        seconds.append(time.perf_counter() - started)
    return {"seconds": float(np.median(seconds)), "steps": int(np.sum(lengths))}


def in_sb3(model: Any, batch: int) -> dict[str, float]:
    """Making the environments is not timed."""
    envs = make_vec_env(ENV, batch, seed=0)
    return timed(lambda: evaluate_policy(model, envs, EPISODES, return_episode_rewards=True)[1], 3)


def main() -> None:
    model = load(Path(sys.argv[1]), ENV)
    ours = timed(lambda: episcope.evaluate(model, ENV, episodes=EPISODES, progress=False).lengths, 9)
    print(json.dumps({"episcope": ours, "sb3": {batch: in_sb3(model, batch) for batch in BATCHES}}))


if __name__ == "__main__":
    main()
