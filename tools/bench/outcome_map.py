"""Times an outcome map of the inverted pendulum plant in vectorised NumPy, and prints the results as JSON.

It works in single precision, with the page's first guess and tolerance, at several batch sizes.

Usage: python -m tools.bench.outcome_map MATRICES_AS_JSON [--repeats N]
"""

import argparse
import json
import time

import numpy as np

from tools.common import control
from tools.common.control import Array, Matrices

RESOLUTION, STEPS = 256, 200
BATCHES = [4_096, RESOLUTION**2]


def solve(feedback: Array, drive: Array, z: Array) -> Array:
    """Substitution. The test costs as much as a turn, so it is made at every fourth."""
    for turn in range(400):
        v = feedback @ z
        v += drive
        new = np.tanh(v)
        new *= 2
        new -= v
        if turn % 4 == 0 and (np.abs(new - z).sum(axis=0) <= 1e-5 * np.abs(v).sum(axis=0) + 1e-35).all():
            return np.asarray(new)
        z = new
    raise ArithmeticError("the implicit layer did not converge")


def converges(k: Matrices, x: Array) -> Array:
    inflow, units = np.hstack([k["C_K2"], k["D_K4"]]), len(k["D_K3"])
    guess = np.linalg.solve(np.eye(units, dtype=np.float32) - k["D_K3"], inflow)
    direct = np.block([[k["A_K"], k["B_K2"]], [k["C_K1"], k["D_K2"]]])
    through_units, is_implicit = np.vstack([k["B_K1"], k["D_K1"]]), k["D_K3"].any()
    known = np.zeros((len(direct), x.shape[1]), np.float32)
    for _ in range(STEPS):
        known[-1] = x[0] / np.pi
        drive = inflow @ known
        z = solve(k["D_K3"], drive, guess @ known) if is_implicit else control.recentred(drive, "Tanh")
        # The next state, and then the torque, whose place the next observation takes.
        known = direct @ known + through_units @ z
        x = control.advance(x, known[-1])
    return np.asarray(np.abs(x).max(axis=0) <= 1e-8)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time an outcome map in NumPy.")
    parser.add_argument("matrices", type=json.loads, help="the field of that name in a portrait's JSON")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    matrices = {name: np.array(rows, np.float32) for name, rows in args.matrices.items()}
    starts, results = control.grid(RESOLUTION).astype(np.float32), []
    for batch in BATCHES:
        seconds, flags = [], np.zeros(0)
        for _ in range(args.repeats):
            started = time.perf_counter()
            parts = np.split(starts, starts.shape[1] // batch, axis=1)
            flags = np.concatenate([converges(matrices, part) for part in parts])
            seconds.append(time.perf_counter() - started)
        results.append({"runner": f"NumPy, batch {batch}", "seconds": seconds, "share": flags.mean()})
    print(json.dumps(results))


if __name__ == "__main__":
    main()
