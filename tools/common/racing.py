"""CarRacing's usual preprocessing, and the network of Petrazzini and Antonelo (2021) at any size."""

import cv2
import numpy as np
import torch
from torch import nn

SIDE = 84
STACK = 4


def shrink(frame: np.ndarray) -> np.ndarray:
    """As Stable-Baselines3's WarpFrame does."""
    return cv2.resize(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def trunk(channels: tuple[int, int, int], hidden: int) -> nn.Sequential:
    first, second, third = channels
    return nn.Sequential(
        nn.Conv2d(STACK, first, 8, stride=4),
        nn.ReLU(),
        nn.Conv2d(first, second, 4, stride=2),
        nn.ReLU(),
        nn.Conv2d(second, third, 3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(third * 7 * 7, hidden),
        nn.ReLU(),
    )


def two_layers(hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


def positive(values: torch.Tensor) -> torch.Tensor:
    return 1 + nn.functional.softplus(values)


def unmerged(action: np.ndarray) -> np.ndarray:
    """Steer, gas and brake, from steer and one pedal."""
    return np.array([action[0], max(action[1], 0), max(-action[1], 0)], np.float32)


class StudyPolicy(nn.Module):
    """The Beta policy, under the names that the study's checkpoints use."""

    def __init__(self, channels: tuple[int, int, int] = (32, 64, 32), hidden: int = 512) -> None:
        super().__init__()
        branches = {"critic_linear": two_layers(hidden, 1), "actor_linear": two_layers(hidden, hidden)}
        self.base = nn.ModuleDict({"main": trunk(channels, hidden), **branches})
        self.dist = nn.ModuleDict({"fc_alpha": nn.Linear(hidden, 2), "fc_beta": nn.Linear(hidden, 2)})
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.orthogonal_(layer.weight, 2**0.5)

    def forward(self, stacks: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The greedy merged action, and the value."""
        features = self.base.main(stacks / 255)
        hidden = self.base.actor_linear(features)
        alpha, beta = positive(self.dist.fc_alpha(hidden)), positive(self.dist.fc_beta(hidden))
        return 2 * alpha / (alpha + beta) - 1, self.base.critic_linear(features)
