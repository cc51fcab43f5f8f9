"""Writes many small rollouts, interleaved ones and one long episode into a folder.

Usage: python tools/bench/many_rollouts.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

ROWS = 4096 * 100
EPISODE_STEPS = 50


def write(
    path: Path, shape: tuple[int, ...], rng: np.random.Generator, episode_steps: int, envs: int = 0
) -> None:
    """Time is the first axis of `shape`. With `envs`, their rows take turns along it."""
    steps = np.arange(shape[0]) // max(envs, 1)
    done = (steps % episode_steps == episode_steps - 1).reshape(-1, *[1] * (len(shape) - 1))
    arrays = {
        "obs": rng.normal(size=(*shape, 4)).astype(np.float32),
        "action": rng.normal(size=shape).astype(np.float32),
        "reward": rng.normal(size=shape).astype(np.float32),
        "done": np.broadcast_to(done, shape),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez(path, allow_pickle=False, **arrays, **({"env_id": np.arange(shape[0]) % envs} if envs else {}))


def main() -> None:
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    for index in range(2000):
        write(folder / f"many/{index}.npz", (2 * EPISODE_STEPS,), rng, EPISODE_STEPS)
    for envs in (10, 4096):
        write(folder / f"rows_{envs}.npz", (ROWS,), rng, EPISODE_STEPS, envs)
        write(folder / f"axis_{envs}.npz", (ROWS // envs, envs), rng, EPISODE_STEPS)
    write(folder / "long.npz", (1_000_000,), rng, 1_000_000)


if __name__ == "__main__":
    main()
