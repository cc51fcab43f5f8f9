"""What `env=` names: built-in environments, and those that run here through the bridge's code."""

import contextlib
import dataclasses
import json
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from episcope_bridge.catalogue import Served, describe, listing
from episcope_bridge.copies import Copy
from episcope_bridge.environments import Recipe
from episcope_bridge.errors import BridgeError
from episcope_bridge.session import Session, explain
from episcope_bridge.tapes import Shelf
from episcope_bridge.trial import signature

from . import _native
from ._calls import Exchange
from ._errors import EpiscopeError, QuestionError
from ._likeness import built_in_id, faithful_copy
from ._live import Given, is_kind, live_name, members, peeled, vector_layers, without_recorders
from ._randomness import undisturbed

SUFFIX = "@python"
COPIES = 16
MOST_RECORDED_BYTES = 4 << 30


def _split(text: str) -> tuple[str, str]:
    """What names an environment, and its settings with their colons."""
    parts = text.strip().split(":")
    count = next((index for index, part in enumerate(parts) if "=" in part), len(parts))
    return ":".join(parts[:count]), "".join(f":{part}" for part in parts[count:])


def _is_for_engine(target: str) -> bool:
    """A name that Python does not know either is left to the engine, which suggests the nearest."""
    if target.endswith(".json") or _native.environment(target):
        return True
    if ":" in target or target.endswith((SUFFIX, ".py")):
        return False
    try:
        Recipe(target).name()
    except BridgeError as error:
        return "there is no module" not in str(error)
    return False


def _describe(recipe: Recipe) -> Served:
    try:
        with undisturbed():
            return describe(recipe, copies=COPIES, processes=1)
    except Exception as error:
        raise EpiscopeError(f"{recipe.target}: {explain(error, '')}") from None


def _with_one_copy(served: Served) -> Served:
    description = dataclasses.replace(served.description, copies=1, copies_per_process=1)
    return dataclasses.replace(served, copies_per_process=1, description=description)


def _space(described: dict[str, Any]) -> Any:
    """From the JSON of the engine's `Space`, in which null is an infinite bound."""
    from gymnasium import spaces

    ((kind, own),) = described.items()
    if kind == "Box":
        low, high = (
            np.array([limit if bound is None else bound for bound in own[side]], np.float32).reshape(
                own["shape"]
            )
            for side, limit in (("low", -np.inf), ("high", np.inf))
        )
        return spaces.Box(low, high)
    if kind == "Image":
        size, channels = (own["height"], own["width"]), own["channels"]
        return spaces.Box(0, 255, (channels, *size) if own["channels_first"] else (*size, channels), np.uint8)
    if kind == "Dict":
        return spaces.Dict([(key, _space(entry)) for key, entry in own])
    return spaces.Discrete(own["n"]) if kind == "Discrete" else spaces.MultiDiscrete(own)


@dataclass
class Environments:
    # As the engine is to be given them.
    ids: list[str] = field(default_factory=list)
    served: list[Served] = field(default_factory=list)
    # Each `VecNormalize` that was taken off one.
    statistics: list[Any] = field(default_factory=list)
    # Whether the observations of one come normalised already.
    normalises: bool = False

    @classmethod
    def of(cls, given: Any, in_training: Any = None) -> "Environments":
        """Nothing that is part of `in_training` is stepped."""
        found = cls()
        for one in given if isinstance(given, (list, tuple)) else [] if given is None else [given]:
            if isinstance(one, (str, os.PathLike)):
                for text in os.fsdecode(one).split(","):
                    found._add_named(text)
            elif isinstance(one, type) or (callable(one) and not hasattr(one, "step")):
                found._serve(Given(live_name(one, False), frames=False, source=one))
            elif hasattr(one, "step"):
                found._add_live(one, in_training)
            else:
                raise TypeError(
                    f"env takes an id, an environment or a function that makes one, not {one!r:.80}"
                )
        # Copies that disturb each other would each need a process.
        if not all(served.shares_process for served in found.served):
            found.served = [_with_one_copy(served) for served in found.served]
        return found

    def _add_named(self, text: str) -> None:
        target, settings = _split(text)
        if _is_for_engine(target):
            self.ids.append(text)
        else:
            self._serve(Recipe(target.removesuffix(SUFFIX), frames=False), settings)

    def _add_live(self, env: Any, in_training: Any) -> None:
        core, statistics = peeled(env)
        self.statistics += [statistics] if statistics else []
        is_open = type(core).__name__ == "DummyVecEnv" or not is_kind(core, "VecEnv")
        with undisturbed():
            if is_open and (built_in := built_in_id(members(core))):
                return self.ids.append(built_in)
            sources = members(core) if is_open else [core]
            if in_training is not None and _is_part_of(core, in_training):
                sources = [_copy_for_evaluation(source) for source in sources]
        name = live_name(sources[0], True)
        recipes = [Given(name, frames=False, is_single=True, source=source) for source in sources]
        self.normalises |= any(is_kind(layer, "VecNormalize") for layer in vector_layers(core))
        self._serve(recipes[0])
        with undisturbed():
            if len(recipes) > 1 and len({signature(Copy(recipe.make())) for recipe in recipes}) > 1:
                raise QuestionError(
                    "The environments of the VecEnv differ. Which shall it run on?\n"
                    "  env=...  One of them, or a list of them",
                    "env",
                )

    def _serve(self, recipe: Recipe, settings: str = "") -> None:
        served = next((served for served in self.served if served.recipe == recipe), None)
        if served is None:
            taken = {served.name.lower() for served in self.served}
            if isinstance(recipe, Given) and recipe.target.lower() in taken:
                recipe = dataclasses.replace(recipe, target=f"{recipe.target}.{len(taken) + 1}")
            served = _describe(recipe)
            if served.name.lower() in taken:
                raise EpiscopeError(f"two environments have the name {served.name}")
            self.served.append(served)
        self.ids.append(served.name + SUFFIX * bool(_native.environment(served.name)) + settings)

    @property
    def catalogue(self) -> bytes:
        return listing([served.description for served in self.served]) if self.served else b""

    def spaces(self) -> tuple[Any, Any] | None:
        """The observations and actions of the first, if it is known."""
        if self.ids and (facts := _native.environment(self.ids[0])):
            described = json.loads(facts)
            return _space(described["observations"]), _space(described["actions"])
        for served in self.served[:1]:
            with undisturbed(), contextlib.closing(served.copy("")) as copy:
                return copy.env.observation_space, copy.env.action_space
        return None

    @contextlib.contextmanager
    def running(self) -> Iterator[Exchange]:
        """Gives what answers the engines. Each has copies of its own, unless there may be only one."""
        sessions: dict[int, Session] = {}
        are_apart = all(served.shares_process for served in self.served)

        def exchange(engine: int, request: bytes) -> bytes:
            if (key := engine if are_apart else 0) not in sessions:
                sessions[key] = stack.enter_context(contextlib.closing(Session(self.served, shelf)))
            return sessions[key].answer(request)

        with contextlib.ExitStack() as stack:
            if self.served:
                stack.enter_context(undisturbed())
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="episcope-"))
                shelf = Shelf(Path(folder), MOST_RECORDED_BYTES, multiprocessing.Value("q", 0))
            yield exchange


def _is_part_of(env: Any, whole: Any) -> bool:
    def innermost(envs: Sequence[Any]) -> set[int]:
        return {id(getattr(one, "unwrapped", one)) for one in envs}

    return bool(innermost([env, *members(env)]) & innermost([whole, *members(whole)]))


def _copy_for_evaluation(env: Any) -> Any:
    try:
        if is_kind(env, "VecEnv"):
            raise ValueError(f"it is a {type(env).__name__}")
        return faithful_copy(without_recorders(env))
    except ValueError as why:
        raise QuestionError(
            f"The model trains in this environment, which cannot be copied: {why}. Which shall it run on?\n"
            "  env=...  An id, another environment like it, or a function that makes one",
            "env",
        ) from None
