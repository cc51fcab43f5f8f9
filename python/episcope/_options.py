"""From keyword arguments to the words of a command line, and from its messages back."""

import difflib
import functools
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _native
from ._errors import QuestionError

OPPOSITES = {"stochastic": "deterministic", "deterministic": "stochastic"}
# Each of its values is a flag of its own.
REPEATED = "require"


@functools.cache
def flags_of(command: str) -> dict[str, bool]:
    """Each with whether it is a switch."""
    commands = dict(_native.commands())
    if command not in commands:
        raise ValueError(f"there is no command {command!r}; choose from {', '.join(commands)}")
    return dict(commands[command])


def argument(flag: str) -> str:
    return flag.replace("-", "_")


def _text(value: Any) -> str:
    if isinstance(value, (np.ndarray, np.generic)):
        value = value.tolist()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, (list, tuple)):
        has_rows = any(isinstance(item, (list, tuple, np.ndarray)) for item in value)
        return (";" if has_rows else ",").join(map(_text, value))
    if isinstance(value, Mapping):
        # A pair is a range, as in vary={"gravity": (5, 15)}.
        return ",".join(f"{key}={_text(item).replace(',', ':')}" for key, item in value.items())
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def words_of(command: str, options: Mapping[str, Any]) -> list[str]:
    """A misspelt option is refused, because ignoring it would give a wrong result in silence."""
    flags, words = flags_of(command), []
    for name, value in options.items():
        flag = name.replace("_", "-")
        if flag not in flags or flag == "json":
            nearest = difflib.get_close_matches(flag, flags.keys() - {"json"}, 1)
            advice = f"did you mean {argument(nearest[0])!r}?" if nearest else "the manual lists them"
            raise TypeError(f"{command} has no option {name!r}; {advice}")
        if value is None or (isinstance(value, (list, tuple)) and not value):
            continue
        if not flags[flag]:
            values = value if flag == REPEATED and not isinstance(value, str) else [value]
            words += [f"--{flag}={_text(one)}" for one in values]
        elif _text(value) not in ("true", "false"):
            raise TypeError(f"{name} must be True or False, not {value!r}")
        elif _text(value) == "true":
            words.append(f"--{flag}")
        elif OPPOSITES.get(flag) in flags:
            words.append(f"--{OPPOSITES[flag]}")
    return list(dict.fromkeys(words + ["--json"] * ("json" in flags)))


def in_arguments(command: str, message: str) -> str:
    """A message of the command line, with its flags named as they are here."""

    def renamed(match: re.Match[str]) -> str:
        return argument(match[1]) if match[1] in flags_of(command) else match[0]

    message = re.sub(r"(?<![\w`-])--([a-z][a-z-]*)(?: <[^>]*>)?", renamed, message)
    if "There is no environment" in message:
        advice = "Gymnasium lacks it too; import the module that registers it."
        message = re.sub(r"To run it in Python, start `episcope-bridge [^:`]+`\.", advice, message)
    return re.sub(r"start `episcope-bridge (\S+)`", r"give env='\1'", message)


def _value(choice: str) -> Any:
    return {"true": True, "false": False}.get(choice, choice)


def asking(questions: list[dict[str, Any]], errors: list[str]) -> QuestionError:
    """`questions` are as the JSON has them, perhaps with `labels` for their choices."""
    lines = []
    for question in questions:
        option, choices = argument(question["option"]), question["choices"]
        lines.append(f"{question.get('policy', question.get('file'))}: {question['text']}")
        for index, choice in enumerate(choices):
            label = question.get("labels", choices)[index]
            score = (question.get("scores") or [None] * len(choices))[index]
            notes = [label] * (label != choice) + (
                [] if score is None else [f"scores {score:.4g} in a trial"]
            )
            lines.append(f"  {option}={_value(choice)!r}  {'; '.join(notes)}".rstrip())
        if option == "normalize":
            lines.append("  vecnormalize=...  Use these statistics: a file, or a VecNormalize")
        elif option == "env" or not choices:
            lines.append(f"  {option}=...")
    first = questions[0]
    error = QuestionError(
        "\n".join(lines + errors), argument(first["option"]), [_value(choice) for choice in first["choices"]]
    )
    error.questions = questions
    return error
