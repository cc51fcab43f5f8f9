"""How an environment differs from the one that its id makes."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import nethack
from .copies import Copy

# These record, check, or do what Episcope does anyway. The step limit is stated as an argument.
WITHOUT_EFFECT = frozenset(
    {
        "ClipAction",
        "HumanRendering",
        "Monitor",
        "NormalizeReward",
        "OrderEnforcing",
        "PassiveEnvChecker",
        "RecordEpisodeStatistics",
        "RecordVideo",
        "RenderCollection",
        "TimeLimit",
    }
)
LIBRARIES = ("gymnasium", "gym", "stable_baselines3")
# Arguments and attributes that only concern drawing.
UNSEEN = ("render", "screen", "isopen", "_")


def wrappers_of(env: Any) -> Iterator[Any]:
    """From the outermost inwards."""
    while env is not getattr(env, "unwrapped", env):
        yield env
        env = env.env


def is_librarys(wrapper: Any, *names: str) -> bool:
    return type(wrapper).__name__ in names and type(wrapper).__module__.partition(".")[0] in LIBRARIES


def _is_unit_rescaling(wrapper: Any) -> bool:
    space = wrapper.action_space
    return is_librarys(wrapper, "RescaleAction") and (space.low == -1).all() and (space.high == 1).all()


def rescales_unit_actions(env: Any) -> bool:
    return any(map(_is_unit_rescaling, wrappers_of(env)))


def step_limit(env: Any) -> int | None:
    limits = [wrapper._max_episode_steps for wrapper in wrappers_of(env) if is_librarys(wrapper, "TimeLimit")]
    return min(filter(None, limits), default=None)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, np.integer, np.floating, np.bool_))


def _word(name: str, value: Any) -> str:
    """Any other value could hold a path, so only its name is given."""
    if _is_number(value) or (isinstance(value, str) and value in ("dense", "sparse")):
        return f"{name}={str(value).lower()}"
    return name


def _differences(env: Any, usual: Any) -> dict[str, Any]:
    """Arguments, and then numbers that were set on the environment after it was made."""
    registered, inner = usual.spec.kwargs, env.unwrapped
    given = {
        name: value for name, value in env.spec.kwargs.items() if repr(value) != repr(registered.get(name))
    }
    if not nethack.is_game(inner):
        for name, value in vars(usual.unwrapped).items():
            if _is_number(value) and _is_number(own := vars(inner).get(name)) and own != value:
                given.setdefault(name, own)
    if step_limit(env) not in (None, step_limit(usual)):
        given["max_episode_steps"] = step_limit(env)
    return {name: value for name, value in given.items() if not name.startswith(UNSEEN)}


def changes_of(env: Any) -> list[str]:
    """Words such as `g=14.0` and `MyWrapper`, of an environment that has just been reset with seed 0."""
    spec = getattr(env, "spec", None)
    if spec is None:
        return []
    library = importlib.import_module(type(spec).__module__.partition(".")[0])
    try:
        library.spec(spec.id)
    except library.error.Error:
        return []  # There is no plain environment to mistake it for.
    usual = Copy(library.make(spec.id, **(nethack.preset() if spec.id.startswith("MiniHack-") else {})))
    with contextlib.closing(usual):
        usual.reset(0)
        arguments = [_word(name, value) for name, value in _differences(env, usual.env).items()]
        own = {type(wrapper) for wrapper in wrappers_of(usual.env)}
    added = [
        wrapper
        for wrapper in wrappers_of(env)
        if not (type(wrapper) in own or is_librarys(wrapper, *WITHOUT_EFFECT) or _is_unit_rescaling(wrapper))
    ]
    return [*arguments, *(type(wrapper).__name__ for wrapper in reversed(added))]
