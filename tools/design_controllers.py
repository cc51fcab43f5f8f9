"""Constructs the two example controllers for the inverted pendulum plant. Neither is trained.

Usage: python -m tools.design_controllers
"""

import numpy as np
import torch

from tools.common import control
from tools.common.files import REPOSITORY, check_anonymous, empty_folder

UNITS = 16
# The seeds were chosen so that each fails somewhere, and not in the same places.
DESIGNS = [("ren", "RENModel", 0.7, 0), ("rnn", "RNNModel", 0.0, 3)]


def main() -> None:
    for name, model, feedback, seed in DESIGNS:
        matrices = control.random_controller(np.random.default_rng(seed), UNITS, feedback, strength=3)
        folder = empty_folder(REPOSITORY / "public" / "examples" / "control" / name)
        torch.save(control.direct_form(matrices), folder / f"{name}.pt")
        control.write_params(folder, model, UNITS, normalize_actions=False)
        check_anonymous(folder)


if __name__ == "__main__":
    main()
