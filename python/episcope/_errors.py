import sys
import warnings
from collections.abc import Sequence
from typing import Any


class EpiscopeError(Exception):
    """Something could not be read or run. `result` holds whatever did finish."""

    result: Any = None


class QuestionError(EpiscopeError):
    """Something that changes the score is not known. Give the argument `option`, perhaps one of `choices`."""

    def __init__(self, message: str, option: str, choices: Sequence[Any] = ()) -> None:
        super().__init__(message, option, choices)
        self.option = option
        self.choices = list(choices)
        # All that are open, as the JSON has them. `option` and `choices` are the first one's.
        self.questions: list[dict[str, Any]] = []

    def __str__(self) -> str:
        return str(self.args[0])


class EpiscopeWarning(UserWarning):
    """A fact about a true number."""


def warn(message: str) -> None:
    """As coming from the line that called the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, EpiscopeWarning, stacklevel=level)
