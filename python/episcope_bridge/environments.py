"""From a name on the command line to an environment."""

import contextlib
import importlib
import importlib.util
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import nethack
from .errors import BridgeError

PRESETS = ("auto", "minihack", "none")
# Importing these registers the ids that start so.
REGISTRARS = {"MiniHack-": "minihack", "NetHack": "nle", "ALE/": "ale_py", "MiniGrid-": "minigrid"}


def _import(name: str) -> Any:
    if name.endswith(".py"):
        path = Path(name).resolve()
        if not path.is_file():
            raise BridgeError(f"there is no file {name}")
        if getattr(sys.modules.get(path.stem), "__file__", None) != str(path):
            sys.path.insert(0, str(path.parent))
        module = importlib.import_module(path.stem)
        if Path(getattr(module, "__file__", None) or "").resolve() != path:
            raise BridgeError(f"{name} has the name of another module, '{path.stem}'; rename it")
        return module
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name.partition(".")[0]:
            raise
        raise BridgeError(f"there is no module '{name}'; install it, or start in its folder") from None


def _registered(env_id: str) -> tuple[Any, Any]:
    """The library that knows an id, and the id's specification."""
    reasons = []
    for name in filter(importlib.util.find_spec, ("gymnasium", "gym")):
        library = importlib.import_module(name)
        try:
            return library, library.spec(env_id)
        except library.error.Error as error:
            reasons.append(f"{name} says: {error}")
    raise BridgeError(reasons[0] if reasons else "an id needs gymnasium or gym, and neither is installed")


@dataclass(frozen=True)
class Recipe:
    """`target` is `Id-v0`, `module:Id-v0`, `module:factory` or `file.py:factory`."""

    target: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    preset: str = "auto"
    frames: bool = True
    # `make` gives the same object every time.
    is_single: bool = False

    def _resolve(self) -> tuple[str, Callable[..., Any], Any]:
        """The environment's name, what makes it, and the constructor or its path."""
        source, _, name = self.target.rpartition(":")
        if not source and name.endswith(".py"):
            raise BridgeError(f"say which function or class makes the environment, as in {name}:make_env")
        registrar = next((module for start, module in REGISTRARS.items() if name.startswith(start)), "")
        module = _import(source or registrar) if source or registrar else None
        if source and callable(factory := getattr(module, name, None)):
            return f"{module.__name__}.{name}" if module else name, factory, factory
        if source and name.isidentifier():
            with contextlib.suppress(BridgeError):
                _registered(name)
                source = ""
            if source:
                raise BridgeError(f"{source} has no function or class '{name}'")
        library, spec = _registered(name)
        return spec.id, lambda **arguments: library.make(spec.id, **arguments), spec.entry_point

    def name(self) -> str:
        """Free of paths, and of the characters that separate ids and their settings."""
        return re.sub(r"[^\w./-]", "_", self._resolve()[0])

    def parameters(self) -> tuple[dict[str, Any], bool]:
        """The constructor's named parameters with their defaults, and whether it takes others too."""
        constructor = self._resolve()[2]
        if isinstance(constructor, str):
            module, _, name = constructor.partition(":")
            constructor = getattr(importlib.import_module(module), name)
            given = getattr(_registered(self.target.rpartition(":")[2])[1], "kwargs", {})
        else:
            given = {}
        try:
            found = inspect.signature(constructor).parameters.values()
        except ValueError:
            return {}, False
        kinds = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
        named = {one.name: given.get(one.name, one.default) for one in found if one.kind in kinds}
        return named, any(one.kind == one.VAR_KEYWORD for one in found)

    def has_minihack_preset(self) -> bool:
        is_named = self.target.rpartition(":")[2].startswith("MiniHack-")
        return self.preset == "minihack" or (self.preset == "auto" and is_named)

    def may_be_changed(self) -> bool:
        """Whether it may be another task than the one that its id stands for."""
        return bool(self.arguments)

    def make(self, more: Mapping[str, Any] | None = None) -> Any:
        make = self._resolve()[1]
        if self.has_minihack_preset():
            return make(**{**nethack.preset(), **self.arguments, **(more or {})})
        arguments = {**self.arguments, **(more or {})}
        named, takes_any = self.parameters()
        if self.frames and "render_mode" not in arguments and ("render_mode" in named or takes_any):
            # An environment that has no such mode may say so in any way. A real fault will recur below.
            with contextlib.suppress(Exception), warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*render.?mode")
                return make(**arguments, render_mode="rgb_array")
        return make(**arguments)


def make(target: str, *, preset: str = "auto", frames: bool = False, **arguments: Any) -> Any:
    """Makes an environment as `episcope-bridge TARGET` does, with MiniHack's preset."""
    return Recipe(target, arguments, preset, frames).make()


def name_of(env: Any) -> str:
    """The registered id of an environment that has been made, or nothing."""
    return str(getattr(getattr(env, "spec", None), "id", ""))
