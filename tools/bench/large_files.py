"""Writes the benchmark's large files into a folder, and prints pandas' times for the longest table."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch

STEPS = 37_000  # Of 96 x 96 x 3 bytes, which makes 1 GB.
REPEATS = 5


def write_frames(folder: Path, rng: np.random.Generator) -> None:
    arrays = {
        "frames": rng.integers(0, 256, (STEPS, 96, 96, 3), dtype=np.uint8),
        "action": rng.normal(size=(STEPS, 2)).astype(np.float32),
        "reward": rng.normal(size=STEPS),
        "done": np.arange(1, STEPS + 1) % 1000 == 0,
    }
    np.savez(folder / "frames.npz", allow_pickle=False, **arrays)
    torch.save({key: torch.from_numpy(values) for key, values in arrays.items()}, folder / "frames.pt")


def write_table(path: Path, rows: int, rng: np.random.Generator) -> None:
    columns = {
        "step": np.arange(rows) * 200,
        "episode_return": np.cumsum(rng.normal(size=rows)),
        "episode_length": rng.integers(10, 500, rows),
        "loss": rng.exponential(size=rows),
        "entropy": rng.random(rows),
    }
    pd.DataFrame(columns).to_csv(path, index=False)


def seconds_to_read(path: Path) -> float:
    started = time.perf_counter()
    pd.read_csv(path)
    return time.perf_counter() - started


def main() -> None:
    folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
    write_frames(folder, rng)
    for rows in (1_000, 100_000, 1_000_000):
        write_table(folder / f"{rows}.csv", rows, rng)
    print(json.dumps([seconds_to_read(folder / "1000000.csv") for _ in range(REPEATS)]))


if __name__ == "__main__":
    main()
