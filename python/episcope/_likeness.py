"""Whether a live environment is just what a new one of its kind is. It is only looked at, never stepped.

In any doubt the answer is no, which costs speed but no truth.
"""

import contextlib
import copy
import json
import pickle
import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from episcope_bridge.changes import is_librarys, step_limit, wrappers_of
from episcope_bridge.copies import Copy
from episcope_bridge.spaces import Actions, Observations
from episcope_bridge.trial import random_actions

from . import _native
from ._calls import finish
from ._errors import EpiscopeError

# These change neither observations, actions nor rewards.
NEUTRAL = ("Monitor", "OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "TimeLimit")
# Attributes for drawing and bookkeeping.
UNSEEN = re.compile(r"render|screen|window|surf|particles|clock|isopen|np_random|_ezpickle|^spec$|^metadata$")
SPACES = ("observation_space", "action_space")
PLAYED_STEPS = 200
# Later the two may drift apart by rounding.
COMPARED_STEPS = 30
TOLERANCE = 1e-4


def _fingerprint(value: Any) -> bytes | None:
    try:
        return pickle.dumps(value)
    except Exception:
        return None


class Sample:
    """A new environment and a random episode of it. What that changes is state; all else is a setting."""

    def __init__(self, env: Any) -> None:
        self._inner = env.unwrapped
        before = {name: (value, _fingerprint(value)) for name, value in vars(self._inner).items()}
        played, observations, space = (
            Copy(env),
            Observations(env.observation_space),
            Actions(env.action_space),
        )
        self.actions: list[list[float]] = []
        self.observations = [observations.as_bytes(played.reset(0).observation)]
        self.rewards: list[float] = []
        for action in islice(random_actions(env.action_space), PLAYED_STEPS):
            step = played.step(space.read(action))
            self.actions.append(action.tolist())
            self.observations.append(observations.as_bytes(step.observation))
            self.rewards.append(float(step.reward))
            if step.terminated or step.truncated:
                break
        self._dtype = observations.dtype

        def is_setting(name: str, value: Any) -> bool:
            old, fingerprint = before[name]
            return _fingerprint(value) == fingerprint if fingerprint else value is old

        after = vars(self._inner)
        self._settings = {name: before[name][1] for name in before if is_setting(name, after.get(name))}
        self._state = after.keys() - self._settings.keys()

    def differences(self, env: Any) -> list[str]:
        """The attributes of the innermost environment that are not known to be as in the sample."""
        own = vars(env.unwrapped)

        def is_same(name: str) -> bool:
            if name in SPACES:
                return bool(own.get(name) == getattr(self._inner, name))
            return name in own and (_fingerprint(own[name]) or b"") == self._settings.get(name)

        names = (own.keys() | self._settings.keys()) - self._state
        return sorted(name for name in names if not UNSEEN.search(name) and not is_same(name))

    def plays_as(self, built_in: str) -> bool:
        """This shows changes to its class, its module or its registration, and another version's."""
        actions = self.actions[:COMPARED_STEPS]
        try:
            theirs = finish(_native.play_actions(built_in, 0, actions)).about
        except EpiscopeError:
            return False
        rows = [np.frombuffer(row, self._dtype) for row in self.observations[: len(actions) + 1]]
        pairs = (rows, theirs["observations"]), (self.rewards[: len(actions)], theirs["rewards"])
        return all(
            np.shape(ours) == np.shape(other) and np.allclose(ours, other, TOLERANCE, TOLERANCE)
            for ours, other in pairs
        )


def _is_neutral(wrapper: Any) -> bool:
    is_patched = "step" in vars(wrapper) or "reset" in vars(wrapper)
    has_own_spaces = any(getattr(wrapper, name) != getattr(wrapper.env, name) for name in SPACES)
    return is_librarys(wrapper, *NEUTRAL) and not is_patched and not has_own_spaces


def built_in_id(envs: Sequence[Any]) -> str | None:
    """The built-in environment that every one of these is, if there is one."""
    inner = getattr(envs[0], "unwrapped", None)
    name = getattr(getattr(inner, "spec", None), "id", None)
    facts = (
        _native.environment(name) if name and type(inner).__module__.startswith("gymnasium.envs.") else None
    )
    if not name or not facts:
        return None
    horizon = json.loads(facts)["horizon"]
    for env in envs:
        is_of_its_kind = type(env.unwrapped) is type(inner) and step_limit(env) == horizon
        if not is_of_its_kind or not all(map(_is_neutral, wrappers_of(env))):
            return None
    import gymnasium

    with contextlib.closing(gymnasium.make(name, disable_env_checker=True)) as usual:
        sample = Sample(usual)
        is_same = type(usual.unwrapped) is type(inner) and not any(map(sample.differences, envs))
        return str(name) if is_same and sample.plays_as(name) else None


def faithful_copy(env: Any) -> Any:
    """Raises `ValueError` unless the copy is the same task, and shares nothing with the original."""
    for layer in (*wrappers_of(env), env.unwrapped):
        for name, value in vars(layer).items():
            if getattr(value, "__closure__", None) and not hasattr(value, "__self__"):
                raise ValueError(f"its function {name} refers to objects outside it")
    try:
        twin = copy.deepcopy(env)
    except Exception as error:
        raise ValueError(str(error)) from None
    # Such an environment is not copied, but made anew from its constructor's arguments.
    if hasattr(env.unwrapped, "_ezpickle_args") and (lost := Sample(twin.unwrapped).differences(env)):
        raise ValueError(f"a copy may differ in {', '.join(lost)}")
    return twin
