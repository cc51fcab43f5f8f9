"""Multi-task networks under the names that HIU-SAC's log directories use, and the navigation task."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

LOG_STD_RANGE = (-6.907755, 2.0)
ENV_PARAMS: dict[str, Any] = {
    "actuation_cost_coeff": 5.0,
    "alpha": 0.1,
    "distance_cost_coeff": 1.0,
    "dynamics_sigma": 0.1,
    "goal_position": [-2.0, -2.0],
    "goal_reward": 0,
    "goal_threshold": 0.1,
    "horizon": None,
    "init_position": [4.0, 4.0],
    "init_sigma": 0.1,
    "log_distance_cost_coeff": 2.0,
    "subtask": None,
}


def activate(name: str, x: Tensor) -> Tensor:
    result: Tensor = getattr(nn.functional, name)(x)
    return result


class Head(nn.Module):
    """Two hidden layers, then one linear layer for each of `outputs`."""

    def __init__(self, width: int, activation: str, outputs: dict[str, int]) -> None:
        super().__init__()
        self.non_linear_name, self.output_names = activation, list(outputs)
        self.layer0, self.layer1 = nn.Linear(width, width), nn.Linear(width, width)
        for name, size in outputs.items():
            self.add_module(name, nn.Linear(width, size))

    def forward(self, x: Tensor) -> list[Tensor]:
        for layer in (self.layer0, self.layer1):
            x = activate(self.non_linear_name, layer(x))
        return [self.get_submodule(name)(x) for name in self.output_names]


class Trunk(nn.Module):
    def __init__(self, inputs: int, width: int, activation: str, normalizes: bool) -> None:
        super().__init__()
        self.shared_non_linear_name, self.normalizes = activation, normalizes
        self.slayer0 = nn.Linear(inputs, width)
        if normalizes:
            self.input_normalization = nn.Module()
            self.input_normalization.register_buffer("mean", torch.randn(inputs))
            self.input_normalization.register_buffer("std", 1 + 2 * torch.rand(inputs))

    def shared(self, x: Tensor) -> Tensor:
        if self.normalizes:
            x = (x - self.get_buffer("input_normalization.mean")) / self.get_buffer("input_normalization.std")
        return activate(self.shared_non_linear_name, self.slayer0(x))


class Policy(Trunk):
    def __init__(
        self,
        sizes: tuple[int, int],
        intentions: int,
        method: str,
        width: int,
        activation: str = "relu",
        normalizes: bool = False,
    ) -> None:
        super().__init__(sizes[0], width, activation, normalizes)
        self.num_intentions, self.combination_method = intentions, method
        for index in range(intentions):
            outputs = {"mean_layer": sizes[1], "log_std_layer": sizes[1]}
            self.add_module(f"unintention{index}", Head(width, activation, outputs))
        self.weights_net = Head(width, activation, {"olayer": intentions * sizes[1]})

    def parts(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Means, deviations and weights, each [batch, intention, action component]."""
        shared = self.shared(observations)
        heads = [self.get_submodule(f"unintention{index}")(shared) for index in range(self.num_intentions)]
        means, log_stds = (torch.stack(column, dim=1) for column in zip(*heads, strict=True))
        scores = self.weights_net(shared)[0].reshape(means.shape)
        weights = scores.sigmoid() if self.combination_method == "product" else scores.softmax(dim=1)
        return means, log_stds.clamp(*LOG_STD_RANGE).exp(), weights

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """As `parts`, with the main policy after the intentions. It learns only through the weights."""
        means, stds, weights = self.parts(observations)
        variances = stds.detach() ** 2
        if self.combination_method == "product":
            variance = 1 / (weights / variances).sum(1, keepdim=True)
            mean = variance * (weights * means.detach() / variances).sum(1, keepdim=True)
        else:
            variance = (weights**2 * variances).sum(1, keepdim=True)
            mean = (weights * means.detach()).sum(1, keepdim=True)
        std = variance.sqrt().clamp(*map(math.exp, LOG_STD_RANGE))
        return torch.cat([means, mean], 1), torch.cat([stds, std], 1), weights


class QFunction(Trunk):
    def __init__(
        self, inputs: int, heads: int, width: int, activation: str = "relu", normalizes: bool = False
    ) -> None:
        super().__init__(inputs, width, activation, normalizes)
        self.heads = heads
        for index in range(heads):
            self.add_module(f"intention{index}", Head(width, activation, {"olayer": 1}))

    def forward(self, observations: Tensor, actions: Tensor) -> Tensor:
        """The last axis has the sub-tasks, then the main task."""
        shared = self.shared(torch.cat([observations, actions], -1))
        return torch.cat(
            [self.get_submodule(f"intention{index}")(shared)[0] for index in range(self.heads)], -1
        )


def distances(positions: Tensor, parameters: dict[str, Any]) -> Tensor:
    """For sub-task 0, sub-task 1 and the main task."""
    gaps = positions - torch.tensor(parameters["goal_position"])
    return torch.cat([gaps.abs(), gaps.norm(dim=-1, keepdim=True)], -1)


def step(positions: Tensor, actions: Tensor, parameters: dict[str, Any]) -> tuple[Tensor, Tensor, Tensor]:
    """The next positions, and each task's reward and whether it is done."""
    before = distances(positions, parameters)
    effort = actions.square().sum(-1, keepdim=True) * torch.tensor([0.5, 0.5, 1.0])
    costs = (
        parameters["distance_cost_coeff"] * before
        + parameters["log_distance_cost_coeff"] * torch.log1p(before / parameters["alpha"])
        + parameters["actuation_cost_coeff"] * effort
        + parameters["goal_reward"] * (before >= parameters["goal_threshold"])
    )
    after = (positions + actions + parameters["dynamics_sigma"] * torch.randn_like(positions)).clamp(-7, 7)
    return after, -costs, distances(after, parameters) <= parameters["goal_threshold"]


def save_iteration(run: Path, name: str, networks: dict[str, nn.Module]) -> None:
    folder = run / "models" / name
    folder.mkdir(parents=True)
    for stem, network in networks.items():
        torch.save(network, folder / f"{stem}.pt")


def save_variant(run: Path, env_name: str, env_params: dict[str, Any], algo_params: dict[str, Any]) -> None:
    variant = {"algo_name": "hiusac-p" if algo_params["combination_method"] == "product" else "hiusac"}
    document = variant | {"algo_params": algo_params, "env_name": env_name, "env_params": env_params}
    (run / "variant.json").write_text(json.dumps(document, indent=2) + "\n")


def log_columns(name: str, values: Tensor, mark: str = "U-") -> dict[str, float]:
    """A column for each intention, and one for the main task, which comes last in `values`."""
    names = [f"{name} [{mark}{index:02d}]" for index in range(len(values) - 1)] + [name]
    return {column: float(f"{value:.6g}") for column, value in zip(names, values.tolist(), strict=True)}
