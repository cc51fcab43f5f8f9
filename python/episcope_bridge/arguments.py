"""Constructor arguments: from the command line, from a multi-task log, and the few that the page may set."""

import ast
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import BridgeError

SUBTASK = "subtask"
# The page has its own settings of the first two names. The others could open a window or fix the seed.
WITHHELD = ("task", "max-horizon", "seed", "render", "render_mode", "renders", "gui")
LONGEST_VALUE = 1000
SECRET = re.compile("key|token|secret|passw|auth|user|host|url|addr|path|dir|file", re.IGNORECASE)


def _literal(text: str) -> Any:
    """JSON, or else Python."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return ast.literal_eval(text)


def parse(words: list[str]) -> dict[str, Any]:
    """Each word is a dictionary or `name=value`. A value that is no literal is text."""
    arguments: dict[str, Any] = {}
    for word in words:
        name, equals, text = word.partition("=")
        is_pair = bool(equals) and name.isidentifier()
        try:
            value = _literal(text if is_pair else word)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = text
        if not is_pair and not (isinstance(value, dict) and all(isinstance(key, str) for key in value)):
            raise BridgeError(f"--kwargs takes name=value or a JSON object, not {word!r:.80}")
        arguments.update({name: value} if is_pair else value)
    return arguments


def of_variant(path: Path) -> dict[str, Any]:
    """The `env_params` of a multi-task log. Its seed and sub-task are the page's to choose."""
    path = path / "variant.json" if path.is_dir() else path
    try:
        parameters = json.loads(path.read_bytes())["env_params"].items()
    except OSError as error:
        raise BridgeError(f"{path} cannot be read: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BridgeError(f"{path} is not JSON with an object 'env_params'") from None
    return {name: value for name, value in parameters if name not in (*WITHHELD, SUBTASK)}


def is_plain(value: Any, depth: int = 0) -> bool:
    """Text is not plain: it could name a file, or another environment."""
    if isinstance(value, (list, tuple)):
        return depth < 3 and all(is_plain(item, depth + 1) for item in value)
    return value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def spell(value: Any) -> str:
    """As JSON, but without the commas that separate ids."""
    return json.dumps(value, separators=(";", ":"))


def shareable(arguments: Mapping[str, Any]) -> str:
    """Results travel in links, so text that may be a path or a secret is left out."""

    def shown(name: str, value: Any) -> str:
        is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_-]{1,20}\d{0,3}", value)
        is_safe = (is_plain(value) or is_word) and not SECRET.search(name)
        return repr(value) if is_safe and len(repr(value)) <= 60 else "…"

    return ", ".join(f"{name}={shown(name, value)}" for name, value in arguments.items())


@dataclass(frozen=True)
class Offer:
    """What the page may pass to one constructor."""

    defaults: Mapping[str, Any]
    takes_any: bool
    fixed: tuple[str, ...]

    def allows(self, name: str) -> bool:
        is_taken = name in self.defaults or (self.takes_any and name.isidentifier() and name[0] != "_")
        return is_taken and name not in self.fixed

    def read(self, settings: str) -> dict[str, Any]:
        """`settings` is `name=value:name=value`."""
        arguments = {}
        for setting in filter(None, settings.split(":")):
            name, _, text = setting.partition("=")
            if not self.allows(name):
                raise BridgeError(f"the page may not set the argument '{name:.40}'; give it with --kwargs")
            try:
                value = json.loads(text.replace(";", ",")) if len(text) <= LONGEST_VALUE else text
            except (ValueError, RecursionError):
                value = text
            if not is_plain(value):
                raise BridgeError(
                    f"the page may set '{name:.40}' only to numbers, true, false or null; "
                    "give other values with --kwargs"
                )
            arguments[name] = value
        return arguments
