"""RNN and REN controllers on the inverted pendulum plant, in NumPy."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.signal import place_poles

Array = NDArray[Any]
Matrices = dict[str, Array]

DT, GRAVITY, MASS, LENGTH, FRICTION = 0.02, 10.0, 0.15, 0.5, 0.05
INERTIA = MASS * LENGTH**2
LIMITS = np.array([np.pi, 8.0])
B = np.array([[0.0], [DT / INERTIA]])
C = np.array([[1 / np.pi, 0.0]])


def state_matrix(slope: float) -> Array:
    """The pendulum's, with `slope` times the angle in place of its sine."""
    return np.array([[1, DT], [slope * DT * GRAVITY / LENGTH, 1 - DT * FRICTION / INERTIA]])


def random_controller(rng: np.random.Generator, units: int, feedback: float, strength: float) -> Matrices:
    """A random hidden layer, around an observer-based controller that it equals near the origin.

    `feedback` is the spectral norm of D_K3, and `strength` the size of the units' effect on the torque.
    """
    a = state_matrix(1.0)
    gain = place_poles(a, B, [0.8, 0.84]).gain_matrix
    observer = place_poles(a.T, C.T, [0.55, 0.6]).gain_matrix.T
    d_k3 = rng.normal(size=(units, units))
    d_k3 *= feedback / np.linalg.norm(d_k3, 2)
    c_k2, d_k4 = rng.normal(size=(units, 2)) * [0.2, 0.05], rng.normal(size=(units, 1)) * 0.5
    b_k1, d_k1 = rng.normal(size=(2, units)) * 0.003, rng.normal(size=(1, units)) * strength
    from_state, from_output = (np.linalg.solve(np.eye(units) - d_k3, part) for part in (c_k2, d_k4))
    return {
        "A_K": a - B @ gain - observer @ C - b_k1 @ from_state,
        "B_K1": b_k1,
        "B_K2": observer - b_k1 @ from_output,
        "C_K1": -gain - d_k1 @ from_state,
        "D_K1": d_k1,
        "D_K2": -d_k1 @ from_output,
        "C_K2": c_k2,
        "D_K3": d_k3,
        "D_K4": d_k4,
    }


def direct_form(matrices: Matrices) -> dict[str, torch.Tensor]:
    tensors = {f"{name.replace('_', '')}_tT": value.T for name, value in matrices.items() if value.any()}
    return {
        name: torch.tensor(value, dtype=torch.float32)
        for name, value in (tensors | {"log_stds": np.log([0.2])}).items()
    }


def write_params(folder: Path, model: str, units: int, activation: str = "Tanh", **more: Any) -> None:
    plant = "<class 'envs.inverted_pendulum.InvertedPendulumEnv'>"
    config = {"observation": "partial", "normed": True, "factor": 1}
    settings = {
        "state_size": 2,
        "hidden_size": units,
        "phi_cstor": f"<class 'activations.{activation}'>",
        "plant_cstor": plant,
        "plant_config": config,
    }
    params = {
        "env": plant,
        "env_config": config,
        "model": {"custom_model": f"<class 'models.{model}'>", "custom_model_config": settings},
    }
    (folder / "params.json").write_text(json.dumps(params | more, indent=2) + "\n")


def recentred(v: Array, activation: str) -> Array:
    return np.asarray(2 * np.tanh(v) - v if activation == "Tanh" else np.abs(v))


def grid(points: int) -> Array:
    """The starts of a portrait, one to a column."""
    axes = [np.linspace(-1.25 * limit, 1.25 * limit, points) for limit in LIMITS]
    return np.stack(np.meshgrid(*axes, indexing="ij")).reshape(2, -1)


def advance(x: Array, u: Array, mass: float = MASS) -> Array:
    inertia = mass * LENGTH**2
    spin = (1 - DT * FRICTION / inertia) * x[1] + DT * GRAVITY / LENGTH * np.sin(x[0])
    return np.stack([x[0] + DT * x[1], spin + DT / inertia * np.clip(u, -2, 2)])
