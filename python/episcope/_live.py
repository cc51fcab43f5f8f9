"""The caller's own environments, as the bridge's code takes them."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from episcope_bridge.changes import is_librarys, step_limit, wrappers_of
from episcope_bridge.environments import Recipe, name_of
from episcope_bridge.errors import BridgeError

# As outermost wrappers these are left off, so that scores are of the task's own reward and logs stay clean.
RECORDERS = ("Monitor", "RecordEpisodeStatistics", "NormalizeReward")
VECTOR_RECORDERS = ("VecMonitor", "VecCheckNan", "VecTransposeImage")
ENDS_WITH_A_LIFE = (
    "it ends an episode with each life, where a score is of a whole game; "
    "make it with terminal_on_life_loss=False"
)


def is_kind(thing: Any, name: str) -> bool:
    """As `isinstance`, for a library that may not be installed."""
    return any(base.__name__ == name for base in type(thing).__mro__)


def vector_layers(env: Any) -> Iterator[Any]:
    """Of a Stable-Baselines3 `VecEnv`, from the outermost inwards."""
    yield env
    while is_kind(env, "VecEnvWrapper"):
        yield (env := env.venv)


def members(env: Any) -> list[Any]:
    """The single environments within, as far as they are in this process."""
    if not is_kind(env, "VecEnv"):
        return [env]
    return list(getattr([*vector_layers(env)][-1], "envs", []))


def peeled(env: Any) -> tuple[Any, Any]:
    """A `VecEnv` without the outer wrappers whose work Episcope does, and the `VecNormalize` among those."""
    statistics = None
    while is_librarys(env, *VECTOR_RECORDERS) or (is_librarys(env, "VecNormalize") and statistics is None):
        statistics = env if is_librarys(env, "VecNormalize") else statistics
        env = env.venv
    return env, statistics


def without_recorders(env: Any) -> Any:
    while is_librarys(env, *RECORDERS):
        env = env.env
    return env


@contextlib.contextmanager
def _switched_off(switches: list[tuple[Any, str]]) -> Iterator[None]:
    old = [getattr(layer, name) for layer, name in switches]
    try:
        for layer, name in switches:
            setattr(layer, name, False)
        yield
    finally:
        for (layer, name), value in zip(switches, old, strict=True):
            setattr(layer, name, value)


class Scored:
    """One environment, with the reward that its Monitor sees, as in `evaluate_policy`."""

    def __init__(self, env: Any, is_lent: bool) -> None:
        self._whole, self._is_lent, self._env = env, is_lent, without_recorders(env)
        self.spec = SimpleNamespace(max_episode_steps=step_limit(env))
        if is_librarys(self._env, "TimeLimit"):
            self._env = self._env.env
        layers = list(wrappers_of(self._env))
        if any(is_librarys(layer, "EpisodicLifeEnv") for layer in layers):
            raise BridgeError(ENDS_WITH_A_LIFE)
        self._recorder = next((one for one in layers if is_librarys(one, *RECORDERS[:2])), None)
        # Statistics that training has gathered stay as they are.
        switch = "update_running_mean"
        self._switches = [(layer, switch) for layer in layers if is_lent and hasattr(type(layer), switch)]
        self.unwrapped = getattr(env, "unwrapped", env)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self, **seed: int) -> Any:
        with _switched_off(self._switches):
            return self._env.reset(**seed)

    def step(self, action: Any) -> Any:
        recorder = self._recorder
        is_monitor = is_librarys(recorder, "Monitor")
        before = recorder and (len(recorder.rewards) if is_monitor else float(recorder.episode_returns))
        with _switched_off(self._switches):
            observation, reward, *rest = self._env.step(action)
        if recorder:
            reward = sum(recorder.rewards[before:]) if is_monitor else recorder.episode_returns - before
        return observation, reward, *rest

    def close(self) -> None:
        if not self._is_lent and hasattr(self._whole, "close"):
            self._whole.close()


class FirstOf:
    """The first environment of a `VecEnv`, through all its wrappers. The others take the same actions."""

    def __init__(self, venv: Any) -> None:
        from stable_baselines3.common.atari_wrappers import EpisodicLifeEnv

        if any(venv.env_is_wrapped(EpisodicLifeEnv)):
            raise BridgeError(ENDS_WITH_A_LIFE)
        self._venv, self._total = venv, 0.0
        self.observation_space, self.action_space = venv.observation_space, venv.action_space
        self.spec = venv.get_attr("spec", 0)[0]
        normalisers = [layer for layer in vector_layers(venv) if is_kind(layer, "VecNormalize")]
        self._switches = [(layer, name) for layer in normalisers for name in ("training", "norm_reward")]

    @staticmethod
    def _first(batch: Any) -> Any:
        return {key: rows[0] for key, rows in batch.items()} if isinstance(batch, Mapping) else batch[0]

    def reset(self, seed: int) -> Any:
        self._venv.seed(seed)
        self._total = 0.0
        with _switched_off(self._switches):
            return self._first(self._venv.reset()), {}

    def step(self, action: Any) -> Any:
        with _switched_off(self._switches):
            batch, rewards, ends, (info, *_) = self._venv.step(np.stack([action] * self._venv.num_envs))
        reward, truncated = float(rewards[0]), bool(ends[0] and info.get("TimeLimit.truncated"))
        self._total += reward
        # Its Monitor's score counts, if a wrapper has changed the rewards since.
        if ends[0] and "episode" in info and not np.isclose(info["episode"]["r"], self._total, 1e-5, 1e-5):
            reward += float(info["episode"]["r"]) - self._total
        observation = info["terminal_observation"] if ends[0] else self._first(batch)
        return observation, reward, bool(ends[0]) and not truncated, truncated, info


@dataclass(frozen=True)
class Given(Recipe):
    """`source` makes an environment or, if it `is_single`, is one. `target` is only its name."""

    source: Any = None

    def name(self) -> str:
        return self.target

    def parameters(self) -> tuple[dict[str, Any], bool]:
        return {}, False

    def has_minihack_preset(self) -> bool:
        return False

    def may_be_changed(self) -> bool:
        return True

    def make(self, more: Mapping[str, Any] | None = None) -> Any:
        env = self.source if self.is_single else self.source()
        if self.is_single and is_kind(env, "VecEnv"):
            return FirstOf(env)
        if is_kind(env, "VecEnv") or is_kind(env, "VectorEnv"):
            raise BridgeError("it is a vector environment; give a single one, or a function that makes one")
        if not hasattr(env, "step"):
            raise BridgeError(f"it gives {env!r:.80}, which is not an environment")
        return Scored(env, self.is_single)


def live_name(source: Any, is_single: bool) -> str:
    """No registry has such a name, so a result cannot be taken for one of the plain environment."""
    if not is_single:
        name = getattr(source, "__name__", "env").strip("<>")
    elif is_kind(source, "VecEnv"):
        name = getattr(source.get_attr("spec", 0)[0], "id", "env")
    else:
        inner = getattr(source, "unwrapped", source)
        name = name_of(inner) or type(inner).__name__
    return "live/" + re.sub(r"[^\w./-]", "_", name)
