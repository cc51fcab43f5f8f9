"""One copy of an environment, behind one interface for Gymnasium and the old Gym."""

import inspect
import random
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import nethack
from .errors import BridgeError


class Step(NamedTuple):
    observation: Any
    reward: Any
    terminated: bool
    truncated: bool
    info: Mapping[str, Any]


def global_random_state() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


class Copy:
    def __init__(self, env: Any) -> None:
        for name in ("reset", "step", "observation_space", "action_space"):
            if not hasattr(env, name):
                raise BridgeError(f"{type(env).__name__} is not an environment: it has no '{name}'")
        if hasattr(type(env), "step_async") or any(
            base.__name__ == "VectorEnv" for base in type(env).__mro__
        ):
            raise BridgeError("it is a vector environment; give a single one, which the bridge will copy")
        self.env = env
        self.inner = getattr(env, "unwrapped", env)
        self.is_nethack = nethack.is_game(self.inner)
        self._takes_seed = "seed" in inspect.signature(self.inner.reset).parameters or self.is_nethack
        # Set if it draws from `random` or `np.random`, so that copies do not share a stream.
        self.keeps_global_random = False
        self._random_state: tuple[Any, Any] | None = None
        self._observation: Any = None

    def lift_time_limit(self) -> int | None:
        """Takes off an outermost `TimeLimit`, so that the page can set any horizon. Gives the usual one."""
        if type(self.env).__name__ == "TimeLimit":
            limit, self.env = self.env._max_episode_steps, self.env.env
            return None if limit is None else int(limit)
        if self.is_nethack:
            return int(self.inner._max_episode_steps)
        return getattr(getattr(self.env, "spec", None), "max_episode_steps", None)

    def reset(self, seed: int) -> Step:
        random.seed(seed)
        np.random.seed(seed % 2**32)
        if self.is_nethack:
            nethack.seed(self.inner, seed)
        elif not self._takes_seed and hasattr(self.env, "seed"):
            self.env.seed(seed)
        result = self.env.reset(seed=seed) if self._takes_seed else self.env.reset()
        has_info = isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Mapping)
        self._observation, info = result if has_info else (result, {})
        self._put_random_aside()
        return Step(self._observation, 0.0, False, False, info)

    def step(self, action: Any) -> Step:
        if self._random_state:
            random.setstate(self._random_state[0])
            np.random.set_state(self._random_state[1])
        result = self.env.step(action)
        self._put_random_aside()
        if len(result) == 4:
            self._observation, reward, done, info = result
            truncated = bool(done and info and info.get("TimeLimit.truncated"))
            terminated = done and not truncated
        else:
            self._observation, reward, terminated, truncated, info = result
        # NetHack sets both at its step limit.
        terminated = terminated and not (truncated and self.is_nethack)
        return Step(self._observation, reward, bool(terminated), bool(truncated), info or {})

    def _put_random_aside(self) -> None:
        if self.keeps_global_random:
            self._random_state = global_random_state()

    def frame(self) -> NDArray[np.uint8]:
        """Rows of RGB pixels."""
        if self.is_nethack:
            return nethack.frame(self.inner)
        takes_mode = "mode" in inspect.signature(self.inner.render).parameters
        if not takes_mode and getattr(self.inner, "render_mode", "rgb_array") != "rgb_array":
            raise BridgeError("its render_mode is not 'rgb_array'")
        pixels = np.asarray(self.env.render(mode="rgb_array") if takes_mode else self.env.render())
        if pixels.ndim == 2:
            pixels = np.stack([pixels] * 3, axis=-1)
        if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
            raise BridgeError("its render() gives no RGB array")
        if pixels.dtype.kind == "f" and pixels.max() <= 1:
            pixels = np.round(pixels * 255)
        return np.ascontiguousarray(pixels[..., :3], np.uint8)

    def close(self) -> None:
        if hasattr(self.env, "close"):
            self.env.close()
