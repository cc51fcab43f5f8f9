"""Which values of `info` reach the page: success, parts of the reward, and other numbers."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .copies import Step
from .errors import BridgeError

# In order of precedence.
SUCCESS_KEYS = ("score/success", "is_success", "success")
REWARD_VECTOR = "reward_vector"
MOST_VALUES = 32


def scalar(value: Any) -> float | None:
    """A number or truth value, or an array of one."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    return float(value) if isinstance(value, (int, float, np.integer, np.floating, np.bool_)) else None


def success(info: Mapping[str, Any], keys: Sequence[str] = SUCCESS_KEYS) -> float:
    """NaN if the step does not say."""
    for key in keys:
        if key in info and (value := scalar(info[key])) is not None:
            return float(value > 0)
    return math.nan


@dataclass(frozen=True)
class Infos:
    """A step's numbers are the reward, its other components, the success, and `others`."""

    # Components of the reward itself, after the first.
    reward_tail: int
    reward_vector: int
    reward_keys: tuple[str, ...]
    success_keys: tuple[str, ...]
    others: tuple[str, ...]

    @classmethod
    def seen_in(cls, steps: Iterable[Step], success_key: str | None) -> "Infos":
        keys: dict[str, None] = {}
        tail = vector = 0
        for step in steps:
            keys.update((key, None) for key, value in step.info.items() if scalar(value) is not None)
            tail = max(tail, np.size(step.reward) - 1)
            vector = max(vector, np.size(step.info.get(REWARD_VECTOR, ())))
        success_keys = (success_key,) if success_key else SUCCESS_KEYS
        has_success = success_key or any(key in keys for key in success_keys)
        ignored = (*success_keys, REWARD_VECTOR, "TimeLimit.truncated")
        names = [key for key in keys if isinstance(key, str) and key not in ignored][:MOST_VALUES]
        parts = tuple(key for key in names if key.startswith("reward_") or key.endswith("_reward"))
        others = tuple(key for key in names if key not in parts)
        return cls(tail, vector, parts, success_keys if has_success else (), others)

    def reward_names(self) -> list[str]:
        return [
            *(f"reward {index + 1}" for index in range(self.reward_tail)),
            *(f"sub-task {index} reward" for index in range(self.reward_vector)),
            *self.reward_keys,
        ]

    def width(self) -> int:
        return 2 + len(self.reward_names()) + len(self.others)

    def numbers(self, step: Step) -> list[float]:
        reward, info = step.reward, step.info
        row = [reward] if isinstance(reward, float) else np.ravel(reward).astype(float).tolist()
        if not math.isfinite(row[0]):
            raise BridgeError(f"the environment gave a reward of {reward}")
        if self.reward_tail or len(row) > 1:
            row = _padded(row, 1 + self.reward_tail)
        if self.reward_vector:
            row += _padded(np.ravel(info.get(REWARD_VECTOR, ())).tolist(), self.reward_vector)
        for key in self.reward_keys:
            row.append(scalar(info.get(key)) or 0.0)
        row.append(success(info, self.success_keys) if self.success_keys else math.nan)
        for key in self.others:
            value = scalar(info.get(key))
            row.append(math.nan if value is None else value)
        return row


def _padded(values: list[float], size: int) -> list[float]:
    if len(values) > size:
        raise BridgeError(f"the environment gave a reward of {len(values)} components, after one of {size}")
    return values + [0.0] * (size - len(values))
