"""Times a Python loop over mazes, and rliable's bootstrap.

Usage: python -m tools.bench.suite_baselines FOLDER

It first writes the LSTM-256 agent and the score table that it uses into FOLDER, and prints the times as JSON.
"""

import json
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

from tools.common.aggregates import intervals
from tools.common.mazes import DrawnMaze, MazeAgent, save_run

ENVIRONMENTS, SECONDS, RESAMPLES = 2, 4.0, 20_000
OPEN, PILLARS = "#" + "." * 13 + "#", "#." * 7 + "#"
ROWS = [
    "#" * 15,
    OPEN.replace(".", "S", 1),
    *[PILLARS, OPEN] * 5,
    PILLARS,
    OPEN.replace(".#", "G#"),
    "#" * 15,
]


@torch.no_grad()
def steps_per_second(agent: MazeAgent, threads: int) -> float:
    torch.set_num_threads(threads)
    envs = [DrawnMaze(ROWS) for _ in range(ENVIRONMENTS)]
    observations = [env.reset(seed=seed)[0] for seed, env in enumerate(envs)]
    state: Any = None
    steps, started = 0, time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        images, directions = (
            [observation[key] for observation in observations] for key in ["image", "direction"]
        )
        logits, _, state = agent(np.stack(images), directions, state)
        for lane, action in enumerate(torch.multinomial(logits.softmax(-1), 1)[:, 0].tolist()):
            observations[lane], _, terminated, truncated, _ = envs[lane].step(action)
            if terminated or truncated:
                observations[lane] = envs[lane].reset()[0]
                state[0][:, lane] = state[1][:, lane] = 0
        steps += ENVIRONMENTS
    return steps / (time.perf_counter() - started)


def main() -> None:
    folder = Path(sys.argv[1])
    torch.manual_seed(0)
    agent, scores = MazeAgent("lstm", 256), np.random.default_rng(0).random((3, 32))
    save_run(folder, {"agent": agent}, 1, {"args": {}})
    header = ",".join(["run", *(f"task{task}" for task in range(scores.shape[1]))])
    np.savetxt(
        folder / "scores.csv",
        np.c_[np.arange(len(scores)), scores],
        delimiter=",",
        header=header,
        comments="",
    )
    started = time.perf_counter()
    values, _ = intervals({"scores": scores}, RESAMPLES)
    seconds = time.perf_counter() - started
    loop = max(steps_per_second(agent, threads) for threads in [1, 2])
    print(
        json.dumps(
            {
                "maze": "\n".join(ROWS),
                "steps_per_second": loop,
                "bootstrap_seconds": seconds,
                "iqm": values["scores"][0],
            }
        )
    )


if __name__ == "__main__":
    main()
